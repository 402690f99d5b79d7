"""Which images a trial trains and is tested on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from facecore.arrays import Array, Integers
from facecore.errors import InputError
from facecore.evaluation.splits import Split, fold_numbers, split

# Fixed, and apart from the usual split seeds: every sweep on a data set locks the same images away.
_HOLDOUT_SEED = 2**32


@dataclass(frozen=True, eq=False)
class SplitProtocol:
    """Repeated splits, k-fold, leave-one-out or a fixed test set, after any holdout is set aside.

    A trial covers every fold of its seed. Its predictions are those of the folds, end to end.
    """

    person: Integers
    train: float = 0.7
    folds: int | Literal["loo"] | None = None
    holdout: float = 0.0
    is_test: Array | None = None

    @cached_property
    def holdout_split(self) -> Split:
        """The images open to the search (`train`), and the holdout (`test`)."""
        everything = np.arange(len(self.person))
        if not self.holdout:
            return Split(everything, everything[:0])
        if self.is_test is not None:
            raise InputError("data.holdout cannot be used with a fixed test set. Remove one of them.")
        holdout_split = split(self.person, 1 - self.holdout, _HOLDOUT_SEED)
        if np.bincount(self.person[holdout_split.train]).min() < 2:
            raise InputError(
                f"data.holdout = {self.holdout} leaves some people a single image to search on. "
                "Lower it, or drop those people with data.min_images."
            )
        return holdout_split

    @property
    def is_seeded(self) -> bool:
        """Whether the split depends on the seed."""
        return self.is_test is None and self.folds != "loo"

    @cached_property
    def n_folds(self) -> int:
        images = len(self.holdout_split.train)
        if self.folds is not None and self.is_test is not None:
            raise InputError("data.folds cannot be used with a fixed test set. Remove one of them.")
        if isinstance(self.folds, int) and self.folds > images:
            raise InputError(f'data.folds = {self.folds} exceeds the {images} images. Lower it, or use "loo".')
        return images if self.folds == "loo" else self.folds or 1

    def split(self, seed: int, fold: int = 0) -> Split:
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
            counts = np.bincount(self.person[self.split(0).train])
            return int(counts.sum()), int(counts.min())
        counts = np.bincount(self.person[self.holdout_split.train])
        total, fewest = (int(n + (-n // self.n_folds)) for n in (counts.sum(), counts.min()))
        return total, fewest

    def describe(self) -> str:
        if self.is_test is not None:
            return "a fixed test set"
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
