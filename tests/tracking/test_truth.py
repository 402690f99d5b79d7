"""MLflow and Optuna after ordinary actions, one fault at a time."""

import json
import shutil
import sqlite3
from contextlib import closing

import mlflow
import numpy as np
import optuna
import pandas as pd
import pytest

import sweeps
from tests.commands import MOODY, client_of, logged_runs
from tests.release import released_facesweep
from tests.tracking.logged import Seen, export, uri_of
from tracking.mlflow.database import create_if_empty
from tracking.mlflow.record import user_name
from tracking.mlflow.uri import TrackingUri
from tracking.store.workspace import Workspace

OWN_CLASS = "from sklearn.neighbors import NearestCentroid\nclass Mine(NearestCentroid):\n    pass\n"


@pytest.fixture(autouse=True)
def plain_pictures(monkeypatch):
    """Drawing them takes most of the time here; test_writers.py and test_ui.py look at real ones."""
    monkeypatch.setattr("tracking.report.figures.confusion.confusion_pictures", lambda cells, *_: [b"png"] * len(cells))


@pytest.fixture(params=["bulk", "client"])
def log(request, sweep, tmp_path):
    """Runs and logs a sweep, to a database outside its workspace. One more column leaves that to the client."""
    uri, workspace = uri_of(tmp_path), tmp_path / "runs"
    create_if_empty(TrackingUri(uri), Workspace(workspace))
    if request.param == "client":
        with closing(sqlite3.connect(tmp_path / "mlflow.db")) as connection:
            connection.execute("ALTER TABLE runs ADD COLUMN remark TEXT")

    def run(*overrides, faces=False, name="sweep", dir=workspace):
        sweep(*overrides, name=name, dir=dir)
        export(dir, name, uri, faces)
        return Seen(dir, name, uri)

    return run


def test_other_seeds_objectives_and_kinds_of_run_leave_the_rest_as_history(log):
    log("m_pca=12,20", "split_seed=0:3")
    log("m_pca=12,20", "split_seed=2,7").assert_agrees()
    by_trial = log("m_pca=12,20", "split_seed=2,7", "tracking.per=trial")
    assert [run.data.metrics["split_seed"] in (2, 7) for run in by_trial.current] == [True] * 4
    assert sum("facesweep.winner" in run.data.tags for run in by_trial.children) == 1
    seen = log("m_pca=20", "split_seed=2", "search.objective=eer").assert_agrees()
    assert np.isnan(seen.parent.data.metrics.get("corrected_accuracy", np.nan))
    assert not {"seed_accuracy", "accuracy_std"} & seen.current[0].data.metrics.keys()


def test_pruned_runs_keep_their_tag(log):
    search = "m_pca=2:40", "search.sampler=random", "search.batch=3", "search.prune=true", "search.prune_after=1"
    log(*search, "search.trials=6")
    seen = log(*search, "search.trials=9").assert_agrees()
    assert seen.result.results.plan.pruned


def test_the_users_names_descriptions_and_deletions_stay(log):
    seen = log("m_pca=12,20")
    client, (renamed, deleted) = seen.client, seen.children
    client.rename_experiment(seen.parent.info.experiment_id, "chapter 3")
    client.update_run(renamed.info.run_id, name="my favourite")
    client.log_metric(renamed.info.run_id, "mine", 1.0)
    client.update_run(seen.id, name="the good sweep")
    client.set_tag(seen.id, "mlflow.note.content", seen.parent.data.tags["mlflow.note.content"] + "\n\nFor the paper.")
    client.delete_run(deleted.info.run_id)
    seen = log("m_pca=12,20,30", "split_seed=0:3")
    assert client.get_experiment_by_name("sweep") is None
    assert (len(seen.children), seen.parent.info.run_name) == (2, "the good sweep")
    again = client.get_run(renamed.info.run_id)
    assert (again.info.run_name, again.data.tags["mlflow.runName"]) == ("my favourite", "my favourite")
    assert again.data.metrics["mine"] == 1
    note = seen.parent.data.tags["mlflow.note.content"]
    assert note.startswith(f"**{seen.result.best.headline()}**")
    assert (note.count("Corrected"), note.endswith("\n\nFor the paper.")) == (1, True)
    client.set_tag(seen.id, "mlflow.note.content", "Only my words.")
    assert log("m_pca=12").parent.data.tags["mlflow.note.content"] == "Only my words."


