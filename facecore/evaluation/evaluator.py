"""The path evaluator: predictions for many configurations on one fold."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from facecore.arrays import Floats, Integers
from facecore.clock import cpu_seconds
from facecore.errors import ImpossibleError
from facecore.evaluation.confusion import SparseConfusion, cell_numbers, count_cells
from facecore.evaluation.fold import Fold
from facecore.evaluation.paths import ALL, EnsemblePath, FitPath
from facecore.evaluation.verification import STRANGER, Roles, Verification, join_columns, keep_scores
from facecore.matching.fusion import Committee, MemberScores
from facecore.matching.path_search import compiled_search
from facecore.methods import method_of
from facecore.user_code import USER_ERRORS


@dataclass
class Predictions:
    """What a path gives on a fold, a row for each configuration."""

    ids: Integers
    predictions: Integers  # (rows, test images), as labels
    seconds: Floats  # (rows, 2): to fit and to predict
    member_confusion: list[SparseConfusion] = field(default_factory=list)  # for ensembles: all members' votes
    verification: Verification = field(default_factory=dict)  # if the path asks for scores


class Failure(NamedTuple):
    """Configurations that gave no predictions."""

    ids: Integers
    error: BaseException


class MemberResult(NamedTuple):
    """One member's scores on one path."""

    path: int
    member_scores: MemberScores
    seconds: tuple[float, float]
    pair_scores: Floats | None = None  # (test images, people), if the path asks for them


def evaluate(fold: Fold, paths: Sequence[FitPath | EnsemblePath]) -> Iterator[Predictions | Failure]:
    """Answer every path. An error in one is handed back, and the others go on."""
    ensembles = [path for path in paths if isinstance(path, EnsemblePath)]
    for path in paths:
        if isinstance(path, FitPath):
            yield from _predict_path(fold, path)
    if ensembles:
        accumulator = EnsembleAccumulator(ensembles, fold.roles)
        accumulator.add(score_members(fold, ensembles, range(max(max(path.members) for path in ensembles))))
        yield from accumulator.results()


def _predict_path(fold: Fold, path: FitPath) -> Iterator[Predictions | Failure]:
    try:
        projected = fold.fit_and_project(path.fit, 0, path.shortcuts)
        sizes, size_rows, ks, k_rows = path.distinct
        if sizes[-1] == ALL:
            sizes, places = np.unique(np.r_[sizes[:-1], len(projected.queries)], return_inverse=True)
            size_rows = places[size_rows]
        if sizes[-1] > len(projected.queries):
            axis, most = method_of(path.fit).size_axis, len(projected.queries)
            why = "the rank of the training images" if axis == "m_pca" else f"{most}, as the method gives no more"
            raise ImpossibleError(f"{axis} = {sizes[-1]}", f"{axis} can be at most {why}")
        with compiled_search() if path.shortcuts.compiled else nullcontext():
            predictions, matching = projected.matcher.predict_path(projected.queries, sizes, ks, path.metric)
        predictions, verification = predictions[k_rows, size_rows], {}
        if path.scoring:
            scores = projected.matcher.scores(projected.queries, sizes, path.metric)
            verification = keep_scores(path.scoring, scores, size_rows, predictions, fold.roles)
    except ImpossibleError as error:
        # The rank is known only now. Sizes below it can still be answered.
        halves = path.halves()
        yield from (result for half in halves for result in _predict_path(fold, half))
        if not halves:
            yield Failure(path.ids, error)
        return
    except USER_ERRORS as error:
        yield Failure(path.ids, error)
        return
    seconds = np.full((len(path.ids), 2), np.add(fold.shared_seconds(path.fit, path.shortcuts), projected.seconds))
    seconds[:, 1] += matching[size_rows]
    yield Predictions(path.ids, fold.roles.enrolled.take(predictions), seconds, verification=verification)


