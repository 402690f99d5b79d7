"""Verification: every test image is scored against every enrolled person, and a threshold accepts some of the pairs.

A pair is genuine if the image shows that person, and otherwise an impostor pair. A trial has too many pairs to store,
so `summarise_scores` keeps a few numbers for each image, from which every false accept rate can be read.
"""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from facecore.arrays import Array, Floats, Integers
from facecore.evaluation.splits import Split
from facecore.matching.class_index import index_classes

STRANGER = -1
"""The true label of a test image whose person is not enrolled."""
NO_PAIR = -np.inf
"""The score against a person who is not enrolled."""

Verification = dict[str, Array]
"""Columns with a row for each trial:

- `eer` (trials,): the equal error rate;
- `impostors` (trials,): how many impostor pairs there are;
- `outscored` (trials, images): how many of those score at least as high as the image's genuine pair;
- `errors` (trials, images): what the image adds to the equal error rate, to first order;
- `alarms` (trials, images), empty without strangers: how many strangers' answers score at least as high as its own.

One fold of a longer trial has only `scores` (trials, images, people), until all its folds can be pooled.
"""

_SCORES_AT_ONCE = 2**17  # they should stay in the processor's cache


class Roles(NamedTuple):
    """Who is enrolled in one fold, and whom its test images show."""

    enrolled: Integers  # their labels, in the order in which matchers number them
    truth: Integers  # of the test images; STRANGER for a person who is not enrolled
    people: int  # in the whole data set

    @classmethod
    def of(cls, labels: Integers, split: Split) -> "Roles":
        """`labels` are those of all the images."""
        enrolled, truth = index_classes(labels[split.train])[2], labels[split.test].astype(np.intp)
        return cls(enrolled, np.where(np.isin(truth, enrolled), truth, STRANGER), int(labels.max()) + 1)


def true_labels(labels: Integers, strangers: Sequence[int]) -> Integers:
    """The labels of test images, with STRANGER for these people."""
    return np.where(np.isin(labels, strangers), STRANGER, labels.astype(np.int32)) if strangers else labels


def keep_scores(
    scoring: str, matrices: Iterable[Floats], rows: Integers, predictions: Integers, roles: Roles
) -> Verification:
    """Trial i has the scores of matrix `rows[i]`, and `predictions[i]`, both by the matcher's numbers of the people."""
    if scoring == "raw":
        scores = np.full((rows.max() + 1, len(roles.truth), roles.people), NO_PAIR, np.float32)
        for by_label, matrix in zip(scores, matrices, strict=True):
            by_label[:, roles.enrolled] = matrix
        return {"scores": scores[rows]}
    numbers = np.full(roles.people + 1, STRANGER)
    numbers[roles.enrolled] = np.arange(len(roles.enrolled))
    matrices, step = iter(matrices), max(1, _SCORES_AT_ONCE // (len(roles.truth) * len(roles.enrolled)))
    parts, blocks = [], rows // step
    for block in range(blocks.max() + 1):
        scores, chosen = np.array(list(islice(matrices, step))), blocks == block
        parts.append(summarise_scores(scores, numbers[roles.truth], predictions[chosen], rows[chosen] % step))
    places = np.argsort(np.argsort(blocks, kind="stable"))
    return {name: column[places] for name, column in join_columns(parts).items()}


def summarise_scores(scores: Floats, truth: Integers, predictions: Integers, rows: Integers) -> Verification:
    """Trial i has the scores `scores[rows[i]]` (images, people), and `predictions[i]`. It overwrites `scores`."""
    alarms = _alarms(scores, truth, predictions, rows)
    known = np.flatnonzero(truth != STRANGER)
    genuine = scores[:, known, truth[known]]
    scores[:, known, truth[known]] = NO_PAIR
    count = np.min_scalar_type(scores.shape[2])  # small integers add several times as fast
    pairs = (scores[0] != NO_PAIR).sum(axis=1, dtype=count)  # of each image
    total = int(pairs.sum())
    impostors = np.sort(scores.reshape(len(scores), -1))[:, -total:]
    outscored = np.zeros(scores.shape[:2], np.min_scalar_type(total))
    outscored[:, known] = [total - row.searchsorted(its) for row, its in zip(impostors, genuine, strict=True)]
    far = outscored[:, known] / total
    eer = _equal_error_rate(genuine, impostors, far)

    # The threshold moves until both rates agree, so each counts by the slope of the ROC curve there.
    rate = eer[:, None]
    slope = (np.abs(far - rate) < rate / 2).mean(axis=1, keepdims=True) / rate.clip(min=1e-12)
    threshold = impostors[np.arange(len(scores)), (total - 1 - (eer * total).astype(int)).clip(min=0)]
    accepted = (scores > threshold[:, None, None]).sum(axis=2, dtype=count)
    errors = (accepted - accepted.sum(axis=1, keepdims=True) / total * pairs) * (slope * len(known) / total)
    rejected = far > rate
    errors[:, known] += rejected - rejected.mean(axis=1, keepdims=True) + rate * (1 + slope)
    errors /= 1 + slope
    columns = {"eer": eer, "impostors": np.full(len(eer), total), "outscored": outscored, "errors": errors.astype("f2")}
    return {name: column[rows] for name, column in columns.items()} | {"alarms": alarms}


def join_columns(parts: Iterable[Verification]) -> Verification:
    """The trials of all the parts. Those with fewer images are padded with zeros."""
    parts = list(parts)
    return {name: stack_padded([part[name] for part in parts]) for name in (parts[0] if parts else ())}


def stack_padded(arrays: list[Array], padding: int = 0) -> Array:
    """Concatenate arrays whose second axes may differ in length."""
    if len(widths := {array.shape[1:2] for array in arrays}) > 1:
        arrays = [
            np.pad(array, [(0, 0), (0, max(widths)[0] - array.shape[1])], constant_values=padding) for array in arrays
        ]
    return np.concatenate(arrays)


def _equal_error_rate(genuine: Floats, impostors: Floats, far: Floats) -> Floats:
    """Where the ROC curve, drawn straight through tied scores, meets FAR = FRR. Impostors' scores are ascending.

    `far` is the false accept rate at which each genuine pair is accepted.
    """
    count, trials = genuine.shape[1], np.arange(len(genuine))
    order = np.argsort(-genuine, axis=1)
    past_crossing = np.take_along_axis(far, order, axis=1) >= np.arange(count - 1, -1, -1) / count
    first = order[trials, past_crossing.argmax(axis=1)]
    score = genuine[trials, first]
    below = np.array([row.searchsorted(its, "right") for row, its in zip(impostors, score, strict=True)])
    far_before, far_after = 1 - below / impostors.shape[1], far[trials, first]
    frr_before, frr_after = (genuine <= score[:, None]).mean(axis=1), (genuine < score[:, None]).mean(axis=1)
    along = (frr_before - far_before).clip(min=0) / (far_after - far_before + frr_before - frr_after)
    return (frr_before - along * (frr_before - frr_after)).round(14)  # type: ignore[no-any-return]


def _alarms(scores: Floats, truth: Integers, predictions: Integers, rows: Integers) -> Integers:
    is_stranger = truth == STRANGER
    if not (strangers := int(is_stranger.sum())):
        return np.zeros((len(rows), 0), np.uint8)
    answers = scores[rows[:, None], np.arange(len(truth)), predictions]
    ascending = np.sort(answers[:, is_stranger])
    alarms = [strangers - row.searchsorted(its) for row, its in zip(ascending, answers, strict=True)]
    return np.array(alarms, np.min_scalar_type(strangers))
