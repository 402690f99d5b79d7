"""From whatever a user points at to a checked data set."""

import os
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from facecore.data.ambiguity import AmbiguityError, load_or_suggest
from facecore.data.checks import checked, require_finite
from facecore.data.dataset import HEADER, Dataset
from facecore.data.files import TABLE_SUFFIXES, expanded, is_archive
from facecore.data.images.folders import read_folder
from facecore.data.intensity import Intensity
from facecore.data.layout import laid_out
from facecore.data.limits import SMALLER, require_memory
from facecore.data.matrices.files import VARIABLE_SUFFIXES, Variables, read_npy, read_variables
from facecore.data.matrices.published import read_splits
from facecore.data.matrices.variables import from_variables
from facecore.data.messages import by
from facecore.data.metadata import groups_in_paths, split_in_paths, with_split
from facecore.data.named import NAMED
from facecore.data.options import Options, Progress, Shape
from facecore.data.pixels import compact, resized
from facecore.data.samples import as_samples, from_arrays, joined, without_leaks
from facecore.errors import InputError
from facecore.text import counted

_FOR_FILES = ("x", "y", "test_x", "test_y", "test_where", "label_pattern", "exclude")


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
    per_person: int | str | None = None,
    group: str | None = None,
    exclude: Iterable[str] = (),
    min_images: int | None = None,
    duplicates: str | None = None,
    test_path: Path | str | None = None,
    test_x: str | None = None,
    test_y: str | None = None,
    test_where: str | None = None,
    train_pattern: str | None = None,
    test_pattern: str | None = None,
    splits: Path | str | None = None,
    progress: Progress | None = None,
    will_split: bool = True,
) -> Dataset:
    """Read and check a data set. Bad or ambiguous input raises `InputError`.

    Args:
        source: None for the bundled faces; a path; "digits", "olivetti" or "lfw"; an array; a data frame;
            or a `Dataset`.
        labels: one for each sample, for an array, a data frame or a `Dataset`.
        x, y: the variables or columns that hold the samples and the labels.
        shape: (height, width) of images that are stored as flat vectors.
        order: whether their pixels are stored by "rows" or by "columns".
        size: (height, width) to resize every image to.
        label_pattern: a regular expression whose first group finds the person in a file's name.
        per_person: for images in order without labels, how many each person has, or the variable of those counts.
        group: a column, a variable or a regular expression with one group, for `Dataset.groups`.
        exclude: globs of the files to leave out.
        min_images: drop the people who have fewer images.
        duplicates: the copies to drop: "near" (the default), "identical" or "none".
        test_path: a second source, to be the test set.
        test_x, test_y: the variables that hold the test set.
        test_where: "NAME=VALUE", the column or variable that marks the test set; or "none", to use no given split.
        train_pattern, test_pattern: regular expressions that split the files by name.
        splits: a folder or a glob of index files.
        progress: called with (done, total) as image files are decoded.
        will_split: False if all the images are for training, so that a person may have just one.
    """
    options = Options(**{key: value for key, value in locals().items() if key not in ("source", "labels")})
    try:
        return load_or_suggest(partial(_load, source, labels), options)
    except MemoryError:
        what = source if isinstance(source, str | os.PathLike) else "The data"
        raise InputError(f"{what} does not fit in memory. {SMALLER}") from None


def _load(source: Any, labels: Any, options: Options) -> Dataset:
    data = _read(source, labels, options)
    if options.test_path is None:
        data = _shaped(data, source, options)
    else:
        test = _read(options.test_path, None, options)
        if data.image_shape or test.image_shape:
            data = joined(_shaped(data, source, options), _shaped(test, options.test_path, options))
        else:  # Flat vectors are laid out together, so that both sets come out the same way up.
            data = _shaped(joined(data, test), source, options)
    if options.test_where == "none":
        data = replace(data, is_test=data.is_test if options.test_path or options.test_x else None)
    if data.is_test is None and options.states_split and (split := split_in_paths(data.sources.tolist(), options)):
        data = with_split(data, split)
    if options.splits:
        data = read_splits(data, options.splits)
    if options.group and (data.groups is None or (isinstance(source, Dataset) and "(" in options.group)):
        data = replace(data, groups=groups_in_paths(data, options.group))
    return checked(replace(data, values=compact(data.values)), options)


def _read(source: Any, labels: Any, options: Options) -> Dataset:
    if source is None or isinstance(source, str | os.PathLike):
        return _read_path(expanded("orl" if source is None else source), source is None, labels, options)
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        from facecore.data.tables.frames import from_frame

        frame = source.reset_index(drop=source.index.names == [None]).rename_axis("row")
        return from_frame(frame, labels, "data frame", Path(), options)
    options.refuse("an array", *_FOR_FILES)
    if isinstance(source, Dataset) or labels is not None:
        options.refuse("data that has labels", "per_person")
        name = source.name if isinstance(source, Dataset) else "array"
        return source if labels is None else from_arrays(source, labels, name)
    if options.per_person is None:
        raise InputError("An array of samples needs labels: load_dataset(samples, labels), or per_person.")
    return from_variables({"samples": as_samples(source, "array")}, "array", options)


