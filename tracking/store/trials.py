"""A sweep's trials in memory: a row for each configuration and a column for each seed."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from facecore.arrays import Array, Floats, Integers
from facecore.configuration import Configuration
from facecore.evaluation.confusion import SparseConfusion, add_cells, count_cells
from tracking.store.batch import Batch, TrialError, open_batch
from tracking.store.files import DamagedError
from tracking.store.manifest import Manifest

MISSING, DONE, FAILED, IMPOSSIBLE = range(4)


def basis_of(manifest: Manifest) -> str:
    return f"{manifest.fingerprint} {sorted(manifest.protocol.items())}"


class Trials:
    def __init__(self, manifest: Manifest) -> None:
        self.seeds = np.array(manifest.seeds)  # ascending
        self.labels = np.array(manifest.labels, np.min_scalar_type(len(manifest.people)))
        self.people = len(manifest.people)
        self.configs: list[Configuration] = []
        self.ids: dict[Configuration, int] = {}
        self.tested: dict[int, Integers] = {}  # by seed: the images that it predicts
        self.problems: dict[tuple[int, int], TrialError] = {}  # by configuration and column
        self.outside = 0  # stored trials that the present plan does not ask for
        self._basis = basis_of(manifest)
        self._member_cells: dict[tuple[int, int], SparseConfusion] = {}
        self._cached_first_cells: dict[tuple[int, ...], Integers] = {}
        shape = (0, len(self.seeds))
        self._arrays: dict[str, Array] = {
            "state": np.zeros(shape, np.uint8),
            "correct": np.zeros(shape, np.int32),
            "seconds": np.zeros((*shape, 2), np.float32),
            "predictions": np.zeros((*shape, manifest.test_images), self.labels.dtype),
        }

    @property
    def state(self) -> Integers:
        return self._arrays["state"][: len(self.configs)]

    @property
    def correct(self) -> Integers:
        """How many test images each trial named rightly."""
        return self._arrays["correct"][: len(self.configs)]

    @property
    def seconds(self) -> Array:
        """(configurations, seeds, 2): to fit and to predict."""
        return self._arrays["seconds"][: len(self.configs)]

    @property
    def predictions(self) -> Integers:
        return self._arrays["predictions"][: len(self.configs)]

    def extend(self, configs: Sequence[Configuration]) -> None:
        """Add rows for configurations that have none yet."""
        self.ids.update(zip(configs, range(len(self.configs), len(self.configs) + len(configs)), strict=True))
        self.configs += configs
        for name, array in self._arrays.items():
            if len(array) < len(self.configs):
                self._arrays[name] = np.zeros((max(len(self.configs), 2 * len(array)), *array.shape[1:]), array.dtype)
                self._arrays[name][: len(array)] = array

    def add(self, batch: Batch, ids: Integers | None = None) -> None:
        """`ids` translates the batch's configurations to rows; −1 is none."""
        rows, columns = batch.config if ids is None else ids[batch.config], self._columns(batch.seed)
        wanted = (rows >= 0) & (columns >= 0)
        self.outside += len(rows) - int(wanted.sum())
        for column in np.unique(columns[wanted]).tolist():
            chosen = wanted & (columns == column)
            chosen_rows, predictions = rows[chosen], batch.predictions[chosen]
            self.predictions[chosen_rows, column] = predictions
            self.correct[chosen_rows, column] = (predictions == self.truth(column)).sum(axis=1, dtype=np.int32)
            self.seconds[chosen_rows, column] = batch.seconds[chosen]
            self.state[chosen_rows, column] = DONE
        for place, cells in batch.member_confusions().items():
            if wanted[place]:
                self._member_cells[int(rows[place]), int(columns[place])] = cells
        columns = self._columns(np.array([problem.seed for problem in batch.problems]))
        for problem, column in zip(batch.problems, columns.tolist(), strict=True):
            row = problem.config if ids is None else int(ids[problem.config])
            if row >= 0 and column >= 0 and self.state[row, column] != DONE:
                self.state[row, column] = IMPOSSIBLE if problem.impossible else FAILED
                self.problems[row, column] = problem

    def read(self, paths: Sequence[Path]) -> list[Path]:
        """Add stored batches. Returns the damaged ones."""
        damaged = []
        for path in paths:
            try:
                stored = open_batch(path)
            except DamagedError:
                damaged.append(path)
                continue
            if stored.basis == self._basis:
                self.tested |= stored.tested
                self.add(stored.batch, np.array([self.ids.get(config, -1) for config in stored.configs]))
        return damaged

    def truth(self, column: int) -> Integers:
        return self.labels[self.tested[int(self.seeds[column])]]

    def accuracy(self, rows: Integers | slice = slice(None)) -> Floats:
        """(rows, seeds); NaN where a trial has no predictions."""
        return np.where(self.state[rows] == DONE, self.correct[rows] / self.predictions.shape[2], np.nan)

    def mean_accuracy(self, rows: Integers) -> Floats:
        """From whole counts, so that equal results have equal means."""
        tests = (self.state[rows] == DONE).sum(axis=1) * self.predictions.shape[2]
        return self.correct[rows].sum(axis=1) / tests  # type: ignore[no-any-return]

    def confusion(self, row: int, columns: Sequence[int]) -> SparseConfusion:
        """Summed over ascending columns."""
        predictions = self.predictions[row] if len(columns) == len(self.seeds) else self.predictions[row, columns]
        return count_cells((self._first_cells(tuple(columns)) + predictions).reshape(-1), self.people)

    def member_confusion(self, row: int, columns: Sequence[int]) -> SparseConfusion:
        """An ensemble's confusion matrix before the committee: every member's every vote."""
        return add_cells([self._member_cells[row, column] for column in columns])

    def member_accuracy(self, row: int, columns: Sequence[int]) -> float:
        return self.member_confusion(row, columns).accuracy(self.people)

    def _first_cells(self, columns: tuple[int, ...]) -> Integers:
        """(columns, test images): the first cell of each image's row in a confusion matrix."""
        if columns not in self._cached_first_cells:
            truth = np.array([self.truth(column) for column in columns], np.intp)
            self._cached_first_cells[columns] = truth * self.people
        return self._cached_first_cells[columns]

    def _columns(self, seeds: Integers) -> Integers:
        columns = np.searchsorted(self.seeds, seeds).clip(max=len(self.seeds) - 1)
        return np.where(self.seeds[columns] == seeds, columns, -1)
