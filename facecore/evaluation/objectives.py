"""What configurations are ranked by.

An objective gives each test image an outcome and a weight. A trial's score is the sum of its outcomes over the sum of
the weights, so resampling the images is a matrix product, whatever the objective.
"""

from abc import ABC, abstractmethod

import numpy as np

from facecore.arrays import Array, Floats, Integers


class Objective(ABC):
    """A measure from 0 to 1, with its name in tables, in MLflow and in `best`."""

    name: str
    title: str  # as it reads inside a sentence
    greater_is_better = True

    @property
    def sign(self) -> int:
        """Times a score, it gives a number to maximise."""
        return 1 if self.greater_is_better else -1

    @abstractmethod
    def outcomes(self, predictions: Integers, truth: Integers) -> Array:
        """(trials, test images): what each image adds to its trial's total."""

    def totals(self, predictions: Integers, truth: Integers) -> Array:
        """(trials,): the sums of the outcomes."""
        outcomes = self.outcomes(predictions, truth)
        return outcomes.sum(axis=1, dtype=np.int32 if outcomes.dtype == bool else np.float64)  # type: ignore[no-any-return]

    def weights(self, truth: Integers) -> Floats:
        """(test images,): the most that each image could add."""
        return np.ones(len(truth))


class Accuracy(Objective):
    """The share of test images that are correctly identified."""

    name = title = "accuracy"

    def outcomes(self, predictions: Integers, truth: Integers) -> Array:
        return predictions == truth  # type: ignore[no-any-return]


OBJECTIVES: dict[str, Objective] = {objective.name: objective for objective in (Accuracy(),)}
