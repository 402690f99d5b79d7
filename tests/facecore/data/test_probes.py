import io
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.io import savemat

import sweeps
from facecore import Recognizer, load_dataset
from facecore.data import ProbeFormat
from facecore.errors import InputError
from facecore.methods import Limits
from sweeps.cli import main
from tests.facecore.data.kept import IMAGES, PERSON
from tests.helpers import resolve


def read_probes(paths, shape, n_values, peak):
    """As a model of format 1 does."""
    return ProbeFormat.from_json({"image_shape": shape, "n_values": n_values, "peak": peak}).read(paths)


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
    with pytest.raises(InputError, match=r"many\.npy.*3×5.*row of 6"):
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


def nearest_neighbour(faces, folder):
    Recognizer.fit(faces, resolve({"method": "eigenfaces"}, lambda _: Limits(24, 4, 6, 360, 23))).save(
        folder / "model.npz"
    )
    return Recognizer.open(folder / "model.npz")


def each(statistic, images):
    return statistic(images, axis=(1, 2), keepdims=True)


SCALES = {
    "8 bits": lambda images: images,
    "0 to 1": lambda images: (images / 255).astype(np.float32),
    "10 bits": lambda images: images.astype(np.uint16) * 4,
    "12 bits": lambda images: images.astype(np.uint16) * 16,
    "16 bits": lambda images: images.astype(np.uint16) * 257,
    "signed": lambda images: images / 127.5 - 1,
    "less 128": lambda images: images - 128.0,
    "less a half": lambda images: images / 255 - 0.5,
    "unit length": lambda images: images / np.sqrt(each(np.sum, images**2.0)),
    "z-scores": lambda images: (images - each(np.mean, images)) / each(np.std, images),
    "stretched": lambda images: (images - each(np.min, images)) / each(np.ptp, images),
}
LOSSY_SCALES = {
    "standardised": lambda images: (images - images.mean()) / images.std(),
    "less the mean face": lambda images: (images - images.mean(axis=0)) / 255,
    "less its own mean": lambda images: images - each(np.mean, images),
    "logarithms": lambda images: np.log1p(images * 1.0),
    "16 levels": lambda images: images // 16,
}
FORMS = {
    "stack": lambda images: images,
    "stack, samples last": lambda images: images.transpose(1, 2, 0),
    "transposed stack": lambda images: images.transpose(0, 2, 1),
    "colour": lambda images: np.stack([images] * 3, axis=-1),
    "rows": lambda images: images.reshape(len(images), -1),
    "pixel columns": lambda images: images.reshape(len(images), -1, order="F"),
    "columns of pixel columns": lambda images: images.reshape(len(images), -1, order="F").T,
    "rows with the label": lambda images: np.c_[PERSON[:24], images.reshape(len(images), -1)],
    "sorted table": lambda images: pd.DataFrame(images.reshape(24, -1)).add_prefix("p").sort_index(axis=1),
}


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    """{side: (24 images of that width, their folder of PNG files)}"""
    found = {}
    for width in (23, 28):
        images = load_dataset(IMAGES[:24], PERSON[:24], size=(28, width)).images
        found[width] = images, tmp_path_factory.mktemp("pictures")
        for number, image in enumerate(images):
            Image.fromarray(image).save(found[width][1] / f"{number}.png")
    return found


@settings(max_examples=80)
@given(
    st.sampled_from([*SCALES, *LOSSY_SCALES]),
    st.sampled_from(list(FORMS)),
    st.sampled_from([23, 28]),
    st.sampled_from([None, None, (20, 18)]),
)
def test_a_model_names_its_own_training_images_however_they_were_stored(pictures, scale, form, width, size):
    images, folder = pictures[width]
    stored = FORMS[form]((SCALES | LOSSY_SCALES)[scale](images))
    faces = load_dataset(stored, PERSON[:24], size=size, order="columns" if form == "transposed stack" else None)
    model = nearest_neighbour(faces, folder.parent)
    for probes in (stored, faces.values, faces.images, faces.images[5]):
        found = model.identify(probes)
        assert found.nearest.tolist() == (faces.sources.tolist() if len(found.person) > 1 else [faces.sources[5]])
    try:
        rows, _ = model.probes.read([folder])
    except InputError as error:
        assert scale in LOSSY_SCALES and "range from" in str(error)
    else:
        assert model.identify_rows(rows).nearest.tolist() == faces.sources.tolist()


@pytest.mark.parametrize("trained", ["8 bits", "0 to 1", "16 bits", "signed", "unit length"])
def test_probes_in_another_range_are_converted_or_refused(tmp_path, trained):
    faces = load_dataset(SCALES[trained](IMAGES), PERSON)
    model, refused = nearest_neighbour(faces, tmp_path), set()
    for name, scale in (SCALES | LOSSY_SCALES).items():
        try:
            found = model.identify(scale(IMAGES))
        except InputError as error:
            assert "range from" in str(error)
            refused.add(name)
        else:
            assert (found.closest == PERSON.astype(str)).mean() > 0.9, name
    assert not refused & {"8 bits", "0 to 1", "12 bits", "16 bits", "signed"}


