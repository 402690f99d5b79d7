import subprocess
import sys
from dataclasses import fields, replace

import numpy as np
import pytest
import scipy.io

from facecore.data import Dataset, dataset, load_dataset
from facecore.errors import InputError


def test_saving_loses_nothing(tmp_path, faces, names):
    rich = replace(faces, y=np.array(names), is_test=np.arange(12) % 2 == 0, warnings=("é",))
    rich = replace(rich, splits=np.ones((2, 12), np.uint8), groups=np.array(names), duplicates="none")
    for data in (rich, replace(faces, values=faces.X / 7, image_shape=None)):
        data.save(tmp_path / "saved")
        opened = Dataset.open(tmp_path / "saved")
        for field in fields(Dataset):
            np.testing.assert_array_equal(getattr(opened, field.name), getattr(data, field.name), strict=True)


def test_a_saved_set_can_be_loaded(tmp_path, faces):
    faces.save(tmp_path / "saved.npz")
    assert load_dataset(tmp_path / "saved.npz").fingerprint == faces.fingerprint


def test_a_newer_format_is_refused(tmp_path, faces, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(dataset, "FORMAT_VERSION", 3)
        faces.save(tmp_path / "saved.npz")
    with pytest.raises(InputError, match="format version 3"):
        Dataset.open(tmp_path / "saved.npz")


def test_the_fingerprint_follows_the_content_alone(faces):
    same = replace(
        faces, values=faces.X, y=faces.y.astype(str), name="other", groups=faces.sources, sources=faces.sources[::-1]
    )
    assert same.fingerprint == faces.fingerprint
    changes = [
        {"values": faces.X + np.eye(*faces.X.shape) * 1e-9},
        {"y": faces.y[::-1]},
        {"image_shape": (46, 56)},
        {"is_test": np.arange(12) > 8},
        {"splits": np.ones((1, 12), np.uint8)},
    ]
    assert len({faces.fingerprint, *(replace(faces, **change).fingerprint for change in changes)}) == 6


def test_a_matlab_file_needs_no_heavy_import(tmp_path, faces):
    scipy.io.savemat(tmp_path / "a.mat", {"X": faces.values, "y": faces.y})
    script = """
import sys, facecore.data
assert not {"scipy", "PIL", "pandas", "sklearn", "h5py"} & set(sys.modules)
facecore.data.load_dataset(sys.argv[1])
assert not {"pandas", "sklearn"} & set(sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", script, tmp_path / "a.mat"], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
