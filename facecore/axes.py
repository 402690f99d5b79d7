"""The values that each axis may take."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from facecore.errors import InputError, nearest_name
from facecore.features import FEATURES
from facecore.matching.distances import METRICS
from facecore.matching.fusion import CONFIDENCES, FUSIONS
from facecore.subspace.scaling import SCALES


@dataclass(frozen=True)
class Count:
    least: int
    most: int = 2**31 - 1
    words: tuple[str, ...] = ()

    def clean(self, axis: str, value: Any) -> Any:
        if isinstance(value, str) and value in self.words:
            return value
        whole = _is_number(value) and (isinstance(value, Integral) or value == math.floor(value))
        if not whole or not self.least <= value <= self.most:
            also = "".join(f', or "{word}"' for word in self.words)
            bound = f"at most {self.most:,}" if whole and value > self.most else f"{self.least} or more"
            raise InputError(f"{axis} = {value!r} is not allowed. Give a whole number, {bound}{also}.")
        return int(value)


@dataclass(frozen=True)
class Share:
    def clean(self, axis: str, value: Any) -> Any:
        if not _is_number(value) or not 0 <= value <= 1:
            raise InputError(f"{axis} = {value!r} is not allowed. Give a number from 0 to 1.")
        return float(value)


@dataclass(frozen=True)
class Switch:
    def clean(self, axis: str, value: Any) -> Any:
        if not isinstance(value, bool | np.bool_):
            raise InputError(f"{axis} = {value!r} is not allowed. Give true or false.")
        return bool(value)


@dataclass(frozen=True)
class Choice:
    names: Collection[str]

    def clean(self, axis: str, value: Any) -> Any:
        if not isinstance(value, str) or value.lower() not in self.names:
            raise InputError(f"{axis} = {value!r} is not known. {nearest_name(value, self.names)}")
        return value.lower()


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


DOMAINS: dict[str, Count | Share | Switch | Choice] = {
    "split_seed": Count(0),
    "features": Choice(FEATURES),
    "scale": Choice(SCALES),
    "m_pca": Count(1, words=("all",)),
    "skip": Count(0),
    "m_lda": Count(1),
    "shrinkage": Share(),
    "blend": Share(),
    "k": Count(1),
    "metric": Choice(METRICS),
    "members": Count(1, most=100_000),
    "randomness": Share(),
    "bagging": Switch(),
    "fusion": Choice(FUSIONS),
    "confidence": Choice(CONFIDENCES),
}


def clean_value(axis: str, value: Any) -> Any:
    """The value in its one canonical type, so that 1 and 1.0 name the same configuration."""
    return DOMAINS[axis].clean(axis, value)
