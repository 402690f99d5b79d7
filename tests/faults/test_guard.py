"""The launcher's guard, against stand-ins for Rays that do not exist yet. None of them contacts anything."""

import os
import subprocess
import sys

import pytest

from sweeps.execution import launcher
from sweeps.execution.guard import UnguardedError, guarded_start
from sweeps.execution.shortcuts import fewer_processes
from tests.commands import ROOT, predictions


@pytest.fixture
def ray_folder(tmp_path):
    for name in ("gcs_server", "raylet", "renamed_api_server"):
        (tmp_path / name).write_text("#!/bin/sh\nread line")
        (tmp_path / name).chmod(0o755)
    return tmp_path


def start_the_essentials(folder):
    for name in ("gcs_server", "raylet"):
        subprocess.run([folder / name], input=b"")


def test_only_known_programs_start_and_only_loopback_is_reached(ray_folder):
    with guarded_start(ray_folder):
        start_the_essentials(ray_folder)
        assert subprocess.check_output(["uname"])
        for command in ([ray_folder / "renamed_api_server"], [sys.executable, "-m", "ray.moved"]):
            with pytest.raises(PermissionError, match="does not let"):
                subprocess.run(command)
        sys.audit("socket.connect", None, ("127.0.0.1", 1))  # only the event: no socket is made
        with pytest.raises(PermissionError, match=r"contact elsewhere\.invalid"):
            sys.audit("socket.getaddrinfo", "elsewhere.invalid", 80, 0, 0, 0)
    subprocess.run([ray_folder / "renamed_api_server"], input=b"")


def test_a_program_that_got_past_the_hook_is_found(ray_folder):
    (ray_folder / "renamed_api_server").write_text("#!/bin/sh\necho; read line")
    hidden = ["sh", "-c", f"exec {ray_folder}/renamed_api_server"]
    with pytest.raises(UnguardedError, match="renamed_api_server"), guarded_start(ray_folder):
        start_the_essentials(ray_folder)
        process = subprocess.Popen(hidden, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        process.stdout.read(1)
    process.communicate()


def test_without_proof_a_sweep_computes_without_ray_and_says_why(sweep, tmp_path, monkeypatch, capsys):
    (tmp_path / "ray").mkdir()
    (tmp_path / "ray/__init__.py").write_text("__version__ = '2.99.0'\ninit = shutdown = lambda **_: None")
    monkeypatch.syspath_prepend(tmp_path)
    sweep("k=1,3", name="there", workers=2)
    assert "without Ray: it cannot be shown to stay on this machine, since it did not start" in capsys.readouterr().err
    sweep("k=1,3", name="here")
    assert predictions(tmp_path, "here") == predictions(tmp_path, "there")


def test_shortcuts_touch_no_untested_version(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray._private", None)
    with fewer_processes("2.99.0"), pytest.raises(ImportError), fewer_processes("2.61.0"):
        pass


def test_the_object_store_is_one_that_ray_accepts(monkeypatch):
    assert launcher.object_store_size(0) >= 75 * 2**20
    monkeypatch.setattr(sys, "platform", "darwin")
    assert launcher.object_store_size(5 * 2**30) == 2 * 2**30


@pytest.mark.skipif(os.geteuid() != 0, reason="a mount namespace needs root")
def test_a_quota_of_cgroup_version_1_limits_the_cores():
    quota = "mount -t tmpfs tmpfs /sys/fs/cgroup && cd /sys/fs/cgroup && mkdir cpu"
    quota += " && echo 100000 | tee cpu/cpu.cfs_quota_us >cpu/cpu.cfs_period_us && cd - >/dev/null"
    program = "from facecore.threads import usable_cores; print(usable_cores())"
    command = ["unshare", "--mount", "sh", "-c", f'{quota} && exec "$@"', "sh", sys.executable, "-c", program]
    assert subprocess.check_output(command, cwd=ROOT, text=True) == "1\n"
