"""What configurations are ranked by.

An objective gives each test image an outcome and a weight. A trial's score is the sum of its outcomes over the sum of
the weights, so resampling the images is a matrix product, whatever the objective. To add one, subclass `Objective` and
list it in `OBJECTIVES`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from facecore.arrays import Array, Floats, Integers
from facecore.evaluation.verification import STRANGER, Verification

DEFAULT_FAR = 0.01


@dataclass(frozen=True)
class Objective(ABC):
    """A measure from 0 to 1. `name` stands for it in tables, in MLflow and in `best`."""

    far: float = DEFAULT_FAR

    name: ClassVar[str]
    wording: ClassVar[str]  # as it reads inside a sentence; "{far}" if it depends on the false accept rate
    greater_is_better: ClassVar[bool] = True
    decimals: ClassVar[int] = 1  # of a percentage in a sentence
    needs_scores: ClassVar[bool] = False
    needs_strangers: ClassVar[bool] = False

    @property
    def title(self) -> str:
        """As it reads inside a sentence."""
        return self.wording.format(far=f"{100 * self.far:g}%")

    @property
    def reads_far(self) -> bool:
        """Whether it depends on the false accept rate."""
        return "{far}" in self.wording

    @property
    def key(self) -> str:
        """Objectives with one key give the same scores."""
        return f"{self.name}@{self.far}" if self.reads_far else self.name

    @property
    def sign(self) -> int:
        """Times a score, it gives a number to maximise."""
        return 1 if self.greater_is_better else -1

    def text(self, score: float) -> str:
        """A score as a percentage."""
        return f"{score:.{self.decimals}%}"

    @abstractmethod
    def outcomes(self, predictions: Integers, truth: Integers, verification: Verification) -> Array:
        """(trials, test images): what each image adds to its trial's total."""

    def totals(self, predictions: Integers, truth: Integers, verification: Verification) -> Array:
        """(trials,): the sums of the outcomes, rounded so that equal results have equal sums."""
        outcomes = self.outcomes(predictions, truth, verification)
        totals: Array = outcomes.sum(axis=1, dtype=np.int32 if outcomes.dtype == bool else np.float64).round(10)
        return totals

    def weights(self, truth: Integers) -> Floats:
        """(test images,): how much each image counts. A stranger's can only move a threshold."""
        return np.where(truth == STRANGER, 0.0, 1.0)


class Accuracy(Objective):
    """The share of enrolled people's test images that are correctly identified."""

    name = wording = "accuracy"

    def outcomes(self, predictions: Integers, truth: Integers, verification: Verification) -> Array:
        # In one small type it is six times as quick. A stranger becomes that type's largest value, which is no label.
        return predictions == truth.astype(predictions.dtype)  # type: ignore[no-any-return]


class BalancedAccuracy(Objective):
    """The mean over the tested people of each one's accuracy."""

    name, wording = "balanced_accuracy", "balanced accuracy"

    def outcomes(self, predictions: Integers, truth: Integers, verification: Verification) -> Array:
        correct, weights = predictions == truth, self.weights(truth)
        return correct if np.isin(weights, (0, 1)).all() else correct * weights  # type: ignore[no-any-return]

    def weights(self, truth: Integers) -> Floats:
        known, weights = truth != STRANGER, np.zeros(len(truth))
        _, person, counts = np.unique(truth[known], return_inverse=True, return_counts=True)
        weights[known] = counts.mean() / counts[person]
        return weights


class EqualErrorRate(Objective):
    """The error at the threshold where as many genuine pairs are rejected as impostor pairs are accepted."""

    name, wording = "eer", "equal error rate"
    greater_is_better, needs_scores, decimals = False, True, 2

    def outcomes(self, predictions: Integers, truth: Integers, verification: Verification) -> Array:
        return verification["errors"].astype(np.float32)

    def totals(self, predictions: Integers, truth: Integers, verification: Verification) -> Array:
        return (verification["eer"] * self.weights(truth).sum()).round(10)  # type: ignore[no-any-return]


class TrueAcceptRate(Objective):
    """The share of genuine pairs accepted while at most `far` of the impostor pairs are."""

    name, wording = "tar_at_far", "true accept rate at {far} FAR"
    needs_scores = True

    def outcomes(self, predictions: Integers, truth: Integers, verification: Verification) -> Array:
        allowed = _allowed(self.far, verification["impostors"]).astype(verification["outscored"].dtype)
        return (verification["outscored"] <= allowed[:, None]) & (truth != STRANGER)  # type: ignore[no-any-return]


class DetectionIdentificationRate(Objective):
    """The share of enrolled people's images correctly named while at most `far` of the strangers' get a name."""

    name, wording = "dir_at_far", "detection and identification rate at {far} FAR"
    needs_scores = needs_strangers = True

    def outcomes(self, predictions: Integers, truth: Integers, verification: Verification) -> Array:
        alarms, correct, is_stranger = verification["alarms"], predictions == truth, truth == STRANGER
        allowed = int(_allowed(self.far, is_stranger.sum()))
        outcomes: Floats = (correct & (alarms <= allowed)).astype(np.float64)
        # Few strangers set the threshold, so their luck counts too: each costs the names that it pushes below it.
        low, high = allowed // 2, 2 * allowed + 1
        cost = (correct & (alarms > low) & (alarms <= high)).sum(axis=1, keepdims=True) / (high - low)
        leading = alarms[:, is_stranger] <= allowed + 1
        outcomes[:, is_stranger] = cost * (leading.mean(axis=1, keepdims=True) - leading)
        return outcomes


def _allowed(far: float, count: Array) -> Array:
    return np.floor(far * count + 1e-9)


ACCURACY, BALANCED_ACCURACY = Accuracy(), BalancedAccuracy()
OBJECTIVES: dict[str, Objective] = {
    objective.name: objective
    for objective in (ACCURACY, BALANCED_ACCURACY, EqualErrorRate(), TrueAcceptRate(), DetectionIdentificationRate())
}


def find_objective(name: str = ACCURACY.name, far: float = DEFAULT_FAR) -> Objective:
    """The objective of this name, at this false accept rate."""
    return replace(OBJECTIVES[name], far=far)
