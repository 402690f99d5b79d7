"""Every call that we make to a running Ray. All of it is public API."""

from collections.abc import Iterable
from concurrent.futures import Future
from contextlib import ExitStack
from typing import Any

from facecore.errors import InputError
from sweeps.execution.actor import WorkerLostError, actor_class
from sweeps.execution.launcher import joined, local_ray

_USUAL_BYTES_A_CORE = 1e9


class RayDriver:
    """Holds actors and objects under the caller's keys, so that the caller can be another process.

    It joins the cluster at `address`, or starts a Ray in `folder`; with neither, it uses the Ray of this process.
    """

    def __init__(self, address: str | None = None, folder: str = "", cores: int = 0, object_bytes: int = 0) -> None:
        self._connection = ExitStack()
        if address or folder:
            connection = joined(address) if address else local_ray(cores, object_bytes, folder=folder)
            self._connection.enter_context(connection)
        self._class = _ray().remote(actor_class())
        self._bytes_a_core = _USUAL_BYTES_A_CORE
        self._held: dict[int, Any] = {}

    def cores(self) -> int:
        """Of the nodes that are up."""
        nodes = [node["Resources"] for node in _ray().nodes() if node["Alive"] and node["Resources"].get("CPU")]
        self._bytes_a_core = min([_USUAL_BYTES_A_CORE, *(node.get("memory", 0) / node["CPU"] for node in nodes)])
        return int(sum(node["CPU"] for node in nodes))

    def put(self, key: int, value: Any) -> None:
        """Place a value in the object store."""
        self._held[key] = _ray().put(value)

    def start(self, actor: int, cores: int, memory: int, shipment: int) -> Future[Any]:
        """Start an actor on a sweep, creating it if it is new."""
        _ray()
        if actor not in self._held:
            # Only where it could run short: an autoscaler adds no node for it unless its node types state theirs.
            declared = memory if memory > self._bytes_a_core else 0
            self._held[actor] = self._class.options(num_cpus=cores, memory=declared).remote()
        return _outcome(self._held[actor].start.remote(self._held[shipment]))

    def run(self, actor: int, step: str, task: bytes, features: int) -> Future[Any]:
        """Have an actor take a step of a task."""
        _ray()
        return _outcome(self._held[actor].run.remote(step, task, self._held[features]))

    def forget(self, keys: Iterable[int]) -> None:
        """End these actors, and free these objects."""
        for held in [self._held.pop(key, None) for key in keys]:
            if hasattr(held, "run"):
                _ray().kill(held)

    def disconnect(self) -> None:
        """Leave the cluster in good order."""
        self._connection.close()


def _ray() -> Any:
    """Comes before every call: one made while Ray is down would start a default Ray, which contacts other hosts."""
    import ray

    if not ray.is_initialized():
        raise InputError("Ray was shut down while the sweep was using it.")
    return ray


def _outcome(reference: Any) -> Future[Any]:
    """Without Ray's own exceptions, which only a process that has imported Ray can read."""
    from ray.exceptions import OutOfMemoryError, RayTaskError

    outcome: Future[Any] = Future()

    def pass_on(done: Future[Any]) -> None:
        if (error := done.exception()) is None:
            outcome.set_result(done.result())
        elif isinstance(error, OutOfMemoryError):
            outcome.set_exception(WorkerLostError("its worker ran out of memory"))
        elif isinstance(error, RayTaskError):
            outcome.set_exception(WorkerLostError(f"{type(error.cause).__name__}: {error.cause}"))
        else:
            outcome.set_exception(WorkerLostError(f"its worker died ({type(error).__name__})"))

    reference.future().add_done_callback(pass_on)
    return outcome
