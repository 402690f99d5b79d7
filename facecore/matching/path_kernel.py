"""The compiled part of facecore.matching.path_search. Importing it imports Numba.

A score is never negative, so its bits sort as it does. With the image's place in the last bits, every key is distinct
and ties go to the first image. A key sinks through a query's nearest so far by minima and maxima alone. With no
branch, the compiler does that for many queries at once.
"""

# ruff: noqa: B023 (Numba inlines `key` where it is called, within the loops whose variables it reads)
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numba
import numpy as np

from facecore.arrays import Array, Floats
from facecore.matching.distances import ABSOLUTES, PRODUCTS, SQUARES

QUERIES, IMAGES = 32, 128  # at a time: their running sums fit the first-level cache
GROUP = 4  # images that sink together
MOST_RANKS = 8  # of one pass: more would not fit the processor's registers
NO_KEY = np.iinfo(np.int64).max
_PARALLEL = 1e-15  # 1 − cos below this is rounding
_SIGNATURE = (
    "void(f8[:, ::1], f8[:, ::1], f8[:, :, ::1], f8[:, :, ::1], i8[::1], i8[:, ::1], i8, f8[::1], i8[:, ::1], u4[::1],"
    " u4[:, :, ::1])"
)


@cache
def load(ranks: int, repeats: bool, terms: int) -> Callable[..., None]:
    """Compile a search, or read it from Numba's cache."""
    compiled = partial(numba.njit, _SIGNATURE, nogil=True, fastmath={"contract"})
    try:
        return compiled(cache=True)(_search(ranks, repeats, terms))
    except (RuntimeError, OSError):  # nowhere to keep it: the code came as a zip file, or no folder is writable
        return compiled()(_search(ranks, repeats, terms))


@numba.njit
def _group(values: Array, row: int, image: int) -> tuple[Any, ...]:
    """Read before the loop over the queries, or the compiler would fear that the loop changes them."""
    return values[row, image], values[row, image + 1], values[row, image + 2], values[row, image + 3]


@numba.njit(fastmath={"contract"})
def _plus_term(total: float, x: float, y: float, terms: int) -> float:
    return total + ((x - y) * (x - y) if terms == SQUARES else abs(x - y) if terms == ABSOLUTES else x * y)


def _search(ranks: int, repeats: bool, terms: int) -> Callable[..., None]:
    """A pass finds `ranks` neighbours; if it `repeats`, the next finds those behind. All three are compiled in."""

    def search(
        gallery: Floats,
        gallery_scales: Floats,
        queries: Floats,
        query_scales: Floats,
        sizes: Array,
        places: Array,
        mask: int,
        totals: Floats,
        nearest: Array,
        labels: Array,
        found: Array,
    ) -> None:
        """Fill `found`. The scales are one over the lengths at each size; `totals` and `nearest` are scratch."""
        lanes, half, floors = queries.shape[2], (mask >> 1) + 1, ranks * QUERIES
        for block in range(len(queries)):
            for known in range(0, len(found), ranks):
                for step in range(len(sizes)):
                    for q in range(QUERIES):
                        nearest[step, floors + q] = nearest[step, floors - QUERIES + q] if known else -1
                    nearest[step, :floors] = NO_KEY
                for first in range(0, gallery.shape[1], IMAGES):
                    totals[:], start = 0.0, 0
                    for step in range(len(sizes)):
                        last = sizes[step] - 1
                        for image in range(first, min(first + IMAGES, gallery.shape[1]), GROUP):
                            sums = totals[(image - first) * QUERIES :]
                            for row in range(start, last):
                                ys = _group(gallery, row, image)
                                for q in range(lanes):
                                    x = queries[block, row, q]
                                    for g in range(GROUP):
                                        sums[g * QUERIES + q] = _plus_term(sums[g * QUERIES + q], x, ys[g], terms)
                            ys, numbers = _group(gallery, last, image), _group(places, 0, image)
                            scales = _group(gallery_scales, step, image) if terms == PRODUCTS else ys
                            for q in range(lanes):
                                x = queries[block, last, q]
                                scale = query_scales[block, step, q] if terms == PRODUCTS else x

                                def key(g: int) -> int:
                                    sums[g * QUERIES + q] = score = _plus_term(sums[g * QUERIES + q], x, ys[g], terms)
                                    if terms == PRODUCTS:
                                        score = max(1.0 - score * scales[g] * scale, _PARALLEL)
                                    bits = (np.float64(score).view(np.int64) + half) & (NO_KEY - mask) | numbers[g]
                                    return NO_KEY if repeats and bits <= nearest[step, floors + q] else bits

                                a, b, c, d = key(0), key(1), key(2), key(3)
                                for rank in range(ranks):
                                    kept = nearest[step, rank * QUERIES + q]
                                    kept, a = min(kept, a), max(kept, a)
                                    kept, b = min(kept, b), max(kept, b)
                                    kept, c = min(kept, c), max(kept, c)
                                    nearest[step, rank * QUERIES + q], d = min(kept, d), max(kept, d)
                        start = last + 1
                for rank in range(min(ranks, len(found) - known)):
                    for step in range(len(sizes)):
                        for q in range(QUERIES):
                            place = min(nearest[step, rank * QUERIES + q] & mask, len(labels) - 1)
                            found[known + rank, step, block * QUERIES + q] = labels[place]

    return search
