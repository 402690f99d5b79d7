"""What is sent to MLflow, built once for whichever writer sends it."""

import getpass
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from facecore.errors import InputError
from facecore.evaluation.objectives import OBJECTIVES

# Its value is "sweep id:key:revision". It is how a run is found again, as MLflow chooses the ids.
IDENTITY_TAG = "facesweep.run"
CURRENT_TAG, WINNER_TAG, OUTCOME_TAG = "facesweep.current", "facesweep.winner", "facesweep.outcome"
MODEL_TAG = "facesweep.model"  # a checksum of the file, on a logged model and on its parent
PARENT_TAG, NOTE_TAG = "mlflow.parentRunId", "mlflow.note.content"
EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}
PARENT_KEY = "sweep"
HISTORY = "history"
"""The revision of a run that is marked as not current."""
MODEL_NAME, PICTURE = "model", "confusion.png"

# A run that is written again loses those of these that its new record lacks. All else on it may be the user's.
OUR_TAGS = (CURRENT_TAG, WINNER_TAG, OUTCOME_TAG, "facesweep.winner_params", "facesweep.winner_run", "facesweep.code")
OUR_FILES = ("confusion.csv", "member_confusion.csv", PICTURE, "report.html", "source")
_FORMS = ("{}", "{}_std", "seed_{}", "winner_{}", "holdout_{}", "corrected_{}", "corrected_{}_low", "corrected_{}_high")
OUR_METRICS = {form.format(name) for form in _FORMS for name in OBJECTIVES}
OUR_METRICS |= {"fit_seconds", "predict_seconds", "member_accuracy", "model_size", "configurations", "wall_seconds"}

Metrics = dict[tuple[str, int], float]  # by key and step
Files = Mapping[str, bytes | Path]


class DatasetInput(NamedTuple):
    """The data set of a run, in the fields of MLflow's `Dataset`."""

    name: str
    digest: str
    source_type: str
    source: str
    schema: str
    profile: str


@dataclass(slots=True)
class Record:
    """One run."""

    key: str  # the same for the same run, for ever
    revision: str  # changes when the run must be written again
    name: str  # given once, so that the user's name for it stays
    start_ms: int
    end_ms: int | None
    params: dict[str, str]
    metrics: Metrics  # of one key, in the order of their steps
    tags: dict[str, str]
    artifacts: dict[str, bytes | Path] = field(default_factory=dict)
    status: str = "FINISHED"
    dataset: DatasetInput | None = None


class ModelRecord(NamedTuple):
    """One LoggedModel. One without files only keeps `runs:/<parent>/model` from giving an earlier winner."""

    params: dict[str, str]
    tags: dict[str, str]
    files: Callable[[str], Files] | None  # from its id


class Logged(NamedTuple):
    """A run that the store has."""

    run_id: str
    revision: str
    start_ms: int


class Parent(NamedTuple):
    """A parent run that the store has."""

    run_id: str
    experiment_id: str
    tags: dict[str, str]

    @property
    def sweep_id(self) -> str:
        """What the identities of its runs begin with."""
        return self.tags[IDENTITY_TAG].partition(":")[0]


class RunWriter(Protocol):
    """Writes one sweep's runs. After an error, make a new one: it finds out what did arrive."""

    logged: dict[str, Logged]  # by key
    chunk: int  # how many records to give `write` at once
    keeps_files_in_workspace: bool

    def parents(self, sweep_id: str) -> list[Parent]:
        """The parent runs of the sweep and of its copies, in any active experiment."""

    def experiment(self, name: str) -> str:
        """The id of the experiment, which is created if need be."""

    def attach(self, experiment_id: str, sweep_id: str) -> None:
        """Turn to these runs, and fill `logged`."""

    def tags(self, run_id: str) -> dict[str, str]:
        """A run's tags as they are now."""

    def write(self, records: Sequence[Record]) -> None:
        """Create the runs that are not in `logged`, update the others, and note them all there."""

    def retire(self, keys: Sequence[str]) -> None:
        """Mark these runs as history."""

    def add_model(self, model: ModelRecord) -> None:
        """Make it the model that `runs:/<parent>/model` gives. The earlier ones stay as they are."""

    def mend_models(self, model: ModelRecord, path: Path) -> None:
        """Where this model is logged on a local disk, restore lost files, and keep one copy of the file `path`."""

    def close(self) -> None:
        """Release the store."""


def identity(sweep_id: str, key: str, revision: str) -> str:
    """The value of a run's identity tag."""
    return f"{sweep_id}:{key}:{revision}"


def parse_identity(value: str) -> tuple[str, str]:
    """The key and the revision."""
    _, key, revision = value.split(":")
    return key, revision


def user_name() -> str:
    """The user's number stands in where it has no name, as under `docker run --user`."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return str(os.getuid())


def deleted_experiment(name: str) -> InputError:
    """MLflow keeps a deleted experiment's name taken."""
    return InputError(f"MLflow's experiment {name!r} was deleted. Restore it, or set tracking.experiment.")
