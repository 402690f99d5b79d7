import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from tests.commands import FACESWEEP, ROOT, facesweep, finish, predictions, start, wait_for
from tests.faults.hosts import HEAD, RAY, Cluster

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.geteuid() != 0, reason="network namespaces need root")]


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    with Cluster(hidden=tmp_path_factory.getbasetemp()) as cluster:
        yield cluster


@pytest.fixture
def cluster(hosts):
    hosts.join(2)
    hosts.join(3)
    return hosts


def drive(cluster, *arguments, **env):
    return start(*arguments, env=cluster.env | {"RAY_ADDRESS": cluster.address} | env, prefix=cluster.on(1))


@pytest.mark.parametrize("fault", ["killed", "cut off"])
def test_losing_a_node(cluster, slow, tmp_path, fault):
    process = drive(cluster, *slow.run(tmp_path))
    wait_for(lambda: cluster.is_working(3) or process.poll() is not None)
    if fault == "killed":
        cluster.kill(3)
    else:
        cluster.plug(3, "down")
    try:
        finish(process)
    finally:
        cluster.kill(3)
    slow.assert_undisturbed(tmp_path)


def test_a_node_that_joins_is_put_to_work(hosts, small, tmp_path):
    hosts.join(2)
    hosts.kill(3)
    small.save(tmp_path / "faces.npz")
    space = "method=tests.classifiers:Moody", "nap=0.1", "scale=none", "m_pca=5:60"
    process = drive(hosts, "run", *space, "--data", tmp_path / "faces.npz", "--no-tracking", "--dir", tmp_path)
    wait_for(lambda: hosts.is_working(2))
    hosts.join(3)
    wait_for(lambda: hosts.is_working(3))
    process.terminate()
    finish(process, status=1)
    wait_for(lambda: not hosts.is_working(2) and not hosts.is_working(3))


def test_ray_job_submit_with_a_module_beside_the_spec(cluster, tmp_path):
    (tmp_path / "parts.py").write_text("from sklearn.linear_model import RidgeClassifier")
    (tmp_path / "mine.py").write_text("import parts\nclass Mine(parts.RidgeClassifier): pass")
    (tmp_path / "spec.toml").write_text('[space]\nmethod = ["mine:Mine", "lda"]\nalpha = [1, 9]\nfeatures = "log"')
    arguments = ["run", str(tmp_path / "spec.toml"), "--no-tracking", "--dir", str(tmp_path)]
    submit = [*cluster.on(1), RAY, "job", "submit", "--address=http://127.0.0.1:8265", "--", *FACESWEEP, *arguments]
    done = subprocess.run(submit, env=os.environ | cluster.env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Ray actor" in done.stdout
    facesweep(*arguments, "--workers", 0, "--name", "local")
    assert predictions(tmp_path, "spec") == predictions(tmp_path, "local")


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ({"RAY_ADDRESS": f"{HEAD}:1"}, "No Ray cluster answers"),
        ({"RAY_AUTH_TOKEN": "wrong"}, "needs its token"),
        ({"RAY_AUTH_TOKEN": "", "RAY_AUTH_MODE": "disabled"}, "needs its token"),
    ],
    ids=["unreachable", "wrong token", "no token"],
)
def test_a_cluster_that_cannot_be_joined(hosts, tmp_path, env, message):
    assert message in finish(drive(hosts, "run", "--no-tracking", "--dir", tmp_path, **env), status=2).stderr


def test_another_version_of_ray(hosts, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import ray; ray.__version__ = '2.0.0'")
    process = drive(hosts, "run", "--no-tracking", "--dir", tmp_path, PYTHONPATH=f"{tmp_path}:{ROOT}")
    assert "Install the same Ray and Python" in finish(process, status=2).stderr


def test_a_worker_with_another_numpy(hosts, tmp_path):
    hosts.kill(2)
    hosts.kill(3)
    (older := hosts.home / "older/numpy-1.0.dist-info").mkdir(parents=True)
    (older / "METADATA").write_text("Name: numpy\nVersion: 1.0.0\n")
    hosts.join(3, setup=f"export PYTHONPATH={older.parent} && ")
    said = finish(drive(hosts, "run", "--no-tracking", "--dir", tmp_path), status=2).stderr
    hosts.kill(3)
    assert f"has numpy 1.0.0, and the driver has {np.__version__.rpartition('.')[0]}" in said


def test_the_users_features_and_projection_run_on_machines_that_lack_them(cluster, small, tmp_path):
    small.save(tmp_path / "faces.npz")
    shutil.copy(ROOT / "examples/own_method.py", tmp_path)
    script = """
import sys, sweeps
def squared(images):
    return images**2
class Half:
    def fit(self, X, y): pass
    def transform(self, X):
        return X[:, ::2]
space = {"features": [squared, "own_method:gradients"], "method": [Half, "own_method:MaximumMargin"], "dims": [5, 9]}
for name, workers in (("there", None), ("here", 0)):
    spec = {"space": space, "run": {"report": False}}
    assert not sweeps.run(spec, "split_seed=0:1", data="faces.npz", dir=name, workers=workers, tracking=False).failed
"""
    environment = os.environ | cluster.env | {"RAY_ADDRESS": cluster.address}
    command = [*cluster.on(1), "env", "-C", tmp_path, sys.executable, "-c", script]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert "Ray actor" in done.stderr
    assert predictions(tmp_path / "there") == predictions(tmp_path / "here")
