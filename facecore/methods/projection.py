"""Methods that project onto a subspace and ask the nearest neighbours."""

from collections.abc import Callable, Mapping
from typing import Any

from facecore.arrays import Array, Floats
from facecore.configuration import Configuration
from facecore.errors import ImpossibleError
from facecore.matching.class_index import ClassIndex
from facecore.matching.distances import ROTATION_FREE
from facecore.matching.fusion import FUSIONS
from facecore.matching.neighbors import Gallery
from facecore.methods.base import Fit, Limits, Matcher, Method, Point, choose_components, count_components
from facecore.subspace.blend import blend_directions
from facecore.subspace.lda import fisher_basis, fisher_directions, shrunk_total
from facecore.subspace.training import Decomposition, TrainingSet


class Projection(Method):
    def restore(self, arrays: Mapping[str, Array], class_index: ClassIndex) -> Matcher:
        return Gallery(arrays["points"], class_index)

    def _configuration(self, point: Point, limits: Limits, **axes: Any) -> Configuration:
        k = point.get("k", 1)
        if k > limits.images:
            raise ImpossibleError(f"k = {k}", f"k can be at most {limits.images}, the number of training images")
        features, scale = point.get("features", "pixels"), point.get("scale", "none")
        return Configuration(point["method"], features, scale, k=k, metric=point.get("metric", "euclidean"), **axes)


class Eigenfaces(Projection):
    axes = ("m_pca", "skip", "k", "metric")
    size_axis = "m_pca"

    def resolve(self, point: Point, limits: Limits) -> Configuration:
        m_pca, skip = point.get("m_pca", "all"), point.get("skip", 0)
        count_components(m_pca, skip, limits.rank)
        return self._configuration(point, limits, m_pca=m_pca, skip=skip)

    def fit(self, training: TrainingSet, pca: Callable[[], Decomposition], config: Configuration, member: int) -> Fit:
        chosen = choose_components(training, pca().components.rank, config, member)
        return Fit(Gallery(pca().coordinates.take(chosen)[0], training.class_index), chosen)

    def operations(self, config: Configuration, limits: Limits) -> float:
        return 0.0


