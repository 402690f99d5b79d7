"""A connection to MLflow's tables, with the same statements for SQLite and PostgreSQL."""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import iadd
from typing import Any

from tracking.mlflow.database import connect
from tracking.mlflow.record import IDENTITY_TAG, PARENT_KEY, Parent
from tracking.mlflow.uri import TrackingUri

COLUMNS = {
    "runs": "run_uuid name status start_time end_time artifact_uri experiment_id user_id lifecycle_stage source_type "
    "source_name entry_point_name source_version deleted_time",
    "params": "run_uuid value key",
    "tags": "run_uuid value key",
    "metrics": "run_uuid value key step timestamp is_nan",
    "latest_metrics": "run_uuid value key step timestamp is_nan",
    "experiment_tags": "experiment_id key value",
    "experiments": "name artifact_location lifecycle_stage creation_time last_update_time workspace experiment_id",
    "datasets": "dataset_uuid experiment_id name digest dataset_source_type dataset_source dataset_schema "
    "dataset_profile",
    "inputs": "input_uuid source_type source_id destination_type destination_id step",
    "input_tags": "input_uuid name value",
    "logged_models": "model_id experiment_id name artifact_location creation_timestamp_ms last_updated_timestamp_ms "
    "status lifecycle_stage source_run_id model_type status_message",
    "logged_model_params": "model_id experiment_id param_key param_value",
    "logged_model_tags": "model_id experiment_id tag_key tag_value",
}
"""The tables that are written, each with all its columns, in the order of the rows that `insert` takes."""
_ON_CONFLICT = {
    "runs": "(run_uuid) DO UPDATE SET status = excluded.status, start_time = excluded.start_time, "
    "end_time = excluded.end_time",
    "tags": "(key, run_uuid) DO UPDATE SET value = excluded.value",
    "logged_model_tags": "(model_id, tag_key) DO UPDATE SET tag_value = excluded.tag_value",
}
_ROWS_A_STATEMENT = 2000
_RUNS_A_STATEMENT, _KEYS_A_STATEMENT = 1000, 30  # SQLite binds at most 32,766 values


