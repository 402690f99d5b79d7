"""The child runs of a sweep: one for each configuration, or for each trial."""

import hashlib
import time
import zlib
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from facecore.arrays import Integers
from facecore.configuration import Configuration, public_names
from facecore.evaluation.confusion import SparseConfusion
from facecore.pipeline import declared_axes
from tracking.analysis.results import Results
from tracking.analysis.statistics import std_over_seeds
from tracking.mlflow.record import Logged, Metric, Record
from tracking.store.trials import DONE, FAILED, IMPOSSIBLE
from tracking.text import csv_field, describe, value_text

_OUTCOME_TAG = "facesweep.outcome"
_FIRST_AXES = {"method", "features", "scale", "m_pca", "skip", "m_lda", "shrinkage", "blend", "k", "metric", "members"}
_FIRST_AXES |= {"randomness", "bagging", "fusion", "confidence"}


def run_key(config: Configuration) -> str:
    """The same in every release, or old runs would be doubled: a newer axis counts only off its default."""
    params, added = config.params(), _added_axes(config.method, config.features, config.axes)
    for name, default in added:
        if params[name] == default:
            del params[name]
    return hashlib.blake2b(repr(params).encode(), digest_size=8).hexdigest()


@cache
def _added_axes(method: str, features: str, axes: tuple[str, ...]) -> list[tuple[str, Any]]:
    names = dict(zip(axes, public_names(axes), strict=True))
    declared = [axis for axis in declared_axes(method, features) if axis.name in names]
    return [(names[axis.name], axis.default) for axis in declared if axis.name not in _FIRST_AXES]


class Child(NamedTuple):
    key: str
    revision: str
    row: int
    columns: tuple[int, ...]  # the seeds whose results it holds
    outcome: str  # empty if all went well


class ConfusionCsv:
    """Formats cells by table look-up: a large sweep writes millions of these lines."""

    def __init__(self, people: list[object]) -> None:
        self._names = np.array([f"{csv_field(person)},".encode() for person in people])
        self._counts = np.empty(0, "S1")

    def __call__(self, cells: SparseConfusion) -> bytes:
        if (most := int(cells.counts.max())) >= len(self._counts):
            self._counts = np.array([b"%d\n" % count for count in range(2 * most)])
            self._line = np.dtype(
                [("true", self._names.dtype), ("predicted", self._names.dtype), ("count", self._counts.dtype)]
            )
        lines = np.empty(len(cells.numbers), self._line)
        true = cells.numbers // len(self._names)
        lines["true"], lines["predicted"] = (
            self._names.take(true),
            self._names.take(cells.numbers - true * len(self._names)),
        )
        lines["count"] = self._counts.take(cells.counts)
        return b"true,predicted,count\n" + lines.tobytes().translate(None, b"\0")