def test_predict_and_the_mlflow_model_preprocess_alike(sweep, tmp_path, pictures, capsys):
    from tracking.mlflow.model import _load_pyfunc

    images, folder = pictures[23]
    stored = FORMS["pixel columns"](SCALES["signed"](images))
    savemat(tmp_path / "a.mat", {"fea": stored, "gnd": PERSON[:24]})
    np.savetxt(tmp_path / "rows.csv", stored, delimiter=",")
    sweep("method=eigenfaces", data=tmp_path / "a.mat")
    assert (
        main(["predict", "sweep", str(folder), str(tmp_path / "rows.csv"), "--dir", str(tmp_path), "--format", "csv"])
        == 0
    )
    assert pd.read_csv(io.StringIO(capsys.readouterr().out)).person.tolist() == [*PERSON[:24]] * 2
    served = _load_pyfunc(str(tmp_path / "sweeps/sweep/model.npz"))
    for probes in (stored, pd.DataFrame(stored), images):
        assert served.predict(probes).person.tolist() == PERSON[:24].astype(str).tolist()


def test_sources_with_the_same_pixels_each_give_a_model_that_reads_their_own_form(sweep, tmp_path):
    tables = {
        order: pd.DataFrame(IMAGES.reshape(60, -1, order=order), index=np.arange(60) + start).add_prefix(order)
        for order, start in (("C", 0), ("F", 100))
    }
    for name, order in (("a", "C"), ("b", "F"), ("a", "F"), ("b", "C")):
        tables[order].assign(label=PERSON, **{f"pose{order}": order}).to_csv(path := tmp_path / f"{order}.csv")
        path.write_text("A title\n" * (order == "F") + path.read_text())
        sweep("method=eigenfaces", f"data.group=pose{order}", data=path, name=name)
    (tmp_path / "F.csv").unlink()
    assert main(["run", "a", "--dir", str(tmp_path), "--no-tracking"]) == 0  # from the copy, which C.csv gave
    for name, order, first_line in (("a", "F", 3), ("b", "C", 2)):
        result = sweeps.load(name, tmp_path)
        assert set(result.results.faces.groups) == {order}
        for model in (result.model, Recognizer.open(tmp_path / "sweeps" / name / "model.npz")):
            found = model.identify(tables[order].iloc[:, ::-1])
            assert found.nearest.tolist() == [f"line {first_line + row}" for row in range(60)]


@pytest.mark.parametrize("width", [23, 28])
def test_rows_in_an_order_that_the_source_never_had_are_refused(pictures, width):
    images = pictures[width][0]
    probes = ProbeFormat.of(load_dataset(images, PERSON[:24]))
    with pytest.raises(InputError, match=rf"by rows or by columns.*\(n, 28, {width}\)"):
        probes.rows(FORMS["pixel columns"](images))


@pytest.mark.parametrize(("form", "remedy"), [("pixel columns", "stack"), ("transposed stack", "rows")])
def test_pixel_order_is_not_guessed(pictures, form, remedy):
    images = pictures[28][0]
    probes = ProbeFormat.of(load_dataset(FORMS[form](images), PERSON[:24], order="columns"))
    symmetric = images[:1] // 2 + images[:1].transpose(0, 2, 1) // 2
    symmetric[0, 0, 1] += 9
    with pytest.raises(InputError, match="by rows or by columns"):
        probes.rows(FORMS[form](symmetric))
    np.testing.assert_array_equal(probes.rows(FORMS[remedy](symmetric)), symmetric.reshape(1, -1))


def test_no_single_row_of_yale_b_is_read_in_the_wrong_order(public_sets):
    yale = load_dataset(public_sets / "YaleB_32x32.mat")
    probes, read = ProbeFormat.of(yale.subset(yale.codes % 2 == 0)), []
    images = yale.images[yale.codes % 2 == 1][::3]
    for image in images:
        for order in "CF":
            with suppress(InputError):
                read.append(np.array_equal(probes.rows(image.ravel(order))[0], image.ravel()))
    assert all(read) and len(read) > 0.8 * 2 * len(images)


def test_probes_far_from_the_training_intensities_are_refused():
    twelve_bit = ProbeFormat.of(load_dataset(SCALES["12 bits"](IMAGES), PERSON))
    for images in (IMAGES, *IMAGES[:, None]):
        with pytest.raises(InputError, match="with a well-lit image"):
            twelve_bit.rows(SCALES["10 bits"](images))
    dark = np.stack([SCALES["10 bits"](IMAGES[0]), SCALES["12 bits"](IMAGES[1])])
    np.testing.assert_array_equal(twelve_bit.rows(dark), dark.reshape(2, -1))
    signed = ProbeFormat.of(load_dataset(SCALES["signed"](IMAGES), PERSON))
    with pytest.raises(InputError, match="mean face"):
        signed.rows(LOSSY_SCALES["less the mean face"](IMAGES))


@pytest.mark.parametrize("scale", ["8 bits", "0 to 1", "12 bits", "16 bits", "signed"])
def test_the_darkest_training_images_pass_unchanged(scale):
    gains = np.r_[0.02, 0.06, np.geomspace(0.15, 1, 8), np.ones(50)][:, None, None]
    faces = load_dataset(SCALES[scale]((IMAGES * gains).astype(np.uint8)), PERSON)
    probes = ProbeFormat.of(faces)
    for rows in (*np.arange(12)[:, None], *map(np.arange, range(2, 12))):
        np.testing.assert_array_equal(probes.rows(faces.images[rows]), faces.X[rows])
