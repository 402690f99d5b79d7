"""The nearest centroid: the person whose mean training image is closest is named."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from facecore.arrays import Array, Floats, Integers
from facecore.configuration import Configuration
from facecore.errors import ImpossibleError
from facecore.matching.class_index import ClassIndex
from facecore.matching.fusion import MemberScores
from facecore.matching.neighbors import Gallery
from facecore.methods.base import METRIC, Fit, Limits, Method, Point
from facecore.subspace.training import Decomposition, TrainingSet


class Centroids:
    """A gallery with one point (d, people) for each person, as a `Matcher`."""

    def __init__(self, means: Floats) -> None:
        self._gallery = Gallery(means, ClassIndex(np.ones(means.shape[1], np.intp)))

    def predict_path(self, queries: Floats, sizes: Integers, ks: Integers, metric: str) -> tuple[Integers, Floats]:
        return self._gallery.predict_path(queries, sizes, ks, metric)

    def member_scores(self, queries: Floats, size: int, k: int, metric: str) -> MemberScores:
        return self._gallery.member_scores(queries, size, k, metric)

    def scores(self, queries: Floats, sizes: Integers, metric: str) -> Iterator[Floats]:
        return self._gallery.scores(queries, sizes, metric)

    def arrays(self) -> dict[str, Array]:
        return {"means": self._gallery.points}


class Centroid(Method):
    """The nearest class mean, among the scaled features."""

    axes = (METRIC,)

    def uses_pca(self, config: Configuration) -> bool:
        return False

    def resolve(self, point: Point, limits: Limits) -> Point:
        if point["metric"] == "mahalanobis":
            raise ImpossibleError(
                "metric = mahalanobis", "centroid has too few points to estimate the covariance for mahalanobis"
            )
        return point

    def fit(self, training: TrainingSet, pca: Callable[[], Decomposition], config: Configuration, member: int) -> Fit:
        class_index = training.class_index
        return Fit(Centroids(class_index.reduce(np.add, training.table.rows.T) / class_index.counts))

    def restore(self, arrays: Mapping[str, Array], class_index: ClassIndex) -> Fit:
        return Fit(Centroids(arrays["means"]))

    def operations(self, config: Configuration, limits: Limits) -> float:
        return 4.0 * limits.images * limits.dimensions * (limits.people + 10)

    def model_size(self, config: Configuration, limits: Limits) -> int:
        return limits.people * limits.dimensions
