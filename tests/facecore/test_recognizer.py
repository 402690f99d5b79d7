import json

import numpy as np
import pytest

import facecore
from facecore import Recognizer
from facecore.methods import Limits
from tests.helpers import resolve


@pytest.fixture(scope="module")
def known_and_new():
    faces = facecore.load_dataset()
    train, test = facecore.split(faces.y[:100], 0.8, seed=0)
    return facecore.load_dataset(faces.images[train], faces.y[train]), faces.images[test], faces.y[test].astype(str)


def fitted(known, **point):
    return Recognizer.fit(known, resolve(point, lambda _: Limits(80, 10, 8, 2576, 79)))


@pytest.mark.parametrize(
    "point",
    [
        {"method": "fisherfaces", "features": "gabor", "scale": "pixel", "shrinkage": 0.1, "metric": "cosine"},
        {"method": "fisherfaces", "members": 12, "bagging": True, "randomness": 0.3, "fusion": "sum"},
        {"method": "eigenfaces", "m_pca": 20, "scale": "image"},
        {"method": "class_subspace"},
        {"method": "sklearn.svm:SVC", "kernel": "linear"},
    ],
    ids=lambda point: point["method"],
)
def test_a_saved_model_names_people_as_before(known_and_new, point, tmp_path):
    known, images, truth = known_and_new
    recognizer = fitted(known, **point)
    recognizer.save(tmp_path / "model.npz")
    before, after = recognizer.identify(images), Recognizer.open(tmp_path / "model.npz").identify(images)
    for old, new in zip(before, after, strict=True):
        np.testing.assert_array_equal(old, new)
    assert (after.closest == truth).mean() >= 0.9
    np.testing.assert_array_equal(recognizer.identify(known.images).nearest, known.sources)


def test_strangers_fall_below_a_threshold(known_and_new):
    known, images, truth = known_and_new
    recognizer = fitted(known, method="fisherfaces", features="gabor", shrinkage=0.1, metric="cosine")
    assert (recognizer.identify(images, threshold=0.9).person == truth).mean() >= 0.9
    assert (recognizer.identify(facecore.load_dataset().images[100:], threshold=0.9).person == "unknown").mean() > 0.6


def test_newer_and_damaged_models_are_explained(tmp_path):
    np.savez(tmp_path / "new.npz", header=json.dumps({"format": 99}))
    (tmp_path / "cut.npz").write_bytes(b"PK\x03\x04")
    for name, remedy in (("new.npz", "Upgrade"), ("cut.npz", "Run the sweep again")):
        with pytest.raises(facecore.InputError, match=remedy):
            Recognizer.open(tmp_path / name)
