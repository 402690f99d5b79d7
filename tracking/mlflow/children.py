"""The child runs of a sweep: one for each configuration, or for each trial."""

import hashlib
import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from facecore.arrays import Array, Integers
from facecore.configuration import Configuration, public_names
from facecore.evaluation.confusion import SparseConfusion
from facecore.pipeline import declared_axes
from tracking.analysis.results import Results
from tracking.analysis.statistics import std_over_seeds
from tracking.mlflow.record import CURRENT_TAG, OUTCOME_TAG, PARENT_TAG, Logged, Metrics, Record
from tracking.store.trials import DONE, FAILED, IMPOSSIBLE
from tracking.text import csv_field, describe, parameter_columns, short_text, value_text

_FAILED = "failed"
_SURVEYED_IN_A_SEARCH = 40
_FORMATTED_AT_ONCE = 64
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
    """A run that the results call for."""

    key: str
    revision: str  # a checksum of all that the run shows
    row: int
    columns: tuple[int, ...]  # the seeds whose results it holds
    outcome: str  # empty if all went well


class ConfusionCsv:
    """Formats cells by table look-up: a large sweep writes millions of these lines."""

    def __init__(self, people: list[object]) -> None:
        self._names = np.array([f"{csv_field(person)},".encode() for person in people])
        self._counts = np.empty(0, "S1")

    def __call__(self, matrices: Sequence[SparseConfusion]) -> Iterator[bytes]:
        """The content of each one's file."""
        for first in range(0, len(matrices), _FORMATTED_AT_ONCE):
            some = matrices[first : first + _FORMATTED_AT_ONCE]
            lines = self._lines(SparseConfusion(*map(np.concatenate, zip(*some, strict=True))))
            text, end = lines.tobytes(), 0
            for numbers, _ in some:
                start, end = end, end + len(numbers) * lines.itemsize
                yield b"true,predicted,count\n" + text[start:end].translate(None, b"\0")

    def _lines(self, cells: SparseConfusion) -> Array:
        if (most := int(cells.counts.max(initial=1))) >= len(self._counts):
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
        return lines


