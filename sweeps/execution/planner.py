"""The missing trials, grouped by what they share and cut into jobs of about half a second at most."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from facecore.arrays import Array, Integers
from facecore.configuration import Configuration
from facecore.data.limits import require_memory
from facecore.evaluation.paths import EnsemblePath, FitPath, find_paths
from facecore.evaluation.shortcuts import SMALLEST_SIDE, find_shortcuts
from facecore.features import FeatureKey
from facecore.methods import method_of
from sweeps.execution.cost import bag_seconds, fold_seconds, path_seconds, seconds_saved_by_compiling, shared_seconds
from sweeps.execution.job import Job
from sweeps.execution.sweep_data import SweepData
from sweeps.execution.worker import FoldKey

_LONGEST_SECONDS, _SHORTEST_SECONDS = 0.5, 0.04
# Enough that the cores end together, and that logging has configurations to begin with early.
_TASKS_A_WORKER = 48
_FOLDS_A_WORKER = 8  # with so many, the cores end together even if a task is a whole fold
_COSTLY_SECONDS = 0.1
_COMPILING_SECONDS = 0.6  # what the compiled search must save before it is loaded
_MAX_SCORE_BYTES, _MAX_POOLED_BYTES = 32e6, 64e6
_SMALL_FOLD_BYTES = 64e6
_FEWER_SCORES = "Sweep fewer sizes, or split with data.train in place of data.folds."


class _Fit(NamedTuple):
    paths: list[FitPath | EnsemblePath]
    seconds: float  # of all its members
    members: int

    @property
    def is_ensemble(self) -> bool:
        return isinstance(self.paths[0], EnsemblePath)


@dataclass
class _Group:
    """Paths that the same seeds lack, and that share a fold."""

    fold_key: FoldKey
    bagged: bool
    seeds: list[int]
    fold_seconds: float
    bag_seconds: float
    fits: list[_Fit] = field(default_factory=list)
    is_revisited: bool = True  # whether other groups, or later rounds, use its folds

    @property
    def setup_seconds(self) -> float:
        return self.fold_seconds + self.bag_seconds * max(fit.members for fit in self.fits)

    @property
    def seconds(self) -> float:
        return len(self.seeds) * (sum(fit.seconds for fit in self.fits) + self.setup_seconds)


def plan_jobs(
    configs: Sequence[Configuration],
    rows: Integers,
    missing: Array,
    seeds: Integers,
    sweep_data: SweepData,
    workers: int,
    is_search: bool = False,
) -> list[Job]:
    """`missing` is (rows, seeds). A configuration's seeds are adjacent, so that it can be logged early.

    A search comes back to the same folds in its next round.
    """
    groups, folds = list(_groups(configs, rows, missing, seeds, sweep_data)), sweep_data.protocol.n_folds
    target = sum(group.seconds for group in groups) * folds / (_TASKS_A_WORKER * workers)
    target = float(np.clip(target, _SHORTEST_SECONDS, _LONGEST_SECONDS))
    # With costly folds enough for every worker, none need be made twice to keep a worker busy.
    costliest = max((group.setup_seconds for group in groups), default=0.0)
    costly = sum(len(group.seeds) * group.setup_seconds for group in groups) * folds / (costliest or 1)
    uses = Counter(group.fold_key for group in groups)
    for group in groups:
        group.is_revisited = is_search or uses[group.fold_key] > 1
    return [
        job
        for group in groups
        for job in _jobs(group, target, sweep_data, workers, max(costly, len(group.seeds) * folds) >= workers)
    ]


def _groups(
    configs: Sequence[Configuration], rows: Integers, missing: Array, seeds: Integers, sweep_data: SweepData
) -> Iterator[_Group]:
    by_key = defaultdict(list)
    patterns = np.ascontiguousarray(missing).view(f"S{missing.shape[1]}")[:, 0].tolist()
    for row, pattern in zip(rows.tolist(), patterns, strict=True):
        if pattern:
            config = configs[row]
            uses_pca = method_of(config).uses_pca(config)
            by_key[FeatureKey.of(config), config.scale, uses_pca, config.get("bagging", False), pattern].append(row)
    tests = -(-sweep_data.test_images // sweep_data.protocol.n_folds)
    # A fold that keeps its images serves methods with and without a PCA. While it is small, one is made for both.
    for key in [key for key in by_key if key[2] and sweep_data.working_bytes(key[0]) < _SMALL_FOLD_BYTES]:
        if (without_pca := (*key[:2], False, *key[3:])) in by_key and sweep_data.limits(key[0]).images < SMALLEST_SIDE:
            by_key[without_pca] = sorted(by_key[without_pca] + by_key.pop(key))
    keys = sorted(by_key, key=repr)
    paths_of = {key: find_paths(configs, by_key[key]) for key in keys}
    savings = {
        path: seconds_saved_by_compiling(path, sweep_data.limits(key[0]), tests) * key[-1].count(1)
        for key in keys
        for path in paths_of[key]
    }
    compiles = sum(savings.values()) * sweep_data.protocol.n_folds > _COMPILING_SECONDS
    for key in keys:
        features, scale, uses_pca, bagged, pattern = key
        limits, lacking = sweep_data.limits(features), seeds[np.flatnonzero(np.frombuffer(pattern, bool))].tolist()
        fits = [list(sharing) for _, sharing in groupby(paths_of[key], lambda path: path.fit)]
        shortcuts = find_shortcuts([paths[0].fit for paths in fits], min(limits.images, limits.dimensions))
        has_pca = any(method_of(paths[0].fit).uses_pca(paths[0].fit) for paths in fits)
        fold_key, setup = FoldKey(features, scale, uses_pca, 0, 0), fold_seconds(limits, tests, has_pca, shortcuts)
        setup += shared_seconds([paths[0].fit for paths in fits], limits)
        group = _Group(fold_key, bagged, lacking, setup, bagged * bag_seconds(limits, tests))
        for paths in fits:
            paths = [
                replace(
                    path,
                    shortcuts=shortcuts._replace(compiled=compiles and savings[path] > 0),
                    scoring=sweep_data.scoring,
                )
                for path in paths
            ]
            members = max(max(path.members) if isinstance(path, EnsemblePath) else 1 for path in paths)
            group.fits.append(_Fit(paths, sum(path_seconds(path, limits, tests) for path in paths) * members, members))
        group.fits.sort(key=lambda fit: fit.is_ensemble)
        yield group


def _chunks(fits: list[_Fit], size: float, shares_fold: bool, row_bytes: int) -> list[list[_Fit]]:
    """Runs of about `size` seconds. Ensembles join single models only to share a costly fold, and only short ones.

    Each configuration holds `row_bytes` until its last fold is done.
    """
    chunks: list[list[_Fit]] = [[]]
    filled = held = 0.0
    for fit in fits:
        is_mixed = bool(chunks[-1]) and fit.is_ensemble and not chunks[-1][0].is_ensemble
        if filled >= size or held >= _MAX_POOLED_BYTES or (is_mixed and not (shares_fold and fit.seconds < size)):
            chunks.append([])
            filled = held = 0.0
        chunks[-1].append(fit)
        filled += fit.seconds
        if row_bytes:
            held += row_bytes * sum(len(path.ids) for path in fit.paths)
            require_memory(int(4 * held), "The scores of one fit, over all its folds,", _FEWER_SCORES)
    return chunks


def _jobs(group: _Group, target: float, sweep_data: SweepData, workers: int, fills_workers: bool) -> Iterator[Job]:
    protocol = sweep_data.protocol
    # A costly decomposition may not stay cached, so making it should be a small part of each task.
    shares_fold = group.setup_seconds > _COSTLY_SECONDS and (fills_workers or group.bagged)
    row_bytes = 4 * sweep_data.test_images * len(sweep_data.faces.people) * (sweep_data.scoring == "raw")
    size = max(target, 4 * group.setup_seconds * shares_fold)
    if len(group.seeds) * protocol.n_folds >= _FOLDS_A_WORKER * workers:
        size = max(size, _LONGEST_SECONDS)
    chunks = _chunks(group.fits, size, shares_fold, row_bytes)
    for chunk in chunks:
        paths = [path for fit in chunk for path in fit.paths]
        members = max(fit.members for fit in chunk)
        seconds = sum(fit.seconds for fit in chunk) + group.bag_seconds * members
        ranges: list[range | None] = [None]
        is_long = seconds > 4 * max(_LONGEST_SECONDS, group.fold_seconds)
        if chunk[0].is_ensemble and members > 1 and (is_long or (not fills_workers and seconds > target)):
            score_bytes = 8 * len(paths) * len(sweep_data.faces.people) * sweep_data.test_images / protocol.n_folds
            step = max(1, int(min(members * target / seconds, members / workers, _MAX_SCORE_BYTES / score_bytes)))
            ranges = [range(start, min(start + step, members)) for start in range(0, members, step)]
        share = group.fold_seconds / len(chunks)
        for seed in group.seeds:
            yield Job(
                group.fold_key._replace(seed=seed),
                paths,
                protocol,
                (seconds + share) / len(ranges),
                ranges,
                share * protocol.n_folds,
                keeps_folds=group.is_revisited or len(chunks) * len(ranges) > 1,
            )
