"""Which configurations are clearly behind, by a paired test on the seeds so far.

Each image is one observation: its outcomes under those seeds, less the leader's. If two configurations are equally
good, either sign is as likely, and the sum over the root of the summed squares is at most as spread as a standard
normal variable. So seeds that test the same images do not count as fresh evidence.
"""

from statistics import NormalDist

import numpy as np

from facecore.arrays import Integers
from tracking.analysis.outcomes import planned_outcomes, tested_images
from tracking.store.trials import Trials

RISK = 0.05
"""Of dropping the best configuration at one look, whichever of its rivals happens to lead."""


def find_losers(trials: Trials, rows: Integers, seeds: int, entrants: int) -> tuple[int, Integers]:
    """The leader of `rows` on the first `seeds` seeds, which all have met, and the rows that are clearly behind it.

    `entrants` is how many configurations began the race.
    """
    sign, images = trials.objective.sign, tested_images(trials)
    leader = int(rows[np.argmax(sign * trials.mean_score(rows, range(seeds)))])
    leading = next(planned_outcomes(trials, np.array([leader]), images, seeds))[1].sums.astype(np.float32)
    critical = NormalDist().inv_cdf(1 - RISK / max(entrants, 50))  # never laxer than 0.1%: the looks add up
    losers = []
    for block, outcomes in planned_outcomes(trials, rows, images, seeds):
        gaps = sign * (leading - outcomes.sums)
        losers.append(block[gaps.sum(axis=0) > critical * np.sqrt(np.einsum("ij,ij->j", gaps, gaps))])
    return leader, np.concatenate(losers)
