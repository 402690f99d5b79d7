import numpy as np
import pytest
import scipy.linalg
from scipy.optimize import minimize

import facecore
from tests import reference
from tests.helpers import blobs


def coordinates(case):
    if case == "faces":
        faces = facecore.load_dataset()
        X, y, m_pca = faces.X, faces.codes, 40
    else:
        (X, y), m_pca = blobs(seed=case), 15
    mean, axes = reference.principal_axes(X)
    return (X - mean) @ axes[:, :m_pca], y


def cosine(a, b):
    return abs(a @ b) / np.linalg.norm(a) / np.linalg.norm(b)


@pytest.mark.parametrize("case", [0, "faces"])
def test_the_ends_are_pca_and_lda(case):
    Z, y = coordinates(case)
    generative, discriminative = (facecore.Blend("all", 3, blend=t).fit(Z, y).components_ for t in (0.0, 1.0))
    np.testing.assert_allclose(abs(generative), np.eye(3, Z.shape[1]), atol=1e-6)
    assert cosine(discriminative[0], reference.fisher(Z, y, 1)[:, 0]) > 1 - 1e-9


@pytest.mark.parametrize("case", [0, 1, "faces"])
@pytest.mark.parametrize("t", [0.1, 0.35, 0.5, 0.65, 0.9])
def test_in_between_it_matches_a_general_optimiser(case, t):
    Z, y = coordinates(case)
    between, within = reference.scatters(Z, y)
    total = (between + within) / np.linalg.eigvalsh(between + within)[-1]
    between = between / scipy.linalg.eigh(between, within)[0][-1]

    def loss(free, basis):
        e = basis @ free
        variance, ratio = e @ total @ e / (e @ e), e @ between @ e / (e @ within @ e)
        slope = (1 - t) * (total @ e - variance * e) / (e @ e) + t * (between - ratio * within) @ e / (e @ within @ e)
        return -(1 - t) * variance - t * ratio, -2 * basis.T @ slope

    directions = facecore.Blend("all", 3, blend=t).fit(Z, y).components_
    np.testing.assert_allclose(directions @ directions.T, np.eye(3), atol=1e-9)
    generator = np.random.default_rng(0)
    for number, direction in enumerate(directions):
        basis = scipy.linalg.null_space(directions[:number]) if number else np.eye(Z.shape[1])
        starts = generator.normal(size=(8, basis.shape[1]))
        best = -min(minimize(loss, start, (basis,), jac=True).fun for start in starts)
        assert -loss(basis.T @ direction, basis)[0] >= best * (1 - 1e-3)
