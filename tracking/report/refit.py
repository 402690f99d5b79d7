"""Plot data that the store does not hold: one configuration, fitted again on one split."""

from typing import NamedTuple

import numpy as np

from facecore.arrays import Array, Floats, Integers
from facecore.evaluation.objectives import ACCURACY
from facecore.evaluation.splits import Split, split
from facecore.models.model import fit_model
from facecore.subspace.training import TrainingSet
from facecore.threads import blas_threads_for
from tracking.analysis.results import Results
from tracking.report.figures.faces import spread_over

_FEWEST_TESTS = 10
_STAND_IN_SHARE = 0.8


class Refit(NamedTuple):
    """What one configuration makes of the test images of one split."""

    where: str  # the split, in words
    test: Integers
    truth: Integers
    named: Integers
    nearest: Integers  # the training image of the named person that lies closest; −1 if unknown
    confidence: Floats

    def examples(self, right: bool, most: int) -> Integers:
        """Places among the test images: one for each person, from the surest answer to the least sure."""
        places = np.flatnonzero(((self.named == self.truth) == right) & (self.nearest >= 0))
        places = places[np.argsort(-self.confidence[places], kind="stable")]
        places = places[np.sort(np.unique(self.truth[places], return_index=True)[1])]
        return spread_over(places, most)


def refit(results: Results, row: int, features: Array | None = None) -> Refit:
    """On the seed nearest the mean, of those with a mistake to show. Pass `features` if they are computed."""
    faces, protocol, trials = results.faces, results.protocol, results.trials
    config, rows = trials.configs[row], np.array([row])
    correct = np.concatenate([trials.measures(rows, [column])[ACCURACY.name] for column in range(len(trials.seeds))])
    column = int(np.lexsort((np.abs(correct - correct.mean()), correct == 1))[0])
    seed = int(trials.seeds[column])
    train, test = protocol.split(seed)
    where = "the fixed test set" if faces.is_test is not None and not protocol.is_seeded else f"split seed {seed}"
    is_stored = protocol.n_folds == 1 or len(test) >= _FEWEST_TESTS
    if not is_stored:
        images = protocol.holdout_split.train
        images = images[np.bincount(faces.codes[images])[faces.codes[images]] > 1]
        test = images[split(faces.codes[images], _STAND_IN_SHARE, seed).test]
        train, test = protocol.with_roles(Split(np.setdiff1d(protocol.holdout_split.train, test), test), seed)
        where = f"a separate split with {_STAND_IN_SHARE:.0%} to train, since one fold tests too few images"
    elif protocol.n_folds > 1:
        where = f"the first fold of {where}"
    if features is None:
        features = results.features(config)
    places = np.flatnonzero(np.isin(faces.codes[test], faces.codes[train]))  # strangers are neither right nor wrong
    test, background = test[places], protocol.background_images(seed)
    with blas_threads_for(features.size):
        learnt = TrainingSet(features, faces.codes, train if background is None else background, config.scale, seed)
        model = fit_model(learnt, config)
        model = model if background is None else model.enrolling(features, faces.codes, train)
        prediction = model.identify(features[test])
    # What the sweep stored decides right and wrong: a user's classifier may not answer the same twice.
    named = trials.predictions[row, column, places] if is_stored else prediction.labels
    nearest = np.where(named == prediction.labels, prediction.closest, -1)
    return Refit(where, test, faces.codes[test], named, nearest, prediction.confidence)
