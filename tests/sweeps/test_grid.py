import numpy as np
import pytest
from sklearn.model_selection import LeaveOneOut, cross_val_predict

import facecore
import sweeps
from facecore import InputError
from tests.commands import MOODY, predictions


def test_every_trial_equals_its_estimator(sweep, small):
    result = sweep("method=fisherfaces,eigenfaces", "m_pca=12,30", "m_lda=3,11", "k=1,3", "scale=none,pixel")
    assert len(result.configurations) == 16 + 8  # m_lda does not multiply the eigenfaces
    for trial in result.trials.itertuples():
        train, test = facecore.split(small.y, 0.7, trial.split_seed)
        model = facecore.Eigenfaces() if trial.method == "eigenfaces" else facecore.Fisherfaces(m_lda=int(trial.m_lda))
        model.set_params(m_pca=trial.m_pca, k=trial.k, scale=trial.scale).fit(small.X[train], small.y[train])
        assert trial.accuracy == model.score(small.X[test], small.y[test])
        assert min(trial.fit_seconds, trial.predict_seconds) > 0
    by_config = result.trials.groupby(["method", "scale", "m_pca", "m_lda", "k"], dropna=False, sort=False).accuracy
    np.testing.assert_allclose(result.configurations.accuracy, by_config.mean())
    np.testing.assert_allclose(result.configurations.accuracy_std, by_config.std(), atol=1e-12)
    assert result.configurations.accuracy.is_monotonic_decreasing
    assert result.best.accuracy == result.configurations.accuracy[0]


def test_running_again_resumes_and_a_wider_grid_runs_only_its_new_cells(sweep, tmp_path):
    assert sweep("m_pca=12,20").computed == 6
    assert sweep("m_pca=12,20").computed == 0
    assert sweep("m_pca=12,20,30", "split_seed=0:3").computed == 6
    assert len(sweep("m_pca=20").trials) == 3
    assert sweep("m_pca=12,20,30", "split_seed=0:3").computed == 0
    sweep("m_pca=12,20,30", "split_seed=0:3", name="fresh")
    assert predictions(tmp_path, "sweep") == predictions(tmp_path, "fresh")
    assert sweeps.load(dir=tmp_path).name == "fresh"


def test_a_name_keeps_its_data_and_split(sweep, small):
    sweep()
    with pytest.raises(InputError, match=r"other data.*another --name"):
        sweep(data=small.subset(np.arange(100)))
    with pytest.raises(InputError, match="another split"):
        sweep("data.train=0.5")
    assert sweep().computed == 0


@pytest.mark.parametrize("name", ["../out", "a/b", "..", "/tmp/out", ".hidden", "", "a\\b", "x" * 300])
def test_a_name_cannot_leave_the_workspace(sweep, tmp_path, name):
    with pytest.raises(InputError, match="cannot be a sweep's folder"):
        sweep(name=name)
    assert not list(tmp_path.iterdir())


def test_impossible_configurations_are_counted_and_explained(sweep, capsys):
    assert sweep("m_pca=20,80", "m_lda=5,12", quiet=False).configurations[["m_pca", "m_lda"]].values.tolist() == [
        [20, 5]
    ]
    said = capsys.readouterr().err
    assert "Left out 2 configurations: without shrinkage m_pca can be at most 72" in said
    assert "Left out 1 configuration: m_lda can be at most 11" in said
    with pytest.raises(InputError, match=r"No configuration can exist.*at most 83"):
        sweep("m_pca=500", name="none")


def test_a_rank_below_the_bound_is_found_by_the_workers(sweep, small):
    generator = np.random.default_rng(0)
    flat = (generator.normal(size=(120, 5)) @ generator.normal(size=(5, 31)), small.y)
    result = sweep("method=eigenfaces", "m_pca=1:9,all", data=flat)
    assert set(result.configurations.m_pca) == {1, 2, 3, 4, 5, float("inf")}
    assert (result.failed, sweep("method=eigenfaces", "m_pca=1:9,all", data=flat).computed) == (0, 0)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["m_pca=1:5000", "m_lda=1:5000"], "limit is 3,000,000"),
        (["k=1:99999999"], "limit"),
        (["split_seed=0:99999"], "limit"),
    ],
)
def test_huge_grids_are_refused_before_they_are_built(sweep, overrides, message):
    with pytest.raises(InputError, match=message):
        sweep(*overrides)


