"""The missing trials, grouped by what they share and cut into jobs of about half a second at most."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

import numpy as np

from facecore.arrays import Array, Integers
from facecore.configuration import Configuration
from facecore.evaluation.paths import EnsemblePath, FitPath, find_paths
from facecore.features import FeatureKey
from facecore.methods import method_of
from sweeps.execution.cost import bag_seconds, fold_seconds, path_seconds
from sweeps.execution.job import Job
from sweeps.execution.sweep_data import SweepData
from sweeps.execution.worker import FoldKey

_LONGEST_SECONDS, _SHORTEST_SECONDS = 0.5, 0.04
# Enough that the cores end together, and that logging has configurations to begin with early.
_TASKS_A_WORKER = 48
_COSTLY_SECONDS = 0.1
_MAX_SCORE_BYTES = 32e6


class _Fit(NamedTuple):
    paths: list[FitPath | EnsemblePath]
    seconds: float  # of all its members
    members: int


@dataclass
class _Group:
    """Paths that the same seeds lack, and that share a fold."""

    fold_key: FoldKey
    bagged: bool
    seeds: list[int]
    fold_seconds: float
    bag_seconds: float
    fits: list[_Fit] = field(default_factory=list)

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
) -> list[Job]:
    """`missing` is (rows, seeds). A configuration's seeds are adjacent, so that it can be logged early."""
    groups = list(_groups(configs, rows, missing, seeds, sweep_data))
    total = sum(group.seconds for group in groups) * sweep_data.protocol.n_folds
    target = float(np.clip(total / (_TASKS_A_WORKER * workers), _SHORTEST_SECONDS, _LONGEST_SECONDS))
    return [job for group in groups for job in _jobs(group, target, sweep_data, workers)]


def _groups(
    configs: Sequence[Configuration], rows: Integers, missing: Array, seeds: Integers, sweep_data: SweepData
) -> Iterator[_Group]:
    by_key = defaultdict(list)
    patterns = np.ascontiguousarray(missing).view(f"S{missing.shape[1]}")[:, 0].tolist()
    for row, pattern in zip(rows.tolist(), patterns, strict=True):
        if pattern:
            config = configs[row]
            uses_pca = method_of(config).uses_pca(config)
            by_key[
                FeatureKey.of(config), config.scale, uses_pca, config.get("bagging", False), config.is_ensemble, pattern
            ].append(row)
    tests = -(-sweep_data.test_images // sweep_data.protocol.n_folds)
    for (features, scale, uses_pca, bagged, _, pattern), group_rows in sorted(
        by_key.items(), key=lambda item: repr(item[0])
    ):
        limits, lacking = sweep_data.limits(features), seeds[np.flatnonzero(np.frombuffer(pattern, bool))].tolist()
        fold_key = FoldKey(features, scale, uses_pca, seed=0, fold=0)
        group = _Group(
            fold_key, bagged, lacking, fold_seconds(limits, tests, uses_pca), bagged * bag_seconds(limits, tests)
        )
        for _, sharing in groupby(find_paths(configs, group_rows), lambda path: path.fit):
            paths = list(sharing)
            members = max(max(path.members) if isinstance(path, EnsemblePath) else 1 for path in paths)
            group.fits.append(_Fit(paths, sum(path_seconds(path, limits, tests) for path in paths) * members, members))
        yield group


def _jobs(group: _Group, target: float, sweep_data: SweepData, workers: int) -> Iterator[Job]:
    protocol = sweep_data.protocol
    # A costly decomposition may not stay cached, so making it should be a small part of each task.
    setup = group.setup_seconds
    fills_workers = len(group.seeds) * protocol.n_folds >= workers
    size = max(target, 3 * setup if setup > _COSTLY_SECONDS and (fills_workers or group.bagged) else 0)
    chunks: list[list[_Fit]] = [[]]
    filled = 0.0
    for fit in group.fits:
        if filled >= size:
            chunks.append([])
            filled = 0.0
        chunks[-1].append(fit)
        filled += fit.seconds
    for chunk in chunks:
        paths = [path for fit in chunk for path in fit.paths]
        members = max(fit.members for fit in chunk)
        seconds = sum(fit.seconds for fit in chunk) + group.bag_seconds * members
        ranges: list[range | None] = [None]
        is_long = seconds > 4 * max(_LONGEST_SECONDS, group.fold_seconds)
        if members > 1 and (is_long or (not fills_workers and seconds > target)):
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
            )
