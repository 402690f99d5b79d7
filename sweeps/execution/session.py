"""A sweep's hold on Ray. Unless the caller has started Ray, it is never imported here, but in a child process.

So the caller's environment and hooks stay as they are, and sweeps on several threads cannot end each other's Ray.
"""

import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count
from textwrap import shorten
from typing import Any

from facecore.errors import InputError
from sweeps.execution.child import ChildProcess, ProcessLostError, outcome_of
from sweeps.execution.guard import UnguardedError
from sweeps.execution.launcher import ONE_THREAD, new_ray_folder
from sweeps.execution.ray_driver import RayDriver

_JOIN_SECONDS, _START_SECONDS, _LEAVE_SECONDS = 25.0, 120.0, 3.0
_shared: ContextVar[dict[str | None, "RaySession"] | None] = ContextVar("shared", default=None)
_lock = threading.Lock()


class NoLocalRayError(Exception):
    """Our own Ray cannot be used, so the sweep goes on without one. The message says why."""


def caller_has_ray() -> bool:
    """Whether the program that runs the sweep has started Ray."""
    return bool(getattr(sys.modules.get("ray"), "is_initialized", bool)())


@contextmanager
def sharing_ray() -> Iterator[None]:
    """Sweeps that this thread runs within the block share one Ray and its actors. It starts when one needs it."""
    sessions: dict[str | None, RaySession] = {}
    token = _shared.set(sessions)
    try:
        yield
    finally:
        _shared.reset(token)
        for session in sessions.values():
            session.close()


def shared_session(address: str | None) -> "RaySession | None":
    """The one that an earlier sweep within `sharing_ray` has left, if any."""
    return (_shared.get() or {}).get(address)


def open_session(address: str | None, cores: int, object_bytes: int) -> "RaySession":
    """Returns at once, while Ray starts. Give it back with `release`."""
    if (sessions := _shared.get()) is None:
        return RaySession(address, cores, object_bytes)
    with _lock:
        if address not in sessions:
            sessions[address] = RaySession(address, cores, object_bytes)
            sessions[address].is_shared = True
        return sessions[address]


class RaySession:
    """The caller's Ray if it is up, else the cluster at `address`, else a guarded Ray of our own."""

    def __init__(self, address: str | None, cores: int, object_bytes: int) -> None:
        self._address, self._since = address, time.monotonic()
        self._driver: RayDriver | ChildProcess
        self.is_foreign = caller_has_ray() or address is not None  # someone else's, which may grow
        self.is_shared = False
        self.keys = count()  # for actors and objects
        self.spare_actors: list[int] = []  # given back by other sweeps
        self.actors: set[int] = set()  # of all sweeps, the spare ones too
        if caller_has_ray():
            self._driver = RayDriver()
            self.started: Future[Any] = outcome_of(bool)
        else:
            folder = "" if address else new_ray_folder()
            arguments = address, folder, cores, object_bytes
            self._driver = ChildProcess(RayDriver, arguments, ONE_THREAD, folder, silent=True)
            self.started = self._driver.started

    def is_up(self) -> bool:
        """False while it starts. Raises InputError or NoLocalRayError if it never will be."""
        if self.started.done():
            if (error := self.started.exception()) is not None:
                raise self.explain(error)
            return True
        if self._address is not None and time.monotonic() - self._since > _JOIN_SECONDS:
            raise InputError(
                f"Something listens at {self._address}, but no Ray cluster answered within {_JOIN_SECONDS:.0f} s. Give "
                "the head's port, and run facesweep on a machine of the cluster or through `ray job submit`."
            )
        if time.monotonic() - self._since > _START_SECONDS:
            raise NoLocalRayError(f"it did not start within {_START_SECONDS:.0f} s")
        return False

    def call(self, method: str, *arguments: Any) -> Future[Any]:
        """Call a method of `RayDriver`."""
        if isinstance(self._driver, ChildProcess):
            return self._driver.call(method, *arguments)
        return outcome_of(getattr(self._driver, method), *arguments)

    def claim_actor(self, most: int) -> int | None:
        """The key of a spare actor, or of a new one while all sweeps together have fewer than `most`."""
        with _lock:
            if self.spare_actors:
                return self.spare_actors.pop()
            if len(self.actors) >= most:
                return None
            self.actors.add(actor := next(self.keys))
            return actor

    def explain(self, error: BaseException) -> Exception:
        """What to raise for a failure of Ray itself: on a cluster it ends the sweep, and here it does not."""
        if isinstance(error, InputError):
            return error
        cause = "its driver process ended" if isinstance(error, ProcessLostError) else shorten(str(error), 300)
        if self.is_foreign:
            return InputError(f"The Ray cluster cannot be used: {cause.rstrip('.')}. Check it, or use --workers 0.")
        if isinstance(error, UnguardedError):
            cause = f"it cannot be shown to stay on this machine, since {cause}"
        return NoLocalRayError(cause.rstrip("."))

    def release(self) -> None:
        """One sweep has done with it."""
        if not self.is_shared:
            self.close()

    def close(self) -> None:
        """End our own Ray, or leave the cluster. The caller's Ray stays up."""
        if isinstance(self._driver, ChildProcess):
            if self.is_foreign and self.started.done():
                wait([self.call("disconnect")], _LEAVE_SECONDS)
            self._driver.close()
