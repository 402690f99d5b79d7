"""Finding one configuration of a sweep, by its rank or by its values."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from facecore.errors import InputError, nearest_name
from tracking.analysis.levels import axis_column
from tracking.analysis.results import Results
from tracking.text import short_text

Use = str | int | Mapping[str, Any]
"""Either "best", "simplest", a rank from 1, or values by axis, which stand for the best configuration with them."""
_MOST_LISTED = 12


def find_row(results: Results, use: Use = "best") -> int:
    """Raises InputError if there is no such configuration."""
    if isinstance(use, Mapping):
        return _with_values(results, use)
    _ = results.winner  # it explains an empty ranking
    if use == "simplest":
        return results.summary.tied[0]
    rank: Any = 1 if use == "best" else int(use) if isinstance(use, str) and use.isdecimal() else use
    if not isinstance(rank, Integral) or not 1 <= int(rank) <= len(results.ranking):
        raise InputError(
            f"{use!r} is not a configuration of {results.folder.name!r}. "
            f'Give "best", "simplest" or a rank from 1 to {len(results.ranking)}.'
        )
    return int(results.ranking[int(rank) - 1])


def _with_values(results: Results, wanted: Mapping[str, Any]) -> int:
    rows = results.listed
    for axis, value in wanted.items():
        if axis not in results.axes:
            raise InputError(f"{axis} is not an axis of {results.folder.name!r}. {nearest_name(axis, results.axes)}")
        column, value = axis_column(results, axis), "None" if value is None else value
        codes = column.codes[rows]
        rows = rows[np.isin(codes, [code for code, found in enumerate(column.values) if found == value])]
        if not len(rows):
            others = [short_text(column.values[code]) for code in np.unique(codes[codes >= 0]).tolist()]
            shown = ", ".join(others) if len(others) <= _MOST_LISTED else f"{others[0]}, {others[1]} ... {others[-1]}"
            asked = " ".join(f"{name}={given}" for name, given in wanted.items())
            advice = f"Give one of these values of {axis}: {shown}." if others else f"Leave {axis} out."
            raise InputError(f"No configuration of {results.folder.name!r} has {asked}. {advice}")
    if not len(rows):
        raise InputError(f"{results.folder.name!r} has no results yet. Run the sweep again to resume.")
    return int(rows[0])
