"""Accuracies on the study's own data, against those measured with independent code."""

import numpy as np
import pytest

import facecore
import sweeps

# Percent with scale none and pixel, then the members' own.
ROWS = [
    ({"method": "eigenfaces", "m_pca": 99}, (58.0, 60.9), None),
    ({"method": "class_subspace", "m_pca": 5}, (68.9, 74.8), None),
    ({"m_pca": 115, "m_lda": 41}, (84.0, 88.7), None),
    ({"m_pca": 120, "m_lda": 51}, (83.5, 88.9), None),
    ({"m_pca": 120, "members": 30, "bagging": True}, (84.9, 90.4), (68.9, 75.6)),
    ({"m_pca": 160, "members": 30, "randomness": 70 / 160}, (88.5, 92.5), (83.3, 88.5)),
    ({"m_pca": 155, "members": 30, "randomness": 95 / 155}, (88.5, 92.6), (81.2, 87.2)),
    ({"m_pca": 155, "members": 30, "randomness": 95 / 155, "bagging": True}, (86.9, 91.5), (63.4, 70.7)),
]
SURFACE = ["m_pca=52:310:2", "m_lda=1:51", "k=1,3,5", "run.report=false"]


@pytest.fixture(scope="module")
def faces(public_data):
    return facecore.load_dataset(public_data / "face.mat")


@pytest.fixture(scope="module")
def table(faces, tmp_path_factory):
    spec = {"space": [space for space, *_ in ROWS]}
    overrides = ["scale=none,pixel", "split_seed=0:29", "run.report=false"]
    return sweeps.run(spec, overrides, data=faces, dir=tmp_path_factory.mktemp("table"), tracking=False).configurations


@pytest.mark.parametrize(("space", "expected", "of_members"), ROWS, ids=str)
def test_the_reference_table(table, space, expected, of_members):
    wanted = space | ({"bagging": False} if "members" in space and "bagging" not in space else {})
    rows = table[np.all([table[axis].isin([value]) for axis, value in wanted.items()], axis=0)].sort_values("scale")
    rows = rows if of_members else rows[rows.fusion.isna()]
    np.testing.assert_allclose(100 * rows.accuracy, expected, atol=2.5)
    if of_members:
        np.testing.assert_allclose(100 * rows.member_accuracy, of_members, atol=2.5)


@pytest.mark.parametrize("search", [["m_pca=60:310:10", "k=1"], ["search.sampler=tpe", "search.trials=150"]], ids=str)
def test_with_shuffled_labels_the_corrected_accuracy_is_chance(faces, tmp_path, search):
    shuffled = faces.images, np.random.default_rng(0).permutation(faces.y)
    best = sweeps.run({}, SURFACE + search, data=shuffled, dir=tmp_path, tracking=False).best
    assert abs(best.corrected_accuracy - 1 / 52) < 0.01 < best.accuracy - best.corrected_accuracy + 0.005


def test_auto_makes_a_quarter_of_the_studys_errors(faces, tmp_path):
    assert (
        sweeps.run("auto", "run.report=false", data=faces, dir=tmp_path, tracking=False).best.corrected_accuracy
        >= 0.985
    )
