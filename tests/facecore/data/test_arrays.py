import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse

from facecore.data import load_dataset
from facecore.errors import InputError


def by_columns(faces):
    return faces.images.transpose(0, 2, 1).reshape(len(faces.y), -1)


def save_mat_73(path, variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for key, array in variables.items():
            file.create_dataset(key, data=np.atleast_2d(array).T).attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


SAVERS = {
    "4.mat": lambda path, variables: scipy.io.savemat(path, variables, format="4"),
    "5.MAT": lambda path, variables: scipy.io.savemat(path, variables, appendmat=False),
    "7.mat": lambda path, variables: scipy.io.savemat(path, variables, do_compression=True),
    "7.3.mat": save_mat_73,
    "struct.mat": lambda path, variables: scipy.io.savemat(path, {"set": variables}),
    "plain.npz": lambda path, variables: np.savez(path, **variables),
}
FORMS = {
    "rows": lambda faces: faces.X,
    "columns": lambda faces: faces.X.T,
    "rows of pixel columns": by_columns,
    "columns of pixel columns": lambda faces: by_columns(faces).T,
    "stack": lambda faces: faces.images,
    "stack, samples last": lambda faces: faces.images.transpose(1, 2, 0),
    "one channel": lambda faces: faces.images[:, None],
    "colour": lambda faces: np.stack([faces.images] * 3, axis=-1),
    "colour planes": lambda faces: np.stack([faces.images] * 3, axis=1),
    "colour, samples last": lambda faces: np.stack([faces.images] * 3, axis=-1).transpose(1, 2, 3, 0),
}


@pytest.mark.parametrize("name", SAVERS)
def test_file_versions(tmp_path, faces, name):
    variables = {"A": by_columns(faces).T * 1.0, "b": faces.y * 1.0, "mean": faces.X.mean(0), "n": np.arange(12.0)}
    SAVERS[name](tmp_path / name, variables)
    assert load_dataset(tmp_path / name).fingerprint == faces.fingerprint


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["7.mat", "7.3.mat", "plain.npz", None])
def test_forms_of_samples(tmp_path, faces, assert_twin, form, name):
    if name:
        SAVERS[name](tmp_path / name, {"fea": FORMS[form](faces), "gnd": faces.y[:, None]})
    assert_twin(load_dataset(tmp_path / name) if name else load_dataset(FORMS[form](faces), faces.y), faces.y)


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ([0, 1, 2], [0, 1, 2]),
        ([40.0, 7.0, 300.0], [40, 7, 300]),
        ([0.5, 1.0, 1.5], ["0.5", "1", "1.5"]),
        (["zoé", "al", "=1+1"], ["zoé", "al", "=1+1"]),
    ],
)
@pytest.mark.parametrize("name", ["7.mat", "plain.npz"])
def test_labels(tmp_path, faces, assert_twin, written, read, name):
    SAVERS[name](tmp_path / name, {"X": faces.values, "who": np.repeat(written, 4)})
    assert_twin(load_dataset(tmp_path / name), np.repeat(read, 4).tolist())


def test_one_hot_labels(tmp_path, faces, assert_twin):
    np.savez(tmp_path / "a.npz", X=faces.values, Y=np.eye(3)[faces.codes])
    assert_twin(load_dataset(tmp_path / "a.npz"), faces.codes)


def test_cell_arrays_and_sparse_matrices(tmp_path, faces, names, assert_twin):
    cells = np.empty(12, dtype=object)
    cells[:] = list(faces.images)
    for samples in (cells, scipy.sparse.csc_array(faces.X)):
        scipy.io.savemat(tmp_path / "a.mat", {"images": samples, "names": np.array(names, dtype=object)})
        assert_twin(load_dataset(tmp_path / "a.mat"))


def test_npy_with_labels_beside_it(tmp_path, faces, names, assert_twin):
    np.save(tmp_path / "faces.npy", faces.images)
    np.save(tmp_path / "names.npy", names)
    with pytest.raises(InputError, match=r"data\.y"):
        load_dataset(tmp_path / "faces.npy")
    assert_twin(load_dataset(tmp_path / "faces.npy", y="names.npy"))


def test_pickles_are_never_opened(tmp_path, faces):
    class Marker:
        def __reduce__(self):
            return (tmp_path / "opened").touch, ()

    np.savez(tmp_path / "a.npz", X=faces.values, y=np.array([Marker()] * 12))
    with pytest.raises(InputError, match="y was not read: it is pickled"):
        load_dataset(tmp_path / "a.npz")
    assert not (tmp_path / "opened").exists()


def test_two_readings(tmp_path, faces, assert_twin):
    path = tmp_path / "a.npz"
    np.savez(path, raw=faces.values, noisy=faces.X + 1, person=faces.y, pose=np.arange(12) % 4)
    with pytest.raises(InputError, match=r"(?s)raw, noisy.*data\.x='raw'.*data\.x='noisy'"):
        load_dataset(path)
    with pytest.raises(InputError, match=r'"rwa" for data\.x.*raw \(12×2576\)'):
        load_dataset(path, x="rwa")
    assert_twin(load_dataset(path, x="raw", y="person"), faces.y)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"x": "n"}, "n: the samples are"),
        ({"test_x": "empty"}, "empty: the samples are 0×3"),
        ({"y": "X"}, "one label"),
    ],
)
def test_a_variable_of_the_wrong_kind(tmp_path, faces, options, cause):
    np.savez(tmp_path / "a.npz", X=faces.values, y=faces.y, n=3, empty=np.zeros((0, 3)))
    with pytest.raises(InputError, match=cause):
        load_dataset(tmp_path / "a.npz", **options)