class Discriminant(Projection):
    """Directions chosen with the labels, inside a set of principal components."""

    size_axis = "m_lda"

    def fit(self, training: TrainingSet, pca: Callable[[], Decomposition], config: Configuration, member: int) -> Fit:
        decomposition = pca()
        rank = decomposition.components.rank
        chosen = choose_components(training, rank, config, member)
        assert config.m_lda is not None
        if not config.bagging:
            _check_directions(config.m_lda, len(chosen), len(training.class_index.counts))
        total, between = decomposition.components.eigenvalues[chosen], decomposition.between.take(chosen)[0]
        directions = self._directions(total, between, config, training)
        points = directions @ decomposition.coordinates.take(chosen)[0]
        return Fit(Gallery(points, training.class_index), chosen, directions)

    def operations(self, config: Configuration, limits: Limits) -> float:
        components = config.m_pca if isinstance(config.m_pca, int) else limits.rank
        side = min(components, limits.people)
        return 15.0 * side**3 + 2.0 * components * side * (limits.people + limits.images) + 4e6

    def _directions(self, total: Floats, between: Floats, config: Configuration, training: TrainingSet) -> Floats:
        shrinkage = config.shrinkage or 0.0
        dimensions = len(total) if config.m_pca else training.table.shape[1]
        shrunk = shrunk_total(total, between, shrinkage, dimensions)
        takes_all = config.m_lda == between.shape[1] - 1 <= len(total)
        ignores_rotation = config.is_ensemble and config.metric in ROTATION_FREE
        if takes_all and ignores_rotation and (basis := fisher_basis(shrunk, between, shrinkage)) is not None:
            return basis
        return fisher_directions(shrunk, between, shrinkage, config.m_lda or 0)

    def _subspace(self, point: Point, limits: Limits) -> dict[str, Any]:
        """m_pca, skip, m_lda and shrinkage."""
        skip, shrinkage = point.get("skip", 0), point.get("shrinkage", 0.0)
        within_rank = limits.images - limits.people
        if within_rank < 1:
            raise ImpossibleError(
                f"{limits.images} training samples of {limits.people} people",
                "a discriminant needs two training images of at least one person; eigenfaces does not",
            )
        m_pca = point.get("m_pca") or self._default_cut(point, limits)
        count = count_components(m_pca, skip, limits.rank)
        if count > within_rank and not shrinkage:
            raise ImpossibleError(
                f"m_pca = {m_pca}",
                f"without shrinkage m_pca can be at most {within_rank} (training images − people), "
                "or the within-class scatter is singular",
            )
        m_lda = point.get("m_lda") or min(limits.people - 1, count)
        _check_directions(m_lda, count, limits.people)
        return {"m_pca": m_pca, "skip": skip, "m_lda": m_lda, "shrinkage": shrinkage}

    def _default_cut(self, point: Point, limits: Limits) -> int | str:
        """Near N − c the within-class scatter is barely invertible and accuracy collapses: keep a third."""
        within_rank, available = limits.images - limits.people, limits.rank - point.get("skip", 0)
        cut = min(max(limits.people - 1, within_rank // 3), within_rank)
        if point.get("randomness"):
            return max(1, min(cut, 2 * available // 3 + 1, available))
        return "all" if point.get("shrinkage") or available <= cut else cut


class Fisherfaces(Discriminant):
    axes = (
        *("m_pca", "skip", "m_lda", "shrinkage", "k", "metric"),
        *("members", "randomness", "bagging", "fusion", "confidence"),
    )

    def resolve(self, point: Point, limits: Limits) -> Configuration:
        axes = self._subspace(point, limits)
        axes["members"] = point.get("members", 1)
        axes["randomness"] = point.get("randomness", 0.0)
        axes["bagging"] = point.get("bagging", False)
        if axes["members"] > 1 or axes["randomness"] or axes["bagging"]:
            axes["fusion"] = point.get("fusion", "majority")
            if FUSIONS[axes["fusion"]].reads_confidence:
                axes["confidence"] = point.get("confidence", "distance")
        return self._configuration(point, limits, **axes)


class Lda(Discriminant):
    """LDA on all D features. Its directions lie in the span of the training images, so it is solved there."""

    axes = ("m_lda", "shrinkage", "k", "metric")

    def resolve(self, point: Point, limits: Limits) -> Configuration:
        shrinkage = point.get("shrinkage", 0.1)
        if not shrinkage and limits.rank > limits.images - limits.people:
            raise ImpossibleError("shrinkage = 0", "lda needs shrinkage above 0: the within-class scatter is singular")
        axes = self._subspace({"m_pca": "all", "m_lda": point.get("m_lda"), "shrinkage": shrinkage}, limits)
        return self._configuration(point, limits, m_lda=axes["m_lda"], shrinkage=shrinkage)


class Blend(Discriminant):
    axes = ("m_pca", "skip", "m_lda", "shrinkage", "blend", "k", "metric")

    def resolve(self, point: Point, limits: Limits) -> Configuration:
        subspace = self._subspace({axis: point[axis] for axis in self.axes if axis in point}, limits)
        return self._configuration(point, limits, blend=point.get("blend", 0.5), **subspace)

    def operations(self, config: Configuration, limits: Limits) -> float:
        components = config.m_pca if isinstance(config.m_pca, int) else limits.rank
        return (config.m_lda or 1) * (1e8 + 10.0 * components**3 + 2000.0 * components * limits.people)

    def _directions(self, total: Floats, between: Floats, config: Configuration, training: TrainingSet) -> Floats:
        return blend_directions(total, between, config.shrinkage or 0.0, config.blend or 0.0, config.m_lda or 0)


def _check_directions(m_lda: int, components: int, people: int) -> None:
    if m_lda >= people:
        raise ImpossibleError(f"m_lda = {m_lda}", f"m_lda can be at most {people - 1} (people − 1)")
    if m_lda > components:
        raise ImpossibleError(f"m_lda = {m_lda} with {components} components", "m_lda can be at most m_pca")
