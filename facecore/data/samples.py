"""Make a data set of an array of samples, and one of two data sets."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from facecore.arrays import Array
from facecore.data.dataset import Dataset
from facecore.data.intensity import Intensity
from facecore.data.labels import clean_labels
from facecore.data.layout import line_length
from facecore.data.limits import FEWER, require_memory
from facecore.data.messages import by, reading, skipped
from facecore.data.pixels import compact, grey
from facecore.errors import InputError


def as_samples(samples: Any, name: str) -> Array:
    """A matrix or a stack of real numbers."""
    with reading(name, "an array of samples", "Give numbers, and as many for each sample as for the next."):
        array = np.asarray(samples.toarray() if hasattr(samples, "toarray") else samples)
        array = array if array.dtype.kind in "biufc" else array.astype(np.float64)
    if array.dtype.kind == "c" or array.ndim < 2 or not array.size:
        raise InputError(
            f"{name}: the samples are {by(array.shape)} {array.dtype} values. "
            "Give a matrix or a stack of images, in real numbers."
        )
    return array


def unlabelled(samples: Array, name: str) -> Dataset:
    """The samples along the first axis, with labels still to be filled in."""
    require_memory(2 * samples.nbytes, f"{name}: preparing {by(samples.shape)} values", FEWER)
    samples, count = grey_samples(samples, name), len(samples)
    shape = (samples.shape[1], samples.shape[2]) if samples.ndim == 3 else None
    sources = np.array([f"image {number}" for number in range(1, count + 1)])
    return Dataset(compact(samples).reshape(count, -1), np.zeros(count, np.int64), shape, sources, name)


def from_arrays(samples: Any, labels: Any, name: str) -> Dataset:
    """The samples, or a `Dataset`, with these labels. They lie along the first axis, or else the last."""
    with reading(name, "labels", "Give one label for each image."):
        labels = label_vector(np.asarray(labels))
    array = samples.y if isinstance(samples, Dataset) else as_samples(samples, name)
    if labels.ndim != 1 or len(labels) not in (array.shape[0], array.shape[-1]):
        raise miscounted(name, labels, f"an array of {by(array.shape)}")
    if not isinstance(samples, Dataset):
        samples = unlabelled(array if len(array) == len(labels) else np.moveaxis(array, -1, 0), name)
    notes = tuple(note for note in samples.notes if not note.startswith("People from"))
    return replace(cast(Dataset, samples), y=clean_labels(labels, samples.sources, name), notes=notes)


def miscounted(name: str, labels: Array, samples: str) -> InputError:
    """The error for labels that are too few or too many."""
    return InputError(f"{name}: there are {by(labels.shape)} labels for {samples}. Give one label for each image.")


def label_vector(labels: Array) -> Array:
    """A row, a column or a one-hot matrix of labels as a vector. Anything else comes back unchanged."""
    labels = np.atleast_1d(labels.squeeze())
    if labels.ndim == 2 and labels.dtype.kind in "biuf" and np.count_nonzero(labels) in labels.shape:
        for axis in (1, 0):
            if ((labels == 1).sum(axis=axis) == 1).all():
                return np.asarray(labels.argmax(axis=axis))
    return labels


def grey_samples(samples: Array, name: str) -> Array:
    """(n, d) vectors or (n, h, w) images."""
    samples = samples.reshape(len(samples), *([side for side in samples.shape[1:] if side > 1] or [1]))
    if samples.ndim <= 3:
        return samples
    for channels in (3, 1) if samples.ndim == 4 else ():
        if samples.shape[channels] in (3, 4):
            return grey(compact(np.moveaxis(samples, channels, -1)))
    raise InputError(f"{name}: a sample is {by(samples.shape[1:])}. Give vectors, or grey or RGB images.")


def joined(train: Dataset, test: Dataset) -> Dataset:
    """One data set, whose split is fixed."""
    if any(part.is_test is not None or part.splits is not None for part in (train, test)):
        raise InputError(f"{train.name}: the data has a test set of its own. Leave out data.test_path.")
    forms = [by(part.image_shape or part.values.shape[1:]) for part in (train, test)]
    if forms[0] != forms[1]:
        raise InputError(
            f"{train.name}: training samples have {forms[0]} values, and test samples have {forms[1]}. "
            "If both are images, data.size (--size) resizes them."
        )
    require_memory(2 * (train.values.nbytes + test.values.nbytes), f"{train.name} with its test set")
    values, names = test.values, test.feature_names
    if names != train.feature_names and sorted(names) == sorted(train.feature_names):
        values = values[:, np.argsort(names)[np.argsort(np.argsort(train.feature_names))]]
    finite = np.isfinite(values).all() and np.isfinite(train.values).all()
    if finite and (train.image_shape or line_length(train.values)):
        mapped = Intensity.of(train.values).apply(values, f"{train.name}, the test set")
        test = test if mapped is values else test.noting("Brought to the training images' intensity range.")
        values = compact(mapped)
    sources = np.concatenate([train.sources, np.char.add("test: ", test.sources)])
    labels = np.concatenate([train.y.astype(str), test.y.astype(str)])
    return replace(
        train,
        values=np.concatenate([train.values, values]),
        y=clean_labels(labels, sources, train.name),
        sources=sources,
        is_test=np.arange(len(labels)) >= len(train.y),
        groups=None if train.groups is None or test.groups is None else np.concatenate([train.groups, test.groups]),
        duplicates=None,
        notes=(*train.notes, *(f"Test set: {note}" for note in test.notes)),
        warnings=(*train.warnings, *(f"Test set: {warning}" for warning in test.warnings)),
    )


def with_columns(data: Dataset, columns: Array) -> Dataset:
    """The data with only these columns of its values, in this order."""
    source = data.source_format
    return replace(data, values=compact(data.values[:, columns])).with_format(
        feature_names=tuple(data.feature_names[i] for i in columns) if data.feature_names else source.feature_names,
        selected=tuple((np.array(source.selected)[columns] if source.selected else columns).tolist()),
        n_columns=source.n_columns or data.values.shape[1],
    )


def without_leaks(data: Dataset) -> Dataset:
    """Flat samples without the columns that leak the label: those constant within each person, and row numbers."""
    values, (n, d) = data.values, data.values.shape
    _, first, codes, counts = np.unique(data.y, return_index=True, return_inverse=True, return_counts=True)
    repeated = np.flatnonzero(counts[codes] > 1)
    if len(repeated) < 8 or line_length(values):
        return data
    sample = repeated[:: max(1, len(repeated) // 64)]  # It rules out nearly every column.
    constant = (values[sample] == values[first[codes[sample]]]).all(axis=0)
    whole = ~(np.nan_to_num(values[sample], posinf=0, neginf=0) % 1).any(axis=0)
    distinct = np.diff(np.sort(values[sample], axis=0), axis=0).all(axis=0)

    def leaks(column: Array) -> bool:
        if np.array_equal(column, column[first[codes]]):
            return len(np.unique(column[repeated])) > 1
        runs = np.count_nonzero(np.diff(codes[np.argsort(column)])) + 1
        return len(np.unique(column)) == n and (runs == len(first) > 2 or np.ptp(column) == n - 1)

    leaking = [index for index in np.flatnonzero(constant | (whole & distinct)) if leaks(values[:, index])]
    if not 0 < len(leaking) < d:
        return data
    names = [data.feature_names[index] if data.feature_names else f"column {index + 1}" for index in leaking]
    notes = skipped(names, "column", " with the label or the row number")
    return with_columns(data, np.setdiff1d(np.arange(d), leaking)).noting(*notes)
