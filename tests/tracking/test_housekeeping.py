"""`list`, `delete`, `run NAME`, and who can read a workspace."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import mlflow
import numpy as np
import pytest
from PIL import Image
from sklearn.neighbors import NearestCentroid

import sweeps
from facecore import InputError
from sweeps.cli import main
from sweeps.console import Console
from sweeps.phases.preparation import prepare
from sweeps.spec.request import read_request
from tests.commands import client_of
from tests.tracking.logged import Seen, export, uri_of
from tracking.housekeeping.listing import disk_bytes
from tracking.store.workspace import Workspace
from tracking.store.writer import exclusively

QUICK = ["split_seed=0:1", "--workers", "0", "--no-tracking"]


@pytest.fixture
def command(capsys):
    def run(*words, status=0):
        capsys.readouterr()
        assert main(list(map(str, words))) == status, capsys.readouterr().err
        return capsys.readouterr()

    return run


@pytest.fixture
def home(small, monkeypatch):
    """A working folder that everyone can reach, unlike pytest's, with photos/ of people called Zebulon-N."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o755)
        monkeypatch.chdir(scratch)
        umask = os.umask(0o022)
        for number, (image, person) in enumerate(zip(small.images[:50], small.y, strict=False)):
            Path(f"photos/Zebulon-{person}").mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(f"photos/Zebulon-{person}/{number}.png")
        yield Path(scratch).resolve()
        os.umask(umask)


def files_in(folder):
    return [path for path in Path(folder).rglob("*") if path.is_file()]


def test_deleting_the_last_sweep_leaves_no_face_and_no_name(command, home):
    workspace = home / "facesweep-runs"
    command("inspect", "photos")
    command("run", "features=pixels,lbp", "m_pca=9", "--data", "photos", "--name", "a", *QUICK)
    command("run", "m_pca=9", "run.report=false", "--data", "photos", "--name", "b", *QUICK)
    for name in "ab":
        export(workspace, name)
    seen = Seen(workspace, "a")
    seen.client.set_tag(seen.id, "remark", "Zebulon-1 is often missed")
    seen.client.delete_run(seen.children[0].info.run_id)

    rows = json.loads(command("list", "--format", "json").out)
    assert [(row["name"], row["state"], row["data"], row["trials"]) for row in rows] == [
        ("a", "finished", "photos", 4),
        ("b", "finished", "photos", 2),
    ]
    assert rows[0]["best"] == seen.result.best.corrected_accuracy
    assert sum(row["disk_bytes"] for row in rows) == pytest.approx(disk_bytes([workspace]), rel=0.05)
    assert "corrected accuracy" in command("list").out

    assert "3 MLflow runs and 0 data sets" in command("delete", "a").out
    assert Seen(workspace, "b").assert_agrees().model()
    assert client_of(workspace).get_experiment_by_name("a") is None
    assert "1 data set " in command("delete", "b").out
    left = {path.name for path in files_in(workspace) if path.stat().st_size}
    assert left == {".gitignore", "workspace-id", "mlflow.db"}
    assert b"Zebulon" not in (workspace / "mlflow.db").read_bytes()
    assert not client_of(workspace).search_logged_models(["0", "1", "2"])
    assert json.loads(command("list", "--format", "json").out) == []


def test_delete_refuses_a_running_sweep_and_a_registered_model(command, sweep, tmp_path):
    folder, _ = sweep().results.folder, sweep(name="other")
    export(tmp_path)
    assert "Did you mean" in command("delete", "other", "swep", "--dir", tmp_path, status=2).err
    with exclusively(folder):
        assert "is running" in command("delete", "other", "sweep", "--dir", tmp_path, status=2).err
    seen = Seen(tmp_path)
    mlflow.register_model(f"runs:/{seen.id}/model", "faces")
    assert "faces/1" in command("delete", "other", "sweep", "--dir", tmp_path, status=2).err
    assert folder.workspace.names() == ["sweep", "other"]
    seen.client.delete_model_version("faces", "1")
    command("delete", "other", "sweep", "--dir", tmp_path)
    assert folder.workspace.names() == []


def test_delete_says_what_remains_outside_and_spares_the_users_files(command, sweep, tmp_path):
    sweep(dir=(workspace := tmp_path / "project"))
    export(workspace, uri=uri_of(tmp_path), faces=True)
    for theirs in (mine := [workspace / "datasets/yale.npz", workspace / "artifacts/sweep/notes.txt"]):
        theirs.write_text("mine")
    assert f"{uri_of(tmp_path)} still has the runs" in command("delete", "sweep", "--dir", workspace).out
    assert {path for path in files_in(workspace) if path.parent != workspace} == set(mine)


