"""Writing a file so that a crash leaves the old one or the new one, never a part."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from facecore.errors import InputError

FORMAT_VERSION = 1
PARTIAL = ".partial"


class DamagedError(InputError):
    """A stored file that cannot be read."""


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL}")
    try:
        with partial.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, content: dict[str, Any]) -> None:
    with replacing(path) as stream:
        stream.write(json.dumps({"format": FORMAT_VERSION} | content).encode())


def read_json(path: Path) -> dict[str, Any]:
    try:
        return check_format(json.loads(path.read_bytes()), path)
    except InputError:
        raise
    except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
        raise DamagedError(f"{path} is missing or damaged. Run the sweep again to repair it.") from error


def check_format(content: dict[str, Any], path: Path) -> dict[str, Any]:
    if (version := content.pop("format")) > FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}, newer than this facesweep's. Upgrade facesweep.")
    return content