def test_a_square_matrix(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(12, 12))
    np.savez(tmp_path / "a.npz", E=vectors, y=np.arange(12) // 4)
    with pytest.raises(InputError, match=r"data\.x='E\.T'"):
        load_dataset(tmp_path / "a.npz")
    np.testing.assert_array_equal(load_dataset(tmp_path / "a.npz", x="E").X, vectors)
    np.testing.assert_array_equal(load_dataset(tmp_path / "a.npz", x="E.T").X, vectors.T)


def test_train_and_test_variables(tmp_path, faces):
    np.savez(tmp_path / "a.npz", trainX=faces.X[::2], trainY=faces.y[::2], testX=faces.X[1::2], testY=faces.y[1::2])
    data = load_dataset(tmp_path / "a.npz")
    assert data.image_shape == (56, 46)
    np.testing.assert_array_equal(data.values[data.is_test], faces.values[1::2])


def test_a_test_set_in_another_form(tmp_path, faces):
    np.savez(tmp_path / "test.npz", X=faces.images[1::2] / 255, y=faces.y[1::2])
    data = load_dataset(faces.values[::2], faces.y[::2], test_path=tmp_path / "test.npz")
    np.testing.assert_allclose(data.X[data.is_test], faces.X[1::2])


def test_a_label_count_that_does_not_match(tmp_path, faces):
    np.savez(tmp_path / "a.npz", X=faces.values, y=faces.y[1:])
    for arguments in ([tmp_path / "a.npz"], [faces.values, faces.y[1:]]):
        with pytest.raises(InputError, match=r"11 labels.*12×2576"):
            load_dataset(*arguments)


@pytest.mark.parametrize("name", SAVERS)
@pytest.mark.parametrize("kept", [0, 3000])
def test_a_damaged_file(tmp_path, faces, name, kept):
    SAVERS[name](path := tmp_path / name, {"X": faces.X, "y": faces.y * 1.0})
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match=f"{name} cannot be read"):
        load_dataset(path)


@pytest.mark.parametrize("size", [(16, 16), (32, 32), (28, 23), (64, 48), (30, 40), (112, 92)])
@pytest.mark.parametrize("people", [slice(0, 30), slice(200, 400)])
def test_shape_and_order_are_worked_out(size, people):
    faces = load_dataset(load_dataset().subset(people), size=size)
    for flat in (faces.values, by_columns(faces)):
        assert load_dataset(flat, faces.y).fingerprint == faces.fingerprint


def test_shape_and_order_can_be_given(faces):
    noise = np.random.default_rng(0).normal(size=(12, 6))
    np.testing.assert_array_equal(load_dataset(noise, faces.y, shape=(2, 3)).images[0], noise[0].reshape(2, 3))
    data = load_dataset(noise, faces.y, shape=(2, 3), order="columns")
    np.testing.assert_array_equal(data.images[0], noise[0].reshape(2, 3, order="F"))
    assert load_dataset(by_columns(faces), faces.y, shape=(56, 46)).fingerprint == faces.fingerprint
    assert "lines of 46" in load_dataset(faces.values, faces.y, shape=(28, 92)).warnings[0]
    with pytest.raises(InputError, match=r"2,576 values.*data\.shape"):
        load_dataset(faces.values, faces.y, shape=(32, 32))


@pytest.mark.parametrize("d", [64, 128, 256, 512, 1024])
def test_embeddings_are_not_images(d):
    random = np.random.default_rng(d)
    y = np.arange(40) // 4
    plain = random.normal(size=(10, d))[y] + random.normal(size=(40, d)) / 3 + random.normal(size=d)
    for vectors in (plain, np.maximum(plain, 0), plain / np.arange(1, d + 1), plain.cumsum(axis=1)):
        data = load_dataset(vectors, y)
        assert data.image_shape is None
        np.testing.assert_array_equal(data.X, vectors)
    with pytest.raises(InputError, match="plain vectors"):
        load_dataset(plain, y, size=(8, 8))


@pytest.mark.parametrize(
    "option", [{"size": (0, 4)}, {"shape": "56x46"}, {"order": "F"}, {"min_images": 0}, {"exclude": ["*"]}]
)
def test_bad_options_are_named(faces, option):
    with pytest.raises(InputError, match=f"data.{next(iter(option))}"):
        load_dataset(faces.values, faces.y, **option)


@pytest.mark.parametrize(
    ("name", "count", "people", "shape"),
    [
        ("face.mat", 520, 52, (56, 46)),
        ("ORL_32x32.mat", 400, 40, (32, 32)),
        ("Yale_32x32.mat", 165, 15, (32, 32)),
        ("YaleB_32x32.mat", 2414, 38, (32, 32)),
    ],
)
def test_public_sets_load_upright(public_sets, name, count, people, shape):
    data = load_dataset(public_sets / name)
    assert (len(data.y), len(data.people), data.image_shape) == (count, people, shape)
    assert data.fingerprint == load_dataset(public_sets / name, shape=shape, order="columns").fingerprint
    for flat in (data.values, by_columns(data)):  # With no file type to hint at the order.
        assert load_dataset(flat, data.y).fingerprint == data.fingerprint
