"""Choose among the ways in which a source could give its labels.

The pixels can refuse a reading and rank the others, but never pick one: images also look alike by pose or light.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from facecore.arrays import Array, Integers
from facecore.data.choice.evidence import Agreement, LookAlikes
from facecore.data.choice.questions import Choice, Question
from facecore.data.dataset import Dataset
from facecore.errors import InputError


class Reading(NamedTuple):
    """A label for each image, where they come from in words, and the options that select them."""

    labels: Array
    origin: str
    choice: Choice


def grouping(labels: Array) -> bytes:
    """Equal for labellings that differ only in what they call the people."""
    _, first, codes = np.unique(labels.astype(str), return_index=True, return_inverse=True)
    return first[codes].tobytes()


def could_be_people(labels: Array) -> bool:
    """Not a constant, a running number or a list of file names."""
    return 1 < len(set(labels.tolist())) < 0.9 * len(labels)


def groups_rows(numbers: Array) -> bool:
    """Whether a column among the samples' own looks like labels: whole numbers, each of which recurs."""
    counts = np.unique(numbers, return_counts=True)[1]
    return len(counts) > 1 and counts.min() > 1 and bool(np.isfinite(numbers).all()) and not (numbers % 1).any()


def choose(
    data: Dataset,
    guess: Reading | None,
    rivals: Callable[[], Iterable[Reading]],
    *,
    customary: bool = False,
    long_shots: Callable[[], Iterable[Reading]] = tuple,
    otherwise: str = "",
) -> Reading:
    """The reading that stands alone, or a `Question`.

    A `customary` guess, such as a column called "label", stands unless it is at chance and a rival does far better.
    Any other falls to a rival that the pixels support too. Without a guess, the only rival becomes the guess.
    `long_shots` are never taken, but can cast doubt on that one.
    """
    looks = LookAlikes(data)
    agreement = looks.agreement
    if guess and customary and agreement(guess.labels).kappa >= 0.25:
        return guess
    split = b"" if data.is_test is None else grouping(data.is_test)
    found: dict[bytes, Reading] = {}
    for reading in rivals():
        if could_be_people(reading.labels) and (key := grouping(reading.labels)) != split:
            found.setdefault(key, reading)
    lone = guess is None and len(found) == 1
    guess = next(iter(found.values())) if lone else guess
    extra = {grouping(reading.labels): reading for reading in long_shots()} if lone or not guess else {}
    scores = {key: agreement(reading.labels) for key, reading in (extra | found).items()}
    if guess:
        own = grouping(guess.labels)
        found.setdefault(own, guess)
        scores[own] = agreement(guess.labels)
    best = max((scores[key].score for key in found), default=0)
    top = max((scores[key].score for key in extra), default=0)
    likely = [key for key in extra if key not in found and scores[key].score >= max(0.5 * top, 1.5 * best)]
    likely = [key for key in likely if not found or (scores[key].is_clear and looks.of_images)]
    likely = sorted(likely, key=lambda key: -scores[key].score)[:3]
    cause = "it is not clear who is in each image."
    if guess:
        if not likely and not any(_doubts(scores[key], scores[own], customary) for key in found.keys() - {own}):
            return guess
        cause = f"the people could come from {guess.origin}, but the pixels support another reading."
    ranked = sorted((*found, *likely), key=lambda key: -scores[key].score)
    at_chance = [key for key in ranked if not scores[key].is_clear and not (guess and key == own)]
    choices = [(extra | found)[key].choice for key in ranked if key not in at_chance[1 if best > 0.2 else 8 :]]
    raise Question(f"{data.name}: {cause}", filter(None, choices), otherwise)


def _doubts(rival: Agreement, guess: Agreement, customary: bool) -> bool:
    if customary:
        return rival.is_clear and rival.kappa > max(0.3, 4 * guess.kappa) and guess.observed < 3 * guess.chance + 1e-9
    return rival.is_clear and rival.kappa > guess.kappa / 3


def in_order(data: Dataset, each: int | Sequence[int] | Array) -> Integers:
    """People 1, 2, 3... with `each` images in a row. A test set holds the same people, in equal shares."""
    is_test = np.zeros(len(data.values), bool) if data.is_test is None else data.is_test
    trained, tested = int((~is_test).sum()), int(is_test.sum())
    counts = np.full(trained // int(np.sum(each)), each) if np.ndim(each) == 0 else np.asarray(each, int)
    if counts.sum() != trained or tested % len(counts):
        besides = f" and {tested:,} test images" if tested else ""
        raise InputError(f"{data.name}: data.per_person does not divide the {trained:,} images{besides}. Correct it.")
    labels, people = np.empty(len(is_test), np.int64), np.arange(1, len(counts) + 1)
    labels[~is_test], labels[is_test] = np.repeat(people, counts), np.repeat(people, tested // len(people))
    return labels


def readings_in_order(data: Dataset) -> list[Reading]:
    """Every equal number of images for each person that fits."""
    tested = 0 if data.is_test is None else int(data.is_test.sum())
    trained = len(data.values) - tested
    sizes = [each for each in range(1 if tested else 2, trained // 2 + 1) if not trained % each]
    return [
        Reading(in_order(data, each), f"their order, {each} each", {"per_person": each})
        for each in sizes
        if not tested % (trained // each)
    ]
