"""Seeded, stratified ways to divide images. None depends on what the people are called."""

import hashlib
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from facecore.arrays import Array, Integers
from facecore.data import Dataset
from facecore.errors import InputError


class Split(NamedTuple):
    """The indices of the training images and of the test images."""

    train: Integers
    test: Integers


def rank_within_person(person: Integers, keys: Array) -> Integers:
    """Each image's place among the images of its person, in the order of `keys`."""
    order = np.lexsort((keys, person))
    counts = np.bincount(person)
    rank = np.empty(len(person), np.intp)
    rank[order] = np.arange(len(person)) - np.repeat(np.cumsum(counts) - counts, counts)
    return rank


def split(y: ArrayLike, train: float = 0.7, seed: int = 0) -> Split:
    """Give a share (below 1) or a count of each person's images to training, and the rest to testing.

    A share is rounded to the nearest count that leaves an image on each side.
    """
    people, person, counts = np.unique(np.asarray(y), return_inverse=True, return_counts=True)
    if 0 < train < 1:
        wanted = np.clip(np.floor(train * counts + 0.5 + 1e-9), 1, np.maximum(counts - 1, 1))
    elif train >= 1 and isinstance(train, int | np.integer):
        wanted = np.full(len(counts), train)
    else:
        raise InputError(f"train = {train} is not allowed. Give a share between 0 and 1, or a whole number of images.")
    if (short := counts <= wanted).any():
        names = ", ".join(map(str, people[short][:5]))
        raise InputError(
            f"train = {train} leaves no test image for {short.sum()} of {len(people)} people ({names}): "
            f"the fewest images of one person are {counts.min()}. "
            "Lower data.train, or drop those people with data.min_images."
        )
    rank = rank_within_person(person, np.random.default_rng(seed).random(len(person)))
    is_train = rank < wanted[person]
    return Split(np.flatnonzero(is_train), np.flatnonzero(~is_train))


def shuffled_people(person: Integers, seed: int) -> Integers:
    """The distinct people in a random order, which is independent of the seed's split of the images."""
    people, first = np.unique(person, return_index=True)
    return np.random.default_rng([seed, 2**32]).permutation(people[np.argsort(first)])


def draw_holdout(values: Array, person: Integers, share: float, spared: int) -> Integers:
    """The images whose own pixels hash below `share`, so that adding or removing others does not redraw them.

    Each person keeps at least `spared` images out of the holdout.
    """
    digests = b"".join(hashlib.sha256(row.astype("<f4").data).digest()[:4] for row in values)
    draws = np.frombuffer(digests, "<u4") / 2**32
    return np.flatnonzero((draws < share) & (rank_within_person(person, -draws) >= spared))


def regardless_of_column_order(faces: Dataset) -> Array:
    """A row for each sample that stays the same when a table of plain vectors has its columns reordered."""
    if faces.image_shape:
        return faces.values
    rows = np.sort(faces.values + 0, axis=1)  # -0.0 becomes 0.0, or the two would keep their order
    if len({row.tobytes() for row in rows}) > 0.9 * len(rows):
        return rows
    # Once sorted, rows of bits or ranks are alike, and would be held out together.
    return faces.values[:, np.argsort(faces.feature_names)] if faces.feature_names else faces.values


def fold_numbers(y: ArrayLike, folds: int, seed: int = 0) -> Integers:
    """Deal the images out to `folds` folds, person by person, so that all folds are alike."""
    _, first, person = np.unique(np.asarray(y), return_index=True, return_inverse=True)
    order = np.lexsort((np.random.default_rng(seed).random(len(person)), first[person]))
    numbers = np.empty(len(person), np.intp)
    numbers[order] = np.arange(len(person)) % folds
    return numbers
