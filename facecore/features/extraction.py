"""Running a feature function, ours or the user's, over images."""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import cache, partial
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from facecore.arrays import Array
from facecore.axes import Axis
from facecore.clock import cpu_seconds
from facecore.configuration import FEATURES_PREFIX, Configuration
from facecore.errors import ImpossibleError, InputError, nearest_name
from facecore.features.gabor import gabor
from facecore.features.lbp import lbp
from facecore.features.lighting import equalize, log, tan_triggs
from facecore.user_code import CodeFinder, off_standard_output, registered
from facecore.user_code.parameters import parameter_axes

FEATURES: dict[str, Callable[..., Array] | None] = {
    "pixels": None,
    "log": log,
    "equalize": equalize,
    "tan_triggs": tan_triggs,
    "lbp": lbp,
    "gabor": gabor,
}

_CHUNK_PIXELS = 2**16


def _function(name: str, digest: str | None) -> Callable[..., Array] | None:
    if digest is None:
        if name not in FEATURES:
            raise InputError(
                f"features = {name!r} is not known. {nearest_name(name, FEATURES)} "
                'Your own function is named as "module:function".'
            )
        return FEATURES[name]
    function = registered(name, digest).value
    if isinstance(function, type) or not callable(function):
        raise InputError(
            f"features = {name!r} is not a function. Name one that takes images (n, h, w) and returns arrays."
        )
    return function  # type: ignore[no-any-return]


@cache
def feature_axes(name: str, digest: str | None = None) -> tuple[Axis, ...]:
    """The keyword parameters of a feature function, as `features__name`."""
    function = _function(name, digest)
    return () if function is None else parameter_axes(function, FEATURES_PREFIX, skip=1)


class FeatureKey(NamedTuple):
    """All that decides an image's features."""

    name: str
    digest: str | None = None  # of the user's code
    arguments: str = "{}"  # as JSON

    @classmethod
    def of(cls, config: Configuration) -> "FeatureKey":
        """The feature step of a configuration."""
        if config.features == "pixels":
            return PIXELS
        return cls(config.features, config.code.features, json.dumps(config.arguments(FEATURES_PREFIX)))

    def check(self, image_shape: tuple[int, int] | None) -> None:
        """Raise ImpossibleError if these features need images, and the data are plain vectors."""
        if image_shape is None and self != PIXELS:
            raise ImpossibleError(f"features = {self.name!r}", "features other than pixels need images; set data.shape")

    def extract(
        self,
        values: Array,
        image_shape: tuple[int, int] | None,
        threads: int | None = None,
        seconds: list[float] | None = None,
    ) -> Array:
        """Rows of features (n, d′), in single precision, from rows of pixels (n, h·w). `seconds` gets each chunk's."""
        function = _function(self.name, self.digest)
        if function is None:
            return values
        self.check(image_shape)
        step = chunk_size(values.shape[1])
        starts = range(0, len(values), step)
        bound = partial(function, **json.loads(self.arguments))
        clock = cpu_seconds if self.digest is None else perf_counter  # theirs may use other threads, or a GPU

        def extract(some: Array) -> Array:
            started, chunk = clock(), self._chunk(bound, image_shape, some)
            if seconds is not None:
                seconds.append(clock() - started)
            return chunk

        first = extract(values[:step])
        if self.digest is not None and len(first) > 1:
            self._require_independence(first[-1], extract(values[len(first) - 1 : len(first)])[0])
        features = np.empty((len(values), first.shape[1]), np.float32)
        features[:step] = first
        with ThreadPoolExecutor(threads) as pool:
            # A user's function may not be safe on threads.
            chunks = (pool.map if self.digest is None else map)(extract, (values[at : at + step] for at in starts[1:]))
            for start, chunk in zip(starts[1:], chunks, strict=True):
                if chunk.shape[1] != first.shape[1]:
                    raise ValueError(f"{self.name} must give every image the same number of values")
                features[start : start + step] = chunk
        return features

    def _chunk(self, function: Callable[[Array], Array], image_shape: Any, values: Array) -> Array:
        with nullcontext() if self.digest is None else off_standard_output():
            found = np.asarray(function(values.reshape(-1, *image_shape).astype(np.float64)))
        if found.shape[:1] != (len(values),) or not found.size or found.dtype.kind not in "biuf":
            raise ValueError(
                f"{self.name} must return an array of real numbers with a row for each image; "
                f"for {len(values)} images it returned {found.dtype} values of the shape {found.shape}"
            )
        rows = found.reshape(len(values), -1).astype(np.float32)
        if not np.isfinite(rows).all():
            raise ValueError(f"{self.name} returned NaN or infinite values")
        return rows

    def _require_independence(self, among_others: Array, alone: Array) -> None:
        """The function sees test images beside training images, and later one new image at a time."""
        if alone.shape != among_others.shape or np.abs(alone - among_others).max() > 1e-3 * np.abs(alone).max() + 1e-9:
            raise ValueError(
                f"{self.name} gives an image other values alone than among other images, which would leak test images "
                "into training. Compute each image's features from that image only, with a fixed random seed; "
                "whatever is learnt from several images belongs in a projection's fit"
            )


PIXELS = FeatureKey("pixels")


def chunk_size(pixels: int) -> int:
    """How many images a feature function is given at once."""
    return max(2, _CHUNK_PIXELS // pixels)


def extract_features(
    name: str | Callable[..., Array], values: Array, image_shape: tuple[int, int] | None, **parameters: Any
) -> Array:
    """Compute the features that a sweep would compute.

    Parameters
    ----------
    name : str or callable
        "pixels", "log", "equalize", "tan_triggs", "lbp" or "gabor"; or your own function, or its "module:function".
    values : ndarray of shape (n_images, height * width)
        The pixels, row by row, such as `Dataset.values`.
    image_shape : (int, int) or None
        The height and the width.
    **parameters
        The function's keyword arguments, such as `directions=4`.

    Returns
    -------
    ndarray of shape (n_images, n_features)
    """
    key = FeatureKey(name) if isinstance(name, str) and ":" not in name else None
    if key is None:
        code = CodeFinder().find(name)
        key = FeatureKey(code.name, code.digest)
    axes = {axis.name.removeprefix(FEATURES_PREFIX): axis for axis in feature_axes(key.name, key.digest)}
    if unknown := parameters.keys() - axes.keys():
        raise InputError(f"{key.name} has no parameter {min(unknown)}. Its parameters: {', '.join(axes) or 'none'}.")
    arguments = {parameter: axes[parameter].domain.clean(parameter, value) for parameter, value in parameters.items()}
    return key._replace(arguments=json.dumps(arguments)).extract(values, image_shape)
