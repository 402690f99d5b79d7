"""What one core does. It knows nothing of Ray."""

import traceback
from collections.abc import Hashable, Iterable, Sequence
from importlib import import_module
from typing import Any, NamedTuple

from cachetools import LRUCache
from threadpoolctl import threadpool_limits

from facecore.arrays import Array
from facecore.errors import ImpossibleError
from facecore.evaluation.evaluator import Failure, MemberResult, Predictions, evaluate, score_members
from facecore.evaluation.fold import Fold
from facecore.evaluation.paths import EnsemblePath, FitPath
from facecore.evaluation.protocol import SplitProtocol
from facecore.methods import find_method
from tracking.store.batch import Batch, TrialError


class FoldKey(NamedTuple):
    """Tasks with one key share a fold, so they are best sent to the worker that has it."""

    features: str
    scale: str
    uses_pca: bool
    seed: int
    fold: int


class Task(NamedTuple):
    fold_key: FoldKey
    paths: Sequence[FitPath | EnsemblePath]
    members: range | None  # if set, return these members' scores for the driver to count


Outcome = Batch | list[MemberResult | tuple[int, Exception]]


class Worker:
    def __init__(self, protocol: SplitProtocol, methods: Iterable[str], cache_bytes: int) -> None:
        self._protocol = protocol
        self._people = int(protocol.person.max()) + 1
        # Counting a huge entry as less than it is lets a fold and its PCA stay together.
        self._cache: LRUCache[Hashable, Any] = LRUCache(cache_bytes, lambda entry: min(entry.nbytes, cache_bytes // 2))
        # SciPy and an outside classifier may each load a BLAS of their own, which must be limited too.
        import_module("scipy.linalg.blas")
        for method in methods:
            find_method(method)
        # One thread: workers do not fight over cores, and rounding is the same wherever a task runs.
        self._limits = threadpool_limits(1)

    def run(self, task: Task, features: Array) -> Outcome:
        try:
            fold = self._fold(task.fold_key, features)
        except Exception as error:
            return to_batch((Failure(path.ids, error) for path in task.paths), task.fold_key.seed, self._people)
        if task.members is None:
            return to_batch(evaluate(fold, task.paths), task.fold_key.seed, self._people)
        return list(score_members(fold, [path for path in task.paths if isinstance(path, EnsemblePath)], task.members))

    def close(self) -> None:
        self._cache.clear()
        self._limits.restore_original_limits()

    def _fold(self, fold_key: FoldKey, features: Array) -> Fold:
        fold: Fold | None = self._cache.get(fold_key)
        if fold is None:
            if self._cache.currsize + 8 * features.size > 2 * self._cache.maxsize:
                self._cache.clear()  # make room first: two large folds may not fit at once
            split = self._protocol.split(fold_key.seed, fold_key.fold)
            fold = Fold(features, self._protocol.person, split, fold_key.scale, fold_key.seed, self._cache, fold_key)
            if fold_key.uses_pca:
                fold.keep_only_pca()
            self._cache[fold_key] = fold
        return fold


def to_batch(results: Iterable[Predictions | Failure], seed: int, people: int) -> Batch:
    batches = []
    for result in results:
        if isinstance(result, Predictions):
            batches.append(
                Batch.of(result.ids, seed, result.predictions, result.seconds, people, result.member_confusion)
            )
            continue
        error = result.error
        if isinstance(error, ImpossibleError):
            details = True, error.rule, ""
        else:
            details = False, f"{type(error).__name__}: {error}", "".join(traceback.format_exception(error))
        batches.append(Batch.of_problems([TrialError(config, seed, *details) for config in result.ids.tolist()]))
    return Batch.join(batches)
