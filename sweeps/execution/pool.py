"""Long-lived Ray actors, replaced when they die."""

import pickle
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import ray
from ray.exceptions import OutOfMemoryError, RayError, RayTaskError

from facecore.errors import InputError
from facecore.user_code import UserCode
from sweeps.execution.shipping import Shipment, actor_class, pack
from sweeps.execution.worker import FeatureTask, FoldKey, Task
from tracking.store.features import Features

_MOST_FAILED_STARTS = 10


class Crash(NamedTuple):
    cause: str


@dataclass(eq=False)
class Actor:
    handle: Any
    fold_keys: set[FoldKey | None] = field(default_factory=set)  # that it has worked on
    is_ready: bool = False
    ticket: Any = None  # the caller's note of what it is doing


class Pool:
    def __init__(self, code: list[UserCode], worker_arguments: tuple[Any, ...], memory: int, is_foreign: bool) -> None:
        self._is_foreign = is_foreign
        shipment = pack(code, worker_arguments) if is_foreign else Shipment(b"", {}, pickle.dumps(worker_arguments))
        self._start_arguments = [ray.put(part) for part in (*shipment, [] if is_foreign else sys.path)]
        self._class: Any = ray.remote(num_cpus=1, memory=memory if is_foreign else 0)(actor_class())
        self.idle: list[Actor] = []
        self._calls: dict[Any, Actor] = {}
        self._features: WeakKeyDictionary[Features, Any] = WeakKeyDictionary()  # freed with the driver's copy
        self._failed_starts = 0
        self._cores, self._cores_read = 0, -float("inf")

    @property
    def ready(self) -> int:
        return len(self.idle) + self.busy

    @property
    def busy(self) -> int:
        return sum(actor.is_ready for actor in self._calls.values())

    def cores(self) -> int:
        if time.monotonic() - self._cores_read > 2:
            self._cores, self._cores_read = int(ray.cluster_resources().get("CPU", 0)), time.monotonic()
        return self._cores

    def grow(self, wanted: int) -> None:
        """Actors beyond a cluster's cores stay pending: that asks the autoscaler for nodes, and takes any that join."""
        if self._is_foreign:
            wanted = min(wanted, self.cores() + max(2, self.cores() // 2))
        for _ in range(wanted - len(self.idle) - len(self._calls)):
            handle = self._class.remote()
            self._calls[handle.start.remote(*self._start_arguments)] = Actor(handle)

    def submit(self, actor: Actor, task: Task | FeatureTask, features: Features, ticket: Any) -> None:
        if features not in self._features:
            self._features[features] = ray.put(features.rows)
        self.idle.remove(actor)
        actor.ticket = ticket
        actor.fold_keys.add(task.fold_key)
        self._calls[actor.handle.run.remote(pickle.dumps(task), self._features[features])] = actor

    def collect(self, seconds: float) -> Iterator[tuple[Any, Any]]:
        """Wait up to `seconds` for something to end, and yield each ended task's ticket and outcome, or a Crash."""
        calls = list(self._calls)
        if not calls or not ray.wait(calls, timeout=seconds)[0]:
            return
        for call in ray.wait(calls, num_returns=len(calls), timeout=0)[0]:
            actor = self._calls.pop(call)
            try:
                outcome = ray.get(call)
            except RayError as error:
                # It may still be running, cut off. It must not come back.
                ray.kill(actor.handle)
                if actor.is_ready:
                    yield actor.ticket, Crash(_cause(error))
                    continue
                self._failed_starts += 1
                if self._failed_starts >= _MOST_FAILED_STARTS + 2 * self.cores():
                    raise InputError(f"Ray's actors cannot start: {_cause(error)}. Try --workers 0.") from None
                continue
            self.idle.append(actor)
            if actor.is_ready:
                yield actor.ticket, pickle.loads(outcome)
            elif outcome is None:
                actor.is_ready, self._failed_starts = True, 0
            else:
                raise InputError(
                    f"A worker cannot run this sweep: {outcome}. Install the same packages on every machine."
                )

    def close(self) -> None:
        if self._is_foreign:
            for actor in [*self.idle, *self._calls.values()]:
                with suppress(RayError):
                    ray.kill(actor.handle)
        self.idle, self._calls, self._start_arguments = [], {}, []
        self._features.clear()


def _cause(error: RayError) -> str:
    if isinstance(error, OutOfMemoryError):
        return "its worker ran out of memory"
    if isinstance(error, RayTaskError):
        return f"{type(error.cause).__name__}: {error.cause}"
    return f"its worker died ({type(error).__name__})"
