"""Which images a trial trains and is tested on."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from facecore.arrays import Array, Integers
from facecore.data.dataset import TEST, TRAIN, Dataset
from facecore.errors import InputError
from facecore.evaluation.splits import Split, draw_holdout, fold_numbers, split


@dataclass(frozen=True, eq=False)
class SplitProtocol:
    """Repeated splits, k-fold or leave-one-out after any holdout is set aside; or the splits that the data gives.

    A trial covers every fold of its seed. Its predictions are those of the folds, end to end.
    """

    person: Integers
    train: float = 0.7
    folds: int | Literal["loo"] | None = None
    holdout: float = 0.0  # the share by which `of` drew `held_out`
    is_test: Array | None = None
    held_out: Integers | None = None
    published: Array | None = None  # as `Dataset.splits`

    @classmethod
    def of(cls, faces: Dataset, options: Mapping[str, Any], held_out: Integers | None = None) -> "SplitProtocol":
        """The protocol that `options` (train, folds, holdout) ask for. `held_out` is a holdout drawn earlier."""
        train, folds, holdout = options.get("train", 0.7), options.get("folds"), options.get("holdout", 0.0)
        if holdout and held_out is None:
            spared = int(train) + 1 if folds is None and train >= 1 else 2
            held_out = draw_holdout(faces.values, faces.codes, holdout, spared)
        held_out = None if held_out is None else np.asarray(held_out, np.intp)
        return cls(faces.codes, train, folds, holdout, faces.is_test, held_out, faces.splits)

    @property
    def given(self) -> str:
        """What the data fixes in place of a random split, in words; empty if nothing."""
        if self.published is not None:
            return "published splits"
        return "" if self.is_test is None else "a fixed test set"

    @cached_property
    def holdout_split(self) -> Split:
        """The images open to the search (`train`), and the holdout (`test`)."""
        everything = np.arange(len(self.person))
        if self.held_out is None:
            return Split(everything, everything[:0])
        if self.given:
            raise InputError(f"data.holdout cannot be used with {self.given}. Remove one of them.")
        if not len(self.held_out):
            raise InputError(
                f"data.holdout = {self.holdout} holds out no image, as each person keeps enough to train and "
                "test on. Raise it, lower data.train, or leave it out."
            )
        return Split(np.setdiff1d(everything, self.held_out), self.held_out)

    @property
    def is_seeded(self) -> bool:
        """Whether the split depends on the seed."""
        return self.is_test is None and self.folds != "loo"

    @cached_property
    def n_folds(self) -> int:
        """The fits that a trial takes."""
        images = len(self.holdout_split.train)
        if self.folds is not None and self.given:
            raise InputError(f"data.folds cannot be used with {self.given}. Remove one of them.")
        if isinstance(self.folds, int) and self.folds > images:
            raise InputError(f'data.folds = {self.folds} exceeds the {images} images. Lower it, or use "loo".')
        return images if self.folds == "loo" else self.folds or 1

    def split(self, seed: int, fold: int = 0) -> Split:
        """The images that one fit trains on and is tested on."""
        if self.published is not None:
            if seed >= (count := len(self.published)):
                raise InputError(
                    f"data.splits holds {count} splits, so there is no seed {seed}. Set split_seed=0:{count - 1}."
                )
            return Split(np.flatnonzero(self.published[seed] == TRAIN), np.flatnonzero(self.published[seed] == TEST))
        if self.is_test is not None:
            return Split(np.flatnonzero(~self.is_test), np.flatnonzero(self.is_test))
        images = self.holdout_split.train
        if self.folds is None:
            train, test = split(self.person[images], self.train, seed)
            return Split(images[train], images[test])
        in_fold = self._fold_numbers(seed) == fold
        return Split(images[~in_fold], images[in_fold])

    def tested(self, seed: int) -> Integers:
        """The images that a trial predicts, in the order of its predictions."""
        if self.folds is None:
            return self.split(seed).test
        return self.holdout_split.train[np.argsort(self._fold_numbers(seed), kind="stable")]

    def fewest_to_train(self) -> tuple[int, int]:
        """The size of the smallest training set, and the fewest training images of one person."""
        if self.n_folds == 1:
            seeds = range(1 if self.published is None else len(self.published))
            each = [np.unique(self.person[self.split(seed).train], return_counts=True)[1] for seed in seeds]
            return min(int(counts.sum()) for counts in each), min(int(counts.min()) for counts in each)
        counts = np.bincount(self.person[self.holdout_split.train])
        total, fewest = (int(n + (-n // self.n_folds)) for n in (counts.sum(), counts.min()))
        return total, fewest

    def describe(self) -> str:
        """In a few words."""
        if self.given:
            return self.given
        if self.folds is None:
            share = f"{self.train * 100:g}%" if self.train < 1 else f"{self.train}"
            text = f"{share} of each person's images to train"
        else:
            text = "leave-one-out" if self.folds == "loo" else f"{self.folds}-fold"
        return text + (f", {self.holdout * 100:g}% held out" if self.holdout else "")

    def _fold_numbers(self, seed: int) -> Integers:
        if self.folds == "loo":
            return np.arange(self.n_folds)
        return fold_numbers(self.person[self.holdout_split.train], self.n_folds, seed)
