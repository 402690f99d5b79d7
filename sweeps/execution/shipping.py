"""Getting our code to machines that lack it."""

import io
import pickle
import socket
import sys
import tempfile
import zipfile
from collections.abc import Iterable
from importlib import import_module, metadata
from pathlib import Path
from typing import Any, NamedTuple

from facecore.user_code import UserCode
from facecore.user_code.finder import distributions
from facecore.user_code.sources import OUR_PACKAGES


class Shipment(NamedTuple):
    code: bytes  # a zip file
    versions: dict[str, str]  # of the libraries that a worker must have, as major.minor; empty for any
    worker_arguments: bytes  # pickled, since they can be read only once the code is there


def pack(code: Iterable[UserCode], worker_arguments: tuple[Any, ...]) -> Shipment:
    """The user's code is among the arguments. The installed packages that it rests on must match the driver's."""
    versions = {"numpy": "", "scipy": "", "threadpoolctl": "", "cachetools": ""}
    exact = {package for piece in code for package in piece.packages if package == "sklearn" or not piece.is_copied}
    found = distributions(exact - set(OUR_PACKAGES)) | {"numpy": metadata.version("numpy")}
    versions |= {name: ".".join(version.split(".")[:2]) for name, version in found.items()}
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        for root in (Path(import_module(package).__path__[0]) for package in OUR_PACKAGES):
            for file in root.rglob("*.py"):
                zipped.write(file, file.relative_to(root.parent))
    return Shipment(archive.getvalue(), versions, pickle.dumps(worker_arguments))


def actor_class() -> type:
    """Defined in a function so that it travels by value: it must start before our code is there."""

    class FacesweepWorker:
        def start(self, code: bytes, versions: dict[str, str], worker_arguments: bytes, paths: list[str]) -> str | None:
            """Returns what is wrong with this machine, if anything. With `paths`, the code is already here."""
            for name, wanted in versions.items():
                try:
                    found = metadata.version(name)
                except metadata.PackageNotFoundError:
                    return f"{socket.gethostname()} lacks {name}"
                if wanted and found.split(".")[:2] != wanted.split("."):
                    return f"{socket.gethostname()} has {name} {found}, and the driver has {wanted}"
            sys.path += [path for path in paths if path not in sys.path]
            if code:
                # No name, so nothing is left behind however the worker ends.
                self.archive = tempfile.TemporaryFile()  # noqa: SIM115
                self.archive.write(code)
                self.archive.flush()
                sys.path.insert(0, f"/dev/fd/{self.archive.fileno()}")
            try:
                from sweeps.execution.worker import Worker

                self.worker = Worker(*pickle.loads(worker_arguments))
            except Exception as error:
                return f"on {socket.gethostname()}: {error}"
            return None

        def run(self, task: bytes, features: Any) -> bytes:
            """Pickled here, or the driver would get read-only views that pin Ray's object store."""
            return pickle.dumps(self.worker.run(pickle.loads(task), features))

    return FacesweepWorker
