"""The winner's score, corrected for everything that the sweep has tried."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facecore.arrays import Array, Integers
from facecore.configuration import Configuration
from tracking.analysis.outcomes import effective_images, planned_outcomes, tested_images, unplanned_outcomes
from tracking.analysis.statistics import Bootstrap, Estimate, Outcomes, is_tied, with_interval
from tracking.store.earlier import EarlierRanking
from tracking.store.trials import Trials


class Correction(NamedTuple):
    """What the bootstrap says of a winner."""

    estimate: Estimate
    tied: Integers  # the candidates that are not significantly worse, the winner among them, in the given order
    draws: Array  # the out-of-bag scores among the candidates; those of the same images can be paired
    among_candidates: float  # the figure before anything else that was tried lowers it


def correct_for_selection(
    trials: Trials,
    candidates: Integers,
    winner: int,
    unranked: Integers,
    unplanned: Sequence[Configuration],
    earlier: Sequence[Path],
) -> Correction:
    """`candidates` are rows with all their trials. Their order breaks ties, so it must not depend on their scores.

    `unranked` rows and `unplanned` configurations were tried as well, and `earlier` rankings were seen, the latest
    first. Each can only make the figure more cautious.
    """
    sign, images = trials.objective.sign, tested_images(trials)
    bootstrap, tied, effective = Bootstrap(len(images)), [], effective_images(trials, len(images))
    winner_scores = bootstrap.scores(next(planned_outcomes(trials, np.array([winner]), images))[1])

    def scored() -> Iterator[tuple[Outcomes, Array]]:
        for rows, outcomes in planned_outcomes(trials, candidates, images):
            scores = bootstrap.scores(outcomes)
            tied.append(rows[is_tied(scores, winner_scores, sign)])
            yield outcomes, scores

    draws = bootstrap.out_of_bag(scored(), sign)
    # Where nothing was chosen there is nothing to correct, and a choice can only have been optimistic.
    values = [float(trials.mean_score(np.array([winner]))[0])] + [float(np.nanmean(draws))] * (len(candidates) > 1)
    estimates = [with_interval(min(values, key=lambda value: sign * value), draws, effective)]
    if len(unranked) or unplanned:
        wider = _among_all(trials, np.r_[candidates, unranked], unplanned)
        estimates.append(with_interval(float(np.nanmean(wider)), wider, effective))
    estimates += _before_narrowing(trials, winner, earlier)
    return Correction(
        min(estimates, key=lambda estimate: sign * estimate.value), np.concatenate(tied), draws, estimates[0].value
    )


def _among_all(trials: Trials, rows: Integers, unplanned: Sequence[Configuration]) -> Array:
    """Each configuration competes with its mean over the seeds that it met."""
    images = np.arange(len(trials.labels))
    bootstrap = Bootstrap(len(images))
    blocks = chain(
        (block for _, block in planned_outcomes(trials, rows, images)), unplanned_outcomes(trials, unplanned)
    )
    # The plan may have been narrowed to the winner, so its place in the order must not decide ties.
    lots = np.random.default_rng(0)
    scored = ((block, bootstrap.scores(block) + 1e-10 * lots.random(block.sums.shape[1])) for block in blocks)
    return bootstrap.out_of_bag(scored, trials.objective.sign)


def _before_narrowing(trials: Trials, winner: int, earlier: Sequence[Path]) -> list[Estimate]:
    """The figure of the latest ranking that held the winner, and also rivals that have been dropped since.

    New seeds draw from the same images, so they cannot undo a choice that was made on those.
    """
    for ranking in map(EarlierRanking.open, earlier):
        if ranking is None or ranking.objective != trials.objective.key:
            continue
        if trials.configs[winner] in ranking.configs and not ranking.configs <= trials.ids.keys():
            return [Estimate(ranking.corrected, ranking.interval)]
    return []
