"""From whatever a user points at to a checked data set."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from facecore.data.checks import checked
from facecore.data.dataset import HEADER, Dataset
from facecore.data.files import TABLE_SUFFIXES, expanded, is_archive
from facecore.data.folders import read_folder
from facecore.data.layout import laid_out
from facecore.data.limits import SMALLER, require_memory
from facecore.data.matlab import read_matlab
from facecore.data.messages import by, counted
from facecore.data.named import NAMED
from facecore.data.numpy_files import read_npy, read_npz
from facecore.data.options import Options, Progress, Shape
from facecore.data.pixels import compact, resized
from facecore.data.samples import from_arrays, joined
from facecore.data.variables import from_variables
from facecore.errors import InputError


def load_dataset(
    source: Any = None,
    labels: Any = None,
    *,
    x: str | None = None,
    y: str | None = None,
    shape: Shape | None = None,
    order: str | None = None,
    size: Shape | None = None,
    label_pattern: str | None = None,
    exclude: Iterable[str] = (),
    min_images: int | None = None,
    test_path: Path | str | None = None,
    progress: Progress | None = None,
) -> Dataset:
    """Read and check a data set. Bad or ambiguous input raises `InputError`.

    Args:
        source: None for the bundled faces; a path; "digits", "olivetti" or "lfw"; an array; a data frame;
            or a `Dataset`.
        labels: one for each sample, where the source has none of its own.
        x, y: the variables or columns that hold the samples and the labels.
        shape: (height, width) of images that are stored as flat vectors.
        order: whether their pixels are stored by "rows" or by "columns".
        size: (height, width) to resize every image to.
        label_pattern: a regular expression whose first group finds the person in a file's name.
        exclude: globs of the files to leave out.
        min_images: drop the people who have fewer images.
        test_path: a second source, to be the test set.
        progress: called with (done, total) as image files are decoded.
    """
    globs = (exclude,) if isinstance(exclude, str) else tuple(exclude)
    options = Options(x, y, shape, order, size, label_pattern, globs, min_images, progress)
    try:
        data = _read(source, labels, options)
        if test_path is None:
            data = _finished(data, source, options)
        else:
            test = _read(test_path, None, options)
            if data.image_shape or test.image_shape:
                data = joined(_finished(data, source, options), _finished(test, test_path, options))
            else:  # Flat vectors are laid out together, so that both sides come out the same way up.
                data = _finished(joined(data, test), source, options)
        return checked(replace(data, values=compact(data.values)), min_images)
    except MemoryError:
        what = source if isinstance(source, str | os.PathLike) else "The data"
        raise InputError(f"{what} does not fit in memory. {SMALLER}") from None


def _read(source: Any, labels: Any, options: Options) -> Dataset:
    if source is None or isinstance(source, str | os.PathLike):
        return _read_path(expanded("orl" if source is None else source), source is None, labels, options)
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        from facecore.data.tables import from_frame

        _refuse(options, "a data frame", "label_pattern")
        frame = source.reset_index(drop=source.index.names == [None]).rename_axis("row")
        return from_frame(frame, labels, "data frame", Path(), options)
    _refuse(options, "an array", "x", "y", "label_pattern", "exclude")
    if isinstance(source, Dataset):
        return source
    if labels is None:
        raise InputError("An array of samples needs labels: load_dataset(samples, labels).")
    return from_arrays(source, labels, "array")


def _read_path(path: Path, bundled: bool, labels: Any, options: Options) -> Dataset:
    suffix, name = path.suffix.lower(), Path(os.path.abspath(path)).name  # noqa: PTH100 (keeps a link's name)
    if labels is not None and suffix != ".npy":
        raise InputError(f"{path} has its own labels. Choose among them with data.y or data.label_pattern.")
    if bundled or (str(path) in NAMED and not path.exists()):
        _refuse(options, f'"{path}"', "x", "y", "label_pattern", "exclude")
        return NAMED[str(path)]()
    if not os.path.exists(path):  # noqa: PTH110 (does not raise on a name that is too long)
        raise InputError(f"{path} does not exist. Give a file, a folder, or one of {', '.join(NAMED)}.")
    if path.is_file() and suffix in (".mat", ".npz", ".npy"):
        _refuse(options, name, "label_pattern", "exclude")
        if suffix == ".npy":
            if labels is None and options.y is None:
                raise InputError(f"{path} holds one array. Set data.y to the .npy file of labels beside it.")
            labels = read_npy(path.parent / str(options.y)) if labels is None else labels
            return from_variables({"X": read_npy(path), "y": np.asarray(labels)}, name, replace(options, y="y"))
        variables = read_matlab(path) if suffix == ".mat" else read_npz(path)
        return Dataset.open(path) if HEADER in variables else from_variables(variables, name, options)
    if path.is_file() and suffix in TABLE_SUFFIXES:
        from facecore.data.table_files import read_table  # These two import pandas.
        from facecore.data.tables import from_frame

        _refuse(options, name, "label_pattern")
        return from_frame(read_table(path, options.y), None, name, path.parent, options)
    if path.is_dir() or is_archive(path):
        return read_folder(path, name, options)
    raise InputError(
        f"{path} is not a form that facesweep reads. Give a folder, zip or tar of images, "
        "or a .mat, .npz, .npy, .csv or .parquet file."
    )


def _refuse(options: Options, what: str, *keys: str) -> None:
    for key in keys:
        if getattr(options, key):
            raise InputError(f"data.{key} does not apply to {what}. Leave it out.")


def _finished(data: Dataset, source: Any, options: Options) -> Dataset:
    """Upright, and at the size asked for."""
    if data.image_shape is None:
        if not isinstance(source, Dataset) or options.shape:
            from_matlab = isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".mat"
            data = laid_out(data, options.shape, options.order, "columns" if from_matlab else "rows")
    else:
        if options.order == "columns":
            transposed = data.images.transpose(0, 2, 1).reshape(len(data.y), -1)
            data = replace(data, values=transposed, image_shape=data.image_shape[::-1])
        if options.shape not in (None, data.image_shape):
            raise InputError(
                f"{data.name}: the images are {by(data.images.shape[1:])}, which is not data.shape. "
                'data.size resizes them, and data.order = "columns" transposes them.'
            )
    size = options.size
    if size is None or size == data.image_shape:
        return data
    images, count = data.images, len(data.y)
    require_memory(8 * count * size[0] * size[1], f"{data.name}: {counted(count, 'image')} of {by(size)}")
    values = np.stack([resized(image, size) for image in images]).reshape(count, -1)
    return replace(data, values=values, image_shape=size).noting(f"Resized from {by(images.shape[1:])} to {by(size)}.")
