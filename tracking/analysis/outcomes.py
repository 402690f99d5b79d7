"""Stored trials as per-image outcomes, in blocks that the bootstrap can resample."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from facecore.arrays import Array, Floats, Integers
from facecore.configuration import Configuration
from facecore.evaluation.verification import true_labels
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
    is_done = trials.state[rows, :seeds] == DONE
    patterns = [np.ones(is_done.shape[1], bool)] if is_done.all() else np.unique(is_done, axis=0)[::-1]
    for met in patterns:
        alike, columns = rows[(is_done == met).all(axis=1)], np.flatnonzero(met).tolist()
        places = [np.searchsorted(images, trials.tested[int(trials.seeds[column])]) for column in columns]
        weights = np.zeros(len(images))
        factors = _equalising([trials.weights(column) for column in columns])
        for column, tested, factor in zip(columns, places, factors, strict=True):
            weights[tested] += factor * trials.weights(column)
        for start in range(0, len(alike) * bool(columns), _ROWS_AT_ONCE):
            block = alike[start : start + _ROWS_AT_ONCE]
            sums = np.zeros((len(images), len(block)), np.min_scalar_type(len(columns)))
            for column, tested, factor in zip(columns, places, factors, strict=True):
                outcomes = trials.outcomes(block, column)
                outcomes = outcomes if factor == 1 else factor * outcomes
                # Small integers add several times as fast.
                sums = sums if outcomes.dtype == bool else sums.astype(np.float32, copy=False)
                sums[tested] += outcomes.T
            yield block, Outcomes(sums, weights)


def effective_images(trials: Trials, images: int) -> int:
    """How many images of equal weight would tell as much as these, of which some weigh more and some nothing."""
    weights = trials.weights(0)
    return max(1, round(images * weights.mean() ** 2 / (weights**2).mean()))


def _equalising(weights: Sequence[Floats]) -> list[float]:
    """Factors that make all seeds count the same, as they do in a mean, though some may test fewer images."""
    sums = [round(float(of_seed.sum()), 6) for of_seed in weights]
    return [max(sums) / total for total in sums]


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
            truth = true_labels(trials.labels[tested], stored.strangers.get(str(seed), []))
            predictions, verification = stored.batch.answers(chosen, len(tested))
            sums[np.ix_(rows[chosen], tested)] += trials.objective.outcomes(predictions, truth, verification)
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
