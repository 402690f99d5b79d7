"""Find the samples and the labels among a file's variables, by their shapes."""

import re
from collections.abc import Mapping

import numpy as np

from facecore.arrays import Array
from facecore.data.dataset import Dataset
from facecore.data.messages import by, some
from facecore.data.options import Options
from facecore.data.samples import from_arrays, joined, label_vector
from facecore.errors import InputError

Variables = Mapping[str, Array | str]
"""Each variable's array, or else the reason why it cannot be read."""


def from_variables(variables: Variables, name: str, options: Options) -> Dataset:
    x, y, axis = options.x, options.y, None
    if x is not None and x not in variables and x.endswith(".T"):
        x, axis = x.removesuffix(".T"), -1
    arrays = {key: value for key, value in variables.items() if not isinstance(value, str)}
    unread = [f"{key} was not read: {why}." for key, why in variables.items() if isinstance(why, str)]
    held = some((f"{key} ({by(array.shape) or 'one value'})" for key, array in arrays.items()), 12)
    contents = " ".join([f"It holds {held or 'no array'}.", *unread])
    for option, key in (("data.x", x), ("data.y", y)):
        if key is not None and key not in arrays:
            raise InputError(f'{name} has no readable variable "{key}" for {option}. {contents}')

    def read(samples: str, labels: str) -> Dataset:
        first = samples == options.x and len(arrays[samples]) == len(label_vector(arrays[labels]))
        data = from_arrays(arrays[samples], arrays[labels], name, 0 if first else axis, samples)
        return data.noting(f"Samples from {samples} ({by(arrays[samples].shape)}), labels from {labels}.")

    vectors = {key: vector for key, array in arrays.items() if (vector := label_vector(array)).ndim == 1}
    xs = [x] if x else [key for key in arrays if key not in vectors and arrays[key].dtype.kind in "biufc"]
    ys = [y] if y else [key for key, vector in vectors.items() if len(vector) > 1]
    pairs = [(a, b) for a in xs for b in ys if _match(arrays[a], label_vector(arrays[b]))]
    # A running number, a list of file names or a mean face is no rival to real labels.
    pairs = [(a, b) for a, b in pairs if y or _like_labels(vectors[b])] or pairs
    if twins := _twins(pairs):
        data = joined(read(*twins[0]), read(*twins[1]))
    elif len(pairs) == 1:
        data = read(*pairs[0])
    elif pairs:
        readings = some(f"{a} with {b}" for a, b in pairs)
        raise InputError(f"{name} can be read in several ways: {readings}. Choose with data.x and data.y.")
    elif len(xs) == len(ys) == 1 and not unread:
        data = read(xs[0], ys[0])
    else:
        raise InputError(f"{name} has no array of samples with as many labels beside it. {contents}")
    return data.noting(*unread) if y else data.warning(*unread)


def _match(samples: Array, labels: Array) -> bool:
    return len(labels) in samples.shape[:1] + samples.shape[-1:]


def _like_labels(vector: Array) -> bool:
    whole = vector.dtype.kind != "f" or not (np.nan_to_num(vector) % 1).any()
    return whole and len(np.unique(vector.astype(str))) < 0.9 * len(vector)


def _twins(pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """The training pair and the test pair, where the names are such as X_train and testY."""
    sides = [
        [pair for pair in pairs if all(re.search(word, key, re.IGNORECASE) for key in pair)]
        for word in ("train", "test")
    ]
    return sides[0] + sides[1] if len(sides[0]) == len(sides[1]) == 1 else []
