"""Grouping configurations by the fit that they can be read off."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import Any, Literal

import numpy as np

from facecore.arrays import Integers
from facecore.configuration import Configuration
from facecore.evaluation.shortcuts import NO_SHORTCUTS, Shortcuts
from facecore.matching.fusion import Rule
from facecore.methods import method_of
from facecore.methods.base import METRIC, K

# Stands for "all" among the sizes: it sorts last, and is cut to the rank once that is known.
ALL = 2**31
_ALONG_PATH = ("k", "metric", "members", "fusion", "confidence")

Scoring = Literal["summary", "raw"] | None
"""What is kept of the scores of all pairs: their summary, all of them, or nothing, which costs nothing."""


@dataclass(frozen=True, eq=False)
class FitPath:
    """Configurations that one pass over one fit answers: every size and k."""

    fit: Configuration  # the size axis at its largest; without the axes that vary along the path
    metric: str
    ids: Integers  # the caller's numbers for the configurations
    sizes: Integers  # for each of them
    ks: Integers
    shortcuts: Shortcuts = NO_SHORTCUTS
    scoring: Scoring = None

    @cached_property
    def distinct(self) -> tuple[Integers, Integers, Integers, Integers]:
        """The ascending sizes and each configuration's place among them; then the same for k."""
        return *np.unique(self.sizes, return_inverse=True), *np.unique(self.ks, return_inverse=True)

    def halves(self) -> list["FitPath"]:
        """The smaller and the larger sizes as paths of their own; none if there is just one size."""
        distinct = self.distinct[0]
        if len(distinct) == 1:
            return []
        small = self.sizes < distinct[len(distinct) // 2]
        return [
            FitPath(_sized(self.fit, self.sizes[half].max()), self.metric, *columns, self.shortcuts, self.scoring)
            for half in (small, ~small)
            for columns in [(self.ids[half], self.sizes[half], self.ks[half])]
        ]


@dataclass(frozen=True, eq=False)
class EnsemblePath:
    """Configurations that one sequence of members answers: every ensemble size and fusion rule."""

    fit: Configuration
    metric: str
    ids: Integers
    size: int
    k: int
    members: list[int]  # for each of the configurations
    rules: list[Rule]
    shortcuts: Shortcuts = NO_SHORTCUTS
    scoring: Scoring = None


def find_paths(configs: Sequence[Configuration], ids: Iterable[int]) -> list[FitPath | EnsemblePath]:
    """Group the configurations `ids`. Paths that share a fit are adjacent."""
    fit_keys: dict[object, tuple[str, Callable[[tuple[Any, ...]], object]]] = {}
    by_fit: dict[object, list[int]] = defaultdict(list)
    for number in ids:
        config = configs[number]
        if (kind := (config.method, config.code, config.axes)) not in fit_keys:
            along_path = (*_ALONG_PATH, method_of(config).size_axis)
            fitted = {axis: place for place, axis in enumerate(config.axes) if axis not in along_path}
            fit_keys[kind] = repr((config.code, *fitted)), itemgetter(*fitted.values())
        layout, fit_key = fit_keys[kind]
        by_fit[layout, fit_key(config.key)].append(number)
    return [path for sharing in by_fit.values() for path in _paths_of_fit(configs, sharing)]


def _paths_of_fit(configs: Sequence[Configuration], ids: list[int]) -> list[FitPath | EnsemblePath]:
    size_axis = method_of(configs[ids[0]]).size_axis or ""
    groups: dict[tuple[object, ...], list[tuple[int, int, Configuration]]] = defaultdict(list)
    largest = 0
    for number in ids:
        config = configs[number]
        size = value if isinstance(value := config.get(size_axis), int) else ALL
        largest = max(largest, size)
        metric = config.get("metric", METRIC.default)
        groups[(metric, size, config["k"]) if config.is_ensemble else (metric,)].append((number, size, config))
    fit = _sized(configs[ids[0]], largest)
    paths: list[FitPath | EnsemblePath] = []
    for (metric, *_), group in groups.items():
        numbers, sizes, grouped = zip(*group, strict=True)
        ks = [config.get("k", K.default) for config in grouped]
        if grouped[0].is_ensemble:
            members = [config["members"] for config in grouped]
            rules = [(config["fusion"], config.get("confidence")) for config in grouped]
            # A fit that serves one path alone may use what it knows of that path.
            member_fit = grouped[0] if len(groups) == 1 else fit
            paths.append(EnsemblePath(member_fit, str(metric), np.array(numbers), sizes[0], ks[0], members, rules))
        else:
            paths.append(FitPath(fit, str(metric), np.array(numbers), np.array(sizes), np.array(ks)))
    return paths


def _sized(config: Configuration, size: int) -> Configuration:
    method, changes = method_of(config), dict.fromkeys(_ALONG_PATH)
    if method.size_axis is not None:
        changes[method.size_axis] = method.shared_size("all" if size == ALL else int(size))
    return config.replace(**changes)
