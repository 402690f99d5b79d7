"""The finished folds of trials that are not yet whole, so that a long cross-validation can go on after a stop."""

import shutil
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from facecore.arrays import Integers
from facecore.configuration import Configuration
from facecore.evaluation.protocol import SplitProtocol
from tracking.store.batch import Batch, StoredBatch, open_batch, save_batch
from tracking.store.files import DamagedError
from tracking.store.manifest import Manifest
from tracking.store.workspace import SweepFolder


class FoldStore:
    """A file is a batch of one seed, with the fold's number where the seed's would be. `configs` are the rows."""

    def __init__(
        self, folder: SweepFolder, manifest: Manifest, protocol: SplitProtocol, configs: Sequence[Configuration]
    ) -> None:
        self._folder, self._manifest, self._protocol, self._configs = folder.path / "folds", manifest, protocol, configs
        self._stored: dict[int, list[StoredBatch]] = defaultdict(list)  # by seed
        for path in sorted(self._folder.glob("*.npz")):
            with suppress(DamagedError):  # those folds are computed again
                stored = open_batch(path)
                is_alike = bool(stored.batch.verification) == manifest.objective.needs_scores
                if is_alike and (stored.basis, stored.mathematics) == (manifest.basis, manifest.mathematics):
                    self._stored[int(path.stem.partition("-")[2])].append(stored)

    def save(self, seed: int, folds: Sequence[tuple[int, Batch]]) -> None:
        """Keep these folds' results. A fold in which a trial failed is not kept: failures are tried again."""
        by_size = defaultdict(list)
        for fold, batch in folds:
            if all(problem.impossible for problem in batch.problems):
                by_size[len(self._tested(seed, fold))].append((fold, batch))
        for group in by_size.values():
            joined = Batch.join([_numbered(batch, fold) for fold, batch in group])
            tested = {fold: self._tested(seed, fold) for fold, _ in group}
            save_batch(self._folder / f"{time.time_ns():020}-{seed}.npz", joined, self._configs, tested, self._manifest)

    def find(self, seed: int, rows: Sequence[int]) -> dict[int, Batch]:
        """By fold: the results of earlier commands, for the folds that hold every one of these configurations."""
        wanted = {self._configs[row]: row for row in rows} if seed in self._stored else {}
        parts: dict[int, list[Batch]] = defaultdict(list)
        for stored in self._stored.get(seed, ()):
            ids, batch = np.array([wanted.get(config, -1) for config in stored.configs]), stored.batch
            for fold in np.unique(batch.seed[ids[batch.config] >= 0]).tolist():
                if np.array_equal(stored.tested[fold], self._tested(seed, fold)):
                    parts[fold].append(_part(batch, fold, ids))
        found = {fold: Batch.join(batches) for fold, batches in parts.items()}
        return {
            fold: _numbered(batch, seed)
            for fold, batch in found.items()
            if len({*batch.config.tolist(), *(problem.config for problem in batch.problems)}) == len(rows)
        }

    def clear(self) -> None:
        """Every trial is whole."""
        shutil.rmtree(self._folder, ignore_errors=True)

    def _tested(self, seed: int, fold: int) -> Integers:
        return self._protocol.split(seed, fold).test


def _numbered(batch: Batch, number: int) -> Batch:
    problems = [problem._replace(seed=number) for problem in batch.problems]
    return replace(batch, seed=np.full_like(batch.seed, number), problems=problems)


def _part(batch: Batch, fold: int, ids: Integers) -> Batch:
    """One fold of the configurations that `ids` gives a row."""
    kept = (batch.seed == fold) & (ids[batch.config] >= 0)
    cells = np.repeat(kept, batch.cell_totals)
    problems = [problem._replace(config=int(ids[problem.config])) for problem in batch.problems if problem.seed == fold]
    return replace(
        batch,
        **{name: getattr(batch, name)[kept] for name in ("seed", "predictions", "seconds", "cell_totals")},
        config=ids[batch.config[kept]].astype(np.int32),
        verification={name: column[kept] for name, column in batch.verification.items()},
        cell_numbers=batch.cell_numbers[cells],
        cell_counts=batch.cell_counts[cells],
        problems=[problem for problem in problems if problem.config >= 0],
    )
