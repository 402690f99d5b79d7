"""An axis is a parameter that can be swept. Each stage declares its own, from the domains here."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

from facecore.errors import InputError, nearest_name

if TYPE_CHECKING:
    from pydantic import TypeAdapter


class Domain(ABC):
    """The values that an axis may take."""

    @abstractmethod
    def clean(self, axis: str, value: Any) -> Any:
        """The value in its one canonical type, so that 1 and 1.0 are the same configuration. Raises InputError."""


@dataclass(frozen=True)
class Real(Domain):
    """Numbers from `least` to `most`, or one of `words`. With `positive`, zero is excluded."""

    least: float = 0
    most: float | None = None
    words: tuple[str, ...] = ()
    positive: bool = False

    def clean(self, axis: str, value: Any) -> Any:
        if isinstance(value, str) and value.lower() in self.words:
            return value.lower()
        try:
            return self._number(plain(value))
        except ValueError:
            also = "".join(f', or "{word}"' for word in self.words)
            raise InputError(f"{axis} = {value!r} is not allowed. Give {self._wanted()}{also}.") from None

    def _number(self, value: Any) -> float:
        return self._validator.validate_python(value)

    def _wanted(self) -> str:
        if self.most is None:
            return "a number above 0" if self.positive else f"a number, {self.least:g} or more"
        return f"a number {'above 0 and up' if self.positive else f'from {self.least:g}'} to {self.most:g}"

    @cached_property
    def _validator(self) -> "TypeAdapter[float]":
        from pydantic import Field, TypeAdapter  # here, so that workers and served models need no pydantic

        bounds = Field(ge=self.least, gt=0 if self.positive else None, le=self.most, strict=True, allow_inf_nan=False)
        return TypeAdapter(Annotated[float, bounds])


@dataclass(frozen=True)
class Count(Real):
    """Whole numbers from `least` to `most`, or one of `words`."""

    most: float | None = 2**31 - 1

    def _number(self, value: Any) -> int:
        if not super()._number(value).is_integer():
            raise ValueError(value)
        return int(value)

    def _wanted(self) -> str:
        if self.most == Count.most:
            return f"a whole number, {self.least} or more"
        return f"a whole number from {self.least} to {self.most:,}"


SHARE = Real(0, 1)


@dataclass(frozen=True)
class Switch(Domain):
    """True or false."""

    def clean(self, axis: str, value: Any) -> Any:
        if not isinstance(value, bool | np.bool_):
            raise InputError(f"{axis} = {value!r} is not allowed. Give true or false.")
        return bool(value)


@dataclass(frozen=True, eq=False)
class Choice(Domain):
    """One of `names`, in any letter case."""

    names: Collection[str]

    def clean(self, axis: str, value: Any) -> Any:
        if not isinstance(value, str) or value.lower() not in self.names:
            raise InputError(f"{axis} = {value!r} is not known. {nearest_name(value, self.names)}")
        return value.lower()


@dataclass(frozen=True)
class Axis:
    """A parameter of one stage."""

    name: str
    domain: Domain
    default: Any = None
    """None where the stage works it out from the data."""
    meaning: str = ""
    """A phrase that explains it to a newcomer."""
    conditional: bool = False
    """Whether only some configurations of its stage have it."""
    always_named: bool = False
    """Whether a configuration's name shows it even at its default."""

    def clean(self, value: Any) -> Any:
        """The value in its canonical type. Raises InputError."""
        return self.domain.clean(self.name, value)


def plain(value: Any) -> Any:
    """A NumPy scalar as the Python value that it holds."""
    return value.item() if isinstance(value, np.generic) else value


SPLIT_SEED = Axis("split_seed", Count(0), meaning="the seed of the random split into training and test images")
