"""Getting our code, and a user's own classifier, to machines that have neither."""

import io
import pickle
import socket
import sys
import tempfile
import zipfile
from collections.abc import Iterable
from importlib import import_module, metadata
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from facecore.methods import UserClassifier, find_method
from facecore.methods.user import home_folder

_OWN_PACKAGES = ("facecore", "tracking", "sweeps")


class Shipment(NamedTuple):
    code: bytes  # a zip file
    versions: dict[str, str]  # of the libraries that a worker must have, as major.minor; empty for any
    worker_arguments: bytes  # pickled, since they can be read only once the code is there


def pack(methods: Iterable[str], worker_arguments: tuple[Any, ...]) -> Shipment:
    packages = set(_OWN_PACKAGES)
    versions = {"numpy": "", "scipy": "", "threadpoolctl": "", "cachetools": ""}
    exact = ["numpy"]
    for method in map(find_method, methods):
        if isinstance(method, UserClassifier):
            exact += ["scikit-learn"] if "sklearn" in sys.modules else []
            if method.folder is None:
                exact += metadata.packages_distributions().get(method.module.partition(".")[0], [])
            else:
                packages |= _loaded_from(method.folder)
    versions |= {name: ".".join(metadata.version(name).split(".")[:2]) for name in exact}
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        for module in map(import_module, sorted(packages)):
            for root in map(Path, getattr(module, "__path__", None) or [module.__file__ or ""]):
                for file in root.rglob("*.py") if root.is_dir() else [root]:
                    zipped.write(file, file.relative_to(root.parent))
    return Shipment(archive.getvalue(), versions, pickle.dumps(worker_arguments))


def _loaded_from(folder: str) -> set[str]:
    """A user's module, and the other loaded modules of its folder, which it may import."""
    tops = {name: module for name, module in list(sys.modules.items()) if "." not in name and not name.startswith("__")}
    return {name for name, module in tops.items() if isinstance(module, ModuleType) and home_folder(module) == folder}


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
