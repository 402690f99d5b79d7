"""The main workloads on face.mat, as whole commands."""

import subprocess
import sys
from collections.abc import Iterable, Iterator
from functools import cache, partial

import sweeps
from benchmarks import peers
from benchmarks.setting import (
    FACESWEEP,
    SCRATCH,
    Row,
    Timing,
    command,
    median_command,
    public_set,
    seconds_of,
    text,
)

SURFACE_AXES = range(52, 311, 2), range(1, 52), (1, 3, 5)
SURFACE_TRIALS = 198_900
SMALL_AXES = [60, 120, 180, 240], [10, 20, 30, 40, 50], [1, 3, 5]  # on two seeds: 120 trials
_SORTING = """
import sys, time, mlflow
client = mlflow.MlflowClient(sys.argv[1])
ids, started = [client.get_experiment_by_name("bench").experiment_id], time.perf_counter()
client.search_runs(ids, order_by=["metrics.accuracy DESC"], max_results=int(sys.argv[2]))
print(time.perf_counter() - started)
"""


def sweep_of(*overrides: str) -> list[object]:
    (empty := SCRATCH / "bench.toml").touch()
    return ["run", empty, "--data", public_set("face.mat"), *overrides]


def grid_of(*axes: Iterable[int]) -> list[str]:
    return [f"{name}={text(values)}" for name, values in zip(("m_pca", "m_lda", "k"), axes, strict=True)]


@cache
def logged_surface() -> Timing:
    return median_command(*sweep_of(*grid_of(*SURFACE_AXES)))


def surface() -> Iterator[Row]:
    data, arguments = public_set("face.mat"), sweep_of(*grid_of(*SURFACE_AXES))
    first = command(*arguments, env={"XDG_CACHE_HOME": str(SCRATCH / "empty-cache")})
    logged, loop = logged_surface(), peers.tuned_loop(data, *SURFACE_AXES, seeds=10, every=5)
    peer = f"tuned loop {loop:.0f} s"
    yield Row("surface, logged", f"{logged.seconds:.1f} s", peer, loop / logged.seconds, "10×")
    yield Row("  the first on a machine", f"{first.seconds:.1f} s", peer, loop / first.seconds)
    yield Row("  driver's memory", f"{logged.driver_bytes / 1e9:.2f} GB", target="1.5 GB")
    bare = median_command(*arguments, "--no-tracking")
    yield Row("surface, --no-tracking", f"{bare.seconds:.1f} s", peer, loop / bare.seconds, "15×")
    api = partial(sweeps.run, {}, grid_of(*SURFACE_AXES), data=data, dir=SCRATCH / "api", quiet=True)
    yield Row("surface, logged, sweeps.run", f"{(seconds := seconds_of(api)):.1f} s", peer, loop / seconds)


def slow_peers() -> Iterator[Row]:
    data, rate = public_set("face.mat"), SURFACE_TRIALS / logged_surface().seconds
    theirs = 120 / seconds_of(lambda: peers.grid_search(data, *SMALL_AXES, seeds=2, cached=False))
    yield Row("surface, logged", f"{rate:,.0f} trials/s", f"GridSearchCV {theirs:.1f}/s", rate / theirs)
    theirs = peers.ray_tune_with_mlflow(data, *SMALL_AXES, seeds=2)
    yield Row("surface, logged", f"{rate:,.0f} trials/s", f"Ray Tune, MLflow {theirs:.1f}/s", rate / theirs, "1,000×")


def randomness() -> Iterator[Row]:
    data, members = public_set("face.mat"), 22_500
    space = ["m_pca=60:200:10", "randomness=0.1:1:0.1", "members=1:30", "split_seed=0:4"]
    theirs = peers.bagging_on_a_ready_pca(data, range(60, 201, 20))
    peer = f"BaggingClassifier {theirs:,.0f}/s"
    whole = command(*sweep_of(*space)).seconds
    yield Row(
        "randomness, logged", f"{whole:.1f} s, {members / whole:,.0f} members/s", peer, members / whole / theirs, "8×"
    )
    bare = ["run.report=false", "--no-tracking", "--workers", "2"]
    start_up = command(*sweep_of("m_pca=60", "split_seed=0:1", *bare)).seconds
    rate = members / (command(*sweep_of(*space, *bare)).seconds - start_up)
    yield Row("  start-up aside", f"{rate:,.0f} members/s", peer, rate / theirs, "10×")
    theirs = peers.bagged_pipeline(data, [70, 110, 150])
    rate = 1500 / command(*sweep_of("m_pca=60:150:10", "bagging=true", "members=1:30", "split_seed=0:4")).seconds
    yield Row("bagged, logged", f"{rate:,.0f} members/s", f"bagged pipeline {theirs:.1f}/s", rate / theirs, "10×")


