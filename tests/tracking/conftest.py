import os
import socket
import subprocess
import sys

import pytest

from tests.commands import free_port, stopping, wait_for


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The port of a real `mlflow server`. The root conftest has turned its telemetry off."""
    folder, port = tmp_path_factory.mktemp("server"), free_port()
    command = [sys.executable, "-m", "mlflow", "server", "--port", str(port), "--workers", "1"]
    command += [
        "--backend-store-uri",
        f"sqlite:///{folder}/mlflow.db",
        "--artifacts-destination",
        str(folder / "files"),
    ]
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with stopping(subprocess.Popen(command, env=environment, cwd=folder, **silent)):
        wait_for(lambda: answers(port))
        yield port


@pytest.fixture(scope="session")
def postgres():
    if not (uri := os.environ.get("FACESWEEP_TEST_POSTGRES")):
        pytest.skip("FACESWEEP_TEST_POSTGRES does not name a PostgreSQL database")
    return uri


@pytest.fixture(autouse=True)
def mlflow_as_it_was():
    """MLflow keeps its addresses in globals and in the environment, and the client writer adds settings there."""
    before = dict(os.environ)
    yield
    if mlflow := sys.modules.get("mlflow"):
        mlflow.set_tracking_uri(None)
        mlflow.set_registry_uri(None)
    for name in os.environ.keys() - before.keys():
        if "MLFLOW" in name:
            del os.environ[name]
