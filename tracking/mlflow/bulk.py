"""Runs written straight into MLflow's SQL tables, thousands to a transaction."""

import getpass
import hashlib
import os
import shutil
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from operator import iadd
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from facecore.errors import InputError
from tracking.mlflow.database import connect
from tracking.mlflow.record import EXPERIMENT_TAGS, IDENTITY_TAG, Logged, Record, identity, parse_identity
from tracking.mlflow.uri import TrackingUri
from tracking.store.workspace import Workspace, safe_name

_COLUMNS = {
    "runs": "run_uuid name status start_time end_time artifact_uri experiment_id user_id lifecycle_stage source_type "
    "source_name entry_point_name source_version deleted_time",
    "params": "run_uuid key value",
    "tags": "run_uuid key value",
    "metrics": "run_uuid key value timestamp step is_nan",
    "latest_metrics": "run_uuid key value timestamp step is_nan",
    "experiment_tags": "experiment_id key value",
    "experiments": "name artifact_location lifecycle_stage creation_time last_update_time workspace experiment_id",
}
_ON_CONFLICT = {
    "runs": "(run_uuid) DO UPDATE SET status = excluded.status, end_time = excluded.end_time",
    "tags": "(key, run_uuid) DO UPDATE SET value = excluded.value",
    "latest_metrics": "(key, run_uuid) DO UPDATE SET value = excluded.value, timestamp = excluded.timestamp, "
    "step = excluded.step WHERE (excluded.step, excluded.timestamp, excluded.value) "
    "> (latest_metrics.step, latest_metrics.timestamp, latest_metrics.value)",
}
_ROWS_A_STATEMENT = 2000


class UnsuitableError(Exception):
    """This store needs the public client."""


