"""The axes of a function or class: its keyword parameters."""

import inspect
import json
from dataclasses import dataclass
from typing import Any

from facecore.axes import Axis, Domain, plain
from facecore.errors import InputError


@dataclass(frozen=True)
class AnyValue(Domain):
    """Whatever JSON can hold. Only the user's code knows what is valid."""

    optional: bool = False
    """Whether the parameter's default is None, so that "none" can mean nothing else."""
    typed_numbers: bool = False
    """Whether 1 and 1.0 mean different things, as a count and a share do in scikit-learn."""

    def clean(self, axis: str, value: Any) -> Any:
        if isinstance(value, str) and (value == "None" or (self.optional and value.lower() in ("none", "null"))):
            return None  # TOML and the command line have no other way to write it
        try:
            return json.loads(json.dumps(plain(value), allow_nan=False))
        except (TypeError, ValueError):
            raise InputError(f"{axis} = {value!r} cannot be stored. Give numbers, text, booleans or lists.") from None


def parameter_axes(piece: Any, prefix: str, skip: int = 0) -> tuple[Axis, ...]:
    """An axis for each keyword parameter after the first `skip`. An estimator's are those of `get_params`.

    A parameter that is annotated as `Annotated[int, domain, meaning]` has that domain, and its default is recorded.
    """
    if not isinstance(piece, type) and hasattr(piece, "get_params"):
        defaults, annotations = piece.get_params(), {}
    else:
        try:
            parameters = list(inspect.signature(piece).parameters.values())[skip:]
        except ValueError:  # compiled code may not tell
            parameters = []
        named = [found for found in parameters if found.kind in (found.POSITIONAL_OR_KEYWORD, found.KEYWORD_ONLY)]
        defaults = {found.name: found.default for found in named}
        annotations = {found.name: getattr(found.annotation, "__metadata__", ()) for found in named}
    axes = []
    for name, default in sorted(defaults.items()):
        match annotations.get(name):
            case (Domain() as domain, str(meaning)):
                axes.append(Axis(prefix + name, domain, default, meaning))
            case _:
                axes.append(Axis(prefix + name, AnyValue(default is None, _tells_counts_from_shares(piece, name))))
    return tuple(axes)


def _tells_counts_from_shares(piece: Any, name: str) -> bool:
    """scikit-learn's estimators declare a range for each type of number that a parameter takes."""
    rules = getattr(piece, "_parameter_constraints", {}).get(name, ())
    return len({rule.type for rule in rules if hasattr(rule, "type")}) > 1
