"""Principal components, from the N×N Gram matrix or the D×D scatter matrix.

With A the centred rows, AAᵀ and AᵀA have the same non-zero eigenvalues, and u = Aᵀv / √λ.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from facecore.arrays import Floats, Integers
from facecore.clock import cpu_seconds
from facecore.subspace.shared import LastQueries

ROUTES = ("auto", "gram", "covariance")


def few_leading(side: int, leading: int | None) -> bool:
    """Whether these leading eigenvectors of a side × side matrix are found much sooner than all of them."""
    return leading is not None and side >= 512 and leading <= side // 6


def descending_eigh(matrix: Floats, leading: int | None = None) -> tuple[Floats, Floats]:
    """Eigenvalues from the largest down, with the eigenvectors as rows. All but the `leading` may be left out."""
    if leading and few_leading(side := len(matrix), leading):
        from scipy.linalg import eigh

        values, vectors = eigh(matrix.T, subset_by_index=(side - leading, side - 1), check_finite=False)
    else:
        values, vectors = np.linalg.eigh(matrix)
    return values[::-1], np.ascontiguousarray(vectors.T[::-1])


def rounding_noise(size: int) -> float:
    """The share of a size × size matrix's largest eigenvalue below which another counts as zero."""
    return max(size, 100) * 8 * float(np.finfo(np.float64).eps)


def is_nonzero(values: Floats, largest: float | Floats, size: int) -> np.typing.NDArray[np.bool_]:
    """Which eigenvalues of a size × size matrix stand above its rounding noise."""
    return values > largest * rounding_noise(size)


class Coordinates:
    """A (components, images) matrix that is computed in blocks, only as far down as it is read."""

    _BLOCK = 128

    def __init__(self, components: int, images: int, compute: Callable[[slice], Floats]) -> None:
        self._values = np.empty((components, images))
        self._compute = compute
        self._seconds = [0.0]

    @property
    def seconds(self) -> float:
        """Spent so far."""
        return self._seconds[-1]

    def take(self, chosen: Integers) -> tuple[Floats, float]:
        """The ascending rows `chosen`, and the time that they took, whenever they were computed."""
        blocks = int(chosen[-1]) // self._BLOCK + 1
        for block in range(len(self._seconds) - 1, blocks):
            started = cpu_seconds()
            rows = slice(block * self._BLOCK, (block + 1) * self._BLOCK)
            self._values[rows] = self._compute(rows)
            self._seconds.append(self._seconds[-1] + cpu_seconds() - started)
        contiguous = chosen[-1] - chosen[0] + 1 == len(chosen)
        taken = self._values[chosen[0] : chosen[-1] + 1] if contiguous else self._values[chosen]
        return taken, self._seconds[blocks]


@dataclass(frozen=True, eq=False)
class Components:
    """The non-zero principal components. An image's coordinates are loadings · inputs[support] − offset."""

    spectrum: Floats  # every eigenvalue of the undivided scatter, the zero ones too
    loadings: Floats  # (rank, len(support))
    support: Integers | slice
    offset: Floats  # (rank,)
    fitted: Callable[[slice], Floats]  # the coordinates of the rows that the PCA was fitted on

    @property
    def rank(self) -> int:
        """How many components there are."""
        return len(self.loadings)

    @property
    def eigenvalues(self) -> Floats:
        """Those of the components, from the largest down."""
        return self.spectrum[: self.rank]

    def project(self, inputs: Floats) -> Coordinates:
        """The coordinates of the images whose `DataMatrix.inputs` are given."""
        supported = inputs[self.support]
        return Coordinates(
            self.rank, inputs.shape[1], lambda rows: self.loadings[rows] @ supported - self.offset[rows, None]
        )


