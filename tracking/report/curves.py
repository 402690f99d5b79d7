"""One configuration's curves over all seeds: ROC, CMC, the score histograms, and identification among strangers."""

from collections.abc import Callable

import numpy as np
from markupsafe import escape

from facecore.arrays import Floats
from facecore.evaluation.verification import NO_PAIR
from facecore.text import counted
from facecore.user_code import USER_ERRORS
from tracking.analysis.results import Results
from tracking.analysis.scores import PairScores
from tracking.report.commands import command
from tracking.report.figures.charts import Curve, Scale, chart
from tracking.report.page import Block, Picture, code

_RANKS, _BINS, _MOST_POINTS = 20, 60, 400


Scored = Callable[[], tuple[PairScores, int]]


def curves(results: Results, row: int, scored: Scored) -> list[Block]:
    """`scored` gives the row's `scores_for_curves`."""
    seeds, folds = len(results.trials.seeds), results.protocol.n_folds
    try:
        found, fits = scored()
    except USER_ERRORS as error:  # a user's classifier may be gone or broken, and the rest is still worth having
        return [f"There are no curves, as the configuration cannot be fitted again: {error}"]
    if not len(found.genuine):
        return []
    if np.isin(found.scores, (0, 1, NO_PAIR)).all() and results.trials.configs[row].code.method is not None:
        return ["There are no curves, as this classifier gives no scores. Give it a decision_function."]
    where = f"over {counted(seeds, 'split seed')}"
    if fits < seeds * folds:
        where = f"over the first {fits:,} of its {seeds * folds:,} fits, which are large"
    blocks = [_roc(found, where), _histograms(found, where), _cmc(found, where), *_open_set(found, where)]
    return [*blocks, escape("To save every score as CSV: ") + code(f"{command(results, 'scores')} --out scores.csv")]


def _roc(found: PairScores, where: str) -> Picture:
    (far, frr), rate, least = found.detection_errors(), found.equal_error_rate, 1 / len(found.impostor)
    marker = Curve(
        f"equal error rate {rate:.2%}", np.array([100 * max(rate, least)]), np.array([1 - rate]), kind="star"
    )
    figure = chart(
        [_on_log_axis(far, 1 - frr, least), marker],
        Scale("false accept rate (%)", "log"),
        Scale("true accept rate (%)", "percent"),
    )
    pairs = f"{len(found.genuine):,} genuine and {len(found.impostor):,} impostor pairs"
    return Picture("roc", f"The ROC curve of {pairs}, pooled {where}.", figure)


def _histograms(found: PairScores, where: str) -> Picture:
    scores = {"genuine": found.genuine[found.genuine != NO_PAIR], "impostor": found.impostor}
    ends = np.quantile(np.concatenate([np.quantile(values, [0.002, 0.998]) for values in scores.values()]), [0, 1])
    edges, lines = np.histogram_bin_edges(ends, _BINS), []
    for colour, (name, values) in enumerate(scores.items()):
        shares = np.histogram(values.clip(*ends), edges)[0] / len(values)
        lines.append(Curve(name, np.r_[edges[0], edges], np.r_[0, shares, 0], kind="steps", colour=colour))
    figure = chart(lines, Scale("score (higher is more alike)"), Scale("share of such pairs (%)", "percent"))
    caption = f"Scores against the true person (genuine) and against everyone else (impostor), {where}."
    return Picture("scores", caption, figure)


def _cmc(found: PairScores, where: str) -> Picture:
    shares = found.match_curve()
    shares = shares[: max(_RANKS, len(shares) // 10)]
    figure = chart(
        [Curve("", np.arange(1, len(shares) + 1), shares)],
        Scale("rank n", "whole"),
        Scale("correct within the first n (%)", "percent"),
    )
    return Picture("cmc", f"The rank-n (CMC) curve of {len(found.genuine):,} tests, {where}.", figure)


def _open_set(found: PairScores, where: str) -> list[Picture]:
    if (curve := found.open_set_curve()) is None:
        return []
    alarms, named = curve
    figure = chart(
        [_on_log_axis(alarms, named, alarms[1])._replace(kind="steps")],
        Scale("strangers given a name (%)", "log"),
        Scale("known people correctly named (%)", "percent"),
    )
    caption = f"Identification against false alarms, with {len(alarms) - 1:,} tests of strangers, pooled {where}."
    return [Picture("open-set", caption, figure)]


def _on_log_axis(rates: Floats, shares: Floats, least: float) -> Curve:
    """In percent from the `least` rate that can be measured, with no more points than can be seen."""
    first = max(int(np.searchsorted(rates, least * 1.001)) - 1, 0)
    rates, shares = rates[first:].clip(min=least), shares[first:]
    way = np.log(rates / least) / np.log(2 / least) + (shares - shares[0]) / max(shares[-1] - shares[0], 1e-9)
    kept = np.r_[np.unique((way * _MOST_POINTS / 2).astype(int), return_index=True)[1], -1]
    return Curve("", 100 * rates[kept], shares[kept])
