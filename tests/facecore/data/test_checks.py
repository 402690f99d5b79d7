import numpy as np
import pytest

from facecore.data import load_dataset
from facecore.errors import InputError


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_values_must_be_finite(faces, bad):
    values = faces.X.copy()
    values[6, 100] = bad
    with pytest.raises(InputError, match="NaN or infinite values in image 7"):
        load_dataset(values, faces.y)


def test_a_missing_label(faces):
    with pytest.raises(InputError, match="no label for image 12"):
        load_dataset(faces.values, [*faces.y[:-1], np.nan])


def test_a_single_person(faces):
    with pytest.raises(InputError, match=r"single person \(al\)"):
        load_dataset(faces.values, ["al"] * 12)


def test_people_with_too_few_images(faces, names):
    labels = [*names[:-1], "dan"]
    with pytest.raises(InputError, match=r"(?s)dan.*data\.min_images"):
        load_dataset(faces.values, labels)
    data = load_dataset(faces.values, labels, min_images=4)
    assert data.y.tolist() == names[:8]
    assert "carol, dan" in data.warnings[0]


def test_extra_copies_are_dropped(faces, names, assert_twin):
    data = load_dataset(faces.values[[*range(12), 0, 0, 5]], [*names, "alice", "alice", "bob"])
    assert_twin(data)
    assert "3 duplicate images: image 13 = image 1" in data.warnings[0]


def test_an_image_under_two_names_is_dropped_altogether(faces, names):
    data = load_dataset(faces.values[[*range(12), 0]], [*names, "bob"])
    np.testing.assert_array_equal(data.values, faces.values[1:])
    assert "image 1 (alice) = image 13 (bob)" in data.warnings[0]


def test_a_training_image_is_dropped_from_the_test_set(tmp_path, faces):
    np.savez(tmp_path / "test.npz", X=faces.values, y=faces.y)
    data = load_dataset(faces.values[::4], faces.y[::4], test_path=tmp_path / "test.npz")
    np.testing.assert_array_equal(data.values[~data.is_test], faces.values[::4])
    assert data.is_test.sum() == 9
    with pytest.raises(InputError, match="no test image is left"):
        load_dataset(faces, test_path=tmp_path / "test.npz")


def test_a_test_person_without_training_images_is_a_stranger(tmp_path, faces, names):
    np.savez(tmp_path / "test.npz", X=faces.values[6:], y=names[6:])
    data = load_dataset(faces.values[:6], names[:6], test_path=tmp_path / "test.npz")
    assert data.y[data.is_test].tolist() == names[6:] and "no training image: carol" in data.warnings[0]
    with pytest.raises(InputError, match="same labels in both"):
        load_dataset(faces.values[:6], faces.y[:6], test_path=tmp_path / "test.npz")
    data = load_dataset(faces.values[:6], names[:6], test_path=tmp_path / "test.npz", min_images=1)
    assert data.y[data.is_test].tolist() == ["bob", "bob"]


def test_near_identical_names_are_reported(faces, names):
    assert "Carol and carol" in load_dataset(faces.values, [*names[:10], "Carol", "Carol"]).warnings[0]
