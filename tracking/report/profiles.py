"""Plot data: the score along one axis of a sweep, and over two.

Where other axes vary too, a point is the best configuration that has its value.
"""

from typing import Any, NamedTuple

import numpy as np

from facecore.arrays import Floats, Integers
from tracking.analysis.levels import axis_column
from tracking.analysis.results import Results
from tracking.analysis.statistics import std_over_seeds
from tracking.report.figures.canvas import fitted
from tracking.report.figures.charts import Curve, Scale, Surface
from tracking.text import short_text

_SEARCH_BINS = 12
_WIDEST_RANGE = 0.25  # of scores in a chart that must still show a difference of one point


class Levels(NamedTuple):
    """The values that one axis takes in some rows."""

    rows: Integers  # those that read the axis, in the given order
    level: Integers  # of each row
    x: Floats  # where each row is drawn
    scale: Scale
    names: list[str]  # of the levels
    is_ordered: bool


def values_of(results: Results, rows: Integers, axis: str) -> list[Any]:
    """None where a row's method does not read the axis."""
    column = axis_column(results, axis)
    return [column.values[code] if code >= 0 else None for code in column.codes[rows].tolist()]


def rows_where(results: Results, **wanted: Any) -> Integers:
    """The ranked rows with these values, the best first."""
    rows = results.ranking
    for axis, value in wanted.items():
        column = axis_column(results, axis)
        rows = rows[np.isin(column.codes[rows], [code for code, found in enumerate(column.values) if found == value])]
    return rows


def levels_of(results: Results, rows: Integers, axis: str) -> Levels:
    """A search seldom draws a number twice, so its numbers are gathered into bins."""
    column = axis_column(results, axis)
    rows = rows[np.flatnonzero(column.codes[rows] >= 0)]
    present, level = np.unique(column.codes[rows], return_inverse=True)
    distinct = [column.values[code] for code in present.tolist()]
    numbers = distinct[: (present < column.numbers).sum()]
    names = [
        fitted(short_text(value).rpartition(":")[2] if axis == "method" else short_text(value), 14)
        for value in distinct
    ]
    if len(numbers) < max(len(distinct), 2):
        return Levels(rows, level, level.astype(np.float64), Scale(axis, names=names), names, len(numbers) > 1)
    x, low, high = np.array(numbers, np.float64)[level], numbers[0], numbers[-1]
    is_whole = all(type(number) is int for number in numbers)
    asked = [space.get(axis) for space in results.manifest.spec["space"]]
    crowds_the_low_end = high >= 50 * low and numbers[(len(numbers) - 1) // 2] < high / 6
    is_log = low > 0 and (crowds_the_low_end or any(isinstance(found, dict) and found.get("log") for found in asked))
    if results.is_search and len(numbers) > _SEARCH_BINS * 3 // 2:
        edges = (np.geomspace if is_log else np.linspace)(low, high, 2 * _SEARCH_BINS + 1)
        level = np.searchsorted(edges[2:-1:2], x)
        names = [f"{middle:.0f}" if is_whole else f"{middle:.2g}" for middle in edges[1::2]]
    return Levels(rows, level, x, Scale(axis, "log" if is_log else "whole" if is_whole else "linear"), names, True)


def profile(results: Results, axis: str, groups: dict[str, Integers]) -> tuple[list[Curve], Scale]:
    """A curve for each group of ranked rows that reads the axis, with its deviation over the seeds."""
    levels = levels_of(results, np.concatenate(list(groups.values())), axis)
    members = {
        label: found for label, rows in groups.items() if len(found := np.flatnonzero(np.isin(levels.rows, rows)))
    }
    curves = []
    for number, (label, found) in enumerate(members.items()):
        best = found[np.unique(levels.level[found], return_index=True)[1]]
        rows, x = levels.rows[best], levels.x[best]
        if not levels.is_ordered and axis != "method":
            x = x + (number - (len(members) - 1) / 2) * min(0.14, 0.7 / len(members))
        mean, deviation = results.trials.mean_score(rows), std_over_seeds(results.trials.score(rows))
        curve = Curve("" if axis == "method" else label, x, mean, deviation, colour=list(groups).index(label))
        curves.append(curve if levels.is_ordered and len(x) > 1 else curve._replace(kind="points"))
    return curves, levels.scale


def typical_and_worst(results: Results, axis: str) -> list[Curve]:
    """What the best-of curves hide: the median and the worst configuration with each value.

    The worst is left out where it lies so far off that it would flatten the other curves.
    """
    levels = levels_of(results, results.ranking, axis)
    counts = np.bincount(levels.level)
    if counts.max() < 2:
        return []
    order, counts = np.argsort(levels.level, kind="stable"), counts[counts > 0]
    scores, ends = results.trials.mean_score(levels.rows[order]), np.cumsum(counts)
    starts = ends - counts
    x = np.add.reduceat(levels.x[order], starts) / counts
    median = (scores[starts + (counts - 1) // 2] + scores[starts + counts // 2]) / 2
    curves = [Curve("median", x, median, kind="median"), Curve("worst", x, scores[ends - 1], kind="worst")]
    fits = np.ptp(scores) <= max(_WIDEST_RANGE, 1.5 * np.ptp(np.r_[median, scores[starts]]))
    return curves if fits else curves[:1]


def surface(results: Results, rows: Integers, across: str, up: str) -> Surface:
    """The best score in each cell. `rows` are ranked."""
    for axis in (across, up):
        rows = levels_of(results, rows, axis).rows
    x, y = (levels_of(results, rows, axis) for axis in (across, up))
    scores = np.full((len(y.names), len(x.names)), np.nan)
    better = np.fmax if results.objective.greater_is_better else np.fmin
    better.at(scores, (y.level, x.level), results.trials.mean_score(rows))
    scales = Scale(across, names=x.names), Scale(up, names=y.names)
    return Surface(*scales, scores, (x.level[0], y.level[0]), results.objective)
