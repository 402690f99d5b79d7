"""The results table: a row for each label, and a column for each data set and split."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from facecore.arrays import Integers
from facecore.errors import InputError, nearest_name
from facecore.evaluation.objectives import Objective
from facecore.text import counted
from tracking.analysis.groups import GroupScore, scores_by_group
from tracking.analysis.labels import LabelScore, score_labels
from tracking.analysis.paired import LEVEL, against
from tracking.analysis.results import Results
from tracking.analysis.tables import Table
from tracking.store.comparison import Member


@dataclass(eq=False)
class Cell:
    """One label on one data set and split: its score, or the reason for a dash."""

    score: LabelScore | None
    reason: str = ""
    p_value: float | None = None  # against the baseline, with Holm's correction
    is_tied: bool = False  # the best, or not significantly worse

    @cached_property
    def groups(self) -> dict[str, GroupScore]:
        """The best setting's plain score on each `data.group`."""
        return scores_by_group(self.score.results, int(self.score.ranking[0])) if self.score else {}


@dataclass(eq=False)
class Column:
    """Labels that met the same splits of the same images, so that they can be paired."""

    data: str
    train: float | str
    sweeps: list[Results] = field(default_factory=list)
    reason: str = ""  # why it has no sweep
    cells: dict[str, Cell] = field(default_factory=dict)
    best: str | None = None
    baseline: str | None = None
    qualifier: str = ""  # what tells it from another column of this data and training size

    @property
    def data_title(self) -> str:
        """The data's name without its file type."""
        path = Path(self.data)
        return str(path.with_suffix("")) if path.suffix[1:].isalpha() else self.data

    @property
    def train_title(self) -> str:
        """Such as "5 to train"."""
        if isinstance(self.train, str):
            return self.train + self.qualifier
        return f"{f'{100 * self.train:g}%' if self.train < 1 else self.train} to train{self.qualifier}"

    @property
    def title(self) -> str:
        """The data and the training size."""
        return f"{self.data_title}, {self.train_title}"

    @property
    def scores(self) -> dict[str, LabelScore]:
        """Of the labels that are no dash."""
        return {label: cell.score for label, cell in self.cells.items() if cell.score}


class ResultsTable:
    """`parts` are stored sweeps, each with its place in a comparison if it has one, or places without a sweep."""

    def __init__(
        self, name: str, parts: Sequence[tuple[Member | None, Results | None]], baseline: str | None = None
    ) -> None:
        self.name, self.baseline = name, baseline
        self.sweeps = [results for _, results in parts if results is not None]
        self.objective = _one_objective(name, self.sweeps)
        self.columns = _columns(parts)
        for column in self.columns:
            column.cells = _cells(column.sweeps)
        self.labels = list(dict.fromkeys(label for column in self.columns for label in column.cells))
        if baseline is not None and baseline not in self.labels:
            raise InputError(f"--baseline {baseline!r} is not a label. {nearest_name(baseline, self.labels)}")
        for column in self.columns:
            missing = column.reason or "it was not run on these splits"
            column.cells = {label: column.cells.get(label) or Cell(None, missing) for label in self.labels}
            self._test(column)

    def by_data(self) -> dict[str, list[Column]]:
        """The columns, by their data's title."""
        titles = dict.fromkeys(column.data_title for column in self.columns)
        return {title: [column for column in self.columns if column.data_title == title] for title in titles}

    def tidy(self) -> Table:
        """A row for each data set, training size and label."""
        rows = [self._row(column, label) for column in self.columns for label in self.labels]
        return {name: [row.get(name) for row in rows] for name in dict.fromkeys(key for row in rows for key in row)}

    def _row(self, column: Column, label: str) -> dict[str, Any]:
        cell, name = column.cells[label], self.objective.name
        score = cell.score
        row = {
            "data": column.data,
            "train": column.train,
            "label": label,
            f"corrected_{name}": score and score.estimate.value,
            "low": score and score.estimate.interval[0],
            "high": score and score.estimate.interval[1],
            name: score and score.mean,
            f"{name}_std": score and score.std,
            "p_value": cell.p_value,
            "params": score and score.winner.params(),
            "baseline": column.baseline,
            "tied": score and cell.is_tied,
            "tried": score and score.tried,
            "sweep": score and score.results.folder.name,
            "reason": cell.reason or None,
        }
        return row | {f"{name}[{group}]": found.score for group, found in cell.groups.items()}

    def _test(self, column: Column) -> None:
        if not (scores := column.scores):
            return
        evidence = {label: score.evidence for label, score in scores.items()}
        column.best = best = max(scores, key=lambda label: self.objective.sign * scores[label].estimate.value)
        p_values = against(evidence, best, was_chosen=True)
        for label in scores:
            column.cells[label].is_tied = p_values.get(label, 1.0) >= LEVEL
        column.baseline = best if self.baseline is None else self.baseline
        if self.baseline is not None:
            p_values = against(evidence, self.baseline, was_chosen=False) if self.baseline in scores else {}
        for label, value in p_values.items():
            column.cells[label].p_value = value


