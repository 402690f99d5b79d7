"""Make a data set of one array of samples and one of labels."""

from dataclasses import replace
from typing import Any

import numpy as np

from facecore.arrays import Array
from facecore.data.dataset import Dataset
from facecore.data.labels import clean_labels
from facecore.data.layout import line_length
from facecore.data.limits import FEWER, require_memory
from facecore.data.messages import by, reading
from facecore.data.pixels import compact, grey, rescaled, white
from facecore.errors import InputError


def from_arrays(samples: Any, labels: Any, name: str, axis: int | None = None, key: str = "") -> Dataset:
    """`axis` (0 or -1) runs over the samples; `key` is the variable's name, where they come from a file."""
    with reading(name, "an array of samples", "Give numbers, and as many for each sample as for the next."):
        samples = np.asarray(samples.toarray() if hasattr(samples, "toarray") else samples)
        if samples.dtype.kind not in "biufc":
            samples = samples.astype(np.float64)
        labels = label_vector(np.asarray(labels))
    if samples.dtype.kind == "c" or samples.ndim < 2 or not samples.size:
        raise InputError(
            f"{name}: the samples are {by(samples.shape)} {samples.dtype} values. "
            "Give a matrix or a stack of images, in real numbers."
        )
    if labels.ndim != 1:
        raise InputError(f"{name}: the labels have the shape {labels.shape}. Give one label for each image.")
    require_memory(2 * samples.nbytes, f"{name}: preparing {by(samples.shape)} values", FEWER)
    axes = [end for end in ((0, -1) if axis is None else (axis,)) if samples.shape[end] == len(labels)]
    if not axes:
        raise InputError(
            f"{name}: there are {len(labels):,} labels, which is not the number of samples in "
            f"{key or 'an array'} of {by(samples.shape)}. Give one label for each image."
        )
    axis = axes[0] if len(axes) == 1 or not key else _axis_of_images(samples, name, key)
    samples = _grey_samples(np.moveaxis(samples, axis, 0), name)
    sources = np.array([f"image {number}" for number in range(1, len(labels) + 1)])
    shape = (samples.shape[1], samples.shape[2]) if samples.ndim == 3 else None
    values = compact(samples).reshape(len(labels), -1)
    note = f"The {'first' if axis == 0 else 'last'} axis runs over the samples."
    return Dataset(values, clean_labels(labels, sources, name), shape, sources, name, notes=(note,))


def label_vector(labels: Array) -> Array:
    """A row, a column or a one-hot matrix of labels as a vector. Anything else comes back unchanged."""
    labels = np.atleast_1d(labels.squeeze())
    if labels.ndim == 2 and labels.dtype.kind in "biuf" and np.count_nonzero(labels) in labels.shape:
        for axis in (1, 0):
            if ((labels == 1).sum(axis=axis) == 1).all():
                return np.asarray(labels.argmax(axis=axis))
    return labels


def joined(train: Dataset, test: Dataset) -> Dataset:
    """One data set, whose split is fixed."""
    if train.is_test is not None or test.is_test is not None:
        raise InputError(f"{train.name}: the data has a test set of its own. Leave out data.test_path.")
    forms = [by(part.image_shape or part.values.shape[1:]) for part in (train, test)]
    if forms[0] != forms[1]:
        raise InputError(
            f"{train.name}: training samples have {forms[0]} values, and test samples have {forms[1]}. "
            "If both are images, data.size (--size) resizes them."
        )
    require_memory(2 * (train.values.nbytes + test.values.nbytes), f"{train.name} with its test set")
    values, peak = test.values, float(train.values.max())
    if train.image_shape and values.dtype != train.values.dtype:
        values = compact(rescaled(values, peak))
        test = test.noting(f"Read in the training images' range, 0 to {white(peak)}.")
    sources = np.concatenate([train.sources, np.char.add("test: ", test.sources)])
    labels = np.concatenate([train.y.astype(str), test.y.astype(str)])
    return replace(
        train,
        values=np.concatenate([train.values, values]),
        y=clean_labels(labels, sources, train.name),
        sources=sources,
        is_test=np.arange(len(labels)) >= len(train.y),
        notes=(*train.notes, *(f"Test set: {note}" for note in test.notes)),
        warnings=(*train.warnings, *(f"Test set: {warning}" for warning in test.warnings)),
    )


def _axis_of_images(samples: Array, name: str, key: str) -> int:
    """Both ends of the array are as long as the labels: take the one that leaves images."""
    axes = [end for end in (0, -1) if line_length(np.moveaxis(samples, end, 0).reshape(len(samples), -1))]
    if len(axes) != 1:
        raise InputError(
            f"{name}: {key} is {by(samples.shape)}, so the samples could lie along its first or its last axis. "
            f'Set data.x = "{key}" for the first (rows), or data.x = "{key}.T" for the last (columns).'
        )
    return axes[0]


def _grey_samples(samples: Array, name: str) -> Array:
    """(n, d) vectors or (n, h, w) images."""
    samples = samples.reshape(len(samples), *([side for side in samples.shape[1:] if side > 1] or [1]))
    if samples.ndim <= 3:
        return samples
    for channels in (3, 1) if samples.ndim == 4 else ():
        if samples.shape[channels] in (3, 4):
            return grey(compact(np.moveaxis(samples, channels, -1)))
    raise InputError(f"{name}: a sample is {by(samples.shape[1:])}. Give vectors, or grey or RGB images.")
