"""Eigenfaces and the discriminants: linear projections, followed by nearest neighbours."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from facecore.arrays import Floats
from facecore.axes import SHARE, Axis, Choice, Count, Switch
from facecore.configuration import Configuration
from facecore.errors import ImpossibleError
from facecore.matching.distances import ROTATION_FREE
from facecore.matching.fusion import CONFIDENCES, FUSIONS
from facecore.matching.neighbors import Gallery
from facecore.methods.base import (
    M_PCA,
    METRIC,
    SKIP,
    Fit,
    K,
    Limits,
    Point,
    Projection,
    choose_components,
    count_components,
    last_component,
)
from facecore.subspace.blend import blend_directions
from facecore.subspace.lda import fisher_basis, fisher_directions, shrunk_total
from facecore.subspace.training import Decomposition, Discriminants, TrainingSet

M_LDA = Axis("m_lda", Count(1), meaning="how many discriminant directions are kept")
SHRINKAGE = Axis("shrinkage", SHARE, 0.0, "how far the within-class scatter is shrunk towards the identity")
LDA_SHRINKAGE = replace(SHRINKAGE, default=0.1, always_named=True)
BLEND = Axis("blend", SHARE, 0.5, "the mix of PCA's objective (0) and LDA's (1)", always_named=True)
MEMBERS = Axis("members", Count(1, 100_000), 1, "how many models the ensemble has")
RANDOMNESS = Axis("randomness", SHARE, 0.0, "the share of a member's components that is drawn at random")
BAGGING = Axis("bagging", Switch(), False, "whether each member is fitted on resampled images")
FUSION = Axis(
    "fusion", Choice(FUSIONS), "majority", "how the members' answers are combined", conditional=True, always_named=True
)
CONFIDENCE = Axis(
    "confidence",
    Choice(CONFIDENCES),
    "distance",
    "whether a member's scores come from distances or from votes",
    conditional=True,
)


class Eigenfaces(Projection):
    """The principal components themselves."""

    axes = (replace(M_PCA, default="all", always_named=True), SKIP, K, METRIC)
    size_axis = "m_pca"

    def leading_components(self, config: Configuration) -> int | None:
        return last_component(config)

    def resolve(self, point: Point, limits: Limits) -> Point:
        count_components(point["m_pca"], point["skip"], limits.rank)
        return super().resolve(point, limits)

    def fit(self, training: TrainingSet, pca: Callable[[], Decomposition], config: Configuration, member: int) -> Fit:
        chosen = choose_components(training, pca().components.rank, config, member)
        return Fit(Gallery(pca().coordinates.take(chosen)[0], training.class_index), chosen)


class Discriminant(Projection):
    """Directions chosen with the labels, inside a set of principal components."""

    size_axis = "m_lda"

    def leading_components(self, config: Configuration) -> int | None:
        return last_component(config)

    def resolve(self, point: Point, limits: Limits) -> Point:
        skip, within_rank = point.get("skip", 0), limits.images - limits.people
        if within_rank < 1:
            raise ImpossibleError(
                f"{limits.images} training samples of {limits.people} people",
                "a discriminant needs two training images of at least one person; eigenfaces does not",
            )
        m_pca = point.get("m_pca") or self._default_cut(point, limits)
        count = count_components(m_pca, skip, limits.rank)
        if count > within_rank and not point["shrinkage"]:
            raise ImpossibleError(
                f"m_pca = {m_pca}",
                f"without shrinkage m_pca can be at most {within_rank} (training images − people), "
                "or the within-class scatter is singular",
            )
        m_lda = point.get("m_lda") or min(limits.people - 1, count)
        _check_directions(m_lda, count, limits.people)
        return super().resolve({**point, "m_pca": m_pca, "m_lda": m_lda}, limits)

    def fit(self, training: TrainingSet, pca: Callable[[], Decomposition], config: Configuration, member: int) -> Fit:
        decomposition = pca()
        if isinstance(decomposition, Discriminants):
            chosen = np.arange(config["m_lda"])
            return Fit(Gallery(decomposition.coordinates.take(chosen)[0], training.class_index), chosen)
        rank = decomposition.components.rank
        chosen = choose_components(training, rank, config, member)
        if not config.get("bagging"):
            _check_directions(config["m_lda"], len(chosen), len(training.class_index.counts))
        total, between = decomposition.components.eigenvalues[chosen], decomposition.between.take(chosen)[0]
        directions = self._directions(total, between, config, training)
        points = directions @ decomposition.coordinates.take(chosen)[0]
        return Fit(Gallery(points, training.class_index), chosen, directions)

    def operations(self, config: Configuration, limits: Limits) -> float:
        components = self.inputs(config, limits)
        side = min(components, limits.people)
        return 15.0 * side**3 + 2.0 * components * side * (limits.people + limits.images) + 4e6

    def _directions(self, total: Floats, between: Floats, config: Configuration, training: TrainingSet) -> Floats:
        shrinkage = config["shrinkage"]
        dimensions = len(total) if "m_pca" in config else training.table.shape[1]
        shrunk = shrunk_total(total, between, shrinkage, dimensions)
        takes_all = config["m_lda"] == between.shape[1] - 1 <= len(total)
        ignores_rotation = config.is_ensemble and config["metric"] in ROTATION_FREE
        if takes_all and ignores_rotation and (basis := fisher_basis(shrunk, between, shrinkage)) is not None:
            return basis
        return fisher_directions(shrunk, between, shrinkage, config["m_lda"])

    def _default_cut(self, point: Point, limits: Limits) -> int | str:
        """Near N − c the within-class scatter is barely invertible and accuracy collapses: keep a third."""
        within_rank, available = limits.images - limits.people, limits.rank - point.get("skip", 0)
        cut = min(max(limits.people - 1, within_rank // 3), within_rank)
        if point.get("randomness"):
            return max(1, min(cut, 2 * available // 3 + 1, available))
        return "all" if point["shrinkage"] or available <= cut else cut


class Fisherfaces(Discriminant):
    """LDA on principal components, alone or as an ensemble."""

    axes = (M_PCA, SKIP, M_LDA, SHRINKAGE, K, METRIC, MEMBERS, RANDOMNESS, BAGGING, FUSION, CONFIDENCE)

    def is_regularized_lda(self, config: Configuration) -> bool:
        is_plain = not (config["skip"] or config["randomness"] or config["bagging"])
        return is_plain and config["m_pca"] == "all" and config["shrinkage"] > 0

    def resolve(self, point: Point, limits: Limits) -> Point:
        resolved = dict(super().resolve(point, limits))
        is_ensemble = point["members"] > 1 or point["randomness"] or point["bagging"]
        if not is_ensemble:
            del resolved["fusion"]
        if not (is_ensemble and FUSIONS[point["fusion"]].reads_confidence):
            del resolved["confidence"]
        return resolved


class Lda(Discriminant):
    """LDA on all D features. Its directions lie in the span of the training images, so it is solved there."""

    axes = (M_LDA, LDA_SHRINKAGE, K, METRIC)

    def is_regularized_lda(self, config: Configuration) -> bool:
        return bool(config["shrinkage"] > 0)

    def resolve(self, point: Point, limits: Limits) -> Point:
        if not point["shrinkage"] and limits.rank > limits.images - limits.people:
            raise ImpossibleError("shrinkage = 0", "lda needs shrinkage above 0: the within-class scatter is singular")
        return super().resolve({**point, "m_pca": "all"}, limits)


class Blend(Discriminant):
    """Orthogonal directions between PCA's and LDA's."""

    axes = (M_PCA, SKIP, M_LDA, SHRINKAGE, BLEND, K, METRIC)

    def operations(self, config: Configuration, limits: Limits) -> float:
        components = self.inputs(config, limits)
        return float(config["m_lda"]) * (1e8 + 10.0 * components**3 + 2000.0 * components * limits.people)

    def _directions(self, total: Floats, between: Floats, config: Configuration, training: TrainingSet) -> Floats:
        return blend_directions(total, between, config["shrinkage"], config["blend"], config["m_lda"])


def _check_directions(m_lda: int, components: int, people: int) -> None:
    if m_lda >= people:
        raise ImpossibleError(f"m_lda = {m_lda}", f"m_lda can be at most {people - 1} (people − 1)")
    if m_lda > components:
        raise ImpossibleError(f"m_lda = {m_lda} with {components} components", "m_lda can be at most m_pca")
