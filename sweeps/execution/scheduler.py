"""Filling in the trials that the store lacks."""

from collections.abc import Callable, Sequence

import numpy as np

from facecore.arrays import Integers
from facecore.configuration import Configuration
from sweeps.execution.executor import Executor, Pace
from sweeps.execution.planner import plan_jobs
from sweeps.execution.sweep_data import SweepData
from tracking.store.folds import FoldStore
from tracking.store.trials import DONE, FAILED, MISSING
from tracking.store.writer import Writer


class Scheduler:
    """`on_progress` hears how many trials have been computed so far, and how many folds of further ones."""

    def __init__(
        self, writer: Writer, executor: Executor, sweep_data: SweepData, on_progress: Callable[[int, int], None]
    ) -> None:
        self.plan, self.trials, self.sweep_data = writer.plan, writer.trials, sweep_data
        self._writer, self._executor, self._on_progress = writer, executor, on_progress
        self.computed = 0
        trials, protocol = self.trials, sweep_data.protocol
        self._folds = None
        if protocol.n_folds > 1:
            self._folds = FoldStore(writer.folder, writer.manifest, protocol, trials.configs)
        theirs = [row for row, config in enumerate(trials.configs) if config.code.method is not None]
        earlier = trials.seconds[theirs][trials.state[theirs] == DONE].sum(axis=1) / protocol.n_folds
        executor.watchdog.begin(trials.configs, earlier)
        self._retry_failures(slice(None))
        for seed in self.trials.seeds.tolist():
            self.trials.tested[seed] = sweep_data.protocol.tested(seed)

    def add(self, configs: Sequence[Configuration]) -> Integers:
        """The rows of these configurations, appended to the plan if they are new."""
        new = [config for config in configs if config not in self.trials.ids]
        self.plan.configs += new
        self.plan.model_sizes += map(self.sweep_data.model_size, new)
        self.trials.extend(new)
        self._retry_failures(slice(len(self.trials.configs) - len(new), None))
        return np.array([self.trials.ids[config] for config in configs], np.intp)

    def complete(self, rows: Integers, seeds: int | None = None, pace: Pace | None = None) -> None:
        """Compute what these rows lack, on the first `seeds` seeds or on all."""
        missing = self.trials.state[rows, :seeds] == MISSING
        if not missing.any():
            return
        jobs = plan_jobs(
            self.trials.configs,
            rows,
            missing,
            self.trials.seeds,
            self.sweep_data,
            self._executor.width(),
            self._writer.manifest.is_search,
        )
        for batch in self._executor.run(jobs, pace or Pace(), self._folds):
            if batch is not None:
                self._writer.add(batch)
                self.computed += len(batch.config) + len(batch.problems)
            self._on_progress(self.computed, self._executor.backlog.finished_folds)
            self._writer.flush_if_due()

    def close(self) -> None:
        """End the workers, and store what is finished: whole trials, and the folds of the others."""
        self._executor.close()
        self._writer.flush()
        self._executor.backlog.save_folds()

    def forget_folds(self) -> None:
        """Call this after `close`, when no trial waits for more folds."""
        if self._folds is not None:
            self._folds.clear()

    def _retry_failures(self, rows: slice) -> None:
        """The failures of an earlier command are never taken as final."""
        state = self.trials.state[rows]
        state[state == FAILED] = MISSING
