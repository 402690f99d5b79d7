"""Kernel Fisherfaces: LDA with shrinkage in the feature space of the RBF kernel exp(−γ·‖x − y‖²).

It is facecore.subspace.regularized with the kernel matrix as the Gram matrix. The distances serve every γ.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from facecore.arrays import Array, Floats
from facecore.axes import Axis, Real
from facecore.configuration import Configuration
from facecore.errors import ImpossibleError
from facecore.matching.class_index import ClassIndex
from facecore.matching.neighbors import Gallery
from facecore.methods.base import METRIC, Fit, K, Limits, Point, Projection
from facecore.methods.projection import LDA_SHRINKAGE, M_LDA
from facecore.subspace.pca import DataMatrix
from facecore.subspace.regularized import RegularizedLda
from facecore.subspace.shared import LastQueries, shared_by_fits
from facecore.subspace.training import Decomposition, TrainingSet

GAMMA = Axis("gamma", Real(positive=True), meaning="γ of the RBF kernel exp(−γ·‖x − y‖²)", conditional=True)
BANDWIDTH = Axis(
    "bandwidth",
    Real(positive=True),
    1.0,
    "the kernel's width 1/√γ, as a multiple of the typical distance between two training images",
    conditional=True,
    always_named=True,
)


class Distances:
    """Squared distances to the training rows (N, d)."""

    def __init__(self, table: DataMatrix) -> None:
        self.rows = rows = table.rows
        self._table = table if table.by_gram else DataMatrix(rows, route="gram")  # a PCA may have made its products
        self._squares = np.einsum("ij,ij->i", rows, rows)
        self._last: LastQueries[Floats] = LastQueries()

    def among_rows(self) -> Floats:
        """(N, N)."""
        return self._from_products(self._table.gram, self.rows.T)

    def to(self, queries: Floats) -> Floats:
        """(N, n), for queries (d, n)."""
        return self._last.get(queries, lambda queries: self._from_products(self._table.inputs(queries.T), queries))

    def _from_products(self, products: Floats, queries: Floats) -> Floats:
        squared: Floats = -2 * products
        squared += self._squares[:, None]
        squared += np.einsum("ij,ij->j", queries, queries)
        return squared.clip(min=0, out=squared)


def _kernel(squared_distances: Floats, gamma: float) -> Floats:
    """Less one, which centring cancels: a wide kernel then keeps its digits."""
    values: Floats = squared_distances * -gamma
    return np.expm1(values, out=values)


@dataclass(frozen=True, eq=False)
class KernelMap:
    """From scaled features to the discriminant coordinates, as a `Transform`."""

    distances: Distances
    gamma: float
    loadings: Floats  # (m, N)
    offset: Floats  # (m,)

    def apply(self, points: Floats) -> Floats:
        return self.loadings @ _kernel(self.distances.to(points), self.gamma) - self.offset[:, None]

    def arrays(self) -> dict[str, Array]:
        named = {"rows": self.distances.rows, "gamma": np.array([self.gamma])}
        return named | {"loadings": self.loadings, "centre": self.offset}


class KernelFisher(Projection):
    """Nearest neighbours along Fisher directions of the kernel's feature space. `gamma` overrides `bandwidth`."""

    axes = (GAMMA, BANDWIDTH, M_LDA, LDA_SHRINKAGE, K, METRIC)
    size_axis = "m_lda"

    def uses_pca(self, config: Configuration) -> bool:
        return False

    def resolve(self, point: Point, limits: Limits) -> Point:
        if limits.images == limits.people:
            raise ImpossibleError(
                f"{limits.images} training samples of {limits.people} people",
                "a discriminant needs two training images of at least one person; eigenfaces does not",
            )
        if not point["shrinkage"]:
            raise ImpossibleError(
                "shrinkage = 0", "kernel_fisher needs shrinkage above 0: the within-class scatter is singular"
            )
        if (m_lda := point.get("m_lda", limits.people - 1)) >= limits.people:
            raise ImpossibleError(f"m_lda = {m_lda}", f"m_lda can be at most {limits.people - 1} (people − 1)")
        kept = {axis: value for axis, value in point.items() if axis != BANDWIDTH.name or GAMMA.name not in point}
        return super().resolve(kept | {"m_lda": m_lda}, limits)

    def fit(self, training: TrainingSet, pca: Callable[[], Decomposition], config: Configuration, member: int) -> Fit:
        rows = training.table.rows
        distances = shared_by_fits(training, Distances, lambda: Distances(training.table))
        among_rows = shared_by_fits(training, Distances.among_rows, distances.among_rows)
        if not (mean := among_rows.mean()):
            raise ImpossibleError("method = kernel_fisher", "the training images are all alike")
        gamma = config.get("gamma") or 1 / (mean * config["bandwidth"] ** 2)
        table = DataMatrix(rows, route="gram")
        table.gram = _kernel(among_rows, gamma)
        found = RegularizedLda(table, training.class_index).components(config["shrinkage"], len(rows) - 1)
        kept = slice(config["m_lda"])
        transform = KernelMap(distances, gamma, found.loadings[kept], found.offset[kept])
        return Fit(Gallery(found.fitted(kept), training.class_index), transform=transform)

    def restore(self, arrays: Mapping[str, Array], class_index: ClassIndex) -> Fit:
        transform = KernelMap(
            Distances(DataMatrix(arrays["rows"])), arrays["gamma"].item(), arrays["loadings"], arrays["centre"]
        )
        return Fit(Gallery(arrays["points"], class_index), transform=transform)

    def operations(self, config: Configuration, limits: Limits) -> float:
        return limits.images**2 * (limits.images / 3 + 6.0 * limits.people + 400) + 15.0 * limits.people**3 + 4e6

    def shared_operations(self, limits: Limits) -> float:
        return limits.images**2 * limits.dimensions / 2

    def model_size(self, config: Configuration, limits: Limits) -> int:
        return limits.images * (limits.dimensions + 2 * self.size(config, limits))
