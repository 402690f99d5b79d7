"""A grid that goes on, seed by seed, only with the configurations that may still win."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from facecore.arrays import Array, Integers
from sweeps.execution.executor import Pace
from sweeps.execution.scheduler import Scheduler
from tracking.analysis.racing import find_losers
from tracking.store.trials import DONE, MISSING

_SURVIVING = 0.3  # a guess at the share of later work that is done; it only decides whether Ray is started


def looks(seeds: int) -> Iterator[int]:
    """After how many seeds the losers are dropped: 1, 3, 5, 7, 9, 13, 19, ... whatever the number of workers.

    Seeds come in pairs, since a few survivors may share one fold, which keeps only one core busy.
    """
    met = 1
    while met < seeds - (met > 1):
        yield met
        met += max(2, met // 4 * 2)


def run_race(scheduler: Scheduler, notify: Callable[[str], None], groups: Sequence[Integers] = ()) -> None:
    """Compute the grid, and list those dropped in the plan. Stored trials replay the same decisions at no cost.

    With `groups` of rows, each has a race of its own, and a row goes on while it may win any of its groups.
    """
    trials, plan, seeds = scheduler.trials, scheduler.plan, len(scheduler.trials.seeds)
    groups = groups or [np.arange(len(trials.configs))]
    while True:
        rows, running, leaders, before = np.arange(len(trials.configs)), list(groups), [], 0
        for met in looks(seeds):
            scheduler.complete(rows, met, Pace(_SURVIVING * (seeds - met) / (met - before)))
            can_finish, before = _can_finish(scheduler), met
            for number, group in enumerate(running):
                if len(compared := group[can_finish[group]]) > 1:
                    leader, losers = find_losers(trials, compared, met, len(groups[number]))
                    leaders += [leader] * bool(len(losers))
                    running[number] = np.setdiff1d(group, losers)
            if len(dropped := np.setdiff1d(rows, np.concatenate(running))):
                rows = np.setdiff1d(rows, dropped)
                # One whose trials are all stored from an earlier command keeps its rank.
                plan.pruned += dropped[(trials.state[dropped] != DONE).any(axis=1)].tolist()
                notify(f"After {met} of {seeds} seeds: {can_finish[rows].sum():,} still in the running")
        scheduler.complete(rows)
        if _can_finish(scheduler)[leaders].all():
            return
        plan.pruned.clear()  # a leader failed on a later seed, so those that it beat get another chance


def _can_finish(scheduler: Scheduler) -> Array:
    """For each row, whether none of its trials has failed or proved impossible."""
    return np.isin(scheduler.trials.state, (DONE, MISSING)).all(axis=1)  # type: ignore[return-value]
