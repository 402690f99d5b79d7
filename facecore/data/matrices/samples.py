"""Read a variable of samples and its test set: the axes that run over them, and the vectors that describe them."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from facecore.arrays import Array
from facecore.data.ambiguity import AmbiguityError, Labelling, choose_labelling
from facecore.data.dataset import UNUSED, Dataset
from facecore.data.labels import could_be_people, is_label_column
from facecore.data.layout import are_images
from facecore.data.messages import by
from facecore.data.metadata import Metadata, annotated, guess_labels, in_order
from facecore.data.names import is_label_name, subset_of, without_subset
from facecore.data.options import Options
from facecore.data.pixels import is_colour
from facecore.data.samples import as_samples, from_arrays, joined, miscounted, unlabelled
from facecore.errors import InputError

Arrays = dict[str, Array]


def label_vectors(x: str, array: Array, vectors: Arrays) -> Arrays:
    """The vectors that could label this variable. Those of a training or test set may hold each person once."""
    return {
        key: vector
        for key, vector in vectors.items()
        if len(vector) in (array.shape[0], array.shape[-1])
        and subset_of(key) in (UNUSED, subset_of(x))
        and (vector.dtype.kind != "f" or not (np.nan_to_num(vector) % 1).any() or is_label_name(key))
        and (is_label_name(key) or subset_of(key) or could_be_people(vector))
    }


def read_samples(
    x: str, test_x: str | None, arrays: Arrays, vectors: Arrays, name: str, options: Options
) -> tuple[Dataset, list[str]]:
    """The data in `x` and `test_x`, and the variables that it uses."""
    array, is_stated = arrays[x], options.y or options.per_person
    labels = (
        {key: vectors[key] for key in vectors if key == options.y} if is_stated else label_vectors(x, array, vectors)
    )
    named = {key: vector for key, vector in labels.items() if is_label_name(key)}
    axes = _sample_axes(x, array, {len(vector) for vector in (named or labels).values()}, name, options)
    data = _along(x, array, axes, name)
    metadata = {key: vector for key, vector in vectors.items() if len(vector) == len(data.y)}
    counts = {key: vector for key, vector in vectors.items() if _are_counts(vector, len(data.y))}
    labels = {key: vector for key, vector in labels.items() if key in metadata}
    for key in sorted(vectors.keys() - metadata.keys()):
        # Where the people follow from counts or from an axis, a shorter vector may hold their names.
        is_guess = is_label_name(key) and subset_of(key) == subset_of(x) and not (labels or counts or axes[1:])
        if key == options.y or (is_guess and not is_stated):
            raise miscounted(name, vectors[key], f"{options.x or x} of {by(array.shape)}")

    pairs: dict[str, str] = {}
    if test_x:
        test, shape = arrays[test_x], np.delete(array.shape, axes).tolist()
        ends = [[end] for end in (axes[0], 0, -1) if test.ndim == array.ndim and [*np.delete(test.shape, end)] == shape]
        test_data = _along(test_x, test, [*ends, axes][0], name)
        pairs = _test_vectors(x, test_x, metadata, labels, vectors, len(test_data.y), options)
        if labels and not (named.keys() & labels.keys() or labels.keys()) & pairs.keys():
            cause = f"{name}: {test_x} has no labels, so it cannot be a test set."
            raise AmbiguityError(cause, [{"test_where": "none"}], "Or name them with data.test_y.")
        data = joined(data, test_data)
        metadata = {key: np.r_[metadata[key].astype(object), vectors[pairs[key]].astype(object)] for key in pairs}
        options = replace(options, group=next((k for k in pairs if without_subset(k) == options.group), options.group))

    if not labels:  # They may be at an end of each row.
        for key, column in ((f"{x}.first", data.values[:, 0]), (f"{x}.last", data.values[:, -1])):
            if key == options.y or (array.ndim == 2 and is_label_column(column) and not are_images(data.values)):
                metadata[key] = labels[key] = column
    if options.y and options.y not in metadata:
        raise InputError(f"{name}: {options.y} gives no label for each sample in {x}. Set data.per_person instead.")
    by_counts = {key: Labelling(in_order(data, counts[key]), key, {"per_person": key}) for key in counts if not labels}
    stated = by_counts.get(str(options.per_person))

    def guess(spare: Metadata) -> Labelling:
        if len(axes) == 2 and not labels:  # Either axis could be the people's.
            (people, shots), rows = (array.shape[axis] for axis in axes), np.arange(len(data.y))
            swapped = {"per_person": people} | ({"x": f"{x}.T"} if people == shots else {})
            both = Labelling(rows // shots, "", {"per_person": shots}), Labelling(rows % shots, "", swapped)
            return stated or choose_labelling(data, None, both)
        return stated or guess_labels(
            data, {key: spare[key] for key in spare if key in labels}, options, by_counts.values()
        )

    labelled, used = annotated(data, metadata, replace(options, per_person=None) if stated else options, guess)
    names = [
        key
        for key in filter(is_label_name, vectors)
        if len(set(vectors[key])) == len(vectors[key]) == len(labelled.people)
    ]
    if used[0] not in metadata and len(names) == 1:
        labelled = from_arrays(labelled, vectors[names[0]][labelled.codes], name)
        labelled, used = labelled.noting(f"People from {used[0]}, named by {names[0]}."), used + names
    return labelled, [x, test_x or x, *used, *(pairs[key] for key in used if key in pairs)]


def _test_vectors(
    x: str, test_x: str, metadata: Metadata, labels: Arrays, vectors: Arrays, n_test: int, options: Options
) -> dict[str, str]:
    """For each training vector that has one, its counterpart for the test set, such as y_test for y_train."""
    fitting = [key for key in vectors if len(vectors[key]) == n_test and subset_of(key) in (UNUSED, subset_of(test_x))]
    fitting = [options.test_y, *fitting] if options.test_y else fitting
    if options.test_y and len(vectors[options.test_y]) != n_test:
        raise miscounted(options.test_y, vectors[options.test_y], test_x)
    train = [key for key in metadata if key != options.test_y and subset_of(key) in (UNUSED, subset_of(x))]
    train += [key for key in labels if key not in train and key == options.y]
    unpaired = [key for key in fitting if without_subset(key) not in map(without_subset, train)]
    pairs = {}
    for key in train:
        others = [other for other in fitting if other != key]
        found = [other for other in others if without_subset(other) == without_subset(key)]
        if options.test_y and key in labels and options.group not in (key, without_subset(key)):
            found = [options.test_y]
        if not subset_of(x):  # Such as a and b, beside A and B.
            found += [other for other in others if set(vectors[other]) == set(vectors[key])]
        found += [key] if key in fitting else unpaired if len(unpaired) == 1 else []
        if found:
            pairs[key] = found[0]
    return pairs


def _along(key: str, array: Array, axes: list[int], name: str) -> Dataset:
    samples = np.moveaxis(as_samples(array, name), axes, range(len(axes)))
    along = " and ".join(str(axis % array.ndim + 1) for axis in axes)
    data = unlabelled(samples.reshape(-1, *samples.shape[len(axes) :]), name)
    return data.noting(f"Samples from {key} ({by(array.shape)}), along axis {along}.")


def _are_counts(vector: Array, n: int) -> bool:
    return vector.dtype.kind in "iuf" and vector.sum() == n > len(vector) and vector.min() > 0 and not any(vector % 1)


def _sample_axes(key: str, array: Array, label_counts: set[int], name: str, options: Options) -> list[int]:
    """The first or the last, whichever is as long as some labels; else as `data.x` or the pixels say."""
    is_transposed = options.x == f"{key}.T"
    ends = [end for end in (0, -1) if array.shape[end] in label_counts]
    if not ends or (array.squeeze().ndim == 4 and not {3, 4} & {*array.shape}):
        if len(axes := axes_by_smoothness(array)) == 1:
            return [-1] if is_transposed else axes
        shots_first = is_transposed or array.shape[axes[0]] == options.per_person != array.shape[axes[1]]
        return axes[::-1] if shots_first else axes
    if is_transposed:
        return [-1]
    if len(ends) == 2 and options.x != key:
        ends = [end for end in ends if are_images(np.moveaxis(array, end, 0))]
        ends = axes_by_smoothness(array)[:1] if len(ends) == 2 and array.ndim == 3 else ends
        if len(ends) != 1:
            cause = f"{name}: {key} is {by(array.shape)}, so the samples could lie along its first or its last axis."
            raise AmbiguityError(cause, [{"x": key}, {"x": f"{key}.T"}])
    return ends[:1]


def axes_by_smoothness(array: Array) -> list[int]:
    """One, or two for people and shots. Neighbouring pixels are more alike than neighbouring samples."""

    def roughness(axis: int) -> float:
        steps = np.linspace(0, array.shape[axis] - 2, 32).astype(int)
        return float(np.abs(array.take(steps + 1, axis).astype(np.float32) - array.take(steps, axis)).mean())

    axes = [axis for axis, length in enumerate(array.shape) if length > 1]
    if len(axes) <= 2:
        # An end of each row may be its label. People under a series of lights can pass for an image too.
        matrices = {axis: np.moveaxis(array, axis, 0).reshape(array.shape[axis], -1) for axis in axes}
        fit = [axis for axis, rows in matrices.items() if any(map(are_images, (rows, rows[:, 1:], rows[:, :-1])))]
        return [max(fit, key=roughness)] if fit else axes[:1] or [0]
    longest = max(axes, key=array.shape.__getitem__)
    if len(axes) == 3 and are_images(np.moveaxis(array, longest, -1).reshape(-1, array.shape[longest])):
        return [axis for axis in axes if axis != longest]
    # An image's two axes are next to each other.
    images = [(a, b) for a, b in pairwise(axes) if min(array.shape[a], array.shape[b]) > 4]
    if not images or len(axes) > 4:
        raise InputError(f"An array of {by(array.shape)} holds neither vectors nor grey or RGB images. Reshape it.")
    image = min(images, key=lambda pair: roughness(pair[0]) + roughness(pair[1]))
    axes = [axis for axis in axes if axis not in image]
    for channels in (axis for axis in axes if len(axes) == 2 and array.shape[axis] in (3, 4)):
        if is_colour(np.moveaxis(array, [*image, channels], [-3, -2, -1])[(0,) * (array.ndim - 3)]):
            return [axis for axis in axes if axis != channels]
    return axes
