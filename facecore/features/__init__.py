"""Feature extractors. Each reads one image at a time, so nothing passes from test images to training."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from facecore.arrays import Array, Floats
from facecore.errors import ImpossibleError
from facecore.features.gabor import gabor
from facecore.features.lbp import lbp
from facecore.features.lighting import equalize, log, tan_triggs

FEATURES: dict[str, Callable[[Floats], Array] | None] = {
    "pixels": None,
    "log": log,
    "equalize": equalize,
    "tan_triggs": tan_triggs,
    "lbp": lbp,
    "gabor": gabor,
}

_CHUNK_PIXELS = 2**16


def extract_features(name: str, values: Array, image_shape: tuple[int, int] | None) -> Array:
    """Rows of features (n, d′) from rows of pixels (n, h·w)."""
    extractor = FEATURES[name]
    if extractor is None:
        return values
    if image_shape is None:
        raise ImpossibleError(f"features = {name!r}", "features other than pixels need images; set data.shape")
    step = max(1, _CHUNK_PIXELS // values.shape[1])

    def extract(start: int) -> Array:
        images = values[start : start + step].reshape(-1, *image_shape).astype(np.float64)
        return extractor(images).reshape(len(images), -1).astype(np.float32)

    first = extract(0)
    features = np.empty((len(values), first.shape[1]), np.float32)
    features[:step] = first
    starts = range(step, len(values), step)
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        for start, chunk in zip(starts, threads.map(extract, starts), strict=True):
            features[start : start + step] = chunk
    return features
