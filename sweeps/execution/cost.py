"""Rough times on one core. They size tasks and decide whether Ray is worth starting; no result depends on them."""

from facecore.evaluation.paths import EnsemblePath, FitPath
from facecore.methods import Limits, method_of

_OPERATIONS_A_SECOND = 2e10
_CALL = 2e6  # the fixed cost of a handful of array calls


def fold_seconds(limits: Limits, tests: int, uses_pca: bool) -> float:
    """Scaling and the PCA."""
    side, images = min(limits.images, limits.dimensions), limits.images + tests
    operations = 60 * images * limits.dimensions + uses_pca * (images * limits.dimensions * side + 7 * side**3)
    return operations / _OPERATIONS_A_SECOND


def bag_seconds(limits: Limits, tests: int) -> float:
    side = min(0.67 * limits.images, limits.dimensions)
    return (7 * side**3 + (2 * limits.images + tests) * side**2 + 5 * _CALL) / _OPERATIONS_A_SECOND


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
        matching = pairs * (width + len(set(path.sizes.tolist())) * (14 + 5 * min(int(path.ks.max()), 60)))
    return (method.operations(path.fit, limits) + ("k" in method_axes) * matching + _CALL) / _OPERATIONS_A_SECOND
