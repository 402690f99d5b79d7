"""Plot data that the store does not hold: one configuration, fitted again on one split."""

from contextlib import nullcontext
from typing import NamedTuple

import numpy as np

from facecore.arrays import Array, Floats, Integers
from facecore.evaluation.splits import split
from facecore.models.model import fit_model
from facecore.subspace.training import TrainingSet
from facecore.threads import one_blas_thread
from tracking.analysis.results import Results
from tracking.report.figures.faces import spread_over

_FEWEST_TESTS = 10
_STAND_IN_SHARE = 0.8
_LARGE = 5_000_000  # values


class Refit(NamedTuple):
    where: str  # the split, in words
    test: Integers
    truth: Integers
    named: Integers
    nearest: Integers  # the training image of the named person that lies closest; −1 if unknown
    confidence: Floats
    rank: Integers  # of the true person, from 0

    def match_curve(self, people: int) -> Floats:
        """The share of test images whose person is among the first 1, 2, ... candidates."""
        return np.cumsum(np.bincount(self.rank, minlength=people) / len(self.rank), dtype=np.float64)

    def examples(self, right: bool, most: int) -> Integers:
        """Places among the test images: one for each person, from the surest answer to the least sure."""
        places = np.flatnonzero(((self.named == self.truth) == right) & (self.nearest >= 0))
        places = places[np.argsort(-self.confidence[places], kind="stable")]
        places = places[np.sort(np.unique(self.truth[places], return_index=True)[1])]
        return spread_over(places, most)


def refit(results: Results, row: int, features: Array | None = None) -> Refit:
    """On the seed nearest the mean, of those with a mistake to show. Pass `features` if they are computed."""
    faces, protocol, trials = results.faces, results.protocol, results.trials
    config, correct = trials.configs[row], trials.totals[row]
    column = int(np.lexsort((np.abs(correct - correct.mean()), correct == results.manifest.test_images))[0])
    seed = int(trials.seeds[column])
    train, test = protocol.split(seed)
    where = "the fixed test set" if faces.is_test is not None else f"split seed {seed}"
    is_stored = protocol.n_folds == 1 or len(test) >= _FEWEST_TESTS
    if not is_stored:
        images = protocol.holdout_split.train
        images = images[np.bincount(faces.codes[images])[faces.codes[images]] > 1]
        test = images[split(faces.codes[images], _STAND_IN_SHARE, seed).test]
        train = np.setdiff1d(protocol.holdout_split.train, test)
        where = f"a separate split with {_STAND_IN_SHARE:.0%} to train, since one fold tests too few images"
    elif protocol.n_folds > 1:
        where = f"the first fold of {where}"
    if features is None:
        features = results.features(config)
    # MLflow's logger is busy meanwhile. On small matrices, threads that wait for a core cost more than they save.
    with one_blas_thread() if features.size < _LARGE else nullcontext():
        prediction = fit_model(TrainingSet(features, faces.codes, train, config.scale, seed), config).identify(
            features[test]
        )
    truth = faces.codes[test]
    # What the sweep stored decides right and wrong: a user's classifier may not answer the same twice.
    named = trials.predictions[row, column, : len(test)] if is_stored else prediction.labels
    found = prediction.ranking == truth[:, None]
    rank = np.where(found.any(axis=1), found.argmax(axis=1).clip(min=1), len(faces.people) - 1)
    nearest = np.where(named == prediction.labels, prediction.closest, -1)
    return Refit(where, test, truth, named, nearest, prediction.confidence, np.where(named == truth, 0, rank))
