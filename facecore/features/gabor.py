"""Magnitudes of Gabor responses."""

from functools import cache

import numpy as np

from facecore.arrays import Array, Floats
from facecore.features.filters import convolution_matrix, gaussian, shrink
from facecore.features.lighting import log

_FREQUENCIES = 0.1 * np.sqrt(2) ** np.arange(4)  # cycles a pixel
_DIRECTIONS = np.pi * np.arange(8) / 8
_ENVELOPE = 0.56  # in wavelengths: a bandwidth of one octave
_STRIDE = 3


@cache
def _bank(height: int, width: int) -> tuple[list[tuple[Array, Array]], Array, Array]:
    """A round Gabor filter is separable: a matrix for the columns and one for the rows. Then the samplers."""

    def wave(length: int, frequency: float, along: float) -> Array:
        envelope = gaussian(_ENVELOPE / frequency)
        places = np.arange(len(envelope)) - len(envelope) // 2
        return convolution_matrix(length, envelope * np.exp(2j * np.pi * frequency * along * places))

    filters = [
        (wave(height, frequency, np.sin(angle)), wave(width, frequency, np.cos(angle)).T)
        for frequency in _FREQUENCIES
        for angle in _DIRECTIONS
    ]
    down, across = (convolution_matrix(n, gaussian(1.0))[(n - 1) % _STRIDE // 2 :: _STRIDE] for n in (height, width))
    return filters, down, across.T


def gabor(images: Floats) -> Floats:
    """32 bands of the log image: magnitude, blurred, sampled, square-rooted and standardised band by band."""
    logs = log(shrink(images))
    logs -= logs.mean(axis=(1, 2), keepdims=True)
    logs[np.abs(logs) < 1e-12] = 0  # rounding on a flat image is no texture
    filters, sample_down, sample_across = _bank(*logs.shape[1:])
    bands = np.stack([sample_down @ np.abs(down @ logs @ across) @ sample_across for down, across in filters], axis=1)
    bands = np.sqrt(bands)
    bands -= bands.mean(axis=(2, 3), keepdims=True)
    standardised: Floats = bands / (bands.std(axis=(2, 3), keepdims=True) + 1e-12)
    return standardised
