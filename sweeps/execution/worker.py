"""What one core does. It knows nothing of Ray."""

import platform
import traceback
from collections.abc import Hashable, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
import scipy
from cachetools import LRUCache

from facecore.arrays import Array
from facecore.clock import warm_up
from facecore.errors import ImpossibleError
from facecore.evaluation.evaluator import Failure, MemberResult, Predictions, evaluate, score_members
from facecore.evaluation.fold import Fold
from facecore.evaluation.paths import EnsemblePath, FitPath
from facecore.evaluation.protocol import SplitProtocol
from facecore.features import FeatureKey
from facecore.threads import one_blas_thread
from facecore.user_code import USER_ERRORS, UserCode, register
from tracking.store.batch import Batch, TrialError
from tracking.store.features import Features

_VERSIONS = frozenset(
    {"python": platform.python_version(), "numpy": np.__version__, "scipy": scipy.__version__}.items()
)


class FoldKey(NamedTuple):
    """Tasks with one key share a fold, so they are best sent to the worker that has it."""

    features: FeatureKey
    scale: str
    uses_pca: bool
    seed: int
    fold: int


class Task(NamedTuple):
    """Paths to evaluate on one fold."""

    fold_key: FoldKey
    paths: Sequence[FitPath | EnsemblePath]
    members: range | None  # if set, return these members' scores for the driver to count
    keeps_fold: bool = True  # False if no later task needs it: fresh memory for every fold costs more than making it


class FeatureTask(NamedTuple):
    """Features to compute for a range of the images."""

    key: FeatureKey
    images: range
    image_shape: tuple[int, int] | None
    fold_key: None = None


class Cause(NamedTuple):
    """An error as text, since a user's exception may not survive pickling."""

    text: str
    traceback: str
    impossible: bool = False

    @classmethod
    def of(cls, error: BaseException) -> "Cause":
        """An impossible configuration is known by the rule that it breaks."""
        if isinstance(error, ImpossibleError):
            return cls(error.rule, "", impossible=True)
        text = f"it called sys.exit({error.code!r})" if isinstance(error, SystemExit) else str(error)
        return cls(f"{type(error).__name__}: {text}", "".join(traceback.format_exception(error)))


Outcome = Batch | list[MemberResult | tuple[int, BaseException]]


class Worker:
    """Runs tasks one after another, and keeps the folds that they share."""

    def __init__(self, protocol: SplitProtocol, code: Iterable[UserCode], cache_bytes: int) -> None:
        self._protocol = protocol
        self._people = int(protocol.person.max()) + 1
        # Counting a huge entry as less than it is lets a fold and its PCA stay together.
        self._cache: LRUCache[Hashable, Any] = LRUCache(cache_bytes, lambda entry: min(entry.nbytes, cache_bytes // 2))
        # SciPy and the user's code may each load a BLAS of their own, which must be limited too.
        import_module("scipy.linalg.blas")
        for piece in code:
            register(piece).value  # noqa: B018
        # One thread: workers do not fight over cores, and rounding is the same wherever a task runs.
        self._limits = ExitStack()
        self._limits.enter_context(one_blas_thread())
        warm_up()

    def prepare(self, task: Task, rows: Array) -> None:
        """Make a task's fold and its PCA beforehand, so that the time of the user's code can be told from ours."""
        with suppress(Exception):  # `run` meets it again, and records it
            self._fold(task.fold_key, rows).shared_seconds(task.paths[0].fit, task.paths[0].shortcuts)

    def run(self, task: Task | FeatureTask, rows: Array, threads: int | None = 1) -> Outcome | Features | Cause:
        """`rows` are the features that a task reads, or the pixels. Our feature functions may use `threads`."""
        if isinstance(task, Task):
            outcome = self._evaluate(task, rows)
            return replace(outcome, versions=_VERSIONS) if isinstance(outcome, Batch) else outcome
        seconds: list[float] = []
        try:
            features = task.key.extract(rows[task.images.start : task.images.stop], task.image_shape, threads, seconds)
        except USER_ERRORS as error:
            return Cause.of(error)
        return Features(features, sum(seconds) / len(features))

    def _evaluate(self, task: Task, features: Array) -> Outcome:
        try:
            fold = self._fold(task.fold_key, features, task.keeps_fold)
        except Exception as error:
            return to_batch((Failure(path.ids, error) for path in task.paths), task.fold_key.seed, self._people)
        if task.members is None:
            return to_batch(evaluate(fold, task.paths), task.fold_key.seed, self._people)
        return list(score_members(fold, [path for path in task.paths if isinstance(path, EnsemblePath)], task.members))

    def close(self) -> None:
        """Free what it has kept."""
        self._cache.clear()
        self._limits.close()

    def _fold(self, fold_key: FoldKey, features: Array, keep: bool = True) -> Fold:
        cache = self._cache if keep else {}
        fold: Fold | None = self._cache.get(fold_key)
        if fold is None:
            if self._cache.currsize + 8 * features.size > 2 * self._cache.maxsize:
                self._cache.clear()  # make room first: two large folds may not fit at once
            split = self._protocol.split(fold_key.seed, fold_key.fold)
            labels, background = self._protocol.person, self._protocol.background_images(fold_key.seed)
            fold = Fold(features, labels, split, fold_key.scale, fold_key.seed, cache, fold_key, background)
            if fold_key.uses_pca:
                fold.keep_only_pca()
            if keep:
                cache[fold_key] = fold
        return fold


def to_batch(results: Iterable[Predictions | Failure], seed: int, people: int) -> Batch:
    """The trials of one seed, in columns."""
    batches = []
    for result in results:
        if isinstance(result, Predictions):
            batches.append(
                Batch.of(
                    result.ids,
                    seed,
                    result.predictions,
                    result.seconds,
                    people,
                    result.member_confusion,
                    result.verification,
                )
            )
            continue
        cause = Cause.of(result.error)
        details = cause.impossible, cause.text, cause.traceback
        batches.append(Batch.of_problems([TrialError(config, seed, *details) for config in result.ids.tolist()]))
    return Batch.join(batches)
