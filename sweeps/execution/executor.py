"""Running jobs: on threads, in plain processes or on Ray's actors, as `Placement` decides."""

import pickle
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from typing import Any, NamedTuple

from facecore.user_code import UserCode
from sweeps.execution.actor import Shipment
from sweeps.execution.backends import RayBackend, ThreadBackend
from sweeps.execution.backlog import Backlog, features_of
from sweeps.execution.job import Job
from sweeps.execution.placement import Placement
from sweeps.execution.pool import Assignment, Crash, Pool
from sweeps.execution.processes import ProcessBackend
from sweeps.execution.resources import Needs
from sweeps.execution.session import NoLocalRayError, RaySession, caller_has_ray, open_session, shared_session
from sweeps.execution.shipping import pack
from sweeps.execution.sweep_data import SweepData
from sweeps.execution.task_queue import LONG_SECONDS
from sweeps.execution.watchdog import Watchdog
from sweeps.execution.worker import Worker
from sweeps.spec.schema import Run
from tracking.store.batch import Batch
from tracking.store.folds import FoldStore

_PATIENCE_SECONDS, _LOCAL_START_SECONDS = 10.0, 180.0
_TICK_SECONDS = 0.1


class Pace(NamedTuple):
    """What a search tells the executor. By default it finishes every job, and no more will come."""

    more_to_come: float = 0.0  # how many times this much work is still expected
    is_late: Callable[[], bool] = bool  # once true, whatever is unfinished is left undone
    straggler_seconds: float | None = None  # when only stragglers are left, they are left undone after this long


