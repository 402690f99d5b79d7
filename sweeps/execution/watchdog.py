"""Trials of the user's code that run far longer than their fellows: naming them, going around them, ending them."""

from bisect import insort
from collections.abc import Callable, Iterator, Sequence

from facecore.arrays import Array
from facecore.configuration import Configuration
from sweeps.console import duration
from sweeps.execution.backlog import Backlog
from sweeps.execution.feature_job import AnyJob
from sweeps.execution.job import Job
from sweeps.execution.pool import Assignment, Pool
from sweeps.execution.worker import Cause
from tracking.store.batch import Batch
from tracking.text import describe

# A straggler has run for this long, and this many times as long as nine in ten finished tasks took.
LEAST_PATIENCE_SECONDS, _TIMES_USUAL = 10.0, 10
# Without run.timeout, a task is ended after this long, and this many times the longest that has finished.
LEAST_TIMEOUT_SECONDS, _TIMES_LONGEST = 6 * 3600.0, 100
_MOST_NAMED = 10


class Watchdog:
    """`timeout` is for all the tasks of one trial together."""

    def __init__(self, backlog: Backlog, timeout: float | None, notify: Callable[[str], None]) -> None:
        self._backlog, self._queue, self._timeout, self._notify = backlog, backlog.queue, timeout, notify
        self._configs: Sequence[Configuration] = ()
        self._finished: list[float] = []  # seconds, ascending
        self._set_aside = self._named = 0

    def begin(self, configs: Sequence[Configuration], earlier_seconds: Array) -> None:
        """`configs` are the rows of the sweep. The tasks of earlier commands are fellows too."""
        self._configs, self._finished = configs, sorted(earlier_seconds.tolist())

    def note(self, finished: Assignment) -> None:
        """Learn from a task that has ended."""
        if finished.job.runs_user_code:
            finished.job.spent += finished.seconds
            if isinstance(finished.job, Job):
                insort(self._finished, finished.seconds)

    def inspect(self, pool: Pool) -> Iterator[Batch]:
        """Act on the pool's stragglers. Yields the trials that have failed by running out of time."""
        running = {actor: work for actor, work in pool.busy.items() if work.job.runs_user_code and not work.ended}
        for job in dict.fromkeys(work.job for work in running.values()):
            actors = [actor for actor, work in running.items() if work.job is job]
            if (cause := self._out_of_time(job, [running[actor].seconds for actor in actors])) is not None:
                for actor in actors:
                    pool.kill(actor)
                    del running[actor]
                if not job.is_withdrawn:
                    self._put_last(job, f"was {cause}, and is recorded as failed")
                    yield self._backlog.give_up(job, Cause(cause, ""))
        stragglers = [actor for actor, work in running.items() if work.seconds > self._patience(work.job)]
        stragglers.sort(key=lambda actor: running[actor].began or 0.0)
        for actor in stragglers:
            self._put_last(running[actor].job, self._what_is_seen(running[actor]))
        # Half the workers may stay with stragglers, the oldest ones. The others start again when no other work is left.
        if (excess := stragglers[pool.ready // 2 :]) and self._backlog.has_tasks() and self._queue.has_ordinary_work:
            for work in map(pool.kill, excess):
                self._queue.add([(work.job, work.task)])
            self._set_aside += 1

    def has_only_stragglers(self, running: list[Assignment], seconds: float | None) -> bool:
        """Whether all other work is done, and each of them has had this long."""
        if seconds is None or self._queue.has_ordinary_work or not self._finished or not running:
            return False
        return all(self._queue.is_slow(work.job) and work.seconds >= seconds for work in running)

    @property
    def _usual(self) -> float:
        return self._finished[int(0.9 * len(self._finished))]

    def _patience(self, job: AnyJob) -> float:
        least = max(LEAST_PATIENCE_SECONDS, _TIMES_USUAL * job.seconds)
        # With no fellow, perhaps every trial is slow. By doubling, finding that out costs less than two of them.
        return max(least, _TIMES_USUAL * self._usual) if self._finished else least * 2.0**self._set_aside

    def _out_of_time(self, job: AnyJob, running: list[float]) -> str | None:
        if self._timeout is not None:
            is_over = job.spent + sum(running) > self._timeout
            return f"ended after run.timeout = {self._timeout:g} s" if is_over else None
        if self._finished and max(running) > max(LEAST_TIMEOUT_SECONDS, _TIMES_LONGEST * self._finished[-1]):
            return f"ended after {duration(max(running))}, as run.timeout is not set to allow it longer"
        return None

    def _what_is_seen(self, work: Assignment) -> str:
        fellows = f"most take {duration(max(self._usual, 0.1))} or less" if self._finished else "none has finished yet"
        limit = "Set run.timeout to end such trials" if self._timeout is None else f"It may take {self._timeout:g} s"
        return f"has run for {duration(work.seconds)}, while {fellows}. The other trials go first. {limit}"

    def _put_last(self, job: AnyJob, news: str) -> None:
        if not self._queue.is_slow(job):
            self._queue.put_last(job)
            self._named += 1
            if self._named <= _MOST_NAMED:
                trial = f"{describe(self._configs[job.ids[0]].params())} on seed {job.seed}"
                more = " Further slow trials are not named." if self._named == _MOST_NAMED else ""
                self._notify(f"The trial {trial} {news}.{more}")
