"""Prediction times for a Pareto front, measured on the models as they would be saved.

A sweep shares work along its paths, and never multiplies a model's matrices out, so its own times only nominate.
"""

import time
from itertools import groupby

import numpy as np

from facecore.arrays import Array, Integers
from facecore.features import FeatureKey
from facecore.methods import method_of
from facecore.models.model import Model, fit_model
from facecore.subspace.training import Decomposition, TrainingSet
from facecore.threads import one_blas_thread
from facecore.user_code import USER_ERRORS, off_standard_output
from tracking.analysis.results import Results
from tracking.analysis.statistics import pareto_front

_MOST_IMAGES = 200
_REPEATS, _ENOUGH_SECONDS = 7, 0.2


def time_models(results: Results) -> list[tuple[int, float]]:
    """The rows that may be on the front, each with its model's seconds from pixels to names for one trial's images."""
    configs, faces, timed = results.trials.configs, results.faces, []
    tested = results.protocol.tested(int(results.trials.seeds[0]))
    pixels = faces.values[tested[:_MOST_IMAGES]]

    def shared_by(row: int) -> tuple[str, str]:
        return repr(FeatureKey.of(configs[row])), configs[row].scale

    with one_blas_thread(), off_standard_output():
        for (_, scale), group in groupby(sorted(_nominees(results).tolist(), key=shared_by), shared_by):
            rows, pca = list(group), None
            training = TrainingSet(results.features(configs[rows[0]]), faces.codes, np.arange(len(faces.y)), scale, 0)
            for row in rows:
                config = configs[row]
                if pca is None and method_of(config).uses_pca(config):
                    pca = Decomposition(training)
                try:
                    seconds = _quickest(fit_model(training, config, pca), pixels, faces.image_shape)
                except USER_ERRORS:  # a model that cannot be fitted on all the images cannot be saved either
                    continue
                timed.append((row, seconds * len(tested) / len(pixels)))
    return timed


def _nominees(results: Results) -> Integers:
    """The fronts of the score against model size and against the sweep's own times."""
    rows = results.ranking
    scores = results.objective.sign * results.trials.mean_score(rows)
    fronts = [pareto_front(scores, results.cost(name, rows)) for name in ("model_size", "predict_seconds")]
    nominees: Integers = rows[np.union1d(*fronts)]
    return nominees


def _quickest(model: Model, pixels: Array, image_shape: tuple[int, int] | None) -> float:
    """The least of a few runs, after one to warm up."""
    features, times = FeatureKey.of(model.config), [0.0]
    while len(times) < 3 or (len(times) < _REPEATS + 2 and sum(times) < _ENOUGH_SECONDS):
        started = time.perf_counter()
        model.predict(features.extract(pixels, image_shape, 1))
        times.append(time.perf_counter() - started)
    return min(times[2:])
