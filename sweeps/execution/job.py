"""Paths on one seed: the tasks that they need, and their results put back together."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, reduce
from itertools import groupby, islice

import numpy as np

from facecore.evaluation.confusion import SparseConfusion, add_cells
from facecore.evaluation.evaluator import EnsembleAccumulator
from facecore.evaluation.paths import EnsemblePath, FitPath
from facecore.evaluation.protocol import SplitProtocol
from facecore.evaluation.verification import Roles, keep_scores
from sweeps.execution.worker import FoldKey, Outcome, Task, to_batch
from tracking.store.batch import Batch, TrialError
from tracking.store.features import Features


class Job:
    """A task for each fold; for a large ensemble, for each fold and range of members."""

    def __init__(
        self,
        fold_key: FoldKey,
        paths: Sequence[FitPath | EnsemblePath],
        protocol: SplitProtocol,
        seconds: float,
        member_ranges: Sequence[range | None] = (None,),
        setup_seconds: float = 0.0,
        keeps_folds: bool = True,
    ) -> None:
        self._keeps_folds = keeps_folds
        self.fold_key, self.paths, self._protocol = fold_key, paths, protocol
        self.seconds = seconds  # expected, of one task
        self.setup_seconds = setup_seconds  # the part of all its tasks' seconds that later jobs will not repeat
        self.seed, self.task_count = fold_key.seed, protocol.n_folds * len(member_ranges)
        self._member_ranges = member_ranges
        self._folds: dict[int, Batch] = {}
        self._accumulators: dict[int, tuple[EnsembleAccumulator, list[range | None]]] = {}
        self._early: dict[tuple[int, range | None], Outcome] = {}
        self.features: Features | None = None  # held from when they are ready, so that no cache can drop them
        self._old_folds = 0
        self.spent = 0.0  # seconds, by its finished tasks
        self.crashes = 0
        self.is_withdrawn = False

    @cached_property
    def runs_user_code(self) -> bool:
        """Whether its tasks could crash or hang through no fault of ours."""
        return any(path.fit.code.method is not None for path in self.paths)

    @cached_property
    def ids(self) -> list[int]:
        """The rows of its configurations."""
        return [config for path in self.paths for config in path.ids.tolist()]

    @property
    def finished_folds(self) -> int:
        """How many of its folds are done."""
        return len(self._folds)

    def tasks(self) -> list[Task]:
        """For the folds that are not done."""
        folds = (fold for fold in range(self._protocol.n_folds) if fold not in self._folds)
        fold_keys = [self.fold_key._replace(fold=fold) for fold in folds]
        return [
            Task(fold_key, self.paths, members, self._keeps_folds)
            for fold_key in fold_keys
            for members in self._member_ranges
        ]

    def resume(self, folds: dict[int, Batch]) -> int:
        """Take the folds of an earlier command, and return how many. One is left to run, which completes the job."""
        self._folds = dict(islice(folds.items(), self._protocol.n_folds - 1))
        self._old_folds = len(self._folds)
        return self._old_folds

    def new_folds(self) -> list[tuple[int, Batch]]:
        """Those that have finished since the last call."""
        new, self._old_folds = list(islice(self._folds.items(), self._old_folds, None)), len(self._folds)
        return new

    def accept(self, task: Task, outcome: Outcome) -> Batch | None:
        """The job's trials, once this was the last task that they waited for."""
        batch = outcome if isinstance(outcome, Batch) else self._count(task, outcome)
        if batch is not None:
            self._folds.setdefault(task.fold_key.fold, batch)
        if len(self._folds) < self._protocol.n_folds:
            return None
        self.is_withdrawn = True
        return _across_folds([self._folds.pop(fold) for fold in sorted(self._folds)], self.seed, self._protocol)

    def one_by_one(self) -> list["Job"]:
        """A job for each path."""
        return [self._part([path]) for path in self.paths]

    def watchable_parts(self) -> list["Job"]:
        """With the user's code, a job for each fit, so that the time of a task is that of one trial."""
        if not self.runs_user_code:
            return [self]
        return [self._part(list(paths)) for _, paths in groupby(self.paths, lambda path: path.fit)]

    def failure(self, cause: str, traceback: str = "") -> Batch:
        """All its trials, failed."""
        return Batch.of_problems([TrialError(config, self.seed, False, cause, traceback) for config in self.ids])

    def _part(self, paths: Sequence[FitPath | EnsemblePath]) -> "Job":
        seconds = self.seconds * len(paths) / len(self.paths)
        return Job(self.fold_key, paths, self._protocol, seconds, self._member_ranges)

    @property
    def _people(self) -> int:
        return int(self._protocol.person.max()) + 1

    def _count(self, task: Task, member_results: Outcome) -> Batch | None:
        """Scores are added in the members' order, whatever order they arrive in."""
        fold, person = task.fold_key.fold, self._protocol.person
        if fold not in self._accumulators:
            roles = Roles.of(person, self._protocol.split(self.seed, fold))
            ensembles = [path for path in self.paths if isinstance(path, EnsemblePath)]
            self._accumulators[fold] = (
                EnsembleAccumulator(ensembles, roles),
                list(self._member_ranges),
            )
        accumulator, awaited = self._accumulators[fold]
        self._early[fold, task.members] = member_results
        while awaited and isinstance(ready := self._early.pop((fold, awaited[0]), None), list):
            accumulator.add(ready)
            del awaited[0]
        if awaited:
            return None
        del self._accumulators[fold]
        return to_batch(accumulator.results(), self.seed, self._people)


def _across_folds(folds: list[Batch], seed: int, protocol: SplitProtocol) -> Batch:
    """A configuration has a trial only if every fold answered it."""
    if len(folds) == 1:
        return folds[0]
    problems = list({problem.config: problem for batch in folds for problem in batch.problems}.values())
    ids = reduce(np.intersect1d, [batch.config for batch in folds])
    if not len(ids):
        return Batch.of_problems(problems)
    orders = [np.argsort(batch.config) for batch in folds]
    rows = [order[np.searchsorted(batch.config[order], ids)] for batch, order in zip(folds, orders, strict=True)]
    predictions = np.hstack([batch.predictions[places] for batch, places in zip(folds, rows, strict=True)])
    seconds = np.sum([batch.seconds[places] for batch, places in zip(folds, rows, strict=True)], axis=0)
    cells, verification, people = [], {}, int(protocol.person.max()) + 1
    if folds[0].verification:  # one threshold serves all the folds
        parts = [batch.verification["scores"] for batch in folds]
        pooled = (
            np.vstack([part[row] for part, row in zip(parts, places, strict=True)])
            for places in zip(*rows, strict=True)
        )
        roles = Roles(np.arange(people), protocol.truth(seed, protocol.tested(seed)), people)
        verification = keep_scores("summary", pooled, np.arange(len(ids)), predictions, roles)
    if any(batch.cell_totals.any() for batch in folds):
        by_fold = [batch.member_confusions() for batch in folds]
        none = SparseConfusion(np.empty(0, np.intp), np.empty(0, np.intp))  # of a single model, or of strangers alone
        cells = [
            add_cells([found.get(row, none) for found, row in zip(by_fold, places, strict=True)])
            for places in zip(*rows, strict=True)
        ]
    return replace(
        Batch.of(ids, seed, predictions, seconds, people, cells, verification),
        problems=problems,
        versions=folds[0].versions,
    )
