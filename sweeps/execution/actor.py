"""The object through which a worker in another process is reached. It imports nothing heavy until it starts."""

import pickle
import socket
import sys
import tempfile
from importlib import metadata
from typing import Any, NamedTuple


class Shipment(NamedTuple):
    """What an actor needs to start."""

    worker_arguments: bytes  # pickled, since they can be read only once the code is there
    code: bytes  # a zip file of our packages; empty on this machine
    versions: dict[str, str]  # of the libraries that a worker must have, as major.minor; empty for any


def actor_class() -> type:
    """Defined in a function so that it travels by value: it must start before our code is there."""

    class FacesweepWorker:
        def start(self, shipment: tuple[bytes, bytes, dict[str, str]]) -> str | None:
            """Returns what is wrong with this machine, if anything. The next sweep may start it again."""
            worker_arguments, code, versions = shipment
            for name, wanted in versions.items():
                try:
                    found = metadata.version(name)
                except metadata.PackageNotFoundError:
                    return f"{socket.gethostname()} lacks {name}"
                if wanted and found.split(".")[:2] != wanted.split("."):
                    return f"{socket.gethostname()} has {name} {found}, and the driver has {wanted}"
            if code and not hasattr(self, "archive"):
                # No name, so nothing is left behind however the worker ends.
                self.archive = tempfile.TemporaryFile()  # noqa: SIM115
                self.archive.write(code)
                self.archive.flush()
                sys.path.insert(0, f"/dev/fd/{self.archive.fileno()}")
            try:
                from threadpoolctl import threadpool_limits

                from sweeps.execution.worker import Worker

                if hasattr(self, "worker"):
                    self.worker.close()
                self.worker: Worker = Worker(*pickle.loads(worker_arguments))
                threadpool_limits(1, "openmp")
            except Exception as error:
                return f"on {socket.gethostname()}: {error}"
            return None

        def run(self, step: str, task: bytes, features: Any) -> bytes:
            """Pickled here, or the driver would get read-only views that pin Ray's object store."""
            return pickle.dumps(getattr(self.worker, step)(pickle.loads(task), features))

    return FacesweepWorker


class WorkerLostError(Exception):
    """An actor died, or was cut off. The message says how."""
