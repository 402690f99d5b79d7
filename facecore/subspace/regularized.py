"""LDA with shrinkage on all the principal components, without finding them.

The directions of facecore.subspace.lda are combinations of the columns of T⁻¹C, and T = (1−s)·S_T + r·I needs no
diagonal form: a Cholesky factor solves it in a twentieth of the PCA's time. With fewer images than features,
T⁻¹C = Aᵀ((1−s)·AAᵀ + r·I)⁻¹E, where A is the centred rows and C = AᵀE.
"""

from functools import cached_property

import numpy as np

from facecore.arrays import Floats
from facecore.matching.class_index import ClassIndex
from facecore.subspace.lda import fisher_weights, ridge_of
from facecore.subspace.pca import Components, DataMatrix, centred_gram, rounding_noise


class RegularizedLda:
    """What every shrinkage shares on one training set."""

    def __init__(self, table: DataMatrix, class_index: ClassIndex) -> None:
        self._table, self._class_index = table, class_index
        images, root = table.shape[0], np.sqrt(class_index.counts)
        if table.by_gram:
            self._scatter, self._mean = centred_gram(table.gram, np.full(images, 1 / images))
            self._means = self._class_sums(self._scatter)  # AC
            self._targets = (class_index.person[:, None] == np.arange(len(root))) / root - root / images  # E
            self._between = float(np.einsum("ij,ij->", self._means, self._targets))
            self._total, self.rank = float(self._scatter.trace()), images - 1
            # Centring left one zero eigenvalue. No class mean has a part along it, so any other value will do.
            self._scatter += self._total / images**2
        else:
            self._mean = table.rows.mean(axis=0)
            centred = table.rows - self._mean
            self._scatter = centred.T @ centred
            self._targets = self._means = self._class_sums(centred.T)  # C
            self._between = float(np.einsum("ij,ij->", self._means, self._means))
            self._total, self.rank = float(self._scatter.trace()), table.shape[1]

    @cached_property
    def has_full_rank(self) -> bool:
        """Whether the PCA would keep `rank` components. If not, only it can count them, and r depends on that."""
        cancelled = self._table.gram.diagonal().max() if self._table.by_gram else self._mean @ self._mean
        return self._factor(1.0, -max(self._total, float(cancelled)) * rounding_noise(len(self._scatter))) is not None

    def components(self, shrinkage: float, dimensions: int) -> Components:
        """All the directions, the best first. `dimensions` is the M of tr S_W / M. It needs full rank."""
        from scipy.linalg import cho_solve

        table = self._table
        factor = self._factor(1 - shrinkage, ridge_of(self._total, self._between, shrinkage, dimensions))
        solved = cho_solve((factor, True), self._targets, check_finite=False)
        count = min(self.rank, solved.shape[1] - 1)
        loadings = fisher_weights(self._means.T @ solved, shrinkage, count) @ solved.T
        if table.by_gram:
            loadings -= loadings.mean(axis=1, keepdims=True)
        offset, inputs = loadings @ self._mean, table.gram if table.by_gram else table.rows.T
        return Components(
            np.empty(0), loadings, slice(None), offset, lambda rows: loadings[rows] @ inputs - offset[rows, None]
        )

    def _class_sums(self, columns: Floats) -> Floats:
        sums: Floats = self._class_index.reduce(np.add, columns) / np.sqrt(self._class_index.counts)
        return sums

    def _factor(self, weight: float, ridge: float) -> Floats | None:
        """The lower Cholesky factor of weight · scatter + ridge · I, if that is positive definite."""
        from scipy.linalg.lapack import dpotrf

        matrix = weight * self._scatter
        matrix.flat[:: len(matrix) + 1] += ridge
        factor, failed = dpotrf(matrix.T, lower=True, overwrite_a=True, clean=False)
        return None if failed else factor
