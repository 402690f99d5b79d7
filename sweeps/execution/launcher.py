"""Starting Ray so that it stays on this machine, or joining a cluster.

Both take over the process: Ray sets hooks and reads its settings once. A sweep calls them in a child (see `session`).
"""

import logging
import os
import secrets
import shutil
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from facecore.errors import InputError
from sweeps.execution.guard import UnguardedError, guarded_start
from sweeps.execution.shortcuts import fewer_processes

# Socket paths hold 107 bytes, and Ray adds about 72 to its folder's.
_LONGEST_FOLDER = 34
_CONNECT_SECONDS = 5
_SMALLEST_STORE, _LARGEST_STORE_ON_DISK = 100 * 2**20, 2 * 2**30
_QUIET = {
    "RAY_ENABLE_AUTO_CONNECT": "0",  # or a call made while Ray is down starts a default Ray
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # or SIGTERM prints a native stack trace
}
_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # on Linux too
_TOKEN = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}  # other users can reach loopback
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def new_ray_folder() -> str:
    """A temporary folder whose path is short enough for Ray's sockets."""
    fits = len(os.fsencode(tempfile.gettempdir())) + len("/fs-12345678") <= _LONGEST_FOLDER
    return tempfile.mkdtemp(prefix="fs-", dir=None if fits else "/tmp")


@contextmanager
def local_ray(cores: int, object_bytes: int, with_agents: bool = False, folder: str | None = None) -> Iterator[None]:
    """A Ray that listens on loopback only and contacts nothing, or UnguardedError.

    Runtime environments need it `with_agents`. `folder` is removed afterwards.
    """
    if "ray" in sys.modules and not _LOOPBACK.items() <= os.environ.items():
        raise UnguardedError("it was imported before it could be told to keep to loopback")
    with ExitStack() as stack:
        folder = folder or new_ray_folder()
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        ours = {"RAY_TMPDIR": folder, "RAY_enable_metrics_collection": "0"}
        stack.enter_context(_environment(_QUIET | _LOOPBACK | _TOKEN | ONE_THREAD | ours))
        import ray

        if not with_agents:
            stack.enter_context(fewer_processes(ray.__version__))
        stack.callback(ray.shutdown)
        with guarded_start(Path(ray.__file__).parent):
            ray.init(
                address="local",
                num_cpus=cores,
                num_gpus=0,
                object_store_memory=object_store_size(object_bytes),
                include_dashboard=False,
                log_to_driver=False,
                logging_level=logging.CRITICAL,  # it would log the refused API server as an error
            )
        yield


def object_store_size(wanted: int) -> int:
    """As much of `wanted` as Ray accepts: without shared memory, as on macOS, it refuses a large store.

    What does not fit in the store, Ray maps from files.
    """
    shared = shutil.disk_usage("/dev/shm").free if sys.platform == "linux" and Path("/dev/shm").exists() else 0
    return max(_SMALLEST_STORE, min(wanted, max(_LARGEST_STORE_ON_DISK, int(0.9 * shared))))


@contextmanager
def joined(address: str) -> Iterator[None]:
    """A connection to a cluster, made with Ray's public API alone."""
    if address != "auto":
        try:
            place = urlsplit(address if "://" in address else f"//{address}")
            if not place.hostname or not place.port or place.scheme not in ("", "ray"):
                raise ValueError("give host:port, as `ray start --head` prints it")
            socket.create_connection((place.hostname, place.port), _CONNECT_SECONDS).close()
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Ray cluster answers at {address} ({error}). Check --address or RAY_ADDRESS, and that it is up."
            ) from None
    with _environment(_QUIET | {"RAY_ADDRESS": address}):  # "auto" with RAY_ADDRESS=local would start a default Ray
        import ray

        try:
            ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
        except Exception as error:
            raise InputError(f"Joining the Ray cluster at {address} failed. {_why_not_joined(error)}") from None
        try:
            yield
        finally:
            ray.shutdown()


@contextmanager
def _environment(settings: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


def _why_not_joined(error: Exception) -> str:
    text = " ".join(str(error).split())
    if "token" in text.lower() or "authenticat" in text.lower():
        return "It needs its token, and none or a wrong one was given. Set RAY_AUTH_TOKEN or RAY_AUTH_TOKEN_PATH."
    if "version mismatch" in text.lower():
        return f"{text} Install the same Ray and Python on every machine."
    return f"{text[:400]} Run facesweep on a machine of the cluster, or through `ray job submit`."
