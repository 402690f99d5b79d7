import numpy as np
import pytest
from sklearn import decomposition
from sklearn.datasets import load_digits

import facecore
from facecore import PCA
from tests import reference
from tests.helpers import blobs

TABLES = {
    "faces": lambda: facecore.load_dataset().X[:120, ::6],
    "digits": lambda: load_digits().data[:300],
    "gaussian": lambda: np.random.default_rng(0).multivariate_normal([3, 1], [[4, 1.5], [1.5, 1]], 200),
}


@pytest.mark.parametrize("table", TABLES)
def test_both_routes_agree_with_each_other_and_with_scikit_learn(table):
    X = TABLES[table]()
    gram, covariance = PCA(route="gram").fit(X), PCA(route="covariance").fit(X)
    assert gram.rank_ == covariance.rank_ == np.linalg.matrix_rank(X - X.mean(axis=0))
    np.testing.assert_allclose(gram.eigenvalues_, covariance.eigenvalues_, rtol=1e-8)
    np.testing.assert_allclose(gram.components_, covariance.components_, atol=1e-8)
    theirs = decomposition.PCA(gram.rank_, svd_solver="full").fit(X)
    np.testing.assert_allclose(gram.explained_variance_, theirs.explained_variance_, rtol=1e-8)
    np.testing.assert_allclose(gram.explained_variance_ratio_, theirs.explained_variance_ratio_, rtol=1e-8)
    np.testing.assert_allclose(np.cov(gram.transform(X).T), np.diag(gram.explained_variance_), atol=1e-7)


def test_reconstruction_of_seen_and_unseen_rows():
    X, _ = blobs()
    pca, seen, unseen = PCA().fit(X[:30]), X[:30], X[30:]
    mean, axes = reference.principal_axes(seen)
    np.testing.assert_allclose(pca.reconstruct(seen), seen)
    for kept, smallest in ((axes[:, :4], False), (axes[:, -4:], True)):
        np.testing.assert_allclose(
            pca.reconstruct(unseen, 4, smallest=smallest), mean + (unseen - mean) @ kept @ kept.T
        )


@pytest.mark.parametrize(("m_pca", "ranks"), [(None, (5, 42)), (44, (5, 42)), (20, (5, 20)), (3, (3, 3))])
def test_scatter_ranks(m_pca, ranks):
    assert facecore.scatter_ranks(*blobs(), m_pca) == ranks


def test_the_studys_eigenvalues(public_data):
    faces = facecore.load_dataset(public_data / "face.mat")
    found = []
    for seed in range(30):
        train = faces.X[facecore.split(faces.y, 8, seed).train]
        found.append(PCA(10).fit(reference.scale(train, train, "image")[0]).eigenvalues_)
    published = [297550, 148730, 122860, 75084, 62575, 47024, 37118, 32101, 27871, 24396]
    np.testing.assert_allclose(np.mean(found, axis=0), published, rtol=0.07)
    train = facecore.split(faces.y, 0.7, 0).train
    assert PCA().fit(faces.X[train]).rank_ == 363
    assert facecore.scatter_ranks(faces.X[train], faces.y[train]) == (51, 312)
