"""What a workspace holds."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import numpy as np

from facecore.errors import InputError
from tracking.analysis.results import Results
from tracking.analysis.tables import Table
from tracking.mlflow.removal import LoggedSweep
from tracking.mlflow.sql import Tables
from tracking.mlflow.uri import TrackingUri
from tracking.store.comparison import ComparisonFolder, comparison_names
from tracking.store.files import DamagedError, locked
from tracking.store.trials import DONE, FAILED
from tracking.store.workspace import SweepFolder, Workspace

_COLUMNS = ("name", "state", "data", "trials", "objective", "best", "disk_bytes", "comparison")


def list_sweeps(workspace: Workspace) -> Table:
    """A row for each sweep, the latest last. `best` is the corrected figure, and the disk use includes MLflow's.

    Whatever several sweeps share, such as a data set, is divided among them.
    """
    folders = [SweepFolder(workspace, name) for name in workspace.names()]
    rows, logged = [_row(folder) for folder in folders], _logged_files(workspace, folders)
    users = [row.get("fingerprint") for row in rows]
    member_of: dict[str, str] = {}
    for name in comparison_names(workspace):
        with suppress(DamagedError):
            member_of |= dict.fromkeys(ComparisonFolder(workspace, name).sweep_names(), name)
    for folder, row, fingerprint in zip(folders, rows, users, strict=True):
        artifacts, database_bytes = logged.get(folder.name, ([], 0))
        row["disk_bytes"] = disk_bytes([folder.path, *artifacts]) + database_bytes
        if fingerprint:
            shared = disk_bytes([workspace.dataset(fingerprint), *workspace.feature_files(fingerprint)])
            row["disk_bytes"] += shared // users.count(fingerprint)
        row["comparison"] = member_of.get(folder.name)
    return {column: [row.get(column) for row in rows] for column in _COLUMNS}


def is_running(folder: SweepFolder) -> bool:
    """By its lock, since a sweep that was killed cannot say so."""
    try:
        with suppress(PermissionError), locked(folder.lock("run"), seconds=0):
            pass
    except TimeoutError:
        return True
    except OSError:  # a read-only disk
        return False
    return False


def disk_bytes(paths: Iterable[Path | str]) -> int:
    """The space that these files and folders take, as `du` counts it."""
    return sum({status.st_ino: 512 * status.st_blocks for path in paths for status in _statuses(path)}.values())


def _statuses(path: Path | str) -> Iterator[os.stat_result]:
    with suppress(OSError):
        yield os.lstat(path)
        for entry in list(os.scandir(path)):
            yield from _statuses(entry.path) if entry.is_dir(follow_symlinks=False) else [os.lstat(entry.path)]


def _row(folder: SweepFolder) -> dict[str, Any]:
    try:
        results = Results.open(folder)
    except (InputError, OSError) as error:
        return {"name": folder.name, "state": "damaged" if isinstance(error, DamagedError) else "unreadable"}
    manifest, states = results.manifest, results.trials.state
    state: str = manifest.state
    if state == "running" and not is_running(folder):
        state = "stopped"
    elif state == "finished":
        state = "damaged" if results.damaged else "failed" if (states == FAILED).any() else state
    row = {"name": folder.name, "state": state, "data": manifest.data_name, "fingerprint": manifest.fingerprint}
    best = results.summary.corrected if len(results.ranking) else None
    return row | {"trials": int(np.sum(states == DONE)), "objective": results.objective.name, "best": best}


def _logged_files(workspace: Workspace, folders: list[SweepFolder]) -> dict[str, tuple[list[str], int]]:
    """Each sweep's artifact folders, and its runs' share of the workspace's database."""
    if not workspace.database.exists():
        return {}
    uri = TrackingUri.of(workspace)
    with suppress(sqlite3.Error, PermissionError), closing(Tables(uri)) as tables:
        parents = tables.parents(deleted_experiments=True)
        found = {folder.name: LoggedSweep(tables, uri, folder, parents) for folder in folders}
        each = workspace.database.stat().st_size / max(tables.execute("SELECT count(*) FROM runs")[0][0], 1)
        return {name: (list(sweep.folders()), int(each * len(sweep.runs))) for name, sweep in found.items()}
    return {}
