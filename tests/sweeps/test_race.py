"""search.race: what it drops, and that nothing else changes."""

import numpy as np
import pytest
from mlflow import MlflowClient

import sweeps
from facecore import InputError
from sweeps.search.race import looks

SPACE = ["m_pca=20", "m_lda=1:12", "k=1,3", "split_seed=0:5", "run.report=false"]
FUSSY = """
from sklearn.neighbors import NearestCentroid

class Fussy:
    def __init__(self, keep=1):
        self.keep = keep

    def fit(self, X, y):
        if self.keep > 1 and X.std(axis=0)[0] != Fussy.__dict__.get("first", X.std(axis=0)[0]):
            raise ValueError("only the first split")
        Fussy.first = Fussy.__dict__.get("first", X.std(axis=0)[0])
        self.model = NearestCentroid().fit(X[:, : self.keep], y)
        return self

    def predict(self, X):
        return self.model.predict(X[:, : self.keep])
"""


@pytest.fixture(scope="module")
def faces():
    generator, y = np.random.default_rng(0), np.arange(260) % 13
    return generator.normal(size=(260, 30)) + 0.7 * generator.normal(size=(13, 30))[y], y


def run(faces, folder, *overrides, **options):
    options = {"tracking": False, "workers": 0} | options
    return sweeps.run({}, [*SPACE, *overrides], data=faces, dir=folder, quiet=True, **options)


def test_looks_leave_no_last_seed_alone():
    assert [list(looks(seeds)) for seeds in (1, 2, 4, 10)] == [[], [1], [1], [1, 3, 5, 7]]


def test_a_race_finds_the_grid_s_winner_with_fewer_trials_and_can_be_undone(faces, tmp_path):
    whole, raced = run(faces, tmp_path / "whole"), run(faces, tmp_path, "search.race=true")
    table = raced.configurations
    assert raced.computed < 0.8 * whole.computed
    assert (raced.best.params, raced.best.accuracy) == (whole.best.params, whole.best.accuracy)
    assert raced.best.corrected <= whole.best.corrected + 0.002
    assert raced.best.tried == 24 > raced.best.compared
    assert set(table.status) == {"done", "pruned"}
    assert table.query("m_lda == 1").seeds.tolist() == [1, 1]
    assert set(whole.results.summary.tied) <= set(raced.results.ranking.tolist())
    again = run(faces, tmp_path, "search.race=true")
    assert (again.computed, again.results.plan.pruned) == (0, raced.results.plan.pruned)
    undone = run(faces, tmp_path)
    assert undone.computed == whole.computed - raced.computed
    assert undone.best.corrected == whole.best.corrected
    assert set(run(faces, tmp_path, "search.race=true").configurations.status) == {"done"}


def test_shuffled_labels_stay_at_chance(faces, tmp_path):
    shuffled = faces[0], np.random.default_rng(1).permutation(faces[1])
    raced = run(shuffled, tmp_path, "search.race=true")
    assert not raced.results.plan.pruned
    assert raced.best.interval[0] < 1 / 13 < raced.best.interval[1]


def test_the_dropped_are_logged_as_pruned(faces, tmp_path):
    raced = run(faces, tmp_path, "search.race=true", tracking=True)
    client = MlflowClient(f"sqlite:///{tmp_path}/mlflow.db")
    runs = client.search_runs([client.get_experiment_by_name(raced.name).experiment_id])
    assert len(runs) == 25
    assert sum(run.data.tags.get("facesweep.outcome") == "pruned" for run in runs) == len(raced.results.plan.pruned)


def test_a_leader_that_fails_later_beats_nobody(faces, tmp_path, monkeypatch):
    (tmp_path / "fussy.py").write_text(FUSSY)
    monkeypatch.chdir(tmp_path)
    space = {"method": "fussy:Fussy", "m_pca": "none", "keep": [1, 30], "split_seed": [0, 1, 2]}
    spec = {"space": space, "search": {"race": True}, "run": {"report": False}}
    result = sweeps.run(spec, data=faces, dir=tmp_path, tracking=False, workers=0, quiet=True)
    assert result.configurations.set_index("keep").status.to_dict() == {1: "done", 30: "failed"}


def test_a_front_is_run_whole_and_a_sampler_is_refused(faces, tmp_path):
    assert not run(faces, tmp_path, "search.race=true", "search.minimize=model_size").results.plan.pruned
    with pytest.raises(InputError, match=r"search\.prune=true"):
        run(faces, tmp_path, "search.race=true", "search.sampler=tpe")


def test_an_objective_that_is_minimised_races_too(faces, tmp_path):
    whole = run(faces, tmp_path / "whole", "search.objective=eer")
    raced = run(faces, tmp_path, "search.objective=eer", "search.race=true")
    assert (raced.best.params, raced.best.eer) == (whole.best.params, whole.best.eer)
    assert set(raced.configurations.query("m_lda == 1").status) == {"pruned"}