class BulkWriter:
    chunk = 2000

    def __init__(self, uri: TrackingUri, workspace: Workspace, experiment: str, sweep_id: str) -> None:
        if uri.scheme not in ("sqlite", "postgresql"):
            raise UnsuitableError
        self._is_sqlite, self._sweep_id = uri.scheme == "sqlite", sweep_id
        self._connection = connect(uri)
        # Stores share the workspace's artifact folders, so each needs run ids of its own.
        self._store = "" if uri.sqlite_path == workspace.database else str(uri)
        try:
            self._check_columns()
            self._open_experiment(experiment, workspace)
            self._find_logged()
            self.keeps_files_in_workspace = uri.is_inside(workspace) and Path(self._folder).is_relative_to(
                workspace.root
            )
        except BaseException:
            self._connection.close()
            raise
        self._user = getpass.getuser()
        self._unanalyzed = 0

    def write(self, records: Sequence[Record]) -> None:
        rows: dict[str, list[tuple[Any, ...]]] = {
            table: [] for table in ("runs", "params", "tags", "metrics", "latest_metrics")
        }
        written = {}
        run_constants = (self._experiment_id, self._user, "active", "UNKNOWN", "", "", "", None)
        no = 0 if self._is_sqlite else False  # sqlite3 looks for an adapter for every bool
        for record in records:
            run_id = known.run_id if (known := self.logged.get(record.key)) else self._next_id()
            written[record.key] = Logged(run_id, record.revision, record.start_ms)
            times = record.start_ms, record.end_ms
            rows["runs"].append(
                (run_id, record.name, record.status, *times, f"{self._location}/{run_id}", *run_constants)
            )
            rows["params"] += [(run_id, key, value) for key, value in record.params.items()]
            tags = {"mlflow.runName": record.name, IDENTITY_TAG: identity(self._sweep_id, record.key, record.revision)}
            rows["tags"] += [(run_id, key, value) for key, value in (tags | record.tags).items()]
            metrics = [(run_id, key, value, timestamp, step, no) for key, value, timestamp, step in record.metrics]
            rows["metrics"] += metrics
            rows["latest_metrics"] += {metric[1]: metric for metric in metrics}.values()
        with ThreadPoolExecutor(1) as beside:
            files = beside.submit(list, map(self._save_artifacts, [run.run_id for run in written.values()], records))
            for table, values in rows.items():
                self._insert(table, values)
            files.result()  # before the commit: a run that can be seen is whole
        self._connection.commit()
        self.logged |= written
        self._unanalyzed += len(records)
        if self._unanalyzed > max(self.chunk, len(self.logged) * 3 // 4):
            self._analyze()

    def close(self) -> None:
        try:
            self._connection.rollback()
            if self._unanalyzed > len(self.logged) // 2:
                self._analyze()
        finally:
            self._connection.close()

    def _analyze(self) -> None:
        """Without fresh statistics, sorting runs by a metric is hundreds of times slower."""
        for table in ("runs", "params", "tags", "metrics", "latest_metrics"):
            self._execute(f"ANALYZE {table}")
        self._connection.commit()
        self._unanalyzed = 0

    def _execute(self, statement: str, values: Sequence[Any] = ()) -> Any:
        cursor = self._connection.cursor()
        cursor.execute(statement if self._is_sqlite else statement.replace("?", "%s"), values)
        return cursor

    def _insert(self, table: str, rows: Sequence[tuple[Any, ...]]) -> None:
        for start in range(0, len(rows), _ROWS_A_STATEMENT):
            some = rows[start : start + _ROWS_A_STATEMENT]
            columns = _COLUMNS[table].split()[: len(some[0])]
            values = ",".join([f"({','.join('?' * len(columns))})"] * len(some))
            conflict = _ON_CONFLICT.get(table, "DO NOTHING")
            statement = f"INSERT INTO {table} ({','.join(columns)}) VALUES {values} ON CONFLICT {conflict}"
            self._execute(statement, reduce(iadd, some, []))  # twice as quick as itertools.chain

    def _check_columns(self) -> None:
        listing = "SELECT name FROM pragma_table_info(?)"
        if self._is_sqlite:
            self._execute("PRAGMA cache_size = -65536")
            self._execute("PRAGMA temp_store = MEMORY")  # each statement's undo log would go to a file
        else:
            listing = "SELECT column_name FROM information_schema.columns "
            listing += "WHERE table_name = ? AND table_schema = current_schema()"
        for table, columns in _COLUMNS.items():
            if {row[0] for row in self._execute(listing, [table]).fetchall()} != set(columns.split()):
                raise UnsuitableError

    def _open_experiment(self, name: str, workspace: Workspace) -> None:
        finding = "SELECT experiment_id, artifact_location, lifecycle_stage FROM experiments "
        finding += "WHERE name = ? AND workspace = 'default'"
        home = (workspace.artifacts / safe_name(name)).as_uri()
        if not (found := self._execute(finding, [name]).fetchall()):
            now = time.time_ns() // 10**6
            self._insert("experiments", [(name, home, "active", now, now, "default")])
            found = self._execute(finding, [name]).fetchall()
            self._insert("experiment_tags", [(found[0][0], *tag) for tag in EXPERIMENT_TAGS.items()])
        self._experiment_id, self._location, stage = found[0]
        if stage != "active":
            raise InputError(f"MLflow's experiment {name!r} was deleted. Restore it, or set tracking.experiment.")
        was_ours = not self._store and self._location.split("/")[-2:] == home.split("/")[-2:]
        if was_ours and self._location != home:  # the workspace has been moved
            self._execute("UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?", [home, found[0][0]])
            moving = "UPDATE runs SET artifact_uri = replace(artifact_uri, ?, ?) WHERE experiment_id = ?"
            self._execute(moving, [self._location, home, self._experiment_id])
            self._location = home
        self._connection.commit()
        self._folder = _local_folder(self._location)

    def _find_logged(self) -> None:
        found = self._execute(
            "SELECT runs.run_uuid, tags.value, runs.start_time, runs.artifact_uri FROM tags "
            "JOIN runs ON runs.run_uuid = tags.run_uuid WHERE tags.key = ? AND tags.value LIKE ? AND experiment_id = ?",
            [IDENTITY_TAG, f"{self._sweep_id}:%", self._experiment_id],
        ).fetchall()
        self._connection.commit()
        # Ids count upwards, so a write touches one spot of each index, however large that grows.
        digest = hashlib.blake2b(
            f"{self._sweep_id} {self._experiment_id} {self._store}".encode(), digest_size=16
        ).hexdigest()
        self._count, self._suffix = int(digest[:8], 16) // 2, digest[8:]
        self.logged: dict[str, Logged] = {}
        self._folders = {}  # of runs that the client made
        for run_id, tag, start_ms, artifact_uri in found:
            key, revision = parse_identity(tag)
            self.logged[key] = Logged(run_id, revision, start_ms)
            if run_id.endswith(self._suffix):
                self._count = max(self._count, int(run_id[:8], 16))
            else:
                self._folders[run_id] = _local_folder(artifact_uri)
        Path(self._folder).mkdir(parents=True, exist_ok=True)

    def _next_id(self) -> str:
        self._count += 1
        return f"{self._count:08x}{self._suffix}"

    def _save_artifacts(self, run_id: str, record: Record) -> None:
        # The os functions: for files this small, pathlib would double the time.
        folder = self._folders.get(run_id) or f"{self._folder}/{run_id}"
        if record.key not in self.logged:
            try:
                os.mkdir(folder)  # noqa: PTH102
            except FileExistsError:  # left by a write that never committed, or by a deleted database
                shutil.rmtree(folder)
                os.mkdir(folder)  # noqa: PTH102
        for name, content in record.artifacts.items():
            path = f"{folder}/{name}"
            if "/" in name or record.key in self.logged:
                Path(path).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                shutil.copyfile(content, path)
                continue
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
            try:
                while content:
                    content = content[os.write(descriptor, content) :]
            finally:
                os.close(descriptor)


def _local_folder(location: str) -> str:
    if location.startswith("/"):
        return location
    if not location.startswith("file:"):
        raise UnsuitableError
    return unquote(urlsplit(location).path)