def test_an_old_model_is_never_given_for_a_new_winner_or_for_none(log, small, tmp_path):
    first = log("m_pca=12", faces=True)
    assert log("m_pca=12").model().metadata.model_id == (old := first.model().metadata.model_id)
    with pytest.raises(Exception, match=r"MLmodel|download"):
        log("m_pca=20").model()
    again = log("m_pca=20", faces=True)
    assert again.model().predict(small.images[:3]).confidence.tolist() == list(
        again.result.model.identify(small.images[:3]).confidence
    )
    (tmp_path / "mood").write_text("raise")
    failed = log(f"method={MOODY}", "n_neighbors=5", f"mood={tmp_path}/mood", "m_pca=9", faces=True).assert_agrees()
    assert failed.parent.data.tags["facesweep.current"] == "false"
    assert not {"facesweep.winner", "facesweep.winner_run"} & failed.parent.data.tags.keys()
    assert np.isnan(list(failed.parent.data.metrics.values())).all()
    with pytest.raises(Exception, match=r"MLmodel|download"):
        failed.model()
    assert len(mlflow.pyfunc.load_model(f"models:/{old}").predict(small.images[:3])) == 3


def test_a_renamed_folder_and_a_new_sweep_of_its_old_name_each_have_their_own(log, tmp_path):
    log("m_pca=12")
    (tmp_path / "runs/sweeps/sweep").rename(tmp_path / "runs/sweeps/kept")
    log("m_pca=12,20", name="kept")
    log("m_pca=30").assert_agrees()
    log("m_pca=12,20", name="kept").assert_agrees()
    Seen(tmp_path / "runs", "sweep", uri_of(tmp_path)).assert_agrees()


def test_the_model_takes_every_form_and_a_threshold_and_is_stored_once(sweep, small, tmp_path):
    result = sweep("m_pca=20")
    export(tmp_path)
    model, images = Seen(tmp_path).model(), small.images[::9, :, ::-1]
    expected = pd.DataFrame(result.model.identify(images)._asdict())
    rows = images.reshape(len(images), -1)
    for form in (images, images.astype(float), rows, pd.DataFrame(rows)):
        assert model.predict(form).equals(expected)
    assert model.predict(images, {"threshold": 0.0}).person.tolist() == expected.closest.tolist()
    assert set(model.predict(images, {"threshold": 1.1}).person) == {"unknown"}
    signature = model.metadata.signature
    assert (signature.inputs.inputs[0].shape, signature.outputs.input_names()) == ((-1, 14, 12), list(expected))
    sweep("m_pca=20,1", "m_lda=1,11")  # the same winner, whose file is written anew
    export(tmp_path)
    assert len({path.stat().st_ino for path in tmp_path.rglob("model.npz")}) == 1


def test_the_parent_has_its_data_and_a_spec_that_repeats_the_sweep(small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["/bin/facesweep", "run", "--tracking-uri", "http://me:secret@host"])
    small.save(tmp_path / "faces.npz")
    (tmp_path / "mine.py").write_text(OWN_CLASS)
    options = {"workers": 0, "tracking": False, "quiet": True}
    overrides = ["method=mine:Mine", "m_pca=9,20", "data.folds=3", "split_seed=0", "run.report=false"]
    first = sweeps.run({}, overrides, data="faces.npz", name="sweep", dir="runs", **options)
    export(tmp_path / "runs")
    seen = Seen(tmp_path / "runs")
    assert seen.parent.data.tags["facesweep.command"] == "facesweep run --tracking-uri 'http://me:***@host'"
    dataset = seen.parent.inputs.dataset_inputs[0].dataset
    assert (dataset.digest, json.loads(dataset.source)) == (small.fingerprint, {"uri": str(tmp_path / "faces.npz")})
    assert seen.text(seen.parent, "source/mine.py") == OWN_CLASS
    downloaded = seen.client.download_artifacts(seen.id, "", str(tmp_path / "downloaded"))
    (tmp_path / "mine.py").unlink()
    monkeypatch.chdir(tmp_path / "runs")
    again = sweeps.run(f"{downloaded}/spec.json", dir="again", **options)
    assert again.results.trials.configs == first.results.trials.configs
    assert (again.results.trials.predictions == first.results.trials.predictions).all()


def test_export_restores_files_that_were_lost(sweep, tmp_path):
    sweep("m_pca=12,20")
    export(tmp_path)
    shutil.rmtree(tmp_path / "artifacts")
    export(tmp_path)
    assert Seen(tmp_path).assert_agrees().model()


