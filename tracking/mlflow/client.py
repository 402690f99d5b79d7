"""Runs written through MLflow's public client: slow, but it works with any store."""

import math
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from tracking.mlflow import keep_mlflow_quiet, uses_workspaces
from tracking.mlflow.artifacts import local_folder, mend_model, save_files
from tracking.mlflow.record import (
    CURRENT_TAG,
    EXPERIMENT_TAGS,
    HISTORY,
    IDENTITY_TAG,
    MODEL_NAME,
    MODEL_TAG,
    NOTE_TAG,
    OUR_FILES,
    OUR_METRICS,
    OUR_TAGS,
    PARENT_KEY,
    PICTURE,
    WINNER_TAG,
    Files,
    Logged,
    Metrics,
    ModelRecord,
    Parent,
    Record,
    deleted_experiment,
    identity,
    parse_identity,
    user_name,
)
from tracking.mlflow.uri import TrackingUri
from tracking.store.privacy import mode_of, restrict
from tracking.store.workspace import SweepFolder, safe_name

_REQUEST_SECONDS = 15
_THREADS = 4
_EXPERIMENTS_A_SEARCH = 100


class ClientWriter:
    """A `RunWriter` for every store."""

    chunk = 2 * _THREADS
    keeps_files_in_workspace = False

    def __init__(self, uri: TrackingUri, folder: SweepFolder) -> None:
        keep_mlflow_quiet()
        # A blind retry of create_run can make a duplicate. We look at what arrived instead.
        os.environ["MLFLOW_HTTP_REQUEST_MAX_RETRIES"] = "0"
        os.environ["MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT"] = "true"
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", str(_REQUEST_SECONDS))
        if uri.is_database and uses_workspaces():  # or one without a root of its own would write to ./mlruns
            os.environ.setdefault("_MLFLOW_SERVER_ARTIFACT_ROOT", folder.workspace.artifacts.as_uri())
        import mlflow

        mlflow.set_tracking_uri(uri.text)  # artifacts that a server proxies are resolved against the global URI
        self._client: Any = mlflow.MlflowClient(uri.text)
        self._uri, self._workspace, self._mode = uri, folder.workspace, mode_of(folder.path)
        self._threads = 1 if uri.scheme in ("sqlite", "file", "") else _THREADS
        self.logged: dict[str, Logged] = {}

    def parents(self, sweep_id: str) -> list[Parent]:
        """The parent runs of the sweep and of its copies, in any active experiment."""
        ids = [experiment.experiment_id for experiment in _pages(self._client.search_experiments)]
        return [
            Parent(run.info.run_id, run.info.experiment_id, run.data.tags)
            for start in range(0, len(ids), _EXPERIMENTS_A_SEARCH)
            for run in self._search(ids[start : start + _EXPERIMENTS_A_SEARCH], f"{sweep_id}%:{PARENT_KEY}:%")
        ]

    def experiment(self, name: str) -> str:
        """The id of the experiment, which is created if need be."""
        from mlflow.exceptions import MlflowException

        if (found := self._client.get_experiment_by_name(name)) is None:
            is_ours_to_place = self._uri.is_database and not uses_workspaces()
            location = (self._workspace.artifacts / safe_name(name)).as_uri() if is_ours_to_place else None
            try:
                return str(self._client.create_experiment(name, location, EXPERIMENT_TAGS))
            except MlflowException:  # another sweep of a comparison may have been quicker
                if (found := self._client.get_experiment_by_name(name)) is None:
                    raise
        if found.lifecycle_stage != "active":
            raise deleted_experiment(name)
        return str(found.experiment_id)

    def attach(self, experiment_id: str, sweep_id: str) -> None:
        """Turn to these runs, and fill `logged`."""
        self._experiment_id, self._sweep_id, self.logged = experiment_id, sweep_id, {}
        self._deleted: set[str] = set()
        found = self._search([experiment_id], f"{sweep_id}:%")
        runs = [(*parse_identity(run.data.tags[IDENTITY_TAG]), run.info) for run in found]
        for key, revision, info in sorted(runs, key=lambda run: (not run[1], run[2].lifecycle_stage)):
            if key not in self.logged:
                self.logged[key] = Logged(info.run_id, revision, info.start_time)
                if info.lifecycle_stage != "active":
                    self._deleted.add(key)
            elif not revision and info.lifecycle_stage == "active":
                self._client.delete_run(info.run_id)  # a creation that timed out, and then arrived after all

    def tags(self, run_id: str) -> dict[str, str]:
        """A run's tags as they are now."""
        return dict(self._client.get_run(run_id).data.tags)

    def write(self, records: Sequence[Record]) -> None:
        """Create the runs that are not in `logged`, update the others, and note them all there."""
        with ThreadPoolExecutor(self._threads) as threads:
            list(threads.map(self._write, records))

    def retire(self, keys: Sequence[str]) -> None:
        """Mark these runs as history."""
        with ThreadPoolExecutor(self._threads) as threads:
            list(threads.map(self._retire, keys, keys))

    def add_model(self, model: ModelRecord) -> None:
        """Make it the model that `runs:/<parent>/model` gives. The earlier ones stay as they are."""
        from mlflow.entities import LoggedModelOutput

        client, run_id = self._client, self.logged[PARENT_KEY].run_id
        if PARENT_KEY in self._deleted:
            return
        run = client.get_run(run_id)
        earlier = run.outputs.model_outputs if run.outputs else []
        has_model_among_files = MODEL_NAME in self._file_names(run)  # as version 0.1.0 kept it
        if model.files is None and not (earlier or has_model_among_files):
            return
        logged = client.create_logged_model(self._experiment_id, MODEL_NAME, run_id, model.tags, model.params)
        client.log_outputs(run_id, [LoggedModelOutput(logged.model_id, len(earlier))])
        if model.files is not None:
            self._upload(logged.artifact_location, model.files(logged.model_id))
        client.finalize_logged_model(logged.model_id, "FAILED" if model.files is None else "READY")
        for old in self._models():
            if old.model_id != logged.model_id and old.tags.get(CURRENT_TAG) == "true":
                client.set_logged_model_tags(old.model_id, {CURRENT_TAG: "false"})
        if has_model_among_files and not self._may_be_registered(run):
            self._repository(run.info.artifact_uri).delete_artifacts(MODEL_NAME)

    def mend_models(self, model: ModelRecord, path: Path) -> None:
        """Where this model is logged on a local disk, restore lost files, and keep one copy of the file `path`."""
        for logged in self._models() if self._uri.is_database else ():
            if logged.tags.get(MODEL_TAG) == model.tags[MODEL_TAG]:
                mend_model(logged.artifact_location, logged.model_id, model, path, self._mode)

    def close(self) -> None:
        """Every write is complete when it returns."""

    def _search(self, experiment_ids: list[str], pattern: str) -> Iterator[Any]:
        from mlflow.entities import ViewType

        ours = f"tags.`{IDENTITY_TAG}` LIKE '{pattern}'"
        return _pages(partial(self._client.search_runs, experiment_ids, ours, ViewType.ALL))

    def _models(self) -> list[Any]:
        found = _pages(partial(self._client.search_logged_models, [self._experiment_id], f"name = '{MODEL_NAME}'"))
        return [model for model in found if model.source_run_id == self.logged[PARENT_KEY].run_id]

    def _may_be_registered(self, run: Any) -> bool:
        from mlflow.exceptions import MlflowException

        with suppress(MlflowException):  # a store without a registry cannot say
            versions = _pages(self._client.search_model_versions)
            return any(run.info.run_id in version.source for version in versions)
        return True

    def _write(self, record: Record) -> None:
        from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag

        client, known = self._client, self.logged.get(record.key)
        if known and record.key in self._deleted:
            self.logged[record.key] = known._replace(revision=record.revision)
            return
        run, name, tags = known and client.get_run(known.run_id), record.name, {}
        metrics = self._missing_metrics(run, record) if run else record.metrics
        if run and metrics is None:  # the client cannot take a metric back, so a new run follows the old one
            self._retire(record.key, f"{record.key}~{run.info.run_id}")
            name, tags = run.info.run_name, {key: text for key, text in run.data.tags.items() if key == NOTE_TAG}
            run, metrics = None, record.metrics
        if run:
            for key in set(OUR_TAGS).intersection(run.data.tags) - record.tags.keys():
                client.delete_tag(run.info.run_id, key)
            self._delete_files(run, set(OUR_FILES) - record.artifacts.keys())
        else:
            # The revision stays empty until everything else has arrived.
            tags |= record.tags | {IDENTITY_TAG: identity(self._sweep_id, record.key, ""), "mlflow.user": user_name()}
            run = client.create_run(self._experiment_id, record.start_ms, tags, name)
        run_id, now = run.info.run_id, time.time_ns() // 10**6
        client.log_batch(
            run_id,
            [Metric(key, value, now, step) for (key, step), value in (metrics or {}).items()],
            [Param(*param) for param in record.params.items() if param[0] not in run.data.params],
            [RunTag(*tag) for tag in record.tags.items()],
            synchronous=True,
        )
        if record.dataset and not (run.inputs and run.inputs.dataset_inputs):
            context = InputTag("mlflow.data.context", "training")
            client.log_inputs(run_id, [DatasetInput(Dataset(*record.dataset), [context])])
        self._upload(run.info.artifact_uri, record.artifacts)
        if record.end_ms is None:
            client.update_run(run_id, record.status)
        else:
            client.set_terminated(run_id, record.status, record.end_ms)
        client.set_tag(run_id, IDENTITY_TAG, identity(self._sweep_id, record.key, record.revision), True)
        self.logged[record.key] = Logged(run_id, record.revision, run.info.start_time)

    def _missing_metrics(self, run: Any, record: Record) -> Metrics | None:
        """What must be added for the run to show the record's metrics, or None if adding cannot do that."""
        latest, keys = run.data.metrics, {key for key, _ in record.metrics}
        surplus = [key for key in OUR_METRICS.intersection(latest) - keys if not math.isnan(latest[key])]
        by_seed = [key for key in keys & latest.keys() & OUR_METRICS if key.startswith("seed_")]
        points = {
            ((key, point.step), point.value)
            for key in by_seed
            for point in self._client.get_metric_history(run.info.run_id, key)
        }
        if record.key != PARENT_KEY and (surplus or not points <= record.metrics.items()):
            return None
        present = points | {((key, 0), value) for key, value in latest.items() if key not in by_seed}
        missing = dict(metric for metric in record.metrics.items() if metric not in present)
        return missing | {(key, 0): math.nan for key in surplus}

    def _retire(self, key: str, new_key: str) -> None:
        from mlflow.entities import RunTag

        known = self.logged[key]
        if key not in self._deleted:
            if "+" in known.revision and key != PARENT_KEY:  # it was among the best
                run = self._client.get_run(known.run_id)
                self._delete_files(run, {PICTURE})
                if WINNER_TAG in run.data.tags:
                    self._client.delete_tag(known.run_id, WINNER_TAG)
            tags = [RunTag(CURRENT_TAG, "false"), RunTag(IDENTITY_TAG, identity(self._sweep_id, new_key, HISTORY))]
            self._client.log_batch(known.run_id, tags=tags, synchronous=True)
        self.logged[key] = known._replace(revision=HISTORY)

    def _repository(self, location: str) -> Any:
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        return get_artifact_repository(location, self._uri.text)

    def _file_names(self, run: Any) -> set[str]:
        return {file.path for file in self._repository(run.info.artifact_uri).list_artifacts()}

    def _delete_files(self, run: Any, names: set[str]) -> None:
        for name in names & self._file_names(run):
            self._repository(run.info.artifact_uri).delete_artifacts(name)

    def _upload(self, location: str, files: Files) -> None:
        if self._uri.is_database and (folder := local_folder(location)):
            Path(folder).mkdir(parents=True, exist_ok=True)
            restrict(Path(folder), self._mode)
            save_files(folder, files, self._mode)
        elif files:
            with tempfile.TemporaryDirectory() as scratch:
                save_files(scratch, files)
                self._repository(location).log_artifacts(scratch)


def _pages(search: Callable[..., Any]) -> Iterator[Any]:
    yield from (page := search())
    while page.token:
        yield from (page := search(page_token=page.token))
