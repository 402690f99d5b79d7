"""Runs written straight into MLflow's SQL tables, thousands to a transaction."""

import hashlib
import os
import shutil
import time
import uuid
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tracking.mlflow import bulk_models, uses_workspaces
from tracking.mlflow.artifacts import local_folder, mend_model, remove, save_files
from tracking.mlflow.moves import mend_paths
from tracking.mlflow.record import (
    CURRENT_TAG,
    EXPERIMENT_TAGS,
    HISTORY,
    IDENTITY_TAG,
    MODEL_TAG,
    OUR_FILES,
    OUR_METRICS,
    OUR_TAGS,
    PARENT_KEY,
    PICTURE,
    WINNER_TAG,
    DatasetInput,
    Logged,
    ModelRecord,
    Record,
    deleted_experiment,
    identity,
    parse_identity,
    user_name,
)
from tracking.mlflow.sql import COLUMNS, Tables, marks
from tracking.mlflow.uri import TrackingUri
from tracking.store.privacy import mode_of, restrict
from tracking.store.workspace import SweepFolder, safe_name

_RUN_TABLES = ("runs", "params", "tags", "metrics", "latest_metrics")


class UnsuitableError(Exception):
    """This store needs the public client."""


class BulkWriter:
    """A `RunWriter` for SQLite and PostgreSQL with known tables, no MLflow workspaces and local artifacts."""

    chunk = 2000

    def __init__(self, uri: TrackingUri, folder: SweepFolder) -> None:
        if uri.scheme not in ("sqlite", "postgresql") or uses_workspaces():
            raise UnsuitableError
        self._uri, self._workspace, self._mode = uri, folder.workspace, mode_of(folder.path)
        self._user, self._unanalyzed = user_name(), 0
        self.logged: dict[str, Logged] = {}
        self._tables = tables = Tables(uri)
        self.parents, self.tags = tables.parents, tables.tags
        try:
            if tables.is_sqlite:
                tables.execute("PRAGMA cache_size = -65536")
                tables.execute("PRAGMA temp_store = MEMORY")  # each statement's undo log would go to a file
                tables.execute("PRAGMA analysis_limit = 1000")  # a sample is as good for the query planner
            if any(tables.columns(table) != set(columns.split()) for table, columns in COLUMNS.items()):
                raise UnsuitableError
            if tables.execute("SELECT 1 FROM experiments WHERE workspace <> 'default' LIMIT 1"):
                raise UnsuitableError
            mend_paths(tables, uri, folder.workspace)
        except BaseException:
            tables.close()
            raise

    def experiment(self, name: str) -> str:
        """The id of the experiment, which is created if need be."""
        tables, finding = self._tables, "SELECT experiment_id, lifecycle_stage FROM experiments WHERE name = ?"
        if not (found := tables.execute(finding, [name])):
            now, home = time.time_ns() // 10**6, (self._workspace.artifacts / safe_name(name)).as_uri()
            tables.insert("experiments", [(name, home, "active", now, now, "default")])
            found = tables.execute(finding, [name])
            tables.insert("experiment_tags", [(found[0][0], *tag) for tag in EXPERIMENT_TAGS.items()])
        tables.commit()
        if found[0][1] != "active":
            raise deleted_experiment(name)
        return str(found[0][0])

    def attach(self, experiment_id: str, sweep_id: str) -> None:
        """Turn to these runs, and fill `logged`."""
        self._experiment_id, self._sweep_id, workspace = int(experiment_id), sweep_id, self._workspace
        finding = "SELECT artifact_location FROM experiments WHERE experiment_id = ?"
        ((self._location,),) = self._tables.execute(finding, [self._experiment_id])
        folder = Path(_local(self._location))
        if folder.parent.name == workspace.artifacts.name and os.path.exists(folder.parents[1] / "workspace-id"):  # noqa: PTH110
            folder = workspace.artifacts / folder.name  # never into another workspace that shares the experiment
            self._location = folder.as_uri()
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = str(folder)
        self.keeps_files_in_workspace = self._uri.is_inside(workspace) and folder.is_relative_to(workspace.root)
        # Ids count upwards, so a write touches one spot of each index, however large that grows.
        # Stores share the workspace's artifact folders, so each needs ids of its own.
        store = "" if self._uri.sqlite_path == workspace.database else str(self._uri)
        digest = hashlib.blake2b(f"{sweep_id} {experiment_id} {store}".encode(), digest_size=16).hexdigest()
        self._count, self._suffix = int(digest[:8], 16) // 2, digest[8:]
        self.logged = {}
        self._folders: dict[str, str] = {}  # of runs whose files are not in the usual place
        present = set(os.listdir(folder))  # noqa: PTH208
        for run_id, tag, start_ms, artifact_uri in self._tables.runs(experiment_id, sweep_id):
            key, revision = parse_identity(tag)
            if artifact_uri == f"{self._location}/{run_id}":
                has_files = run_id in present
            else:
                self._folders[run_id] = _local(artifact_uri)
                has_files = Path(self._folders[run_id]).exists()
            self.logged[key] = Logged(run_id, revision if has_files or revision == HISTORY else "", start_ms)
            if run_id.endswith(self._suffix):
                self._count = max(self._count, int(run_id[:8], 16))
        self._tables.commit()

    def write(self, records: Sequence[Record]) -> None:
        """Create the runs that are not in `logged`, update the others, and note them all there."""
        run_ids = [known.run_id if (known := self.logged.get(record.key)) else self._next_id() for record in records]
        # The few long statements go to the other thread: with many short calls, it would queue for the interpreter.
        with ThreadPoolExecutor(1) as beside:
            rows = beside.submit(self._save_rows, run_ids, records)
            for run_id, record in zip(run_ids, records, strict=True):
                self._save_artifacts(run_id, record)  # before the commit: a run that can be seen is whole
            rows.result()
        written = {
            record.key: Logged(run_id, record.revision, record.start_ms)
            for run_id, record in zip(run_ids, records, strict=True)
        }
        for run_id, record in zip(run_ids, records, strict=True):
            if record.dataset:
                self._add_input(run_id, record.dataset)
        self._tables.commit()
        self._unanalyzed += len(written.keys() - self.logged.keys())
        self.logged |= written
        if self._unanalyzed > max(self.chunk, len(self.logged) * 3 // 4):
            self._analyze()

    def retire(self, keys: Sequence[str]) -> None:
        """Mark these runs as history."""
        runs = {key: self.logged[key] for key in keys}
        tags = [(identity(self._sweep_id, key, HISTORY), "false") for key in runs]
        self._tables.insert_by_key(
            "tags", [run.run_id for run in runs.values()], [(IDENTITY_TAG,), (CURRENT_TAG,)], tags
        )
        children = [run.run_id for key, run in runs.items() if key != PARENT_KEY]
        self._tables.for_all("DELETE FROM tags WHERE key = ? AND run_uuid IN", children, [WINNER_TAG])
        for run_id in children:
            Path(self._folder_of(run_id), PICTURE).unlink(missing_ok=True)
        self._tables.commit()
        self.logged |= {key: run._replace(revision=HISTORY) for key, run in runs.items()}

    def add_model(self, model: ModelRecord) -> None:
        """Make it the model that `runs:/<parent>/model` gives. The earlier ones stay as they are."""
        run_id = self.logged[PARENT_KEY].run_id
        if moved_to := bulk_models.add(self._tables, run_id, self._location, model, self._mode):
            self._folders[run_id] = moved_to

    def mend_models(self, model: ModelRecord, path: Path) -> None:
        """Where this model is logged on a local disk, restore lost files, and keep one copy of the file `path`."""
        for model_id, location in self._tables.execute(
            "SELECT model_id, artifact_location FROM logged_models JOIN logged_model_tags USING (model_id) "
            "WHERE source_run_id = ? AND lifecycle_stage = 'active' AND tag_key = ? AND tag_value = ?",
            [self.logged[PARENT_KEY].run_id, MODEL_TAG, model.tags[MODEL_TAG]],
        ):
            mend_model(location, model_id, model, path, self._mode)

    def close(self) -> None:
        """Release the store."""
        try:
            self._tables.rollback()
            if self._unanalyzed > len(self.logged) // 2:
                self._analyze()
        finally:
            self._tables.close()

    def _save_rows(self, run_ids: list[str], records: Sequence[Record]) -> None:
        tables, now = self._tables, time.time_ns() // 10**6
        self._clear([record for record in records if record.key in self.logged])
        constants = (self._experiment_id, self._user, "active", "UNKNOWN", "", "", "")
        runs, alike = [], defaultdict(list)
        for run_id, record in zip(run_ids, records, strict=True):
            times = record.start_ms, record.end_ms
            runs.append((run_id, record.name, record.status, *times, f"{self._location}/{run_id}", *constants))
            tags = record.tags | {IDENTITY_TAG: identity(self._sweep_id, record.key, record.revision)}
            if record.key not in self.logged:
                tags["mlflow.runName"] = record.name
            values = run_id, (*record.params.values(),), (*tags.values(),), (*record.metrics.values(),)
            alike[(*record.params,), (*tags,), (*record.metrics,)].append(values)
        tables.insert("runs", runs)
        for (param_keys, tag_keys, points), members in alike.items():
            ids, params, tag_values, metrics = zip(*members, strict=True)
            tables.insert_by_key("params", ids, [(key,) for key in param_keys], params)
            tables.insert_by_key("tags", ids, [(key,) for key in tag_keys], tag_values)
            keys = [(key, step, now, False) for key, step in points]
            tables.insert_by_key("metrics", ids, keys, metrics)
            latest = {key: place for place, (key, _) in enumerate(points)}.values()
            columns = list(zip(*metrics, strict=True))
            of_latest = list(zip(*(columns[place] for place in latest), strict=True))
            tables.insert_by_key("latest_metrics", ids, [keys[place] for place in latest], of_latest)

    def _clear(self, records: list[Record]) -> None:
        """Take from these runs what we wrote before."""
        run_ids = [self.logged[record.key].run_id for record in records]
        metrics = sorted(OUR_METRICS.union(metric[0] for record in records for metric in record.metrics))
        for table, keys in (("metrics", metrics), ("latest_metrics", metrics), ("tags", OUR_TAGS)):
            # The || keeps SQLite to the index of runs; by key, it would look up every pair.
            self._tables.for_all(
                f"DELETE FROM {table} WHERE key || '' IN ({marks(keys)}) AND run_uuid IN", run_ids, keys
            )

    def _add_input(self, run_id: str, dataset: DatasetInput) -> None:
        tables, input_id = self._tables, uuid.uuid5(uuid.NAMESPACE_OID, run_id).hex
        tables.insert("datasets", [(uuid.uuid4().hex, self._experiment_id, *dataset)])
        finding = "SELECT dataset_uuid FROM datasets WHERE experiment_id = ? AND name = ? AND digest = ?"
        ((dataset_id,),) = tables.execute(finding, [self._experiment_id, dataset.name, dataset.digest])
        tables.execute("DELETE FROM inputs WHERE input_uuid = ?", [input_id])
        tables.insert("inputs", [(input_id, "DATASET", dataset_id, "RUN", run_id, 0)])
        tables.insert("input_tags", [(input_id, "mlflow.data.context", "training")])

    def _analyze(self) -> None:
        """Without fresh statistics, sorting runs by a metric is hundreds of times slower."""
        for table in _RUN_TABLES:
            self._tables.execute(f"ANALYZE {table}")
        self._tables.commit()
        self._unanalyzed = 0

    def _next_id(self) -> str:
        self._count += 1
        return f"{self._count:08x}{self._suffix}"

    def _folder_of(self, run_id: str) -> str:
        return self._folders.get(run_id) or f"{self._folder}/{run_id}"

    def _save_artifacts(self, run_id: str, record: Record) -> None:
        folder = self._folder_of(run_id)
        if record.key in self.logged:
            os.makedirs(folder, self._mode, exist_ok=True)  # noqa: PTH103
            for name in set(os.listdir(folder)).intersection(OUR_FILES):  # noqa: PTH208
                remove(Path(folder, name))
            if record.key == PARENT_KEY:
                restrict(Path(folder), self._mode)
        else:
            try:
                os.mkdir(folder, self._mode)  # noqa: PTH102
            except FileExistsError:  # left by a write that never committed, or by a deleted database
                shutil.rmtree(folder)
                os.mkdir(folder, self._mode)  # noqa: PTH102
        save_files(folder, record.artifacts, self._mode)


def _local(location: str) -> str:
    if (folder := local_folder(location)) is None:
        raise UnsuitableError
    return folder
