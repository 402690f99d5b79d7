"""Magnitudes of Gabor responses."""

from functools import lru_cache
from typing import Annotated

import numpy as np

from facecore.arrays import Array, Floats
from facecore.axes import Count
from facecore.features.filters import convolution_matrix, gaussian, shrink
from facecore.features.lighting import log

_LOWEST_FREQUENCY = 0.1  # cycles a pixel; each further one is half an octave higher
_ENVELOPE = 0.56  # in wavelengths: a bandwidth of one octave


@lru_cache(maxsize=16)
def _bank(
    height: int, width: int, frequencies: int, directions: int, stride: int
) -> tuple[list[tuple[Array, Array]], Array, Array]:
    """A round Gabor filter is separable: a matrix for the columns and one for the rows. Then the samplers."""

    def wave(length: int, frequency: float, along: float) -> Array:
        envelope = gaussian(_ENVELOPE / frequency)
        places = np.arange(len(envelope)) - len(envelope) // 2
        return convolution_matrix(length, envelope * np.exp(2j * np.pi * frequency * along * places))

    filters = [
        (wave(height, frequency, np.sin(angle)), wave(width, frequency, np.cos(angle)).T)
        for frequency in _LOWEST_FREQUENCY * np.sqrt(2) ** np.arange(frequencies)
        for angle in np.pi * np.arange(directions) / directions
    ]
    down, across = (convolution_matrix(n, gaussian(1.0))[(n - 1) % stride // 2 :: stride] for n in (height, width))
    return filters, down, across.T


def gabor(
    images: Floats,
    *,
    frequencies: Annotated[int, Count(1, 5), "how many frequencies the Gabor filters have"] = 4,
    directions: Annotated[int, Count(1, 32), "how many orientations the Gabor filters have"] = 8,
    stride: Annotated[int, Count(1, 16), "the distance in pixels between samples of a Gabor response"] = 3,
) -> Floats:
    """The filter bands of the log image: magnitude, blurred, sampled, square-rooted and standardised band by band."""
    logs = log(shrink(images))
    logs -= logs.mean(axis=(1, 2), keepdims=True)
    logs[np.abs(logs) < 1e-12] = 0  # rounding on a flat image is no texture
    filters, sample_down, sample_across = _bank(*logs.shape[1:], frequencies, directions, stride)
    bands = np.stack([sample_down @ np.abs(down @ logs @ across) @ sample_across for down, across in filters], axis=1)
    bands = np.sqrt(bands)
    bands -= bands.mean(axis=(2, 3), keepdims=True)
    standardised: Floats = bands / (bands.std(axis=(2, 3), keepdims=True) + 1e-12)
    return standardised
