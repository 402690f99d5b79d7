import urllib.error

import joblib
import numpy as np
import pytest
from PIL import Image

from facecore.data import load_dataset
from facecore.errors import InputError


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """An empty scikit-learn cache, and a downloader that fails without opening a socket."""

    def unreachable(*_):
        raise urllib.error.URLError("no route")

    monkeypatch.setattr("sklearn.datasets._base.urlretrieve", unreachable)
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path))
    return tmp_path


def test_the_bundled_faces():
    data = load_dataset()
    assert (data.name, data.images.shape, data.values.dtype) == ("orl", (400, 56, 46), np.uint8)
    assert np.bincount(data.codes).tolist() == [10] * 40 and not data.warnings


def test_digits():
    data = load_dataset("digits")
    assert data.images.shape == (1797, 8, 8) and data.people.tolist() == list(range(10))


@pytest.mark.parametrize("name", ["olivetti", "lfw"])
def test_a_failed_download_is_explained(name):
    with pytest.raises(InputError, match=f'"{name}" is downloaded on first use.*no route'):
        load_dataset(name)


def test_olivetti_from_its_cache(cache):
    joblib.dump(load_dataset(size=(64, 64)).images.transpose(0, 2, 1).reshape(400, -1), cache / "olivetti_py3.pkz")
    data = load_dataset("olivetti")
    assert data.images.shape == (400, 64, 64) and len(data.people) == 40


def test_lfw_from_its_cache(cache, faces, names):
    for row, person in enumerate([*names[:-1], "only_once"]):
        folder = cache / "lfw_home" / "lfw_funneled" / person
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(faces.images[row]).resize((250, 250)).convert("RGB").save(folder / f"{row}.jpg")
    for name in ("pairsDevTrain.txt", "pairsDevTest.txt", "pairs.txt"):
        (cache / "lfw_home" / name).touch()
    data = load_dataset("lfw")
    assert data.images.shape == (11, 62, 47) and data.people.tolist() == ["alice", "bob", "carol"]
