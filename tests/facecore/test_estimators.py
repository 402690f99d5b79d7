import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import facecore
from facecore import LDA, PCA, Blend, ClassSubspace, Eigenfaces, FisherEnsemble, Fisherfaces
from tests.helpers import blobs, grid, path_predictions

CLASSIFIERS = [Eigenfaces(), Fisherfaces(), LDA(), Blend(), ClassSubspace(), FisherEnsemble(members=5)]
VARIED = [
    *CLASSIFIERS,
    Eigenfaces(k=3, metric="mahalanobis", m_pca=2, scale="pixel"),
    Fisherfaces(m_lda=1, metric="cosine", scale="image", shrinkage=0.2),
    Fisherfaces(k=2, metric="manhattan", shrinkage=1.0),
    FisherEnsemble(members=4, bagging=True, fusion="product", shrinkage=0.1),
    FisherEnsemble(members=4, fusion="max", confidence="votes", k=2),
]
SEEDS = st.integers(0, 10_000)


@parametrize_with_checks([*CLASSIFIERS, FisherEnsemble(members=5, bagging=True), PCA()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", CLASSIFIERS, ids=repr)
def test_in_a_pipeline_and_a_grid_search_with_names(estimator):
    X, y = blobs(apart=2)
    names = np.array(list("fedcba"))[y]
    pipeline = make_pipeline(StandardScaler(), estimator)
    search = GridSearchCV(pipeline, {f"{pipeline.steps[1][0]}__scale": ["none", "image"]}, cv=2, error_score="raise")
    assert search.fit(X, names).best_score_ > 0.8
    np.testing.assert_array_equal(search.predict(X), names)


@pytest.mark.parametrize("dimensions", [12, 80])
@pytest.mark.parametrize(
    ("estimator", "axes"),
    [
        (Eigenfaces, {"m_pca": [1, 4, "all"], "k": [1, 4], "metric": ["euclidean", "cosine"], "skip": [0, 1]}),
        (Fisherfaces, {"m_pca": [5, 9], "m_lda": [1, 4], "k": [1, 3], "metric": ["cosine", "mahalanobis"]}),
        (LDA, {"m_lda": [2, 5], "shrinkage": [0.05, 1.0], "scale": ["pixel", "image"], "metric": "manhattan"}),
        (Blend, {"m_pca": 9, "m_lda": [1, 3], "blend": [0.0, 0.6, 1.0]}),
        (ClassSubspace, {"m_pca": [1, 3], "scale": ["none", "pixel"]}),
        (
            FisherEnsemble,
            {"m_pca": 8, "members": [2, 9], "randomness": 0.5, "bagging": [False, True], "fusion": ["majority", "sum"]},
        ),
    ],
)
def test_agrees_with_the_path_at_every_cell(estimator, axes, dimensions):
    X, y = blobs((10, 12, 9, 10, 14, 10), dimensions)
    train, test = facecore.split(y, 0.6, seed=0)
    for config, predicted in path_predictions(X, y, train, test, grid(method=estimator._method, **axes)).items():
        model = estimator(**{axis: config.get(axis) for axis in axes}).fit(X[train], y[train])
        np.testing.assert_array_equal(model.predict(X[test]), predicted, err_msg=str(config))


def test_transform_is_the_projection_onto_the_components():
    X, y = blobs()
    model = Fisherfaces(10, 3).fit(X, y)
    np.testing.assert_allclose(model.transform(X), (X - model.mean_) @ model.components_.T, atol=1e-10)


def predictions(estimator, X, y, seed):
    train, test = facecore.split(y, 0.6, seed)
    return clone(estimator).fit(X[train], y[train]).predict(X[test])


@given(st.sampled_from(VARIED), SEEDS, st.permutations(["ann", "bo", "cy", "di", "ed", "flo"]))
def test_renaming_people_changes_no_prediction(estimator, seed, names):
    X, y = blobs(seed=seed)
    names = np.array(names)
    np.testing.assert_array_equal(predictions(estimator, X, names[y], seed), names[predictions(estimator, X, y, seed)])


@given(st.sampled_from(VARIED), SEEDS, st.sampled_from([1e-9, 1 / 255, 3.0, 257.0, 1e9]))
def test_multiplying_the_pixels_changes_no_prediction(estimator, seed, factor):
    X, y = blobs(seed=seed)
    np.testing.assert_array_equal(predictions(estimator, X * factor, y, seed), predictions(estimator, X, y, seed))


def awkward(case):
    counts = {"unequal": (3, 40, 5, 9), "two people": (9, 9), "one to train": (2, 2, 2)}.get(case, (8,) * 4)
    X, y = blobs(counts, dimensions=5 if case == "more images than pixels" else 40, apart=30)
    if case == "constant pixels":
        X[:, ::2] = 0.1
    if case == "duplicates":
        X, y = np.tile(X, (3, 1)), np.tile(y, 3)
    if case == "one image each, repeated":
        X = X[np.unique(y, return_index=True)[1]][y]
    return X, y


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("estimator", [*CLASSIFIERS, VARIED[-2], Fisherfaces(scale="pixel", shrinkage=1.0)], ids=repr)
@pytest.mark.parametrize(
    "case",
    ["constant pixels", "duplicates", "unequal", "two people", "more images than pixels", "one image each, repeated"],
)
def test_awkward_data_gives_the_right_answer(estimator, case):
    X, y = awkward(case)
    np.testing.assert_array_equal(predictions(estimator, X, y, 0), y[facecore.split(y, 0.6, 0).test])


@pytest.mark.parametrize("estimator", CLASSIFIERS, ids=repr)
def test_one_training_image_a_person_is_answered_or_refused(estimator):
    X, y = awkward("one to train")
    if isinstance(estimator, Eigenfaces | ClassSubspace):
        np.testing.assert_array_equal(predictions(estimator, X, y, 0), y[facecore.split(y, 0.6, 0).test])
    else:
        with pytest.raises(facecore.InputError, match="two training images"):
            predictions(estimator, X, y, 0)


def test_identical_images_are_refused():
    with pytest.raises(facecore.InputError, match="all alike"):
        Eigenfaces().fit(np.full((6, 10), 0.1), [0, 0, 0, 1, 1, 1])
