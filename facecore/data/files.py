"""List the files in a folder, a zip or a tar archive. Nothing is unpacked to disk."""

import os
import re
import tarfile
import threading
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from facecore.data.limits import require_memory
from facecore.data.messages import reading
from facecore.errors import InputError

TEXT_TABLES = (".csv", ".tsv", ".txt", ".lst")
TABLE_SUFFIXES = (*TEXT_TABLES, ".parquet", ".pq")
# A file with such a name is meant as an image, so it is an error, not clutter, if it cannot be read.
IMAGE_SUFFIX = re.compile(r"\.(jpe?g|jfif|png|p[bgpn]m|bmp|gif|tiff?|webp|hei[cf]|avif|jp2)$", re.IGNORECASE)
_UNPACK = "Unpack it, and give the folder."
_ENOUGH_TO_PROJECT = 256 << 20


class File(NamedTuple):
    """A file on disk, in an archive or in memory."""

    name: str
    """The path within the data set, with forward slashes."""
    read: Callable[[int], bytes]
    """The first so many bytes, or all for -1. Any thread may call it."""


def expanded(path: os.PathLike[str] | str) -> Path:
    """With ~ as the home folder."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises on an unknown user)


def read_text(file: Path | File) -> str:
    """UTF-8, or what Windows saves as "Unicode" or "ANSI"."""
    from charset_normalizer import from_bytes

    content = file.read_bytes() if isinstance(file, Path) else file.read(-1)
    if (text := from_bytes(content, threshold=1, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()) is None:
        raise InputError(f'{file.name} is in an unknown encoding. Save it as UTF-8, or as "CSV UTF-8".')
    return str(text)


def in_memory(content: bytes, name: str) -> File:
    """A file whose content is at hand."""
    return File(_portable(name), lambda size: content if size < 0 else content[:size])


def on_disk(path: Path | str, name: str) -> File:
    """The file at `path`, known as `name`."""

    def read(size: int) -> bytes:
        with open(path, "rb") as stream:  # noqa: PTH123 (a Path for each of many files is slow)
            return stream.read(size)

    return File(_portable(name), read)


@contextmanager
def files_in(path: Path) -> Iterator[list[File]]:
    """Every file in a folder or an archive. They can be read until the block ends."""
    if path.is_dir():
        with reading(path, "a folder", "Check its permissions and links."):
            files = list(_walk(str(path), "", frozenset()))
        yield files
    elif not tarfile.is_tarfile(path):
        with reading(path, "a zip or tar archive", "Copy it again, or unpack it and give the folder."):
            archive = zipfile.ZipFile(path, metadata_encoding="utf-8")  # macOS does not flag its names.
        with archive:
            yield _zipped(archive, path)
    else:
        with reading(path, "a tar archive"):
            files = _tarred(path)
        yield files


def is_archive(path: Path) -> bool:
    """Whether this is a zip or tar file, or is named as one."""
    with reading(path, "a file", "Check that it is whole, and its permissions."):
        named = path.suffix.lower() in (".zip", ".tar", ".tgz") or ".tar." in path.name.lower()
        return tarfile.is_tarfile(path) or zipfile.is_zipfile(path) or named


def _portable(name: str) -> str:
    text = os.fsencode(name.replace("\\", "/")).decode(errors="backslashreplace")
    return "/".join(part for part in unicodedata.normalize("NFC", text).split("/") if part not in ("", "."))


def _walk(folder: str, prefix: str, ancestors: frozenset[str]) -> Iterator[File]:
    if (real := os.path.realpath(folder)) in ancestors:  # A link back up the tree.
        return
    with os.scandir(folder) as listing:
        entries = list(listing)
    for entry in entries:
        if entry.is_dir() and not entry.name.startswith("."):
            yield from _walk(entry.path, f"{prefix}{entry.name}/", ancestors | {real})
        elif entry.is_file() or entry.is_dir() or not Path(entry.path).exists():  # Not a pipe or a device.
            yield on_disk(entry.path, prefix + entry.name)


def _zipped(archive: zipfile.ZipFile, path: Path) -> list[File]:
    members = [member for member in archive.infolist() if not member.filename.endswith(("/", "\\"))]
    if any(member.flag_bits & 1 for member in members):
        raise InputError(f"{path} is protected by a password. {_UNPACK}")
    lock = threading.Lock()

    def read(member: zipfile.ZipInfo, size: int) -> bytes:
        if size < 0:
            require_memory(3 * member.file_size, f"{path}: unpacking {member.filename}")
        with lock, archive.open(member) as stream:
            return stream.read(member.file_size if size < 0 else size)

    return [File(_portable(member.filename), partial(read, member)) for member in members]


def _tarred(path: Path) -> list[File]:
    """A compressed tar can only be read in order, so its files are held in memory."""
    with path.open("rb") as packed, tarfile.open(fileobj=packed) as archive:
        total = 0
        for member in archive:
            # Listing means decompressing, so a large archive is judged by the rate of its first part.
            passed = member.offset
            projected = passed * path.stat().st_size / packed.tell() if passed > _ENOUGH_TO_PROJECT else 0
            previous, total = total, total + member.size
            if total >> 24 != previous >> 24:  # Every 16 MB.
                require_memory(2 * max(total, projected), f"Unpacking {path}", _UNPACK)
        archive.fileobj.seek(archive.offset)
        if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError("it is cut short")  # tarfile takes a cut between two files for the end.
        return [in_memory(stream.read(), member.name) for member in archive if (stream := archive.extractfile(member))]
