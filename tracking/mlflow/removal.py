"""Finding a sweep's runs, models and files in a database, and removing them."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tracking.mlflow.artifacts import local_folder, remove
from tracking.mlflow.moves import logged_from, own_parents
from tracking.mlflow.record import Parent
from tracking.mlflow.sql import Tables
from tracking.mlflow.uri import TrackingUri
from tracking.store.files import DamagedError
from tracking.store.manifest import Manifest
from tracking.store.workspace import SweepFolder

_INPUT_COLUMNS = ("source_id", "destination_id")


class LoggedSweep:
    """All that one database holds of a sweep, with history, and with what the user has deleted in MLflow."""

    def __init__(self, tables: Tables, uri: TrackingUri, folder: SweepFolder, every_parent: list[Parent]) -> None:
        self._tables, self._workspace = tables, folder.workspace
        parents = []
        with suppress(DamagedError):
            sweep_id = Manifest.open(folder.manifest).id
            parents = own_parents([each for each in every_parent if each.sweep_id.startswith(sweep_id)], folder, uri)
        if uri.is_inside(folder.workspace):  # also what an earlier sweep of this name left, whose folder was removed
            parents += [each for each in every_parent if each not in parents and _folder_name(each) == folder.name]
        self._experiments = {int(parent.experiment_id) for parent in parents}
        self.runs = {run[0]: run[3] for each in parents for run in tables.runs(each.experiment_id, each.sweep_id)}
        self._parents = [parent.run_id for parent in parents]
        has_models = bool(tables.columns("logged_models"))
        self.models = {model[0]: model[1] for run in self._parents if has_models for model in tables.models(run)}

    def registered(self) -> list[str]:
        """The versions in this database's registry that rest on the sweep, such as "faces/1"."""
        found = self._tables.execute(
            "SELECT name, version, run_id, source FROM model_versions WHERE current_stage <> 'Deleted_Internal'"
        )
        ids = (*self._parents, *self.models)
        return [
            f"{name}/{number}"
            for name, number, run_id, source in found
            if run_id in self.runs or any(each in source for each in ids)
        ]

    def folders(self) -> Iterator[str]:
        """Those of its artifact folders that lie in the workspace."""
        inside = f"{self._workspace.artifacts}{os.sep}"
        for owner, location in (self.runs | self.models).items():
            folder = (local_folder(location) or "").removesuffix("/artifacts")
            if folder.startswith(inside) and folder.endswith(owner) and f"{os.sep}..{os.sep}" not in folder:
                yield folder

    def remove_files(self) -> None:
        """Delete its artifacts in the workspace, and the folders that this leaves empty."""
        folders = list(map(Path, self.folders()))
        for folder in folders:
            remove(folder)
        for above in sorted({above for folder in folders for above in folder.parents[:2]}, reverse=True):
            with suppress(OSError):
                above.rmdir()

    def remove_rows(self) -> None:
        """Delete it from a SQLite database, with any experiment that it leaves empty. `Tables.commit` keeps that."""
        tables, runs, models = self._tables, list(self.runs), list(self.models)
        for column in _INPUT_COLUMNS:
            inputs = tables.for_all(f"SELECT input_uuid FROM inputs WHERE {column} IN", runs + models)
            for table in ("input_tags", "inputs"):
                tables.for_all(f"DELETE FROM {table} WHERE input_uuid IN", (found for (found,) in inputs))
        unused = "DELETE FROM datasets WHERE dataset_uuid NOT IN (SELECT source_id FROM inputs) AND experiment_id IN"
        tables.for_all(unused, self._experiments)
        self._delete_wherever("model_id", models)
        self._delete_wherever("run_uuid", runs)
        in_use = {
            found
            for table in ("runs", "logged_models", "trace_info")
            if tables.columns(table)
            for (found,) in tables.execute(f"SELECT DISTINCT experiment_id FROM {table}")
        }
        self._delete_wherever("experiment_id", list(self._experiments - in_use - {0}))

    def _delete_wherever(self, column: str, keys: list[str] | list[int]) -> None:
        for (table,) in self._tables.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
            if column in self._tables.columns(table):
                self._tables.for_all(f'DELETE FROM "{table}" WHERE {column} IN', keys)


def _folder_name(parent: Parent) -> str:
    path = logged_from(parent)
    return path.name if path else parent.tags.get("mlflow.runName", "")
