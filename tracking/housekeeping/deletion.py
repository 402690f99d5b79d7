"""Deleting sweeps, with everything in the workspace that only they need."""

import os
import re
import shutil
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from facecore.errors import InputError, nearest_name
from facecore.text import counted
from tracking.mlflow.artifacts import remove
from tracking.mlflow.moves import experiment_name, mend_paths
from tracking.mlflow.removal import LoggedSweep
from tracking.mlflow.sql import Tables
from tracking.mlflow.uri import TrackingUri
from tracking.store.comparison import ComparisonFolder, comparison_names
from tracking.store.files import DamagedError, locked
from tracking.store.manifest import Manifest
from tracking.store.workspace import SweepFolder, Workspace, safe_name

# The workspace may be a folder that also holds the user's own files.
_OF_A_DATASET = re.compile(r"\.?([0-9a-f]{32})(-[0-9a-f]{24})?\.npz(\..*\.partial)?")
_OF_A_RUN = re.compile(r"(m-)?[0-9a-f]{32}")


@dataclass
class Deleted:
    """What `delete_sweeps` did."""

    sweeps: list[str]
    runs: int = 0
    datasets: int = 0
    remains: list[str] = field(default_factory=list)  # sentences


def delete_sweeps(workspace: Workspace, names: Iterable[str]) -> Deleted:
    """Delete these sweeps and comparisons. If one is running or has a registered model, nothing is deleted."""
    folders, comparisons = _find(workspace, names)
    deleted, local = Deleted([folder.name for folder in folders]), TrackingUri.of(workspace)
    with ExitStack() as stack:
        for folder in folders:
            try:
                for purpose in ("run", "export"):
                    stack.enter_context(locked(folder.lock(purpose), seconds=0))
            except TimeoutError:
                raise InputError(f"The sweep {folder.name!r} is running. Stop it or wait, then delete it.") from None
        logged: dict[TrackingUri, tuple[Tables, list[LoggedSweep]]] = {}
        outside = dict.fromkeys(store for folder in folders for store in folder.outside_stores())
        for uri in (*([local] if workspace.database.exists() else []), *map(_with_password, outside)):
            there = [folder for folder in folders if uri == local or str(uri) in folder.outside_stores()]
            if found := _look_up(uri, there, stack):
                logged[uri] = found
            if uri != local:
                deleted.remains.append(_what_remains(uri, there, was_reached=found is not None))
        for uri, (tables, sweeps) in logged.items():
            for sweep in sweeps:
                sweep.remove_files()
                if uri == local:
                    sweep.remove_rows()
                    deleted.runs += len(sweep.runs)
            tables.commit()
        if local in logged and deleted.runs:
            logged[local][0].execute("VACUUM")  # or the deleted rows would stay readable in the file
        with locked(workspace.datasets_lock):
            deleted.datasets = _remove_unused(workspace, folders)
            if all(uri in logged or not uri.is_database for uri in map(_with_password, outside)):
                _remove_orphaned_artifacts(workspace, folders, logged[local][0] if local in logged else None)
            for folder in folders:
                _remove_folder(folder)
    for name in comparison_names(workspace):
        with suppress(DamagedError):
            comparisons |= set() if ComparisonFolder(workspace, name).sweep_names() else {name}
    for name in comparisons:
        remove(ComparisonFolder(workspace, name).path)
        remove(workspace.study(name))
    return deleted


def _find(workspace: Workspace, names: Iterable[str]) -> tuple[list[SweepFolder], set[str]]:
    sweeps, known, comparisons = [], workspace.names(), set()
    for name in names:
        name = workspace.sweep(name).name
        if name in comparison_names(workspace):
            comparisons.add(name)
            with suppress(DamagedError):
                sweeps += ComparisonFolder(workspace, name).sweep_names()
        if name in known:
            sweeps.append(name)
        elif name not in comparisons:
            advice = nearest_name(name, [*known, *comparison_names(workspace)]) if known else "Check --dir."
            raise InputError(f"There is no sweep called {name!r} in {workspace.root}. {advice}")
    return [workspace.sweep(name) for name in dict.fromkeys(sweeps)], comparisons


def _with_password(shown: str) -> TrackingUri:
    given = TrackingUri(os.environ.get("MLFLOW_TRACKING_URI", ""))
    return given if str(given) == shown else TrackingUri(shown)


