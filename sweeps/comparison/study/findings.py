"""What each of the study's sweeps found, in a sentence or two computed from its scores."""

from typing import Any

import numpy as np

from sweeps.comparison.study.plan import MEMBERS, SCALES, Study
from tracking.analysis.results import Results
from tracking.report.findings import listing, points
from tracking.report.profiles import rows_where, values_of

_CLOSE = 0.01


def best_score(results: Results, **values: Any) -> float:
    """The mean of the best configuration with these values."""
    return float(results.trials.mean_score(rows_where(results, **values)[:1])[0])


def against(score: float, other: float, name: str) -> str:
    """Such as "3.2 points above eigenfaces"."""
    if abs(score - other) < 0.0005:
        return f"level with {name}"
    return f"{points(score - other)} {'above' if score > other else 'below'} {name}"


def ranking(compared: dict[str, Results]) -> str:
    """Who leads, and whose intervals reach the leader's."""
    (leader, best), *others = sorted(
        ((part, results.summary) for part, results in compared.items()), key=lambda item: -item[1].corrected
    )
    text = f"The highest corrected accuracy is that of {leader}, {best.corrected:.1%}."
    if not others:
        return text
    if close := [part for part, summary in others if summary.interval[1] >= best.interval[0]]:
        text += f" Its interval overlaps with {'those' if len(close) > 1 else 'that'} of {listing(close)}."
    else:
        text += " No other interval overlaps with its own."
    return f"{text} The lowest is that of {others[-1][0]}, {others[-1][1].corrected:.1%}."


def eigenfaces(study: Study, results: Results) -> str:
    """How many components are enough, and whether more neighbours help."""
    best, params = results.summary.score, results.summary.params
    near = results.ranking[results.trials.mean_score(results.ranking) >= best - _CLOSE]
    text = (
        f"The best mean is {best:.1%}, with m_pca = {params['m_pca']} and k = {params['k']}; "
        f"m_pca = {min(values_of(results, near, 'm_pca'))} already comes within one point of it."
    )
    if (most := _tried(results, "k")[-1]) > 1:
        text += (
            f" The best with k = {most} is {against(best_score(results, k=most), best_score(results, k=1), 'k = 1')}."
        )
    return text


def class_subspace(study: Study, results: Results) -> str:
    """Its best size, against one subspace for everyone."""
    return f"{_best(study, results, 'm_pca')} {_range(results, 'm_pca')}"


def lda(study: Study, results: Results) -> str:
    """How much the shrinkage matters."""
    return f"{_best(study, results, 'shrinkage')} {_range(results, 'shrinkage')}"


def fisherfaces(study: Study, results: Results) -> str:
    """The top of the surface, its far edge, and what scaling does."""
    plain, scaled = (best_score(results, scale=scale) for scale in SCALES)
    most = _tried(results, "m_pca")[-1]
    return (
        f"{_best(study, results, 'm_pca', 'm_lda')} With the most components, m_pca = {most}, the best is "
        f"{best_score(results, m_pca=most):.1%}. "
        f"The best with scale = pixel is {against(scaled, plain, 'scale = none')}."
    )


def blend(study: Study, results: Results) -> str:
    """Whether a mix beats both of its ends."""
    tried, best = _tried(results, "blend"), results.summary.params["blend"]
    ends = [f"t = {t:g} gives {best_score(results, blend=t):.1%}" for t in (tried[0], tried[-1]) if t != best]
    return f"The best mean is {results.summary.score:.1%}, at t = {best:g}" + (f"; {listing(ends)}." if ends else ".")


def ensembles(results: Results, single: int, full: dict[str, int]) -> str:
    """Each kind of ensemble against the single model, and against its own members."""
    alone, *scores = results.trials.mean_score(np.array([single, *full.values()])).tolist()
    seeds = list(range(len(results.trials.seeds)))
    parts = [
        f"{score:.1%} with {kind} (one member averages {results.trials.member_accuracy(row, seeds):.1%})"
        for (kind, row), score in zip(full.items(), scores, strict=True)
    ]
    return (
        f"A majority vote of {MEMBERS} members scores {listing(parts)}. "
        f"The best of these is {against(max(scores), alone, 'the single model')}, which scores {alone:.1%}."
    )


def randomness(study: Study, results: Results) -> str:
    """The best share of random components, against none."""
    summary = results.summary
    ratio, gain = summary.params["randomness"], "random components do not help here"
    if ratio and len(rows_where(results, randomness=0.0)):
        gain = against(summary.score, best_score(results, randomness=0.0), "the best without randomness")
    return (
        f"The best mean is {summary.score:.1%}, with m_pca = {summary.params['m_pca']} and randomness = "
        f"{ratio:g}: {gain}. Of the other {summary.compared - 1} settings, "
        f"{len(summary.tied) - 1} are not significantly worse."
    )


def _best(study: Study, results: Results, *axes: str) -> str:
    summary = results.summary
    where = listing([f"{axis} = {summary.params[axis]:g}" for axis in axes])
    gap = against(summary.score, study.sweeps["eigenfaces"].summary.score, "the best eigenfaces")
    return f"The best mean is {summary.score:.1%}, with {where}: {gap}."


def _range(results: Results, axis: str) -> str:
    scores = {value: best_score(results, **{axis: value}) for value in _tried(results, axis)}
    worst = min(scores, key=scores.__getitem__)
    return f"The worst choice, {axis} = {worst:g}, gives {scores[worst]:.1%}." if len(scores) > 1 else ""


def _tried(results: Results, axis: str) -> list[Any]:
    return sorted(set(values_of(results, results.ranking, axis)))
