"""An honest estimate of a winner's accuracy, from stored predictions alone.

Bootstrap bias correction (Tsamardinos, Greasidou and Borboudakis 2018): draw images with replacement, choose
the winner on those drawn, and score it on the others. An image is drawn with all its tests under every seed,
which is what allows for splits that share images.
"""

from typing import NamedTuple

import numpy as np

from facecore.arrays import Array, Integers
from tracking.store.trials import Trials

DRAWS = 1000
_TAIL = 0.025
_Z = 1.959964
_ROWS_AT_ONCE = 2048


class Correction(NamedTuple):
    accuracy: float
    interval: tuple[float, float]
    tied: Integers  # the candidates that cannot be told from the winner, itself included, in the given order


def correct_for_selection(trials: Trials, candidates: Integers, winner: int) -> Correction:
    """`candidates` have all their trials. Their order breaks ties, so it must not depend on their accuracy."""
    tested = np.array([trials.tested[seed] for seed in trials.seeds.tolist()])
    images, places = np.unique(tested, return_inverse=True)
    places = places.reshape(tested.shape)
    tests = np.bincount(places.ravel())

    def hits(rows: Integers) -> Array:
        """(images, rows): under how many seeds each image was named rightly."""
        counts = np.zeros((len(images), len(rows)), np.min_scalar_type(len(places)))
        for column, tested_now in enumerate(places):
            counts[tested_now] += (trials.predictions[rows, column] == trials.truth(column)).T
        return counts.astype(np.float32)

    even = np.full(len(images), 1 / len(images))
    drawn = np.random.default_rng(0).multinomial(len(images), even, DRAWS).astype(np.float32)
    winner_scores = drawn @ hits(np.array([winner]))
    best_score, best = np.full(DRAWS, -1.0), np.zeros((DRAWS, len(images)), np.float32)
    tied = []
    for start in range(0, len(candidates), _ROWS_AT_ONCE):
        rows = candidates[start : start + _ROWS_AT_ONCE]
        some = hits(rows)
        scores = drawn @ some
        leader = scores.argmax(axis=1)
        leading = scores[np.arange(DRAWS), leader]
        better = leading > best_score
        best_score[better], best[better] = leading[better], some.T[leader[better]]
        tied.append(rows[(scores >= winner_scores).sum(axis=0, dtype=np.uint16) >= _TAIL * DRAWS])
    left_out = drawn == 0
    usable = left_out.any(axis=1)
    estimates = (best * left_out).sum(axis=1)[usable] / (left_out @ tests)[usable]
    # Where nothing was chosen there is nothing to correct, and a choice can only have flattered.
    plain = float(trials.mean_accuracy(np.array([winner]))[0])
    accuracy = plain if len(candidates) == 1 else min(plain, float(estimates.mean()))
    # With few errors the draws hardly vary, but so few images cannot prove that much.
    low, high = wilson_interval(accuracy, len(images))
    interval = min(low, float(np.quantile(estimates, _TAIL))), max(high, float(np.quantile(estimates, 1 - _TAIL)))
    return Correction(accuracy, interval, np.concatenate(tied))


def wilson_interval(accuracy: float, images: int) -> tuple[float, float]:
    """The 95% interval of a share of independent images."""
    pull = _Z**2 / images
    centre = (accuracy + pull / 2) / (1 + pull)
    half = float(np.sqrt(pull * accuracy * (1 - accuracy) + pull**2 / 4)) / (1 + pull)
    return max(0.0, centre - half), min(1.0, centre + half)


def pareto_front(accuracy: Array, cost: Array) -> Integers:
    """The points that nothing beats on both counts, from the cheapest up."""
    order = np.lexsort((-accuracy, cost))
    record = np.maximum.accumulate(accuracy[order])
    return order[np.r_[True, record[1:] > record[:-1]]]