def tpe() -> Iterator[Row]:
    space = ["m_pca=52:310", "m_lda=1:51", "k=1,3,5", "shrinkage=0:1", "search.sampler=tpe", "search.trials=300"]
    ours = median_command(*sweep_of(*space)).seconds
    theirs = 300 / peers.optuna_with_client(public_set("face.mat"), (52, 310), 51, seeds=10, configurations=20)
    yield Row("tpe, logged", f"{ours:.1f} s", f"Optuna, client {theirs:.0f} s", theirs / ours, "25×")


def logging() -> Iterator[Row]:
    results = sweeps.load(dir=logged_surface().workspace).results
    export = command("export", "--tracking-uri", f"sqlite:///{SCRATCH}/bulk.db", workspace=logged_surface().workspace)
    ours, (client, experiment), trials = len(results.ranking) / export.seconds, peers.new_store(), results.trials
    runs = [
        (trials.configs[row].params(), trials.accuracy()[row].tolist(), trials.confusion(row, range(10)).dense(52))
        for row in results.ranking[::100]
    ]
    theirs = len(runs) / seconds_of(lambda: [peers.log_with_client(client, experiment, *run) for run in runs])
    yield Row(
        "bulk logging, the whole export command",
        f"{ours:,.0f} runs/s",
        f"MLflow's client {theirs:.0f}/s",
        ours / theirs,
        "50×",
    )
    # In a new process, as a user would: here the garbage collector would also walk all that is loaded.
    uri = f"sqlite:///{results.folder.workspace.database}"
    for size in (100, 1000):
        sorting = float(subprocess.check_output([sys.executable, "-c", _SORTING, uri, str(size)]))
        yield Row(f"the best {size:,} of 19,890 runs by the client", f"{sorting:.2f} s", target="1 s")


def small() -> Iterator[Row]:
    data = public_set("face.mat")
    ours = median_command(*sweep_of(*grid_of(*SMALL_AXES), "split_seed=0:1")).seconds
    call = f"grid_search(Path({str(data)!r}), *{SMALL_AXES}, seeds=2, cached=True)"
    script = f"from pathlib import Path; from benchmarks.peers import grid_search; {call}"
    theirs = seconds_of(lambda: subprocess.run([sys.executable, "-c", script], check=True), 3)
    yield Row("120 trials, logged", f"{ours:.1f} s", f"cached GridSearchCV script {theirs:.1f} s", theirs / ours, "1×")


def commands() -> Iterator[Row]:
    helping = seconds_of(lambda: subprocess.run([*FACESWEEP, "--help"], capture_output=True, check=True), 5)
    yield Row("--help", f"{helping:.2f} s", target="0.3 s")
    again = sweep_of(*grid_of(*SURFACE_AXES))
    for what, arguments, target in (
        ("results", ["results"], "1.5 s"),
        ("best", ["best"], "1.5 s"),
        ("report", ["report"], "2 s after loading"),
        ("a finished sweep again", again, "2 s"),
    ):
        seconds = median_command(*arguments, workspace=logged_surface().workspace).seconds
        yield Row(f"{what}, on surface", f"{seconds:.2f} s", target=target)
    (empty := SCRATCH / "auto").mkdir()
    auto = command("run", "auto", "--data", public_set("face.mat"), workspace=empty)
    yield Row("auto", f"{auto.seconds:.0f} s", target="60 s")
    yield Row("study", f"{command('study', '--data', public_set('face.mat')).seconds:.0f} s", target="90 s")


def ui() -> Iterator[Row]:
    from benchmarks.ui import measure

    yield Row("MLflow's UI, 19,890 runs sorted", f"{measure(logged_surface().workspace):.1f} s", target="3 s")


def images() -> Iterator[Row]:
    from benchmarks.loading import measure

    ours, theirs = measure()
    yield Row("10,000 colour JPEGs of 250×250", f"{ours:.1f} s", f"Pillow loop {theirs:.1f} s", theirs / ours, "1.5×")
