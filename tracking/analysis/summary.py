"""The winner of a sweep, with what can honestly be said of it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tracking.store.files import DamagedError, read_json, write_json


@dataclass
class Summary:
    params: dict[str, Any]
    accuracy: float  # the mean over the seeds, flattered by having been chosen
    accuracy_std: float
    corrected_accuracy: float
    interval: tuple[float, float]  # 95%, of the corrected accuracy
    compared: int  # configurations
    tied: list[int]  # rows that cannot be told from the winner, itself included, from the simplest up
    simplest: dict[str, Any]
    simplest_accuracy: float
    digest: str  # of the results that it was made from
    made_ms: int
    holdout: dict[str, Any] | None = None  # accuracy, interval and images
    importances: dict[str, float] = field(default_factory=dict)  # of a search's axes

    def __getitem__(self, key: str) -> Any:
        return vars(self)[key]

    def headline(self) -> str:
        low, high = self.interval
        return f"Corrected accuracy {self.corrected_accuracy:.1%} (95% interval {low:.1%} to {high:.1%})"

    def save(self, path: Path) -> None:
        write_json(path, vars(self))

    @classmethod
    def open(cls, path: Path) -> "Summary | None":
        try:
            stored = read_json(path)
            stored["interval"] = tuple(stored["interval"])
            return cls(**stored)
        except DamagedError:
            return None
