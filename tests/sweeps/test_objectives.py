"""Objectives and protocols, from the spec to the summary."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression

import facecore
from facecore.evaluation.objectives import OBJECTIVES
from facecore.methods import METHODS
from tests.helpers import blobs
from tests.reference import measures_of
from tracking.analysis.groups import scores_by_group
from tracking.analysis.scores import pair_scores

COUNTS = (5, 12, 6, 9, 5, 7, 14, 6, 8, 5, 6, 7)
DATA = blobs(COUNTS, dimensions=30, apart=0.7)
PROTOCOLS = {
    "strangers": ["data.strangers=0.25"],
    "background": ["data.background=0.4"],
    "folds": ["data.folds=3", "data.strangers=0.25", "data.background=0.3"],
    "leave-one-out": ["data.folds=loo", "data.strangers=0.25", "split_seed=0"],
}


def plain_measures(protocol, seed, m_pca):
    (X, y), scores, truth = DATA, [], []
    for fold in range(protocol.n_folds):
        (train, test), background = protocol.split(seed, fold), protocol.background_images(seed)
        learnt = train if background is None else background
        assert not set(test) & {*train, *learnt}
        assert background is None or not set(y[background]) & {*y[train], *y[test]}
        points = PCA(m_pca, svd_solver="full").fit(X[learnt]).transform(X)
        distances = cdist(points[test], points[train])
        scores.append(np.column_stack([-distances[:, y[train] == p].min(axis=1, initial=np.inf) for p in range(12)]))
        truth.append(np.where(np.isin(y[test], y[train]), y[test], -1))
    scores, truth = np.vstack(scores), np.concatenate(truth)
    assert (truth < 0).sum() == np.take(COUNTS, protocol.strangers_of(seed)).sum()
    return measures_of(scores, truth, scores.argmax(axis=1), far=0.1)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_every_objective_equals_scikit_learn_on_plain_distances(sweep, protocol):
    spec, computed, expected = ["method=eigenfaces", "m_pca=3,9", "search.far=0.1", *PROTOCOLS[protocol]], [], {}
    for name in OBJECTIVES if protocol != "background" else list(OBJECTIVES)[:-1]:
        result = sweep(*spec, f"search.objective={name}", data=DATA)
        computed.append(result.computed > 0)
        for trial in result.trials.itertuples():
            if (key := (trial.split_seed, trial.m_pca)) not in expected:
                expected[key] = plain_measures(result.results.protocol, *map(int, key))
            for measure in (name, "accuracy", "balanced_accuracy"):
                assert getattr(trial, measure) == pytest.approx(expected[key][measure]), (name, measure)
        means = result.trials.groupby("m_pca")[name].mean()
        assert result.best[name] == pytest.approx(means.min() if name == "eer" else means.max())
        assert result.best.interval[0] <= result.best[f"corrected_{name}"] <= result.best.interval[1]
    assert computed[:4] == [True, False, True, False]
    assert sweep(*spec, "search.objective=tar_at_far", "search.far=0.3", data=DATA).computed == 0
    assert sweep(*spec, data=DATA).computed == 0


def test_every_method_stores_the_scores_that_it_gives(sweep):
    spaces = [{"method": list(METHODS)}, {"method": LogisticRegression, "m_pca": 8}, {"metric": "mahalanobis", "k": 3}]
    spaces += [{"members": [2, 4], "bagging": True, "fusion": ["sum", "majority"], "m_pca": 12, "metric": "cosine"}]
    results = sweep(
        "split_seed=1",
        "data.strangers=0.2",
        "search.objective=eer",
        spec={"space": spaces},
        data=blobs(COUNTS, 80, apart=0.6),
    ).results
    assert len(results.ranking) == len(METHODS) + 6
    for row in results.ranking.tolist():
        found = pair_scores(results, row)
        expected = measures_of(found.scores, found.truth, found.named)
        assert results.trials.score(np.array([row]))[0, 0] == pytest.approx(expected["eer"], abs=1e-3)
        assert found.match_curve()[[0, -1]] == pytest.approx([expected["accuracy"], 1])
        assert expected["eer"] < 0.45, results.trials.configs[row]


@pytest.mark.parametrize(("name", "chance"), [("eer", 0.5), ("tar_at_far", 0.1), ("dir_at_far", 0.1 / 9)])
def test_with_shuffled_labels_the_corrected_score_is_at_chance(sweep, name, chance):
    grid, found = ["m_pca=10:40:3", "m_lda=1:8", "data.strangers=0.25", "search.far=0.1"], []
    for seed in range(3):
        data = np.random.default_rng(seed).normal(size=(480, 40)), np.arange(480) % 12
        found.append(sweep(*grid, f"search.objective={name}", data=data, name=f"shuffle{seed}").best)
    mean, corrected = np.mean([(best.score, best.corrected) for best in found], axis=0)
    assert abs(corrected - chance) < min(0.02, abs(mean - chance))


def test_a_search_follows_a_new_objective_and_reuses_its_trials(sweep):
    search = "m_pca=5:25", "m_lda=1:5", "search.sampler=tpe", "search.trials=8", "search.batch=4", "search.prune=true"
    search += ("search.prune_after=1",)
    sweep(*search, data=DATA)
    changed = sweep(*search, "search.objective=eer", data=DATA)
    fresh = sweep(*search, "search.objective=eer", data=DATA, name="fresh")
    assert changed.best.params == fresh.best.params
    assert changed.study.best_value == changed.best.eer == changed.configurations.query("status == 'done'").eer.min()
    assert sweep(*search, "search.objective=tar_at_far", data=DATA).computed < fresh.computed


def test_an_ensemble_counts_only_enrolled_people_though_a_fold_may_test_none(sweep):
    spec = "members=1", "randomness=0.3", "m_pca=12", "data.folds=loo", "data.strangers=0.25", "split_seed=0"
    (row,) = sweep(*spec, "search.objective=dir_at_far", data=DATA).configurations.itertuples()
    assert row.member_accuracy == pytest.approx(row.accuracy)


def test_people_only_in_a_fixed_test_set_are_strangers(sweep, tmp_path):
    X, y = DATA
    is_test = (y < 3) | np.isin(np.arange(len(y)), facecore.split(y).test)
    np.savez(tmp_path / "fixed.npz", X_train=X[~is_test], y_train=y[~is_test], X_test=X[is_test], y_test=y[is_test])
    result = sweep("split_seed=0", "search.objective=dir_at_far", "search.far=20%", data=tmp_path / "fixed.npz")
    best = result.best
    assert set(result.model.identify(X).closest) == set(map(str, range(3, 12)))
    model, truth = facecore.Fisherfaces().fit(X[~is_test], y[~is_test]), np.maximum(y[is_test] - 3, -1)
    expected = measures_of(model.decision_function(X[is_test]), truth, model.predict(X[is_test]) - 3, far=0.2)
    assert (best.dir_at_far, best.accuracy) == pytest.approx((expected["dir_at_far"], expected["accuracy"]))
    assert "at 20% FAR" in best.headline()


def test_the_headline_shows_a_balanced_accuracy_that_differs(sweep):
    lopsided = sweep("method=eigenfaces", data=blobs((60, 40, *[3] * 10), apart=0.3), name="lopsided").best
    assert lopsided.accuracy > lopsided.balanced_accuracy + 0.2
    assert f"{lopsided.balanced_accuracy:.1%}" in lopsided.headline()
    assert "balanced" not in sweep().best.headline()


def test_a_groups_rate_counts_its_enrolled_people_at_the_shared_threshold(sweep):
    faces = replace(facecore.load_dataset(*DATA), groups=np.array(["a", "b"])[np.arange(sum(COUNTS)) % 2])
    result = sweep("split_seed=0", "data.strangers=0.25", "search.objective=dir_at_far", "search.far=0.1", data=faces)
    found = pair_scores(result.results, 0)
    answers = found.scores.max(axis=1)
    strangers = np.sort(answers[found.truth < 0])[::-1]
    hits = (found.named == found.truth) & (answers > strangers[len(strangers) // 10])
    for group, (score, _) in scores_by_group(result.results, 0).items():
        assert score == pytest.approx(hits[(faces.groups[found.image] == group) & (found.truth >= 0)].mean())
    assert group == "b"


def test_the_holdout_is_scored_by_the_objective(sweep):
    best = sweep("data.holdout=0.25", "data.strangers=0.2", "search.objective=eer").best
    assert best.holdout["interval"][0] <= best.holdout["eer"] <= best.holdout["interval"][1]
    assert best.holdout["eer"] < 0.4 < best.holdout["accuracy"]


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ("search.objective=err", r"Did you mean eer\?$"),
        ("search.objective=dir_at_far", "Add data.strangers"),
        ("search.far=0", "search.far"),
        ("data.strangers=0.9", "fewer than two of the 12 people"),
        ("data.background=0.05", "learning takes two"),
        ("data.background=0.5 data.folds=loo", "number of folds"),
        ("data.background=0.5 method=class_subspace", "learns a subspace"),
        ("data.background=0.5 m_lda=6", "at most 5"),
        ("data.background=0.8 k=15", "at most 14"),
    ],
)
def test_what_cannot_be_done_is_explained(sweep, overrides, words):
    with pytest.raises(facecore.InputError, match=words):
        sweep(*overrides.split())
