"""Trials in columns, as workers return them and as they are stored."""

import io
import json
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facecore.arrays import Array, Integers
from facecore.configuration import Configuration
from facecore.evaluation.confusion import SparseConfusion
from facecore.evaluation.verification import Verification, join_columns, stack_padded
from tracking.store.configurations import decode, encode
from tracking.store.files import FORMAT_VERSION, DamagedError, in_current_format, read_bytes, replacing
from tracking.store.manifest import Manifest

_COLUMNS = ("config", "seed", "predictions", "seconds", "cell_totals", "cell_numbers", "cell_counts")
_VERIFICATION = "verification."

Versions = frozenset[tuple[str, str]]


class TrialError(NamedTuple):
    """A trial without predictions."""

    config: int
    seed: int
    impossible: bool  # if not, it failed, and will be tried again
    cause: str
    traceback: str = ""


@dataclass(frozen=True)
class Batch:
    """Trials as columns. A worker packs one for each task, and the writer joins them into a file."""

    config: Integers  # (trials,) places in a list of configurations
    seed: Integers
    predictions: Integers  # (trials, test images), padded if some seeds test fewer
    seconds: Array  # (trials, 2) to fit and to predict
    cell_totals: Integers  # (trials,) how many of the cells below are each trial's; 0 unless it is an ensemble
    cell_numbers: Integers  # the confusion matrices before the vote, end to end
    cell_counts: Integers
    problems: list[TrialError] = field(default_factory=list)
    versions: Versions = frozenset()  # of the libraries that computed it
    verification: Verification = field(default_factory=dict)  # only if the objective needs scores

    @classmethod
    def of(
        cls,
        config: Integers,
        seed: int,
        predictions: Integers,
        seconds: Array,
        people: int,
        cells: Sequence[SparseConfusion] = (),
        verification: Verification | None = None,
    ) -> "Batch":
        """The trials of one seed, in the smallest types that hold them."""
        nothing = [np.empty(0, np.intp)]
        return cls(
            config.astype(np.int32),
            np.full(len(config), seed, np.int32),
            predictions.astype(np.min_scalar_type(people)),
            seconds.astype(np.float32),
            np.array([len(confusion.numbers) for confusion in cells] or np.zeros(len(config)), np.int32),
            np.concatenate([confusion.numbers for confusion in cells] or nothing).astype(np.min_scalar_type(people**2)),
            _narrowed(np.concatenate([confusion.counts for confusion in cells] or nothing)),
            verification=verification or {},
        )

    @classmethod
    def of_problems(cls, problems: list[TrialError]) -> "Batch":
        """Trials without predictions."""
        return replace(cls.of(np.empty(0, int), 0, np.empty((0, 0), int), np.empty((0, 2)), 1), problems=problems)

    @classmethod
    def join(cls, batches: Sequence["Batch"]) -> "Batch":
        """All the trials of the batches, in order."""
        filled = [batch for batch in batches if len(batch.config)] or batches[:1]
        columns = {name: stack_padded([getattr(batch, name) for batch in filled]) for name in _COLUMNS}
        problems = [problem for batch in batches for problem in batch.problems]
        versions: Versions = frozenset().union(*(batch.versions for batch in batches))
        verification = join_columns(batch.verification for batch in filled)
        return cls(**columns, problems=problems, versions=versions, verification=verification)

    def answers(self, chosen: Array, images: int) -> tuple[Integers, Verification]:
        """The predictions and the verification columns of some trials of one seed, without their padding."""
        verification = {
            name: column[chosen, :images] if column.ndim > 1 else column[chosen]
            for name, column in self.verification.items()
        }
        return self.predictions[chosen, :images], verification

    def member_confusions(self) -> dict[int, SparseConfusion]:
        """By row, for the rows that have one."""
        ends = np.cumsum(self.cell_totals).tolist()
        return {
            row: SparseConfusion(self.cell_numbers[part], self.cell_counts[part])
            for row in np.flatnonzero(self.cell_totals).tolist()
            for part in [slice(ends[row - 1] if row else 0, ends[row])]
        }


def _narrowed(values: Integers) -> Integers:
    return values.astype(np.min_scalar_type(values.max(initial=0)))


class StoredBatch(NamedTuple):
    """A batch file explains itself: its own configurations, and the images that each seed tested."""

    batch: Batch
    configs: list[Configuration]
    tested: dict[int, Integers]
    basis: str  # the data and protocol that it was computed on
    mathematics: int
    strangers: dict[str, list[int]]  # as in the manifest


def save_batch(
    path: Path, batch: Batch, configs: Sequence[Configuration], tested: Mapping[int, Integers], manifest: Manifest
) -> None:
    """An .npz file, whose checksums reveal damage."""
    used = np.flatnonzero(np.bincount(np.r_[batch.config, [problem.config for problem in batch.problems]].astype(int)))
    local = np.zeros(used[-1] + 1, np.int32)
    local[used] = np.arange(len(used))
    seeds = np.unique(batch.seed).tolist()
    header = {
        "format": FORMAT_VERSION,
        "basis": manifest.basis,
        "mathematics": manifest.mathematics,
        "versions": sorted(batch.versions),
        "configs": encode(configs[number] for number in used.tolist()),
        "seeds": seeds,
        "strangers": {str(seed): manifest.strangers.get(str(seed), []) for seed in seeds},
        "problems": [problem._replace(config=int(local[problem.config])) for problem in batch.problems],
    }
    arrays = {name: getattr(batch, name) for name in _COLUMNS} | {"config": local[batch.config]}
    arrays |= {_VERIFICATION + name: column for name, column in batch.verification.items()}
    arrays["tested"] = stack_padded([tested[seed][None].astype(np.int32) for seed in seeds] or [np.empty(0)], -1)
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with replacing(path) as stream:
        np.savez(stream, allow_pickle=False, **arrays)


def open_batch(path: Path) -> StoredBatch:
    """Raises DamagedError only for what was read and fails its checksums, never for a read that fails."""
    content = read_bytes(path)
    try:
        with np.load(io.BytesIO(content)) as stored:
            if stored.zip.testzip() is not None:  # NumPy stops reading before a checksum if a shape has shrunk
                raise zipfile.BadZipFile
            arrays = dict(stored)
            header = json.loads(arrays["header"].tobytes())
            columns = (
                {name: arrays[name] for name in (*_COLUMNS, "tested")} if header["format"] <= FORMAT_VERSION else {}
            )
    except MemoryError:
        raise
    except Exception as error:  # a damaged archive raises many kinds
        raise DamagedError(f"{path} is damaged.") from error
    header = in_current_format(header["format"], header, path)
    tested = {seed: images[images >= 0] for seed, images in zip(header["seeds"], columns.pop("tested"), strict=True)}
    verification = {name.removeprefix(_VERIFICATION): arrays[name] for name in arrays if name.startswith(_VERIFICATION)}
    problems = [TrialError(*problem) for problem in header["problems"]]
    versions = frozenset(map(tuple, header["versions"] or ()))
    batch = Batch(**columns, problems=problems, versions=versions, verification=verification)
    made_on = header["basis"], header["mathematics"], header.get("strangers", {})
    return StoredBatch(batch, decode(header["configs"]), tested, *made_on)
