"""Where a pool's workers live: in Ray's actors, or on threads of this process. See also `processes`."""

import pickle
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any
from weakref import WeakValueDictionary

from facecore.arrays import Array
from facecore.errors import InputError
from sweeps.execution.actor import Shipment, WorkerLostError
from sweeps.execution.child import outcome_of
from sweeps.execution.feature_job import AnyTask
from sweeps.execution.interruption import Interrupted, interrupt
from sweeps.execution.session import RaySession
from sweeps.execution.worker import Worker
from tracking.store.features import Features

_CORES_SECONDS = 2.0


class Backend(ABC):
    """A worker's handle is whatever `start` gives."""

    @abstractmethod
    def start(self) -> tuple[Any, Future[Any]] | None:
        """A new worker, and what is wrong with its machine, if anything. None if no more can be had for now."""

    @abstractmethod
    def run(self, handle: Any, step: str, task: AnyTask, features: Features) -> Future[Any]:
        """Queue a call of the `Worker` method `step`."""

    @abstractmethod
    def read(self, done: Future[Any]) -> Any:
        """What a call gave. Raises WorkerLostError if its worker died."""

    def explain(self, error: Exception) -> Exception:
        """What to raise when no worker can be had."""
        return InputError(f"The sweep cannot go on, as {error}. Try --workers 0, without run.timeout.")

    @abstractmethod
    def kill(self, handle: Any) -> None:
        """End a worker, whatever it is doing."""

    def release(self, handle: Any) -> None:
        """Let go of an idle worker."""
        self.kill(handle)

    def close(self) -> None:  # noqa: B027
        """Let go of the data."""


class RayBackend(Backend):
    """Actors. The features are put in the object store once."""

    def __init__(self, session: RaySession, shipment: Shipment, memory: int) -> None:
        self._session = session
        self.most_actors = 0  # of all the sweeps that share the session
        self._resources = (1, memory) if session.is_foreign else (0, 0)  # on our own Ray, the count is ours
        self._features: WeakValueDictionary[int, Features] = WeakValueDictionary()  # by their key in the store
        self._objects: set[int] = set()
        self._unchecked: list[Future[Any]] = []
        self._shipment = self._put(tuple(shipment))
        self._cores, self._cores_asked, self._asked_at = 0, session.call("cores"), time.monotonic()

    def cores(self) -> int | None:
        """Of the cluster, as last heard; None before that. Raises if Ray itself has failed."""
        while self._unchecked and self._unchecked[0].done():
            self.read(self._unchecked.pop(0))
        if self._cores_asked.done():
            self._cores = self.read(self._cores_asked)
            if time.monotonic() - self._asked_at > _CORES_SECONDS:
                self._cores_asked, self._asked_at = self._session.call("cores"), time.monotonic()
        return self._cores if self._cores or self._cores_asked.done() else None

    def start(self) -> tuple[int, Future[Any]] | None:
        if (actor := self._session.claim_actor(self.most_actors)) is None:
            return None
        return actor, self._session.call("start", actor, *self._resources, self._shipment)

    def run(self, handle: int, step: str, task: AnyTask, features: Features) -> Future[Any]:
        if (key := next((key for key, held in self._features.items() if held is features), None)) is None:
            unused = self._objects - {self._shipment, *self._features}  # freed with the driver's copy
            self._session.call("forget", unused)
            self._objects -= unused
            self._features[key := self._put(features.rows)] = features
        return self._session.call("run", handle, step, pickle.dumps(task), key)

    def read(self, done: Future[Any]) -> Any:
        if (error := done.exception()) is not None and not isinstance(error, WorkerLostError):
            raise self._session.explain(error)
        return unpickled(done.result())

    def explain(self, error: Exception) -> Exception:
        return self._session.explain(error)

    def kill(self, handle: int) -> None:
        self._session.call("forget", [handle])
        self._session.actors.discard(handle)

    def release(self, handle: int) -> None:
        self._session.spare_actors.append(handle) if self._session.is_shared else self.kill(handle)

    def close(self) -> None:
        self._session.call("forget", self._objects)

    def _put(self, value: Any) -> int:
        self._objects.add(key := next(self._session.keys))
        self._unchecked.append(self._session.call("put", key, value))
        return key


class ThreadBackend(Backend):
    """Threads of this process. One that is killed ends at its next line of Python; nobody waits for that."""

    def __init__(self, worker_arguments: tuple[Any, ...]) -> None:
        self._worker_arguments = worker_arguments

    def start(self) -> tuple["_WorkerThread", Future[Any]]:
        thread = _WorkerThread(Worker(*self._worker_arguments))
        thread.start()
        return thread, outcome_of(lambda: None)

    def run(self, handle: "_WorkerThread", step: str, task: AnyTask, features: Features) -> Future[Any]:
        outcome: Future[Any] = Future()
        handle.calls.put((outcome, getattr(handle.worker, step), task, features.rows))
        return outcome

    def read(self, done: Future[Any]) -> Any:
        return done.result()

    def kill(self, handle: "_WorkerThread") -> None:
        interrupt(handle)
        self.release(handle)

    def release(self, handle: "_WorkerThread") -> None:
        handle.calls.put(None)
        handle.worker.close()


class _WorkerThread(threading.Thread):
    def __init__(self, worker: Worker) -> None:
        super().__init__(daemon=True)
        self.worker = worker
        self.calls: SimpleQueue[tuple[Future[Any], Callable[..., Any], AnyTask, Array] | None] = SimpleQueue()

    def run(self) -> None:
        from threadpoolctl import threadpool_limits

        outcome = None
        try:
            threadpool_limits(1, "openmp")  # that limit is each thread's own
            while call := self.calls.get():
                outcome, step, task, features = call
                outcome.set_result(step(task, features))
        except Interrupted:
            pass
        except BaseException as error:
            if outcome is not None:
                outcome.set_exception(error)


def unpickled(result: Any) -> Any:
    return pickle.loads(result) if isinstance(result, bytes) else result
