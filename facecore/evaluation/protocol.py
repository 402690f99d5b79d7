"""Which images a trial trains and is tested on."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from facecore.arrays import Array, Integers
from facecore.data.dataset import TEST, TRAIN, Dataset
from facecore.errors import InputError
from facecore.evaluation.splits import (
    Split,
    draw_holdout,
    fold_numbers,
    regardless_of_column_order,
    shuffled_people,
    split,
)
from facecore.evaluation.verification import true_labels
from facecore.text import counted


class TrainingSize(NamedTuple):
    """What a method is fitted on, and how many images are enrolled."""

    images: int
    people: int
    fewest: int  # images of one person
    gallery: int


class RoleCounts(NamedTuple):
    """How many people have each role."""

    strangers: int
    background: int
    enrolled: int


def count_roles(people: int, strangers: float, background: float) -> RoleCounts:
    """From the shares. Raises InputError if they leave too few in one role."""
    counts = [max(1, int(share * people + 0.5)) if share else 0 for share in (strangers, background)]
    if counts[1] == 1:
        raise InputError(
            f"data.background = {background} is one of the {people} people, and learning takes two. Raise it."
        )
    if any(counts) and people - sum(counts) < 2:
        given = [
            f"data.{key} = {share}" for key, share in (("strangers", strangers), ("background", background)) if share
        ]
        raise InputError(
            f"With {' and '.join(given)}, fewer than two of the {people} people are left to enrol. Give a lower share."
        )
    return RoleCounts(counts[0], counts[1], people - sum(counts))


@dataclass(frozen=True, eq=False)
class SplitProtocol:
    """Repeated splits, k-fold or leave-one-out after any holdout is set aside; or the splits that the data gives.

    A trial covers every fold of its seed. Its predictions are those of the folds, end to end.
    Each seed may also draw people as `strangers`, who are only tested, and as `background`, who are only learnt from.
    """

    person: Integers
    train: float = 0.7
    folds: int | Literal["loo"] | None = None
    holdout: float = 0.0  # the share by which `of` drew `held_out`
    is_test: Array | None = None
    held_out: Integers | None = None
    published: Array | None = None  # as `Dataset.splits`
    strangers: float = 0.0  # shares of the people
    background: float = 0.0

    @classmethod
    def of(cls, faces: Dataset, options: Mapping[str, Any], held_out: Integers | None = None) -> "SplitProtocol":
        """The protocol that `options` (`data.train` and so on) ask for. `held_out` is a holdout drawn earlier."""
        train, folds, holdout = options.get("train", 0.7), options.get("folds"), options.get("holdout", 0.0)
        if holdout and held_out is None:
            spared = int(train) + 1 if folds is None and train >= 1 else 2
            held_out = draw_holdout(regardless_of_column_order(faces), faces.codes, holdout, spared)
        held_out = None if held_out is None else np.asarray(held_out, np.intp)
        shares = options.get("strangers", 0.0), options.get("background", 0.0)
        return cls(faces.codes, train, folds, holdout, faces.is_test, held_out, faces.splits, *shares)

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
        return (self.is_test is None and self.folds != "loo") or bool(self.strangers or self.background)

    @cached_property
    def n_folds(self) -> int:
        """The fits that a trial takes."""
        images = len(self.holdout_split.train)
        if self.folds is not None and self.given:
            raise InputError(f"data.folds cannot be used with {self.given}. Remove one of them.")
        if self.background and self.folds:
            if self.folds == "loo":
                raise InputError('data.folds = "loo" cannot be used with data.background. Give a number of folds.')
            images = int(
                self._smallest(self._role_counts.enrolled, np.bincount(self.person[self.holdout_split.train])).sum()
            )
        if isinstance(self.folds, int) and self.folds > images:
            raise InputError(
                f"data.folds = {self.folds} exceeds the {images} images. Lower it"
                + (', or use "loo".', ".")[bool(self.background)]
            )
        return images if self.folds == "loo" else self.folds or 1

    def split(self, seed: int, fold: int = 0) -> Split:
        """The images that one fit trains on, or with a background enrols, and those that it is tested on."""
        by_image = self._split_images(seed, fold)
        if self.strangers and self.folds is None:  # nobody trains on their images, so all can be tested
            unused = by_image.train[np.isin(self.person[by_image.train], self._drawn(seed)[0])]
            by_image = Split(by_image.train, np.union1d(by_image.test, unused))
        return self.with_roles(by_image, seed)

    def with_roles(self, images: Split, seed: int) -> Split:
        """Without this seed's strangers on the training side, and without its background on either."""
        if not (self.strangers or self.background):
            return images
        (train, test), (strangers, background) = images, self._drawn(seed)
        train = train[~np.isin(self.person[train], np.r_[strangers, background])]
        return Split(train, test[~np.isin(self.person[test], background)])

    def background_images(self, seed: int) -> Integers | None:
        """The images that the subspace is learnt on, if those are not the enrolled ones."""
        if not self.background:
            return None
        images = self._split_images(seed).train if self.given else self.holdout_split.train
        return images[np.isin(self.person[images], self._drawn(seed)[1])]

    def strangers_of(self, seed: int) -> Integers:
        """The people whom a trial tests but never enrols."""
        if not self.given:
            return np.sort(self._drawn(seed)[0])
        train, test = self.split(seed)
        if not np.isin(self.person[test], self.person[train]).any():
            raise InputError(
                f"Seed {seed} enrols nobody who has a test image. Lower data.strangers or data.background."
            )
        return np.setdiff1d(self.person[test], self.person[train])

    def truth(self, seed: int, images: Integers) -> Integers:
        """The labels of some test images, with STRANGER for those of this seed's strangers."""
        return true_labels(self.person[images], self.strangers_of(seed).tolist())

    def _split_images(self, seed: int, fold: int = 0) -> Split:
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
        images, numbers = self._fold_numbers(seed)
        in_fold = numbers == fold
        return Split(images[~in_fold], images[in_fold])

    def tested(self, seed: int) -> Integers:
        """The images that a trial predicts, in the order of its predictions."""
        if self.folds is None:
            return self.split(seed).test
        images, numbers = self._fold_numbers(seed)
        return images[np.argsort(numbers, kind="stable")]

    @cached_property
    def smallest(self) -> TrainingSize:
        """Bounds that hold for the training set of every seed and fold."""
        everything = np.bincount(self.person[self.holdout_split.train])
        if self.n_folds == 1:
            seeds = range(1 if self.published is None else len(self.published))
            trained = [np.bincount(self.person[self._split_images(seed).train]) for seed in seeds]
        else:
            trained = [everything]
        people = (
            min(int(np.count_nonzero(counts)) for counts in trained)
            - self._role_counts.strangers
            - self._role_counts.background
        )
        enrolled = self._fewest([self._smallest(people, counts) for counts in trained], self.n_folds)
        if not self.background:
            return TrainingSize(enrolled[0], people, enrolled[1], enrolled[0])
        learnt = [
            self._smallest(self._role_counts.background, counts) for counts in (trained if self.given else [everything])
        ]
        images, fewest = self._fewest(learnt, 1)
        return TrainingSize(images, self._role_counts.background, fewest, enrolled[0])

    def describe(self) -> str:
        """In a few words."""
        if self.given:
            text = self.given
        elif self.folds is None:
            share = f"{self.train * 100:g}%" if self.train < 1 else f"{self.train}"
            text = f"{share} of each person's images to train"
        else:
            text = "leave-one-out" if self.folds == "loo" else f"{self.folds}-fold"
        text += f", {counted(self._role_counts.strangers, 'person', 'people')} as strangers" if self.strangers else ""
        text += f", the subspace learnt on {self._role_counts.background:,} other people" if self.background else ""
        return text + (f", {self.holdout * 100:g}% held out" if self.holdout else "")

    @cached_property
    def _role_counts(self) -> RoleCounts:
        return count_roles(len(np.unique(self._candidates(0))), self.strangers, self.background)

    def _candidates(self, seed: int) -> Integers:
        """The person of each image that may be trained on."""
        return self.person[self._split_images(seed).train] if self.given else self.person

    def _drawn(self, seed: int) -> tuple[Integers, Integers]:
        """This seed's strangers and its background people."""
        if not (self.strangers or self.background):
            return self.person[:0], self.person[:0]
        people = shuffled_people(self._candidates(seed), seed)
        return people[: self._role_counts.strangers], people[len(people) - self._role_counts.background :]

    def _fold_numbers(self, seed: int) -> tuple[Integers, Integers]:
        """The images that are dealt out, and the fold of each."""
        images = self.with_roles(Split(*[self.holdout_split.train] * 2), seed).test
        if self.folds == "loo":
            return images, np.arange(self.n_folds)
        return images, fold_numbers(self.person[images], self.n_folds, seed)

    @staticmethod
    def _smallest(people: int, counts: Integers) -> Integers:
        return np.sort(counts[counts > 0])[:people]

    def _fewest(self, counts: list[Integers], folds: int) -> tuple[int, int]:
        """The fewest training images in all and of one person, once a fold is taken out."""
        total, fewest = (min(int(measure(each)) for each in counts) for measure in (np.sum, np.min))
        if folds == 1:
            return total, fewest
        # Strangers are dealt out among the others, who may then fill a fold less evenly.
        lost = -(-total // folds) if not self.strangers or self.folds == "loo" else int((-(-counts[0] // folds)).sum())
        return total - lost, fewest + (-fewest // folds)
