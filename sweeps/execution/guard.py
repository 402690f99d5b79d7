"""Keeping a Ray that we start on this machine, and proving it, with none of Ray's private API.

Ray's API server asks cloud metadata services where it runs, and no setting stops it. So Python's audit hook lets only
those of Ray's programs start that are known to contact nothing. A renamed or a new one is refused, like the API server.
"""

import ipaddress
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import psutil

_ESSENTIAL = {"gcs_server", "raylet"}
_HARMLESS = _ESSENTIAL | {"monitor.py", "log_monitor.py", "ray_process_reaper.py"}
_watches: list["_Watch"] = []


class UnguardedError(Exception):
    """It cannot be shown that Ray would stay on this machine. The message says why."""


@contextmanager
def guarded_start(ray_folder: Path) -> Iterator[None]:
    """While the block starts Ray, refuse its other programs and other hosts. Afterwards, check what is running."""
    _install_hook()
    watch, earlier = _Watch(ray_folder), set(psutil.Process().children(recursive=True))
    _watches.append(watch)
    try:
        yield
    finally:
        _watches.remove(watch)
    if unseen := _ESSENTIAL - watch.started:
        raise UnguardedError(f"it did not start {' and '.join(sorted(unseen))} in a way that can be watched")
    for process in set(psutil.Process().children(recursive=True)) - earlier:
        with suppress(psutil.NoSuchProcess):
            if process.ppid() == os.getpid() and (name := watch.program(process.cmdline())) not in (None, *_HARMLESS):
                raise UnguardedError(f"it started {name}, which may contact other hosts")
            for connection in process.net_connections():
                if connection.status == psutil.CONN_LISTEN and not _is_loopback(connection.laddr.ip):
                    raise UnguardedError(f"its {process.name()} listens on {connection.laddr.ip}, not on loopback")


class _Watch:
    def __init__(self, ray_folder: Path) -> None:
        self._ray_folder = ray_folder
        self.started: set[str] = set()

    def program(self, command: Sequence[Any]) -> str | None:
        """Which of Ray's programs this command runs; None for a tool of the system, such as uname."""
        words = [os.fsdecode(word) for word in command]
        ours = (Path(word).name for word in words if Path(word).is_relative_to(self._ray_folder))
        return next(ours, " ".join(words[1:3]) if words[:1] == [sys.executable] else None)

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("subprocess.Popen", "os.posix_spawn", "os.exec"):
            if (name := self.program(arguments[1])) is not None:
                if name not in _HARMLESS:
                    raise PermissionError(f"facesweep does not let {name} start")
                self.started.add(name)
        elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
            _require_loopback(arguments[1][0])
        elif event == "socket.getaddrinfo" and arguments[0]:
            _require_loopback(arguments[0])


@cache
def _install_hook() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        for watch in _watches:
            watch.hear(event, arguments)

    sys.addaudithook(hook)


def _require_loopback(host: str) -> None:
    if not _is_loopback(host):
        raise PermissionError(f"facesweep does not let Ray contact {host}")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return host == "localhost"
