"""Scores broken down by `data.group`, such as the lighting or the pose."""

from typing import NamedTuple

import numpy as np

from facecore.data.labels import natural_order
from tracking.analysis.results import Results
from tracking.store.trials import DONE


class GroupScore(NamedTuple):
    """Over all the seeds."""

    score: float
    images: int  # distinct test images


def scores_by_group(results: Results, row: int) -> dict[str, GroupScore]:
    """One configuration's score on each group's test images, in natural order. Empty without groups."""
    if results.manifest.groups is None:
        return {}
    trials, groups = results.trials, np.array(results.manifest.groups)
    totals, weights = np.zeros((2, len(groups)))
    for column in np.flatnonzero(trials.state[row] == DONE).tolist():
        tested, of_seed = trials.tested[int(trials.seeds[column])], trials.weights(column)
        # A stranger's outcome is only its effect on the threshold, which all the groups share.
        totals[tested] += trials.outcomes(np.array([row]), column)[0] * (of_seed > 0) / of_seed.sum()
        weights[tested] += of_seed / of_seed.sum()
    scores = {}
    for group in sorted(set(groups[weights > 0].tolist()), key=natural_order()):
        score = totals[groups == group].sum() / weights[groups == group].sum()
        scores[group] = GroupScore(float(score.clip(0, 1)), int(np.count_nonzero(weights[groups == group])))
    return scores
