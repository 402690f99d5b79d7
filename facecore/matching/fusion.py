"""A committee that turns its members' scores into one prediction."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from facecore.arrays import Floats, Integers

CONFIDENCES = ("distance", "votes")
# Under the product rule no single member may veto a person outright.
_LEAST_CONFIDENCE = 1e-6
# Totals this close are a tie that rounding has blurred.
_TIE = 1e-9


class MemberScores(NamedTuple):
    """One model's opinion of each of n images."""

    choice: Integers  # (n,) the person that it names
    neighbors: Integers  # (k, n) the people of the nearest training images
    closeness: Floats  # (people, n) confidence from distance; columns sum to 1

    def confidence(self, source: str | None) -> Floats:
        """(people, n): from "distance", from the neighbours' "votes", or else 1 for the person named."""
        if source == "distance":
            return self.closeness
        voters = self.neighbors if source == "votes" else self.choice[None]
        shares, images = np.zeros(self.closeness.shape), np.arange(len(self.choice))
        for voter in voters:
            shares[voter, images] += 1 / len(voters)
        return shares


def closeness(squared_distances: Floats) -> Floats:
    """Confidences ∝ distance⁻⁸, from each person's squared distance (people, n). They have no unit."""
    least = 1e-12 * squared_distances.max(axis=0) + 1e-300
    weights: Floats = np.maximum(squared_distances, least)
    np.divide(least, weights, out=weights)
    weights *= weights
    weights *= weights
    weights *= 1 / (np.ones(len(weights)) @ weights)  # three times as quick as sum
    return weights


class Fusion(NamedTuple):
    """How confidences are combined, after `prepare` has been applied to each."""

    combine: np.ufunc
    prepare: Callable[[Floats], Floats] = np.asarray
    reads_confidence: bool = True


FUSIONS = {
    "majority": Fusion(np.add, reads_confidence=False),
    "sum": Fusion(np.add),
    "max": Fusion(np.maximum),
    "product": Fusion(np.add, lambda confidence: np.log(confidence + _LEAST_CONFIDENCE)),
}

Rule = tuple[str, str | None]  # a fusion, and the source of its confidences if it reads any
_CLOSEST: Rule = ("sum", "distance")


class Committee:
    """Running totals, so that the prediction of every ensemble size comes from one pass over the members."""

    def __init__(self, rules: Collection[Rule]) -> None:
        self._rules = {*rules, _CLOSEST}
        self._totals: dict[Rule, Floats] = {}
        self.size = 0

    def add(self, member_scores: MemberScores) -> None:
        """Count one more member."""
        for rule in self._rules:
            fusion = FUSIONS[rule[0]]
            opinion = fusion.prepare(member_scores.confidence(rule[1]))
            if self.size:
                fusion.combine(self._totals[rule], opinion, out=self._totals[rule])
            else:
                self._totals[rule] = opinion.copy()
        self.size += 1

    def prediction(self, rule: Rule) -> Integers:
        """The best person for each image. A tie goes to the closest of the tied."""
        total = self._totals[rule]
        winners: Integers = (self._totals[_CLOSEST] * (total >= total.max(axis=0) - _TIE)).argmax(axis=0)
        return winners

    @property
    def closeness(self) -> Floats:
        """(people, n): the members' mean confidence from distance."""
        return self._totals[_CLOSEST] / self.size