class Tables:
    """Nothing is kept until `commit`."""

    def __init__(self, uri: TrackingUri) -> None:
        self.is_sqlite = uri.scheme == "sqlite"
        self._connection = connect(uri)
        self.commit, self.rollback = self._connection.commit, self._connection.rollback
        self.close = self._connection.close

    def execute(self, statement: str, values: Sequence[Any] = ()) -> list[Any]:
        """Run a statement with ? for each value, and return its rows."""
        cursor = self._connection.cursor()
        cursor.execute(statement if self.is_sqlite else statement.replace("?", "%s"), values)
        return list(cursor.fetchall()) if cursor.description else []

    def for_all(self, statement: str, keys: Iterable[Any], values: Sequence[Any] = ()) -> list[Any]:
        """Run a statement that ends in IN, for any number of keys."""
        keys, rows = list(keys), []
        for start in range(0, len(keys), _ROWS_A_STATEMENT):
            some = keys[start : start + _ROWS_A_STATEMENT]
            rows += self.execute(f"{statement} ({marks(some)})", [*values, *some])
        return rows

    def insert(self, table: str, rows: Sequence[tuple[Any, ...]]) -> None:
        """Rows may leave out their last columns."""
        for start in range(0, len(rows), _ROWS_A_STATEMENT):
            some = rows[start : start + _ROWS_A_STATEMENT]
            self._insert(table, len(some[0]), _values(some), _flat(some))

    def insert_by_key(
        self, table: str, run_ids: Sequence[str], keys: Sequence[tuple[Any, ...]], values: Sequence[Sequence[Any]]
    ) -> None:
        """A row for each run and key: the run's id, its value for the key, and the key's columns.

        The database pairs them up, which takes half as long as handing it every row.
        """
        for first in range(0, len(keys), _KEYS_A_STATEMENT):
            some = slice(first, first + _KEYS_A_STATEMENT)
            numbered = [(number, *key) for number, key in enumerate(keys[some])]
            cases = " ".join(f"WHEN {number} THEN r.column{number + 2}" for number, *_ in numbered)
            rest = ",".join(f"k.column{place + 2}" for place in range(len(keys[0])))
            rows = [(run_id, *own[some]) for run_id, own in zip(run_ids, values, strict=True)]
            for start in range(0, len(rows), _RUNS_A_STATEMENT):
                runs = rows[start : start + _RUNS_A_STATEMENT]
                pairs = f"({_values(runs)}) AS r CROSS JOIN ({_values(numbered)}) AS k"
                source = f"SELECT r.column1, CASE k.column1 {cases} END, {rest} FROM {pairs} WHERE true"
                self._insert(table, 2 + len(keys[0]), source, _flat(runs + numbered))

    def _insert(self, table: str, width: int, source: str, values: list[Any]) -> None:
        columns, conflict = ",".join(COLUMNS[table].split()[:width]), _ON_CONFLICT.get(table, "DO NOTHING")
        self.execute(f"INSERT INTO {table} ({columns}) {source} ON CONFLICT {conflict}", values)

    def columns(self, table: str) -> set[str]:
        """Empty if there is no such table."""
        listing = "SELECT name FROM pragma_table_info(?)"
        if not self.is_sqlite:
            listing = "SELECT column_name FROM information_schema.columns "
            listing += "WHERE table_name = ? AND table_schema = current_schema()"
        return {name for (name,) in self.execute(listing, [table])}

    def tags(self, run_id: str) -> dict[str, str]:
        """Those of one run."""
        return dict(self.execute("SELECT key, value FROM tags WHERE run_uuid = ?", [run_id]))

    def parents(self, sweep_id: str = "", deleted_experiments: bool = False) -> list[Parent]:
        """The parent runs of every sweep whose id begins so, the oldest first."""
        found = self.execute(
            "SELECT runs.run_uuid, runs.experiment_id, experiments.lifecycle_stage FROM tags "
            "JOIN runs ON runs.run_uuid = tags.run_uuid "
            "JOIN experiments ON experiments.experiment_id = runs.experiment_id "
            "WHERE tags.key = ? AND tags.value LIKE ? ORDER BY runs.start_time",
            [IDENTITY_TAG, f"{sweep_id}%:{PARENT_KEY}:%"],
        )
        return [
            Parent(run_id, str(experiment_id), self.tags(run_id))
            for run_id, experiment_id, stage in found
            if deleted_experiments or stage == "active"
        ]

    def runs(self, experiment_id: str, sweep_id: str) -> list[tuple[str, str, int, str]]:
        """The id, the identity, the start and the artifact URI of each of a sweep's runs."""
        return self.execute(
            "SELECT runs.run_uuid, tags.value, runs.start_time, runs.artifact_uri FROM tags "
            "JOIN runs ON runs.run_uuid = tags.run_uuid WHERE tags.key = ? AND tags.value LIKE ? AND experiment_id = ?",
            [IDENTITY_TAG, f"{sweep_id}:%", int(experiment_id)],
        )

    def models(self, run_id: str) -> list[tuple[str, str, int]]:
        """The id, the location and the creation time of each model of a run, the newest last."""
        return self.execute(
            "SELECT model_id, artifact_location, creation_timestamp_ms FROM logged_models WHERE source_run_id = ? "
            "ORDER BY creation_timestamp_ms",
            [run_id],
        )


def marks(values: Sequence[Any]) -> str:
    """A placeholder for each value."""
    return ",".join("?" * len(values))


def _values(rows: Sequence[tuple[Any, ...]]) -> str:
    return "VALUES " + ",".join([f"({marks(rows[0])})"] * len(rows))


def _flat(rows: Sequence[tuple[Any, ...]]) -> list[Any]:
    return reduce(iadd, rows, [])  # twice as quick as itertools.chain
