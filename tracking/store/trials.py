"""A sweep's trials in memory: a row for each configuration and a column for each seed."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from facecore.arrays import Array, Floats, Integers
from facecore.configuration import Configuration
from facecore.evaluation.confusion import SparseConfusion, add_cells, count_cells
from facecore.evaluation.objectives import ACCURACY, BALANCED_ACCURACY, Objective
from facecore.evaluation.verification import STRANGER, Verification, true_labels
from tracking.store.batch import Batch, StoredBatch, TrialError, open_batch
from tracking.store.files import DamagedError
from tracking.store.manifest import Manifest, split_digest

MISSING, DONE, FAILED, IMPOSSIBLE = range(4)
_ALWAYS = ("state", "totals", "seconds", "predictions")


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
        self.unscored = 0  # stored trials without the scores that the objective needs
        self.versions: set[tuple[str, str]] = set()  # of the libraries that computed the trials
        self._manifest = manifest
        self._is_ragged = bool(manifest.strangers or manifest.protocol.get("background"))
        self._split_digests = dict(zip(manifest.seeds, manifest.split_digests or (), strict=False))
        self._member_cells: dict[tuple[int, int], SparseConfusion] = {}
        self._cached_first_cells: dict[tuple[int, ...], Integers] = {}
        self._truths: dict[int, Integers] = {}
        self._weight_sums: dict[tuple[str, int], float] = {}
        shape = (0, len(self.seeds))
        self._arrays: dict[str, Array] = {
            "state": np.zeros(shape, np.uint8),
            "totals": np.zeros(shape),
            "seconds": np.zeros((*shape, 2), np.float32),
            "predictions": np.zeros((*shape, manifest.test_images), self.labels.dtype),
        }

    @property
    def state(self) -> Integers:
        """(configurations, seeds): MISSING, DONE, FAILED or IMPOSSIBLE."""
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
        """(configurations, seeds, test images): the label that each was given."""
        return self._arrays["predictions"][: len(self.configs)]

    @property
    def verification(self) -> Verification:
        """What is kept of the scores, each column by configuration and seed. Empty unless the objective needs it."""
        return {name: array[: len(self.configs)] for name, array in self._arrays.items() if name not in _ALWAYS}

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
        if self._lacks_scores(batch):
            self.unscored += int(wanted.sum())
            wanted[:] = False
        for column in np.flatnonzero(np.bincount(columns[wanted])).tolist():
            chosen, truth = wanted & (columns == column), self.truth(column)
            chosen_rows, (predictions, verification) = rows[chosen], batch.answers(chosen, len(truth))
            self.predictions[chosen_rows, column, : len(truth)] = predictions
            self.totals[chosen_rows, column] = self.objective.totals(predictions, truth, verification)
            if self.objective.needs_scores:
                self._keep(verification, chosen_rows, column)
            self.seconds[chosen_rows, column] = batch.seconds[chosen]
            self.state[chosen_rows, column] = DONE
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
            if self._lacks_scores(stored.batch):
                continue
            self.outside += int(((ids[stored.batch.config] < 0) | (self._columns(stored.batch.seed) < 0)).sum())
            for place in np.intersect1d(np.flatnonzero(ids < 0), stored.batch.config).tolist():
                self.unplanned.setdefault(stored.configs[place], []).append(path)
        return damaged

    def truth(self, column: int) -> Integers:
        """The labels of the images that a seed tests; STRANGER for a person who is not enrolled."""
        if column not in self._truths:
            seed = int(self.seeds[column])
            self._truths[column] = true_labels(
                self.labels[self.tested[seed]], self._manifest.strangers.get(str(seed), [])
            )
        return self._truths[column]

    def outcomes(self, rows: Integers, column: int, objective: Objective | None = None) -> Array:
        """(rows, the seed's test images). A trial's score is the sum of its outcomes over the sum of the `weights`."""
        objective = objective or self.objective
        return objective.outcomes(*self._answers(rows, column, objective))

    def tests(self, row: int, columns: Sequence[int]) -> tuple[Integers, Integers, Integers, Integers]:
        """A row's tests on these seeds, end to end: the seed, the image, the `truth` and the prediction of each."""
        seeds, truths = self.seeds[list(columns)], list(map(self.truth, columns))
        images = np.concatenate([self.tested[seed] for seed in seeds.tolist()])
        named = [self.predictions[row, column, : len(truth)] for column, truth in zip(columns, truths, strict=True)]
        return np.repeat(seeds, list(map(len, truths))), images, np.concatenate(truths), np.concatenate(named)

    def weights(self, column: int) -> Floats:
        """How much each of a seed's test images counts."""
        return self.objective.weights(self.truth(column))

    def score(self, rows: Integers | slice = slice(None)) -> Floats:
        """(rows, seeds): the objective, such as accuracy; NaN where a trial has no predictions."""
        return np.where(self.state[rows] == DONE, self.totals[rows] / self._weight_of_seeds(self.objective), np.nan)

    def mean_score(self, rows: Integers, columns: Sequence[int] | None = None) -> Floats:
        """Over the seeds that each row has met, of all or of `columns`."""
        return self._mean(self.objective, self.totals[rows], rows, columns)

    def measures(self, rows: Integers, columns: Sequence[int] | None = None) -> dict[str, Floats]:
        """By name, means as `mean_score` gives them: the objective, accuracy and balanced accuracy."""
        means = {self.objective.name: self.mean_score(rows, columns)}
        met = np.flatnonzero((self.state[rows] == DONE).any(axis=0)).tolist()
        for measure in (ACCURACY, BALANCED_ACCURACY):
            if measure.name not in means:
                totals = np.zeros((len(rows), len(self.seeds)))
                for column in met if columns is None else set(met) & set(columns):
                    totals[:, column] = measure.totals(*self._answers(rows, column, measure))
                means[measure.name] = self._mean(measure, totals, rows, columns)
        return means

    def confusion(self, row: int, columns: Sequence[int]) -> SparseConfusion:
        """Summed over ascending columns. Strangers are left out."""
        predictions = self.predictions[row] if len(columns) == len(self.seeds) else self.predictions[row, columns]
        cells = (self._first_cells(tuple(columns)) + predictions).reshape(-1)
        return count_cells(cells[cells >= 0] if self._is_ragged else cells, self.people)

    def member_confusion(self, row: int, columns: Sequence[int]) -> SparseConfusion:
        """An ensemble's confusion matrix before the vote: every member's every vote."""
        return add_cells([self._member_cells[row, column] for column in columns])

    def member_accuracy(self, row: int, columns: Sequence[int]) -> float:
        """The mean accuracy of an ensemble's members."""
        return self.member_confusion(row, columns).accuracy(self.people)

    def _lacks_scores(self, batch: Batch) -> bool:
        return self.objective.needs_scores and not batch.verification

    def _keep(self, verification: Verification, rows: Integers, column: int) -> None:
        for name, values in verification.items():
            if values.size:
                shape = self._arrays["predictions"].shape[: values.ndim + 1]
                kept = self._arrays[name] if name in self._arrays else np.zeros(shape, values.dtype)
                self._arrays[name] = kept = kept.astype(np.result_type(kept, values), copy=False)
                np.atleast_3d(kept)[rows, column, : values[0].size] = values.reshape(len(rows), -1)

    def _answers(self, rows: Integers, column: int, objective: Objective) -> tuple[Integers, Integers, Verification]:
        truth, kept = self.truth(column), self.verification if objective.needs_scores else {}
        verification = {
            name: array[rows, column, : len(truth)] if array.ndim > 2 else array[rows, column]
            for name, array in kept.items()
        }
        return self.predictions[rows, column, : len(truth)], truth, verification

    def _weight_of_seeds(self, objective: Objective) -> Floats:
        """The sum of each seed's weights; NaN for a seed that has no trial yet."""
        for column in self._truths:
            if (objective.name, column) not in self._weight_sums:
                self._weight_sums[objective.name, column] = objective.weights(self.truth(column)).sum().round(6)
        return np.array([self._weight_sums.get((objective.name, column), np.nan) for column in range(len(self.seeds))])

    def _mean(self, objective: Objective, totals: Floats, rows: Integers, columns: Sequence[int] | None) -> Floats:
        """From totals where the seeds weigh the same, so that equal results have equal means."""
        met, weights = self.state[rows] == DONE, self._weight_of_seeds(objective)
        if columns is not None:
            met &= np.isin(np.arange(len(self.seeds)), columns)
        unit = np.fmax.reduce(weights)
        with np.errstate(invalid="ignore"):
            return np.where(met, totals * (unit / weights), 0).sum(axis=1) / (met.sum(axis=1) * unit)  # type: ignore[no-any-return]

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
        """(columns, test images): the first cell of each image's row in a confusion matrix; below 0 if it has none."""
        if columns not in self._cached_first_cells:
            truth = np.full((len(columns), self.predictions.shape[2]), STRANGER)
            for padded, labels in zip(truth, map(self.truth, columns), strict=True):
                padded[: len(labels)] = labels
            self._cached_first_cells[columns] = truth * self.people
        return self._cached_first_cells[columns]

    def _columns(self, seeds: Integers) -> Integers:
        columns = np.searchsorted(self.seeds, seeds).clip(max=len(self.seeds) - 1)
        return np.where(self.seeds[columns] == seeds, columns, -1)
