"""Getting our code to machines that lack it."""

import io
import zipfile
from collections.abc import Iterable
from importlib import import_module, metadata
from pathlib import Path

from facecore.user_code import UserCode
from facecore.user_code.finder import distributions
from facecore.user_code.sources import OUR_PACKAGES
from sweeps.execution.actor import Shipment


def pack(code: Iterable[UserCode], worker_arguments: bytes) -> Shipment:
    """The user's code is among the arguments. The installed packages that it rests on must match the driver's."""
    versions = dict.fromkeys(("numpy", "scipy", "numba", "threadpoolctl", "cachetools"), "")
    exact = {package for piece in code for package in piece.packages if package == "sklearn" or not piece.is_copied}
    found = distributions(exact - set(OUR_PACKAGES)) | {"numpy": metadata.version("numpy")}
    versions |= {name: ".".join(version.split(".")[:2]) for name, version in found.items()}
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        for root in (Path(import_module(package).__path__[0]) for package in OUR_PACKAGES):
            for file in root.rglob("*.py"):
                zipped.write(file, file.relative_to(root.parent))
    return Shipment(worker_arguments, archive.getvalue(), versions)
