"""Directions between PCA (t = 0) and LDA (t = 1).

Over unit vectors e, maximise

    F(e) = (1−t)·eᵀS_T e / λ₁ + t·(eᵀS_B e / eᵀS_W′e) / J₁

where λ₁ and J₁ are the two terms' own maxima. Each further direction is orthogonal to the earlier ones.
"""

from dataclasses import dataclass

import numpy as np

from facecore.arrays import Floats
from facecore.subspace.lda import WITHIN_FLOOR, fisher_directions, shrunk_total
from facecore.subspace.pca import descending_eigh

_STARTS_OF_EACH_KIND = 2
_MAX_ITERATIONS = 400
_SETTLED = 1e-9


@dataclass(frozen=True)
class _Objective:
    """F in coordinates where S_T is diagonal. The points e are rows."""

    total: Floats  # (M,) the diagonal of S_T
    shrunk: Floats  # (M,) the diagonal of T, as in facecore.subspace.lda
    between: Floats  # (M, c)
    shrinkage: float
    pca_weight: float
    lda_weight: float

    def evaluate(self, e: Floats) -> tuple[Floats, Floats]:
        """F at each point, and the step that takes the point towards ∇F ∥ e."""
        squares, along_means = e * e, e @ self.between
        variance, spread = squares @ self.total, squares @ self.shrunk
        separation = np.einsum("ij,ij->i", along_means, along_means)
        within = np.maximum(spread - (1 - self.shrinkage) * separation, WITHIN_FLOOR * spread)
        ratio = separation / within
        pull = (self.lda_weight / within)[:, None]
        # The iteration e ← (αe + ∇F) / ‖αe + ∇F‖ with an α for each coordinate, sized to F's curvature
        # there. It has the same fixed points as with one α, and needs tens of steps, not tens of thousands.
        alpha = self.pca_weight * variance[:, None] + pull * ratio[:, None] * self.shrunk
        toward_means = (pull * (1 + (1 - self.shrinkage) * ratio[:, None]) * along_means) @ self.between.T
        tangent = (self.pca_weight * self.total - alpha) * e + toward_means
        return self.pca_weight * variance + self.lda_weight * ratio, tangent / (alpha + 1e-300)

    def starts(self) -> Floats:
        """The leading principal axes and Fisher directions, and the points halfway between the first two."""
        count = min(_STARTS_OF_EACH_KIND, len(self.total))
        principal = np.eye(count, len(self.total))
        fisher = fisher_directions(self.shrunk, self.between, self.shrinkage, count)
        fisher = _unit(fisher[fisher.any(axis=1)])
        halfway = np.vstack([principal[0] + 0.9 * fisher[:1], principal[0] - 0.9 * fisher[:1]])
        return np.vstack([principal, fisher, _unit(halfway)])

    def maximise(self) -> Floats:
        """Iterate from every start, with momentum that is dropped whenever a step would lower F."""
        e = self.starts()
        value, step = self.evaluate(e)
        velocity, rate = np.zeros_like(e), np.ones((len(e), 1))
        best: list[float] = []
        for _ in range(_MAX_ITERATIONS):
            proposed = _unit(e + rate * step + 0.7 * velocity)
            proposed_value, proposed_step = self.evaluate(proposed)
            better = (proposed_value > value + _SETTLED * 1e-3 * value)[:, None]
            velocity = np.where(better, proposed - e, 0)
            e, step = np.where(better, proposed, e), np.where(better, proposed_step, step)
            value = np.where(better[:, 0], proposed_value, value)
            rate = np.where(better, np.minimum(rate * 1.2, 4), rate / 2)
            best.append(value.max())
            if len(best) > 16 and best[-1] - best[-16] <= _SETTLED * best[-1]:
                break
        direction: Floats = e[value.argmax()]
        return direction


def blend_directions(total: Floats, between: Floats, shrinkage: float, t: float, count: int) -> Floats:
    """`count` orthonormal directions as rows (count, M), from the diagonal of S_T (M,) and C (M, c)."""
    shrunk = shrunk_total(total, between, shrinkage, len(total))
    ridge = max(shrunk[-1] - (1 - shrinkage) * total[-1], 0.0)
    best_ratio = float(np.square(fisher_directions(shrunk, between, shrinkage, 1) @ between).sum())
    weights = (1 - t) / total[0], t / best_ratio if best_ratio else 0.0
    axes, found = np.eye(len(total)), []
    while True:
        e = _Objective(total, (1 - shrinkage) * total + ridge, between, shrinkage, *weights).maximise()
        found.append(e @ axes)
        if len(found) == count:
            return np.array(found)
        # Go on in the principal axes of what is left. Shifting e's eigenvalue below zero sorts it last.
        pulled = total * e
        shift = e @ pulled - total[0]
        left = np.diag(total) - np.outer(pulled, e) - np.outer(e, pulled) + shift * np.outer(e, e)
        values, vectors = descending_eigh(left)
        total = np.maximum(values[:-1], total[-1])
        between, axes = vectors[:-1] @ between, vectors[:-1] @ axes


def _unit(rows: Floats) -> Floats:
    unit: Floats = rows / np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    return unit
