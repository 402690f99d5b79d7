"""What a sweep is (its manifest), and which configurations it asks for (its plan)."""

import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from facecore.arrays import Integers
from facecore.configuration import Configuration
from facecore.data import Dataset
from facecore.evaluation.objectives import Objective, find_objective
from tracking.store.configurations import decode, encode
from tracking.store.files import read_json, write_json


def split_digest(tested: Integers) -> int:
    """With the manifest's `basis`, the images that a trial tests decide those that it trains on."""
    return zlib.crc32(tested.astype(np.int32).tobytes())


@dataclass
class Manifest:
    """The data, the split and the latest spec of a sweep."""

    id: str  # of this name, on this data and protocol, in this workspace
    name: str
    data_name: str
    fingerprint: str
    protocol: dict[str, Any]  # train, folds and holdout
    protocol_text: str
    people: list[Any]
    labels: list[int]  # each image's place in `people`
    held_out: list[int] | None  # the images of the holdout, drawn once
    test_images: int  # the most predictions of a trial
    spec: dict[str, Any]
    seeds: list[int]
    split_digests: list[int] | None  # of the images that each seed tests; format 1 had none
    mathematics: int  # the version that the trials must have
    versions: dict[str, str]  # of the libraries when the sweep began; each batch has its own
    created_ms: int
    seeds_changed_ms: int
    module_folders: list[str]  # where the user's modules are looked for
    state: Literal["running", "stopped", "finished"] = "running"
    wall_seconds: float = 0.0  # over all the commands that computed something
    groups: list[str] | None = None  # each image's data.group. It is no part of the fingerprint, so it may change
    provenance: dict[str, Any] | None = None  # as `Dataset.provenance`; no part of the fingerprint either
    strangers: dict[str, list[int]] = field(default_factory=dict)  # by seed: who is tested but not enrolled
    left_out: dict[str, int] = field(default_factory=dict)  # how many of a grid's points each rule excluded

    @property
    def is_search(self) -> bool:
        """Whether a sampler chose the configurations, rather than a grid."""
        return bool(self.spec["search"]["sampler"] != "grid")

    @property
    def objective(self) -> Objective:
        """What the configurations are ranked by."""
        search = self.spec["search"]
        return find_objective(*(search[key] for key in ("objective", "far") if key in search))

    @property
    def basis(self) -> str:
        """The data and the protocol, as every batch records them."""
        return f"{self.fingerprint} {sorted(self.protocol.items())}"

    def as_read(self, copy: Dataset) -> Dataset:
        """The workspace's copy of the data, which sweeps share, with what this sweep's own source said of it."""
        faces = replace(copy, groups=None if self.groups is None else np.array(self.groups))
        return faces.with_provenance(self.provenance) if self.provenance else faces

    def save(self, path: Path) -> None:
        """Write sweep.json."""
        write_json(path, vars(self))

    @classmethod
    def open(cls, path: Path) -> "Manifest":
        """Read sweep.json. Raises DamagedError."""
        return cls(**read_json(path))


@dataclass
class Plan:
    """The configurations of the latest spec. While a search runs, it only appends."""

    configs: list[Configuration] = field(default_factory=list)
    model_sizes: list[int] = field(default_factory=list)
    pruned: list[int] = field(default_factory=list)

    def save(self, path: Path) -> None:
        """Write plan.json."""
        write_json(path, vars(self) | {"configs": encode(self.configs)})

    @classmethod
    def open(cls, path: Path) -> "Plan":
        """Read plan.json. Raises DamagedError."""
        stored = read_json(path)
        return cls(decode(stored["configs"]), stored["model_sizes"], stored["pruned"])