def test_a_comparison_is_run_again_listed_and_deleted_by_its_name(command, home):
    command("run", "m_pca=9", "data.train=3,5", "run.report=false", "--data", "photos", "--name", "table", *QUICK)
    os.chdir("photos")
    workspace = ["--dir", home / "facesweep-runs"]
    command("run", "table", "k=1,3", "--no-tracking", *workspace)
    rows = json.loads(command("list", "--format", "json", *workspace).out)
    assert [(row["comparison"], row["trials"]) for row in rows] == [("table", 4)] * 2
    command("delete", "table", *workspace)
    assert [path for path in files_in(workspace[1]) if path.parent != workspace[1]] == []


def test_run_name_repeats_a_spec_from_anywhere_and_without_its_source(command, home):
    command("run", "m_pca=9", "run.report=false", "data.folds=2", "--size=10x8", "--data=photos", "--name=a", *QUICK)
    os.chdir("facesweep-runs")
    assert "Nothing was left" in command("run", "a", "--dir", ".", "--no-tracking").err
    shutil.rmtree(home / "photos")
    assert "Computed 2 trials" in command("run", "a", "m_pca=9,12", "--dir", ".", "--no-tracking").err
    command("run", "a", "k=3", "--name", "b", "--dir", ".", "--no-tracking")
    assert sweeps.load("b", ".").trials[["m_pca", "k"]].drop_duplicates().shape == (2, 2)
    assert "Did you mean" in command("run", "aa", "--dir", ".", status=2).err


def test_run_name_repeats_a_class_and_data_from_python(sweep, command, tmp_path):
    class Mine(NearestCentroid):
        pass

    sweep("m_pca=9", spec={"space": {"method": Mine}})
    assert "Computed 3 trials" in command("run", "sweep", "m_pca=9,12", "--dir", tmp_path, "--no-tracking").err


@pytest.mark.parametrize(("closed", "is_private"), [(None, False), ("photos", True), ("photos/Zebulon-2/11.png", True)])
def test_faces_are_no_more_readable_than_their_source_and_git_ignores_them(command, home, closed, is_private):
    if closed:
        Path(closed).chmod(0o700)
    subprocess.run(["git", "init", "-q"], check=True)
    command("inspect", "photos")
    report = f"run.report={str(closed == 'photos').lower()}"
    command("run", "features=lbp", "m_pca=9", report, "--data", "photos", "--name", "sweep", *QUICK)
    export(workspace := home / "facesweep-runs")
    command("fit", "sweep", "--out", "model.npz")
    holding = [path for path in files_in(workspace) if path.suffix in (".npz", ".png", ".html", ".csv")]
    assert {"datasets", "features", "inspect", "sweeps", "artifacts"} == {
        path.relative_to(workspace).parts[0] for path in holding
    }
    assert {path.stat().st_mode & 0o077 for path in (*holding, Path("model.npz"))} == {0 if is_private else 0o044}
    offered = subprocess.run(["git", "status", "--porcelain"], capture_output=True, text=True, check=True).stdout
    assert offered.split() == ["??", "model.npz", "??", "photos/"]


def test_data_from_memory_is_kept_to_its_owner(sweep, home):
    sweep(dir=home / "runs")
    assert not np.any([path.stat().st_mode & 0o077 for path in (home / "runs").rglob("*.npz")])


def test_the_expected_disk_use_counts_the_features_that_are_not_yet_stored(sweep, small, tmp_path):
    axes = ["features=gabor,lbp", "directions=8,16", "m_pca=20", "split_seed=0:2", "run.report=false"]

    def expected():
        return prepare(read_request({}, axes), small, "sweep", Workspace(tmp_path), Console(True)).disk_bytes(False)[0]

    before = expected()
    sweep(*axes)
    assert before == pytest.approx(disk_bytes([tmp_path]), rel=0.3)
    assert expected() < before / 3


def test_a_comparisons_name_is_explained_where_one_sweep_is_needed(sweep, tmp_path):
    sweep("data.train=3,4", "method=centroid", name="table")
    with pytest.raises(InputError, match=r"is a comparison.*facesweep compare table"):
        sweeps.load("table", tmp_path)
