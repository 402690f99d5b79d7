"""Separable filters on stacks of images (n, h, w), as matrix products."""

import numpy as np

from facecore.arrays import Array, Floats

# Texture filters are sized for faces about this large.
WORKING_SIDE = 64


def convolution_matrix(length: int, kernel: Array) -> Array:
    """(length, length): an odd kernel slid along a line that is mirrored at its ends."""
    radius = len(kernel) // 2
    sources = np.pad(np.arange(length), radius, mode="symmetric")
    matrix = np.zeros((length, length), kernel.dtype)
    for shift, weight in enumerate(kernel):
        np.add.at(matrix, (np.arange(length), sources[shift : shift + length]), weight)
    return matrix


def gaussian(sigma: float) -> Floats:
    """A kernel that sums to 1 and reaches three deviations."""
    radius = int(np.ceil(3 * sigma))
    kernel: Floats = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return kernel / kernel.sum()  # type: ignore[no-any-return]


def blur(images: Floats, sigma: float) -> Floats:
    """A Gaussian blur."""
    down, across = (convolution_matrix(length, gaussian(sigma)) for length in images.shape[1:])
    blurred: Floats = down @ images @ across.T
    return blurred


def pooling_matrix(length: int, cells: int) -> Floats:
    """(cells, length): the means of equal stretches of a line."""
    edges = np.linspace(0, length, cells + 1)[:, None]
    overlap = np.minimum(edges[1:], np.arange(1, length + 1)) - np.maximum(edges[:-1], np.arange(length))
    return np.maximum(overlap, 0) * cells / length  # type: ignore[no-any-return]


def shrink(images: Floats) -> Floats:
    """Large images brought down to the working size, in proportion."""
    factor = WORKING_SIDE / max(images.shape[1:])
    if factor >= 1:
        return images
    down, across = (pooling_matrix(length, max(1, round(length * factor))) for length in images.shape[1:])
    shrunk: Floats = down @ images @ across.T
    return shrunk
