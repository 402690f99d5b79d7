"""A good guest in a notebook or a service."""

import errno
import fcntl
import os
import subprocess
import sys

import pytest

from facecore.errors import InputError
from sweeps.execution.ray_driver import RayDriver
from sweeps.execution.session import shared_session, sharing_ray
from tests.commands import ROOT, facesweep, predictions

HOST = """
import logging, os, signal, sys, threading, warnings
from concurrent.futures import ThreadPoolExecutor
import matplotlib, psutil, scipy.linalg, threadpoolctl
import sweeps
from tests.commands import small_faces, predictions

def state():
    return {
        "environment": dict(os.environ),
        "hooks": (sys.excepthook, sys.unraisablehook, sys.breakpointhook, threading.excepthook, sys.stdout, sys.stderr),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "threads": {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()},
        "matplotlib": repr(matplotlib.rcParams),
        "warnings ignored": ("ignore", None, Warning, None, 0) in warnings.filters,
        "logging": (logging.root.level, list(logging.root.handlers)),
        "path": (list(sys.path), os.getcwd()),
        "children": psutil.Process().children(recursive=True),
    }

def run(name, workers, *more):
    space = ["m_pca=10:30:5", "k=1,3", "split_seed=0:2", *more]
    return sweeps.run({}, space, data=faces, name=name, dir=sys.argv[1], workers=workers, quiet=True)

faces = small_faces()
threadpoolctl.threadpool_limits(2)
matplotlib.rcParams["font.size"] = 31
before = state()
with ThreadPoolExecutor(4) as threads:
    plans = [("a", 1), ("b", 1), ("c", 0), ("d", 0, "search.sampler=qmc", "search.trials=6")]
    results = [future.result() for future in [threads.submit(run, *plan) for plan in plans]]
assert not any(result.failed or result.unsent for result in results)
assert predictions(sys.argv[1], "a") == predictions(sys.argv[1], "b") == predictions(sys.argv[1], "c")
for key, after in state().items():
    assert after == before[key], (key, after.items() ^ before[key].items() if isinstance(after, dict) else after)
assert not {"ray", "mlflow"} & set(sys.modules)
"""


@pytest.mark.slow
def test_sweeps_on_several_threads_finish_and_leave_the_caller_as_it_was(tmp_path):
    environment = {name: os.environ[name] for name in ("PATH", "HOME")}
    done = subprocess.run(
        [sys.executable, "-c", HOST, tmp_path], cwd=ROOT, env=environment, capture_output=True, text=True, timeout=200
    )
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


def test_a_ray_that_is_down_is_never_started_by_a_call():
    with pytest.raises(InputError, match="Ray was shut down"):
        RayDriver()
    assert not sys.modules["ray"].is_initialized()


@pytest.mark.slow
def test_sweeps_can_share_one_ray_and_its_actors(sweep, tmp_path):
    space = "method=tests.faults.stubborn:Stubborn", "m_pca=9", f"log={tmp_path}/log"
    with sharing_ray():
        sweep(*space, name="a", workers=1)
        sweep(*space, name="b", workers=1)
        assert shared_session(None).is_up()
    assert predictions(tmp_path, "a") == predictions(tmp_path, "b")
    assert len(set((tmp_path / "log").read_text().split()) - {"1", str(os.getpid())}) == 1


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_folder_without_locks(sweep, monkeypatch, number):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(fcntl, "flock", refuse)
    with pytest.raises(InputError, match="file system without locks"):
        sweep()


def test_closed_streams(sweep, tmp_path):
    sweep()
    closed = {number: ["sh", "-c", f'exec "$@" {number}>&-', "sh"] for number in (1, 2)}
    assert "Standard output is closed" in facesweep("best", "--dir", tmp_path, prefix=closed[1], status=2).stderr
    assert "accuracy" in facesweep("best", "--dir", tmp_path, prefix=closed[2]).stdout
