"""Plot data: accuracy along one axis of a sweep, and over two.

Where other axes vary too, a point is the best configuration that has its value.
"""

from typing import Any, NamedTuple

import numpy as np

from facecore.arrays import Floats, Integers
from tracking.analysis.results import Results
from tracking.analysis.statistics import std_over_seeds
from tracking.report.figures.canvas import fitted
from tracking.report.figures.charts import Curve, Scale, Surface
from tracking.text import short_text, value_text

_SEARCH_BINS = 12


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
    column = results.axes.get(axis)
    values = [column[row] for row in rows.tolist()] if column else [None] * len(rows)
    return [value_text(value) if type(value) in (list, dict) else value for value in values]


def rows_where(results: Results, **wanted: Any) -> Integers:
    """The ranked rows with these values, the best first."""
    rows = results.ranking
    for axis, value in wanted.items():
        rows = rows[np.array([found == value for found in values_of(results, rows, axis)], bool)]
    return rows


def levels_of(results: Results, rows: Integers, axis: str) -> Levels:
    """A search seldom draws a number twice, so its numbers are gathered into bins."""
    values = values_of(results, rows, axis)
    rows = rows[np.array([value is not None for value in values], bool)]
    values = [value for value in values if value is not None]
    numbers = sorted(value for value in set(values) if type(value) in (int, float))
    distinct = numbers + sorted(set(values) - set(numbers), key=str)
    places = {value: place for place, value in enumerate(distinct)}
    level = np.array([places[value] for value in values], np.intp)
    names = [
        fitted(short_text(value).rpartition(":")[2] if axis == "method" else short_text(value), 14)
        for value in distinct
    ]
    if len(numbers) < max(len(distinct), 2):
        return Levels(rows, level, level.astype(np.float64), Scale(axis, names=names), names, len(numbers) > 1)
    x, low, high = np.array(values, np.float64), numbers[0], numbers[-1]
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


def surface(results: Results, rows: Integers, across: str, up: str) -> Surface:
    """`rows` are ranked."""
    for axis in (across, up):
        rows = levels_of(results, rows, axis).rows
    x, y = (levels_of(results, rows, axis) for axis in (across, up))
    accuracy = np.full((len(y.names), len(x.names)), np.nan)
    np.fmax.at(accuracy, (y.level, x.level), results.trials.mean_score(rows))
    return Surface(Scale(across, names=x.names), Scale(up, names=y.names), accuracy, (x.level[0], y.level[0]))
