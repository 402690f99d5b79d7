"""The data that a sweep works on, and what it can support."""

from time import perf_counter
from typing import NamedTuple

import numpy as np

from facecore.arrays import Array
from facecore.data import Dataset
from facecore.data.limits import require_memory
from facecore.evaluation.protocol import SplitProtocol
from facecore.features import extract_features
from facecore.methods import Limits


class Features(NamedTuple):
    rows: Array
    seconds: float  # for one image


class SweepData:
    def __init__(self, faces: Dataset, protocol: SplitProtocol) -> None:
        self.faces, self.protocol = faces, protocol
        self._images, self._fewest = protocol.fewest_to_train()
        self.test_images = len(protocol.tested(0))  # of a trial, over all its folds
        self._limits: dict[str, Limits] = {}
        self._features: dict[str, Features] = {}

    def limits(self, features: str) -> Limits:
        """The rank here is an upper bound. A worker refuses what exceeds the true one."""
        if features not in self._limits:
            values = self.faces.values
            varying = dimensions = extract_features(features, values[:1], self.faces.image_shape).shape[1]
            if features == "pixels" and dimensions < 2 * self._images:
                varying = int((values.min(axis=0) != values.max(axis=0)).sum())
            rank = min(self._images - 1, varying)
            self._limits[features] = Limits(self._images, len(self.faces.people), self._fewest, dimensions, rank)
        return self._limits[features]

    def features(self, name: str) -> Features:
        """Computed once, whatever the number of splits and workers."""
        if name not in self._features:
            if name != "pixels":
                require_memory(self.feature_bytes(name), f"The {name} features")
            started = perf_counter()
            rows = extract_features(name, self.faces.values, self.faces.image_shape)
            self._features[name] = Features(rows, (perf_counter() - started) / len(rows))
        return self._features[name]

    def feature_bytes(self, name: str) -> int:
        """Computed features are single precision; pixels keep the data set's type."""
        return self.faces.values.nbytes if name == "pixels" else 4 * len(self.faces.y) * self.limits(name).dimensions

    def working_bytes(self, features: str) -> int:
        """About the most memory that one fold takes: the scaled images, and the eigensolver's matrices."""
        limits, images = self.limits(features), len(self.faces.y)
        side = min(limits.images, limits.dimensions)
        scaled = (images + (limits.images if limits.images > limits.dimensions else 0)) * limits.dimensions
        return int(8 * (scaled + 6 * side**2) + np.dtype(self.faces.values.dtype).itemsize * images * limits.dimensions)
