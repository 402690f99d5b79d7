"""Filling in the trials that the store lacks."""

from collections.abc import Callable, Sequence

import numpy as np

from facecore.arrays import Integers
from facecore.configuration import Configuration
from sweeps.execution.executor import Executor
from sweeps.execution.planner import plan_jobs
from sweeps.execution.sweep_data import SweepData
from tracking.store.trials import FAILED, MISSING
from tracking.store.writer import Writer


class Scheduler:
    """`on_progress` hears how many trials have been computed so far."""

    def __init__(
        self, writer: Writer, executor: Executor, sweep_data: SweepData, on_progress: Callable[[int], None]
    ) -> None:
        self.plan, self.trials, self.sweep_data = writer.plan, writer.trials, sweep_data
        self._writer, self._executor, self._on_progress = writer, executor, on_progress
        self.computed = 0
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

    def complete(self, rows: Integers, seeds: int | None = None, more_to_come: float = 0.0) -> None:
        """Compute what these rows lack, on the first `seeds` seeds or on all."""
        missing = self.trials.state[rows, :seeds] == MISSING
        if not missing.any():
            return
        jobs = plan_jobs(self.trials.configs, rows, missing, self.trials.seeds, self.sweep_data, self._executor.width())
        for batch in self._executor.run(jobs, more_to_come):
            if batch is not None:
                self._writer.add(batch)
                self.computed += len(batch.config) + len(batch.problems)
            self._on_progress(self.computed)
            self._writer.flush_if_due()

    def _retry_failures(self, rows: slice) -> None:
        """The failures of an earlier command are never taken as final."""
        state = self.trials.state[rows]
        state[state == FAILED] = MISSING
