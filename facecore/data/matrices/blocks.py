"""Read one variable of samples: find the axes that run over them, and their labels among the other variables."""

import statistics
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from facecore.arrays import Array
from facecore.data.choice.fields import by_count, described, is_label_name, label_field, labelled
from facecore.data.choice.questions import Question
from facecore.data.choice.readings import Reading, choose, could_be_people, groups_rows, in_order, readings_in_order
from facecore.data.choice.sides import side, without_side
from facecore.data.dataset import Dataset
from facecore.data.labels import as_text
from facecore.data.layout import line_length
from facecore.data.messages import by
from facecore.data.options import Options
from facecore.data.pixels import is_colour
from facecore.data.samples import as_samples, miscounted, unlabelled
from facecore.errors import InputError

Vectors = Mapping[str, Array]


def label_vectors(key: str, array: Array, vectors: Vectors) -> dict[str, Array]:
    """The vectors that could label this variable. Those of a training or test set may hold each person once."""
    return {
        other: vector
        for other, vector in vectors.items()
        if len(vector) in (array.shape[0], array.shape[-1])
        and (side(other) == side(key) or not side(other))
        and (vector.dtype.kind != "f" or not (np.nan_to_num(vector) % 1).any() or is_label_name(other))
        and (is_label_name(other) or side(other) or could_be_people(vector))
    }


def read_block(
    key: str, array: Array, vectors: Vectors, name: str, options: Options, role: str = "", one_each: bool = False
) -> tuple[Dataset, list[str]]:
    """The data, and the variables that it uses. `role` is "test_" for the test set, whose options start so."""
    stated, array = options.x, as_samples(array, name)
    flipped, x, y = stated == f"{key}.T", f"{role}x", f"{role}y"
    if options.y in vectors and len(labels := vectors[str(options.y)]) not in (array.shape[0], array.shape[-1]):
        raise miscounted(name, len(labels), f"{key} of {by(array.shape)}")
    fitting = {options.y: labels} if options.y in vectors else label_vectors(key, array, vectors)
    named = {other: vector for other, vector in fitting.items() if is_label_name(str(other))}
    lengths = {len(vector) for vector in (named or fitting).values()}
    if options.per_person or not fitting or (array.squeeze().ndim == 4 and not {3, 4} & {*array.shape}):
        return _in_order(key, array, vectors, name, options, flipped)
    if options.y and options.y not in vectors:  # An end of each row.
        return _in_order(key, array, vectors, name, options, flipped)
    ends = [-1] if flipped else [end for end in (0, -1) if array.shape[end] in lengths]
    if len(ends) == 2 and stated != key:
        ends = [end for end in ends if _are_images(np.moveaxis(array, end, 0))]
        ends = [_sample_axes(array)[0]] if len(ends) == 2 and array.ndim == 3 else ends
        if len(ends) != 1:
            cause = f"{name}: {key} is {by(array.shape)}, so the samples could lie along its first or its last axis."
            raise Question(cause, [{x: key}, {x: f"{key}.T"}])
    data = _samples(key, array, ends[:1], name)
    fields = {other: vector for other, vector in vectors.items() if len(vector) == len(data.y)}
    candidates = [other for other in fields if other in fitting]
    if not candidates:
        raise miscounted(name, min(lengths), f"{stated} of {by(array.shape[::-1])}")
    if not one_each:
        data, used = described(data, fields, candidates, options)
        return data, [key, *used]
    reading = label_field(data, {other: fields[other] for other in candidates}, y, one_each=True)
    groups = [other for other in fields if side(other) == side(key) and options.group in (other, without_side(other))]
    data = replace(labelled(data, reading), groups=as_text(fields[groups[0]]) if groups else None)
    return data, [key, reading.origin, *groups[:1]]


def samples_first(*arrays: Array) -> list[Array]:
    """Matrices or stacks of one form, without labels, each with the samples along its first axis."""
    axis = statistics.mode(_sample_axes(array)[0] for array in arrays)
    return [np.moveaxis(array, min(axis, array.ndim - 1), 0) for array in arrays]


