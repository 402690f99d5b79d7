"""Collaborative representation: an image is rebuilt from all the training images at once, by ridge regression.

With A the training images as unit rows and AAᵀ = UΛUᵀ, the coefficients are α = U(Λ + ridge)⁻¹UᵀAx, so one
eigenproblem serves every ridge. The person with the least ‖x − A_cᵀα_c‖ / ‖α_c‖ is named.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from facecore.arrays import Array, Floats, Integers
from facecore.axes import Axis, Real
from facecore.clock import cpu_seconds
from facecore.configuration import Configuration
from facecore.matching.class_index import ClassIndex
from facecore.matching.distances import Metric
from facecore.matching.fusion import MemberScores, closeness
from facecore.methods.base import Fit, Limits, Method
from facecore.subspace.pca import descending_eigh, is_nonzero
from facecore.subspace.shared import LastQueries, shared_by_fits
from facecore.subspace.training import Decomposition, TrainingSet

RIDGE = Axis("ridge", Real(positive=True), 0.01, "the penalty on the coefficients' squared length", always_named=True)


class Dictionary:
    """The training images, and what every ridge shares."""

    def __init__(self, atoms: Floats, origin: Floats, class_index: ClassIndex) -> None:
        """`atoms` (N, d) have unit length, once `origin` (d,) has been added to the scaled images."""
        from scipy.sparse import block_diag, csr_array

        self.atoms, self.origin, self.counts = atoms, origin, class_index.counts
        # Person by person, so that a sum over a person's coefficients is one over adjacent rows.
        self._sorted = rows = atoms[np.argsort(class_index.person, kind="stable")]
        ends = np.cumsum(self.counts)
        self._people = csr_array((np.ones(len(rows)), np.arange(len(rows)), np.r_[0, ends]))
        self._within = block_diag([block @ block.T for block in np.split(rows, ends[:-1])], "csr")
        by_gram = len(rows) <= rows.shape[1]
        values, vectors = descending_eigh(rows @ rows.T if by_gram else rows.T @ rows)
        kept = is_nonzero(values, values[0], len(values))
        self._values, vectors = values[kept], vectors[kept]
        self._vectors = vectors if by_gram else vectors @ rows.T / np.sqrt(self._values)[:, None]
        self._last: LastQueries[tuple[Floats, Floats]] = LastQueries()

    def errors(self, queries: Floats, ridge: float) -> Floats:
        """(people, n): each person's squared residual over the squared length of their coefficients."""
        doubled_products, rotated = self._last.get(queries, self._products)
        coefficients = self._vectors.T @ (rotated / (self._values + ridge)[:, None])
        terms = self._within @ coefficients
        terms -= doubled_products
        terms *= coefficients
        residuals = (1 + self._people @ terms).clip(min=0)
        lengths = self._people @ np.square(coefficients, out=coefficients)
        return residuals / lengths.clip(min=1e-100)  # type: ignore[no-any-return]

    def _products(self, queries: Floats) -> tuple[Floats, Floats]:
        products = self._sorted @ _unit_rows(queries.T + self.origin).T
        return 2 * products, self._vectors @ products


@dataclass(frozen=True, eq=False)
class Residuals:
    """A dictionary with one ridge, as a `Matcher`."""

    dictionary: Dictionary
    ridge: float

    def predict_path(self, queries: Floats, sizes: Integers, ks: Integers, metric: str) -> tuple[Integers, Floats]:
        started = cpu_seconds()
        choice = self.dictionary.errors(queries, self.ridge).argmin(axis=0)
        return choice[None, None], np.array([cpu_seconds() - started])

    def member_scores(self, queries: Floats, size: int, k: int, metric: str) -> MemberScores:
        errors = self.dictionary.errors(queries, self.ridge)
        choice = errors.argmin(axis=0)
        return MemberScores(choice, choice[None], closeness(errors))

    def scores(self, queries: Floats, sizes: Integers, metric: str) -> Iterator[Floats]:
        yield Metric.similarity(self.dictionary.errors(queries, self.ridge).T)

    def arrays(self) -> dict[str, Array]:
        return {"atoms": self.dictionary.atoms, "origin": self.dictionary.origin, "ridge": np.array([self.ridge])}


class Collaborative(Method):
    """The collaborative representation classifier with regularised least squares (CRC-RLS)."""

    axes = (RIDGE,)

    def uses_pca(self, config: Configuration) -> bool:
        return False

    def fit(self, training: TrainingSet, pca: Callable[[], Decomposition], config: Configuration, member: int) -> Fit:
        def dictionary() -> Dictionary:
            # As published, the images are not centred, unless the scale standardises them.
            origin = training.scaler.mean * (config.scale in ("none", "unit"))
            return Dictionary(_unit_rows(training.table.rows + origin), origin, training.class_index)

        return Fit(Residuals(shared_by_fits(training, Dictionary, dictionary), config["ridge"]))

    def restore(self, arrays: Mapping[str, Array], class_index: ClassIndex) -> Fit:
        return Fit(Residuals(Dictionary(arrays["atoms"], arrays["origin"], class_index), arrays["ridge"].item()))

    def operations(self, config: Configuration, limits: Limits) -> float:
        return limits.images**2 * (min(limits.images, limits.dimensions) / 4 + 100) + 4e6

    def shared_operations(self, limits: Limits) -> float:
        side = min(limits.images, limits.dimensions)
        return limits.images**2 * limits.dimensions / 2 + 3.0 * side**3

    def model_size(self, config: Configuration, limits: Limits) -> int:
        return limits.images * limits.dimensions


def _unit_rows(rows: Floats) -> Floats:
    rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows)).clip(min=1e-300)[:, None]
    return rows
