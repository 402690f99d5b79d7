"""Workers in plain processes, where threads will not do and Ray is not worth starting."""

import ctypes
import pickle
import signal
import sys
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from typing import Any
from weakref import WeakValueDictionary

from facecore.arrays import Array
from sweeps.execution.actor import Shipment, WorkerLostError, actor_class
from sweeps.execution.backends import Backend, unpickled
from sweeps.execution.child import ChildProcess, ProcessLostError
from sweeps.execution.feature_job import AnyTask
from sweeps.execution.launcher import ONE_THREAD
from tracking.store.features import Features

_PR_SET_PDEATHSIG = 1
_spare: ContextVar[list[ChildProcess] | None] = ContextVar("spare", default=None)


@contextmanager
def sharing_processes() -> Iterator[Callable[[Collection[str]], None]]:
    """The block's sweeps pass their idle processes on.

    Call what it gives with the packages that the user's code is about to import, and the first starts meanwhile.
    """
    waiting: list[ChildProcess] = []

    def start(packages: Collection[str]) -> None:
        # No other package: the user's module may have to set it up before it is imported.
        if "sklearn" in packages and not waiting:
            waiting.append(_start())
            waiting[0].call("load", "sklearn")

    token = _spare.set(waiting)
    try:
        yield start
    finally:
        _spare.reset(token)
        for child in waiting:
            child.close()


class ProcessBackend(Backend):
    """Each process holds one set of features."""

    def __init__(self, shipment: Shipment) -> None:
        self._shipment = shipment
        self._features: WeakValueDictionary[ChildProcess, Features] = WeakValueDictionary()

    def start(self) -> tuple[ChildProcess, Future[Any]]:
        try:
            child = (_spare.get() or []).pop()
        except IndexError:
            child = _start()
        return child, child.call("start", self._shipment)

    def run(self, handle: ChildProcess, step: str, task: AnyTask, features: Features) -> Future[Any]:
        is_there = self._features.get(handle) is features
        self._features[handle] = features
        return handle.call("run", step, pickle.dumps(task), None if is_there else features.rows)

    def read(self, done: Future[Any]) -> Any:
        if (error := done.exception()) is not None:
            raise WorkerLostError("its worker died" if isinstance(error, ProcessLostError) else repr(error))
        return unpickled(done.result())

    def kill(self, handle: ChildProcess) -> None:
        self._features.pop(handle, None)
        handle.close()

    def release(self, handle: ChildProcess) -> None:
        if (spare := _spare.get()) is None:
            self.kill(handle)
        else:
            handle.call("rest")
            spare.append(handle)


def _start() -> ChildProcess:
    return ChildProcess(_ProcessActor, environment=ONE_THREAD)


class _ProcessActor:
    def __init__(self) -> None:
        if sys.platform == "linux":  # or code that never lets go of the interpreter would outlive a killed driver
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        self._actor = actor_class()()
        self.start = self._actor.start
        self._features: Array | None = None

    def load(self, package: str) -> None:
        import_module(package)

    def rest(self) -> None:
        self._actor.worker.close()
        self._features = None

    def run(self, step: str, task: bytes, features: Array | None) -> Any:
        if features is not None:
            self._features = features
        return self._actor.run(step, task, self._features)