def _one_objective(name: str, sweeps: Sequence[Results]) -> Objective:
    if not sweeps:
        raise InputError(f"No sweep of {name!r} is stored. Run it again.")
    by_title = {results.objective.title: results.folder.name for results in sweeps}
    if len(by_title) > 1:
        kinds = " and ".join(f"{sweep} by {title}" for title, sweep in by_title.items())
        raise InputError(f"These sweeps are ranked differently: {kinds}. Run them with one search.objective.")
    return sweeps[0].objective


def _columns(parts: Iterable[tuple[Member | None, Results | None]]) -> list[Column]:
    columns: dict[object, Column] = {}
    for member, results in parts:
        if results is not None:
            manifest = results.manifest
            column = Column(member.data if member else manifest.data_name, _training_size(results))
            splits = manifest.basis, tuple(manifest.seeds), manifest.mathematics
            # Two entries of one comparison stay apart, even if their files are copies.
            columns.setdefault((splits, member and member.data), column).sweeps.append(results)
        elif member is not None:
            columns[member] = Column(member.data, member.train, reason=member.reason or "it has not been run")
    titles = Counter(column.title for column in columns.values())
    for column in columns.values():
        if titles[column.title] > 1 and column.sweeps:
            column.qualifier = f" ({column.sweeps[0].folder.name})"
    return list(columns.values())


def _training_size(results: Results) -> float | str:
    """Each person's training images, as a count or a share; else the split in words."""
    protocol = results.manifest.protocol
    if not results.protocol.given:
        return results.manifest.protocol_text if protocol["folds"] else protocol["train"]
    counts = training_counts(results)
    return int(counts[0]) if counts.min() == counts.max() else counted(int(counts.sum()), "training image")


def training_counts(results: Results) -> Integers:
    """How many training images each enrolled person has, on the first seed."""
    protocol = results.protocol
    return np.unique(protocol.person[protocol.split(results.manifest.seeds[0]).train], return_counts=True)[1]


def _cells(sweeps: Sequence[Results]) -> dict[str, Cell]:
    """A label that several sweeps have is told apart by their names."""
    scored: Mapping[str, Mapping[str, LabelScore | str]] = {sweep.folder.name: score_labels(sweep) for sweep in sweeps}
    uses = Counter(label for scores in scored.values() for label in scores)
    cells = {}
    for sweep, scores in scored.items():
        for label, score in scores.items():
            shown = label if uses[label] == 1 else sweep if len(scores) == 1 else f"{sweep}: {label}"
            shown = f"{sweep}: {label}" if shown != label and uses[shown] == 1 else shown
            cells[shown] = Cell(None, score) if isinstance(score, str) else Cell(score)
    return cells
