"""What one core does. It knows nothing of Ray."""

import traceback
from collections.abc import Hashable, Iterable, Sequence
from importlib import import_module
from typing import Any, NamedTuple

from cachetools import LRUCache
from threadpoolctl import threadpool_limits

from facecore.arrays import Array
from facecore.errors import ImpossibleError
from facecore.evaluation.evaluator import Answers, Cast, Refusal, cast_ballots, evaluate
from facecore.evaluation.fold import Fold
from facecore.evaluation.paths import EnsemblePath, Path
from facecore.evaluation.protocol import Protocol
from facecore.methods import find_method
from tracking.store.batch import Batch, Problem


class Site(NamedTuple):
    """Tasks at one site share a fold, so they are best sent to the worker that has it."""

    features: str
    scale: str
    uses_pca: bool
    seed: int
    fold: int


class Task(NamedTuple):
    site: Site
    paths: Sequence[Path | EnsemblePath]
    members: range | None  # if set, return these members' ballots for the driver to count


Outcome = Batch | list[Cast | tuple[int, Exception]]


class Worker:
    def __init__(self, protocol: Protocol, methods: Iterable[str], cache_bytes: int) -> None:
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
            fold = self._fold(task.site, features)
        except Exception as error:
            return to_batch((Refusal(path.ids, error) for path in task.paths), task.site.seed, self._people)
        if task.members is None:
            return to_batch(evaluate(fold, task.paths), task.site.seed, self._people)
        return list(cast_ballots(fold, [path for path in task.paths if isinstance(path, EnsemblePath)], task.members))

    def close(self) -> None:
        self._cache.clear()
        self._limits.restore_original_limits()

    def _fold(self, site: Site, features: Array) -> Fold:
        fold: Fold | None = self._cache.get(site)
        if fold is None:
            if self._cache.currsize + 8 * features.size > 2 * self._cache.maxsize:
                self._cache.clear()  # make room first: two large folds may not fit at once
            split = self._protocol.split(site.seed, site.fold)
            fold = Fold(features, self._protocol.person, split, site.scale, site.seed, self._cache, site)
            if site.uses_pca:
                fold.keep_only_pca()
            self._cache[site] = fold
        return fold


def to_batch(results: Iterable[Answers | Refusal], seed: int, people: int) -> Batch:
    batches = []
    for result in results:
        if isinstance(result, Answers):
            batches.append(
                Batch.of(result.ids, seed, result.predictions, result.seconds, people, result.member_confusion)
            )
            continue
        error = result.error
        if isinstance(error, ImpossibleError):
            details = True, error.rule, ""
        else:
            details = False, f"{type(error).__name__}: {error}", "".join(traceback.format_exception(error))
        batches.append(Batch.of_problems([Problem(config, seed, *details) for config in result.ids.tolist()]))
    return Batch.join(batches)
