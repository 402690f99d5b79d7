"""One suite for the bulk writer (SQLite, PostgreSQL) and the client writer (a server, a changed SQLite schema)."""

import csv
import secrets
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import mlflow
import pytest

from tests.commands import MOODY, assert_logged_once, client_of, facesweep, logged_runs
from tracking.mlflow.bulk import BulkWriter
from tracking.mlflow.database import create_if_empty
from tracking.mlflow.exporter import open_writer
from tracking.mlflow.uri import TrackingUri
from tracking.store.workspace import Workspace


class Store:
    def __init__(self, kind, uri, sweep, folder):
        self.kind, self.uri, self.name, self._sweep, self._folder = kind, uri, f"s{secrets.token_hex(4)}", sweep, folder

    def run(self, *overrides):
        result = self._sweep(*overrides, name=self.name, tracking=True, tracking_uri=self.uri)
        assert result.unsent == 0
        self.client = client_of(self.uri)
        mlflow.set_tracking_uri(self.uri)
        self.parent, self.children = logged_runs(self.client, self.name)
        return result

    def files(self, run):
        return {file.path for file in self.client.list_artifacts(run.info.run_id)}

    def cells(self, run, name):
        text = Path(self.client.download_artifacts(run.info.run_id, name, str(self._folder))).read_text()
        return {
            (int(row["true"]), int(row["predicted"])): int(row["count"]) for row in csv.DictReader(text.splitlines())
        }

    def steps(self, run):
        return sorted((m.step, m.value) for m in self.client.get_metric_history(run.info.run_id, "seed_accuracy"))


@pytest.fixture(params=["sqlite", "postgres", "server", "changed schema"])
def store(request, sweep, tmp_path, monkeypatch):
    uri = f"sqlite:///{tmp_path}/mlflow.db"
    if request.param == "postgres":
        uri = request.getfixturevalue("postgres")
    elif request.param == "server":
        uri = f"http://127.0.0.1:{request.getfixturevalue('server')}"
    elif request.param == "changed schema":
        create_if_empty(TrackingUri(uri), Workspace(tmp_path))
        with closing(sqlite3.connect(tmp_path / "mlflow.db")) as connection:
            connection.execute("ALTER TABLE runs ADD COLUMN remark TEXT")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)  # restored afterwards, whatever set_tracking_uri does
    yield Store(request.param, uri, sweep, tmp_path)
    mlflow.set_tracking_uri(None)


def test_every_configuration_reads_back_whole(store, small):
    result = store.run("m_pca=12:22:2", "members=1,3", "randomness=0.5", "split_seed=2,5,7", "run.report=true")
    with closing(open_writer(TrackingUri(store.uri), result.results)[0]) as writer:
        assert isinstance(writer, BulkWriter) == (store.kind in ("sqlite", "postgres"))
    by_params = {(int(run.data.params["m_pca"]), int(run.data.params["members"])): run for run in store.children}
    assert len(by_params) == len(store.children) == 12
    trials = result.results.trials
    for rank, (row, expected) in enumerate(
        zip(result.results.ranking, result.configurations.itertuples(), strict=True)
    ):
        run = by_params[expected.m_pca, expected.members]
        assert run.info.run_name == run.data.tags["mlflow.runName"]
        assert run.info.run_name.startswith(f"m_pca={expected.m_pca} members={expected.members} ")
        assert (run.info.status, run.data.tags["mlflow.parentRunId"]) == ("FINISHED", store.parent.info.run_id)
        for metric in ("accuracy", "accuracy_std", "fit_seconds", "predict_seconds", "member_accuracy"):
            assert run.data.metrics[metric] == pytest.approx(getattr(expected, metric), abs=1e-6)
        assert store.steps(run) == list(zip((2, 5, 7), trials.score()[row], strict=True))
        assert run.data.metrics["seed_accuracy"] == trials.score()[row, -1]
        pairs = Counter(
            pair
            for column, seed in enumerate((2, 5, 7))
            for pair in zip(small.y[trials.tested[seed]], small.people[trials.predictions[row, column]], strict=True)
        )
        assert store.cells(run, "confusion.csv") == pairs
        assert sum(store.cells(run, "member_confusion.csv").values()) == 3 * 36 * expected.members
        assert ("confusion.png" in store.files(run)) == (rank < 10)
    parent = store.parent
    assert parent.data.params["data_fingerprint"] == small.fingerprint
    assert parent.data.tags["mlflow.note.content"].startswith("**Corrected accuracy")
    assert {"facesweep.winner", "facesweep.spec", "version.ray"} <= set(parent.data.tags)
    assert {"spec.json", "report.html"} <= store.files(parent)


