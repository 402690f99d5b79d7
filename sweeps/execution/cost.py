"""Rough times on one core. They size tasks and decide whether Ray is worth starting; no result depends on them."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from facecore.configuration import Configuration
from facecore.evaluation.paths import EnsemblePath, FitPath
from facecore.evaluation.shortcuts import NO_SHORTCUTS, Shortcuts
from facecore.matching.distances import METRICS
from facecore.matching.path_search import gains
from facecore.methods import Limits, method_of
from facecore.methods.base import Projection

_OPERATIONS_A_SECOND = 2e10
_COMPILED_GAIN = 4
_CALL = 2e6  # the fixed cost of a handful of array calls


def fold_seconds(limits: Limits, tests: int, uses_pca: bool, shortcuts: Shortcuts = NO_SHORTCUTS) -> float:
    """Scaling and the PCA."""
    side, images = min(limits.images, limits.dimensions), limits.images + tests
    solving = (1 if shortcuts.without_pca else 2 if shortcuts.leading else 4) * side**3
    operations = 60 * images * limits.dimensions + uses_pca * (images * limits.dimensions * side / 2 + solving)
    return operations / _OPERATIONS_A_SECOND


def shared_seconds(configs: Iterable[Configuration], limits: Limits) -> float:
    """What else the methods of these fits do once on a fold."""
    methods = {config.method: method_of(config) for config in configs}
    return sum(method.shared_operations(limits) for method in methods.values()) / _OPERATIONS_A_SECOND


def bag_seconds(limits: Limits, tests: int) -> float:
    """One bag's PCA."""
    side = min(0.67 * limits.images, limits.dimensions)
    return (7 * side**3 + (2 * limits.images + tests) * side**2 + 5 * _CALL) / _OPERATIONS_A_SECOND


def seconds_saved_by_compiling(path: FitPath | EnsemblePath, limits: Limits, tests: int) -> float:
    """Zero for a path that the compiled search would not take."""
    if isinstance(path, EnsemblePath) or not isinstance(method_of(path.fit), Projection):
        return 0.0
    sizes = np.unique(path.sizes).clip(max=limits.rank)
    if not gains(sizes, int(path.ks.max()), METRICS[path.metric].terms):
        return 0.0
    compiled = replace(path, shortcuts=Shortcuts(compiled=True))
    return path_seconds(path, limits, tests) - path_seconds(compiled, limits, tests)


def path_seconds(path: FitPath | EnsemblePath, limits: Limits, tests: int) -> float:
    """For an ensemble, of one member."""
    method = method_of(path.fit)
    method_axes = {axis.name for axis in method.axes}
    pairs, width = (
        tests * limits.images,
        min(method.size(path.fit, limits), limits.images) * (12 if path.metric == "manhattan" else 1),
    )
    if isinstance(path, EnsemblePath):
        matching = pairs * (width + 30 + 5 * path.k)
    else:
        matching = pairs * (width + len(set(path.sizes.tolist())) * (8 + 3 * min(int(path.ks.max()), 60)))
        matching //= _COMPILED_GAIN if path.shortcuts.compiled else 1
    scoring = 0
    if path.scoring:
        sizes = 1 if isinstance(path, EnsemblePath) else len(set(path.sizes.tolist()))
        scoring = pairs * width + sizes * (20 * pairs + 200 * tests * limits.people)
    return (
        method.operations(path.fit, limits) + ("k" in method_axes) * matching + scoring + _CALL
    ) / _OPERATIONS_A_SECOND
