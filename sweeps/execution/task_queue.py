"""The tasks that wait for a worker, and the order in which they get one."""

from collections import deque
from collections.abc import Hashable, Iterable
from itertools import islice

from sweeps.execution.feature_job import AnyJob, AnyTask
from sweeps.execution.worker import FoldKey

_LOOK_AHEAD = 16
LONG_SECONDS = 1.5

Entry = tuple[AnyJob, AnyTask]


class TaskQueue:
    """In the planner's order, except that the tasks of a configuration which was seen to straggle come last.

    Tasks that are added together share a fold. The worker that takes the first gets the others, until work runs short.
    """

    def __init__(self) -> None:
        self._bundles: deque[deque[Entry]] = deque()
        self._claimed: dict[Hashable, deque[Entry]] = {}  # by worker; never empty
        self._last: deque[Entry] = deque()
        self._slow: set[int] = set()  # configurations
        self._known_fold_keys: set[FoldKey | None] = set()  # of the workers
        self._passed_over = self._count = 0
        self.seconds = 0.0  # expected

    def __len__(self) -> int:
        return self._count

    @property
    def has_ordinary_work(self) -> bool:
        """Whether a task waits that is not known to be slow."""
        return bool(self._bundles or self._claimed)

    def add(self, entries: Iterable[Entry], in_front: bool = False) -> None:
        """Queue tasks that share a fold."""
        bundle: deque[Entry] = deque()
        for job, task in entries:
            (self._last if self.is_slow(job) else bundle).append((job, task))
            self.seconds, self._count = self.seconds + job.seconds, self._count + 1
        if bundle:
            self._bundles.appendleft(bundle) if in_front else self._bundles.append(bundle)

    def is_slow(self, job: AnyJob) -> bool:
        """Whether `put_last` has named one of its configurations."""
        return job.runs_user_code and not self._slow.isdisjoint(job.ids)

    def put_last(self, job: AnyJob) -> None:
        """From now on this job's configurations wait for all others, on every seed and fold."""
        self._slow.update(job.ids)
        waiting = [self._last.copy(), *self._claimed.values(), *self._bundles]
        self.clear()
        for bundle in waiting:
            self.add(bundle)

    def peek(self) -> AnyJob:
        """The job of the task that `take()` would give."""
        others = next(iter(self._claimed.values()), self._last)
        return (self._claimed.get(None) or (self._bundles[0] if self._bundles else others))[0][0]

    def take(self, worker: Hashable = None, fold_keys: set[FoldKey | None] | None = None) -> Entry:
        """The next task for a worker, which has worked on these folds."""
        if worker not in self._claimed and self._bundles:
            self._claimed[worker] = self._next_bundle(fold_keys)
        owner = worker if worker in self._claimed else next(iter(self._claimed), None)
        job, task = self._claimed.get(owner, self._last).popleft()
        if not self._claimed.get(owner, True):
            del self._claimed[owner]
        if fold_keys is not None:
            self._known_fold_keys.add(task.fold_key)
        self.seconds, self._count = self.seconds - job.seconds, self._count - 1
        return job, task

    def clear(self) -> None:
        """Drop every task."""
        self._bundles, self._claimed, self._last = deque(), {}, deque()
        self.seconds, self._count = 0.0, 0

    def _next_bundle(self, fold_keys: set[FoldKey | None] | None) -> deque[Entry]:
        """The first, or one not far behind it on one of these folds."""
        place, (job, task) = 0, self._bundles[0][0]
        # A short task that no worker is prepared for must not wait: its configurations could not be logged.
        can_wait = task.fold_key in self._known_fold_keys or job.seconds > LONG_SECONDS
        if fold_keys and can_wait and self._passed_over < _LOOK_AHEAD:
            near = enumerate(islice(self._bundles, _LOOK_AHEAD))
            place = next((place for place, bundle in near if bundle[0][1].fold_key in fold_keys), 0)
        self._passed_over = self._passed_over + 1 if place else 0
        bundle = self._bundles[place]
        del self._bundles[place]
        return bundle
