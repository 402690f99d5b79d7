"""How accuracy varies over a sweep: along its axes, against its cost, and in the course of a search."""

import numpy as np

from facecore.arrays import Floats, Integers
from tracking.analysis.results import Results
from tracking.analysis.statistics import pareto_front
from tracking.report.figures.charts import HALF, THIRD, Curve, Scale, bars, chart, heat_map
from tracking.report.page import Block, Picture
from tracking.report.profiles import levels_of, profile, surface

_COSTS = {"predict_seconds": ("time to predict (ms)", 1000), "model_size": ("model size (numbers)", 1)}


def along_axes(results: Results) -> list[Block]:
    ranking, configs = results.ranking, results.trials.configs
    methods = np.array([configs[row].method for row in ranking.tolist()])
    by_method = {method: ranking[methods == method] for method in dict.fromkeys(methods.tolist())}
    labelled = {method.rpartition(":")[2]: rows for method, rows in by_method.items()}
    # The labels are short unless two classes share a name.
    groups = {"": ranking} if len(by_method) == 1 else labelled if len(labelled) == len(by_method) else by_method
    profiles = {axis: profile(results, axis, groups) for axis in results.varying_axes}
    profiles = {axis: found for axis, found in profiles.items() if sum(len(curve.x) for curve in found[0]) > 1}
    if not profiles:
        return []
    size = HALF if len(profiles) in (1, 2, 4) else THIRD
    note = "Each point is the best configuration " + ("near" if results.is_search else "with") + " that value."
    if len(results.trials.seeds) > 1:
        note += " Bands and bars reach one standard deviation over the seeds to each side."
    return [
        f"{note} These accuracies are not corrected for the choice.",
        *(Picture(f"along-{axis}", "", chart(curves, scale, size=size)) for axis, (curves, scale) in profiles.items()),
        *_two_axes(results, next(iter(by_method.values())), [axis for axis in profiles if axis != "method"]),
        _against_time(results),
    ]


def search_course(results: Results) -> list[Block]:
    if not results.is_search:
        return []
    rows, pruned = np.sort(results.ranking), np.array(sorted(results.plan.pruned), np.intp)
    accuracy = results.trials.mean_score(rows)
    curves = [
        Curve("configurations", rows + 1, accuracy, kind="cloud"),
        Curve("best so far", rows + 1, np.maximum.accumulate(accuracy), kind="steps"),
    ]
    if len(pruned):
        curves.append(
            Curve("pruned, on fewer seeds", pruned + 1, results.trials.mean_score(pruned), kind="points", colour=1)
        )
    history = chart(curves, Scale("configuration, in the order tried", "whole"))
    blocks: list[Block] = [Picture("history", "The history of the search.", history)]
    if importances := results.summary.importances:
        figure = bars(dict(sorted(importances.items(), key=lambda item: -item[1])), "importance (%)")
        blocks.append(Picture("importances", "How much each axis matters to reaching the top (PED-ANOVA).", figure))
    return blocks


def pareto(results: Results) -> list[Block]:
    if results.second_objective is None:
        return []
    label, factor = _COSTS[results.second_objective]
    cost = factor * results.cost(results.second_objective, results.ranking)
    caption = "No configuration beats one on the front in both accuracy and cost."
    return [_against_cost(results, cost, label, "pareto", caption)]


def _two_axes(results: Results, rows: Integers, axes: list[str]) -> list[Block]:
    """Of the winner's method, over the two axes with the most values among those that the winner reads."""
    read = results.summary.params
    counts = {axis: len(levels_of(results, rows, axis).names) for axis in axes if axis in read}
    weights = results.summary.importances
    chosen = sorted((axis for axis in counts if counts[axis] > 1), key=lambda a: (-counts[a], -weights.get(a, 0)))[:2]
    if len(chosen) < 2:
        return []
    found = surface(results, rows, *chosen)
    caption = f"The best {read['method']} configuration in each cell; the star is the winner."
    caption += " White cells have no result." if np.isnan(found.accuracy).any() else ""
    return [Picture("heat-map", caption, heat_map(found))]


def _against_time(results: Results) -> Picture:
    seconds = results.cost("fit_seconds", results.ranking) + results.cost("predict_seconds", results.ranking)
    caption = "Accuracy against the time of one trial, with the stages that trials share counted in full."
    return _against_cost(results, 1000 * seconds, "time to fit and predict (ms)", "time", caption)


def _against_cost(results: Results, cost: Floats, label: str, name: str, caption: str) -> Picture:
    accuracy = results.trials.mean_score(results.ranking)
    front = pareto_front(accuracy, cost)
    curves = [
        Curve("configurations", cost, accuracy, kind="cloud"),
        Curve("Pareto front", cost[front], accuracy[front], kind="steps"),
        Curve("winner", cost[:1], accuracy[:1], kind="star"),
    ]
    return Picture(name, caption, chart(curves, Scale(label, "log" if cost.max() > 8 * cost.min() > 0 else "linear")))