def test_leave_one_out_equals_scikit_learn(sweep, small):
    some = small.subset(np.arange(40))
    result = sweep("data.folds=loo", "split_seed=0", "m_pca=8", data=some)
    expected = cross_val_predict(facecore.Fisherfaces(8), some.X, some.codes, cv=LeaveOneOut())
    np.testing.assert_array_equal(result.results.trials.predictions[0, 0], expected)


def test_k_fold_ensembles_test_every_image_once(sweep, small):
    result = sweep("data.folds=4", "m_pca=20", "members=2,5", "randomness=0.5")
    trials, protocol = result.results.trials, result.results.protocol
    model = facecore.FisherEnsemble(20, members=5, random_state=1)
    expected = cross_val_predict(model, small.X, small.codes, cv=[protocol.split(1, fold) for fold in range(4)])
    np.testing.assert_array_equal(trials.predictions[1, 1], expected[trials.tested[1]])
    assert trials.member_confusion(1, [1]).dense(12).sum(axis=1).tolist() == [50] * 12


def test_a_fixed_test_set(small, tmp_path):
    train, test = facecore.split(small.y, 0.5, 3)
    for name, part in (("train", train), ("test", test)):
        np.savez(tmp_path / name, images=small.images[part], labels=small.y[part])
    spec = {"data": {"path": tmp_path / "train.npz", "test_path": tmp_path / "test.npz"}, "space": {"m_pca": 20}}
    result = sweeps.run(spec, dir=tmp_path, tracking=False)
    expected = facecore.Fisherfaces(20).fit(small.X[train], small.y[train]).score(small.X[test], small.y[test])
    assert result.trials.accuracy.tolist() == [expected]


def test_a_holdout_is_seen_only_by_the_winner(sweep, small, monkeypatch):
    result = sweep("data.holdout=20%", "m_pca=12,20,30")
    searched, holdout_split = result.results.protocol.holdout_split
    winner = facecore.Fisherfaces(result.best.params["m_pca"]).fit(small.X[searched], small.y[searched])
    assert (result.best.holdout["accuracy"], len(holdout_split)) == (
        winner.score(small.X[holdout_split], small.y[holdout_split]),
        25,
    )
    spoiled = small.images.copy()
    spoiled[holdout_split] = 255 - spoiled[holdout_split]
    # The draw follows the pixels, so spoiled images would otherwise be another holdout.
    monkeypatch.setattr("facecore.evaluation.protocol.draw_holdout", lambda *_: holdout_split)
    again = sweep("data.holdout=20%", "m_pca=12,20,30", data=(spoiled, small.y), name="spoiled")
    np.testing.assert_array_equal(again.results.trials.predictions, result.results.trials.predictions)


def test_a_failing_trial_is_recorded_and_tried_again(sweep, tmp_path):
    (mood := tmp_path / "mood").write_text("raise")
    overrides = f"method={MOODY}", "n_neighbors=1,5", f"mood={mood}", "m_pca=9"
    result = sweep(*overrides)
    assert (result.failed, result.configurations.status.tolist()) == (3, ["done", "failed"])
    assert set(sweeps.load(dir=tmp_path).trials.error.dropna()) == {"RuntimeError: not today"}
    mood.unlink()
    assert (sweep(*overrides).computed, sweeps.load(dir=tmp_path).failed) == (3, 0)


@pytest.mark.parametrize("damage", ["flip", "cut", "empty"])
@pytest.mark.parametrize(
    "pattern", ["sweeps/*/trials/*.npz", "sweeps/*/*.json", "sweeps/*/model.npz", "datasets/*.npz"]
)
def test_damage_is_noticed_and_repaired(sweep, tmp_path, damage, pattern):
    best, before = sweep("m_pca=12:40").best.params, predictions(tmp_path)
    for path in tmp_path.glob(pattern):
        content = bytearray(path.read_bytes())
        content[len(content) // 3] ^= 1
        path.write_bytes({"flip": content, "cut": content[:-30], "empty": b""}[damage])
    result = sweep("m_pca=12:40")
    assert result.computed == (87 if "trials" in pattern else 0)
    assert (predictions(tmp_path), result.best.params, len(result.results.faces.y)) == (before, best, 120)
    assert result.model.model.config.params() == best
