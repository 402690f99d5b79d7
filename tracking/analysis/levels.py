"""Each axis as a categorical column, so that large sweeps are grouped and filtered by array operations."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from facecore.arrays import Integers
from tracking.analysis.results import Results
from tracking.text import value_text


class Column(NamedTuple):
    """The values of one axis."""

    values: list[Any]  # distinct: the numbers ascending, then the rest by their text
    codes: Integers  # each row's place among them; −1 where the row ignores the axis
    numbers: int  # how many of the values are numbers


_COLUMNS: WeakKeyDictionary[Results, dict[str, Column]] = WeakKeyDictionary()


def is_number(value: Any) -> bool:
    """True and False are not."""
    return type(value) in (int, float)


def swept_axes(results: Results) -> list[str]:
    """The axes that vary because the spec sets them, without those whose default follows another axis."""
    given = {name.rpartition("__")[2].lower() for space in results.manifest.spec["space"] for name in space}
    return [axis for axis in results.varying_axes if axis.rpartition("__")[2].lower() in given]


def axis_column(results: Results, axis: str) -> Column:
    """An axis that no row reads has no values."""
    columns = _COLUMNS.setdefault(results, {})
    if axis not in columns:
        columns[axis] = _encode(results.axes.get(axis) or [None] * len(results.trials.configs))
    return columns[axis]


def _encode(cells: list[Any]) -> Column:
    kinds = set(map(type, cells)) - {type(None), str}
    # Lists cannot be keys, and to a user's class 1, 1.0 and True may differ.
    keys = list(map(repr, cells)) if len(kinds) > 1 or kinds & {list, dict} else cells
    distinct = {key: cell for key, cell in dict(zip(keys, cells, strict=True)).items() if cell is not None}
    numbers = sorted((key for key in distinct if is_number(distinct[key])), key=distinct.__getitem__)
    words = sorted((key for key in distinct if not is_number(distinct[key])), key=lambda key: value_text(distinct[key]))
    places = {None: -1, "None" if keys is not cells else None: -1}
    places |= {key: place for place, key in enumerate(numbers + words)}
    codes = np.fromiter(map(places.__getitem__, keys), np.intp, len(keys))
    return Column([distinct[key] for key in numbers + words], codes, len(numbers))
