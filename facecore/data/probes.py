"""Read new, unlabelled samples in the form of the data that a model was trained on."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from facecore.arrays import Array
from facecore.data.files import TABLE_SUFFIXES, File, expanded, files_in, is_archive, on_disk
from facecore.data.folders import image_files
from facecore.data.labels import natural_order
from facecore.data.limits import require_memory
from facecore.data.messages import by, counted, some
from facecore.data.numpy_files import read_npy
from facecore.data.options import Shape
from facecore.data.pixels import compact, rescaled, resized
from facecore.data.stacking import decoded_in_turn
from facecore.errors import InputError


def read_probes(
    paths: Sequence[Path], like_shape: Shape | None, n_features: int, like_peak: float
) -> tuple[Array, list[str]]:
    """(n, d) float64 values and their names, from images, folders of images, or rows of numbers.

    Images are decoded as training images are, resized to `like_shape`, and brought to the intensity range of
    training data whose brightest value is `like_peak`. Rows of numbers are taken as they stand.
    """
    probes = [probe for path in paths for probe in _probes(expanded(path), like_shape, n_features, like_peak)]
    if not probes:
        raise InputError("There is nothing to recognise. Give image files, or a folder of them.")
    if bad := [name for name, values in probes if not np.isfinite(values).all()]:
        raise InputError(f"There are missing, NaN or infinite values in {some(bad)}. Fill them in.")
    return np.array([values.ravel() for _, values in probes], dtype=np.float64), [name for name, _ in probes]


def _probes(path: Path, shape: Shape | None, n_features: int, peak: float) -> Iterator[tuple[str, Array]]:
    if not path.exists():
        raise InputError(f"{path} does not exist. Give image files, or a folder of them.")
    if path.is_file() and path.suffix.lower() in (".npy", *TABLE_SUFFIXES):
        rows = read_npy(path) if path.suffix.lower() == ".npy" else _table_rows(path, n_features)
        for number, row in enumerate(_fitted(rows, path, shape, n_features, peak), 1):
            yield f"{path} row {number}", row
    elif shape is None:
        raise InputError(f"{path}: the training data are plain vectors, not images. Give a .npy or .csv file.")
    elif path.is_dir() or is_archive(path):
        with files_in(path) as files:
            images = sorted(image_files(files, ())[0], key=lambda file: natural_order()(file.name))
            if not images:
                raise InputError(f"{path} holds no images. Give image files, or a folder of them.")
            yield from _images([File(str(path / file.name), file.read) for file in images], shape, peak)
    else:
        yield from _images([File(str(path), on_disk(path, path.name).read)], shape, peak)


def _images(files: list[File], shape: Shape, peak: float) -> Iterator[tuple[str, Array]]:
    require_memory(16 * len(files) * shape[0] * shape[1], f"{counted(len(files), 'image')} of {by(shape)}")
    for file, image in zip(files, decoded_in_turn(files, shape, shape[0] * shape[1]), strict=True):
        if isinstance(image, InputError):
            raise image
        yield file.name, rescaled(image, peak)


def _table_rows(path: Path, n_features: int) -> Array:
    from facecore.data.columns import Columns
    from facecore.data.table_files import LABEL_NAME, read_table

    table = Columns(read_table(path), str(path), path.parent)
    keys = table.of("list")[:1] or table.of("number")
    if len(keys) != n_features:  # A table in the training table's own form has labels or an index too.
        keys = [key for key in table.samples(None) if not LABEL_NAME.fullmatch(key)]
    if not keys or table.kinds[keys[0]] == "path":
        raise InputError(f"{path} has no rows of numbers. Give the image files themselves, or their folder.")
    return table.values(keys)


def _fitted(rows: Array, path: Path, shape: Shape | None, n_features: int, peak: float) -> Array:
    if rows.dtype.kind in "biuf" and rows.size:
        if rows.ndim in (1, 2) and rows.shape[-1] == n_features:
            return np.atleast_2d(rows)
        if shape and (rows.ndim == 3 or rows.shape == shape) and rows.shape[-1] > 4:
            images = compact(rows.reshape(-1, *rows.shape[-2:]))
            return rescaled(np.stack([resized(image, shape) for image in images]), peak)
    raise InputError(
        f"{path} holds {by(rows.shape)} {rows.dtype} values. Give a row of {n_features:,} numbers for each sample."
    )
