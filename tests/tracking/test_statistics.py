import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from tracking.analysis import outcomes, statistics


def test_the_correction_equals_a_plain_loop(sweep, monkeypatch):
    monkeypatch.setattr(outcomes, "_ROWS_AT_ONCE", 7)
    results = sweep("m_pca=12,20,40", "m_lda=2:11").results
    trials, rows, summary = results.trials, results.by_simplicity, results.summary
    tests = [
        (image, trials.predictions[rows, column, place] == trials.labels[image])
        for column in range(3)
        for place, image in enumerate(trials.tested[column])
    ]
    images = sorted({image for image, _ in tests})
    estimates, at_least_as_good = [], 0
    for counts in np.random.default_rng(0).multinomial(len(images), [1 / len(images)] * len(images), 1000):
        times = dict(zip(images, counts, strict=True))
        scores = sum(times[image] * right for image, right in tests)
        estimates.append(np.mean([right[scores.argmax()] for image, right in tests if not times[image]]))
        at_least_as_good += scores >= scores[rows == results.ranking[0]]
    assert summary.corrected_accuracy == pytest.approx(np.mean(estimates))
    assert summary.interval == pytest.approx(np.quantile(estimates, [0.025, 0.975]))
    assert summary.tied == rows[at_least_as_good >= 25].tolist()
    assert 1 < len(summary.tied) < len(rows)
    assert summary.simplest["m_lda"] == min(trials.configs[row]["m_lda"] for row in summary.tied)


def test_a_perfect_score_on_few_images_is_not_certain(sweep):
    y = np.repeat([0, 1], 10)
    best = sweep(data=(np.random.default_rng(0).normal(size=(20, 3)) + 50 * y[:, None], y)).best
    assert best.corrected_accuracy == 1
    assert best.interval[0] < 0.85


def test_wilson_interval():
    assert statistics.wilson_interval(0.9, 50) == pytest.approx(tuple(binomtest(45, 50).proportion_ci(method="wilson")))


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=12))
def test_the_pareto_front_is_what_nothing_beats(points):
    unbeaten = {p for p in points if not any(q != p and q[0] >= p[0] and q[1] <= p[1] for q in points)}
    assert [points[place] for place in statistics.pareto_front(*np.array(points).T)] == sorted(unbeaten)
