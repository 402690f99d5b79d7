"""Artifacts in a local folder."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from tracking.mlflow.record import Files, ModelRecord
from tracking.store.privacy import restrict


def local_folder(location: str) -> str | None:
    """The path that an artifact URI stands for, unless it is somewhere else."""
    if location.startswith("/"):
        return location
    return unquote(urlsplit(location).path) if location.startswith("file:") else None


def save_files(folder: str, files: Files, mode: int = 0o777) -> None:
    """Write files into a folder that exists. A path is stored once, as a hard link, where the disk allows it."""
    # The os functions: for files this small, pathlib would double the time.
    for name, content in files.items():
        path = f"{folder}/{name}"
        if "/" in name:
            Path(path).parent.mkdir(mode, parents=True, exist_ok=True)
        if isinstance(content, Path):
            if not _link(content, Path(path)):
                shutil.copy(content, path)
            continue
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666 & mode)
        try:
            while content:
                content = content[os.write(descriptor, content) :]
        finally:
            os.close(descriptor)


def mend_model(location: str, model_id: str, model: ModelRecord, path: Path, mode: int) -> None:
    """Give a logged model of the same checksum as `model` the files that it lacks, and link it to the file `path`."""
    if (folder := local_folder(location)) is None or model.files is None:
        return
    if not (copy := Path(folder, path.name)).exists():
        Path(folder).mkdir(mode, parents=True, exist_ok=True)
        save_files(folder, model.files(model_id), mode)
    elif not copy.samefile(path):
        _link(path, copy)
    restrict(Path(folder), mode)


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _link(source: Path, target: Path) -> bool:
    """The store replaces its files and never writes into them, so the link keeps today's content."""
    link = target.with_name(f".{target.name}.link")
    try:
        with suppress(OSError):
            link.hardlink_to(source)
            link.replace(target)
            return True
        return False
    finally:
        link.unlink(missing_ok=True)