def _look_up(uri: TrackingUri, folders: list[SweepFolder], stack: ExitStack) -> tuple[Tables, list[LoggedSweep]] | None:
    """What a database holds of these sweeps; None for an outside store that cannot be read. Refuses if registered."""
    if not folders or not uri.is_database or "***" in uri.text or (uri.sqlite_path and not uri.sqlite_path.exists()):
        return None
    workspace = folders[0].workspace
    try:
        tables = stack.enter_context(closing(Tables(uri)))
        mend_paths(tables, uri, workspace)
        parents = tables.parents(deleted_experiments=True)
        sweeps = [LoggedSweep(tables, uri, folder, parents) for folder in folders]
        registered = [sweep.registered() for sweep in sweeps]
    except Exception as error:  # each driver has its own
        if uri.sqlite_path != workspace.database:
            return None
        raise InputError(f"{workspace.database} cannot be read ({error}). Try again, or remove it first.") from error
    for folder, versions in zip(folders, registered, strict=True):
        if versions:
            raise InputError(
                f"The sweep {folder.name!r} has {counted(len(versions), 'registered model')} in {uri}: "
                f"{', '.join(versions)}. Nothing was deleted. Delete those versions in MLflow first."
            )
    return tables, sweeps


def _what_remains(uri: TrackingUri, folders: list[SweepFolder], was_reached: bool) -> str:
    experiments = dict.fromkeys(repr(experiment_name(folder, manifest)) for folder, manifest in _manifests(folders))
    sentence = f"{uri} still has the runs, in the experiment {', '.join(experiments) or 'of the sweep'}"
    if not uri.is_database:
        return f"{sentence}, with people's names and any model or faces that were sent. Delete them there."
    if was_reached:
        return f"{sentence}. Their files in the workspace are gone. Delete the runs there."
    return f"{sentence}. It could not be read, so their files remain in {folders[0].workspace.artifacts}."


def _manifests(folders: Iterable[SweepFolder]) -> list[tuple[SweepFolder, Manifest]]:
    found = []
    for folder in folders:
        with suppress(InputError, PermissionError):
            found.append((folder, Manifest.open(folder.manifest)))
    return found


def _others(workspace: Workspace, folders: list[SweepFolder]) -> list[SweepFolder]:
    present = {folder.name for folder in folders}
    paths = [path for path in workspace.root.glob("sweeps/*") if path.name not in present]
    return [SweepFolder(workspace, path.name) for path in paths if _is_sweep(path)]


def _is_sweep(path: Path) -> bool:
    try:
        return "sweep.json" in os.listdir(path)  # noqa: PTH208
    except OSError as error:
        return isinstance(error, PermissionError)  # another user's


def _remove_unused(workspace: Workspace, folders: list[SweepFolder]) -> int:
    """Delete the images, features and pictures that no other sweep uses. Returns how many data sets went."""
    others = _others(workspace, folders)
    kept, ours, count = _manifests(others), _manifests(folders), 0
    for experiment in {experiment_name(*pair) for pair in ours} - {experiment_name(*pair) for pair in kept}:
        if safe_name(experiment) == experiment:
            remove(workspace.study(experiment))
    sheets = {workspace.contact_sheet(manifest.data_name) for _, manifest in ours}
    sheets |= set() if others else set(workspace.contact_sheet("any").parent.glob("*.png"))
    for sheet in sheets - {workspace.contact_sheet(manifest.data_name) for _, manifest in kept}:
        remove(sheet)
    if len(kept) == len(others):  # one that cannot be read may use any of them
        used = {manifest.fingerprint for _, manifest in kept}
        for path in (*workspace.root.glob("datasets/*"), *workspace.features.glob("*")):
            if (found := _OF_A_DATASET.fullmatch(path.name)) and found[1] not in used:
                count += path == workspace.dataset(found[1])
                remove(path)
    return count


def _remove_orphaned_artifacts(workspace: Workspace, folders: list[SweepFolder], local: Tables | None) -> None:
    """Those of a database that was deleted, in experiments that no other sweep logs to."""
    others = {experiment_name(*pair) for pair in _manifests(_others(workspace, folders))}
    ours = {experiment_name(*pair) for pair in _manifests(folders)}
    locations = (
        {location for (location,) in local.execute("SELECT artifact_location FROM experiments")} if local else set()
    )
    for home in (workspace.artifacts / name for name in set(map(safe_name, ours)) - set(map(safe_name, others))):
        if home.as_uri() not in locations:
            for path in (*home.glob("*"), *home.glob("models/*")):
                if _OF_A_RUN.fullmatch(path.name):
                    remove(path)
            for emptied in (home / "models", home):
                with suppress(OSError):
                    emptied.rmdir()


def _remove_folder(folder: SweepFolder) -> None:
    """The manifest goes last, so that a deletion that was cut short can be repeated."""
    for path in list(folder.path.iterdir()):
        if path != folder.manifest and path.suffix != ".lock":
            remove(path)
    if folder.path.is_symlink():
        folder.manifest.unlink()
        folder.path.unlink()
    else:
        shutil.rmtree(folder.path)
