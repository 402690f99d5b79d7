"""An Optuna search: rounds of ask, evaluate and tell, until the budget is spent."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count, groupby
from pathlib import Path

import numpy as np

from facecore.arrays import Integers
from facecore.errors import InputError
from facecore.text import counted
from sweeps.execution.executor import Pace
from sweeps.execution.scheduler import Scheduler
from sweeps.search.grid import nothing_possible
from sweeps.search.history import History
from sweeps.spec.ranges import Range
from sweeps.spec.schema import Search
from sweeps.spec.space import Space
from tracking.store.files import DamagedError
from tracking.store.trials import DONE, IMPOSSIBLE, MISSING
from tracking.store.workspace import SweepFolder

DEFAULT_TRIALS = 200
_CHANGEABLE = {"trials", "seconds", "objective", "far", "race"}
# How long a round waits for its stragglers. Going on sooner would make more searches depend on the clock.
_STRAGGLER_SECONDS = 60.0
# Past search.seconds: for the round in hand, as a share of it; and for a first configuration to meet every seed.
_GRACE_SHARE, _LEAST_GRACE_SECONDS, _WINNER_GRACE_SECONDS = 0.05, 1.0, 30.0


def budget_of(search: Search) -> int | None:
    """In configurations; None for a search that is bounded by time alone."""
    return search.trials or (None if search.seconds else DEFAULT_TRIALS)


def open_history(folder: SweepFolder, search: Search, space: Space) -> History:
    """The search so far. Its budget and seeds may change; what it draws from may not.

    After an edit of the user's code, or under another objective, it begins again: the old results no longer say where
    to look. Stored trials are still used.
    """
    axes = {name: axis.model_dump() if isinstance(axis, Range) else axis for name, axis in space.axes.items()}
    settings = {f"search.{key}": value for key, value in search.model_dump(exclude=_CHANGEABLE).items()}
    identity = json.loads(json.dumps({"method": space.methods} | axes | settings))
    code = {piece.name: piece.digest for piece in space.code}
    fresh = History(identity, code, objective=search.ranked_by.key)
    with suppress(DamagedError):  # the same seed asks the same again
        history = History.open(folder.search)
        if not folder.batch_files():  # it never got going, so there is nothing to keep to
            return fresh
        if changed := [key for key in identity | history.identity if identity.get(key) != history.identity.get(key)]:
            raise InputError(
                f"The search {folder.name!r} was begun with another {changed[0]}, and only its budget, objective and "
                "split seeds can change. Give this one another --name."
            )
        if (history.code, history.objective) == (code, fresh.objective):
            return history
    return fresh


class SearchLoop:
    """Runs a search from its history to the end of its budget."""

    def __init__(self, search: Search, space: Space, history: History, scheduler: Scheduler, path: Path) -> None:
        from sweeps.search.sampling import Sampling

        self._search, self._history, self._scheduler, self._path = search, history, scheduler, path
        self._sampling = Sampling(search, space, scheduler.sweep_data, history, scheduler.trials.objective)
        self._budget = budget_of(search)
        self._spent = self._taken = 0  # configurations that count against the budget, and rows of the plan
        self._early_scores: list[float] = []
        self._started = time.monotonic()
        self._seconds_before = history.seconds

    def run(self, notify: Callable[[str], None]) -> None:
        """Go through the rounds that are on record, which costs nothing if their trials are stored, then on."""
        history = self._history
        recorded = {
            number: list(group) for number, group in groupby(enumerate(history.asked), lambda entry: entry[1].round)
        }
        try:
            for number in count():
                if number not in recorded:
                    if number and self._is_spent():
                        break
                    first = len(history.asked)
                    recorded[number] = list(enumerate(self._sampling.ask_round(number), first))
                if not recorded[number]:
                    if not number:
                        raise nothing_possible(self._sampling.left_out)
                    notify(f"The space holds no more than the {self._spent:,} configurations that were tried.")
                    break
                if not self._run_round([place for place, _ in recorded[number]]):
                    break
            self._finish_stragglers(notify)
        finally:
            self.save()

    def _run_round(self, places: list[int]) -> bool:
        """Returns whether the whole round was evaluated and told."""
        history, trials = self._history, self._scheduler.trials
        waiting = [config for place in places if (config := history.asked[place].config) is not None]
        # Earlier rounds alone set the bar, so that where a budget cut this round makes no difference.
        bar = float(np.median(self._early_scores)) if self._early_scores else -np.inf
        while waiting:
            room = (
                len(waiting) if self._budget is None else max(self._budget - self._spent, history.taken - self._taken)
            )
            if room <= 0:
                return False
            rows, waiting = self._scheduler.add(waiting[:room]), waiting[room:]
            self._taken += len(rows)
            history.taken = max(history.taken, self._taken)
            self._evaluate(rows, bar)
            self._spent += int((trials.state[rows] != IMPOSSIBLE).all(axis=1).sum())
        for place in places:
            config = history.asked[place].config
            self._sampling.tell(place, None if config is None else self._values(trials.ids[config]))
        return True

    def _evaluate(self, rows: Integers, bar: float) -> None:
        scheduler, trials, early = self._scheduler, self._scheduler.trials, self._search.prune_after
        # With a budget in time, no straggler is waited for.
        pace = Pace(self._rounds_left(), self._is_late, 0.0 if self._search.seconds else _STRAGGLER_SECONDS)
        rows = rows[~np.isin(rows, self._history.unfinished)]
        if self._search.prune and early < len(trials.seeds):
            scheduler.complete(rows, early, pace)
            scored = rows[(trials.state[rows, :early] == DONE).all(axis=1)]
            scores = trials.objective.sign * trials.totals[scored, :early].sum(axis=1)
            self._early_scores += scores.tolist()
            scheduler.plan.pruned += scored[scores < bar].tolist()
            rows = np.setdiff1d(rows, scored[scores < bar])
        scheduler.complete(rows, None, pace)
        self._history.unfinished += rows[(trials.state[rows] == MISSING).any(axis=1)].tolist()

    def _finish_stragglers(self, notify: Callable[[str], None]) -> None:
        history, rows = self._history, np.array(self._history.unfinished, np.intp)
        if not self._is_out_of_time():
            self._scheduler.complete(rows, None, Pace(is_late=self._is_late))
        history.unfinished = rows[(self._scheduler.trials.state[rows] == MISSING).any(axis=1)].tolist()
        if history.unfinished:
            left = counted(len(history.unfinished), "configuration")
            notify(f"search.seconds ran out, and left {left} unfinished. Raise it, and run again to resume.")

    def _values(self, row: int) -> list[float] | None:
        """Model size stands in for prediction time too: a measured time would make the search unrepeatable."""
        trials, plan = self._scheduler.trials, self._scheduler.plan
        if row in plan.pruned or row in self._history.unfinished or (trials.state[row] != DONE).any():
            return None
        size = [float(plan.model_sizes[row])] if self._search.minimize else []
        return [float(trials.mean_score(np.array([row]))[0]), *size]

    def _seconds(self) -> float:
        return self._seconds_before + time.monotonic() - self._started

    def _is_out_of_time(self) -> bool:
        return self._search.seconds is not None and self._seconds() >= self._search.seconds

    def _is_late(self) -> bool:
        """Whether to drop the work in hand. A search that was over before this command is only given new seeds."""
        if (allowed := self._search.seconds) is None or self._seconds_before >= allowed:
            return False
        if (over := self._seconds() - allowed) <= max(_GRACE_SHARE * allowed, _LEAST_GRACE_SECONDS):
            return False
        return over > _WINNER_GRACE_SECONDS or bool((self._scheduler.trials.state == DONE).all(axis=1).any())

    def _is_spent(self) -> bool:
        return self._is_out_of_time() or (self._budget is not None and self._spent >= self._budget)

    def _rounds_left(self) -> float:
        left = [] if self._budget is None else [self._budget - self._spent]
        if self._search.seconds is not None:
            left.append(int(self._spent * (self._search.seconds / self._seconds() - 1)))
        return max(0, min(left)) / self._search.batch

    def save(self) -> None:
        """Write the history."""
        if self._scheduler.computed:
            self._history.seconds = self._seconds()
        self._history.save(self._path)
