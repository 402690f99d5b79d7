"""Null-space LDA: the directions along which each person's training images coincide.

Inside the span of S_T, S_W·w = 0 means S_B·w = S_T·w. So they are the Fisher directions whose eigenvalue, whitened by
S_T, is 1, and the c×c problem of facecore.subspace.lda finds them.
"""

from collections.abc import Callable

import numpy as np

from facecore.arrays import Floats
from facecore.configuration import Configuration
from facecore.errors import ImpossibleError
from facecore.matching.neighbors import Gallery
from facecore.methods.base import METRIC, Fit, K, Limits, Point, Projection, count_components
from facecore.methods.projection import M_LDA
from facecore.subspace.pca import descending_eigh
from facecore.subspace.training import Decomposition, TrainingSet

_NO_SCATTER = 1e-7  # the within-class share of a direction's scatter


class NoNullSpaceError(ImpossibleError):
    """The within-class scatter is invertible."""


def null_directions(total: Floats, between: Floats) -> Floats:
    """Orthonormal rows (m, M), the largest between-class scatter first, from the diagonal of S_T (M,) and C (M, c)."""
    solved = between / total[:, None]
    values, vectors = descending_eigh(between.T @ solved)
    basis = np.linalg.qr(solved @ vectors[values > 1 - _NO_SCATTER].T)[0].T
    means = basis @ between
    directions: Floats = descending_eigh(means @ means.T)[1] @ basis
    return directions


class NullLda(Projection):
    """Nearest neighbours in the null space of S_W, within the span of S_T."""

    axes = (M_LDA, K, METRIC)
    size_axis = "m_lda"

    def resolve(self, point: Point, limits: Limits) -> Point:
        count_components("all", 0, limits.rank)
        if limits.dimensions <= limits.images - limits.people:
            raise _no_null_space()
        _check_size(point.get("m_lda"), limits.people - 1, "people − 1")
        return super().resolve(point, limits)

    def fit(self, training: TrainingSet, pca: Callable[[], Decomposition], config: Configuration, member: int) -> Fit:
        decomposition = pca()
        chosen = np.arange(count_components("all", 0, decomposition.components.rank))
        directions = null_directions(decomposition.components.eigenvalues, decomposition.between.take(chosen)[0])
        if not len(directions):
            raise _no_null_space()
        _check_size(m_lda := config.get("m_lda"), len(directions), "the size of the null space")
        directions = directions[: m_lda if isinstance(m_lda, int) else None]
        points = directions @ decomposition.coordinates.take(chosen)[0]
        return Fit(Gallery(points, training.class_index), chosen, directions)

    def size(self, config: Configuration, limits: Limits) -> int:
        return min(super().size(config, limits), limits.people - 1)

    def operations(self, config: Configuration, limits: Limits) -> float:
        return 30.0 * limits.people**3 + 2.0 * limits.rank * limits.people * (4 * limits.people + limits.images) + 4e6


def _no_null_space() -> NoNullSpaceError:
    return NoNullSpaceError(
        "method = null_lda",
        "null_lda needs more features than training images − people, or the within-class scatter has no null space",
    )


def _check_size(m_lda: int | str | None, most: int, why: str) -> None:
    if isinstance(m_lda, int) and m_lda > most:
        raise ImpossibleError(f"m_lda = {m_lda}", f"m_lda can be at most {most} ({why})")
