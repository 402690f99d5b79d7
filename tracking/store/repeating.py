"""What it takes to repeat a sweep: a spec that runs from any folder, the user's source files, and the command."""

import json
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from facecore.data import Dataset
from facecore.data.named import NAMED
from facecore.user_code import UserCode
from tracking.store.manifest import Manifest
from tracking.store.workspace import SweepFolder, Workspace

SOURCE_FOLDER = "source"
PATH_KEYS = ("path", "test_path", "splits")
"""Of [data]."""


def with_absolute_paths(data: dict[str, Any]) -> dict[str, Any]:
    """The [data] table, with the same meaning in every working folder."""

    def absolute(value: Any, key: str) -> Any:
        if isinstance(value, list):
            return [absolute(each, key) for each in value]
        is_path = key in PATH_KEYS and isinstance(value, str) and (key != "path" or Path(value).expanduser().exists())
        return str(Path(value).expanduser().absolute()) if is_path else value

    return {key: absolute(value, key) for key, value in data.items()}


def source_path(source: Any, faces: Dataset, workspace: Workspace) -> str | None:
    """What `data.path` says of data that was given beside the spec: its path, or that of the workspace's copy."""
    if source is None or isinstance(source, str | Path):
        return None if source is None else str(source)
    return str(workspace.dataset(faces.fingerprint))


def repeatable_spec(folder: SweepFolder, manifest: Manifest) -> dict[str, Any]:
    """The latest spec. Where the data came from memory or its source is gone, it reads the workspace's copy."""
    data, copy = manifest.spec["data"], folder.workspace.dataset(manifest.fingerprint)
    path = data["path"]
    if not (path is None or path in NAMED or (Path(path).exists() and Path(path).name != copy.name)):
        data = {key: data[key] for key in manifest.protocol} | {"path": str(copy), "duplicates": "none"}
    return manifest.spec | {"name": folder.name, "data": data}


def source_files(code: Iterable[UserCode]) -> dict[str, bytes]:
    """The user's modules by their paths beside a logged spec. What was given from Python is there as a snapshot."""
    files = {}
    for piece in code:
        for module, file in piece.sources.items():
            if file.path.endswith(".py"):
                name = module.replace(".", "/") + ("/__init__.py" if file.is_package else ".py")
                files[f"{SOURCE_FOLDER}/{name}"] = file.text.encode()
        if piece.pickled:
            files[f"{SOURCE_FOLDER}/{piece.digest}.json"] = json.dumps(piece.to_json()).encode()
    return files


def command_line() -> str:
    """How this process was started, without passwords. Of a script, whose arguments are its own, only the name."""
    from tracking.mlflow.uri import TrackingUri

    program = Path(sys.argv[0] if sys.argv and sys.argv[0] else "python")
    if program.name != "facesweep" and program.parts[-2:] != ("sweeps", "__main__.py"):
        return program.name
    return shlex.join(["facesweep", *(str(TrackingUri(word)) for word in sys.argv[1:])])
