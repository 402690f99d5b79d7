import csv
import io
import json
import os
import pty
import resource
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import facecore
from sweeps.cli import main
from tests.commands import FACESWEEP, MOODY, assert_logged_once, client_of, facesweep, logged_runs

NAMES = ["<b>x</b>", "=1+1", "a/b", 'say "hi", twice', "Zoë", "李"]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    return folder / "facesweep-runs", facesweep("run", cwd=folder)


@pytest.fixture
def cli(capsys):
    def call(*arguments, status=0):
        assert main(list(map(str, arguments))) == status
        return capsys.readouterr()

    return call


def test_the_demo_runs_on_ray_and_logs_everything(demo):
    workspace, done = demo
    assert "Ray actor" in done.stderr
    assert "facesweep results demo" in done.stderr
    assert done.stdout.lstrip().startswith("Corrected accuracy 9")
    assert_logged_once(workspace, "demo")


def test_results_and_best(demo, cli):
    workspace = "--dir", demo[0]
    configurations = list(csv.DictReader(io.StringIO(cli("results", "--format", "csv", *workspace).out)))
    trials = json.loads(cli("results", *workspace, "demo", "--trials", "--format", "json").out)
    assert len(trials) == 10 * len(configurations) == 5040
    shared = {"method", "m_pca", "m_lda", "k", "accuracy", "fit_seconds", "predict_seconds"}
    assert shared | {"accuracy_std"} <= set(configurations[0])
    assert shared | {"split_seed"} <= set(trials[0])
    assert len(cli("results", "--top", 3, *workspace).out.splitlines()) == 4
    best = json.loads(cli("best", "--format", "json", *workspace).out)
    assert best["accuracy"] == float(configurations[0]["accuracy"])
    assert best["interval"][0] < best["corrected_accuracy"] < best["accuracy"]
    assert best["params"] in best["tied"]
    assert cli("report", *workspace).out.strip().endswith("report.html")


def test_predict_names_people_in_files_of_another_size(demo, cli, tmp_path):
    faces = facecore.load_dataset()
    Image.fromarray(faces.images[37]).resize((92, 112)).convert("RGB").save(tmp_path / "known.jpg")
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (56, 46), np.uint8)).save(tmp_path / "noise.png")
    files = tmp_path / "known.jpg", tmp_path / "noise.png"
    known, noise = json.loads(
        cli("predict", "demo", *files, "--threshold", 0.8, "--format", "json", "--dir", demo[0]).out
    )
    assert (known["person"], known["nearest"], noise["person"]) == (str(faces.y[37]), faces.sources[37], "unknown")


def test_the_mlflow_model_loads_in_a_new_process(demo):
    parent, _ = logged_runs(client_of(demo[0]), "demo")
    program = f"""
import mlflow, facecore
mlflow.set_tracking_uri("sqlite:///{demo[0]}/mlflow.db")
faces = facecore.load_dataset()
named = mlflow.pyfunc.load_model("runs:/{parent.info.run_id}/model").predict(faces.images[::10])
assert named.person.tolist() == faces.y[::10].astype(str).tolist()
"""
    subprocess.run([sys.executable, "-c", program], check=True, cwd=demo[0])


def test_axes_without_a_spec_stand_alone(cli):
    assert "sweep-digits: digits" in (said := cli("run", "k=1,3", "--data", "digits", "--dry-run").out)
    assert "2 configurations (grid)" in said


def test_a_dry_run_writes_nothing(cli, tmp_path):
    said = cli(
        "run", "--dry-run", "demo", "method=fisherfaces", "m_pca=40,300", "--dir", tmp_path / "runs", "m_lda=5"
    ).out
    assert "8 configurations (grid) × 10 seeds = 80 trials" in said
    assert "Left out 8 configurations: m_pca can be at most 279" in said
    assert "Expected disk use" in said
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "nothing.toml"], "no spec file nothing.toml"),
        (["run", "autto"], "Did you mean auto"),
        (["run", "k=0"], "k = 0 is not allowed"),
        (["run", "k=1,", "3"], "no spec file 3"),
        (["run", "--data", "nowhere"], "nowhere"),
        (["run", "--tracking-uri", "./mlruns"], "not a database or a server"),
        (["run", "--workers", "0", "--address", "127.0.0.1:1"], "forbids Ray"),
        (["results"], "There is no sweep in"),
        (["ui"], "There is no"),
    ],
)
def test_bad_input_is_status_2_and_one_message(cli, tmp_path, arguments, message):
    said = cli(*arguments, "--dir", tmp_path, status=2)
    assert message in said.err
    assert said.out == ""


