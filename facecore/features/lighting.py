"""Features that even out the lighting. Each maps images (n, h, w) to images, whatever their range."""

import numpy as np

from facecore.arrays import Floats
from facecore.features.filters import blur

_IMAGE = (1, 2)


def unit_range(images: Floats) -> Floats:
    """Each image divided by its brightest pixel, after lifting any negative ones to zero."""
    lifted = images - np.minimum(images.min(axis=_IMAGE, keepdims=True), 0)
    scaled: Floats = lifted / (lifted.max(axis=_IMAGE, keepdims=True) + 1e-300)
    return scaled


def log(images: Floats) -> Floats:
    """log(1 + intensity), on a scale where the brightest pixel is 255."""
    return np.log1p(255 * unit_range(images))


def equalize(images: Floats) -> Floats:
    """Histogram equalisation: the share of the image that is darker, with equal pixels counting half."""
    rows = images.reshape(len(images), -1)
    ranks = np.empty_like(rows)
    for row, rank in zip(rows, ranks, strict=True):
        _, level, counts = np.unique(row, return_inverse=True, return_counts=True)
        rank[:] = (np.cumsum(counts) - counts / 2)[level]
    return ranks.reshape(images.shape) / rows.shape[1]


def tan_triggs(images: Floats) -> Floats:
    """Gamma 0.2, a difference of Gaussians (1 and 2 pixels), then two rounds of contrast equalisation."""
    alpha, tau = 0.1, 10.0
    compressed = unit_range(images) ** 0.2
    edges = blur(compressed, 1.0) - blur(compressed, 2.0)
    edges[np.abs(edges) < 1e-12] = 0  # rounding on a flat patch is no contrast
    for ceiling in (np.inf, tau):
        contrast = np.mean(np.minimum(np.abs(edges), ceiling) ** alpha, axis=_IMAGE, keepdims=True) ** (1 / alpha)
        edges /= np.where(contrast > 0, contrast, 1)
    return tau * np.tanh(edges / tau)
