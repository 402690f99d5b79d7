"""Which runs are a sweep's own after its folder was moved or copied, and mending the paths that they hold."""

import json
import re
import socket
from pathlib import Path

from tracking.mlflow.artifacts import local_folder
from tracking.mlflow.record import Parent
from tracking.mlflow.sql import Tables
from tracking.mlflow.uri import TrackingUri
from tracking.store.files import DamagedError
from tracking.store.manifest import Manifest
from tracking.store.workspace import SweepFolder, Workspace

FOLDER_TAG, EXPERIMENT_TAG = "facesweep.folder", "facesweep.experiment"
_PATHS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "logged_models": ["artifact_location"],
    "model_versions": ["source", "storage_location"],
}
_IN_A_WORKSPACE = re.compile(r"(file:.*/artifacts)/(.+)")


def folder_tag(folder: SweepFolder) -> str:
    """Where the sweep is. The inode knows the folder again from another host, such as a new container."""
    return json.dumps({"host": socket.gethostname(), "path": str(folder.path), "inode": folder.path.stat().st_ino})


def logged_from(parent: Parent) -> Path | None:
    """The folder that last wrote these runs. Version 0.1.0 did not say."""
    return Path(json.loads(parent.tags[FOLDER_TAG])["path"]) if FOLDER_TAG in parent.tags else None


def own_parents(parents: list[Parent], folder: SweepFolder, uri: TrackingUri) -> list[Parent]:
    """Those that this folder wrote; or, if there are none, those of a folder that is gone, which it has become."""
    here, ours, left_behind = json.loads(folder_tag(folder)), [], []
    is_inside = uri.is_inside(folder.workspace)  # such a database travels with its workspace
    for parent in parents:
        if (path := logged_from(parent)) is None:
            left_behind.append(parent)
            continue
        there = json.loads(parent.tags[FOLDER_TAG])
        if is_inside:
            path = folder.path.with_name(path.name)
        elif there["host"] != here["host"] and there["inode"] != here["inode"]:
            continue
        if path == folder.path:
            ours.append(parent)
        elif not _holds(path, parent.sweep_id):
            left_behind.insert(0 if there["inode"] == here["inode"] else len(left_behind), parent)
    return ours or [parent for parent in left_behind if logged_from(parent) == logged_from(left_behind[0])]


def experiment_name(folder: SweepFolder, manifest: Manifest) -> str:
    """The experiment that a sweep asks for."""
    return str(manifest.spec["tracking"]["experiment"] or folder.name)


def experiment_asked_for(parent: Parent) -> str:
    """The name that its experiment had, whatever the user has called it since."""
    if EXPERIMENT_TAG in parent.tags:
        return parent.tags[EXPERIMENT_TAG]
    spec = parent.tags.get("facesweep.spec", "")  # of 0.1.0: JSON, which may be cut short
    found = re.search(r'"experiment": (".*?"), "faces"', spec) or re.match(r'\{"name": (".*?")', spec)
    return json.loads(found[1]) if found else ""


def unused_id(sweep_id: str, parents: list[Parent]) -> str:
    """An id for the runs of a sweep whose copies have these parents."""
    taken = {parent.sweep_id for parent in parents}
    return next(new for n in range(len(taken) + 1) if (new := f"{sweep_id}-{n}" if n else sweep_id) not in taken)


def mend_paths(tables: Tables, uri: TrackingUri, workspace: Workspace) -> None:
    """Point experiments, runs and models, registered ones too, at the artifacts of a workspace that has moved."""
    home, former = workspace.artifacts.as_uri(), set()
    locations = tables.execute("SELECT artifact_location FROM experiments")
    locations += tables.execute(
        "SELECT artifact_uri FROM runs JOIN tags ON tags.run_uuid = runs.run_uuid WHERE tags.key = ?", [FOLDER_TAG]
    )
    for (location,) in locations:
        if (found := _IN_A_WORKSPACE.fullmatch(location or "")) and found[1] != home:
            is_here = Path(str(local_folder(f"{home}/{found[2]}"))).exists()
            if uri.sqlite_path == workspace.database:  # also a copy's, whose original is still there
                has_moved = is_here or found[2] == "default"
            else:
                has_moved = is_here and not Path(str(local_folder(found[1]))).exists()
            if has_moved and (uri.sqlite_path == workspace.database or _has_runs_here(tables, found[1], home)):
                former.add(found[1])
    for old in former:
        for table, columns in _PATHS.items():
            for column in columns:
                statement = f"UPDATE {table} SET {column} = replace({column}, ?, ?) WHERE substr({column}, 1, ?) = ?"
                tables.execute(statement, [f"{old}/", f"{home}/", len(old) + 1, f"{old}/"])
    tables.commit()


def _has_runs_here(tables: Tables, old: str, home: str) -> bool:
    """A shared database also names the workspaces of other machines, with experiments of the same names."""
    finding = "SELECT artifact_uri FROM runs WHERE substr(artifact_uri, 1, ?) = ?"
    found = tables.execute(finding, [len(old) + 1, f"{old}/"])
    return any(Path(str(local_folder(home + uri.removeprefix(old)))).exists() for (uri,) in found)


def _holds(path: Path, sweep_id: str) -> bool:
    try:
        return sweep_id.startswith(Manifest.open(path / "sweep.json").id)
    except (DamagedError, NotADirectoryError):
        return False
    except PermissionError:  # another user's
        return True