class Executor:
    """`options.workers`: None decides by the work left, 0 forbids Ray, and a number or "all" forces it.

    The user's code never runs on the caller's thread, which watches it.
    """

    def __init__(
        self,
        sweep_data: SweepData,
        code: list[UserCode],
        needs: Needs,
        options: Run,
        address: str | None,
        notify: Callable[[str], None],
    ) -> None:
        self._sweep_data, self._code, self._needs = sweep_data, code, needs
        self._workers, self._address, self._notify = options.workers, address, notify
        self._is_forced = bool(self._workers) or (self._workers is None and (address is not None or caller_has_ray()))
        self._may_use_ray = self._workers != 0
        # A thread cannot be ended inside compiled code, so a timeout needs a process.
        self._keeps_to_this_process = self._workers == 0 and options.timeout is None
        self.backlog = Backlog(sweep_data, self.width)
        self.watchdog = Watchdog(self.backlog, options.timeout, notify)
        self._queue = self.backlog.queue
        self._local: Worker | None = None
        self._nearby: Pool | None = None  # for the user's code, without Ray; for all work once it `_is_spread`
        self._is_spread = False
        self._threads: Pool | None = None  # for our own code, without Ray
        self._placement = Placement(needs, bool(code))
        self._placement.allow(needs.local_workers if self._workers is None else 1)
        self._session: RaySession | None = None
        self._backend: RayBackend | None = None
        self._actors: Pool | None = None
        self._since = time.monotonic()
        self._told_of_wait = False
        self.most_actors = 0
        self.used_a_process = False  # without Ray

    def width(self) -> int:
        """How many tasks could run at once. On a cluster, this joins it first."""
        if isinstance(self._workers, int):
            return max(1, self._workers)
        cores = None
        while self._is_forced and (self._address is not None or caller_has_ray()) and cores is None:
            self._attend_to_ray(0.0)
            if (cores := self._backend.cores() if self._backend else None) is None:
                time.sleep(_TICK_SECONDS / 10)
        return max(cores or 0, self._needs.local_workers)

    @property
    def computes_elsewhere(self) -> bool:
        """Whether this process only hands out tasks and stores their results."""
        return self._is_spread or self.most_actors > 0

    def run(self, jobs: Sequence[Job], pace: Pace, folds: FoldStore | None = None) -> Iterator[Batch | None]:
        """Yield each job's trials as it ends, and None now and then while waiting."""
        backlog = self.backlog
        backlog.add(jobs, folds)
        self._placement.note_jobs(jobs)
        later = sum(job.seconds * job.task_count - job.setup_seconds for job in jobs) * pace.more_to_come
        backlog.has_tasks()
        yield None  # the folds of an earlier command are no progress of this one
        while backlog.has_tasks() or self._running():
            if pace.is_late() or self.watchdog.has_only_stragglers(self._running(), pace.straggler_seconds):
                self._abandon()
                return
            try:
                self._attend_to_ray(backlog.seconds + later)
                self._use_more_cores(backlog.seconds + later)
                yield from self._step()
                if self._actors and self._session and self._session.is_shared and pace == Pace() and not len(backlog):
                    self._actors.release_idle()  # to the next sweep
            except NoLocalRayError as error:
                self._do_without_ray(error)

    def close(self) -> None:
        """No more jobs will come."""
        if self._local is not None:
            self._local.close()
        for pool in filter(None, (self._nearby, self._threads)):
            pool.close()
        self._local = self._nearby = self._threads = None
        self._let_go_of_ray()

    def _pools(self) -> list[Pool]:
        return [pool for pool in (self._actors, self._nearby, self._threads) if pool is not None]

    def _running(self) -> list[Assignment]:
        return [work for pool in self._pools() for work in pool.busy.values()]

    def _abandon(self) -> None:
        self.backlog.clear()
        for pool in self._pools():
            for actor in list(pool.busy):
                pool.kill(actor)

    def _step(self) -> Iterator[Batch | None]:
        self._feed()
        if not self._works_here():
            calls = [call for pool in self._pools() for call in pool.calls()]
            calls += [self._session.started] if self._session and self._actors is None else []
            wait(calls, _TICK_SECONDS, FIRST_COMPLETED) if calls else time.sleep(_TICK_SECONDS / 10)
        for pool in self._pools():
            if ended := list(pool.collect()):
                self._hand_out(pool)  # before the results are stored, so that no worker waits for the disk
            for work, outcome in ended:
                if isinstance(outcome, Crash):
                    yield self.backlog.recover(work.job, work.task, outcome.cause)
                    continue
                self.watchdog.note(work)
                if pool is self._nearby:
                    self._placement.note_time(work.job.seconds, work.seconds)
                elif pool is self._threads:
                    self._placement.note_thread_time(work.job.seconds, work.seconds)
                yield self.backlog.accept(work.job, work.task, outcome)
            yield from self.watchdog.inspect(pool)
        yield self._run_here() if self._works_here() else None

    def _feed(self) -> None:
        if self._actors is not None and self._backend is not None:
            self._backend.most_actors = self._most_actors()
            self._actors.grow(min(len(self.backlog) + len(self._actors.busy), self._backend.most_actors))
            self._hand_out(self._actors)
            self.most_actors = max(self.most_actors, self._actors.ready)
        if self._threads is not None:
            self._hand_out(self._threads)
        if self._has_work_nearby():
            if self._nearby is None:
                self._nearby = Pool(
                    ThreadBackend(self._worker_arguments())
                    if self._keeps_to_this_process
                    else ProcessBackend(self._shipment(is_foreign=False))
                )
            self._nearby.grow(self._placement.cores if self._is_spread else 1)
            self.used_a_process = not self._keeps_to_this_process
            self._hand_out(self._nearby)
        elif self._nearby is not None and not self._nearby.busy and not self._is_on_its_own():
            self._nearby.close()
            self._nearby = None

    def _hand_out(self, pool: Pool) -> None:
        while pool.idle and self.backlog.has_tasks():
            actor = pool.idle[0]
            if pool is self._threads and (self._session is not None or self._is_spread):
                return
            if pool is self._nearby and not self._has_work_nearby():
                return
            is_alone = pool is self._nearby and not self._is_spread  # it takes turns with this thread
            job, task = self._queue.take() if is_alone else self._queue.take(actor, actor.fold_keys)
            if not job.is_withdrawn:
                pool.submit(actor, job, task, features_of(job))

    def _has_work_nearby(self) -> bool:
        has_work = self._is_on_its_own() and self.backlog.has_tasks()
        return has_work and (self._is_spread or self._queue.peek().runs_user_code)

    def _is_on_its_own(self) -> bool:
        """Whether the work is done without Ray, at least until an actor is ready."""
        return self._session is None or not (self._is_forced or self.most_actors)

    def _works_here(self) -> bool:
        """While Ray starts, only on short tasks: a long one would hold up the actors."""
        if not self._is_on_its_own() or (self._nearby and self._nearby.busy) or not self.backlog.has_tasks():
            return False
        job = self._queue.peek()
        is_for_others = job.runs_user_code or self._threads or self._is_spread
        return not is_for_others and (self._session is None or job.seconds < LONG_SECONDS)

    def _run_here(self) -> Batch | None:
        if self._local is None:
            self._local = Worker(*self._worker_arguments())
        job, task = self._queue.take()
        started = time.perf_counter()
        outcome = self._local.run(task, features_of(job).rows, threads=self._needs.local_workers)
        self._placement.note_time(job.seconds, time.perf_counter() - started)
        return self.backlog.accept(job, task, outcome)

    def _worker_arguments(self) -> tuple[Any, ...]:
        return self._sweep_data.protocol, self._code, self._needs.cache_bytes

    def _shipment(self, is_foreign: bool) -> Shipment:
        arguments = pickle.dumps(self._worker_arguments())
        return pack(self._code, arguments) if is_foreign else Shipment(arguments, b"", {})

    def _attend_to_ray(self, seconds_left: float) -> None:
        """Start it once that pays, and open a pool on it once it is up."""
        if self._session is None and self._may_use_ray and (self._is_forced or self._repays_ray(seconds_left)):
            self._session = open_session(self._address, self._local_actors(), self._needs.object_bytes)
        if self._session is None:
            return
        if self._actors is None and self._session.is_up():
            shipment = self._shipment(self._session.is_foreign)
            self._backend = RayBackend(self._session, shipment, self._needs.worker_bytes)
            self._actors = Pool(self._backend)
        if self._actors is None or self._actors.ready or not self._actors.calls():
            self._since = time.monotonic()
        elif not self._session.is_foreign and time.monotonic() - self._since > _LOCAL_START_SECONDS:
            raise NoLocalRayError(f"no actor started within {_LOCAL_START_SECONDS:.0f} s")
        elif not self._told_of_wait and time.monotonic() - self._since > _PATIENCE_SECONDS:
            self._told_of_wait = True
            self._notify(
                f"Waiting for a Ray node with a free core and {self._needs.worker_bytes / 1e9:.1f} GB of memory."
                if self._session.is_foreign
                else "Ray's actors are still starting on this machine."
            )

    def _use_more_cores(self, seconds_left: float) -> None:
        """Threads or plain processes compute until Ray is started, if it ever is."""
        self._is_spread |= self._session is None and self._placement.repays_processes(seconds_left)
        if self._session is None and not self._is_spread:
            if self._threads is None and self._placement.repays_threads(seconds_left):
                self._threads = Pool(ThreadBackend(self._worker_arguments()))
                self._threads.grow(self._placement.cores)
                self._placement.note_threads()
        elif self._threads is not None and not self._threads.busy:
            self._threads.close()
            self._threads = None

    def _repays_ray(self, seconds: float) -> bool:
        return self._placement.repays_ray(seconds, is_up=bool(shared_session(self._address)))

    def _local_actors(self) -> int:
        return self._workers if isinstance(self._workers, int) else self._needs.local_workers

    def _most_actors(self) -> int:
        """Actors beyond a cluster's cores stay pending: that asks the autoscaler for nodes, and takes any that join."""
        assert self._session is not None and self._backend is not None
        cores = self._backend.cores() or 0
        if not self._session.is_foreign:
            return self._local_actors()
        return min(self._workers if isinstance(self._workers, int) else sys.maxsize, cores + max(2, cores // 2))

    def _do_without_ray(self, error: NoLocalRayError) -> None:
        self._notify(f"Going on without Ray: {error}.")
        self._may_use_ray = False
        self._placement.allow(self._local_actors())
        for work in self._let_go_of_ray():
            self._queue.add([(work.job, work.task)], in_front=True)

    def _let_go_of_ray(self) -> list[Assignment]:
        unfinished = self._actors.close() if self._actors is not None else []
        if self._session is not None:
            self._session.release()
        self._session = self._backend = self._actors = None
        return unfinished