class Children:
    """Turns a sweep's results, as they are at each call, into runs."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self.per_trial = results.manifest.spec["tracking"]["per"] == "trial"
        self._csv = ConfusionCsv(results.manifest.people)
        self._keys: dict[int, str] = {}
        self._varying: list[str] = []
        self._surveyed = 0
        self._rest: dict[tuple[str, ...], list[str]] = {}  # of a name, by stages and axes

    def finished_rows(self) -> Integers:
        """The configurations that wait for no more trials."""
        state = self._results.trials.state
        finished = ((state == DONE) | (state == FAILED)).all(axis=1)
        finished[self._results.plan.pruned] = True
        has_trials = ((state == DONE) | (state == FAILED)).any(axis=1)
        return np.flatnonzero(finished & has_trials & ~(state == IMPOSSIBLE).any(axis=1))

    def count(self) -> int:
        """How many runs the results call for."""
        rows = self.finished_rows()
        return int(np.isin(self._results.trials.state[rows], (DONE, FAILED)).sum()) if self.per_trial else len(rows)

    def of(self, rows: Integers, parent_id: str) -> Iterator[Child]:
        """The runs of these finished rows."""
        results, trials, pruned = self._results, self._results.trials, set(self._results.plan.pruned)
        seeds, everything = trials.seeds.tolist(), tuple(range(len(trials.seeds)))
        shared = parent_id, results.objective.key, results.second_objective, sorted(self._varying_axes())
        start = zlib.crc32(repr(shared).encode())
        arrays = trials.predictions, trials.totals, trials.seconds

        def child(key: str, row: int, columns: tuple[int, ...], outcome: str) -> Child:
            part = slice(None) if columns is everything else list(columns)
            checksum = zlib.crc32(
                f"{outcome}{trials.configs[row].code}".encode(), zlib.crc32(trials.seeds[part].tobytes(), start)
            )
            for array in arrays:
                checksum = zlib.crc32(array[row, part].tobytes(), checksum)
            return Child(key, f"{checksum:08x}", row, columns, outcome)

        for row, complete in zip(rows.tolist(), (trials.state[rows] == DONE).all(axis=1).tolist(), strict=True):
            if (key := self._keys.get(row)) is None:
                key = self._keys[row] = run_key(trials.configs[row])
            done = everything if complete else tuple(np.flatnonzero(trials.state[row] == DONE).tolist())
            failed = [] if complete else np.flatnonzero(trials.state[row] == FAILED).tolist()
            causes = [f"{_FAILED}: {trials.problems[row, column].cause}" for column in failed]
            outcome = "pruned" if row in pruned else ""
            if self.per_trial:
                for column, its_outcome in (*((column, outcome) for column in done), *zip(failed, causes, strict=True)):
                    yield child(f"{key}-{seeds[column]}", row, (column,), its_outcome)
            else:
                yield child(key, row, done, causes[0] if causes else outcome)

    def records(self, children: list[Child], parent_id: str, logged: Mapping[str, Logged]) -> list[Record]:
        """What to write for these runs."""
        trials, seeds = self._results.trials, self._results.trials.seeds.tolist()
        now, records, varying = time.time_ns() // 10**6, [], self._varying_axes()
        files: list[tuple[Record, str, SparseConfusion]] = []
        shares_experiment = self._results.manifest.spec["tracking"]["experiment"] is not None
        for child, (metrics, seconds) in zip(children, self._metrics(children), strict=True):
            config = trials.configs[child.row]
            params = config.params()
            name, numbers = self._name(params, varying), varying
            if self.per_trial:
                params["split_seed"] = seeds[child.columns[0]]
                name, numbers = f"seed={params['split_seed']} {name}", [*varying, "split_seed"]
            texts = {axis: value if type(value) is str else value_text(value) for axis, value in params.items()}
            # MLflow compares params as text, and only metrics as numbers.
            for axis in numbers:
                if type(params.get(axis)) in (int, float):
                    metrics[axis, 0] = float(params[axis])
            tags = {PARENT_TAG: parent_id, CURRENT_TAG: "true"}
            if shares_experiment:
                tags["facesweep.sweep"] = self._results.folder.name
            if child.outcome:
                tags[OUTCOME_TAG] = child.outcome[:5000]
            if any(config.code):
                tags["facesweep.code"] = " ".join(filter(None, config.code))
            duration = int(1000 * seconds)
            started = logged[child.key].start_ms if child.key in logged else now - duration - 1
            record = Record(child.key, child.revision, name[:250], started, started + duration, texts, metrics, tags)
            records.append(record)
            if child.outcome.startswith(_FAILED):
                record.status = "FAILED"
            if not seconds and not (trials.state[child.row, child.columns] == DONE).any():
                continue
            files.append((record, "confusion.csv", trials.confusion(child.row, child.columns)))
            if config.is_ensemble:
                before_committee = trials.member_confusion(child.row, child.columns)
                metrics["member_accuracy", 0] = before_committee.accuracy(trials.people)
                files.append((record, "member_confusion.csv", before_committee))
        for (record, file, _), content in zip(files, self._csv([cells for *_, cells in files]), strict=True):
            record.artifacts[file] = content
        return records

    def _metrics(self, children: Sequence[Child]) -> list[tuple[Metrics, float]]:
        """Each run's scores and costs, and the seconds of all its trials."""
        results, trials, name = self._results, self._results.trials, self._results.objective.name
        by_columns: dict[tuple[int, ...], list[int]] = {}
        for place, child in enumerate(children):
            if child.columns and not (self.per_trial and child.outcome.startswith(_FAILED)):
                by_columns.setdefault(child.columns, []).append(place)
        found: list[tuple[Metrics, float]] = [({}, 0.0) for _ in children]
        for columns, places in by_columns.items():
            rows, seeds = np.array([children[place].row for place in places]), trials.seeds[list(columns)].tolist()
            scores, means = trials.score(rows), trials.measures(rows, columns)
            seconds = trials.seconds[rows][:, columns].sum(axis=1, dtype=np.float64)
            means["fit_seconds"], means["predict_seconds"] = seconds.T / len(columns)
            if len(columns) > 1:
                means[f"{name}_std"] = std_over_seeds(scores)
            if results.second_objective == "model_size":
                means["model_size"] = results.cost("model_size", rows)
            points, values = [(key, 0) for key in means], list(means.values())
            if not self.per_trial:
                points, values = points + [(f"seed_{name}", seed) for seed in seeds], [*values, *scores[:, columns].T]
            for place, its_values, total in zip(
                places, np.array(values).T.tolist(), seconds.sum(axis=1).tolist(), strict=True
            ):
                found[place] = dict(zip(points, its_values, strict=True)), total
        return found

    def _varying_axes(self) -> list[str]:
        """The axis of most values first. A search goes by its first rounds, so that its runs are written once."""
        configs = self._results.trials.configs
        configs = configs[:_SURVEYED_IN_A_SEARCH] if self._results.is_search else configs
        if len(configs) != self._surveyed:
            columns = parameter_columns(configs)
            counts = {axis: len(set(map(repr, values)) - {"None"}) for axis, values in columns.items()}
            self._varying = sorted((axis for axis in counts if counts[axis] > 1), key=lambda axis: -counts[axis])
            self._surveyed = len(configs)
        return self._varying

    def _name(self, params: dict[str, Any], varying: list[str]) -> str:
        """What sets a run apart comes first, since MLflow's tables cut names short."""
        method = params["method"].rpartition(":")[2]
        first = [
            method if axis == "method" else f"{axis}={short_text(params[axis])}" for axis in varying if axis in params
        ]
        constant = params["method"], params["features"], *params
        if constant not in self._rest or self._results.is_search:
            rest = {axis: value for axis, value in params.items() if axis not in varying}
            words = describe({"method": params["method"], "features": params["features"]} | rest).split(" ")
            self._rest[constant] = [word for word in words if word not in first]
        return " ".join(first + self._rest[constant])