def score_members(
    fold: Fold, paths: Sequence[EnsemblePath], members: range
) -> Iterator[MemberResult | tuple[int, BaseException]]:
    """Member by member, so that a bag's PCA serves every path before it can leave the cache."""
    lengths = {number: max(path.members) for number, path in enumerate(paths)}
    for member in members:
        for number, path in enumerate(paths):
            if member >= lengths[number]:
                continue
            try:
                projected = fold.fit_and_project(path.fit, member, path.shortcuts)
                started = cpu_seconds()
                member_scores = projected.matcher.member_scores(projected.queries, path.size, path.k, path.metric)
                matching, pair_scores = cpu_seconds() - started, None
                if path.scoring:
                    sizes = np.array([min(path.size, len(projected.queries))])
                    pair_scores = next(projected.matcher.scores(projected.queries, sizes, path.metric))
            except USER_ERRORS as error:
                lengths[number] = 0
                yield number, error
                continue
            fit, predict = (0.0, 0.0) if member else fold.shared_seconds(path.fit, path.shortcuts)
            seconds = fit + projected.seconds[0], predict + projected.seconds[1] + matching
            yield MemberResult(number, member_scores, seconds, pair_scores)


class _PathAccumulator:
    """One path's committee, and its predictions so far."""

    def __init__(self, path: EnsemblePath, roles: Roles) -> None:
        self._path, self._roles = path, roles
        self._labels, self._truth, self._people = roles
        self._counted = np.flatnonzero(self._truth != STRANGER)
        self._committee = Committee(set(path.rules))
        self._rows_at: dict[int, list[int]] = defaultdict(list)
        for row, members in enumerate(path.members):
            self._rows_at[members].append(row)
        self._seconds = np.zeros(2)
        self._uncounted: list[Integers] = []
        self._confusion: SparseConfusion | None = None
        self.done: list[tuple[int, Integers, Floats, SparseConfusion]] = []
        self._score_sum: Floats | float = 0.0
        self.verification: list[Verification] = []
        self.error: BaseException | None = None

    def add(self, result: MemberResult) -> None:
        started = cpu_seconds()
        self._committee.add(result.member_scores)
        self._seconds += result.seconds[0], result.seconds[1] + cpu_seconds() - started
        self._uncounted.append(result.member_scores.choice)
        if result.pair_scores is not None:
            self._score_sum = self._score_sum + result.pair_scores
        if rows := self._rows_at.get(self._committee.size):
            votes = self._labels[np.array(self._uncounted)[:, self._counted]]
            cells = cell_numbers(self._truth[self._counted], votes, self._people)
            self._confusion, self._uncounted = count_cells(cells, self._people, self._confusion), []
            predictions = np.array([self._committee.prediction(self._path.rules[row]) for row in rows])
            for row, prediction in zip(rows, self._labels[predictions], strict=True):
                self.done.append((self._path.ids[row], prediction, self._seconds.copy(), self._confusion))
            if scoring := self._path.scoring:
                mean, same = [np.divide(self._score_sum, self._committee.size)], np.zeros(len(rows), np.intp)
                self.verification.append(keep_scores(scoring, mean, same, predictions, self._roles))


class EnsembleAccumulator:
    """Takes scores in the order of their members, wherever they were computed."""

    def __init__(self, paths: Sequence[EnsemblePath], roles: Roles) -> None:
        self._paths = paths
        self._counts = [_PathAccumulator(path, roles) for path in paths]

    def add(self, member_results: Iterable[MemberResult | tuple[int, BaseException]]) -> None:
        """Take the next members' scores, or the errors that they raised."""
        for result in member_results:
            count = self._counts[result[0]]
            if not isinstance(result, MemberResult):
                count.error = count.error or result[1]
            elif count.error is None:
                count.add(result)

    def results(self) -> Iterator[Predictions | Failure]:
        """The predictions of every ensemble size that was reached, and the failures of the rest."""
        for path, count in zip(self._paths, self._counts, strict=True):
            if count.done:
                ids, predictions, seconds, confusions = zip(*count.done, strict=True)
                columns = np.array(ids), np.array(predictions), np.array(seconds)
                yield Predictions(*columns, list(confusions), join_columns(count.verification))
            if count.error is not None:
                yield Failure(np.setdiff1d(path.ids, [row[0] for row in count.done]), count.error)
