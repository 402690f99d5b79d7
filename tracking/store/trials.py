"""A sweep's trials in memory: a row for each configuration and a column for each seed."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from facecore.arrays import Array, Floats, Integers
from facecore.configuration import Configuration
from facecore.evaluation.confusion import SparseConfusion, add_cells, count_cells
from tracking.store.batch import Batch, StoredBatch, TrialError, open_batch
from tracking.store.files import DamagedError
from tracking.store.manifest import Manifest, split_digest

MISSING, DONE, FAILED, IMPOSSIBLE = range(4)


class Trials:
    """The trials that a plan asks for."""

    def __init__(self, manifest: Manifest) -> None:
        self.seeds = np.array(manifest.seeds)  # ascending
        self.labels = np.array(manifest.labels, np.min_scalar_type(len(manifest.people)))
        self.people = len(manifest.people)
        self.objective = manifest.objective
        self.configs: list[Configuration] = []
        self.ids: dict[Configuration, int] = {}
        self.tested: dict[int, Integers] = {}  # by seed: the images that it predicts
        self.problems: dict[tuple[int, int], TrialError] = {}  # by configuration and column
        self.unplanned: dict[Configuration, list[Path]] = {}  # where the trials of other configurations are stored
        self.outside = 0  # stored trials that the present plan does not ask for
        self.outdated = 0  # stored trials of another version of the mathematics
        self.versions: set[tuple[str, str]] = set()  # of the libraries that computed the trials
        self._manifest = manifest
        self._split_digests = dict(zip(manifest.seeds, manifest.split_digests or (), strict=False))
        self._member_cells: dict[tuple[int, int], SparseConfusion] = {}
        self._cached_first_cells: dict[tuple[int, ...], Integers] = {}
        self._weights = np.ones(len(self.seeds))  # of each seed's test images together
        shape = (0, len(self.seeds))
        self._arrays: dict[str, Array] = {
            "state": np.zeros(shape, np.uint8),
            "totals": np.zeros(shape),
            "seconds": np.zeros((*shape, 2), np.float32),
            "predictions": np.zeros((*shape, manifest.test_images), self.labels.dtype),
        }

    @property
    def state(self) -> Integers:
        return self._arrays["state"][: len(self.configs)]

    @property
    def totals(self) -> Floats:
        """The sum of each trial's outcomes: for accuracy, how many test images it identified correctly."""
        return self._arrays["totals"][: len(self.configs)]

    @property
    def seconds(self) -> Array:
        """(configurations, seeds, 2): to fit and to predict."""
        return self._arrays["seconds"][: len(self.configs)]

    @property
    def predictions(self) -> Integers:
        return self._arrays["predictions"][: len(self.configs)]

    def extend(self, configs: Sequence[Configuration]) -> None:
        """Add rows for configurations that have none yet, with any trials of theirs that were read earlier."""
        self.ids.update(zip(configs, range(len(self.configs), len(self.configs) + len(configs)), strict=True))
        self.configs += configs
        for name, array in self._arrays.items():
            if len(array) < len(self.configs):
                self._arrays[name] = np.zeros((max(len(self.configs), 2 * len(array)), *array.shape[1:]), array.dtype)
                self._arrays[name][: len(array)] = array
        if self.unplanned:  # a search may ask for what an earlier one tried
            for path in sorted({path for config in configs for path in self.unplanned.pop(config, ())}):
                self._add_stored(open_batch(path), first_row=len(self.configs) - len(configs))

    def add(self, batch: Batch, ids: Integers | None = None) -> None:
        """`ids` translates the batch's configurations to rows; −1 is none."""
        rows, columns = batch.config if ids is None else ids[batch.config], self._columns(batch.seed)
        wanted = (rows >= 0) & (columns >= 0)
        for column in np.unique(columns[wanted]).tolist():
            chosen, truth = wanted & (columns == column), self.truth(column)
            chosen_rows, predictions = rows[chosen], batch.predictions[chosen]
            self.predictions[chosen_rows, column] = predictions
            self.totals[chosen_rows, column] = self.objective.totals(predictions, truth)
            self.seconds[chosen_rows, column] = batch.seconds[chosen]
            self.state[chosen_rows, column] = DONE
            self._weights[column] = self.objective.weights(truth).sum()
            self.versions |= batch.versions or set(self._manifest.versions.items())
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
            if stored.basis != self._manifest.basis:
                continue
            if stored.mathematics != self._manifest.mathematics:
                self.outdated += len(stored.batch.config)
                continue
            ids = self._add_stored(stored)
            self.outside += int(((ids[stored.batch.config] < 0) | (self._columns(stored.batch.seed) < 0)).sum())
            for place in np.intersect1d(np.flatnonzero(ids < 0), stored.batch.config).tolist():
                self.unplanned.setdefault(stored.configs[place], []).append(path)
        return damaged

    def truth(self, column: int) -> Integers:
        """The labels of the images that a seed tests."""
        return self.labels[self.tested[int(self.seeds[column])]]

    def score(self, rows: Integers | slice = slice(None)) -> Floats:
        """(rows, seeds): the objective, such as accuracy; NaN where a trial has no predictions."""
        return np.where(self.state[rows] == DONE, self.totals[rows] / self._weights, np.nan)

    def mean_score(self, rows: Integers) -> Floats:
        """Over the seeds that each row has met. From totals, so that equal results have equal means."""
        return self.totals[rows].sum(axis=1) / ((self.state[rows] == DONE) @ self._weights)  # type: ignore[no-any-return]

    def confusion(self, row: int, columns: Sequence[int]) -> SparseConfusion:
        """Summed over ascending columns."""
        predictions = self.predictions[row] if len(columns) == len(self.seeds) else self.predictions[row, columns]
        return count_cells((self._first_cells(tuple(columns)) + predictions).reshape(-1), self.people)

    def member_confusion(self, row: int, columns: Sequence[int]) -> SparseConfusion:
        """An ensemble's confusion matrix before the committee: every member's every vote."""
        return add_cells([self._member_cells[row, column] for column in columns])

    def member_accuracy(self, row: int, columns: Sequence[int]) -> float:
        return self.member_confusion(row, columns).accuracy(self.people)

    def _add_stored(self, stored: StoredBatch, first_row: int = 0) -> Integers:
        """Returns the row of each of its configurations, or −1."""
        ids = np.array([self.ids.get(config, -1) for config in stored.configs], np.intp)
        ids[ids < first_row] = -1
        batch = stored.batch
        for seed, images in stored.tested.items():
            if self._split_digests.get(seed) in (None, split_digest(images)):
                self.tested[seed] = images
            else:  # the seed now gives another split, as it might with another NumPy
                batch = replace(batch, seed=np.where(batch.seed == seed, -1, batch.seed))
        self.add(batch, ids)
        return ids

    def _first_cells(self, columns: tuple[int, ...]) -> Integers:
        """(columns, test images): the first cell of each image's row in a confusion matrix."""
        if columns not in self._cached_first_cells:
            truth = np.array([self.truth(column) for column in columns], np.intp)
            self._cached_first_cells[columns] = truth * self.people
        return self._cached_first_cells[columns]

    def _columns(self, seeds: Integers) -> Integers:
        columns = np.searchsorted(self.seeds, seeds).clip(max=len(self.seeds) - 1)
        return np.where(self.seeds[columns] == seeds, columns, -1)