class Children:
    def __init__(self, results: Results) -> None:
        self._results = results
        self.per_trial = results.manifest.spec["tracking"]["per"] == "trial"
        self._csv = ConfusionCsv(results.manifest.people)

    def finished_rows(self) -> Integers:
        """The configurations that wait for no more trials."""
        state = self._results.trials.state
        settled = ((state == DONE) | (state == FAILED)).all(axis=1)
        settled[self._results.plan.pruned] = True
        return np.flatnonzero(settled & ~(state == IMPOSSIBLE).any(axis=1))

    def count(self) -> int:
        rows = self.finished_rows()
        return int(np.isin(self._results.trials.state[rows], (DONE, FAILED)).sum()) if self.per_trial else len(rows)

    def of(self, rows: Integers) -> Iterator[Child]:
        trials, pruned = self._results.trials, set(self._results.plan.pruned)
        seeds = trials.seeds.tolist()
        everything = tuple(range(len(seeds)))
        revisions = {everything: _checksum(seeds)}
        for row, complete in zip(rows.tolist(), (trials.state[rows] == DONE).all(axis=1).tolist(), strict=True):
            key = run_key(trials.configs[row])
            done = everything if complete else tuple(np.flatnonzero(trials.state[row] == DONE).tolist())
            failed = [] if complete else np.flatnonzero(trials.state[row] == FAILED).tolist()
            causes = [f"failed: {trials.problems[row, column].cause}" for column in failed]
            if self.per_trial:
                for column in done:
                    yield Child(f"{key}-{seeds[column]}", "done", row, (column,), "")
                for column, cause in zip(failed, causes, strict=True):
                    yield Child(f"{key}-{seeds[column]}", "failed", row, (column,), cause)
            elif causes:
                yield Child(key, "failed", row, (), causes[0])
            else:
                if done not in revisions:
                    revisions[done] = _checksum([seeds[column] for column in done])
                yield Child(key, revisions[done], row, done, "pruned" if row in pruned else "")

    def records(self, children: list[Child], parent_id: str, logged: Mapping[str, Logged]) -> list[Record]:
        results, trials = self._results, self._results.trials
        rows, seeds = np.array([child.row for child in children]), trials.seeds.tolist()
        held = np.zeros((len(rows), len(seeds)), bool)
        for mask, child in zip(held, children, strict=True):
            mask[slice(None) if len(child.columns) == len(seeds) else list(child.columns)] = True
        count = held.sum(axis=1).clip(min=1)
        accuracy = np.where(held, trials.score(rows), np.nan)
        means = (trials.totals[rows] * held).sum(axis=1) / (count * trials.predictions.shape[2])
        seconds = (trials.seconds[rows] * held[:, :, None]).sum(axis=1, dtype=np.float64) / count[:, None]
        # Fixed timestamps make a second sending of the same values change nothing.
        created, changed = results.manifest.created_ms, results.manifest.seeds_changed_ms
        now, records = time.time_ns() // 10**6, []
        for child, by_seed, mean, deviation, (fit, predict) in zip(
            children,
            accuracy.tolist(),
            means.tolist(),
            std_over_seeds(accuracy).tolist(),
            seconds.tolist(),
            strict=True,
        ):
            config = trials.configs[child.row]
            params = config.params()
            if self.per_trial:
                params["split_seed"] = seeds[child.columns[0]]
            tags = {"mlflow.parentRunId": parent_id}
            if child.outcome or child.key in logged:
                tags[_OUTCOME_TAG] = child.outcome[:5000] or "done"
            duration = int(1000 * (fit + predict) * len(child.columns))
            started = logged[child.key].start_ms if child.key in logged else now - duration
            texts = {axis: value if type(value) is str else value_text(value) for axis, value in params.items()}
            record = Record(
                child.key, child.revision, describe(params)[:250], started, started + duration, texts, [], tags
            )
            records.append(record)
            if child.revision == "failed":
                record.status = "FAILED"
                continue
            stamp = created if self.per_trial else changed
            metrics: list[Metric] = [
                ("accuracy", mean, stamp, 0),
                ("fit_seconds", fit, stamp, 0),
                ("predict_seconds", predict, stamp, 0),
            ]
            if not self.per_trial:
                metrics.append(("accuracy_std", deviation, stamp, 0))
                metrics += [("seed_accuracy", by_seed[column], created, seeds[column]) for column in child.columns]
            if results.second_objective == "model_size":
                metrics.append(("model_size", float(results.plan.model_sizes[child.row]), created, 0))
            record.artifacts["confusion.csv"] = self._csv(trials.confusion(child.row, child.columns))
            if config.is_ensemble:
                before_committee = trials.member_confusion(child.row, child.columns)
                metrics.append(("member_accuracy", before_committee.accuracy(trials.people), stamp, 0))
                record.artifacts["member_confusion.csv"] = self._csv(before_committee)
            record.metrics = metrics
        return records


def _checksum(seeds: list[int]) -> str:
    return f"{zlib.crc32(repr(seeds).encode()):08x}"
