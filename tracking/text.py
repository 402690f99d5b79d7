"""Configurations and users' names as text."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TextIO

# Values that go without saying in a configuration's name.
_USUAL = {
    "features": "pixels",
    "scale": "none",
    "skip": 0,
    "shrinkage": 0.0,
    "metric": "euclidean",
    "members": 1,
    "randomness": 0.0,
    "bagging": False,
    "confidence": "distance",
}
_AS_JSON = {list, dict}
_FORMULA = re.compile(r"\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?")


def value_text(value: Any) -> str:
    """A value as a spec would write it."""
    if type(value) is bool:
        return "true" if value else "false"
    return json.dumps(value) if type(value) in _AS_JSON else str(value)


def short_text(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else value_text(value)


def describe(params: Mapping[str, Any]) -> str:
    """Such as "fisherfaces m_pca=115 m_lda=41 k=1"."""
    parts = [
        f"{axis}={short_text(value)}"
        for axis, value in params.items()
        if axis != "method" and (axis not in _USUAL or _USUAL[axis] != value)
    ]
    return " ".join([params["method"].rpartition(":")[2], *parts])


def spreadsheet_safe(cell: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    if isinstance(cell, str):
        return "'" + cell if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
    return value_text(cell) if isinstance(cell, bool | list | dict) else cell


def write_csv(stream: TextIO, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(spreadsheet_safe, header))
    writer.writerows(map(spreadsheet_safe, row) for row in rows)


def csv_field(cell: Any) -> str:
    stream = io.StringIO()
    csv.writer(stream).writerow([spreadsheet_safe(cell)])
    return stream.getvalue().removesuffix("\r\n")