def test_failed_trials_are_status_1(cli, small, tmp_path):
    small.save(tmp_path / "faces.npz")
    (tmp_path / "mood").write_text("raise")
    space = f"method={MOODY}", "m_pca=9", "scale=none", "n_neighbors=1,5", f"mood={tmp_path}/mood"
    said = cli(
        "run", *space, "--data", tmp_path / "faces.npz", "--workers", 0, "--dir", tmp_path, "--name", "a", status=1
    )
    assert "10 trials failed" in said.err
    assert "RuntimeError: not today" in said.err
    parent, children = logged_runs(client_of(tmp_path), "a")
    assert sorted(run.info.status for run in (parent, *children)) == ["FAILED", "FAILED", "FINISHED"]


def test_inspect(cli, small, tmp_path):
    for number, (image, person) in enumerate(zip(small.images[:30], small.y, strict=False)):
        (tmp_path / f"faces/s{person}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(tmp_path / f"faces/s{person}/{number}.png")
    (tmp_path / "faces/Thumbs.db").write_bytes(b"x")
    said = cli("inspect", tmp_path / "faces", "--size", "7x6", "--dir", tmp_path).out
    for fact in (
        "30 images of 3 people, 10 each",
        "7×6",
        "s2 (10)",
        "m_pca up to 20; 18 for",
        "m_lda up to 2",
        "Thumbs.db",
    ):
        assert fact in said
    assert Image.open(tmp_path / "inspect/faces.png").width > 60


def test_names_stay_text_in_csv_files_and_mlflow(sweep, small, cli, tmp_path):
    sweep(data=(small.images[:60], np.repeat(NAMES, 10)), tracking=True)
    client = client_of(tmp_path)
    path = client.download_artifacts(logged_runs(client, "sweep")[1][0].info.run_id, "confusion.csv", str(tmp_path))
    with open(path, encoding="utf-8", newline="") as stream:  # noqa: PTH123
        assert {row["true"] for row in csv.DictReader(stream)} == {"'=1+1", *NAMES} - {"=1+1"}
    Image.fromarray(small.images[10]).save(tmp_path / "probe.png")
    assert ",'=1+1," in cli("predict", tmp_path / "probe.png", "--format", "csv", "--dir", tmp_path).out


def test_a_terminal_gets_a_progress_bar(tmp_path):
    ours, theirs = pty.openpty()
    command = [*FACESWEEP, "run", "run.report=false", "--workers", "0", "--no-tracking", "--dir", str(tmp_path)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=theirs, env=os.environ | {"TERM": "xterm"})
    os.close(theirs)
    shown = b""
    while b"All results" not in shown:
        shown += os.read(ours, 65536)
    assert process.wait() == 0
    assert "━" in shown.decode()
    assert b" left" in shown


def test_under_a_memory_cap_a_large_grid_is_refused(tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2 * 2**30, 2 * 2**30))

    command = [*FACESWEEP, "run", "m_pca=40:240", "m_lda=1:39", "split_seed=0:1999", "--dir", str(tmp_path)]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap)
    assert done.returncode == 2
    assert "of memory" in done.stderr
    assert "fewer configurations" in done.stderr


def test_help_and_reading_import_nothing_heavy(demo):
    for arguments, unwanted in (
        (["--help"], "numpy"),
        (["best", "--dir", str(demo[0])], "pandas mlflow ray sklearn scipy"),
    ):
        imports = subprocess.run(
            [sys.executable, "-X", "importtime", *FACESWEEP[1:], *arguments], capture_output=True, text=True
        )
        assert not {line.rpartition("|")[2].strip() for line in imports.stderr.splitlines()} & set(unwanted.split())
