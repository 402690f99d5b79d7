"""The shortcuts for large data, against SciPy's generalised eigenproblem and a full SVD."""

import numpy as np
import pytest
from scipy.linalg import eigh

from facecore.subspace.pca import DataMatrix
from facecore.subspace.regularized import RegularizedLda
from facecore.subspace.training import TrainingSet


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
