"""Scores broken down by `data.group`, such as the lighting or the pose."""

from typing import NamedTuple

import numpy as np

from facecore.data.labels import natural_order
from tracking.analysis.outcomes import planned_outcomes, tested_images
from tracking.analysis.results import Results


class GroupScore(NamedTuple):
    """Over all the seeds."""

    score: float
    images: int  # distinct test images


def scores_by_group(results: Results, row: int) -> dict[str, GroupScore]:
    """One configuration's score on each group's test images, in natural order. Empty without groups."""
    if results.manifest.groups is None:
        return {}
    images = tested_images(results.trials)
    groups = np.array(results.manifest.groups)[images]
    _, outcomes = next(planned_outcomes(results.trials, np.array([row]), images))
    scores = {}
    for group in sorted(set(groups[outcomes.weights > 0].tolist()), key=natural_order()):
        weights = outcomes.weights[groups == group]
        score = outcomes.sums[groups == group].sum(dtype=np.float64) / weights.sum()
        scores[group] = GroupScore(float(score.clip(0, 1)), int(np.count_nonzero(weights)))
    return scores
