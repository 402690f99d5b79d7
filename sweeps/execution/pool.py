"""Long-lived workers, replaced when they die."""

import time
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from facecore.errors import InputError
from sweeps.execution.actor import WorkerLostError
from sweeps.execution.backends import Backend
from sweeps.execution.feature_job import AnyJob, AnyTask
from sweeps.execution.worker import FoldKey, Task
from tracking.store.features import Features

_MOST_FAILED_STARTS = 10


class Crash(NamedTuple):
    """In place of the outcome of a task whose worker died."""

    cause: str


@dataclass(eq=False)
class Assignment:
    """A task that a worker is running."""

    job: AnyJob
    task: AnyTask
    began: float | None = None  # once its fold is ready, which is our time and not the trial's
    ended: float | None = None

    @property
    def seconds(self) -> float:
        """So far."""
        return 0.0 if self.began is None else (self.ended or time.monotonic()) - self.began


@dataclass(eq=False)
class Actor:
    """The pool's notes on one worker."""

    handle: Any
    call: Future[Any]  # the last
    fold_keys: set[FoldKey | None] = field(default_factory=set)  # that it has worked on
    last_fold_key: FoldKey | None = None


class Pool:
    """Workers that are starting, idle, or busy with one task each."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._starting: list[Actor] = []
        self.idle: list[Actor] = []
        self.busy: dict[Actor, Assignment] = {}
        self._failed_starts = 0

    @property
    def ready(self) -> int:
        """How many workers have started."""
        return len(self.idle) + len(self.busy)

    def calls(self) -> list[Future[Any]]:
        """What `collect` waits for."""
        return [actor.call for actor in (*self._starting, *self.busy)]

    def grow(self, wanted: int) -> None:
        """Start workers until there are this many."""
        while self.ready + len(self._starting) < wanted and (started := self._backend.start()):
            self._starting.append(Actor(*started))

    def release_idle(self) -> None:
        """Let go of the workers that have nothing to do."""
        while self.idle:
            self._backend.release(self.idle.pop().handle)

    def submit(self, actor: Actor, job: AnyJob, task: AnyTask, features: Features) -> None:
        """Give an idle worker a task."""
        self.idle.remove(actor)
        assignment = self.busy[actor] = Assignment(job, task)

        def begin(_: object = None) -> None:
            assignment.began = time.monotonic()

        def end(_: object) -> None:
            assignment.ended = time.monotonic()

        if job.runs_user_code and isinstance(task, Task) and actor.last_fold_key != task.fold_key:
            self._backend.run(actor.handle, "prepare", task, features).add_done_callback(begin)
        else:
            begin()
        actor.fold_keys.add(task.fold_key)
        actor.last_fold_key = task.fold_key
        actor.call = self._backend.run(actor.handle, "run", task, features)
        actor.call.add_done_callback(end)

    def collect(self) -> Iterator[tuple[Assignment, Any]]:
        """The tasks that have ended, each with its outcome or a Crash."""
        for actor in [actor for actor in self._starting if actor.call.done()]:
            self._welcome(actor)
        for actor in [actor for actor in self.busy if actor.call.done()]:
            try:
                outcome = self._backend.read(actor.call)
            except WorkerLostError as error:
                yield self.kill(actor), Crash(str(error))  # it may still be running, cut off, and must not come back
            else:
                self.idle.append(actor)
                yield self.busy.pop(actor), outcome

    def kill(self, actor: Actor) -> Assignment:
        """End a busy worker. `grow` replaces it."""
        self._backend.kill(actor.handle)
        return self.busy.pop(actor)

    def close(self) -> list[Assignment]:
        """End all work, and return what was unfinished."""
        unfinished = [self.kill(actor) for actor in list(self.busy)]
        for actor in self._starting:
            self._backend.kill(actor.handle)
        self._starting = []
        self.release_idle()
        self._backend.close()
        return unfinished

    def _welcome(self, actor: Actor) -> None:
        try:
            fault = self._backend.read(actor.call)
        except WorkerLostError as error:
            self._starting.remove(actor)
            self._backend.kill(actor.handle)
            self._failed_starts += 1
            if self._failed_starts >= _MOST_FAILED_STARTS + 2 * (self.ready + len(self._starting)):
                raise self._backend.explain(WorkerLostError(f"no worker starts: {error}")) from None
            return
        if fault is not None:
            raise InputError(f"A worker cannot run this sweep: {fault}. Install the same packages on every machine.")
        self._starting.remove(actor)
        self.idle.append(actor)
        self._failed_starts = 0
