"""Grouping configurations by the fit that they can be read off."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from facecore.arrays import Integers
from facecore.configuration import Configuration
from facecore.matching.fusion import Rule
from facecore.methods import find_method

# Stands for m_pca = "all" among the sizes: it sorts last, and is cut to the rank once that is known.
ALL = 2**31
_READ_OFF = ("k", "metric", "members", "fusion", "confidence")


@dataclass(frozen=True, eq=False)
class FitPath:
    """Configurations that one pass over one fit answers: every size and k."""

    fit: Configuration  # the size axis at its largest; the axes that are read off are None
    metric: str
    ids: Integers  # the caller's numbers for the configurations
    sizes: Integers  # for each of them
    ks: Integers

    def halves(self) -> list["FitPath"]:
        """The smaller and the larger sizes as paths of their own; none if there is just one size."""
        size_axis, distinct = find_method(self.fit.method).size_axis, np.unique(self.sizes)
        if size_axis is None or len(distinct) == 1:
            return []
        small = self.sizes < distinct[len(distinct) // 2]
        return [
            FitPath(_sized(self.fit, size_axis, self.sizes[half].max()), self.metric, *columns)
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


def find_paths(configs: Sequence[Configuration], ids: Iterable[int]) -> list[FitPath | EnsemblePath]:
    """Group the configurations `ids`. Paths that share a fit are adjacent."""
    fit_keys = {}
    by_fit: dict[tuple[object, ...], list[int]] = defaultdict(list)
    for number in ids:
        config = configs[number]
        if config.method not in fit_keys:
            predict_path = (*_READ_OFF, find_method(config.method).size_axis)
            kept = [place for place, axis in enumerate(config._fields) if axis not in predict_path]
            fit_keys[config.method] = itemgetter(*kept)
        by_fit[fit_keys[config.method](config)].append(number)
    return [path for sharing in by_fit.values() for path in _paths_of_fit(configs, sharing)]


def _paths_of_fit(configs: Sequence[Configuration], ids: list[int]) -> list[FitPath | EnsemblePath]:
    first = configs[ids[0]]
    size_axis = find_method(first.method).size_axis
    place = first._fields.index(size_axis or "m_pca")
    groups: dict[tuple[object, ...], list[tuple[int, int, Configuration]]] = defaultdict(list)
    largest = 0
    for number in ids:
        config = configs[number]
        size = value if isinstance(value := config[place], int) else ALL
        largest = max(largest, size)
        groups[(config.metric, size, config.k) if config.fusion else (config.metric,)].append((number, size, config))
    fit = _sized(first, first._fields[place], largest)
    paths: list[FitPath | EnsemblePath] = []
    for group in groups.values():
        numbers, sizes, grouped = zip(*group, strict=True)
        metric, ks = grouped[0].metric or "euclidean", [config.k or 1 for config in grouped]
        if grouped[0].is_ensemble:
            members = [config.members for config in grouped]
            rules = [(config.fusion, config.confidence) for config in grouped]
            # A fit that serves one path alone may use what it knows of that path.
            own = grouped[0] if len(groups) == 1 else fit
            paths.append(EnsemblePath(own, metric, np.array(numbers), sizes[0], ks[0], members, rules))
        else:
            paths.append(FitPath(fit, metric, np.array(numbers), np.array(sizes), np.array(ks)))
    return paths


def _sized(config: Configuration, size_axis: str, size: int) -> Configuration:
    changes: dict[str, Any] = dict.fromkeys(_READ_OFF) | {size_axis: "all" if size == ALL else int(size)}
    return config._replace(**changes)
