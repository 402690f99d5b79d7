"""Running jobs: here while that is quicker, and on Ray's actors once it is not."""

import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import wait
from itertools import groupby, islice
from typing import TYPE_CHECKING, Any, Literal

from facecore.errors import InputError
from facecore.features import FeatureKey
from facecore.user_code import UserCode
from sweeps.execution.feature_job import FeatureJob
from sweeps.execution.job import Job
from sweeps.execution.resources import Needs
from sweeps.execution.sweep_data import SweepData
from sweeps.execution.worker import Cause, FeatureTask, FoldKey, Task, Worker
from tracking.store.batch import Batch
from tracking.store.features import Features

if TYPE_CHECKING:
    from sweeps.execution.launcher import RaySession
    from sweeps.execution.pool import Actor, Pool

# What more cores must save before Ray is started unasked.
_RAY_START_SECONDS = 3.0
_JOIN_SECONDS = 22.0
_PATIENCE_SECONDS = 10.0
_TICK_SECONDS = 0.1
_MOST_CRASHES = 4
_LOOK_AHEAD = 16
_LONG_SECONDS = 1.5

AnyJob = Job | FeatureJob
AnyTask = Task | FeatureTask


class Executor:
    """`workers`: None decides by the work left, 0 forbids Ray, and a number or "all" forces it."""

    def __init__(
        self,
        sweep_data: SweepData,
        code: list[UserCode],
        needs: Needs,
        workers: int | Literal["all"] | None,
        address: str | None,
        notify: Callable[[str], None],
    ) -> None:
        self._sweep_data, self._code, self._needs = sweep_data, code, needs
        self._workers, self._address, self._notify = workers, address, notify
        caller_has_ray = "ray" in sys.modules and sys.modules["ray"].is_initialized()
        self._is_forced = bool(workers) or (workers is None and (address is not None or caller_has_ray))
        self._queue: deque[tuple[AnyJob, AnyTask]] = deque()
        # Features are made only when their jobs are next, so that few are in memory at once.
        self._later: deque[tuple[FeatureKey, list[Job]]] = deque()
        self._later_tasks = 0
        self._local: Worker | None = None
        self._session: RaySession | None = None
        self._pool: Pool | None = None
        self._is_foreign = False
        self._since = time.monotonic()
        self._told_of_wait = False
        self._passed_over = 0
        self._known_fold_keys: set[FoldKey | None] = set()  # of the actors
        self._left = 0.0  # expected seconds of the tasks that have not begun
        self._expected, self._measured = 0.3, 0.3  # of the tasks run here, starting from trust in the estimates
        self.most_actors = 0

    def width(self) -> int:
        """How many tasks could run at once. On a cluster, this joins it first."""
        if isinstance(self._workers, int):
            return max(1, self._workers)
        if self._is_forced and self._address is not None:
            self._start_ray()
            while not self._open_pool(_TICK_SECONDS):
                pass
        return max(self._pool.cores() if self._pool and self._is_foreign else 0, self._needs.local_workers)

    def run(self, jobs: Sequence[Job], more_to_come: float = 0.0) -> Iterator[Batch | None]:
        """Yield each job's trials as it ends, and None now and then while waiting.

        `more_to_come` is how many times this much work the caller still expects.
        """
        self._later += ((key, list(group)) for key, group in groupby(jobs, lambda job: job.fold_key.features))
        self._later_tasks += len(jobs)
        self._left += _seconds(jobs)
        later = (self._left - sum(job.setup_seconds for job in jobs)) * more_to_come
        self._left += sum(self._sweep_data.feature_seconds(key) for key, _ in self._later)
        while self._has_tasks() or (self._pool and self._pool.busy):
            if self._session is None and (self._is_forced or self._repays_ray(self._left + later)):
                self._start_ray()
            helps = self._session is None or self._helps_while_ray_starts()
            if self._session is not None and self._open_pool(0 if helps else _TICK_SECONDS):
                yield from self._serve_actors(0 if helps else _TICK_SECONDS)
                helps = helps and self._helps_while_ray_starts()
            yield self._run_here() if helps and self._has_tasks() else None

    def release(self) -> None:
        """No more jobs will come. Ray ends in the background; `close` waits for that."""
        if self._local is not None:
            self._local.close()
        if self._pool is not None:
            self._pool.close()
        if self._session is not None:
            self._session.release()
        self._local = self._pool = None

    def close(self) -> None:
        self.release()
        if self._session is not None:
            self._session.close()

    def _has_tasks(self) -> bool:
        """Whether a task could begin now. It moves on to the next features when the queue has run dry."""
        if not self._queue and self._later:
            key, jobs = self._later.popleft()
            self._left -= self._sweep_data.feature_seconds(key)
            if (features := self._sweep_data.features(key)) is not None:
                self._admit(jobs, features)
            else:
                job = FeatureJob(key, jobs, self._sweep_data, self.width())
                self._left += _seconds([job])
                self._queue += ((job, task) for task in job.tasks())
        return bool(self._queue)

    def _admit(self, jobs: Sequence[Job], features: Features) -> None:
        self._later_tasks -= len(jobs)
        self._enqueue(jobs, features)

    def _enqueue(self, jobs: Sequence[Job], features: Features) -> None:
        for job in jobs:
            job.features = features
            self._queue += ((job, task) for task in job.tasks())

    def _take(self, actor: "Actor | None" = None) -> tuple[AnyJob, AnyTask]:
        """The first task, or one not far behind it whose fold this actor already has."""
        place, (job, task) = 0, self._queue[0]
        # A short task that no actor is prepared for must not wait: its configurations could not be logged.
        can_wait = task.fold_key in self._known_fold_keys or job.seconds > _LONG_SECONDS
        if actor and can_wait and self._passed_over < _LOOK_AHEAD:
            near = enumerate(islice(self._queue, _LOOK_AHEAD))
            place = next((place for place, (_, queued) in near if queued.fold_key in actor.fold_keys), 0)
        self._passed_over = self._passed_over + 1 if place else 0
        job, task = self._queue[place]
        del self._queue[place]
        self._left -= job.seconds
        return job, task

    def _repays_ray(self, seconds: float) -> bool:
        saved = seconds * self._measured / self._expected * (1 - 1 / self._needs.local_workers)
        return self._workers is None and saved > _RAY_START_SECONDS

    def _helps_while_ray_starts(self) -> bool:
        """Only with short tasks of our own: a long one would hold up the actors, and a user's may crash."""
        if self._is_forced or not self._queue or (self._pool and self._pool.ready):
            return False
        job = self._queue[0][0]
        return job.seconds < _LONG_SECONDS and not job.runs_user_code

    def _worker_arguments(self) -> tuple[object, ...]:
        return self._sweep_data.protocol, self._code, self._needs.cache_bytes

    def _run_here(self) -> Batch | None:
        if self._local is None:
            self._local = Worker(self._sweep_data.protocol, self._code, self._needs.cache_bytes)
        job, task = self._take()
        if job.is_withdrawn:
            return None
        started = time.perf_counter()
        outcome = self._local.run(task, _features_of(job).rows, threads=self._needs.local_workers)
        self._expected, self._measured = self._expected + job.seconds, self._measured + time.perf_counter() - started
        return self._accept(job, task, outcome)

    def _accept(self, job: AnyJob, task: Any, outcome: Any) -> Batch | None:
        if job.is_withdrawn:
            return None
        if isinstance(job, FeatureJob):
            return self._accept_features(job, task, outcome)
        if (batch := job.accept(task, outcome)) is None:
            return None
        sweep_data, seconds = self._sweep_data, _features_of(job).seconds
        images = sweep_data.limits().images * sweep_data.protocol.n_folds, sweep_data.test_images
        batch.seconds[:] += [seconds * count for count in images]
        job.features = None
        return batch

    def _accept_features(self, job: FeatureJob, task: FeatureTask, outcome: Features | Cause) -> Batch | None:
        if isinstance(outcome, Cause):
            return self._give_up(job, outcome)
        try:
            features = job.accept(task, outcome)
        except ValueError as error:
            return self._give_up(job, Cause.of(error))
        if features is not None:
            self._sweep_data.keep(job.key, features)
            self._admit(job.waiting, features)
        return None

    def _give_up(self, job: AnyJob, cause: Cause) -> Batch:
        job.is_withdrawn = True
        if isinstance(job, FeatureJob):
            self._later_tasks -= len(job.waiting)
            self._left -= _seconds(job.waiting)
        return job.failure(cause.text, cause.traceback)

    def _start_ray(self) -> None:
        if self._session is None:
            from sweeps.execution.launcher import RaySession

            self._since = time.monotonic()
            self._session = RaySession(self._address, self._local_actors(), self._needs.object_bytes)

    def _local_actors(self) -> int:
        return self._workers if isinstance(self._workers, int) else self._needs.local_workers

    def _open_pool(self, seconds: float) -> bool:
        assert self._session is not None
        if self._pool is None and wait([self._session.started], seconds).done:
            from sweeps.execution.pool import Pool

            self._is_foreign = self._session.started.result()
            self._pool = Pool(self._code, self._worker_arguments(), self._needs.worker_bytes, self._is_foreign)
        if self._pool is None and self._address is not None and time.monotonic() - self._since > _JOIN_SECONDS:
            raise InputError(
                f"Something listens at {self._address}, but no Ray cluster answered within {_JOIN_SECONDS:.0f} s. Give "
                "the head's port, and run facesweep on a machine of the cluster or through `ray job submit`."
            )
        return self._pool is not None

    def _serve_actors(self, seconds: float) -> Iterator[Batch | None]:
        from sweeps.execution.pool import Crash

        pool = self._pool
        assert pool is not None
        is_unbounded = self._is_foreign and not isinstance(self._workers, int)
        pool.grow(
            min(len(self._queue) + self._later_tasks + pool.busy, sys.maxsize if is_unbounded else self._local_actors())
        )
        self._feed(pool)
        ended = list(pool.collect(seconds))
        self._feed(pool)  # before the results are stored, so that no actor waits for the disk
        self.most_actors = max(self.most_actors, pool.ready)
        for (job, task), outcome in ended:
            yield (
                self._recover(job, task, outcome.cause)
                if isinstance(outcome, Crash)
                else self._accept(job, task, outcome)
            )
        if pool.ready:
            self._since = time.monotonic()
        elif not self._told_of_wait and time.monotonic() - self._since > _PATIENCE_SECONDS:
            self._told_of_wait = True
            self._notify(
                f"Waiting for a Ray node with a free core and {self._needs.worker_bytes / 1e9:.1f} GB of memory."
            )

    def _feed(self, pool: "Pool") -> None:
        while pool.idle and self._has_tasks():
            actor = pool.idle[0]
            job, task = self._take(actor)
            if not job.is_withdrawn:
                self._known_fold_keys.add(task.fold_key)
                pool.submit(actor, task, _features_of(job), (job, task))

    def _recover(self, job: AnyJob, task: AnyTask, cause: str) -> Batch | None:
        """Try again; then each path alone, so that one that kills its actor takes no other with it."""
        job.crashes += 1
        if job.is_withdrawn:
            return None
        if job.crashes >= 2 and isinstance(job, Job) and len(job.paths) > 1:
            job.is_withdrawn = True
            self._left += _seconds(single := job.one_by_one())
            self._enqueue(single, _features_of(job))
        elif job.crashes >= _MOST_CRASHES:
            return self._give_up(job, Cause(f"given up after {job.crashes} tries: {cause}", ""))
        else:
            self._queue.appendleft((job, task))
            self._left += job.seconds
        return None


def _seconds(jobs: Sequence[AnyJob]) -> float:
    return sum(job.seconds * len(job.tasks()) for job in jobs)


def _features_of(job: AnyJob) -> Features:
    assert job.features is not None
    return job.features