def _in_order(
    key: str, array: Array, vectors: Vectors, name: str, options: Options, flipped: bool
) -> tuple[Dataset, list[str]]:
    """Without a label for each sample: people from counts, from an axis, from an end of each row, or in turn."""
    each = options.per_person
    axes = _sample_axes(array)
    if len(axes) == 2:  # People, then shots.
        axes = axes[::-1] if flipped or array.shape[axes[0]] == each != array.shape[axes[1]] else axes
    data = _samples(key, array, [-1] if flipped and len(axes) == 1 else axes, name)
    n = len(data.y)
    counts = {
        other: Reading(in_order(data, vector), f"the counts in {other}", {"per_person": other})
        for other, vector in vectors.items()
        if vector.dtype.kind in "iuf"
        and vector.sum() == n > len(vector)
        and vector.min() > 0
        and not (vector % 1).any()
    }
    ends = {f"{key}.first": data.values[:, 0], f"{key}.last": data.values[:, -1]}
    inside = {
        other: Reading(column, other, {"y": other})
        for other, column in ends.items()
        if other == options.y or (array.ndim == 2 and not _are_images(data.values) and groups_rows(column))
    }
    if options.y and options.y not in inside:
        raise InputError(f"{name}: {options.y} gives no label for each sample in {key}. Set data.per_person instead.")
    if each or options.y in inside:
        reading = inside.get(str(options.y)) or counts.get(str(each)) or by_count(data, options)
    elif len(axes) == 2:
        people, shots = (array.shape[axis] for axis in axes)
        other = {"per_person": people} | ({"x": f"{key}.T"} if people == shots else {})
        rows = np.arange(n)
        both = [Reading(rows // shots, "", {"per_person": shots}), Reading(rows % shots, "", other)]
        reading = choose(data, None, lambda: both)
    else:
        if not counts and (wrong := [other for other in vectors if is_label_name(other) and side(other) == side(key)]):
            raise miscounted(name, len(vectors[wrong[0]]), f"{key} of {by(array.shape)}")
        otherwise = "Otherwise save labels beside the samples, or give data.per_person a variable of counts."
        found = [*counts.values(), *inside.values()]
        reading = choose(data, None, lambda: found, long_shots=lambda: readings_in_order(data), otherwise=otherwise)
    used = [key, *(other for other in counts if counts[other] is reading)]
    names = [other for other, vector in vectors.items() if len(vector) == reading.labels.max() and other not in counts]
    names = [other for other in names if is_label_name(other) and len(set(vectors[other])) == len(vectors[other])]
    if len(names) == 1 and reading.origin not in inside:
        reading = Reading(vectors[names[0]][reading.labels - 1], f"{reading.origin}, named by {names[0]}", {})
        used += names
    fields = {other: vector for other, vector in vectors.items() if len(vector) == n} | {reading.origin: reading.labels}
    data, others = described(data, fields, (), replace(options, y=reading.origin, per_person=None))
    return data, used + others


def _samples(key: str, array: Array, axes: list[int], name: str) -> Dataset:
    samples = np.moveaxis(array, axes, range(len(axes)))
    along = " and ".join(str(axis % array.ndim + 1) for axis in axes)
    data = unlabelled(samples.reshape(-1, *samples.shape[len(axes) :]), name)
    return data.noting(f"Samples from {key} ({by(array.shape)}), along axis {along}.")


def _sample_axes(array: Array) -> list[int]:
    """One, or two for people and shots. Neighbouring pixels are more alike than neighbouring samples."""

    def roughness(axis: int) -> float:
        steps = np.linspace(0, array.shape[axis] - 2, 32).astype(int)
        return float(np.abs(array.take(steps + 1, axis).astype(np.float32) - array.take(steps, axis)).mean())

    axes = [axis for axis, length in enumerate(array.shape) if length > 1]
    if len(axes) <= 2:
        # An end of each row may be its label. People under a series of lights can pass for an image too.
        matrices = {axis: np.moveaxis(array, axis, 0).reshape(array.shape[axis], -1) for axis in axes}
        fit = [axis for axis, rows in matrices.items() if any(map(_are_images, (rows, rows[:, 1:], rows[:, :-1])))]
        return [max(fit, key=roughness)] if fit else axes[:1] or [0]
    longest = max(axes, key=array.shape.__getitem__)
    if len(axes) == 3 and _are_images(np.moveaxis(array, longest, -1).reshape(-1, array.shape[longest])):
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


def _are_images(samples: Array) -> bool:
    sample = samples[:: max(1, len(samples) // 64)]
    return line_length(sample.reshape(len(sample), -1)) is not None
