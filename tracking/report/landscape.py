"""How the score varies over a sweep: along its axes, against its cost, and in the course of a search."""

import numpy as np

from facecore.arrays import Floats, Integers
from tracking.analysis.importance import Effect
from tracking.analysis.levels import axis_column
from tracking.analysis.results import Results
from tracking.analysis.statistics import pareto_front
from tracking.report.figures.charts import HALF, THIRD, Curve, Scale, bars, chart, heat_map, score_scale
from tracking.report.glossary import meanings
from tracking.report.page import Block, Picture
from tracking.report.profiles import levels_of, profile, surface, typical_and_worst

COLOUR_NOTE = "The colours cover the whole range, in finer steps near the best."
_COSTS = {"predict_seconds": ("time to predict (ms)", 1000), "model_size": ("model size (numbers)", 1)}


def along_axes(results: Results, effects: dict[str, Effect]) -> list[Block]:
    """The importances, a chart for each axis that varies, a heat map of two, and the score against time."""
    ranking, column = results.ranking, axis_column(results, "method")
    methods = column.codes[ranking]
    by_method = {column.values[code]: ranking[methods == code] for code in dict.fromkeys(methods.tolist())}
    labelled = {method.rpartition(":")[2]: rows for method, rows in by_method.items()}
    # The labels are short unless two classes share a name.
    groups = {"best": ranking} if len(by_method) == 1 else labelled if len(labelled) == len(by_method) else by_method
    profiles = {axis: profile(results, axis, groups) for axis in results.varying_axes}
    profiles = {axis: found for axis, found in profiles.items() if sum(len(curve.x) for curve in found[0]) > 1}
    if not profiles:
        return []
    size, explained = HALF if len(profiles) in (1, 2, 4) else THIRD, meanings(results)
    note = "Each coloured point is the best configuration " + ("near" if results.is_search else "with") + " that value."
    if len(results.trials.seeds) > 1:
        note += " Bands and bars reach one standard deviation over the seeds to each side."
    charts = []
    for axis, (curves, scale) in profiles.items():
        figure = chart([*curves, *typical_and_worst(results, axis)], scale, score_scale(results.objective), size)
        charts.append(Picture(f"along-{axis}", f"{axis}: {explained[axis]}.", figure))
    return [
        f"{note} These figures are not corrected for selection.",
        *charts,
        *_two_axes(results, next(iter(by_method.values())), [axis for axis in profiles if axis != "method"], effects),
        _against_time(results),
        *_importances(results, effects),
    ]


def search_course(results: Results) -> list[Block]:
    """Each configuration's score in the order tried."""
    if not results.is_search:
        return []
    rows, pruned = np.sort(results.ranking), np.array(sorted(results.plan.pruned), np.intp)
    scores, sign = results.trials.mean_score(rows), results.objective.sign
    curves = [
        Curve("configurations", rows + 1, scores, kind="cloud"),
        Curve("best so far", rows + 1, sign * np.maximum.accumulate(sign * scores), kind="steps"),
    ]
    if len(pruned):
        curves.append(
            Curve("pruned, on fewer seeds", pruned + 1, results.trials.mean_score(pruned), kind="points", colour=1)
        )
    history = chart(curves, Scale("configuration, in the order tried", "whole"), score_scale(results.objective))
    return [Picture("history", "The history of the search.", history)]


def pareto(results: Results) -> list[Block]:
    """The score against the cost that the sweep also minimised."""
    if results.second_objective is None:
        return []
    label, factor = _COSTS[results.second_objective]
    rows, cost = results.front_candidates
    caption = f"No configuration beats one on the front in both {results.objective.title} and cost."
    return [_against_cost(results, rows, factor * cost, label, "pareto", caption)]


def _importances(results: Results, effects: dict[str, Effect]) -> list[Block]:
    if len(effects) < 2:
        return []
    figure = bars({axis: effect.importance for axis, effect in effects.items()}, "importance (%)")
    caption = f"Each axis's share of the variance in {results.objective.title} that the axes explain (main effects)."
    return [Picture("importances", caption, figure)]


def _two_axes(results: Results, rows: Integers, axes: list[str], effects: dict[str, Effect]) -> list[Block]:
    """Of the winner's method, over the two axes with the most values among those that the winner reads."""
    read = results.summary.params
    counts = {axis: len(levels_of(results, rows, axis).names) for axis in axes if axis in read}
    chosen = sorted((axis for axis in effects if counts.get(axis, 0) > 1), key=lambda axis: -counts[axis])[:2]
    if len(chosen) < 2:
        return []
    found = surface(results, rows, *chosen)
    method = read["method"].rpartition(":")[2]
    caption = f"The best {method} configuration in each cell; the star is the winner. {COLOUR_NOTE}"
    caption += " White cells have no result." if np.isnan(found.scores).any() else ""
    return [Picture("heat-map", caption, heat_map(found))]


def _against_time(results: Results) -> Picture:
    seconds = results.cost("fit_seconds", results.ranking) + results.cost("predict_seconds", results.ranking)
    caption = "The time is that of one trial run alone: work that trials share, such as the PCA, counts in full."
    return _against_cost(results, results.ranking, 1000 * seconds, "time to fit and predict (ms)", "time", caption)


def _against_cost(results: Results, rows: Integers, cost: Floats, label: str, name: str, caption: str) -> Picture:
    scores = results.trials.mean_score(rows)
    front = pareto_front(results.objective.sign * scores, cost)
    curves = [
        Curve("configurations", cost, scores, kind="cloud"),
        Curve("Pareto front", cost[front], scores[front], kind="steps"),
        Curve("winner", cost[:1], scores[:1], kind="star"),
    ]
    scale = Scale(label, "log" if cost.max() > 8 * cost.min() > 0 else "linear")
    return Picture(name, caption, chart(curves, scale, score_scale(results.objective)))
