"""The data that a sweep works on, and what it can support."""

from concurrent.futures import wait
from contextlib import suppress
from time import perf_counter
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from facecore.configuration import Configuration
from facecore.data import Dataset
from facecore.data.limits import memory_limit
from facecore.evaluation.paths import Scoring
from facecore.evaluation.protocol import SplitProtocol
from facecore.features import PIXELS, FeatureKey
from facecore.methods import Limits, method_of
from facecore.user_code import USER_ERRORS
from sweeps.console import Console
from sweeps.execution.interruption import interrupt, on_a_thread
from tracking.store.features import FeatureCache, Features

_SHARE_OF_MEMORY = 1 / 8
_QUIET_SECONDS, _SAMPLE_SECONDS = 10.0, 60.0


class _Sample(NamedTuple):
    """What one image tells of a feature function."""

    dimensions: int
    seconds: float


class SweepData:
    """The images, their split, and the features that have been computed. `cache` keeps those on disk."""

    def __init__(
        self, faces: Dataset, protocol: SplitProtocol, cache: FeatureCache | None = None, needs_scores: bool = False
    ) -> None:
        self.faces, self.protocol, self._cache = faces, protocol, cache
        # The folds of a trial share one threshold, so their scores are pooled before they are summarised.
        self.scoring: Scoring = None if not needs_scores else "summary" if protocol.n_folds == 1 else "raw"
        self.test_images = len(protocol.tested(0))  # of a trial, over all its folds; other seeds may draw more
        self.pixels = Features(faces.values, 0.0)
        self.feature_budget = budget = int(_SHARE_OF_MEMORY * memory_limit())  # bytes of features to keep in memory
        self._features: LRUCache[FeatureKey, Features] = LRUCache(budget, lambda found: min(found.rows.nbytes, budget))
        self.timeout: float | None = None  # run.timeout, for trying the user's features on one image
        self._limits: dict[FeatureKey, Limits] = {}
        self._samples = {PIXELS: _Sample(faces.values.shape[1], 0.0)}

    def limits(self, key: FeatureKey = PIXELS) -> Limits:
        """The rank here is an upper bound. A worker refuses what exceeds the true one."""
        if key not in self._limits:
            values, (images, people, fewest, gallery) = self.faces.values, self.protocol.smallest
            varying = dimensions = self._sample(key).dimensions
            if key == PIXELS and dimensions < 2 * images:
                varying = int((values.min(axis=0) != values.max(axis=0)).sum())
            rank = min(images - 1, varying)
            self._limits[key] = Limits(images, people, fewest, dimensions, rank, gallery)
        return self._limits[key]

    def model_size(self, config: Configuration) -> int:
        """How many numbers its fitted model needs."""
        return method_of(config).model_size(config, self.limits(FeatureKey.of(config)))

    def features(self, key: FeatureKey) -> Features | None:
        """From memory or from disk. None if they have yet to be computed."""
        if key == PIXELS:
            return self.pixels
        if key not in self._features and self._cache and (stored := self._cache.get(key)):
            self._features[key] = stored
        return self._features.get(key)

    def keep(self, key: FeatureKey, features: Features) -> None:
        """Features are computed once, whatever the number of splits, workers and sweeps."""
        self._features[key] = features
        if self._cache:
            self._cache.put(key, features)

    def feature_seconds(self, key: FeatureKey) -> float:
        """Roughly how long computing them takes on one core."""
        return 0.0 if key in self._features else self._sample(key).seconds * len(self.faces.y)

    def feature_bytes(self, key: FeatureKey) -> int:
        """Computed features are single precision; pixels keep the data set's type."""
        return self.faces.values.nbytes if key == PIXELS else 4 * len(self.faces.y) * self.limits(key).dimensions

    def working_bytes(self, key: FeatureKey) -> int:
        """About the most memory that one fold takes: the scaled images, and the eigensolver's matrices."""
        limits, images = self.limits(key), len(self.faces.y)
        side = min(limits.images, limits.dimensions)
        scaled = (images + (limits.images if limits.images > limits.dimensions else 0)) * limits.dimensions
        return int(8 * (scaled + 6 * side**2) + np.dtype(self.faces.values.dtype).itemsize * images * limits.dimensions)

    def _sample(self, key: FeatureKey) -> _Sample:
        if key not in self._samples:
            key.check(self.faces.image_shape)
            stored = self._cache.measure(key) if self._cache else None
            self._samples[key] = self._measure(key) if stored is None else _Sample(stored, 0.0)
        return self._samples[key]

    def _measure(self, key: FeatureKey) -> _Sample:
        """A function that hangs here is left to the workers too, which can go around it."""
        if key.digest is None:
            return self._try_one_image(key)
        thread, sample = on_a_thread(lambda: self._try_one_image(key))
        longest = self.timeout or _SAMPLE_SECONDS
        if not wait([sample], min(longest, _QUIET_SECONDS)).done and longest > _QUIET_SECONDS:
            Console().warn(f"{key.name} has spent {_QUIET_SECONDS:.0f} s on one image. It may take {longest:g} s.")
            wait([sample], longest - _QUIET_SECONDS)
        if sample.done():
            return sample.result()
        interrupt(thread)
        return _Sample(
            max(self._samples[PIXELS].dimensions, self.protocol.smallest.images), 0.0
        )  # so many that they limit no axis

    def _try_one_image(self, key: FeatureKey) -> _Sample:
        """A function that fails here fails on the workers too, where that is recorded."""
        with suppress(*USER_ERRORS):
            key.extract(self.faces.values[:1], self.faces.image_shape)  # a first call may load or prepare things
            started = perf_counter()
            return _Sample(
                key.extract(self.faces.values[:1], self.faces.image_shape).shape[1], perf_counter() - started
            )
        return self._samples[PIXELS]
