"""MLflow's UI on a workspace."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from facecore.errors import InputError
from tracking.mlflow import QUIET_ENVIRONMENT
from tracking.mlflow.database import require_current_schema
from tracking.mlflow.uri import TrackingUri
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
    environment |= {"MLFLOW_LOGGING_LEVEL": "WARNING"}
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--host", _HOST, "--port", str(port), "--workers", "1"]
    command += ["--no-serve-artifacts", "--default-artifact-root", workspace.artifacts.as_uri()]
    command += ["--uvicorn-opts", "--log-level warning"]
    server = psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    try:
        while server.poll() is None and not _is_listening(port):
            time.sleep(0.1)
        if server.poll() is None:
            on_ready(f"http://{_HOST}:{port}")
        return server.wait() or 0
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in [*server.children(recursive=True), server]:
                with suppress(psutil.NoSuchProcess):
                    process.terminate()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe, suppress(OverflowError):
        return probe.connect_ex((_HOST, port)) == 0
    return False
