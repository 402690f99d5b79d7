"""The paired test, on simulated outcomes whose truth is known."""

import numpy as np
import pytest
from scipy.stats import norm

from tracking.analysis.paired import Evidence, against, holm, p_value
from tracking.analysis.statistics import Bootstrap, Outcomes

IMAGES, SEEDS = 200, 10


def simulated_label(generator, difficulty, tested, accuracies):
    """Images are easy or hard for everyone, for one label, and for one setting, on every seed alike."""
    shape = len(accuracies), SEEDS, IMAGES
    luck = (
        0.6 * difficulty
        + 0.4 * generator.normal(size=IMAGES)
        + 0.6 * generator.normal(size=(shape[0], 1, IMAGES))
        + np.sqrt(0.12) * generator.standard_normal(shape, np.float32)
    )
    correct = (luck < norm.ppf(accuracies)[:, None, None]) & tested
    outcomes, bootstrap = Outcomes(correct.sum(axis=1).T, tested.sum(axis=0)), Bootstrap(IMAGES)
    draws = bootstrap.out_of_bag([(outcomes, bootstrap.scores(outcomes))])
    by_seed = correct[outcomes.sums.sum(axis=0).argmax()].sum(axis=1) / tested.sum(axis=1)
    corrected = min(by_seed.mean(), np.nanmean(draws))
    return Evidence((corrected, corrected), draws, by_seed, IMAGES)


def share_called_different(first, second, comparisons):
    generator, found = np.random.default_rng(0), []
    for _ in range(comparisons):
        tested = generator.permuted(np.tile(np.arange(IMAGES) < IMAGES // 2, (SEEDS, 1)), axis=1)
        difficulty = generator.normal(size=IMAGES)
        found.append(p_value(*(simulated_label(generator, difficulty, tested, truth) for truth in (first, second))))
    return np.mean(np.array(found) < 0.05)


@pytest.mark.slow
@pytest.mark.parametrize("spread", [0.0, 0.1])
def test_grids_of_5_and_500_equally_good_settings_are_seldom_called_different(spread):
    rate = share_called_different(np.linspace(0.8 - spread, 0.8, 5), np.linspace(0.8 - spread, 0.8, 500), 200)
    assert rate <= 0.07


def test_a_true_gap_is_found_and_none_is_invented():
    assert share_called_different(np.full(5, 0.7), np.full(20, 0.85), 20) >= 0.9
    assert share_called_different(np.full(1, 0.8), np.full(1, 0.8), 200) <= 0.07


def test_holm():
    assert holm({"a": 0.01, "b": 0.04, "c": 0.03, "d": 0.5}) == pytest.approx(
        {"a": 0.04, "b": 0.09, "c": 0.09, "d": 0.5}
    )


def test_a_baseline_chosen_by_its_score_answers_for_every_pair():
    generator = np.random.default_rng(0)
    scores = {"best": 0.9, "b": 0.85, "c": 0.85, "d": 0.85}
    labels = {
        name: Evidence((score, score), score + 0.02 * generator.normal(size=1000), np.array([score]), 1000)
        for name, score in scores.items()
    }
    least = min(p_value(labels["best"], labels[name]) for name in "bcd")
    assert min(against(labels, "best", was_chosen=False).values()) == pytest.approx(3 * least)
    assert min(against(labels, "best", was_chosen=True).values()) == pytest.approx(6 * least)
