"""Starting Ray so that it stays on this machine, or joining a cluster."""

import logging
import os
import secrets
import shutil
import socket
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

import psutil

from facecore.errors import InputError

# Socket paths hold 107 bytes, and Ray adds about 68 to its folder's.
_LONGEST_FOLDER = 38
_CONNECT_SECONDS = 5
_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # or SIGTERM prints a native stack trace
}
_LOCAL = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # every port on loopback, on Linux too
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


class RaySession:
    """Starts Ray on a thread, so that the caller can work meanwhile. A Ray that is already up is left alone.

    The thread lives until `close`, because Linux ends Ray's processes with the thread that started them.
    """

    def __init__(self, address: str | None, cores: int, object_bytes: int) -> None:
        with _environment(_QUIET):
            import ray  # noqa: F401 - here, since on the thread it would only fight the caller for the interpreter
        self.started: Future[bool] = Future()  # whether the cluster is someone else's, and may grow
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._hold, args=(address, cores, object_bytes), daemon=True)
        self._thread.start()

    def release(self) -> None:
        self._closing.set()

    def close(self) -> None:
        self.release()
        self._thread.join(3 if self.started.done() else 0.1)
        if self._thread.is_alive():  # still starting, or stuck on a cluster that has gone
            _kill(_own_ray_processes())

    def _hold(self, address: str | None, cores: int, object_bytes: int) -> None:
        import ray

        try:
            with ExitStack() as stack:
                is_foreign = ray.is_initialized() or address is not None
                if not ray.is_initialized():
                    stack.enter_context(local_ray(cores, object_bytes) if address is None else _joined(address))
                self.started.set_result(is_foreign)
                self._closing.wait()
        except BaseException as error:
            if not self.started.done():
                self.started.set_exception(error)


@contextmanager
def local_ray(cores: int, object_bytes: int, with_agents: bool = False) -> Iterator[None]:
    """A Ray that listens on loopback only and contacts nothing. Runtime environments need it `with_agents`."""
    import ray
    from ray._private import node, ray_constants, services

    if (
        not {"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"} & set(os.environ)
        and not (Path.home() / ".ray/auth_token").exists()
    ):
        # Or Ray would write one into the home folder, and two sweeps that start together would write two.
        os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
    prefix = f"fs{os.getpid()}-"
    fits = len(os.fsencode(tempfile.gettempdir())) + len(prefix) + 9 <= _LONGEST_FOLDER
    folder = tempfile.mkdtemp(prefix=prefix, dir=None if fits else "/tmp")
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        # Ray reads these from the environment when it is imported, which the caller may have done already.
        stack.enter_context(
            patch.multiple(ray_constants, ENABLE_RAY_CLUSTER=False, RAY_ENABLE_UV_RUN_RUNTIME_ENV=False)
        )
        try:
            with ExitStack() as starting:
                starting.enter_context(_environment(_QUIET | _LOCAL))
                # The API server asks cloud metadata services where it runs, and no setting stops it.
                # The others only cost time.
                for helper in ("start_api_server", "start_monitor", "start_log_monitor"):
                    starting.enter_context(patch.object(node.Node, helper))
                if not with_agents:
                    port = stack.enter_context(_closed_port())
                    starting.enter_context(patch.object(services, "start_ray_process", _without_agents(port)))
                ray.init(
                    address="local",
                    num_cpus=cores,
                    num_gpus=0,
                    object_store_memory=max(object_bytes, 100 * 2**20),
                    include_dashboard=False,
                    log_to_driver=False,
                    logging_level=logging.ERROR,
                    _temp_dir=folder,
                    _system_config={"enable_metrics_collection": False},
                )
            yield
        finally:
            _kill_after_shutdown(ray)


@contextmanager
def _environment(settings: dict[str, str]) -> Iterator[None]:
    """Touches only these variables: other threads are reading the rest."""
    before = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def _closed_port() -> Iterator[int]:
    """A loopback port that refuses every connection, and that nobody else can take."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def _without_agents(port: int) -> Callable[..., Any]:
    """Ray's process starter, with the node's metrics agent and runtime-environment agent replaced by `cat`.

    A local sweep needs neither. They take two of the three seconds of Ray's start, and outlive a killed driver
    by a minute, where `cat` ends with the pipe from its parent. Given ports, the node does not wait for theirs.
    """
    from ray._private.services import start_ray_process

    stand_in = "sh -c \"trap '' INT; exec cat\""  # the node would die with it at Ctrl-C, before the driver has let go
    replaced = {f"--{agent}_agent_command": stand_in for agent in ("dashboard", "runtime_env")}
    ports = ("metrics-agent-port", "metrics_export_port", "runtime_env_agent_port", "dashboard_agent_listen_port")
    replaced |= {f"--{name}": str(port) for name in ports}

    def start(command: list[str], kind: str, **options: Any) -> Any:
        if kind == "raylet":
            command = [word for word in command if word.partition("=")[0] not in replaced]
            command += [f"{option}={value}" for option, value in replaced.items()]
        return start_ray_process(command, kind, **options)

    return start


def _kill_after_shutdown(ray: Any) -> None:
    """Ray would wait a second for each of its processes to end by itself. They hold nothing worth keeping."""
    from ray._private.node import Node

    processes, kill_all = _own_ray_processes(), Node.kill_all_processes
    with patch.object(Node, "kill_all_processes", lambda node, **_: kill_all(node, check_alive=False, wait=True)):
        ray.shutdown()
    _kill(processes)


def _own_ray_processes() -> list[psutil.Process]:
    """Those whose command names our temporary folder, and their descendants, which rename themselves."""
    found = []
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if any(f"/fs{os.getpid()}-" in argument for argument in child.cmdline()):
                found += [child, *child.children(recursive=True)]
    return found


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


@contextmanager
def _joined(address: str) -> Iterator[None]:
    import ray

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
    try:
        with _environment(_QUIET):
            ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
    except Exception as error:
        ray.shutdown()
        raise InputError(f"Joining the Ray cluster at {address} failed. {_why_not_joined(error)}") from None
    try:
        yield
    finally:
        ray.shutdown()


def _why_not_joined(error: Exception) -> str:
    text = " ".join(str(error).split())
    if "token" in text.lower() or "authenticat" in text.lower():
        return "It needs its token, and none or a wrong one was given. Set RAY_AUTH_TOKEN or RAY_AUTH_TOKEN_PATH."
    if "version mismatch" in text.lower():
        return f"{text} Install the same Ray and Python on every machine."
    return f"{text[:400]} Run facesweep on a machine of the cluster, or through `ray job submit`."
