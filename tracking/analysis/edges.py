"""Whether the winner lies at the edge of a range, and which values beyond it could be tried."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from facecore.errors import ImpossibleError, InputError
from facecore.methods import Limits
from facecore.pipeline import Pipeline
from facecore.user_code.parameters import AnyValue
from tracking.analysis.levels import axis_column, is_number, swept_axes
from tracking.analysis.results import Results
from tracking.text import value_text

_NEAR = 0.05  # of a range: in a search or a fine grid, the last few values differ only by noise
_MORE = 2  # values added to a short list; a long one grows by half
_SHORTEST_RANGE = 5


class Edge(NamedTuple):
    """An axis whose best value is, or is near, the last one tried."""

    axis: str
    is_upper: bool
    end: float  # of the range
    override: str | None  # None if the data or the method allows nothing further
    is_flat: bool = False  # whether another value scores as well, so that the edge means nothing


def winners_edges(results: Results, dimensions: int) -> dict[str, Edge | None]:
    """For each numeric axis that varies within the winner's method, the edge that the winner lies at, if any.

    `dimensions` counts the winner's features. The user's code must be available.
    """
    winner, row = results.winner, int(results.ranking[0])
    pipeline = Pipeline(winner.method, winner.features, winner.code)
    images, people, fewest, gallery = results.protocol.smallest
    limits = Limits(images, people, fewest, dimensions, min(images - 1, dimensions), gallery)
    methods = axis_column(results, "method").codes
    rows = results.listed[methods[results.listed] == methods[row]]
    ranked = results.ranking[methods[results.ranking] == methods[row]]
    equals = ranked[(scores := results.trials.mean_score(ranked)) == scores[0]]
    edges: dict[str, Edge | None] = {}
    for name, (axis, value) in zip(winner.params(), winner.items(), strict=True):
        if name not in swept_axes(results):
            continue
        column = axis_column(results, name)
        tried = [column.values[code] for code in np.unique(column.codes[rows]).tolist() if 0 <= code < column.numbers]
        if len(tried) < 2 or column.codes[row] >= column.numbers:
            continue

        def is_possible(other: Any, axis: str = axis) -> bool:
            try:
                pipeline.resolve({**winner, axis: pipeline.axes[axis].clean(other)}, lambda _: limits)
            except (ImpossibleError, InputError):
                return False
            return True

        asked = results.manifest.spec["space"][0].get(name)
        is_open = isinstance(pipeline.axes[axis].domain, AnyValue)
        if results.is_search and isinstance(asked, dict):
            found = _of_range(name, value, asked, is_possible, is_open)
        else:
            found = _of_list(name, value, tried, column.values, is_possible, is_open)
            found = None if found and found.is_upper and "all" in column.values else found
        if found and (column.codes[equals] != column.codes[row]).any():
            found = found._replace(override=None, is_flat=True)
        edges[name] = found
    return edges


def _of_list(
    axis: str, value: float, tried: list[Any], every: list[Any], is_possible: Callable[[Any], bool], is_open: bool
) -> Edge | None:
    """The override keeps `every` value of the sweep, so that nothing is dropped from it."""
    if _NEAR < (place := tried.index(value) / (len(tried) - 1)) < 1 - _NEAR:
        return None
    is_upper = place > 0.5
    end, inner = (tried[-1], tried[-2]) if is_upper else tried[:2]
    gaps = np.diff(tried)
    is_even = bool(np.allclose(gaps, gaps[0], atol=0))
    is_geometric = tried[0] > 0 and (gaps[-1] > 1.9 * gaps[0] or (len(tried) == 2 and tried[1] > 5 * tried[0]))
    counts = np.arange(1, 1 + max(_MORE, len(tried) // 2 if is_even else 0))
    beyond = end * (end / inner) ** counts if is_geometric else end + (end - inner) * counts
    is_whole = all(type(number) is int for number in tried)
    fits = _within_reason(tried, is_possible) if is_open else is_possible
    added = [new for new in _tidy(beyond.tolist(), is_whole) if new != end and fits(new)]
    if not added:  # a whole step goes too far, but part of one may not
        added = _furthest(end, float(beyond[0]), is_whole, fits)
    if not added:
        return Edge(axis, is_upper, end, None)
    numbers = sorted({*(number for number in every if is_number(number)), *added})
    words = [value_text(word) for word in every if not is_number(word)]
    steps = np.diff(numbers)
    if len(numbers) >= _SHORTEST_RANGE and np.allclose(steps, steps[0], atol=0):
        (step,) = _tidy([float(steps[0])], is_whole)
        listed = [f"{numbers[0]}:{numbers[-1]}" + ("" if is_whole and step == 1 else f":{step}")]
    else:
        listed = list(map(str, numbers))
    return Edge(axis, is_upper, end, f"{axis}={','.join(listed + words)}")


def _of_range(
    axis: str, value: float, asked: dict[str, Any], is_possible: Callable[[Any], bool], is_open: bool
) -> Edge | None:
    low, high, is_log = asked["min"], asked["max"], bool(asked.get("log"))
    start, here, end = np.log([low, value, high]) if is_log else (low, value, high)
    if _NEAR < (here - start) / (end - start) < 1 - _NEAR:
        return None
    is_upper = here - start > end - here
    target = end + (end - start) / 2 if is_upper else start - (end - start) / 2
    is_whole = all(type(number) is int for number in (low, high, asked.get("step") or 1))
    fits = _within_reason([low, high], is_possible) if is_open else is_possible
    last = high if is_upper else low
    added = _furthest(last, float(np.exp(target) if is_log else target), is_whole, fits)
    if not added:
        return Edge(axis, is_upper, last, None)
    parts = [min(low, *added), max(high, *added), asked.get("count" if is_log else "step"), "log" if is_log else None]
    return Edge(axis, is_upper, last, f"{axis}={':'.join(str(part) for part in parts if part is not None)}")


def _furthest(end: float, target: float, is_whole: bool, fits: Callable[[Any], bool]) -> list[Any]:
    """The possible value nearest `target`, on the way there from `end`; nothing if there is none."""
    candidates = np.linspace(target, end, 41).tolist()
    candidates += [bound for bound in (0, 1) if min(end, target) <= bound <= max(end, target)]
    rounded = _tidy([float(f"{number:.3g}") if not is_whole else number for number in candidates], is_whole)
    outside = sorted((new for new in rounded if (new - end) * (target - end) > 0), key=lambda new: -abs(new - end))
    return next(([new] for new in outside if fits(new)), [])


def _within_reason(tried: list[Any], is_possible: Callable[[Any], bool]) -> Callable[[Any], bool]:
    """A user's parameter declares no limits, so a positive one is kept positive, and a share stays one."""
    is_share = tried[0] >= 0 and tried[-1] <= 1 and tried[-1] <= 50 * (tried[0] or 1)
    return lambda new: (new > 0 or tried[0] < 0) and (new <= 1 or not is_share) and is_possible(new)


def _tidy(numbers: list[float], is_whole: bool) -> list[Any]:
    return list(dict.fromkeys(round(number) if is_whole else float(f"{round(number, 14):.6g}") for number in numbers))
