"""What a sweep is (its manifest), and which configurations it asks for (its plan)."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from facecore.configuration import Configuration
from tracking.store.files import read_json, write_json


@dataclass
class Manifest:
    id: str  # of this name, on this data and protocol, in this workspace
    name: str
    data_name: str
    fingerprint: str
    protocol: dict[str, Any]  # train, folds and holdout
    protocol_text: str
    people: list[Any]
    labels: list[int]  # each image's place in `people`
    test_images: int  # predictions a trial
    spec: dict[str, Any]
    seeds: list[int]
    versions: dict[str, str]
    created_ms: int
    seeds_changed_ms: int
    module_folders: list[str]  # where the user's own classifiers were found
    state: Literal["running", "stopped", "finished"] = "running"
    wall_seconds: float = 0.0  # over all the commands that computed something

    @property
    def is_search(self) -> bool:
        return bool(self.spec["search"]["sampler"] != "grid")

    def save(self, path: Path) -> None:
        write_json(path, vars(self))

    @classmethod
    def open(cls, path: Path) -> "Manifest":
        return cls(**read_json(path))


@dataclass
class Plan:
    """A search only ever appends to its plan."""

    configs: list[Configuration] = field(default_factory=list)
    model_sizes: list[int] = field(default_factory=list)
    pruned: list[int] = field(default_factory=list)

    def save(self, path: Path) -> None:
        write_json(path, {"axes": Configuration._fields} | vars(self))

    @classmethod
    def open(cls, path: Path) -> "Plan":
        stored = read_json(path)
        return cls(decode_configs(stored["axes"], stored["configs"]), stored["model_sizes"], stored["pruned"])


def decode_configs(axes: Sequence[str], rows: list[list[Any]]) -> list[Configuration]:
    """Rows are stored under their axes' names, so an axis added at the end reads back as its default."""
    if tuple(axes) != Configuration._fields[: len(axes)]:
        raise KeyError(axes)
    return [Configuration(*row) for row in rows]
