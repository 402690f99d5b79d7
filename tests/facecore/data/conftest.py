import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from facecore.data import load_dataset


@pytest.fixture(scope="session")
def faces():
    """Three people with four images each, from the bundled faces."""
    return load_dataset().subset(np.array([0, 1, 2, 3, 10, 11, 12, 13, 20, 21, 22, 23]))


@pytest.fixture(scope="session")
def names():
    return ["alice"] * 4 + ["bob"] * 4 + ["carol"] * 4


@pytest.fixture
def write_images(tmp_path, faces, names):
    """Saves the faces under a path template with {person} and {shot}, and returns the folder."""

    def write(template="{person}/{shot}.png", *, people=names, rows=range(12), change=None, **saving):
        for row in rows:
            path = tmp_path / "faces" / template.format(person=people[row], shot=row % 4 + 8, row=row)
            path.parent.mkdir(parents=True, exist_ok=True)
            image = Image.fromarray(faces.images[row])
            (change(image) if change else image).save(path, **saving)
        return tmp_path / "faces"

    return write


@pytest.fixture
def assert_twin(faces, names):
    def check(data, labels=names):
        assert data.image_shape == faces.image_shape
        assert data.values.dtype == np.uint8 and data.values.flags.c_contiguous
        np.testing.assert_array_equal(data.values, faces.values)
        assert data.y.tolist() == list(labels)

    return check


@pytest.fixture(scope="session")
def public_sets():
    if not (folder := os.environ.get("FACESWEEP_TEST_DATA")):
        pytest.skip("FACESWEEP_TEST_DATA is not set")
    return Path(folder)