def test_mlflows_own_workspaces_are_honoured(sweep, tmp_path, monkeypatch):
    create_if_empty(TrackingUri(uri := uri_of(tmp_path)), Workspace(tmp_path))
    with closing(sqlite3.connect(tmp_path / "mlflow.db")) as connection:
        with connection:
            connection.execute("INSERT INTO workspaces (name) VALUES ('team-a')")
        monkeypatch.setenv("MLFLOW_ENABLE_WORKSPACES", "true")
        monkeypatch.setenv("MLFLOW_WORKSPACE", "team-a")
        monkeypatch.chdir(tmp_path)
        assert not sweep(dir=tmp_path / "runs", tracking=True, tracking_uri=uri).unsent
        where = connection.execute("SELECT workspace FROM runs JOIN experiments USING (experiment_id)").fetchall()
    assert where == [("team-a",)] * 2
    assert not (tmp_path / "mlruns").exists()


def test_unusual_stores_are_left_to_the_client(sweep, tmp_path, monkeypatch):
    arn = TrackingUri.choose("arn:aws:sagemaker:eu-west-1:0:mlflow-tracking-server/x", Workspace(tmp_path))
    assert (arn.scheme, arn.is_database) == ("arn", False)
    for refused in ("localhost:5000", "file:mlruns"):
        with pytest.raises(ValueError, match="not a database or a server"):
            TrackingUri.choose(refused, Workspace(tmp_path))
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    sweep("m_pca=12,20")
    export(tmp_path, uri=(uri := TrackingUri.choose((tmp_path / "mlruns").as_uri(), Workspace(tmp_path)).text))
    Seen(tmp_path, uri=uri).assert_agrees()


def test_a_user_id_without_a_name(monkeypatch):
    for name in ("LOGNAME", "USER", "LNAME", "USERNAME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("os.getuid", lambda: 54321)
    assert user_name() == "54321"


@pytest.mark.slow
def test_what_the_release_logged_is_taken_over_and_its_registered_model_stays(small, tmp_path):
    old, workspace = released_facesweep(tmp_path / "release"), tmp_path / "runs"
    np.savez(tmp_path / "faces.npz", images=small.images, labels=small.y)
    options = "--data", tmp_path / "faces.npz", "--name", "sweep", "--workers", 0, "--dir", workspace
    old("run", "m_pca=2,3", "m_lda=1", "split_seed=0:2", "run.report=false", *options)
    parent, children = logged_runs(client_of(workspace), "sweep")
    mlflow.set_tracking_uri(uri_of(workspace))
    mlflow.register_model(source := f"runs:/{parent.info.run_id}/model", "faces")
    client_of(workspace).create_model_version("faces", source)
    before = mlflow.pyfunc.load_model("models:/faces/1").predict(probes := small.images[::7, :, ::-1])

    workspace = shutil.move(workspace, tmp_path / "moved")
    export(workspace)
    seen = Seen(workspace).assert_agrees()
    assert {run.info.run_id for run in seen.runs} == {run.info.run_id for run in (parent, *children)}
    sweeps.run("sweep", ["m_pca=2,3,30", "m_lda=1,11"], dir=workspace, quiet=True)
    seen = Seen(workspace).assert_agrees()
    assert (len(seen.runs), seen.id) == (len(seen.current) + 1, parent.info.run_id)
    assert "flattered" not in seen.parent.data.tags["mlflow.note.content"]
    mlflow.register_model(source, "faces")
    versions = [mlflow.pyfunc.load_model(f"models:/faces/{number}").predict(probes) for number in (1, 2, 3)]
    assert [answers.equals(before) for answers in versions] == [True, True, False]
    assert versions[2].equals(seen.model().predict(probes))


def test_an_exported_study_is_current_and_never_merged(sweep, tmp_path):
    storage, search = f"sqlite:///{tmp_path}/optuna.db", ("m_pca=2:40", "search.sampler=random", "search.trials=4")
    optuna.create_study(study_name="sweep", storage=storage).optimize(lambda trial: trial.suggest_int("x", 0, 9), 2)
    first = sweep(*search).save_study(storage)
    first.set_user_attr("remark", "for the paper")
    result = sweep(*search, "split_seed=0:5")
    for _ in range(2):
        study = result.save_study(storage)
    assert (study.study_name, study.user_attrs["remark"]) == ("sweep (2)", "for the paper")
    assert sorted(trial.value for trial in study.trials) == sorted(result.configurations.accuracy)
    stored = {each.study_name: each for each in optuna.get_all_study_summaries(storage)}
    assert {name: each.user_attrs.get("facesweep.current") for name, each in stored.items()} == {
        "sweep": None,
        "sweep (2)": True,
        "sweep (2) (earlier 1)": False,
    }
    assert stored["sweep"].n_trials == 2