def test_logging_again_duplicates_nothing_and_new_seeds_update(store, tmp_path):
    store.run("m_pca=12,20")
    first = {run.info.run_id for run in store.children}
    store.run("m_pca=12,20")
    store.run("m_pca=12,20,30", "split_seed=0:4")
    assert first < {run.info.run_id for run in store.children}
    assert_logged_once(tmp_path, store.name, store.uri)


def test_a_run_for_every_trial(store):
    result = store.run("m_pca=12,20", "tracking.per=trial")
    logged = {
        (int(run.data.params["m_pca"]), int(run.data.params["split_seed"]), run.data.metrics["accuracy"])
        for run in store.children
    }
    assert logged == set(result.trials[["m_pca", "split_seed", "accuracy"]].itertuples(index=False))
    assert len(store.children) == 6


def test_a_failed_run_is_mended_in_place(store, tmp_path):
    (tmp_path / "mood").write_text("raise")
    space = f"method={MOODY}", "n_neighbors=5", f"mood={tmp_path}/mood", "m_pca=9"
    store.run(*space)
    assert [run.data.tags["facesweep.outcome"] for run in store.children] == ["failed: RuntimeError: not today"]
    (tmp_path / "mood").unlink()
    store.run(*space)
    assert_logged_once(tmp_path, store.name, store.uri)


def test_faces_leave_the_workspace_only_when_asked(store, tmp_path):
    if store.kind == "changed schema":
        pytest.skip("the same path as a server")
    folder = store.run("run.report=true").results.folder

    def report():
        return Path(
            store.client.download_artifacts(store.parent.info.run_id, "report.html", str(tmp_path))
        ).read_bytes()

    def has_model():
        return bool(store.client.get_run(store.parent.info.run_id).outputs.model_outputs)

    is_inside = store.kind == "sqlite"
    assert has_model() == is_inside
    assert report() == (folder.report if is_inside else folder.faceless_report).read_bytes()
    facesweep("export", "--faces", "--tracking-uri", store.uri, "--dir", tmp_path)
    assert has_model()
    assert report() == folder.report.read_bytes()


def test_a_moved_workspace_finds_its_artifacts_again(sweep, tmp_path):
    sweep("m_pca=12,20", dir=tmp_path / "old", tracking=True)
    shutil.move(tmp_path / "old", tmp_path / "new")
    sweep("m_pca=12,20,30", dir=tmp_path / "new", tracking=True)
    assert_logged_once(tmp_path / "new", "sweep")
    assert not (tmp_path / "old").exists()


def test_exporting_to_a_second_database_leaves_the_first_ones_artifacts(sweep, tmp_path):
    sweep("m_pca=12,20", dir=tmp_path / "runs", tracking=True)
    before = {path: path.read_bytes() for path in tmp_path.glob("runs/artifacts/**/*") if path.is_file()}
    facesweep("export", "--tracking-uri", f"sqlite:///{tmp_path}/mlflow.db", "--dir", tmp_path / "runs")
    assert_logged_once(tmp_path / "runs", "sweep", tmp_path)
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize("store", ["sqlite", "postgres"], indirect=True)
def test_more_seeds_than_one_statement_holds_all_read_back(store):
    result = store.run("m_pca=12,20", "split_seed=0:69")
    for run in store.children:
        trials = result.trials[result.trials.m_pca == int(run.data.params["m_pca"])].sort_values("split_seed")
        assert store.steps(run) == list(zip(trials.split_seed, trials.accuracy, strict=True))
        assert run.data.metrics["seed_accuracy"] == trials.accuracy.iloc[-1]
