"""Things that die on one machine, with real processes."""

import os
import random
import shutil
import signal
import subprocess
import urllib.request

import psutil
import pytest

import sweeps
from tests.commands import (
    MOODY,
    client_of,
    facesweep,
    finish,
    free_port,
    is_alive,
    logged_runs,
    start,
    stopping,
    wait_for,
    wait_for_results,
)
from tests.random_kills import survive


def actors_of(process):
    found = []
    for child in psutil.Process(process.pid).children(recursive=True):
        if is_alive(child) and "".join(child.cmdline()).startswith("ray::FacesweepWorker.run"):
            found.append(child)
    return found


def test_an_actor_killed(slow, tmp_path):
    process = start(*slow.run(tmp_path, "--workers", 2))
    wait_for(lambda: actors_of(process))[0].kill()
    finish(process)
    slow.assert_undisturbed(tmp_path)


@pytest.mark.slow
def test_ray_itself_killed(slow, tmp_path):
    process = start(*slow.run(tmp_path, "--workers", 1))
    wait_for(lambda: actors_of(process))[0].parent().kill()
    assert "Going on without Ray" in finish(process).stderr
    slow.assert_undisturbed(tmp_path)


def test_the_driver_killed_at_random_moments(slow, tmp_path):
    assert survive(slow.run(tmp_path, "--workers", 0), tmp_path, slow.expected, 3, random.Random(1))


def test_a_killed_driver_leaves_no_process_and_no_running_run(slow, tmp_path):
    process = start(*slow.run(tmp_path, "--workers", 2))
    wait_for_results(tmp_path)
    wait_for(lambda: any(tmp_path.glob("artifacts/slow/*/confusion.csv")))  # runs appear while the sweep goes on
    children = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    wait_for(lambda: not any(map(is_alive, children)))
    assert logged_runs(client_of(tmp_path), "slow")[0].info.status == "KILLED"
    assert "already stored" in facesweep(*slow.run(tmp_path, "--workers", 0)).stderr
    slow.assert_undisturbed(tmp_path)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["ctrl-c", "sigterm"])
def test_stopping_keeps_what_is_finished(slow, tmp_path, number):
    process = start(*slow.run(tmp_path, "--workers", 1))
    wait_for_results(tmp_path)
    children = psutil.Process(process.pid).children(recursive=True)
    (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
    assert "Run the same command again" in finish(process, status=1).stderr
    wait_for(lambda: not any(map(is_alive, children)), seconds=3)
    assert "has not finished" in facesweep("results", "--dir", tmp_path).stderr
    assert "already stored" in facesweep(*slow.run(tmp_path, "--workers", 0)).stderr
    slow.assert_undisturbed(tmp_path)


def test_ctrl_c_while_ray_starts(tmp_path):
    process = start("run", "--workers", 2, "--dir", tmp_path)
    family = psutil.Process(process.pid)
    wait_for(lambda: len(family.children(recursive=True)) >= 4)
    children = family.children(recursive=True)
    os.killpg(process.pid, signal.SIGINT)
    finish(process, status=1)
    wait_for(lambda: not any(map(is_alive, children)), seconds=3)


@pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small disk needs root")
def test_a_full_disk_then_room_again(slow, tmp_path):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", tmp_path], check=True)
    try:
        process = start(*slow.run(tmp_path, "--workers", 0))
        wait_for_results(tmp_path)
        subprocess.run(["dd", "if=/dev/zero", f"of={tmp_path}/filler", "bs=4k"], capture_output=True)
        assert "The disk is full" in finish(process, status=1).stderr
        (tmp_path / "filler").unlink()
        assert "already stored" in facesweep(*slow.run(tmp_path, "--workers", 0)).stderr
        slow.assert_undisturbed(tmp_path)
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_two_sweeps_at_once_and_the_same_sweep_twice(slow, tmp_path):
    cold = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    both = [start(*slow.run(tmp_path, "--workers", 1, "--name", name), env=cold) for name in ("a", "b")]
    wait_for((tmp_path / "sweeps/a/sweep.json").exists)
    assert "already running" in facesweep(*slow.run(tmp_path, "--name", "a"), status=2).stderr
    for process, name in zip(both, "ab", strict=True):
        assert "unsent" not in finish(process).stderr
        slow.assert_undisturbed(tmp_path, name)


def test_the_ui_open_during_a_sweep_and_the_database_deleted(slow, sweep, tmp_path):
    sweep(tracking=True)
    port = free_port()
    search = urllib.request.Request(
        f"http://127.0.0.1:{port}/api/2.0/mlflow/runs/search",
        b'{"experiment_ids": ["2"], "order_by": ["metrics.accuracy DESC"]}',
        {"Content-Type": "application/json"},
    )
    with stopping(start("ui", "--port", port, "--dir", tmp_path)) as ui:
        assert str(port) in ui.stdout.readline()
        process = start(*slow.run(tmp_path, "--workers", 0))
        while process.poll() is None:
            assert urllib.request.urlopen(search).status == 200
        finish(process)
    slow.assert_undisturbed(tmp_path)
    (tmp_path / "mlflow.db").unlink()
    shutil.rmtree(tmp_path / "artifacts/sweep")
    facesweep("export", "--dir", tmp_path)
    shutil.copytree(tmp_path, tmp_path / "copy")  # MLflow's client keeps its connection to the deleted file
    slow.assert_undisturbed(tmp_path / "copy")


def test_a_task_that_keeps_killing_its_actor_is_given_up(sweep, tmp_path):
    (tmp_path / "mood").write_text("crash")
    space = f"method={MOODY}", "n_neighbors=1,3,5", f"mood={tmp_path}/mood", "m_pca=9", "split_seed=0"
    sweep(*space, workers=1)
    trials = sweeps.load(dir=tmp_path).trials
    assert trials[trials.error.notna()].n_neighbors.tolist() == [5]
    assert trials.error.dropna().str.contains("worker died").all()
