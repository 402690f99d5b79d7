"""Ten people with six small images each, and ways to keep them as researchers do."""

import shlex

import numpy as np
import pytest
from PIL import Image

from facecore.data import load_dataset
from facecore.errors import InputError
from sweeps.spec.request import read_request

IMAGES = load_dataset(load_dataset().subset(np.flatnonzero(np.arange(100) % 10 < 6)), size=(28, 23)).images
PERSON, SHOT = np.repeat(np.arange(1, 11), 6), np.tile(np.arange(1, 7), 10)
ROWS, COLUMNS = IMAGES.reshape(60, -1), IMAGES.reshape(60, -1, order="F")
LATE = SHOT > 4


def write_files(folder, name, **saving):
    """name(person, shot, running number) is each image's path."""
    for number, (image, person, shot) in enumerate(zip(IMAGES, PERSON, SHOT, strict=True), 1):
        path = folder / name(person, shot, number)
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path, **saving)
    return folder


def load_with(source, line):
    """Load under options as a shell would pass them."""
    return load_dataset(source, **read_request({}, shlex.split(line)).spec.data.reading())


def offered(source, *given):
    """The data under each option that the refusal prints."""
    with pytest.raises(InputError) as refusal:
        load_with(source, " ".join(given))
    lines = [line for line in str(refusal.value).splitlines() if line.startswith("  data.")]
    assert lines, refusal.value
    return [load_with(source, " ".join([*given, line])) for line in lines]


def assert_read(data, is_test=None, kept=slice(None)):
    """These images, upright and grouped into these people, with this split; in any order and by any names."""
    rows = np.abs(data.X[:, None] - ROWS).sum(axis=2).argmin(axis=1)
    assert np.abs(data.X - ROWS[rows]).mean() < 6
    assert sorted(rows) == np.arange(60)[kept].tolist()
    assert len(set(zip(data.y, PERSON[rows], strict=True))) == len(data.people) == 10
    assert data.is_test is None if is_test is None else np.array_equal(data.is_test, is_test[rows])
