"""What jobs will take on one core of this machine, from running a sample of their tasks."""

import math
import pickle
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import wait
from functools import cache
from typing import NamedTuple

import numpy as np

from facecore.features import FeatureKey
from facecore.methods import Limits
from facecore.threads import one_blas_thread
from facecore.user_code import UserCode
from sweeps.execution.actor import Shipment
from sweeps.execution.child import ChildProcess
from sweeps.execution.cost import fold_seconds
from sweeps.execution.job import Job
from sweeps.execution.processes import ProcessBackend
from sweeps.execution.sweep_data import SweepData
from sweeps.execution.worker import Task
from tracking.store.features import Features

_MOST_TASKS = 24
_LONGEST_OWN_SECONDS = 1.5  # longer tasks of ours are large array operations, for which the cost model is good
_LONGEST_USERS_SECONDS, _START_SECONDS = 10.0, 60.0
_CACHE_BYTES = 2**28


class Forecast(NamedTuple):
    """Seconds on one core."""

    features: float
    folds: float  # scaling and PCA
    trials: float
    start: float  # of a process that imports the user's code
    one_model: float  # the dearest fold, and an average fit on it
    is_lower_bound: bool  # a trial of the user's code was not waited for


def rehearse(jobs: Sequence[Job], sweep_data: SweepData, code: list[UserCode], seconds: float) -> Forecast:
    """Takes about `seconds`, and stores nothing. Each method's sample corrects the cost model for it."""
    parts, protocol = [part for job in jobs for part in job.watchable_parts()], sweep_data.protocol
    by_method: dict[str, list[Job]] = defaultdict(list)
    for part in parts:
        by_method[part.paths[0].fit.method].append(part)
    stage = _Stage(sweep_data, code)
    try:
        trials = sum(stage.measure(group, seconds / len(by_method)) for group in by_method.values())
    finally:
        stage.close()
    folds = [stage.fold_seconds(job) for job in {job.fold_key: job for job in parts}.values()]
    return Forecast(
        sum(sweep_data.feature_seconds(key) for key in {job.fold_key.features for job in parts}),
        sum(folds) * protocol.n_folds,
        trials,
        stage.start_seconds,
        max(folds) + trials / sum(len({path.fit for path in job.paths}) for job in parts) / protocol.n_folds,
        stage.gave_up,
    )


@cache
def _slowness() -> float:
    """How many times the cost model's time this machine takes for a PCA."""
    rows, times = np.random.default_rng(0).random((400, 3000)), []
    with one_blas_thread():
        for _ in range(3):
            started = time.perf_counter()
            np.linalg.eigh((centred := rows - rows.mean(axis=0)) @ centred.T)
            times.append(time.perf_counter() - started)
    return float(np.median(times)) / fold_seconds(Limits(400, 2, 2, 3000, 399), 0, uses_pca=True)


class _Stage:
    """A worker in a process of its own, since the user's code may hang or crash."""

    def __init__(self, sweep_data: SweepData, code: list[UserCode]) -> None:
        self._sweep_data, self._slowness = sweep_data, _slowness()
        self._shipment = Shipment(pickle.dumps((sweep_data.protocol, code, _CACHE_BYTES)), b"", {})
        self._backend = ProcessBackend(self._shipment)
        self._worker: ChildProcess | None = None
        self._features: dict[FeatureKey, Features] = {}
        self.start_seconds, self.gave_up = 0.0, False

    def fold_seconds(self, job: Job) -> float:
        key, sweep_data = job.fold_key, self._sweep_data
        tests = -(-sweep_data.test_images // sweep_data.protocol.n_folds)
        return self._slowness * fold_seconds(
            sweep_data.limits(key.features), tests, key.uses_pca, job.paths[0].shortcuts
        )

    def measure(self, jobs: list[Job], budget: float) -> float:
        """What these jobs take, without their folds. A task is drawn as often as the model expects it to cost."""
        expected = np.array([max(job.seconds * job.task_count - job.setup_seconds, 1e-6) for job in jobs])
        drawn = np.random.default_rng(0).choice(len(jobs), _MOST_TASKS, p=expected / expected.sum()).tolist()
        measured: dict[int, float] = {}  # by job
        ratios, deadline = [], math.inf
        for place in drawn:
            job = jobs[place]
            if place not in measured and time.perf_counter() > deadline:
                break
            if self.fold_seconds(job) + job.seconds > _LONGEST_OWN_SECONDS and not job.runs_user_code:
                measured[place] = self._slowness * expected[place]
            elif place not in measured:
                seconds = self._run(task := job.tasks()[0])
                if deadline == math.inf:
                    deadline = time.perf_counter() + budget
                    if seconds < _LONGEST_OWN_SECONDS and self._worker:  # a first call loads libraries
                        self._worker.call("start", self._shipment)  # or it would remember the fit
                        seconds = self._run(task)
                measured[place] = seconds * job.task_count
            ratios.append(measured[place] / expected[place])
        return float(np.mean(ratios) * expected.sum())

    def close(self) -> None:
        if self._worker is not None:
            self._backend.kill(self._worker)
        self._worker = None

    def _features_for(self, key: FeatureKey) -> Features:
        """Noise of their shape stands in for features that are not at hand."""
        if key not in self._features:
            shape = len(self._sweep_data.faces.y), self._sweep_data.limits(key).dimensions
            found = self._sweep_data.features(key) or Features(np.random.default_rng(0).random(shape, np.float32), 0.0)
            self._features = {key: found}
        return self._features[key]

    def _run(self, task: Task) -> float:
        features = self._features_for(task.fold_key.features)
        self._time("prepare", task, features, None)
        return self._time("run", task, features, _LONGEST_USERS_SECONDS)

    def _time(self, step: str, task: Task, features: Features, longest: float | None) -> float:
        started = time.perf_counter()
        if self._worker is None:
            self._worker, ready = self._backend.start()
            wait([ready], _START_SECONDS)
            self.start_seconds, started = time.perf_counter() - started, time.perf_counter()
        if not wait([call := self._backend.run(self._worker, step, task, features)], longest).done:
            self.gave_up = True
        seconds = time.perf_counter() - started
        if not call.done() or call.exception():
            self.close()
        return seconds
