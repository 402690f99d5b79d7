"""What each axis means, for a reader who has not seen the manual."""

from collections.abc import Iterable, Mapping
from typing import Any

from facecore.configuration import FEATURES_PREFIX, public_names
from facecore.methods.base import DIMS
from facecore.pipeline import built_in_axes, declared_axes
from tracking.analysis.results import Results
from tracking.text import describe


def meanings(results: Results) -> dict[str, str]:
    """A phrase for every axis of the sweep, by the name that tables give it."""
    general = {axis.name: axis.meaning for axis in (DIMS, *reversed(built_in_axes()))}
    found: dict[str, str] = {}
    for name, cells in results.axes.items():
        config = results.trials.configs[next(row for row, cell in enumerate(cells) if cell is not None)]
        axis = config.axes[public_names(config.axes).index(name)]
        declared = {ours.name: ours.meaning for ours in declared_axes(config.method, config.features)}
        owner = (config.features if axis.startswith(FEATURES_PREFIX) else config.method).rpartition(":")[2]
        found[name] = declared.get(axis) or ("__" not in axis and general.get(axis)) or f"a parameter of {owner}"
    return found


def named_axes(params: Mapping[str, Any]) -> list[str]:
    """The axes that a configuration's description shows."""
    description = describe(params)
    return [axis for axis in params if f" {axis}=" in description]


class Glossary:
    """Explains each axis once, where a page first names it."""

    def __init__(self, *sweeps: Results) -> None:
        self._unexplained = {axis: meaning for results in sweeps for axis, meaning in meanings(results).items()}

    def name(self, axis: str) -> str:
        """The axis, the first time with its meaning."""
        meaning = self._unexplained.pop(axis, None)
        return f"{axis} ({meaning})" if meaning else axis

    def explain(self, axes: Iterable[str]) -> str:
        """Those of the axes that have not been named yet; empty if there are none."""
        new = [f"{axis}: {self._unexplained.pop(axis)}" for axis in axes if axis in self._unexplained]
        return "; ".join(new) + "." if new else ""
