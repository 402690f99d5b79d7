"""The five baselines against slow textbook versions."""

import doctest

import numpy as np
import pytest
from scipy.linalg import eigh, null_space, orth
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid, kneighbors_graph
from sklearn.preprocessing import normalize
from sklearn.utils.estimator_checks import check_estimator

import facecore
from facecore import CRC, LPP, Centroid, KernelFisher, NullLDA
from facecore.clock import cpu_seconds
from facecore.errors import ImpossibleError
from facecore.models import baselines
from facecore.models.model import Model
from facecore.subspace.shared import shared_by_fits
from facecore.subspace.training import TrainingSet
from tests.helpers import blobs, grid, path_predictions


def scatters(X, y):
    means = np.array([X[y == person].mean(axis=0) for person in y])
    return (X - means).T @ (X - means), (means - X.mean(axis=0)).T @ (means - X.mean(axis=0))


def nearest(X, y, queries, directions):
    return KNeighborsClassifier(1).fit(X @ directions, y).predict(queries @ directions)


def centroid(X, y, queries):
    return NearestCentroid().fit(X, y).predict(queries)


def null_lda(X, y, queries, m_lda):
    span = orth((X - X.mean(axis=0)).T, rcond=1e-9)
    within, between = scatters(X @ span, y)
    null = null_space(within, rcond=1e-9)
    return nearest(X, y, queries, span @ null @ eigh(null.T @ between @ null)[1][:, ::-1][:, :m_lda])


def kernel_fisher(X, y, queries, m_lda, shrinkage, gamma=None, bandwidth=None):
    gamma = gamma or 1 / (bandwidth**2 * cdist(X, X, "sqeuclidean").mean())
    kernel, centring = rbf_kernel(X, gamma=gamma), np.eye(len(X)) - 1 / len(X)
    values, vectors = eigh(centring @ kernel @ centring)
    axes = vectors[:, 1:] / np.sqrt(values[1:])
    within, between = scatters(kernel @ axes, y)
    shrunk = (1 - shrinkage) * within + shrinkage * np.trace(within) / len(within) * np.eye(len(within))
    return nearest(kernel, y, rbf_kernel(queries, X, gamma), axes @ eigh(between, shrunk)[1][:, ::-1][:, :m_lda])


def lpp(X, y, queries, m_pca, dims, neighbors):
    joined = y[:, None] == y if neighbors == "class" else kneighbors_graph(X, neighbors).toarray() > 0
    joined = (joined | joined.T) & ~np.eye(len(X), dtype=bool)
    squared = cdist(X, X, "sqeuclidean")
    weights = joined * np.exp(-squared / squared[joined].mean())
    pca, degrees = PCA(m_pca, svd_solver="full").fit(X), np.diag(weights.sum(axis=1))
    points = pca.transform(X)
    vectors = eigh(points.T @ (degrees - weights) @ points, points.T @ degrees @ points)[1]
    return nearest(points, y, pca.transform(queries), normalize(vectors[:, :dims], axis=0))


def crc(X, y, queries, ridge):
    X, predictions = normalize(X), []
    for query in normalize(queries):
        a = np.linalg.solve(X @ X.T + ridge * np.eye(len(X)), X @ query)
        errors = [np.linalg.norm(query - a[y == c] @ X[y == c]) / np.linalg.norm(a[y == c]) for c in np.unique(y)]
        predictions.append(np.argmin(errors))
    return predictions


CASES = [
    (Centroid, centroid, {}),
    (NullLDA, null_lda, {"m_lda": [2, 5]}),
    (KernelFisher, kernel_fisher, {"m_lda": [2, 5], "shrinkage": [0.01, 0.5], "bandwidth": [0.5, 3.0]}),
    (KernelFisher, kernel_fisher, {"m_lda": 5, "shrinkage": 0.1, "gamma": [1e-3, 1e-2]}),
    (LPP, lpp, {"m_pca": [6, 11], "dims": [2, 6], "neighbors": [3, "class"]}),
    (CRC, crc, {"ridge": [1e-4, 0.01, 1.0]}),
]


@pytest.mark.parametrize(
    ("dimensions", "estimator", "textbook", "axes"),
    [(dimensions, *case) for case in CASES for dimensions in (40 if case[0] is NullLDA else 12, 80)],
)
def test_sweep_estimator_and_saved_model_agree_with_the_textbook(dimensions, estimator, textbook, axes):
    X, y = blobs((20, 24, 19, 20, 28, 20), dimensions, seed=dimensions)
    train, test = facecore.split(y, 0.3, seed=0)
    for config, predicted in path_predictions(X, y, train, test, grid(method=estimator._method, **axes)).items():
        point = {axis: config[axis] for axis in axes}
        np.testing.assert_array_equal(predicted, textbook(X[train], y[train], X[test], **point), err_msg=str(config))
        model = estimator(**point).fit(X[train], y[train]).model_
        np.testing.assert_array_equal(Model.from_arrays(model.config, model.arrays()).predict(X[test]), predicted)
        assert (y[train][model.identify(X[test]).closest] == predicted).all()


@pytest.mark.parametrize("estimator", [Centroid, NullLDA, KernelFisher, LPP, CRC])
def test_scikit_learn_checks(estimator):
    check_estimator(estimator(), on_skip=None)


def test_the_docstrings_examples():
    assert doctest.testmod(baselines) == (0, 25)


@pytest.mark.parametrize(
    ("point", "rule"),
    [
        ({"method": "null_lda"}, "no null space"),
        ({"method": "kernel_fisher", "shrinkage": 0.0}, "shrinkage above 0"),
        ({"method": "lpp", "neighbors": 99}, "neighbors can be at most"),
        ({"method": "lpp", "m_pca": 3, "dims": 4}, "dims can be at most"),
        ({"method": "centroid", "metric": "mahalanobis"}, "too few points"),
    ],
)
def test_what_cannot_exist_is_explained(point, rule):
    X, y = blobs(dimensions=10)
    with pytest.raises(ImpossibleError, match=rule):
        path_predictions(X, y, *facecore.split(y, 0.6), [point])


def test_shared_work_is_done_once_and_counts_in_every_time():
    training, made = TrainingSet(*blobs(), np.arange(48), "none", 0), []

    def slow():
        made.append(sum(range(300_000)))

    times = []
    for _ in range(2):
        started = cpu_seconds()
        shared_by_fits(training, "key", slow)
        times.append(cpu_seconds() - started)
    assert len(made) == 1
    assert times[1] == pytest.approx(times[0], rel=0.5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("ORL_32x32.mat", [86.3, 80.6, 95.4, 94.3]),
        ("Yale_32x32.mat", [55.5, 59.9, 81.7, 74.0]),
        ("YaleB_32x32.mat", [36.9, 12.4, 77.6, 81.9]),
    ],
)
def test_the_reference_figures(public_data, file, expected):
    faces, scores = facecore.load_dataset(public_data / file), []
    points = grid(method=["eigenfaces", "centroid", "null_lda", "crc"], scale="unit")
    for seed in range(50):
        train, test = facecore.split(faces.y, 5, seed)
        found = path_predictions(faces.X, faces.codes, train, test, points)
        by_method = {config.method: np.mean(predicted == faces.codes[test]) for config, predicted in found.items()}
        scores.append([by_method[point["method"]] for point in points])
    np.testing.assert_allclose(100 * np.mean(scores, axis=0), expected, atol=0.5)
