"""Writing a file so that a crash leaves the old one or the new one, never a part."""

import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
    body = json.dumps(content).encode()
    with replacing(path) as stream:
        stream.write(b'{"format": %d, "checksum": %d, "content":\n%s}' % (FORMAT_VERSION, zlib.crc32(body), body))


def read_json(path: Path) -> dict[str, Any]:
    with suppress(FileNotFoundError, UnicodeDecodeError, json.JSONDecodeError, KeyError, TypeError, AttributeError):
        raw = path.read_bytes()
        stored = check_format(json.loads(raw), path)
        if stored["checksum"] == zlib.crc32(raw.partition(b"\n")[2][:-1]):
            return dict(stored["content"])
    raise DamagedError(f"{path} is missing or damaged. Run the sweep again to repair it.")


def is_intact_archive(path: Path) -> bool:
    with suppress(Exception), zipfile.ZipFile(path) as archive:  # a damaged archive raises many kinds
        return archive.testzip() is None
    return False


def check_format(content: dict[str, Any], path: Path) -> dict[str, Any]:
    if (version := content.pop("format")) > FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}, newer than this facesweep's. Upgrade facesweep.")
    return content
