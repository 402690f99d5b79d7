"""Each measure against scikit-learn's ROC curve of plain distances."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import facecore
from facecore.evaluation.objectives import OBJECTIVES, find_objective
from facecore.evaluation.verification import summarise_scores
from tests.helpers import blobs
from tests.reference import measures_of


@given(st.integers(0, 10**6), st.sampled_from([1, 3, 1e6]), st.sampled_from([0, 1.5, 9]), st.sampled_from([0.01, 0.2]))
def test_measures_equal_scikit_learns_also_with_tied_scores(seed, fineness, apart, far):
    generator = np.random.default_rng(seed)
    truth = np.r_[0, -1, generator.integers(-1, 5, 40)]
    scores = ((generator.normal(size=(42, 5)) + apart * (truth[:, None] == np.arange(5))) * fineness).round()
    named = scores.argmax(axis=1)
    summary = summarise_scores(scores[None].copy(), truth, named[None], np.zeros(1, int))
    expected = measures_of(scores, truth, named, far)
    for name in OBJECTIVES:
        objective = find_objective(name, far)
        weight, answers = objective.weights(truth).sum(), (named[None], truth, summary)
        assert objective.totals(*answers)[0] / weight == pytest.approx(expected[name], abs=1e-9), name
        assert objective.outcomes(*answers).sum() / weight == pytest.approx(expected[name], abs=1e-3), name


def test_the_outcomes_of_eer_vary_as_the_rate_itself_does():
    """The bootstrap resamples fixed outcomes, so they must carry the movement of the threshold."""
    generator, truth, rates, predicted = np.random.default_rng(0), np.arange(300) % 10, [], []
    for _ in range(200):
        scores = generator.normal(size=(1, 300, 10)) + 0.7 * generator.normal(size=(1, 300, 1))
        scores[0, np.arange(300), truth] += 2.5 + 1.5 * generator.normal(size=300)
        summary = summarise_scores(scores, truth, truth[None], np.zeros(1, int))
        rates.append(summary["eer"][0])
        predicted.append(summary["errors"].astype(float).std() / np.sqrt(300))
    assert np.mean(predicted) == pytest.approx(np.std(rates), rel=0.15)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_decision_function_is_the_distance_to_each_persons_nearest_image(metric):
    X, y = blobs(counts=(6, 9, 7, 8))
    model = facecore.Fisherfaces(metric=metric).fit(X[8:], y[8:])
    distances = cdist(model.transform(X[:8]), model.transform(X[8:]), metric.replace("manhattan", "cityblock"))
    nearest = np.column_stack([distances[:, y[8:] == person].min(axis=1) for person in range(4)])
    assert model.decision_function(X[:8]) == pytest.approx((metric == "cosine") - nearest)


@pytest.mark.parametrize(
    "model", [facecore.Eigenfaces(k=5), facecore.FisherEnsemble(members=5), facecore.ClassSubspace()], ids=repr
)
def test_the_highest_decision_is_the_prediction(model):
    X, y = blobs(counts=(12,) * 6)
    model.fit(X[30:], y[30:])
    assert np.array_equal(model.decision_function(X[:30]).argmax(axis=1), model.predict(X[:30]))
