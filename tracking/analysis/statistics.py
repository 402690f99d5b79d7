"""An honest estimate of a winner's score, from stored outcomes alone.

Bootstrap bias correction (Tsamardinos, Greasidou and Borboudakis 2018): resample the images, choose the winner on
those drawn, and score it on the others. Each image brings its results from every seed, which allows for splits that
share images.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from facecore.arrays import Array, Floats, Integers

DRAWS = 1000
_TAIL = 0.025
_Z = 1.959964


class Outcomes(NamedTuple):
    """Configurations that met the same seeds, summed over those seeds image by image."""

    sums: Array  # (images, configurations)
    weights: Array  # (images,) zero for an image that those seeds never tested


class Estimate(NamedTuple):
    """A score with its 95% interval."""

    value: float
    interval: tuple[float, float]


@lru_cache(maxsize=2)  # every label of a comparison asks for the same
def _resamplings(images: int) -> Array:
    return np.random.default_rng(0).multinomial(images, np.full(images, 1 / images), DRAWS).astype(np.float32)


class Bootstrap:
    """`DRAWS` resamplings of so many images. They are the same on every call, so a figure can be reproduced."""

    def __init__(self, images: int) -> None:
        self.drawn = _resamplings(images)

    def scores(self, outcomes: Outcomes) -> Array:
        """(draws, configurations): the scores on the images drawn; NaN if none of theirs was."""
        scores: Array = self.drawn @ outcomes.sums.astype(np.float32, copy=False)
        with np.errstate(invalid="ignore", divide="ignore"):
            scores /= _or_nan(self.drawn @ outcomes.weights.astype(np.float32))[:, None]
        return scores

    def out_of_bag(self, scored: Iterable[tuple[Outcomes, Array]], sign: int = 1) -> Floats:
        """(draws,): the score of each draw's winner on the images not drawn; NaN if it has none.

        `scored` pairs each block of candidates with its `scores`. The first among equals wins, so their order must not
        depend on their results. `sign` is −1 if lower scores are better.
        """
        left_out, every_draw = self.drawn == 0, np.arange(DRAWS)
        best, estimates = np.full(DRAWS, -np.inf), np.full(DRAWS, np.nan)
        for outcomes, scores in scored:
            leader = scores.argmax(axis=1) if sign > 0 else scores.argmin(axis=1)
            leading = sign * scores[every_draw, leader]
            better = leading > best
            best[better] = leading[better]
            totals = (outcomes.sums.T[leader[better]] * left_out[better]).sum(axis=1, dtype=np.float64)
            with np.errstate(invalid="ignore", divide="ignore"):
                estimates[better] = totals / _or_nan(left_out[better] @ outcomes.weights)
        return estimates


def _or_nan(weights: Array) -> Array:
    return np.where(weights > 0, weights, np.nan)


def is_tied(scores: Array, winner_scores: Array, sign: int = 1) -> Array:
    """Which configurations are not significantly worse than the winner: they do as well in 2.5% of the draws."""
    as_good = scores >= winner_scores if sign > 0 else scores <= winner_scores
    return as_good.sum(axis=0, dtype=np.uint16) >= _TAIL * DRAWS  # type: ignore[no-any-return]


def with_interval(value: float, estimates: Floats, images: int) -> Estimate:
    """The middle 95% of the estimates, widened to Wilson's: with few errors the draws hardly vary, yet prove little."""
    value = min(max(value, 0.0), 1.0)  # outcomes that allow for a moving threshold can overshoot
    low, high = wilson_interval(value, images)
    tails = np.nanquantile(estimates, [_TAIL, 1 - _TAIL]).clip(0, 1).tolist()
    return Estimate(value, (min(low, tails[0]), max(high, tails[1])))


def wilson_interval(accuracy: float, images: int) -> tuple[float, float]:
    """The 95% interval of a share of independent images."""
    pull = _Z**2 / images
    centre = (accuracy + pull / 2) / (1 + pull)
    half = float(np.sqrt(pull * accuracy * (1 - accuracy) + pull**2 / 4)) / (1 + pull)
    return max(0.0, centre - half), min(1.0, centre + half)


def std_over_seeds(scores: Floats) -> Floats:
    """The sample deviation of each row over its seeds, passing over NaN; 0 for a single seed."""
    count = (~np.isnan(scores)).sum(axis=1)
    deviations = scores - (np.nansum(scores, axis=1) / count.clip(min=1))[:, None]
    return np.sqrt(np.nansum(deviations**2, axis=1) / (count - 1).clip(min=1))  # type: ignore[no-any-return]


def pareto_front(accuracy: Array, cost: Array) -> Integers:
    """The points that nothing beats on both counts, from the cheapest up."""
    order = np.lexsort((-accuracy, cost))
    record = np.maximum.accumulate(accuracy[order])
    return order[np.r_[True, record[1:] > record[:-1]]]
