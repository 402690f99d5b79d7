"""Whether two labels differ, when each was tuned on the same test images that judge it.

Every bootstrap draw chooses each label's setting on the images drawn, and scores both on the others. An image brings
its results from every seed, so splits that share images are not counted as independent.
"""

import math
from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple, TypeVar

import numpy as np

from facecore.arrays import Array, Floats

LEVEL = 0.05
# A draw leaves out 1/e of the images, so their mean varies e − 1 times as much as that of a new set of images would.
_OUT_OF_BAG_EXCESS = math.e - 1
Key = TypeVar("Key")


class Evidence(NamedTuple):
    """What is known of one label's score."""

    bounds: tuple[float, float]  # corrected for its present settings, and for all that it has tried; ascending
    draws: Array  # out of bag
    by_seed: Floats  # of its best setting
    images: int


def p_value(first: Evidence, second: Evidence) -> float:
    """Two-sided. Both must come from the same splits of the same images."""
    # A figure that only its history has lowered proves no difference. One image's worth is the continuity correction.
    gap = max(first.bounds[0] - second.bounds[1], second.bounds[0] - first.bounds[1]) - 1 / first.images
    if gap <= 0:
        return 1.0
    variance = float(np.nanvar(first.draws - second.draws)) / _OUT_OF_BAG_EXCESS
    if (seeds := len(first.by_seed)) > 1:  # the luck of the training sets, which resampled test images do not show
        variance += float(np.var(first.by_seed - second.by_seed, ddof=1)) / seeds
    return math.erfc(gap / math.sqrt(2 * max(variance, 1 / first.images**2)))


def holm(p_values: Mapping[Key, float]) -> dict[Key, float]:
    """Holm's step-down correction of a family of tests."""
    adjusted, least = {}, 0.0
    for place, key in enumerate(sorted(p_values, key=p_values.__getitem__)):
        adjusted[key] = least = min(1.0, max(least, (len(p_values) - place) * p_values[key]))
    return adjusted


def against(labels: Mapping[str, Evidence], baseline: str, was_chosen: bool) -> dict[str, float]:
    """Each other label's corrected p-value. If the baseline `was_chosen` by its score, every pair counts as tested."""
    pairs = [pair for pair in combinations(labels, 2) if was_chosen or baseline in pair]
    adjusted = holm({pair: p_value(labels[pair[0]], labels[pair[1]]) for pair in pairs})
    return {pair[pair[0] == baseline]: value for pair, value in adjusted.items() if baseline in pair}
