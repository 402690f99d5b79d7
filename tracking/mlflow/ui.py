"""MLflow's UI on a workspace."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlencode

import psutil

from facecore.errors import InputError
from tracking.mlflow import QUIET_ENVIRONMENT
from tracking.mlflow.database import require_current_schema
from tracking.mlflow.uri import TrackingUri
from tracking.store.manifest import Manifest
from tracking.store.workspace import Workspace

_HOST = "127.0.0.1"


def serve(workspace: Workspace, uri: TrackingUri, port: int, on_ready: Callable[[str], None]) -> int:
    """Run the server on loopback until it is interrupted. Returns its exit status."""
    if not uri.is_database:
        raise InputError(f"The tracking store {uri} is a server with a UI of its own. Open that address instead.")
    if uri.sqlite_path is not None and not uri.sqlite_path.exists():
        raise InputError(f"There is no {uri.sqlite_path}. Make it with `facesweep run` or `facesweep export`.")
    try:
        socket.create_server((_HOST, port)).close()
    except (OSError, OverflowError) as error:
        cause = "is in use" if _is_listening(port) else f"cannot be used ({error})"
        raise InputError(f"Port {port} {cause}. Choose another with --port, or stop what holds it.") from error
    require_current_schema(uri)
    environment = os.environ | QUIET_ENVIRONMENT
    environment |= {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_BACKEND_STORE_URI": uri.text}
    environment |= {"MLFLOW_LOGGING_LEVEL": "WARNING", "MLFLOW_ENABLE_AI_GATEWAY": "false", "PYTHONWARNINGS": "ignore"}
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--host", _HOST, "--port", str(port), "--workers", "1"]
    command += ["--no-serve-artifacts", "--default-artifact-root", workspace.artifacts.as_uri()]
    # Requests of MLflow's assistant panel fail at random, each with pages of traceback. The store's errors still show.
    command += ["--uvicorn-opts", "--log-level critical"]
    server = psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    try:
        while server.poll() is None and not _is_listening(port):
            time.sleep(0.1)
        if server.poll() is None:
            on_ready(f"http://{_HOST}:{port}{_first_page(workspace, port)}")
        return server.wait() or 0
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in [*server.children(recursive=True), server]:
                with suppress(psutil.NoSuchProcess):
                    process.terminate()


def _first_page(workspace: Workspace, port: int) -> str:
    """The runs of the latest sweep. Reached from MLflow's home page, an experiment opens as one on language models."""
    # Not urllib, which would go through a proxy from the environment.
    with suppress(OSError, HTTPException, KeyError, ValueError), closing(HTTPConnection(_HOST, port, 30)) as server:
        manifest = Manifest.open(workspace.find().manifest)
        query = urlencode({"experiment_name": manifest.spec["tracking"]["experiment"] or manifest.name})
        server.request("GET", f"/api/2.0/mlflow/experiments/get-by-name?{query}")
        experiment = json.load(server.getresponse())["experiment"]
        return f"/#/experiments/{experiment['experiment_id']}/runs?workflowType=machine_learning"
    return ""


def _is_listening(port: int) -> bool:
    with socket.socket() as probe, suppress(OverflowError):
        return probe.connect_ex((_HOST, port)) == 0
    return False
