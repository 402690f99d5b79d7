"""The main workloads as whole commands, each beside the NumPy script as a whole command."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np

import facecore
import sweeps
from benchmarks import script
from benchmarks.setting import SCRATCH, Row, Timing, command, faces_of, median_command, public_set, seconds_of, text

SURFACE = [f"{axis}={text(values)}" for axis, values in zip(("m_pca", "m_lda", "k"), script.SURFACE, strict=True)]
SURFACE_TRIALS, SURFACE_RUNS = 198_900, 19_890
_RANDOMNESS = ["m_pca=60:200:10", "randomness=0.1:1:0.1", "members=1:30", "split_seed=0:4"]
_TPE = ["m_pca=52:310", "m_lda=1:51", "k=1,3,5", "shrinkage=0:1", "search.sampler=tpe", "search.trials=300"]


def on_face_mat(*overrides: str) -> list[object]:
    """The arguments of `facesweep run`."""
    return ["run", "--data", public_set("face.mat"), "--name", "bench", *overrides]


@cache
def _splits() -> Path:
    faces = faces_of(public_set("face.mat"))
    is_train = [np.isin(np.arange(len(faces.y)), facecore.split(faces.y, 0.7, seed).train) for seed in range(10)]
    np.savez(path := SCRATCH / "splits.npz", X=faces.values, y=faces.codes, is_train=is_train)
    return path


def run_script(workload: str, *arguments: object) -> tuple[float, float]:
    """The script's seconds, and the best mean accuracy that it found."""
    words, printed = [sys.executable, "-P", script.__file__, workload, *map(str, (_splits(), *arguments))], []
    return seconds_of(lambda: printed.append(subprocess.check_output(words))), float(printed[0])


@cache
def _empty_store() -> Path:
    from mlflow import MlflowClient

    MlflowClient(f"sqlite:///{SCRATCH}/empty.db").search_experiments()
    return SCRATCH / "empty.db"


def new_store() -> Path:
    """An MLflow database with its tables made, as we also keep one."""
    return Path(shutil.copy(_empty_store(), tempfile.mkdtemp(dir=SCRATCH)))


@cache
def logged_surface() -> tuple[Timing, Timing]:
    """The first run on a machine, which compiles the search and makes MLflow's tables; and the median of three more."""
    return command(*on_face_mat(*SURFACE)), median_command(*on_face_mat(*SURFACE))


def surface() -> Iterator[Row]:
    """Logged and not, through the command and through Python."""
    (first, logged), (theirs, best) = logged_surface(), run_script("surface")
    if not np.isclose(best, ours := sweeps.load(dir=logged.workspace).best.accuracy):
        raise SystemExit(f"The script's best accuracy is {best}, and ours {ours}.")
    peer, bare = f"the script {theirs:.1f} s", median_command(*on_face_mat(*SURFACE), "--no-tracking")
    api = partial(sweeps.run, {}, SURFACE, data=public_set("face.mat"), dir=SCRATCH / "api", quiet=True)
    for what, seconds, target in (
        ("`surface`, every run logged", logged.seconds, "4×"),
        ("the same, first on a machine", first.seconds, ""),
        ("the same, through `sweeps.run`", seconds_of(api), ""),
        ("`surface`, `--no-tracking`", bare.seconds, "6×"),
    ):
        yield Row(what, f"{seconds:.1f} s", peer, theirs / seconds, target)


def randomness() -> Iterator[Row]:
    """Random-subspace ensembles."""
    ours, (theirs, _) = command(*on_face_mat(*_RANDOMNESS)).seconds, run_script("randomness")
    yield Row("`randomness`, logged", f"{ours:.1f} s", f"the script {theirs:.1f} s", theirs / ours, "5×")


def tpe() -> Iterator[Row]:
    """Both sides log every configuration."""
    ours, (theirs, _) = median_command(*on_face_mat(*_TPE)).seconds, run_script("tpe", new_store())
    peer = f"Optuna on the script, with MLflow's client {theirs:.1f} s"
    yield Row("`tpe`, logged", f"{ours:.1f} s", peer, theirs / ours, "3×")


def large() -> Iterator[Row]:
    """`auto` on LFW, which races."""
    timing = command("run", "auto", "--data", public_set("LFW_62x47.npz"))
    result = sweeps.load(dir=timing.workspace)
    ours = f"{timing.seconds:.0f} s, {timing.total_bytes / 1e9:.1f} GB"
    yield Row("`large`, logged, with the model and the report", ours, target="300 s, 6 GB")
    found = f"{len(result.trials):,} trials, corrected accuracy {result.best.corrected:.1%}"
    yield Row("the same", found)


def export() -> Iterator[Row]:
    """Into a new database, beside MLflow's client on a spread sample of the runs."""
    from mlflow import MlflowClient

    workspace = logged_surface()[1].workspace
    stores = [f"sqlite:///{new_store()}" for _ in range(3)]
    ours = SURFACE_RUNS / np.median(
        [command("export", "--tracking-uri", uri, workspace=workspace)[0] for uri in stores]
    )
    results, client = sweeps.load(dir=workspace).results, MlflowClient(f"sqlite:///{new_store()}")
    trials, experiment = results.trials, client.create_experiment("peer", str(SCRATCH / "peer"))
    runs = [
        (trials.configs[row].params(), trials.score()[row].tolist(), trials.confusion(row, range(10)).dense(52))
        for row in results.ranking[::200]
    ]
    theirs = len(runs) / seconds_of(lambda: [script.log_with_client(client, experiment, *run) for run in runs])
    peer = f"MLflow's client {theirs:.0f} runs/s"
    yield Row("`export` of `surface`", f"{ours:,.0f} runs/s", peer, ours / theirs, "7,000 runs/s")
