"""The search space: each axis as a list of values or as a range."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from facecore.axes import DOMAINS, Count, Share, clean_value
from facecore.errors import InputError, nearest_name
from facecore.methods import METHODS, UserClassifier, find_method
from sweeps.spec.schema import DOTTED_KEYS

DEFAULT_SEEDS = list(range(10))
MOST_VALUES = 1_000_000
_ALWAYS_READ = ("features", "scale")
_BY_LOWER_CASE = {axis.lower(): axis for axis in ("method", *DOMAINS)}


@dataclass(frozen=True)
class Range:
    """Both ends included. Whole ends and step make whole values."""

    axis: str
    min: float
    max: float
    step: float | None = None
    log: bool = False
    count: int | None = None

    @property
    def is_whole(self) -> bool:
        return all(isinstance(value, int) for value in (self.min, self.max, self.step or 1))

    def values(self) -> list[Any]:
        if self.count is None and (self.log or not (self.step or self.is_whole)):
            remedy = f"a count, as in {self.min}:{self.max}:5:log" if self.log else "a step or a count"
            raise InputError(
                f"{self.axis}: a grid cannot hold every value from {self.min} to {self.max}. Give {remedy}."
            )
        step = self.step or 1
        length = self.count or math.floor((self.max - self.min) / step + 1e-9) + 1
        if length > MOST_VALUES:
            raise InputError(
                f"{self.axis} has {length:,} values, and the limit is {MOST_VALUES:,}. Give a larger step."
            )
        if self.count:
            points = (np.geomspace if self.log else np.linspace)(self.min, self.max, length).tolist()
        else:
            points = [self.min + step * place for place in range(length)]
        # Rounded, so that 0.1 + 0.2 is the 0.3 that a user would write in a list.
        return list(dict.fromkeys(round(point) if self.is_whole else float(f"{point:.12g}") for point in points))


Axis = list[Any] | Range


@dataclass(frozen=True)
class Space:
    methods: list[str]
    axes: dict[str, Axis]  # without the method and the split seed
    seeds: list[int] | None

    def axes_of(self, method: str) -> dict[str, Axis]:
        """Only these multiply a method's trials."""
        read = (*_ALWAYS_READ, *find_method(method).axes)
        return {name: axis for name, axis in self.axes.items() if name in read}

    def ignored(self) -> list[str]:
        return [name for name in self.axes if not any(name in self.axes_of(method) for method in self.methods)]


def listed(axis: Axis) -> list[Any]:
    return axis.values() if isinstance(axis, Range) else axis


def canonical_axis(name: str) -> str:
    """M_pca and K, as the study writes them, are m_pca and k."""
    return _BY_LOWER_CASE.get(name.lower(), name)


def parse_space(table: Mapping[str, Any]) -> Space:
    given = {canonical_axis(name): value for name, value in table.items()}
    if len(given) < len(table):
        twice = next(name for name in table if canonical_axis(name) != name and len(table) > 1)
        raise InputError(f"{canonical_axis(twice)} is given twice, in different letter case. Remove one.")
    methods = [_method_name(name) for name in _as_list("method", given.pop("method", "fisherfaces"))]
    found = [find_method(name) for name in methods]
    own = {axis for method in found if isinstance(method, UserClassifier) for axis in method.own_axes}
    built_in = {axis for method in found if not isinstance(method, UserClassifier) for axis in method.axes}
    axes = {}
    for name, value in given.items():
        if name not in DOMAINS and name not in own:
            elsewhere = [key for key in DOTTED_KEYS if key.endswith(f".{name}")] if name != "seed" else ["split_seed"]
            advice = f"Did you mean {elsewhere[0]}?" if elsewhere else nearest_name(name, ["method", *DOMAINS, *own])
            raise InputError(f"{name} is not an axis. {advice}")
        axes[name] = _parse_axis(name, value, checked=name not in own or name in built_in)
    seeds = sorted(listed(axes.pop("split_seed"))) if "split_seed" in axes else None
    return Space(list(dict.fromkeys(methods)), axes, seeds)


def _method_name(name: Any) -> str:
    if not isinstance(name, str):
        raise InputError(f"method = {name!r} is not allowed. {nearest_name(name, METHODS)}")
    return name if ":" in name else name.lower()


def _as_list(name: str, value: Any) -> list[Any]:
    values = list(value) if isinstance(value, list | tuple | range | np.ndarray) else [value]
    if not values:
        raise InputError(f"{name} is an empty list. Give at least one value.")
    return values


def _parse_axis(name: str, value: Any, checked: bool) -> Axis:
    if isinstance(value, Mapping):
        return _parse_range(name, value, checked)
    distinct = {}
    for item in _flattened(name, _as_list(name, value), checked):
        item = clean_value(name, item) if checked else item.item() if isinstance(item, np.generic) else item
        try:
            distinct[json.dumps(item, allow_nan=False)] = item
        except (TypeError, ValueError):
            raise InputError(f"{name} = {item!r} cannot be stored. Give numbers, text, booleans or lists.") from None
    return list(distinct.values())


def _flattened(name: str, items: list[Any], checked: bool) -> Iterator[Any]:
    """A list may hold ranges, as in m_pca=1:10,20,50."""
    for item in items:
        if isinstance(item, Mapping) and (checked or "min" in item):
            yield from _parse_range(name, item, checked).values()
        else:
            yield item


def _parse_range(name: str, given: Mapping[str, Any], checked: bool) -> Range:
    keys = ("min", "max", "step", "log", "count")
    for key, value in given.items():
        if key not in keys:
            raise InputError(f"{name}.{key} is not a key of a range. {nearest_name(key, keys)}")
        wanted = {"log": (bool,), "count": (int,)}.get(key, (int, float))
        if type(value) not in wanted or not math.isfinite(value):
            kind = {"log": "true or false", "count": "a whole number"}.get(key, "a number")
            raise InputError(f"{name}.{key} = {value!r} is not allowed. Give {kind}.")
    domain, fields = DOMAINS[name] if checked else None, dict(given)
    if "min" not in fields or "max" not in fields or not isinstance(domain, Count | Share | None):
        raise InputError(
            f"{name} is no valid range. Give a number axis as {{ min = 1, max = 9 }}, and others as lists."
        )
    if checked:
        fields |= {end: clean_value(name, fields[end]) for end in ("min", "max")}
    if isinstance(domain, Count) and "step" in fields:
        fields["step"] = Count(1).clean(f"{name}.step", fields["step"])
    found = Range(name, **fields)
    faults = {
        f"runs backward, from {found.min} to {found.max}. Swap its ends": found.min > found.max,
        "needs a step above 0": found.step is not None and found.step <= 0,
        "needs a count of 2 or more": found.count is not None and found.count < 2,
        "is logarithmic, so its min must be above 0": found.log and found.min <= 0,
        "has a step, so it cannot also have a count or be logarithmic": found.step and (found.log or found.count),
    }
    if fault := next((fault for fault, holds in faults.items() if holds), None):
        raise InputError(f"The range of {name} {fault}.")
    return found
