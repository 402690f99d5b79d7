"""Features that even out the lighting. Each maps images (n, h, w) to images, whatever their range."""

from typing import Annotated

import numpy as np

from facecore.arrays import Floats
from facecore.axes import Real
from facecore.features.filters import blur

_IMAGE = (1, 2)
_SIGMA = Real(0, 32, positive=True)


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


def tan_triggs(
    images: Floats,
    *,
    exponent: Annotated[float, Real(0, 1, positive=True), "the exponent of the gamma correction"] = 0.2,
    inner_sigma: Annotated[float, _SIGMA, "the blur, in pixels, that removes noise"] = 1.0,
    outer_sigma: Annotated[float, _SIGMA, "the blur, in pixels, that is subtracted to remove shading"] = 2.0,
) -> Floats:
    """Gamma correction, a difference of Gaussians, then two rounds of contrast equalisation."""
    alpha, tau = 0.1, 10.0
    compressed = unit_range(images) ** exponent
    edges = blur(compressed, inner_sigma) - blur(compressed, outer_sigma)
    edges[np.abs(edges) < 1e-12] = 0  # rounding on a flat patch is no contrast
    for ceiling in (np.inf, tau):
        contrast = np.mean(np.minimum(np.abs(edges), ceiling) ** alpha, axis=_IMAGE, keepdims=True) ** (1 / alpha)
        edges /= np.where(contrast > 0, contrast, 1)
    return tau * np.tanh(edges / tau)
