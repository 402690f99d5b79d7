"""Which axes matter, in a grid or a search.

The scores are fitted by least squares as a sum of one curve for each axis (an additive model). On a full grid the
curves are the main effects of an analysis of variance. In a search, whose axes are correlated, each curve is what
remains once the other axes are accounted for, and is only as flexible as the results support (by BIC).
"""

from typing import NamedTuple

import numpy as np

from facecore.arrays import Floats, Integers
from tracking.analysis.levels import Column, axis_column, swept_axes
from tracking.analysis.results import Results
from tracking.store.trials import DONE

_MOST_ROWS, _MOST_SEARCHED = 20_000, 2000  # a larger sweep is sampled
_GRID_KNOTS, _SEARCH_KNOTS = 16, (2, 3, 5, 9, 17, 33)
_RIDGE = 1e-4  # axes that always change together share their effect evenly


class Effect(NamedTuple):
    """What one axis does to the score, on average over the others."""

    importance: float  # its share of the variance that the axes explain
    span: float  # between its best and its worst value


def importances(results: Results) -> dict[str, float]:
    """By axis, the largest first. They add up to 1; there are none if nothing varies."""
    return {axis: effect.importance for axis, effect in axis_effects(results).items()}


def axis_effects(results: Results) -> dict[str, Effect]:
    """By axis, the most important first."""
    rows, scores = _comparable_scores(results)
    columns = {axis: axis_column(results, axis) for axis in swept_axes(results)}
    columns = {axis: found for axis, found in columns.items() if len(np.setdiff1d(found.codes[rows], -1)) > 1}
    if not columns or np.ptp(scores) < 1e-12:
        return {}
    if results.is_search:
        bases = _supported_bases(list(columns.values()), rows, scores)
    else:
        bases = [_basis(column, rows, _GRID_KNOTS) for column in columns.values()]
    curves = _fit(bases, scores)
    if (total := sum(curve.var() for curve in curves)) < 1e-20:
        return {}
    effects = {
        axis: Effect(float(curve.var() / total), float(min(np.ptp(curve), np.ptp(scores))))
        for axis, curve in zip(columns, curves, strict=True)
    }
    return dict(sorted(effects.items(), key=lambda item: -item[1].importance))


def _fit(bases: list[Floats], scores: Floats) -> list[Floats]:
    """Each axis's part of each score."""
    design = np.hstack(bases)
    gram = design.T @ design
    weights = np.linalg.solve(gram + _RIDGE * np.diag(gram.diagonal() + 1e-9), design.T @ (scores - scores.mean()))
    parts = np.split(weights, np.cumsum([basis.shape[1] for basis in bases])[:-1])
    return [basis @ part for basis, part in zip(bases, parts, strict=True)]


def _supported_bases(columns: list[Column], rows: Integers, scores: Floats) -> list[Floats]:
    """From straight lines, the one change of an axis's knots that lowers the BIC most, for as long as one does."""

    def bic(bases: list[Floats]) -> float:
        terms, residuals = sum(basis.shape[1] - 1 for basis in bases), scores - scores.mean() - sum(_fit(bases, scores))
        if terms > max(len(rows) / 2, len(bases)):
            return np.inf
        return float(len(rows) * np.log(np.mean(residuals**2) + 1e-12) + terms * np.log(len(rows)))

    options = [[_basis(column, rows, knots) for knots in _SEARCH_KNOTS] for column in columns]
    chosen = [bases[0] for bases in options]
    while True:
        changed = [[*chosen[:at], basis, *chosen[at + 1 :]] for at, bases in enumerate(options) for basis in bases]
        if bic(best := min(changed, key=bic)) >= bic(chosen):
            return chosen
        chosen = best


def _comparable_scores(results: Results) -> tuple[Integers, Floats]:
    """Pruned configurations are the evidence of what does harm, so all are compared on the seeds that all have met."""
    rows = np.union1d(results.ranking, np.array(results.plan.pruned, np.intp))
    if len(rows) > (most := _MOST_SEARCHED if results.is_search else _MOST_ROWS):
        rows = np.random.default_rng(0).choice(rows, most, replace=False)
    shared = (results.trials.state[rows] == DONE).all(axis=0)
    if not shared.any():
        return results.ranking, results.trials.mean_score(results.ranking)
    return rows, results.trials.score(rows)[:, shared].mean(axis=1)


def _basis(column: Column, rows: Integers, knots: int) -> Floats:
    """(rows, terms): piecewise linear in the order of the numbers, and an indicator for each other value.

    It is centred over the rows that read the axis and zero elsewhere, so a gap between methods goes to `method`.
    """
    codes = column.codes[rows]
    reads = codes >= 0
    present, level, counts = np.unique(codes[reads], return_inverse=True, return_counts=True)
    numbers = int((present < column.numbers).sum())
    knots = min(knots, numbers)
    terms = np.zeros((len(present), knots + len(present) - numbers))
    terms[:numbers, :knots] = (1 - np.abs(np.linspace(0, knots - 1, numbers)[:, None] - np.arange(knots))).clip(min=0)
    terms[numbers:, knots:] = np.eye(len(present) - numbers)
    basis = np.zeros((len(rows), terms.shape[1]))
    basis[reads] = (terms - counts @ terms / counts.sum())[level]
    return basis
