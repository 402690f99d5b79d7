"""Running the real command, and reading back what it logged."""

import os
import socket
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil

import facecore
import sweeps

ROOT = Path(__file__).parents[1]
FACESWEEP = [sys.executable, "-P", "-m", "sweeps"]
MOODY = "tests.classifiers:Moody"
SAMPLERS = {"grid": [], "tpe": ["search.sampler=tpe", "search.trials=24", "search.batch=4"]}


def start(*arguments, cwd=None, env=None, prefix=()):
    return subprocess.Popen(
        [*prefix, *FACESWEEP, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {"PYTHONPATH": str(ROOT)} | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def finish(process, status=0):
    out, err = process.communicate(timeout=240)
    assert process.returncode == status, err
    assert "Traceback" not in err, err
    return subprocess.CompletedProcess(process.args, status, out, err)


def facesweep(*arguments, status=0, **options):
    return finish(start(*arguments, **options), status)


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return found


def wait_for_results(workspace):
    wait_for(lambda: list(Path(workspace).glob("sweeps/*/trials/*.npz")))


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def stopping(process):
    """Ends a server and its children with the block."""
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            for member in [*psutil.Process(process.pid).children(recursive=True), process]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        process.wait()


def small_faces():
    """Twelve of the bundled people at a quarter of the size: hard enough that configurations differ."""
    faces = facecore.load_dataset()
    noise = np.random.default_rng(0).normal(0, 45, (120, 14, 12))
    return facecore.load_dataset((faces.images[:120, ::4, ::4] + noise).clip(0, 255).astype(np.uint8), faces.y[:120])


def write_slow_spec(folder, nap=0.04):
    """A sweep of a few seconds, mostly asleep, with single models, ensembles and a user's classifier."""
    small_faces().save(folder / "faces.npz")
    (folder / "slow.toml").write_text(
        f"""
        [data]
        path = "faces.npz"
        [space]
        method = ["fisherfaces", "{MOODY}"]
        split_seed = [0, 1, 2, 3]
        m_pca = {{ min = 12, max = 33, step = 3 }}
        members = [1, 4]
        bagging = [false, true]
        n_neighbors = [1, 3, 5]
        nap = {nap}
        [run]
        report = false
        """
    )
    return folder / "slow.toml"


def predictions(workspace, name=None):
    """Everything that must not depend on how a sweep was run, in the order of its plan."""
    trials = sweeps.load(name, workspace).results.trials
    return [(config, row.tobytes()) for config, row in zip(trials.configs, trials.predictions, strict=True)]


def client_of(store):
    from mlflow import MlflowClient

    return MlflowClient(f"sqlite:///{store}/mlflow.db" if isinstance(store, Path) else store)


def logged_runs(client, experiment):
    """The parent run and its children, deleted ones too."""
    from mlflow.entities import ViewType

    experiment_id = client.get_experiment_by_name(experiment).experiment_id
    runs = client.search_runs([experiment_id], run_view_type=ViewType.ALL, max_results=50_000)
    (parent,) = [run for run in runs if "mlflow.parentRunId" not in run.data.tags]
    return parent, [run for run in runs if run is not parent]


def assert_logged_once(workspace, name, store=None, experiment=None):
    result, client = sweeps.load(name, workspace), client_of(store or workspace)
    parent, children = logged_runs(client, experiment or name)
    assert {run.info.status for run in (parent, *children)} == {"FINISHED"}
    assert max(Counter(str(sorted(run.data.params.items())) for run in children).values()) == 1
    assert sorted(run.data.metrics["accuracy"] for run in children) == sorted(result.configurations.accuracy)
    assert parent.data.metrics["corrected_accuracy"] == result.best.corrected_accuracy
    for run in children[:: max(1, len(children) // 30)]:
        assert len(client.get_metric_history(run.info.run_id, "seed_accuracy")) == len(result.results.trials.seeds)
        if run.info.artifact_uri.startswith("file:"):
            assert "confusion.csv" in [file.path for file in client.list_artifacts(run.info.run_id)]
