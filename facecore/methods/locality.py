"""Locality preserving projections (Laplacianfaces).

With X the principal coordinates, W the weights of a graph on the training images and D their row sums, the directions
maximise aᵀXWXᵀa / aᵀXDXᵀa. That is to minimise the Laplacian's aᵀX(D − W)Xᵀa under the same constraint.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from facecore.arrays import Floats
from facecore.axes import Axis, Count
from facecore.configuration import Configuration
from facecore.errors import ImpossibleError
from facecore.matching.neighbors import Gallery, nearest
from facecore.methods.base import (
    DIMS,
    M_PCA,
    METRIC,
    Fit,
    K,
    Limits,
    Point,
    Projection,
    choose_components,
    count_components,
    last_component,
)
from facecore.methods.projection import SHRINKAGE
from facecore.subspace.shared import shared_by_fits
from facecore.subspace.training import Decomposition, TrainingSet

NEIGHBORS = Axis(
    "neighbors",
    Count(1, words=("class",)),
    5,
    'how many neighbours each image has in the graph, or "class" for all of the same person',
    always_named=True,
)
_LEAST_WEIGHT = 1e-6  # so that an outlier stays in the graph


def neighbor_graph(training: TrainingSet, neighbors: int | str) -> Any:
    """Sparse symmetric weights exp(−d² / t), where t is the mean squared length of the edges."""
    from scipy.sparse import csr_array

    gram, person = training.table.gram, training.class_index.person
    squares = gram.diagonal()
    if isinstance(neighbors, str):
        joined = person[:, None] == person
    else:
        scores, found = squares - 2 * gram, np.empty((neighbors, len(gram)), np.intp)
        np.fill_diagonal(scores, np.inf)
        nearest(scores, found)
        joined = np.zeros(gram.shape, bool)
        joined[np.arange(len(gram)), found] = True
        joined = joined | joined.T
    np.fill_diagonal(joined, False)
    np.fill_diagonal(joined, ~joined.any(axis=1))  # a person's only image is joined to itself
    start, end = np.nonzero(joined)
    squared = (squares[start] + squares[end] - 2 * gram[start, end]).clip(min=0)
    return csr_array((np.exp(-squared / (squared.mean() or 1)).clip(min=_LEAST_WEIGHT), (start, end)), gram.shape)


def locality_directions(points: Floats, graph: Any, shrinkage: float) -> Floats:
    """All the directions as unit rows (M, M), the smoothest on the graph first, from points (M, N)."""
    from scipy.linalg import eigh

    # Whitened, since the components' variances span many orders of magnitude.
    whitener = 1 / np.sqrt(np.einsum("ij,ij->i", points, points))
    points = points * whitener[:, None]
    spread = (points * graph.sum(axis=1)) @ points.T
    ridge = shrinkage * np.mean(spread.diagonal() / whitener**2) * whitener**2
    vectors = eigh(points @ (graph @ points.T), (1 - shrinkage) * spread + np.diag(ridge), check_finite=False)[1]
    directions: Floats = vectors.T[::-1] * whitener
    return directions / np.linalg.norm(directions, axis=1, keepdims=True)  # type: ignore[no-any-return]


class Lpp(Projection):
    """Nearest neighbours along the directions that keep neighbouring training images close."""

    axes = (M_PCA, NEIGHBORS, DIMS, SHRINKAGE, K, METRIC)
    size_axis = "dims"

    def leading_components(self, config: Configuration) -> int | None:
        return last_component(config)

    def resolve(self, point: Point, limits: Limits) -> Point:
        neighbors, dims = point["neighbors"], point["dims"]
        if neighbors == "class" and limits.images == limits.people:
            raise ImpossibleError("neighbors = class", "that graph needs two training images of at least one person")
        if isinstance(neighbors, int) and neighbors >= limits.images:
            raise ImpossibleError(
                f"neighbors = {neighbors}", f"neighbors can be at most {limits.images - 1} (training images − 1)"
            )
        # With all the components any embedding of the training images can be fitted, and none generalises.
        cut = max(limits.people - 1, limits.images // 3)
        m_pca = point.get("m_pca") or ("all" if point["shrinkage"] or limits.rank <= cut else cut)
        _check_dims(dims, count_components(m_pca, 0, limits.rank))
        return super().resolve({**point, "m_pca": m_pca}, limits)

    def fit(self, training: TrainingSet, pca: Callable[[], Decomposition], config: Configuration, member: int) -> Fit:
        chosen, neighbors = choose_components(training, pca().components.rank, config, member), config["neighbors"]
        _check_dims(dims := config["dims"], len(chosen))
        graph = shared_by_fits(training, (NEIGHBORS.name, neighbors), lambda: neighbor_graph(training, neighbors))
        points = pca().coordinates.take(chosen)[0]
        directions = locality_directions(points, graph, config["shrinkage"])[: None if dims == "all" else dims]
        return Fit(Gallery(directions @ points, training.class_index), chosen, directions)

    def operations(self, config: Configuration, limits: Limits) -> float:
        components = self.inputs(config, limits)
        return 20.0 * components**3 + 6.0 * components**2 * limits.images + 1e7


def _check_dims(dims: int | str, components: int) -> None:
    if isinstance(dims, int) and dims > components:
        raise ImpossibleError(f"dims = {dims} with {components} components", "dims can be at most m_pca")
