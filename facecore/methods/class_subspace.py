"""A PCA for each person. The person whose subspace rebuilds an image best is named.

The squared error with m components is ‖x − μ‖² − Σ_{j≤m} (u_jᵀ(x − μ))², a running sum over m.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from facecore.arrays import Array, Floats, Integers
from facecore.clock import cpu_seconds
from facecore.configuration import Configuration
from facecore.errors import ImpossibleError
from facecore.matching.class_index import ClassIndex
from facecore.matching.distances import Metric
from facecore.matching.fusion import MemberScores, closeness
from facecore.methods.base import M_PCA, Fit, Limits, Method, Point
from facecore.subspace.pca import DataMatrix
from facecore.subspace.training import Decomposition, TrainingSet


@dataclass(frozen=True, eq=False)
class PersonalSubspaces:
    """Each person's mean and components, as a `Matcher`."""

    means: Floats  # (people, d)
    axes: Floats  # (m, people, d); zero past the rank of a person whose images repeat

    def predict_path(self, queries: Floats, sizes: Integers, ks: Integers, metric: str) -> tuple[Integers, Floats]:
        started, wanted = cpu_seconds(), set(sizes.tolist())
        predictions, seconds = [], []
        for size, errors in enumerate(self._errors(queries, sizes[-1])):
            if size in wanted:
                predictions.append(errors.argmin(axis=0))
                seconds.append(cpu_seconds() - started)
        return np.array([predictions]), np.array(seconds)

    def member_scores(self, queries: Floats, size: int, k: int, metric: str) -> MemberScores:
        *_, errors = self._errors(queries, size)
        choice = errors.argmin(axis=0)
        return MemberScores(choice, choice[None], closeness(errors))

    def scores(self, queries: Floats, sizes: Integers, metric: str) -> Iterator[Floats]:
        wanted = set(sizes.clip(max=len(self.axes)).tolist())
        for size, errors in enumerate(self._errors(queries, sizes[-1])):
            if size in wanted:
                yield Metric.similarity(errors.T.copy())

    def arrays(self) -> dict[str, Array]:
        return {"means": self.means, "axes": self.axes}

    def _errors(self, queries: Floats, size: int) -> Iterator[Floats]:
        """(people, n) with 0, 1, ..., size components. Each matrix is overwritten by the next."""
        errors = np.einsum("ij,ij->j", queries, queries) - 2 * (self.means @ queries)
        errors += np.einsum("ij,ij->i", self.means, self.means)[:, None]
        yield errors
        for axes in self.axes[:size]:
            errors -= np.square(axes @ queries - np.einsum("ij,ij->i", axes, self.means)[:, None])
            yield errors


class ClassSubspace(Method):
    """The class-specific subspace classifier."""

    axes = (replace(M_PCA, meaning="how many principal components each person's subspace has"),)
    size_axis = "m_pca"

    def uses_pca(self, config: Configuration) -> bool:
        return False

    def resolve(self, point: Point, limits: Limits) -> Point:
        most = min(limits.fewest, limits.dimensions) - 1
        m_pca = point.get("m_pca", min(most, limits.dimensions // 4, 10))
        if m_pca == "all":
            m_pca = most
        if m_pca > most:
            why = "one less than the fewest training images of a person" if most == limits.fewest - 1 else "D − 1"
            raise ImpossibleError(f"m_pca = {m_pca}", f"for class_subspace m_pca can be at most {most}, {why}")
        return {**point, "m_pca": m_pca}

    def fit(self, training: TrainingSet, pca: Callable[[], Decomposition], config: Configuration, member: int) -> Fit:
        rows, class_index = training.table.rows, training.class_index
        means = np.empty((len(class_index.counts), rows.shape[1]))
        axes = np.zeros((config["m_pca"], *means.shape))
        for person in range(len(means)):
            table = DataMatrix(rows[class_index.person == person])
            means[person] = table.rows.mean(axis=0)
            loadings = table.pca().loadings[: config["m_pca"]]
            axes[: len(loadings), person] = table.over_features(loadings)
        return Fit(PersonalSubspaces(means, axes))

    def restore(self, arrays: Mapping[str, Array], class_index: ClassIndex) -> Fit:
        return Fit(PersonalSubspaces(arrays["means"], arrays["axes"]))

    def operations(self, config: Configuration, limits: Limits) -> float:
        return 3e6 * limits.people + self.model_size(config, limits) * (limits.images / 2.0 + 100)

    def model_size(self, config: Configuration, limits: Limits) -> int:
        return (self.size(config, limits) + 1) * limits.people * limits.dimensions