def _read_path(path: Path, bundled: bool, labels: Any, options: Options) -> Dataset:
    suffix, name = path.suffix.lower(), Path(os.path.abspath(path)).name  # noqa: PTH100 (keeps a link's name)
    if labels is not None and suffix != ".npy":
        raise InputError(f"{path} has its own labels. Choose among them with data.y or data.label_pattern.")
    if bundled or (str(path) in NAMED and not path.exists()):
        options.refuse(f'"{path}"', *_FOR_FILES, "per_person")
        return NAMED[str(path)]()
    if not os.path.exists(path):  # noqa: PTH110 (does not raise on a name that is too long)
        raise InputError(f"{path} does not exist. Give a file, a folder, or one of {', '.join(NAMED)}.")
    if path.is_file() and suffix in (*VARIABLE_SUFFIXES, ".npy"):
        options.refuse(name, "label_pattern", "exclude", "train_pattern", "test_pattern")
        if suffix == ".npy":
            return _read_npy(path, name, labels, options)
        variables = options.once(path, lambda: read_variables(path))
        if HEADER in variables:
            options.refuse(f"{name}, a saved data set", *_FOR_FILES, "per_person")
            return Dataset.open(path)
        return from_variables(variables, name, options)
    if path.is_file() and suffix in TABLE_SUFFIXES:
        from facecore.data.tables.files import read_table  # These two import pandas.
        from facecore.data.tables.frames import from_frame

        frame = options.once((path, options.y), lambda: read_table(path, options.y))
        return from_frame(frame, None, name, path.parent, options)
    if path.is_dir() and (arrays := sorted(path.glob("*.npy"))) and 2 * len(arrays) > len(os.listdir(path)):  # noqa: PTH208
        return from_variables(options.once(path, lambda: {file.stem: read_npy(file) for file in arrays}), name, options)
    if path.is_dir() or is_archive(path):
        return read_folder(path, name, options)
    raise InputError(
        f"{path} is not a form that facesweep reads. Give a folder, zip or tar of images, "
        "or a .mat, .npz, .npy, .h5, .csv or .parquet file."
    )


def _read_npy(path: Path, name: str, labels: Any, options: Options) -> Dataset:
    """`data.y` names the file of labels beside it."""
    variables: Variables = {"X": options.once(path, lambda: read_npy(path))}
    if labels is not None or options.y not in (None, "X.first", "X.last"):
        variables["y"] = read_npy(path.parent / str(options.y)) if labels is None else np.asarray(labels)
        return from_variables(variables, name, replace(options, y="y"))
    beside = [file.name for file in sorted(path.parent.glob("*.npy")) if file.stat().st_size < path.stat().st_size / 4]
    if beside and not options.per_person and not options.y:
        otherwise = "Set data.y to the .npy file of labels beside it, or set data.per_person."
        raise AmbiguityError(f"{path} holds one array.", [{"y": file} for file in beside], otherwise)
    return from_variables(variables, name, options)


def _shaped(data: Dataset, source: Any, options: Options) -> Dataset:
    """Upright, and at the size asked for."""
    if data.image_shape is None:
        if not isinstance(source, Dataset) or options.shape:
            from_matlab = isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".mat"
            fits = options.shape and options.shape[0] * options.shape[1] == data.values.shape[1]
            data = data if fits else without_leaks(data)
            data = laid_out(data, options.shape, options.order, "columns" if from_matlab else "rows")
    else:
        if options.order == "columns":
            transposed = data.images.transpose(0, 2, 1).reshape(len(data.y), -1)
            data = replace(data, values=transposed, image_shape=data.image_shape[::-1]).with_format(order="transposed")
        if options.shape not in (None, data.image_shape):
            raise InputError(
                f"{data.name}: the images are {by(data.images.shape[1:])}, which differs from data.shape. "
                'data.size resizes them, and data.order = "columns" transposes them.'
            )
    data = data.with_format(shape=data.source_format.shape or data.image_shape or ())
    if (size := options.size) is None or size == data.image_shape:
        return data
    images, count = data.images, len(data.y)
    require_finite(data)
    require_memory(8 * count * size[0] * size[1], f"{data.name}: {counted(count, 'image')} of {by(size)}")
    values = np.stack([resized(image, size) for image in images]).reshape(count, -1)
    data = data.with_format(intensity=data.source_format.intensity or Intensity.of(data.values))
    return replace(data, values=values, image_shape=size).noting(f"Resized from {by(images.shape[1:])} to {by(size)}.")
