import io

import numpy as np
import pytest
from PIL import Image

import sweeps
from facecore import InputError, load_dataset

FACES = load_dataset().subset(np.arange(40))


def jpeg(image, quality):
    image.save(stream := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(stream)


def with_copies(change):
    copies = np.array([change(Image.fromarray(image)) for image in FACES.images])
    return np.concatenate([FACES.images, copies]), np.tile(FACES.y, 2)


@pytest.mark.parametrize(
    "change",
    [
        lambda image: jpeg(image, 85),
        lambda image: jpeg(image, 40),
        lambda image: image.resize((23, 28)).resize(image.size, Image.Resampling.BILINEAR),
        lambda image: image.point(lambda level: level * 0.8 + 20),
    ],
)
def test_near_copies_are_dropped_and_counted(change):
    data = load_dataset(*with_copies(change))
    assert data.fingerprint == FACES.fingerprint and "40 near copies" in data.warnings[0]
    assert len(load_dataset(*with_copies(change), duplicates="identical").y) == 80


def test_a_video_keeps_frames_that_differ():
    fade = np.linspace(0, 1, 50)[:, None, None]
    frames = np.concatenate([FACES.images[row] * fade + FACES.images[row + 1] * (1 - fade) for row in (0, 10)])
    data = load_dataset(frames, np.arange(100) // 50)
    assert 8 < len(data.y) < 40 and len(load_dataset(data.images, data.y).y) == len(data.y)


def test_a_copy_leaves_the_test_set_and_a_disputed_one_goes_altogether(tmp_path):
    images, labels = with_copies(lambda image: jpeg(image, 85))
    labels[41] = labels[39]
    np.savez(tmp_path / "a.npz", X=images, y=labels, is_test=(np.arange(80) < 20) | (np.arange(80) % 40 == 39))
    data = load_dataset(tmp_path / "a.npz")
    assert data.sources[data.is_test].tolist() == ["image 40"] and len(data.y) == 39


def test_a_data_set_keeps_its_own_rule():
    whole = load_dataset(*with_copies(lambda image: image), duplicates="none")
    assert len(load_dataset(whole).y) == 80 and whole.warnings == ("Kept 40 duplicate images.",)
    assert len(load_dataset(whole, duplicates="near").y) == 40


def test_a_sweep_that_began_with_near_copies_goes_on_with_them(sweep, tmp_path):
    data = with_copies(lambda image: jpeg(image, 85))
    sweep("m_pca=9", "data.duplicates=identical", data=data)
    with pytest.raises(InputError, match="other data"):
        sweep("m_pca=9", data=data)
    manifest = sweeps.load("sweep", tmp_path).results.manifest
    del manifest.spec["data"]["duplicates"]  # as in format 1
    manifest.save(tmp_path / "sweeps/sweep/sweep.json")
    assert [sweep("m_pca=9", data=data).computed for _ in range(2)] == [0, 0]
