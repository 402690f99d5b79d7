"""Opening an MLflow database without ever migrating one."""

import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from facecore.errors import InputError
from tracking.mlflow import keep_mlflow_quiet
from tracking.mlflow.uri import TrackingUri
from tracking.store.files import locked, replacing
from tracking.store.workspace import Workspace

_BUSY_SECONDS = 60


def connect(uri: TrackingUri) -> Any:
    """A DB-API connection."""
    if uri.sqlite_path is not None:
        return sqlite3.connect(
            uri.sqlite_path, timeout=_BUSY_SECONDS, isolation_level="IMMEDIATE", check_same_thread=False
        )
    import sqlalchemy

    return sqlalchemy.create_engine(uri.text, poolclass=sqlalchemy.NullPool).raw_connection()


def create_if_empty(uri: TrackingUri, workspace: Workspace) -> None:
    """MLflow creates its tables without a lock, so two sweeps that start together would collide."""
    path = uri.sqlite_path
    if path is None:
        with locked(workspace.root / ".database.lock"):
            if not _table_names(uri):
                _create_tables(uri.text, workspace.artifacts)
    elif _is_empty(path):
        with locked(path.with_name(f".{path.name}.lock")):
            if _is_empty(path):
                _create_sqlite(path, workspace.artifacts)


def require_current_schema(uri: TrackingUri) -> None:
    """MLflow's own client and server would migrate an older database in place."""
    keep_mlflow_quiet()
    from mlflow.store.db.utils import _get_latest_schema_revision

    if "alembic_version" not in _table_names(uri):
        raise InputError(f"{uri} holds tables that are not MLflow's, and was left alone. Give another --tracking-uri.")
    with closing(connect(uri)) as connection:
        cursor = connection.cursor()
        cursor.execute("SELECT version_num FROM alembic_version")
        revisions = [row[0] for row in cursor.fetchall()]
    if revisions != [_get_latest_schema_revision()]:  # type: ignore[no-untyped-call]
        raise InputError(
            f"{uri} was made by another version of MLflow than {version('mlflow')}, and was left alone. Give the "
            "address of a server that runs on it, or install that version. An older database can also be backed up, "
            "and then upgraded with `mlflow db upgrade`."
        )


def _is_empty(path: Path) -> bool:
    return not path.exists() or not path.stat().st_size


def _table_names(uri: TrackingUri) -> list[str]:
    import sqlalchemy

    return sqlalchemy.inspect(sqlalchemy.create_engine(uri.text, poolclass=sqlalchemy.NullPool)).get_table_names()


def _create_tables(uri: str, artifacts: Path) -> None:
    keep_mlflow_quiet()
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    SqlAlchemyStore(uri, artifacts.as_uri()).engine.dispose()  # type: ignore[no-untyped-call]


def _create_sqlite(path: Path, artifacts: Path) -> None:
    """Replaying MLflow's migrations takes seconds, so the empty database is kept in the user's cache."""
    template = user_cache_path("facesweep") / f"mlflow-{version('mlflow')}.db"
    with tempfile.TemporaryDirectory() as scratch:
        fresh = Path(scratch) / "mlflow.db"
        if template.exists():
            shutil.copyfile(template, fresh)
        else:
            _create_tables(f"sqlite:///{fresh}", Path(scratch))
            with closing(sqlite3.connect(fresh)) as connection:
                connection.executescript("PRAGMA page_size = 16384; VACUUM")  # a tenth off bulk writes
            with suppress(OSError), replacing(template) as stream:  # the cache is only a shortcut
                stream.write(fresh.read_bytes())
        with closing(sqlite3.connect(fresh)) as connection, connection:
            connection.execute("UPDATE experiments SET artifact_location = ?", [(artifacts / "default").as_uri()])
        # A journal that outlived its deleted database would be replayed into the new one.
        path.with_name(f"{path.name}-journal").unlink(missing_ok=True)
        with replacing(path) as stream:
            stream.write(fresh.read_bytes())
