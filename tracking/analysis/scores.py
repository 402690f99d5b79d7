"""One configuration's score for every pair of a test image and an enrolled person, and the curves that follow.

The store keeps only their summary, so the configuration is fitted again, on each split's own training images.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, ClassVar

import numpy as np

from facecore.arrays import Array, Floats, Integers
from facecore.configuration import Configuration
from facecore.data import Dataset
from facecore.data.limits import require_memory
from facecore.evaluation.evaluator import Failure, Predictions, evaluate
from facecore.evaluation.fold import Fold
from facecore.evaluation.paths import Scoring, find_paths
from facecore.evaluation.shortcuts import find_shortcuts
from facecore.evaluation.verification import NO_PAIR, STRANGER, Verification, summarise_scores
from facecore.threads import blas_threads_for
from tracking.analysis.results import Results
from tracking.analysis.statistics import wilson_interval

# Refitting for a report's curves may take this long, or this share of the sweep's time if that is more.
_SECONDS, _SHARE_OF_SWEEP = 10.0, 0.1
_MOST_PAIRS = 20_000_000


@dataclass(frozen=True, eq=False)
class PairScores:
    """A row for each test of an image, seed after seed."""

    COLUMNS: ClassVar = ("split_seed", "image", "person", "claimed", "genuine", "score")

    seed: Integers
    image: Integers
    truth: Integers  # STRANGER if the person was not enrolled
    named: Integers
    scores: Array  # (tests, people); NO_PAIR for a person who was not enrolled

    @cached_property
    def genuine(self) -> Floats:
        """The scores against the true person."""
        known = np.flatnonzero(self.truth != STRANGER)
        return self.scores[known, self.truth[known]]

    @cached_property
    def impostor(self) -> Floats:
        """The scores against everyone else, ascending."""
        return np.sort(self.scores[(self.scores != NO_PAIR) & ~self._is_genuine])

    @property
    def equal_error_rate(self) -> float:
        """Of all the pairs together."""
        return float(self._summary["eer"][0])

    def detection_errors(self) -> tuple[Floats, Floats]:
        """The corners of the DET curve: false accept rates, ascending, and false reject rates."""
        thresholds, ascending = np.unique(self.genuine)[::-1], np.sort(self.genuine)
        sides: Any = ("right", "left")
        far = np.column_stack([1 - self.impostor.searchsorted(thresholds, at) / len(self.impostor) for at in sides])
        frr = np.column_stack([ascending.searchsorted(thresholds, at) / len(ascending) for at in sides])
        return np.r_[0, far.ravel(), 1], np.r_[1, frr.ravel(), 0]

    def match_curve(self) -> Floats:
        """The CMC curve: the share of enrolled people's tests whose person is among the first 1, 2, ... candidates.

        The first candidate is the person named, and the others follow by score. A tie counts against the true person.
        """
        known = np.flatnonzero(self.truth != STRANGER)
        ahead = self.scores[known] >= self.genuine[:, None]
        ahead[np.arange(len(known)), self.named[known]] = True
        rank = np.where(self.named[known] == self.truth[known], 0, ahead.sum(axis=1) - 1)
        return np.cumsum(np.bincount(rank, minlength=int((self.scores != NO_PAIR).sum(axis=1).max()))) / len(known)

    def open_set_curve(self) -> tuple[Floats, Floats] | None:
        """The shares of strangers who get a name, ascending, and of enrolled people who get their own at each."""
        if not (strangers := int((self.truth == STRANGER).sum())):
            return None
        alarms = self._summary["alarms"][0, self.named == self.truth]
        named = np.cumsum(np.bincount(alarms, minlength=strangers + 1)) / len(self.genuine)
        return np.arange(strangers + 1) / strangers, named

    def lines(self, faces: Dataset) -> Iterator[tuple[Any, ...]]:
        """The `COLUMNS` of each pair."""
        people, sources, codes = faces.people.tolist(), faces.sources.tolist(), faces.codes.tolist()
        for seed, image, scores in zip(self.seed.tolist(), self.image.tolist(), self.scores, strict=True):
            enrolled = np.flatnonzero(scores != NO_PAIR)
            # Through text, so that a score has no more digits than were kept.
            for claimed, score in zip(enrolled.tolist(), map(float, scores[enrolled].astype(str)), strict=True):
                yield seed, sources[image], people[codes[image]], people[claimed], int(claimed == codes[image]), score

    @property
    def _is_genuine(self) -> Array:
        return self.truth[:, None] == np.arange(self.scores.shape[1])  # type: ignore[no-any-return]

    @cached_property
    def _summary(self) -> Verification:
        return summarise_scores(self.scores[None].copy(), self.truth, self.named[None], np.zeros(1, np.intp))


def pair_scores(results: Results, row: int, features: Array | None = None, most_fits: int | None = None) -> PairScores:
    """Of a row, on every seed and fold, or on the first `most_fits` of those. Pass its `features` if at hand."""
    config, protocol, parts = results.trials.configs[row], results.protocol, []
    features = results.features(config) if features is None else features
    fits = list(product(results.manifest.seeds, range(protocol.n_folds)))[:most_fits]
    pairs = len(fits) * results.manifest.test_images * results.trials.people // protocol.n_folds
    require_memory(8 * pairs, f"The scores of {pairs:,} pairs", "Run the sweep with fewer seeds first.")
    with blas_threads_for(features.size):
        for seed, number in fits:
            split, background = protocol.split(seed, number), protocol.background_images(seed)
            fold = Fold(features, protocol.person, split, config.scale, seed, background=background)
            found, truth = _predict(fold, config, "raw"), protocol.truth(seed, split.test)
            seeds = np.full(len(split.test), seed)
            parts.append((seeds, split.test, truth, found.predictions[0], found.verification["scores"][0]))
            del fold  # before the next is made: it may take gigabytes
    return PairScores(*map(np.concatenate, zip(*parts, strict=True)))


def scores_for_curves(results: Results, row: int, features: Array | None = None) -> tuple[PairScores, int]:
    """`pair_scores` of as many fits as a report can afford, and how many those are."""
    seeds, folds = len(results.trials.seeds), results.protocol.n_folds
    each = float(results.trials.seconds[row].sum()) / (seeds * folds)
    in_time = max(_SECONDS, _SHARE_OF_SWEEP * results.manifest.wall_seconds) / max(each, 1e-6)
    in_memory = _MOST_PAIRS * folds / (results.manifest.test_images * results.trials.people)
    fits = max(1, int(min(in_time, in_memory, seeds * folds)))
    return pair_scores(results, row, features, fits), fits


def score_on_holdout(results: Results, features: Array) -> dict[str, Any]:
    """The winner's score and accuracy on the held-out images, after a fit on the others."""
    winner, protocol, objective = results.winner, results.protocol, results.objective
    split, background = protocol.with_roles(protocol.holdout_split, seed=0), protocol.background_images(0)
    fold = Fold(features, protocol.person, split, winner.scale, seed=0, background=background)
    found, truth = _predict(fold, winner, "summary" if objective.needs_scores else None), fold.roles.truth
    weights = objective.weights(truth)
    score = float(objective.totals(found.predictions, truth, found.verification)[0] / weights.sum())
    accuracy = float(np.mean((found.predictions[0] == truth)[truth != STRANGER]))
    interval = wilson_interval(score, round(weights.sum() ** 2 / (weights @ weights)))
    return {"accuracy": accuracy, objective.name: score, "interval": interval, "images": len(truth)}


def _predict(fold: Fold, config: Configuration, scoring: Scoring) -> Predictions:
    shortcuts = find_shortcuts([config], min(fold.training.table.shape))
    (found,) = evaluate(fold, [replace(find_paths([config], [0])[0], shortcuts=shortcuts, scoring=scoring)])
    if isinstance(found, Failure):
        raise found.error
    return found
