"""One MLflow run, built once for whichever writer sends it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

# Its value is "sweep id:key:revision". It is how a run is found again, as MLflow chooses the ids.
IDENTITY_TAG = "facesweep.run"
EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}

Metric = tuple[str, float, int, int]  # key, value, timestamp, step


@dataclass(slots=True)
class Record:
    key: str  # the same for the same run, for ever
    revision: str  # changes when the run must be written again
    name: str
    start_ms: int
    end_ms: int | None
    params: dict[str, str]
    metrics: list[Metric]  # of one key, in the order of their steps
    tags: dict[str, str]
    artifacts: dict[str, bytes | Path] = field(default_factory=dict)
    status: str = "FINISHED"


class Logged(NamedTuple):
    run_id: str
    revision: str
    start_ms: int


class RunWriter(Protocol):
    """Writes one sweep's runs. After an error, make a new one: it finds out what did arrive."""

    logged: dict[str, Logged]  # by key
    chunk: int  # how many records to give `write` at once
    keeps_files_in_workspace: bool

    def write(self, records: Sequence[Record]) -> None:
        """Create the runs that are not in `logged`, update the others, and note them all there."""

    def close(self) -> None: ...


def identity(sweep_id: str, key: str, revision: str) -> str:
    return f"{sweep_id}:{key}:{revision}"


def parse_identity(value: str) -> tuple[str, str]:
    """The key and the revision."""
    _, key, revision = value.split(":")
    return key, revision
