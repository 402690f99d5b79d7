"""A sweep's results, ranked and summarised."""

import hashlib
import time
from collections import Counter
from functools import cached_property
from pathlib import Path

import numpy as np

from facecore.arrays import Array, Floats, Integers
from facecore.configuration import AXES
from facecore.data import Dataset
from facecore.errors import InputError
from facecore.evaluation.protocol import SplitProtocol
from tracking.analysis.statistics import correct_for_selection, pareto_front
from tracking.analysis.summary import Summary
from tracking.store.manifest import Manifest, Plan
from tracking.store.trials import DONE, FAILED, IMPOSSIBLE, Trials
from tracking.store.workspace import SweepFolder


class Results:
    """A row is a configuration's place in the plan. The properties assume that no more trials arrive."""

    def __init__(self, folder: SweepFolder, manifest: Manifest, plan: Plan, trials: Trials) -> None:
        self.folder, self.manifest, self.plan, self.trials = folder, manifest, plan, trials
        self.damaged: list[Path] = []
        self._read: set[Path] = set()

    @classmethod
    def open(cls, folder: SweepFolder) -> "Results":
        manifest = Manifest.open(folder.manifest)
        results = cls(folder, manifest, Plan(), Trials(manifest))
        results.catch_up()
        return results

    def catch_up(self) -> None:
        """Read what has been stored since."""
        new = [path for path in self.folder.batch_files() if path not in self._read]
        if not self.plan.configs or self.is_search:
            self.plan = Plan.open(self.folder.plan)
            self.trials.extend(self.plan.configs[len(self.trials.configs) :])
        self.damaged += self.trials.read(new)
        self._read.update(new)

    @property
    def is_search(self) -> bool:
        return self.manifest.is_search

    @property
    def second_objective(self) -> str | None:
        """The cost that the search also minimised: "predict_seconds" or "model_size"."""
        return self.manifest.spec["search"]["minimize"]  # type: ignore[no-any-return]

    @cached_property
    def faces(self) -> Dataset:
        return Dataset.open(self.folder.workspace.dataset(self.manifest.fingerprint))

    @cached_property
    def protocol(self) -> SplitProtocol:
        return SplitProtocol(self.faces.codes, is_test=self.faces.is_test, **self.manifest.protocol)

    @cached_property
    def by_simplicity(self) -> Integers:
        """The rows that met every seed: the smallest model first, then by fewest components and neighbours."""
        complete = (self.trials.state == DONE).all(axis=1)
        complete[self.plan.pruned] = False
        configs = self.trials.configs
        components = [config.m_pca if isinstance(config.m_pca, int) else 2**31 for config in configs]
        order: Integers = np.lexsort(([config.k or 1 for config in configs], components, self.plan.model_sizes))
        return order[np.flatnonzero(complete[order])]

    @cached_property
    def ranking(self) -> Integers:
        """The rows that met every seed, the best mean first. Among equals the simplest leads."""
        rows = self.by_simplicity
        return rows[np.argsort(-self.trials.correct[rows].sum(axis=1), kind="stable")]

    @cached_property
    def listed(self) -> Integers:
        """The ranking, then rows with only some of their trials: pruned, failed or unfinished."""
        state = self.trials.state
        partial = ((state == DONE) | (state == FAILED)).any(axis=1) & ~(state == IMPOSSIBLE).any(axis=1)
        partial[self.ranking] = False
        return np.concatenate([self.ranking, np.flatnonzero(partial)])

    @cached_property
    def varying_axes(self) -> list[str]:
        """The axes that take more than one value."""
        configs = self.trials.configs
        varying = [axis for axis, *values in zip(AXES, *configs, strict=False) if len(set(values) - {None}) > 1]
        own = [config.own_params for config in {config.own: config for config in configs}.values()]
        names = dict.fromkeys(name for params in own for name in params)
        varying += [name for name in names if len({repr(params[name]) for params in own if name in params}) > 1]
        return list(dict.fromkeys(varying))

    def left_out(self) -> Counter[str]:
        """How many configurations each rule excluded once the true rank of a training set was known."""
        return Counter({row: own.cause for (row, _), own in self.trials.problems.items() if own.impossible}.values())

    def cost(self, name: str, rows: Integers) -> Floats:
        """The mean "fit_seconds" or "predict_seconds" of these rows, or their "model_size"."""
        if name == "model_size":
            return np.array(self.plan.model_sizes, np.float64)[rows]
        seconds: Array = self.trials.seconds[rows, :, ("fit_seconds", "predict_seconds").index(name)]
        return seconds.sum(axis=1, dtype=np.float64) / (self.trials.state[rows] == DONE).sum(axis=1).clip(min=1)  # type: ignore[no-any-return]

    @cached_property
    def pareto(self) -> Integers:
        """The rows on the front of accuracy against the second objective, or model size; the cheapest first."""
        rows = self.ranking
        cost = self.cost(self.second_objective or "model_size", rows)
        return rows[pareto_front(self.trials.mean_accuracy(rows), cost)]

    @cached_property
    def digest(self) -> str:
        """Changes whenever the summary would."""
        digest = hashlib.sha256(f"{self.manifest.id} {self.manifest.seeds} {self.plan.pruned}".encode())
        digest.update(self.folder.plan.read_bytes())
        digest.update(self.trials.correct.tobytes())
        digest.update(self.trials.state.tobytes())
        return digest.hexdigest()[:16]

    def stored_summary(self) -> Summary | None:
        """The summary that the sweep ended with, unless the results have changed since."""
        stored = Summary.open(self.folder.summary)
        return stored if stored is not None and stored.digest == self.digest else None

    @cached_property
    def summary(self) -> Summary:
        if (stored := self.stored_summary()) is not None:
            return stored
        if not len(self.ranking):
            raise InputError(
                f"No configuration of {self.folder.name!r} has met all its seeds, so there is no winner. "
                "Run the sweep again to go on."
            )
        trials, winner = self.trials, int(self.ranking[0])
        correction = correct_for_selection(trials, self.by_simplicity, winner)
        accuracy, simplest_accuracy = trials.mean_accuracy(np.array([winner, correction.tied[0]])).tolist()
        return Summary(
            params=trials.configs[winner].params(),
            accuracy=accuracy,
            accuracy_std=float(std_over_seeds(trials.accuracy(self.ranking[:1]))[0]),
            corrected_accuracy=correction.accuracy,
            interval=correction.interval,
            compared=len(self.ranking),
            tied=correction.tied.tolist(),
            simplest=trials.configs[correction.tied[0]].params(),
            simplest_accuracy=simplest_accuracy,
            digest=self.digest,
            made_ms=time.time_ns() // 10**6,
        )


def std_over_seeds(accuracy: Floats) -> Floats:
    """The sample deviation of each row over its seeds, passing over NaN; 0 for a single seed."""
    count = (~np.isnan(accuracy)).sum(axis=1)
    deviations = accuracy - (np.nansum(accuracy, axis=1) / count.clip(min=1))[:, None]
    return np.sqrt(np.nansum(deviations**2, axis=1) / (count - 1).clip(min=1))  # type: ignore[no-any-return]
