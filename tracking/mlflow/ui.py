"""MLflow's UI on a workspace."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from http.client import HTTPException

import psutil

from facecore.errors import InputError
from tracking.mlflow import QUIET_ENVIRONMENT
from tracking.mlflow.database import require_current_schema
from tracking.mlflow.moves import mend_paths
from tracking.mlflow.sql import Tables
from tracking.mlflow.uri import TrackingUri
from tracking.mlflow.view import runs_page
from tracking.store.workspace import SweepFolder, Workspace

_HOST = "127.0.0.1"


def serve(
    workspace: Workspace, uri: TrackingUri, port: int, shown: Sequence[SweepFolder], on_ready: Callable[[str], None]
) -> int:
    """Run the server on loopback until it is interrupted. The link opens on the runs of `shown`. Returns its status."""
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
    if uri.scheme in ("sqlite", "postgresql"):
        with closing(Tables(uri)) as tables:
            mend_paths(tables, uri, workspace)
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
            on_ready(f"http://{_HOST}:{port}{_first_page(shown, uri, port)}")
        return server.wait() or 0
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in [*server.children(recursive=True), server]:
                with suppress(psutil.NoSuchProcess):
                    process.terminate()


def _first_page(folders: Sequence[SweepFolder], uri: TrackingUri, port: int) -> str:
    """MLflow's home page stands in for a sweep that the store does not have."""
    with suppress(OSError, HTTPException, LookupError, ValueError, InputError):
        return runs_page((_HOST, port), uri, folders)
    return ""


def _is_listening(port: int) -> bool:
    with socket.socket() as probe, suppress(OverflowError):
        return probe.connect_ex((_HOST, port)) == 0
    return False
