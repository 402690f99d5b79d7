"""Stored trials as per-image outcomes, in blocks that the bootstrap can resample."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from facecore.arrays import Array, Integers
from facecore.configuration import Configuration
from tracking.analysis.statistics import Outcomes
from tracking.store.batch import open_batch
from tracking.store.trials import DONE, Trials

_ROWS_AT_ONCE = 2048


def tested_images(trials: Trials) -> Integers:
    """The images that the sweep's seeds test, ascending."""
    return np.unique(np.concatenate([trials.tested.get(seed, []) for seed in trials.seeds.tolist()])).astype(np.intp)


def planned_outcomes(
    trials: Trials, rows: Integers, images: Integers, seeds: int | None = None
) -> Iterator[tuple[Integers, Outcomes]]:
    """Blocks of these rows, over `images` and the first `seeds`. Rows that met the same seeds keep their order."""
    objective, is_done = trials.objective, trials.state[rows, :seeds] == DONE
    patterns = [np.ones(is_done.shape[1], bool)] if is_done.all() else np.unique(is_done, axis=0)[::-1]
    for met in patterns:
        alike, columns = rows[(is_done == met).all(axis=1)], np.flatnonzero(met).tolist()
        places = [np.searchsorted(images, trials.tested[int(trials.seeds[column])]) for column in columns]
        weights = np.zeros(len(images))
        for column, tested in zip(columns, places, strict=True):
            weights[tested] += objective.weights(trials.truth(column))
        for start in range(0, len(alike) * bool(columns), _ROWS_AT_ONCE):
            block, sums = alike[start : start + _ROWS_AT_ONCE], np.empty(0)
            for column, tested in zip(columns, places, strict=True):
                outcomes = objective.outcomes(trials.predictions[block, column], trials.truth(column))
                if not sums.size:  # small integers add several times as fast
                    kind = np.min_scalar_type(len(columns)) if outcomes.dtype == bool else np.float32
                    sums = np.zeros((len(images), len(block)), kind)
                sums[tested] += outcomes.T
            yield block, Outcomes(sums, weights)


def unplanned_outcomes(trials: Trials, configs: Sequence[Configuration]) -> Iterator[Outcomes]:
    """Blocks of configurations that an earlier spec or earlier code tried, over all the images and their own seeds."""
    numbers = {config: number for number, config in enumerate(configs)}
    sums = np.zeros((len(configs), len(trials.labels)), np.float32)
    met: dict[int, Array] = defaultdict(lambda: np.zeros(len(configs), bool))  # by seed
    weights: dict[int, Array] = {}
    for path in sorted({path for config in configs for path in trials.unplanned[config]}):
        stored = open_batch(path)
        rows = np.array([numbers.get(config, -1) for config in stored.configs])[stored.batch.config]
        for seed, tested in stored.tested.items():
            chosen = np.flatnonzero((stored.batch.seed == seed) & (rows >= 0) & ~met[seed][rows])
            truth = trials.labels[tested]
            sums[np.ix_(rows[chosen], tested)] += trials.objective.outcomes(stored.batch.predictions[chosen], truth)
            met[seed][rows[chosen]] = True
            weights[seed] = np.bincount(tested, trials.objective.weights(truth), len(trials.labels))
    if not configs:
        return
    patterns, pattern_of = np.unique(np.array(list(met.values())).T, axis=0, return_inverse=True)
    for number, pattern in enumerate(patterns):
        alike = np.flatnonzero(pattern_of == number)
        total = np.sum([weights[seed] for seed, was_met in zip(met, pattern, strict=True) if was_met], axis=0)
        for start in range(0, len(alike), _ROWS_AT_ONCE):
            yield Outcomes(sums[alike[start : start + _ROWS_AT_ONCE]].T, total)