class DataMatrix:
    """Rows (n, d) that one PCA, or the PCAs of many resamplings, are made from."""

    def __init__(self, rows: Floats, route: str = "auto") -> None:
        self.rows, self.shape = rows, rows.shape
        self._last: LastQueries[Floats] = LastQueries()
        self.by_gram = len(rows) <= rows.shape[1] if route == "auto" else route == "gram"

    @cached_property
    def gram(self) -> Floats:
        """The products of the rows with each other."""
        return self.rows @ self.rows.T

    def keep_only_gram(self) -> None:
        """Free the rows. PCAs can still be made, but no new inputs or eigenfaces."""
        self.rows, self._last = np.empty((0, self.gram.shape[0])), LastQueries()

    def inputs(self, rows: Floats) -> Floats:
        """What loadings act on, a column an image: its products with the table's rows, or its features."""
        return self._last.get(rows, lambda rows: self.rows @ rows.T) if self.by_gram else rows.T

    def over_inputs(self, components: Components, loadings: Floats) -> Floats:
        """Loadings (m, support) widened with zeros to act on all the inputs."""
        widened = np.zeros((len(loadings), self.rows.shape[0 if self.by_gram else 1]))
        widened[:, components.support] = loadings
        return widened

    def over_features(self, loadings: Floats) -> Floats:
        """Loadings over all the inputs, as directions in feature space: the eigenfaces."""
        return loadings @ self.rows if self.by_gram else loadings

    def pca(self, drawn: Integers | None = None, leading: int | None = None) -> Components:
        """The PCA of the rows, or of the rows `drawn` with repeats. It may stop after the `leading` components."""
        if drawn is None:
            return self._weighted_pca(slice(None), slice(None), np.ones(self.shape[0]), leading)
        # A repeated row is a weighted row, which keeps the eigenproblem at the size of the distinct ones.
        distinct, position, repeats = np.unique(drawn, return_inverse=True, return_counts=True)
        return self._weighted_pca(distinct, position, repeats.astype(np.float64), leading)

    def _weighted_pca(
        self, distinct: Integers | slice, position: Integers | slice, repeats: Floats, leading: int | None
    ) -> Components:
        share, root = repeats / repeats.sum(), np.sqrt(repeats)
        if self.by_gram:
            gram = self.gram[distinct][:, distinct]
            centred, with_mean = centred_gram(gram, share)
            centred *= root
            centred *= root[:, None]
            spectrum, vectors = _nonzero_eigh(centred, float(gram.diagonal().max()), leading)
            lengths = np.sqrt(spectrum[: len(vectors), None])
            loadings = vectors * root / lengths
            loadings -= loadings.sum(axis=1, keepdims=True) * share
            return Components(
                spectrum,
                loadings,
                distinct,
                loadings @ with_mean,
                lambda rows: (vectors[rows] * lengths[rows] / root)[:, position],
            )
        table = self.rows[distinct]
        mean = share @ table
        weighted = table - mean
        weighted *= root[:, None]
        spectrum, axes = _nonzero_eigh(weighted.T @ weighted, float(mean @ mean), leading)
        offset = axes @ mean
        return Components(
            spectrum,
            axes,
            slice(None),
            offset,
            lambda rows: (axes[rows] @ self.rows[distinct].T - offset[rows, None])[:, position],
        )


def centred_gram(gram: Floats, share: Floats) -> tuple[Floats, Floats]:
    """The Gram matrix of the rows less their mean under the weights `share`, and each row's product with that mean."""
    with_mean = gram @ share
    centred = gram - with_mean
    centred -= (with_mean - share @ with_mean)[:, None]
    return centred, with_mean


def _nonzero_eigh(matrix: Floats, floor: float, leading: int | None) -> tuple[Floats, Floats]:
    """`floor` is the size of what centring cancelled: rows that are all alike leave only its rounding."""
    values, vectors = descending_eigh(matrix, leading)
    return values, vectors[: is_nonzero(values, max(values[0], floor), len(matrix)).sum()]


def with_fixed_signs(directions: Floats) -> Floats:
    """Each row with its largest entry positive, so that pictures do not depend on the solver."""
    largest = np.take_along_axis(directions, np.abs(directions).argmax(axis=1)[:, None], axis=1)
    return directions * np.where(largest < 0, -1.0, 1.0)
