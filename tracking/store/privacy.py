"""Keeping what holds faces out of git, and no more readable than their source."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

EVERYONE, GROUP, OWNER = 0o777, 0o770, 0o700
_IGNORED = ["artifacts/", "comparisons/", "datasets/", "features/", "inspect/", "studies/", "sweeps/", "mlflow.db*"]
_IGNORED += ["workspace-id", ".*.lock", ".*.partial"]


def readers_of(sources: Iterable[Path], destination: Path) -> int:
    """The widest mode that a copy under `destination` may have. Whoever cannot read all of the sources gets nothing."""
    above = next(path for path in (destination, *destination.absolute().parents) if path.exists()).stat()
    group = above.st_gid if above.st_mode & stat.S_ISGID else os.getegid()
    mode = EVERYONE
    for status, needed in (check for source in sources for check in _checks(source.resolve())):
        if status.st_mode & needed != needed:
            if status.st_gid != group or (status.st_mode >> 3) & needed != needed:
                return OWNER
            mode = GROUP
    return mode


def _checks(source: Path) -> Iterator[tuple[os.stat_result, int]]:
    """Each file and folder on the way to the images, with the permission that it takes to get past it."""
    for folder in source.parents:
        yield folder.stat(), stat.S_IXOTH
    yield source.stat(), stat.S_IROTH | (stat.S_IXOTH if source.is_dir() else 0)
    for root, folders, files in os.walk(source):
        for name in (*folders, *files):
            with suppress(OSError):  # a broken link
                if (path := Path(root, name)).is_symlink():
                    yield from ((folder.stat(), stat.S_IXOTH) for folder in path.resolve().parents)
                status = path.stat()
                yield status, stat.S_IXOTH if stat.S_ISDIR(status.st_mode) else stat.S_IROTH


def mode_of(path: Path) -> int:
    """The widest mode for what is derived from this file or folder."""
    with suppress(FileNotFoundError):
        mode = path.stat().st_mode
        return EVERYONE if mode & stat.S_IROTH else GROUP if mode & stat.S_IRGRP else OWNER
    return OWNER


def restrict(path: Path, mode: int) -> None:
    """Take away the permissions that `mode` lacks, from all within a folder too. It never grants any."""
    with suppress(FileNotFoundError, PermissionError):  # only its owner may change a file
        if (present := path.lstat().st_mode) & 0o777 & ~mode and not stat.S_ISLNK(present):
            path.chmod(stat.S_IMODE(present) & ~(0o777 & ~mode))
            for inner in path.iterdir() if stat.S_ISDIR(present) else ():
                restrict(inner, mode)


def ignore_in_git(root: Path) -> None:
    """Name only what is ours, since the workspace may be a project's own folder."""
    path = root / ".gitignore"
    present = path.read_bytes().splitlines() if path.exists() else None
    wanted = [f"/{name}".encode() for name in (*_IGNORED, *([".gitignore"] if present is None else []))]
    if missing := [line for line in wanted if line not in (present or ())]:
        root.mkdir(parents=True, exist_ok=True)
        with suppress(PermissionError), path.open("ab") as stream:
            stream.write(b"\n".join([b"\n# facesweep's workspace holds faces and names.", *missing, b""]))
