"""The shortcuts for large data, against SciPy's generalised eigenproblem and a full SVD."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import eigh

from facecore import LDA, Eigenfaces
from facecore.evaluation.evaluator import evaluate
from facecore.evaluation.fold import Fold
from facecore.evaluation.paths import find_paths
from facecore.evaluation.shortcuts import NO_SHORTCUTS, Shortcuts, find_shortcuts
from facecore.evaluation.splits import split
from facecore.methods import Limits
from facecore.models.model import fit_model, training_limits
from facecore.pipeline import Pipeline
from facecore.subspace import pca
from facecore.subspace.pca import DataMatrix
from facecore.subspace.regularized import RegularizedLda
from facecore.subspace.training import Decomposition, TrainingSet


def training_set(images, features, scale="none", change=lambda X: X):
    generator = np.random.default_rng(images)
    labels = np.r_[np.arange(6), generator.integers(6, size=images - 6)]
    X = change(generator.normal(size=(images, features)) + generator.normal(size=(6, features))[labels])
    return TrainingSet(X, labels, np.arange(images), scale, 0)


@pytest.mark.parametrize("shrinkage", [1e-4, 0.3, 1.0])
@pytest.mark.parametrize(("images", "features"), [(30, 50), (50, 20), (40, 3)])
def test_cholesky_gives_the_directions_of_the_eigenproblem(images, features, shrinkage):
    training = training_set(images, features, "image")  # which leaves the rows off centre
    rows, person = training.table.rows, training.class_index.person
    centred = rows - rows.mean(axis=0)
    means = np.array([centred[person == one].mean(axis=0) for one in range(6)])[person]
    within = (centred - means).T @ (centred - means)
    shrunk = (1 - shrinkage) * within + shrinkage * within.trace() / features * np.eye(features)
    expected = eigh(means.T @ means, shrunk)[1][:, ::-1][:, :5].T @ centred.T
    lda = RegularizedLda(training.table, training.class_index)
    components = lda.components(shrinkage, features)
    assert lda.has_full_rank
    assert np.allclose(np.abs(components.fitted(slice(None))), np.abs(expected), atol=1e-7)
    projected = components.project(training.table.inputs(rows)).take(np.arange(components.rank))[0]
    assert np.allclose(projected, components.fitted(slice(None)))


@pytest.mark.parametrize(
    ("images", "features", "change"),
    [(30, 50, lambda X: np.r_[X[:-1], X[:1]]), (50, 20, lambda X: np.c_[X, X[:, 0] + X[:, 1]]), (30, 50, np.ones_like)],
)
def test_a_lower_rank_is_noticed(images, features, change):
    training = training_set(images, features, change=change)
    assert not RegularizedLda(training.table, training.class_index).has_full_rank


@pytest.mark.parametrize("shape", [(520, 600), (600, 520)])
def test_a_few_leading_components_are_those_of_the_full_pca(shape):
    rows = np.random.default_rng(0).normal(size=shape)
    components = DataMatrix(rows).pca(leading=20)
    left, values, _ = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    assert components.rank == 20
    assert np.allclose(np.abs(components.fitted(slice(None))), np.abs(left[:, :20] * values[:20]).T)


def predictions_of(points, X, labels, **forced):
    """On one fold, with the shortcuts that suit these points, and without any."""
    limits = Limits(54, 6, 9, X.shape[1], min(53, X.shape[1]))
    configs = [Pipeline(point["method"]).resolve(point, lambda _: limits) for point in points]
    paths = find_paths(configs, range(len(configs)))
    shortcuts = find_shortcuts([path.fit for path in paths], 512)._replace(**forced)
    found = []
    for taken in (shortcuts, NO_SHORTCUTS):
        fold = Fold(X, labels, split(labels, 9, 0), "pixel", 0)
        fold.keep_only_pca()
        found.append([result.predictions for result in evaluate(fold, [replace(p, shortcuts=taken) for p in paths])])
    assert all(map(np.array_equal, *found))
    return shortcuts


@pytest.mark.parametrize("features", [30, 80])
@pytest.mark.parametrize("repeats", [False, True])
def test_shortcuts_change_no_prediction(features, repeats, monkeypatch):
    monkeypatch.setattr(pca, "few_leading", lambda side, leading: True)
    generator, labels = np.random.default_rng(0), np.arange(180) % 6
    X = generator.normal(size=(180, features)) + 0.3 * generator.normal(size=(6, features))[labels]
    if repeats:  # the rank falls short, so Cholesky must give way to the PCA
        X[:, features // 2 :] = X[:, : features // 2]
    whole = [
        {"method": method, "shrinkage": shrinkage, "m_lda": m_lda, "metric": "cosine"}
        for method in ("fisherfaces", "lda")
        for shrinkage in (0.1, 0.6)
        for m_lda in range(1, 6)
    ]
    few = [{"method": "eigenfaces", "m_pca": 8, "skip": 2}, {"method": "fisherfaces", "m_pca": 9, "bagging": True}]
    few.append({"method": "lpp", "m_pca": 7, "dims": 4})
    assert predictions_of(whole, X, labels, compiled=True) == Shortcuts(without_pca=True, compiled=True)
    assert predictions_of(few, X, labels) == Shortcuts(leading=10)
    assert predictions_of([*whole, *few], X, labels) == NO_SHORTCUTS
    assert predictions_of([{"method": "fisherfaces", "m_pca": 9, "randomness": 0.5}], X, labels) == NO_SHORTCUTS


def test_a_model_fitted_without_a_pca_predicts_the_same():
    generator, labels = np.random.default_rng(0), np.arange(600) % 8
    X = generator.normal(size=(600, 530)) + 0.1 * generator.normal(size=(8, 530))[labels]
    training = TrainingSet(X, labels, np.arange(520), "image", 0)
    point = {"shrinkage": 0.2, "metric": "cosine"}
    config = Pipeline("fisherfaces").resolve(point, lambda _: training_limits(training, 519))
    quick, plain = fit_model(training, config), fit_model(training, config, Decomposition(training))
    assert "regularized" in vars(training)
    assert np.allclose(np.abs(quick.transform(X[520:])), np.abs(plain.transform(X[520:])))
    assert np.array_equal(quick.predict(X[520:]), plain.predict(X[520:]))


@pytest.mark.parametrize("rank", [530, 5])
def test_estimators_take_the_shortcuts_at_any_rank(rank):
    generator, labels = np.random.default_rng(0), np.arange(520) % 8
    X = (generator.normal(size=(520, rank)) + 3 * generator.normal(size=(8, rank))[labels]) @ generator.normal(
        size=(rank, 530)
    )
    assert LDA().fit(X, labels).transform(X).shape == (520, min(7, rank))
    assert Eigenfaces(4).fit(X, labels).score(X, labels) == 1
