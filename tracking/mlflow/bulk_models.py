"""LoggedModels written straight into MLflow's SQL tables."""

import time
import uuid
from pathlib import Path

from tracking.mlflow.artifacts import local_folder, save_files
from tracking.mlflow.record import CURRENT_TAG, MODEL_NAME, ModelRecord
from tracking.mlflow.sql import Tables
from tracking.store.privacy import restrict

_READY, _FAILED = 2, 3  # MLflow's LoggedModelStatus


def add(tables: Tables, run_id: str, experiment_location: str, model: ModelRecord, mode: int) -> str | None:
    """Log the run's newest model. Returns the run's new artifact folder, if it had to be given one."""
    finding = "SELECT experiment_id, artifact_uri FROM runs WHERE run_uuid = ?"
    ((experiment_id, run_uri),), earlier = tables.execute(finding, [run_id]), tables.models(run_id)
    run_folder = Path(str(local_folder(run_uri)))
    has_model_among_files = (run_folder / MODEL_NAME).exists()
    if model.files is None and not (earlier or has_model_among_files):
        return None
    # A version that was created with this very text as its source would follow it to the new winner.
    tables.execute(
        "UPDATE model_versions SET storage_location = ? WHERE coalesce(storage_location, source) = ?",
        [earlier[-1][1] if earlier else f"{run_uri}/{MODEL_NAME}", f"runs:/{run_id}/{MODEL_NAME}"],
    )
    if has_model_among_files:
        restrict(run_folder, mode)
        _leave_model_behind(run_folder)
        tables.execute("UPDATE runs SET artifact_uri = ? WHERE run_uuid = ?", [f"{run_uri}/artifacts", run_id])
    model_id = f"m-{uuid.uuid4().hex}"
    location = f"{experiment_location}/models/{model_id}/artifacts"
    if model.files is not None:
        (folder := Path(str(local_folder(location)))).mkdir(mode, parents=True)
        save_files(str(folder), model.files(model_id), mode)
    now = max([time.time_ns() // 10**6, *(created + 1 for *_, created in earlier)])  # MLflow loads the newest
    status = _FAILED if model.files is None else _READY
    tables.insert(
        "logged_models", [(model_id, experiment_id, MODEL_NAME, location, now, now, status, "active", run_id)]
    )
    tables.insert("logged_model_params", [(model_id, experiment_id, *param) for param in model.params.items()])
    tags = [(old_id, experiment_id, CURRENT_TAG, "false") for old_id, *_ in earlier]
    tables.insert("logged_model_tags", tags + [(model_id, experiment_id, *tag) for tag in model.tags.items()])
    # MLflow registers the output of the highest step.
    tables.insert("inputs", [(uuid.uuid4().hex, "RUN_OUTPUT", run_id, "MODEL_OUTPUT", model_id, len(earlier))])
    return str(run_folder / "artifacts") if has_model_among_files else None


def _leave_model_behind(run_folder: Path) -> None:
    """Version 0.1.0 kept the model among the run's files, and a registry may point there. So the other files move."""
    (new := run_folder / "artifacts").mkdir(exist_ok=True)
    for path in list(run_folder.iterdir()):
        if path.name not in (MODEL_NAME, new.name):
            path.replace(new / path.name)
