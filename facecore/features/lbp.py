"""Histograms of uniform local binary patterns."""

from typing import Annotated

import numpy as np

from facecore.arrays import Floats
from facecore.axes import Count
from facecore.features.filters import shrink
from facecore.features.lighting import unit_range

_RING = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))
_SMALLEST_CELL = 4

_CODES = np.arange(256, dtype=np.uint8)
# A pattern is uniform if its ring changes at most twice. Each has a bin; all the others share bin 0.
_IS_UNIFORM = np.bitwise_count(_CODES ^ ((_CODES << 1) | (_CODES >> 7))) <= 2
_BIN = np.cumsum(_IS_UNIFORM) * _IS_UNIFORM
_BINS = int(_BIN.max()) + 1


def lbp(
    images: Floats, *, cells: Annotated[int, Count(1, 16), "the LBP histograms along each side of the image"] = 7
) -> Floats:
    """Square roots of the 59-bin histograms on a grid of `cells`×`cells`, or as many of four pixels as fit."""
    images = shrink(unit_range(images))
    count, height, width = images.shape
    padded = np.pad(images, ((0, 0), (1, 1), (1, 1)), mode="edge")
    centre = images - 1e-9  # equal pixels stay equal after shrinking
    codes = np.zeros(images.shape, np.uint8)
    for bit, (top, left) in enumerate(_RING):
        codes |= (padded[:, top : top + height, left : left + width] >= centre).astype(np.uint8) << bit
    rows, columns = (max(1, min(cells, side // _SMALLEST_CELL)) for side in (height, width))
    cell = (np.arange(height) * rows // height)[:, None] * columns + np.arange(width) * columns // width
    slot = (np.arange(count)[:, None, None] * rows * columns + cell) * _BINS + _BIN[codes]
    histograms = np.bincount(slot.ravel(), minlength=count * rows * columns * _BINS).reshape(count, -1, _BINS)
    return np.sqrt(histograms / histograms.sum(axis=2, keepdims=True))  # type: ignore[no-any-return]
