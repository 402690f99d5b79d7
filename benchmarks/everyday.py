"""Small sweeps, the other commands, and growth."""

import subprocess
import sys
from collections.abc import Iterator

import sweeps
from benchmarks import script
from benchmarks.headline import SURFACE, logged_surface, on_face_mat, run_script
from benchmarks.setting import FACESWEEP, Row, command, generated_set, median_command, public_set, seconds_of, text

_SORTING = """
import sys, time, mlflow
client = mlflow.MlflowClient(sys.argv[1])
ids, started = [client.get_experiment_by_name("bench").experiment_id], time.perf_counter()
client.search_runs(ids, order_by=["metrics.accuracy DESC"], max_results=1000)
print(time.perf_counter() - started)
"""


def small() -> Iterator[Row]:
    """Here start-up, the model, the report and logging are nearly all of our time."""
    axes = [f"{axis}={text(values)}" for axis, values in zip(("m_pca", "m_lda", "k"), script.SMALL, strict=True)]
    ours, (theirs, _) = median_command(*on_face_mat(*axes, "split_seed=0:1")).seconds, run_script("small")
    yield Row("120 trials, logged, with the report", f"{ours:.1f} s", f"the script {theirs:.1f} s", theirs / ours)


def commands() -> Iterator[Row]:
    """On `surface`, and `auto` with and without its race."""
    helping = seconds_of(lambda: subprocess.run([*FACESWEEP, "--help"], capture_output=True, check=True), 5)
    yield Row("`--help`", f"{helping:.2f} s", target="0.3 s")
    workspace = logged_surface()[1].workspace
    for what, arguments, target in (
        ("`results`", ["results"], "1.5 s"),
        ("`report`", ["report"], "2 s"),
        ("the finished sweep again", on_face_mat(*SURFACE), "2 s"),
    ):
        yield Row(f"{what}, on `surface`", f"{command(*arguments, workspace=workspace).seconds:.1f} s", target=target)
    sorting = float(subprocess.check_output([sys.executable, "-c", _SORTING, f"sqlite:///{workspace}/mlflow.db"]))
    yield Row("its best 1,000 runs through `MlflowClient`", f"{sorting:.1f} s", target="1 s")
    raced, whole = (
        command("run", "auto", "--data", public_set("face.mat"), *race) for race in ([], ["search.race=false"])
    )
    found = [f"{timing.seconds:.1f} s, {sweeps.load(dir=timing.workspace).best.score:.1%}" for timing in (raced, whole)]
    yield Row(
        "`auto` on face.mat, and its winner's mean", found[0], f"without the race {found[1]}", whole[0] / raced[0]
    )


def ui() -> Iterator[Row]:
    """It needs Chromium."""
    from benchmarks.ui import measure

    yield Row("MLflow's UI, 19,890 runs sorted", f"{measure(logged_surface()[1].workspace):.1f} s", target="3 s")


def images() -> Iterator[Row]:
    """Reading a folder of photographs."""
    from benchmarks.loading import IMAGES, measure

    ours, theirs = measure()
    peer = f"a Pillow loop {theirs:.1f} s"
    yield Row(f"reading {IMAGES:,} colour JPEGs of 250×250", f"{ours:.1f} s", peer, theirs / ours, "1.5×")


def growth() -> Iterator[Row]:
    """More trials, and more images."""
    base, tenfold = logged_surface()[1], command(*on_face_mat(*SURFACE, "shrinkage=0:0.45:0.05"))
    yield Row("`surface`, logged: the driver's memory", f"{base.driver_bytes / 1e9:.2f} GB", target="1.5 GB")
    ours = f"{tenfold.seconds / base.seconds:.1f} times as long, {tenfold.driver_bytes / 1e9:.2f} GB in the driver"
    yield Row("ten times `surface`, logged", ours, target="11 times, 2 GB")
    space = ["m_pca=100,200,400", "m_lda=25,50,100", "k=1,3", "metric=euclidean,cosine", "split_seed=0:1"]
    many = command("run", "--data", generated_set(1680, 13_233, 62, 47), *space)
    ours = f"{many.seconds:.0f} s, {many.total_bytes / 1e9:.1f} GB"
    yield Row("72 trials on 13,233 generated images of 62×47", ours, target="8 GB")


def study() -> Iterator[Row]:
    """The published study, on its own data."""
    yield Row("`study`", f"{command('study', '--data', public_set('face.mat')).seconds:.0f} s", target="90 s")
