"""The path evaluator: predictions for many configurations on one fold."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import NamedTuple

import numpy as np

from facecore.arrays import Floats, Integers
from facecore.errors import ImpossibleError
from facecore.evaluation.confusion import Cells, cell_numbers, count_cells
from facecore.evaluation.fold import Fold
from facecore.evaluation.paths import ALL, EnsemblePath, Path
from facecore.matching.fusion import Ballot, Committee


@dataclass
class Answers:
    """What a path gives on a fold, a row for each configuration."""

    ids: Integers
    predictions: Integers  # (rows, test images), as labels
    seconds: Floats  # (rows, 2): to fit and to predict
    member_confusion: list[Cells] = field(default_factory=list)  # for ensembles: all members' votes


class Refusal(NamedTuple):
    """Configurations that gave no predictions."""

    ids: Integers
    error: Exception


class Cast(NamedTuple):
    """One member's ballot on one path."""

    path: int
    ballot: Ballot
    seconds: tuple[float, float]


def evaluate(fold: Fold, paths: Sequence[Path | EnsemblePath]) -> Iterator[Answers | Refusal]:
    """Answer every path. An error in one is handed back, and the others go on."""
    ensembles = [path for path in paths if isinstance(path, EnsemblePath)]
    for path in paths:
        if isinstance(path, Path):
            yield from _read_off(fold, path)
    if ensembles:
        tally = Tally(ensembles, fold.training.labels, fold.truth)
        tally.add(cast_ballots(fold, ensembles, range(max(max(path.members) for path in ensembles))))
        yield from tally.results()


def _read_off(fold: Fold, path: Path) -> Iterator[Answers | Refusal]:
    try:
        posed = fold.pose(path.fit)
        sizes, size_rows = np.unique(np.where(path.sizes == ALL, len(posed.queries), path.sizes), return_inverse=True)
        if sizes[-1] > len(posed.queries):
            raise ImpossibleError("m_pca", "m_pca can be at most the rank of the training images")
        ks, k_rows = np.unique(path.ks, return_inverse=True)
        predictions, matching = posed.matcher.read_off(posed.queries, sizes, ks, path.metric)
    except ImpossibleError as error:
        # The rank is known only now. Sizes below it can still be answered.
        halves = path.halves()
        yield from (result for half in halves for result in _read_off(fold, half))
        if not halves:
            yield Refusal(path.ids, error)
        return
    except Exception as error:
        yield Refusal(path.ids, error)
        return
    seconds = np.tile(np.add(fold.shared_seconds(path.fit), posed.seconds), (len(path.ids), 1))
    seconds[:, 1] += matching[size_rows]
    yield Answers(path.ids, fold.training.labels.take(predictions[k_rows, size_rows]), seconds)


def cast_ballots(fold: Fold, paths: Sequence[EnsemblePath], members: range) -> Iterator[Cast | tuple[int, Exception]]:
    """Member by member, so that a bag's PCA serves every path before it can leave the cache."""
    lengths = {number: max(path.members) for number, path in enumerate(paths)}
    for member in members:
        for number, path in enumerate(paths):
            if member >= lengths[number]:
                continue
            try:
                posed = fold.pose(path.fit, member)
                started = perf_counter()
                ballot = posed.matcher.ballot(posed.queries, path.size, path.k, path.metric)
            except Exception as error:
                lengths[number] = 0
                yield number, error
                continue
            fit, predict = (0.0, 0.0) if member else fold.shared_seconds(path.fit)
            yield Cast(
                number,
                ballot,
                (fit + posed.seconds[0], predict + posed.seconds[1] + perf_counter() - started),
            )


class _Count:
    """One path's committee, and its verdicts so far."""

    def __init__(self, path: EnsemblePath, labels: Integers, truth: Integers) -> None:
        self._path, self._labels, self._truth = path, labels, truth
        self._committee = Committee(set(path.rules))
        self._rows_at: dict[int, list[int]] = defaultdict(list)
        for row, members in enumerate(path.members):
            self._rows_at[members].append(row)
        self._seconds = np.zeros(2)
        self._uncounted: list[Integers] = []
        self._confusion: Cells | None = None
        self.done: list[tuple[int, Integers, Floats, Cells]] = []
        self.error: Exception | None = None

    def add(self, cast: Cast) -> None:
        started = perf_counter()
        self._committee.add(cast.ballot)
        self._seconds += cast.seconds[0], cast.seconds[1] + perf_counter() - started
        self._uncounted.append(cast.ballot.choice)
        if rows := self._rows_at.get(self._committee.size):
            cells = cell_numbers(self._truth, self._labels[np.array(self._uncounted)], len(self._labels))
            self._confusion, self._uncounted = count_cells(cells, len(self._labels), self._confusion), []
            for row in rows:
                verdict = self._labels[self._committee.verdict(self._path.rules[row])]
                self.done.append((self._path.ids[row], verdict, self._seconds.copy(), self._confusion))


class Tally:
    """Takes ballots in the order of their members, wherever they were cast."""

    def __init__(self, paths: Sequence[EnsemblePath], labels: Integers, truth: Integers) -> None:
        self._paths = paths
        self._counts = [_Count(path, labels, truth) for path in paths]

    def add(self, casts: Iterable[Cast | tuple[int, Exception]]) -> None:
        for cast in casts:
            count = self._counts[cast[0]]
            if not isinstance(cast, Cast):
                count.error = count.error or cast[1]
            elif count.error is None:
                count.add(cast)

    def results(self) -> Iterator[Answers | Refusal]:
        for path, count in zip(self._paths, self._counts, strict=True):
            if count.done:
                ids, verdicts, seconds, confusions = zip(*count.done, strict=True)
                yield Answers(np.array(ids), np.array(verdicts), np.array(seconds), list(confusions))
            if count.error is not None:
                yield Refusal(np.setdiff1d(path.ids, [row[0] for row in count.done]), count.error)
