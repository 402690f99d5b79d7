"""Writing a file so that a crash leaves the old one or the new one, never a part; and reading it back."""

import errno
import json
import os
import threading
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from facecore.errors import InputError
from tracking.store.privacy import mode_of

FORMAT_VERSION = 2
PARTIAL = ".partial"


class DamagedError(InputError):
    """A stored file that is missing, or whose checksum fails."""


@contextmanager
def replacing(path: Path, mode: int | None = None) -> Iterator[BinaryIO]:
    """A stream whose content takes the place of `path` once it is whole.

    The file has no permission that `mode` lacks: by default, none for those who cannot read its folder.
    """
    path.parent.mkdir(
        mode_of(next(folder for folder in path.absolute().parents if folder.exists())), True, exist_ok=True
    )
    partial = path.with_name(f".{path.name}.{os.getpid()}.{threading.get_native_id()}{PARTIAL}")
    try:
        allowed = 0o666 & (mode_of(path.parent) if mode is None else mode)
        with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, allowed)) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read_bytes(path: Path) -> bytes:
    """Reading is apart from parsing, so that a failed read is never taken for a damaged file."""
    try:
        return path.read_bytes()
    except OSError as error:
        error.filename = error.filename or str(path)
        raise


def json_bytes(content: dict[str, Any]) -> bytes:
    """JSON with a format version and a checksum."""
    body = json.dumps(content).encode()
    return b'{"format": %d, "checksum": %d, "content":\n%s}' % (FORMAT_VERSION, zlib.crc32(body), body)


def write_json(path: Path, content: dict[str, Any]) -> None:
    """Write what `read_json` reads."""
    with replacing(path) as stream:
        stream.write(json_bytes(content))


def read_json(path: Path, raw: bytes | None = None) -> dict[str, Any]:
    """The content in today's format. `raw` is the file, if it has been read already. Raises DamagedError."""
    with suppress(FileNotFoundError, UnicodeDecodeError, json.JSONDecodeError, KeyError, TypeError):
        raw = read_bytes(path) if raw is None else raw
        stored = json.loads(raw)
        if stored["format"] > FORMAT_VERSION or stored["checksum"] == zlib.crc32(raw.partition(b"\n")[2][:-1]):
            return in_current_format(stored["format"], stored["content"], path)
    raise DamagedError(f"{path} is missing or damaged. Run the sweep again to repair it.")


def in_current_format(version: int, content: dict[str, Any], path: Path) -> dict[str, Any]:
    """What a file of that format version holds, as this version would have written it."""
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}, newer than this facesweep's. Upgrade facesweep.")
    if version == 1:
        from tracking.store import format1

        return format1.upgrade(path, content)
    return content


def is_intact_archive(path: Path) -> bool:
    """Whether a zip file exists, and its checksums hold."""
    with suppress(Exception), zipfile.ZipFile(path) as archive:  # a damaged archive raises many kinds
        return archive.testzip() is None
    return False


@contextmanager
def locked(path: Path, seconds: float = -1) -> Iterator[None]:
    """Hold a lock between processes. Raises TimeoutError after `seconds`, if given."""
    from filelock import FileLock

    lock = FileLock(path)
    try:
        lock.acquire(timeout=seconds)
    except (OSError, NotImplementedError) as error:
        if isinstance(error, OSError) and error.errno not in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP):
            raise
        raise InputError(
            f"{path.parent} is on a file system without locks, as some network mounts are. Without them, two sweeps "
            "would damage each other and MLflow's database. Choose a folder on a local disk, with --dir."
        ) from None
    try:
        yield
    finally:
        lock.release()
