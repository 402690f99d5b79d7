import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import facecore
from facecore.errors import ImpossibleError
from facecore.matching.neighbors import nearest, vote
from facecore.subspace.training import TrainingSet
from tests import reference
from tests.helpers import SHARED_SETS, blobs, grid, path_predictions

METRICS = ["euclidean", "cosine", "manhattan", "mahalanobis"]
SHAPES = {"wide": blobs((9, 14, 8, 11, 8, 20), 70), "tall": blobs((30, 22, 41, 25, 33), 14)}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("scale", ["none", "pixel", "image", "unit"])
def test_every_cell_equals_the_textbook(shape, scale):
    X, y = SHAPES[shape]
    train, test = facecore.split(y, 0.6, seed=1)
    neighbors = {"scale": scale, "k": [1, 2, 4, 7], "metric": METRICS}
    points = [
        *grid(method="eigenfaces", m_pca=[2, 3, 9], skip=[0, 2], **neighbors),
        *grid(method="fisherfaces", m_pca=[3, 11], m_lda=[2, 3], skip=[0, 1], shrinkage=[0.0, 0.3, 1.0], **neighbors),
        *grid(method="lda", m_lda=[2, 4], shrinkage=[0.01, 0.5], **neighbors),
        *grid(method="class_subspace", m_pca=[1, 2, 4], scale=scale),
    ]
    for config, predicted in path_predictions(X, y, train, test, points).items():
        expected = reference.predict(X[train], y[train], X[test], config.params())
        np.testing.assert_array_equal(predicted, expected, err_msg=str(config))


@pytest.mark.parametrize("name", SHARED_SETS)
def test_real_faces_equal_scikit_learn(public_data, name):
    faces = facecore.load_dataset(public_data / name)
    X, y = faces.X, faces.codes
    train, test = facecore.split(y, 0.7, seed=0)
    axes = {"k": [1, 3, 5], "metric": ["euclidean", "cosine"], "m_pca": [20, 60]}
    points = grid(method="eigenfaces", **axes) + grid(method="fisherfaces", m_lda=[2, 7, 14], **axes)
    pca = PCA(60, svd_solver="full").fit(X[train])
    coordinates = pca.transform(X[train]), pca.transform(X[test])
    for config, predicted in path_predictions(X, y, train, test, points).items():
        gallery, queries = (part[:, : config["m_pca"]] for part in coordinates)
        if config.method == "fisherfaces":
            lda = LinearDiscriminantAnalysis(n_components=config["m_lda"]).fit(gallery, y[train])
            gallery, queries = lda.transform(gallery), lda.transform(queries)
        if config["k"] == 1:
            expected = KNeighborsClassifier(1, metric=config["metric"]).fit(gallery, y[train]).predict(queries)
        else:
            expected = reference.knn(gallery, y[train], queries, config["k"], config["metric"])
        np.testing.assert_array_equal(predicted, expected, err_msg=str(config))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("bagging", "randomness"), [(True, 0.0), (False, 0.5), (True, 0.5)])
def test_ensembles_equal_members_fitted_one_by_one(shape, bagging, randomness):
    X, y = SHAPES[shape]
    train, test = facecore.split(y, 0.6, seed=2)
    training, spaces = TrainingSet(X, y, train, "none", seed=2), []
    for member in range(7):
        images = training.images[training.bag(member)] if bagging else train
        assert np.array_equal(np.bincount(y[images]), np.bincount(y[train]))
        fixed = 8 - round(8 * randomness)
        rank = reference.principal_axes(X[images])[1].shape[1]
        components = [
            *range(fixed),
            *(component for component in training.preference(member, rank) if component >= fixed),
        ][:8]
        gallery, queries = reference.project(
            X[images], y[images], X[test], "fisherfaces", m_lda=3, components=components
        )
        spaces.append((gallery, y[images], queries))
    rules = {"fusion": ["majority", "sum", "max", "product"], "confidence": ["distance", "votes"]}
    points = grid(
        method="fisherfaces",
        m_pca=8,
        m_lda=3,
        k=[1, 3],
        members=[1, 2, 7],
        bagging=bagging,
        randomness=randomness,
        **rules,
    )
    for config, predicted in path_predictions(X, y, train, test, points, seed=2).items():
        expected = reference.committee(
            spaces[: config["members"]], config["k"], config["fusion"], config.get("confidence")
        )
        np.testing.assert_array_equal(predicted, expected, err_msg=str(config))


def test_a_bag_with_too_few_components_takes_all_it_has():
    X, y = blobs()
    train, test = facecore.split(y, 0.7, seed=0)
    points = grid(method="fisherfaces", m_pca=[35, "all"], shrinkage=0.2, bagging=True, members=3)
    first, second = path_predictions(X, y, train, test, points).values()
    np.testing.assert_array_equal(first, second)


def test_an_outside_classifier_sees_the_pca_projection():
    X, y = SHAPES["wide"]
    train, test = facecore.split(y, 0.6, seed=0)
    for config, predicted in path_predictions(
        X, y, train, test, grid(method="sklearn.svm:SVC", m_pca=9, C=[1, 50])
    ).items():
        gallery, queries = reference.project(X[train], y[train], X[test], "eigenfaces", 9)
        svm = SVC(**config.arguments("method__"), decision_function_shape="ovo").fit(gallery, y[train])
        # libsvm gives a tied vote to the lowest label, and ours are numbered differently.
        pairs = [(a, b) for a in range(6) for b in range(a + 1, 6)]
        wins = np.array(
            [
                np.bincount([a if m > 0 else b for m, (a, b) in zip(row, pairs, strict=True)], minlength=6)
                for row in svm.decision_function(queries)
            ]
        )
        np.testing.assert_array_equal(wins[np.arange(len(test)), predicted], wins.max(axis=1))


def test_a_tied_vote_goes_to_the_closest_person():
    neighbors = np.array([[9, 3, 3, 9, 1]]).T
    assert vote(neighbors, np.arange(1, 6))[:, 0].tolist() == [9, 9, 3, 9, 9]


@pytest.mark.parametrize("k", [1, 5, 90])
def test_nearest_sorts_and_leaves_the_scores_alone(k):
    scores = np.random.default_rng(0).integers(0, 40, (7, 100)).astype(float)
    before, found = scores.copy(), np.empty((k, 7), np.intp)
    nearest(scores, found)
    np.testing.assert_array_equal(found.T, np.argsort(before, axis=1, kind="stable")[:, :k])
    np.testing.assert_array_equal(scores, before)


@pytest.mark.parametrize(
    ("point", "limit"),
    [
        ({"method": "fisherfaces", "m_lda": 6}, "at most 5"),
        ({"method": "fisherfaces", "m_pca": 3, "m_lda": 4}, "at most m_pca"),
        ({"method": "fisherfaces", "m_pca": 31}, "at most 30"),
        ({"method": "eigenfaces", "m_pca": 36}, "at most 35"),
        ({"method": "eigenfaces", "m_pca": 34, "skip": 2}, "at most 35"),
        ({"method": "eigenfaces", "k": 37}, "at most 36"),
        ({"method": "class_subspace", "m_pca": 6}, "at most 5"),
        ({"method": "lda", "shrinkage": 0.0}, "shrinkage above 0"),
    ],
)
def test_impossible_configurations_are_refused_not_clamped(point, limit):
    X, y = blobs()
    with pytest.raises(ImpossibleError, match=limit):
        path_predictions(X, y, *facecore.split(y, 6, seed=0), [point])
