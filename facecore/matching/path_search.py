"""The compiled search for paths that step through many sizes, a few coordinates at a time.

BLAS has nothing to gain on such thin steps, and NumPy would write out every score matrix and read it once for each
neighbour. Here the running sums stay in the processor's cache from the first size to the last, and each is read once.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from facecore.arrays import Floats, Integers
from facecore.matching.distances import ABSOLUTES, PRODUCTS

_CACHE_LINE = 64  # bytes
_is_allowed = ContextVar("compiled_search", default=False)


@contextmanager
def compiled_search() -> Iterator[None]:
    """Let the paths that gain by it use the compiled search."""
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


def nearest_along_path(
    gallery: Floats, queries: Floats, sizes: Integers, k: int, terms: int, labels: Integers
) -> Integers:
    """(k, sizes, queries): the `labels` of the nearest columns of `gallery`, in the first `size` coordinates."""
    from facecore.matching.path_kernel import GROUP, IMAGES, MOST_RANKS, NO_KEY, QUERIES

    def in_blocks(rows: Floats) -> Floats:
        blocks = _aligned(rows.shape[1] // QUERIES, len(rows), QUERIES)
        blocks[:] = rows.reshape(len(rows), len(blocks), QUERIES).swapaxes(0, 1)
        return blocks

    def scales(points: Floats) -> Floats:
        return 1 / np.sqrt(np.cumsum(points * points, axis=0)[sizes - 1] + 1e-300) if terms == PRODUCTS else points[:0]

    images, tests = gallery.shape[1], queries.shape[1]
    gallery, queries = _padded(gallery, GROUP), _padded(queries, QUERIES)
    places = np.arange(gallery.shape[1], dtype=np.int64)[None]
    places[:, images:] = NO_KEY
    points = gallery, scales(gallery), in_blocks(queries), in_blocks(scales(queries))
    scratch = _aligned(IMAGES * QUERIES), _aligned(len(sizes), (MOST_RANKS + 1) * QUERIES).view(np.int64)
    found, mask = np.empty((k, len(sizes), queries.shape[1]), np.uint32), 2 ** images.bit_length() - 1
    load_search(k, terms)(*points, sizes.astype(np.int64), places, mask, *scratch, labels.astype(np.uint32), found)
    return found[:, :, :tests].astype(labels.dtype)


def load_search(k: int, terms: int) -> Callable[..., None]:
    """The first call of a process takes a quarter of a second, and the first on a machine compiles for a second."""
    from facecore.matching.path_kernel import MOST_RANKS, load

    passes = math.ceil(k / MOST_RANKS)
    return load(math.ceil(k / passes), passes > 1, terms)


def _padded(points: Floats, multiple: int) -> Floats:
    padded = np.zeros((len(points), -(-points.shape[1] // multiple) * multiple))
    padded[:, : points.shape[1]] = points
    return padded


def _aligned(*shape: int) -> Floats:
    """It starts on a cache line: a vector that straddles two takes twice as long to load."""
    spare = np.empty(math.prod(shape) + _CACHE_LINE // 8)
    start = -spare.__array_interface__["data"][0] % _CACHE_LINE // 8
    return spare[start : start + math.prod(shape)].reshape(shape)
