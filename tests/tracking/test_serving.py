"""A registered winner of the user's own class, served from a new environment that has only the model's requirements."""

import json
import os
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import mlflow
import pytest

import sweeps
from tests.commands import free_port, stopping, wait_for
from tests.tracking.conftest import answers
from tests.tracking.logged import Seen, export

MODULE = """
import numpy as np
from facecore import PCA
from helper import POWER

class Weighted:
    def fit(self, X, y):
        self.pca = PCA().fit(X)
        self.weights = self.pca.transform(X).std(axis=0).clip(min=1) ** POWER
        return self

    def transform(self, X):
        return self.pca.transform(X) * self.weights
"""


@pytest.mark.slow
def test_a_registered_class_of_the_users_is_served_without_facesweep(small, tmp_path):
    if not (cache := os.environ.get("FACESWEEP_TEST_PACKAGES")):
        pytest.skip("FACESWEEP_TEST_PACKAGES does not name a cache of packages; .ci/model-packages fills one")
    (tmp_path / "mine.py").write_text(MODULE)
    (tmp_path / "helper.py").write_text("POWER = -0.5")
    (tmp_path / "spec.toml").write_text('[space]\nmethod = "mine:Weighted"\nfeatures = "gabor"\nm_pca = 30\ndims = 20')
    options = {"data": small, "dir": tmp_path / "runs", "workers": 0, "tracking": False, "quiet": True}
    result = sweeps.run(tmp_path / "spec.toml", ["split_seed=0", "run.report=false"], name="sweep", **options)
    export(tmp_path / "runs")
    mlflow.register_model(f"runs:/{Seen(tmp_path / 'runs').id}/model", "faces")
    model = Path(mlflow.artifacts.download_artifacts("models:/faces/1", dst_path=str(tmp_path / "model")))
    for name in ("mine.py", "helper.py"):
        (tmp_path / name).unlink()

    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}
    environment["PATH"] = f"{tmp_path}/venv/bin{os.pathsep}{environment['PATH']}"
    python, uv = tmp_path / "venv/bin/python", [sys.executable, "-m", "uv", "--offline", "--cache-dir", cache, "-q"]
    subprocess.run([*uv, "venv", "--python", sys.executable, tmp_path / "venv"], check=True)
    subprocess.run([*uv, "pip", "install", "--python", python, "-r", model / "requirements.txt"], check=True)
    assert subprocess.run([python, "-c", "import facecore"], cwd=tmp_path, env=environment).returncode

    command = [
        python,
        "-m",
        "mlflow",
        "models",
        "serve",
        "-m",
        model,
        "--env-manager",
        "local",
        "-p",
        port := free_port(),
    ]
    with stopping(subprocess.Popen(list(map(str, command)), cwd=tmp_path, env=environment)) as server:
        wait_for(lambda: answers(port) or server.poll() is not None, 200)
        large = small.images[::9].repeat(2, axis=1).repeat(2, axis=2)
        rows = small.images[::9].reshape(len(large), -1)
        for body, images, threshold in (
            ({"inputs": large.tolist()}, large, None),
            ({"inputs": rows.tolist(), "params": {"threshold": 1.1}}, rows, 1.1),
        ):
            with closing(HTTPConnection("127.0.0.1", port)) as connection:
                connection.request("POST", "/invocations", json.dumps(body), {"Content-Type": "application/json"})
                reply = json.load(connection.getresponse())
            expected = result.model.identify(images, threshold)
            assert [row["person"] for row in reply["predictions"]] == expected.person.tolist()
            assert [row["confidence"] for row in reply["predictions"]] == pytest.approx(expected.confidence)
