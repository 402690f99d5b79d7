"""A range of numbers on one axis."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from facecore.axes import Count, Domain, Real
from facecore.errors import InputError, nearest_name
from facecore.user_code.parameters import AnyValue

MOST_VALUES = 1_000_000
_KEYS = {"min": "a number", "max": "a number", "step": "a number above 0", "log": "true or false"}
_KEYS["count"] = "a whole number, 2 or more"


class Range(BaseModel):
    """Both ends included. Whole ends and step make whole values."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, frozen=True)

    axis: str
    min: int | float
    max: int | float
    step: int | float | None = Field(default=None, gt=0)
    log: bool = False
    count: int | None = Field(default=None, ge=2)

    @property
    def is_whole(self) -> bool:
        """Whether its values are whole numbers."""
        return all(isinstance(value, int) for value in (self.min, self.max, self.step or 1))

    def values(self) -> list[Any]:
        """Every value, for a grid. Raises InputError for a continuous range."""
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


def parse_range(name: str, given: Mapping[str, Any], domain: Domain) -> Range:
    """Such as { min = 1, max = 9, step = 2 }, checked against the axis's domain."""
    if unknown := [key for key in given if key not in _KEYS]:
        raise InputError(f"{name}.{unknown[0]} is not a key of a range. {nearest_name(unknown[0], _KEYS)}")
    if not ({"min", "max"} <= given.keys() and isinstance(domain, Real | AnyValue)):
        raise InputError(
            f"{name} is not a valid range. Give a numeric axis as {{ min = 1, max = 9 }}, and others as lists."
        )
    try:
        found = Range(axis=name, **given)
    except ValidationError as errors:
        key = str(errors.errors()[0]["loc"][0])
        raise InputError(f"{name}.{key} = {given[key]!r} is not allowed. Give {_KEYS[key]}.") from None
    cleaned = {end: domain.clean(name, given[end]) for end in ("min", "max")}
    if isinstance(domain, Count) and found.step is not None:
        cleaned["step"] = Count(1).clean(f"{name}.step", found.step)
    faults = {
        f"runs backward, from {found.min} to {found.max}. Swap its ends": found.min > found.max,
        "is logarithmic, so its min must be above 0": found.log and found.min <= 0,
        "has a step, so it cannot also have a count or be logarithmic": found.step and (found.log or found.count),
    }
    if fault := next((fault for fault, holds in faults.items() if holds), None):
        raise InputError(f"The range of {name} {fault}.")
    return found.model_copy(update=cleaned)
