"""The compiled search for paths that step through many sizes, a few coordinates at a time.

BLAS has nothing to gain on such thin steps, and NumPy would write out every score matrix and read it once for each
neighbour. Here a few queries' running sums stay in the processor's cache from the first size to the last.

A score is never negative, so its bits sort as it does. With the image's place in the last bits, every key is
distinct, ties go to the first image, and the next neighbour is a plain minimum, which the compiler vectorises.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

import numpy as np

from facecore.arrays import Array, Floats, Integers

SQUARES, ABSOLUTES, PRODUCTS = range(3)  # what a metric sums over the coordinates
_PADDING = 32  # places; whole vectors leave the loops no slow remainder
_CACHE_LINE = 64  # bytes
_PAIRS_AT_ONCE = 1536  # of a query and an image: what fits the first-level cache
_PARALLEL = 1e-15  # 1 − cos below this is rounding
_SIGNATURE = (
    "void(f8[:, ::1], f8[:, ::1], i8[::1], i8, f8[:, ::1], f8[:, ::1], u8[::1], u8, f8[:, ::1], u8[:, ::1], u8[::1],"
    " u4[:, :, ::1])"
)
_is_allowed = ContextVar("compiled_search", default=False)


@contextmanager
def compiled_search() -> Iterator[None]:
    """Let the paths that gain by it use the compiled search. Loading it takes a third of a second, once a process."""
    _load()
    token = _is_allowed.set(True)
    try:
        yield
    finally:
        _is_allowed.reset(token)


def gains(sizes: Integers, k: int, terms: int) -> bool:
    """Whether the compiled search is quicker than BLAS, which adds long runs of coordinates much faster."""
    return terms == ABSOLUTES or (len(sizes) > 1 and bool(sizes[-1] <= (2 + 2 * k) * len(sizes)))


def is_compiled(sizes: Integers, k: int, terms: int) -> bool:
    """Whether this path is for `nearest_along_path`."""
    return _is_allowed.get() and gains(sizes, k, terms)


def nearest_along_path(gallery: Floats, queries: Floats, sizes: Integers, k: int, terms: int) -> Integers:
    """(k, sizes, queries): the places of the nearest columns of `gallery`, in the first `size` coordinates."""
    images = gallery.shape[1]
    width = -(-images // _PADDING) * _PADDING
    padded, places = _aligned(len(gallery), width), _aligned(1, width)[0].view(np.uint64)
    padded[:, :images] = gallery
    places[:images], places[images:] = np.arange(images), np.iinfo(np.uint64).max
    scales = [_aligned(len(sizes) * (terms == PRODUCTS), columns) for columns in (width, queries.shape[1])]
    if terms == PRODUCTS:
        for scale, points in zip(scales, (padded, queries), strict=True):
            scale[:] = 1 / np.sqrt(np.cumsum(points * points, axis=0)[sizes - 1] + 1e-300)
    at_once = max(1, _PAIRS_AT_ONCE // width)
    totals, keys = _aligned(at_once, width), _aligned(at_once, width).view(np.uint64)
    floors, found = np.empty(at_once, np.uint64), np.empty((k, len(sizes), queries.shape[1]), np.uint32)
    path = padded, np.array(queries, order="C"), sizes.astype(np.int64), terms
    _load()(*path, *scales, places, 2 ** images.bit_length() - 1, totals, keys, floors, found)
    return found


@cache
def _load() -> Callable[..., None]:
    """Compile the search, or read it from Numba's cache."""
    import numba

    try:
        return numba.njit(_SIGNATURE, nogil=True, cache=True)(_search)
    except (RuntimeError, OSError):  # nowhere to keep it: the code came as a zip file, or no folder is writable
        return numba.njit(_SIGNATURE, nogil=True)(_search)


def _aligned(rows: int, columns: int) -> Floats:
    """Zeros that start on a cache line: a vector that straddles two takes twice as long to load."""
    spare = np.zeros(rows * columns + _CACHE_LINE // 8)
    start = -spare.ctypes.data % _CACHE_LINE // 8
    return spare[start : start + rows * columns].reshape(rows, columns)


def _search(
    gallery: Floats,
    queries: Floats,
    sizes: Array,
    terms: int,
    gallery_scales: Floats,
    query_scales: Floats,
    places: Array,
    mask: np.uint64,
    totals: Floats,
    keys: Array,
    floors: Array,
    found: Array,
) -> None:
    """Fill `found`. The scales are one over the lengths at each size; `totals`, `keys` and `floors` are scratch."""
    width, one = gallery.shape[1], np.uint64(1)
    half, kept = (mask >> one) + one, ~mask
    for first in range(0, queries.shape[1], len(totals)):
        count = min(len(totals), queries.shape[1] - first)
        for q in range(count):
            for g in range(width):
                totals[q, g] = 0.0
        start = 0
        for step in range(len(sizes)):
            for q in range(count):
                for row in range(start, sizes[step]):
                    x = queries[row, first + q]
                    if terms == SQUARES:
                        for g in range(width):
                            totals[q, g] += (gallery[row, g] - x) * (gallery[row, g] - x)
                    elif terms == ABSOLUTES:
                        for g in range(width):
                            totals[q, g] += abs(gallery[row, g] - x)
                    else:
                        for g in range(width):
                            totals[q, g] += gallery[row, g] * x
                if terms == PRODUCTS:
                    x = query_scales[step, first + q]
                    for g in range(width):
                        score = max(1.0 - totals[q, g] * gallery_scales[step, g] * x, _PARALLEL)
                        keys[q, g] = (np.float64(score).view(np.uint64) + half) & kept | places[g]
                else:
                    for g in range(width):
                        keys[q, g] = (np.float64(totals[q, g]).view(np.uint64) + half) & kept | places[g]
                floors[q] = 0
            start = sizes[step]
            for rank in range(len(found)):
                for q in range(count):
                    floor, least = floors[q], ~np.uint64(0)
                    for g in range(width):
                        least = min(least, keys[q, g] - floor)  # those already found wrap round to the top
                    found[rank, step, first + q] = (least + floor) & mask
                    floors[q] = least + floor + one
