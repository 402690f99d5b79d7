import numpy as np
import pandas as pd
import pytest
from PIL import Image

from facecore.data import read_probes
from facecore.errors import InputError


@pytest.mark.parametrize(("peak", "factor"), [(0.93, 1 / 255), (240, 1), (60_000, 257)])
def test_images_take_the_training_size_and_range(write_images, faces, peak, factor):
    write_images(change=lambda image: image.resize((92, 112), Image.Resampling.NEAREST).convert("RGB"))
    folder = write_images(rows=[1], change=lambda image: Image.fromarray(np.asarray(image) * np.uint16(257)))
    values, names = read_probes([folder / "carol/11.png", folder / "alice"], (56, 46), 2576, peak)
    np.testing.assert_allclose(values, faces.X[[11, 0, 1, 2, 3]] * factor)
    assert names[:2] == [str(folder / "carol/11.png"), str(folder / "alice/8.png")]


def test_rows_of_numbers(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(3, 5))
    np.save(tmp_path / "many.npy", vectors)
    np.save(tmp_path / "one.npy", vectors[0])
    np.savetxt(tmp_path / "bare.csv", vectors[:1], delimiter=",")
    pd.DataFrame(vectors).assign(label=[1, 1, 2]).to_csv(tmp_path / "labelled.csv")
    paths = [tmp_path / name for name in ("many.npy", "one.npy", "bare.csv", "labelled.csv")]
    values, names = read_probes(paths, None, 5, 3.0)
    np.testing.assert_array_equal(values, vectors[[0, 1, 2, 0, 0, 0, 1, 2]])
    assert names[1] == f"{paths[0]} row 2"
    with pytest.raises(InputError, match=r"many\.npy holds 3×5.*row of 6"):
        read_probes(paths, None, 6, 3.0)


def test_bad_probes(write_images):
    folder = write_images()
    (folder / "bob/9.png").write_text("not a picture")
    with pytest.raises(InputError, match=r"bob/9\.png cannot be read"):
        read_probes([folder], (56, 46), 2576, 255)
    with pytest.raises(InputError, match="does not exist"):
        read_probes([folder / "absent.png"], (56, 46), 2576, 255)
    with pytest.raises(InputError, match="plain vectors"):
        read_probes([folder / "bob/8.png"], None, 128, 1)
