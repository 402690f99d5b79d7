"""One point of the search space."""

import json
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from facecore.evaluation.objectives import OBJECTIVES

FEATURES_PREFIX, METHOD_PREFIX = "features__", "method__"
# Keys of a spec's space and columns of the result tables. A parameter of such a name is shown with its prefix.
_RESERVED = {"split_seed", "label", "rank", "tied", "seeds", "status", "error", "model_size", "member_accuracy"}
_RESERVED |= {"fit_seconds", "predict_seconds", "data", "train", *OBJECTIVES, *(f"{name}_std" for name in OBJECTIVES)}


class CodeDigests(NamedTuple):
    """Which version of the user's code each stage runs. None for a built-in stage."""

    method: str | None = None
    features: str | None = None


BUILT_IN = CodeDigests()


class Configuration(Mapping[str, Any]):
    """The value of every axis that matters to a trial, by name, without the split seed. It is immutable.

    `method`, `features` and `scale` come first. The parameters of a feature function or of a user's class are held
    as `features__name` and `method__name`, so they never clash with our axes. Equal configurations run the same code.
    """

    __slots__ = ("_hash", "_places", "axes", "code", "key", "row")

    def __init__(self, axes: tuple[str, ...], row: tuple[Any, ...], code: CodeDigests = BUILT_IN) -> None:
        self.axes, self._places = _layout(axes)
        self.row, self.code = row, code
        # A user's values may be lists, and to a user's class 1, 1.0 and True may differ.
        self.key = row if code == BUILT_IN else tuple(map(json.dumps, row))
        self._hash = hash(self.key)

    @classmethod
    def of(cls, values: Mapping[str, Any], code: CodeDigests = BUILT_IN) -> "Configuration":
        """From values in their canonical order. `Pipeline.resolve` makes one from what a user gives."""
        return cls(tuple(values), tuple(values.values()), code)

    @property
    def method(self) -> str:
        """A built-in method's name, or "module:Class"."""
        return self.row[0]  # type: ignore[no-any-return]

    @property
    def features(self) -> str:
        """A built-in feature's name, or "module:function"."""
        return self.row[1]  # type: ignore[no-any-return]

    @property
    def scale(self) -> str:
        """The name of the scaling."""
        return self.row[2]  # type: ignore[no-any-return]

    @property
    def is_ensemble(self) -> bool:
        """Whether several members' scores are fused."""
        return "fusion" in self._places

    def params(self) -> dict[str, Any]:
        """The values under the names that a user writes and reads: without a prefix, unless the name is taken."""
        return dict(zip(public_names(self.axes), self.row, strict=True))

    def arguments(self, prefix: str) -> dict[str, Any]:
        """The keyword arguments of the feature function or of the user's class."""
        pairs = zip(self.axes, self.row, strict=True)
        return {axis.removeprefix(prefix): value for axis, value in pairs if axis.startswith(prefix)}

    def replace(self, **changes: Any) -> "Configuration":
        """A copy with other values. An axis that is set to None is dropped."""
        values = dict(zip(self.axes, self.row, strict=True)) | changes
        kept = {axis: value for axis, value in values.items() if value is not None or axis not in changes}
        return Configuration.of(kept, self.code)

    def get(self, axis: str, default: Any = None) -> Any:
        """The value, or `default` if this configuration ignores the axis."""
        place = self._places.get(axis)
        return default if place is None else self.row[place]

    def __getitem__(self, axis: str) -> Any:
        return self.row[self._places[axis]]

    def __iter__(self) -> Iterator[str]:
        return iter(self.axes)

    def __len__(self) -> int:
        return len(self.axes)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Configuration)
            and self.key == other.key
            and self.axes == other.axes
            and self.code == other.code
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Configuration, (self.axes, self.row, self.code)  # the hash of a string differs between processes

    def __repr__(self) -> str:
        return f"Configuration({', '.join(f'{axis}={value!r}' for axis, value in self.params().items())})"


@cache
def _layout(axes: tuple[str, ...]) -> tuple[tuple[str, ...], dict[str, int]]:
    """Shared by all configurations with these axes."""
    return axes, {axis: place for place, axis in enumerate(axes)}


@cache
def public_names(axes: tuple[str, ...]) -> tuple[str, ...]:
    """Each axis as a user knows it. Where the method and the features both have a parameter, the method's is bare."""
    names, taken = {}, _RESERVED | set(axes)
    for prefix in (METHOD_PREFIX, FEATURES_PREFIX):
        for axis in axes:
            if axis.startswith(prefix) and (bare := axis.removeprefix(prefix)) not in taken:
                names[axis] = bare
                taken.add(bare)
    return tuple(names.get(axis, axis) for axis in axes)
