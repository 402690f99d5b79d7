"""Runs written through MLflow's public client: slow, but it works with any store."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from facecore.errors import InputError
from tracking.mlflow import keep_mlflow_quiet
from tracking.mlflow.record import EXPERIMENT_TAGS, IDENTITY_TAG, Logged, Record, identity, parse_identity
from tracking.mlflow.uri import TrackingUri
from tracking.store.workspace import Workspace, safe_name

_REQUEST_SECONDS = 15
_THREADS = 4


class ClientWriter:
    chunk = 2 * _THREADS
    keeps_files_in_workspace = False

    def __init__(self, uri: TrackingUri, workspace: Workspace, experiment: str, sweep_id: str) -> None:
        keep_mlflow_quiet()
        # A blind retry of create_run can make a duplicate. We look at what arrived instead.
        os.environ["MLFLOW_HTTP_REQUEST_MAX_RETRIES"] = "0"
        os.environ["MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT"] = "true"
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", str(_REQUEST_SECONDS))
        import mlflow

        mlflow.set_tracking_uri(uri.text)  # artifacts that a server proxies are resolved against the global URI
        self._client, self._sweep_id = mlflow.MlflowClient(uri.text), sweep_id
        self._threads = 1 if uri.scheme == "sqlite" else _THREADS
        if (found := self._client.get_experiment_by_name(experiment)) is None:
            location = (workspace.artifacts / safe_name(experiment)).as_uri() if uri.is_database else None
            self._experiment_id = self._client.create_experiment(experiment, location, EXPERIMENT_TAGS)
        elif found.lifecycle_stage != "active":
            raise InputError(f"MLflow's experiment {experiment!r} was deleted. Restore it, or set tracking.experiment.")
        else:
            self._experiment_id = found.experiment_id
        self._deleted: set[str] = set()
        self.logged: dict[str, Logged] = {}
        self._find_logged()

    def write(self, records: Sequence[Record]) -> None:
        with ThreadPoolExecutor(self._threads) as threads:
            list(threads.map(self._write, records))

    def close(self) -> None:
        """Every write is complete when it returns."""

    def _find_logged(self) -> None:
        from mlflow.entities import ViewType

        ours, token, runs = f"tags.`{IDENTITY_TAG}` LIKE '{self._sweep_id}:%'", None, []
        while True:
            page = self._client.search_runs([self._experiment_id], ours, ViewType.ALL, page_token=token)
            runs += [(*parse_identity(run.data.tags[IDENTITY_TAG]), run.info) for run in page]
            if not (token := page.token):
                break
        for key, revision, info in sorted(runs, key=lambda run: (not run[1], run[2].lifecycle_stage)):
            if key not in self.logged:
                self.logged[key] = Logged(info.run_id, revision, info.start_time)
                if info.lifecycle_stage != "active":
                    self._deleted.add(key)
            elif not revision and info.lifecycle_stage == "active":
                self._client.delete_run(info.run_id)  # a creation that timed out, and then arrived after all

    def _write(self, record: Record) -> None:
        from mlflow.entities import Metric, Param, RunTag

        client = self._client
        if record.key in self.logged:
            run_id = self.logged[record.key].run_id
        else:
            # The revision stays empty until everything else has arrived.
            tags = record.tags | {IDENTITY_TAG: identity(self._sweep_id, record.key, "")}
            run_id = client.create_run(self._experiment_id, record.start_ms, tags, record.name).info.run_id
        if record.key not in self._deleted:
            client.log_batch(
                run_id,
                [Metric(*metric) for metric in record.metrics],
                [Param(*param) for param in record.params.items()],
                [RunTag(*tag) for tag in record.tags.items()],
                synchronous=True,
            )
            self._upload(run_id, record)
            if record.end_ms is None:
                client.update_run(run_id, record.status)
            else:
                client.set_terminated(run_id, record.status, record.end_ms)
            client.set_tag(run_id, IDENTITY_TAG, identity(self._sweep_id, record.key, record.revision), True)
        self.logged[record.key] = Logged(run_id, record.revision, record.start_ms)

    def _upload(self, run_id: str, record: Record) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            for name, content in record.artifacts.items():
                path = Path(scratch, name)
                path.parent.mkdir(exist_ok=True)
                if isinstance(content, Path):
                    shutil.copyfile(content, path)
                else:
                    path.write_bytes(content)
            self._client.log_artifacts(run_id, scratch)
