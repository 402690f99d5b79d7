"""Which configurations each label of a grid stands for, and which it has ever stood for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from facecore.configuration import Configuration
from tracking.store.configurations import decode, encode
from tracking.store.files import read_json, write_json
from tracking.store.workspace import SweepFolder


@dataclass
class Label:
    """A row of a results table."""

    planned: set[Configuration] = field(default_factory=set)
    reason: str = ""  # why nothing is planned
    dropped: set[Configuration] = field(default_factory=set)  # what earlier specs tried under it besides


def by_method(configs: Iterable[Configuration]) -> dict[str, Label]:
    """The labels of a sweep that names none."""
    labels: dict[str, Label] = {}
    for config in configs:
        if config.method not in labels:
            labels[config.method] = Label()
        labels[config.method].planned.add(config)
    return labels


def labels_file(folder: SweepFolder) -> Path:
    """A sweep whose labels are just its methods needs none."""
    return folder.path / "labels.json"


def earlier_label_rankings(folder: SweepFolder) -> Path:
    """The folder of what each label showed before the spec changed."""
    return folder.earlier / "labels"


def save_labels(folder: SweepFolder, labels: Mapping[str, Label]) -> None:
    """Write what `open_labels` reads."""
    stored = {
        name: {"planned": encode(label.planned), "reason": label.reason, "dropped": encode(label.dropped)}
        for name, label in labels.items()
    }
    write_json(labels_file(folder), stored)


def open_labels(folder: SweepFolder, configs: Iterable[Configuration]) -> dict[str, Label]:
    """The labels of a grid whose plan holds `configs`. Raises DamagedError."""
    if not labels_file(folder).exists():
        return by_method(configs)
    return {
        name: Label(set(decode(stored["planned"])), stored["reason"], set(decode(stored["dropped"])))
        for name, stored in read_json(labels_file(folder)).items()
    }
