"""The jobs of a sweep, from waiting for their features to giving their trials. It does not know where tasks run."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

from facecore.features import FeatureKey
from sweeps.execution.feature_job import AnyJob, AnyTask, FeatureJob
from sweeps.execution.job import Job
from sweeps.execution.sweep_data import SweepData
from sweeps.execution.task_queue import TaskQueue
from sweeps.execution.worker import Cause, FeatureTask
from tracking.store.batch import Batch
from tracking.store.features import Features
from tracking.store.folds import FoldStore

_MOST_CRASHES = 4
_SAVE_SECONDS = 2.0


class Backlog:
    """`width` tells how many tasks could run at once."""

    def __init__(self, sweep_data: SweepData, width: Callable[[], int]) -> None:
        self._sweep_data, self._width = sweep_data, width
        self.queue = TaskQueue()
        # Features are made only when their jobs are next, so that few are in memory at once.
        self._later: deque[tuple[FeatureKey, list[Job]]] = deque()
        self._later_jobs, self._later_seconds = 0, 0.0
        self._store: FoldStore | None = None
        self._begun: set[Job] = set()  # with some folds finished
        self._saved = time.monotonic()

    def __len__(self) -> int:
        """At least this many tasks have not begun."""
        return len(self.queue) + self._later_jobs

    @property
    def seconds(self) -> float:
        """What the tasks that have not begun are expected to take on one core."""
        return self.queue.seconds + self._later_seconds

    @property
    def finished_folds(self) -> int:
        """Of the trials that are not yet whole."""
        return sum(job.finished_folds * len(job.ids) for job in self._begun)

    def add(self, jobs: Sequence[Job], store: FoldStore | None = None) -> None:
        """Take on these jobs, less the folds that the `store` has."""
        self._store = store
        for key, group in groupby(jobs, lambda job: job.fold_key.features):
            self._later.append((key, list(group)))
            self._later_seconds += self._sweep_data.feature_seconds(key)
        self._later_jobs += len(jobs)
        self._later_seconds += _seconds(jobs)

    def has_tasks(self) -> bool:
        """Whether a task could begin now. It moves on to the next features when the queue has run dry."""
        while self.queue and self.queue.peek().is_withdrawn:
            self.queue.take()
        if self._later and not self.queue.has_ordinary_work:
            key, jobs = self._later.popleft()
            self._later_seconds -= self._sweep_data.feature_seconds(key)
            if (features := self._sweep_data.features(key)) is not None:
                self._admit(jobs, features)
            else:
                job = FeatureJob(key, jobs, self._sweep_data, self._width())
                for task in job.tasks():
                    self.queue.add([(job, task)])
            return self.has_tasks()
        return bool(self.queue)

    def accept(self, job: AnyJob, task: Any, outcome: Any) -> Batch | None:
        """The trials that this outcome completes, if any."""
        if job.is_withdrawn:
            return None
        if isinstance(job, FeatureJob):
            return self._accept_features(job, task, outcome)
        if (batch := job.accept(task, outcome)) is None:
            self._begun.add(job)
            if time.monotonic() - self._saved > _SAVE_SECONDS:
                self.save_folds()
            return None
        sweep_data, seconds = self._sweep_data, features_of(job).seconds
        images = sweep_data.limits().images * sweep_data.protocol.n_folds, sweep_data.test_images
        batch.seconds[:] += [seconds * count for count in images]
        self._withdraw(job)
        return batch

    def recover(self, job: AnyJob, task: AnyTask, cause: str) -> Batch | None:
        """After a crash: try again; then each path alone, so that one that kills its worker takes no other with it."""
        job.crashes += 1
        if job.is_withdrawn:
            return None
        if job.crashes >= 2 and isinstance(job, Job) and len(job.paths) > 1:
            self._enqueue(job.one_by_one(), features_of(job))
            self._withdraw(job)
        elif job.crashes >= _MOST_CRASHES:
            return self.give_up(job, Cause(f"given up after {job.crashes} tries: {cause}", ""))
        else:
            self.queue.add([(job, task)], in_front=True)
        return None

    def give_up(self, job: AnyJob, cause: Cause) -> Batch:
        """The job's trials, failed."""
        if isinstance(job, FeatureJob):
            job.is_withdrawn = True
            self._stop_waiting(job.waiting)
        else:
            self._withdraw(job)
        return job.failure(cause.text, cause.traceback)

    def save_folds(self) -> None:
        """Store the folds that have finished since the last call."""
        by_seed: dict[int, list[tuple[int, Batch]]] = defaultdict(list)
        for job in self._begun:
            by_seed[job.seed] += job.new_folds()
        for seed, folds in by_seed.items():
            if self._store is not None:
                self._store.save(seed, folds)
        self._saved = time.monotonic()

    def clear(self) -> None:
        """Drop every job."""
        self.save_folds()
        self.queue.clear()
        self._later, self._later_jobs, self._later_seconds, self._begun = deque(), 0, 0.0, set()

    def _withdraw(self, job: Job) -> None:
        job.is_withdrawn, job.features = True, None
        self._begun.discard(job)

    def _stop_waiting(self, jobs: Sequence[Job]) -> None:
        self._later_jobs -= len(jobs)
        self._later_seconds -= _seconds(jobs)

    def _admit(self, jobs: Sequence[Job], features: Features) -> None:
        self._stop_waiting(jobs)
        self._enqueue(jobs, features)

    def _enqueue(self, jobs: Sequence[Job], features: Features) -> None:
        for job in jobs:
            by_fold = defaultdict(list)
            for part in job.watchable_parts():
                part.features = features
                if self._store is not None and part.resume(self._store.find(part.seed, part.ids)):
                    self._begun.add(part)
                for task in part.tasks():
                    by_fold[task.fold_key, task.members].append((part, task))
            for entries in by_fold.values():
                self.queue.add(entries)

    def _accept_features(self, job: FeatureJob, task: FeatureTask, outcome: Features | Cause) -> Batch | None:
        if isinstance(outcome, Cause):
            return self.give_up(job, outcome)
        try:
            features = job.accept(task, outcome)
        except ValueError as error:
            return self.give_up(job, Cause.of(error))
        if features is not None:
            self._sweep_data.keep(job.key, features)
            self._admit(job.waiting, features)
        return None


def features_of(job: AnyJob) -> Features:
    """What the tasks of a queued job read."""
    assert job.features is not None
    return job.features


def _seconds(jobs: Sequence[Job]) -> float:
    return sum(job.seconds * job.task_count for job in jobs)
