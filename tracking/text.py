"""Configurations and users' names as text."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, TextIO

from facecore.configuration import FEATURES_PREFIX, METHOD_PREFIX, Configuration, public_names
from facecore.evaluation.objectives import OBJECTIVES
from facecore.methods.base import METRIC, SKIP
from facecore.pipeline import built_in_axes, declared_axes

_SHARE = re.compile(rf"(^|[ _])({'|'.join(OBJECTIVES)}|interval|share)($|[ _,])")
_AS_JSON = {list, dict}
_FORMULA = re.compile(r"\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?")


def value_text(value: Any) -> str:
    """A value as a spec would write it."""
    if type(value) is bool:
        return "true" if value else "false"
    return json.dumps(value) if type(value) in _AS_JSON else str(value)


def short_text(value: Any) -> str:
    """A value for the eye: floats to four digits."""
    return f"{value:.4g}" if isinstance(value, float) else value_text(value)


def interval_text(interval: Sequence[float], decimals: int = 1) -> str:
    """Such as "95% interval 86.4% to 92.8%"."""
    return f"95% interval {interval[0]:.{decimals}%} to {interval[1]:.{decimals}%}"


def is_share(column: str) -> bool:
    """Whether a table's column holds shares, which are shown as percentages."""
    is_parameter = column.startswith((FEATURES_PREFIX, METHOD_PREFIX))
    return not is_parameter and _SHARE.search(column) is not None


def cell_text(value: Any, column: str) -> str:
    """A table's cell for the eye, in the terminal and in pages. Times are in milliseconds."""
    if value is None:
        return "–"
    if isinstance(value, float) and is_share(column):
        return f"{value:.2%}"
    if isinstance(value, float) and column.endswith("_seconds"):
        return f"{1000 * value:,.1f}"
    return f"{value:,}" if type(value) is int and column != "split_seed" else short_text(value)


def is_numeric(values: Iterable[Any]) -> bool:
    """Whether a column is aligned as numbers are."""
    return not any(isinstance(value, str | bool) and value not in ("all", "none") for value in values)


def describe(params: Mapping[str, Any], unlike: Mapping[str, Any] | None = None) -> str:
    """Such as "fisherfaces m_pca=115 m_lda=41 k=1". A default is left out, unless `unlike` has another value."""
    usual = _usual_values(params["method"], params["features"])
    parts = [
        f"{axis}={short_text(value)}"
        for axis, value in params.items()
        if axis != "method"
        and (axis not in usual or usual[axis] != value or (unlike and unlike.get(axis, value) != value))
    ]
    return " ".join([params["method"].rpartition(":")[2], *parts])


@cache
def _usual_values(method: str, features: str) -> dict[str, Any]:
    axes = [SKIP, METRIC, *declared_axes(method, features)]
    named = {axis.name.removeprefix(FEATURES_PREFIX): axis for axis in axes} | {axis.name: axis for axis in axes}
    return {name: axis.default for name, axis in named.items() if axis.default is not None and not axis.always_named}


def parameter_columns(configs: Sequence[Configuration]) -> dict[str, list[Any]]:
    """Each axis's value in each configuration; None where it is ignored. A parameter that is None reads "None"."""
    by_layout: dict[tuple[str, ...], list[int]] = {}
    for place, config in enumerate(configs):
        by_layout.setdefault(config.axes, []).append(place)
    columns: dict[str, list[Any]] = {"method": [None] * len(configs)}
    for axes, places in by_layout.items():
        for name, values in zip(public_names(axes), zip(*(configs[at].row for at in places), strict=True), strict=True):
            shown = ["None" if value is None else value for value in values]
            if len(by_layout) == 1:
                columns[name] = shown
                continue
            column = columns.setdefault(name, [None] * len(configs))
            for place, value in zip(places, shown, strict=True):
                column[place] = value
    order = {name: place for place, name in enumerate(dict.fromkeys(axis.name for axis in built_in_axes()))}
    names = sorted(columns, key=lambda name: order.get("m_lda" if name == "dims" else name, len(order)))
    return {name: columns[name] for name in names}


def spreadsheet_safe(cell: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    if isinstance(cell, str):
        return "'" + cell if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
    return value_text(cell) if isinstance(cell, bool | list | dict) else cell


def write_csv(stream: TextIO, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write rows whose text stays text in a spreadsheet."""
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(spreadsheet_safe, header))
    writer.writerows(map(spreadsheet_safe, row) for row in rows)


def csv_field(cell: Any) -> str:
    """One cell as `write_csv` would write it."""
    stream = io.StringIO()
    csv.writer(stream).writerow([spreadsheet_safe(cell)])
    return stream.getvalue().removesuffix("\r\n")
