"""Small data sets, and a short way to ask the path evaluator."""

import itertools

import numpy as np

from facecore.evaluation.evaluator import Predictions, evaluate
from facecore.evaluation.fold import Fold
from facecore.evaluation.paths import find_paths
from facecore.evaluation.splits import Split
from facecore.methods import Limits
from facecore.user_code import CodeFinder
from sweeps.spec.space import parse_space

SHARED_SETS = ["face.mat", "ORL_32x32.mat", "Yale_32x32.mat", "YaleB_32x32.mat"]


def blobs(counts=(8,) * 6, dimensions=60, seed=0, apart=0.35):
    """People who overlap enough that a wrong formula changes predictions."""
    generator = np.random.default_rng(seed)
    y = generator.permutation(np.repeat(np.arange(len(counts)), counts))
    centres = apart * generator.normal(size=(len(counts), dimensions))
    return (centres[y] + generator.normal(size=(len(y), dimensions))) * np.linspace(1, 3, dimensions) + 20, y


def grid(**axes):
    lists = {axis: values if isinstance(values, list) else [values] for axis, values in axes.items()}
    return [dict(zip(lists, values, strict=True)) for values in itertools.product(*lists.values())]


def resolve(point, limits):
    space = parse_space(point, CodeFinder())
    (stages,) = space.pipelines
    return space.resolve(*stages, {name: values[0] for name, values in space.axes.items()}, limits)


def path_predictions(X, y, train, test, points, seed=0):
    """{configuration: predictions}, with one fold for each scale."""
    counts = np.bincount(y[train])
    limits = Limits(len(train), len(counts), int(counts.min()), X.shape[1], min(len(train) - 1, X.shape[1]))
    configs = list(dict.fromkeys(resolve(point, lambda _: limits) for point in points))
    found = {}
    for scale in {config.scale for config in configs}:
        ids = [number for number, config in enumerate(configs) if config.scale == scale]
        for result in evaluate(Fold(X, y, Split(train, test), scale, seed), find_paths(configs, ids)):
            if not isinstance(result, Predictions):
                raise result.error
            found |= {configs[number]: row for number, row in zip(result.ids, result.predictions, strict=True)}
    assert len(found) == len(configs)
    return found
