"""Choose the samples, any test set and any published splits among a file's variables."""

import statistics
from fnmatch import fnmatchcase
from itertools import permutations

import numpy as np

from facecore.arrays import Array
from facecore.data.ambiguity import AmbiguityError, Overrides
from facecore.data.dataset import TEST, TRAIN, Dataset
from facecore.data.labels import natural_order
from facecore.data.matrices.files import Variables
from facecore.data.matrices.published import index_rows, splits_in, with_splits
from facecore.data.matrices.samples import Arrays, axes_by_smoothness, label_vectors, read_samples
from facecore.data.messages import by, some
from facecore.data.names import VALIDATION, is_label_name, is_mask_name, subset_of, without_subset
from facecore.data.options import Options
from facecore.data.samples import as_samples, from_arrays, label_vector
from facecore.errors import InputError


def from_variables(variables: Variables, name: str, options: Options) -> Dataset:
    """The data set in these variables."""
    arrays = _readable(variables)
    unread = [f"{key} was not read: {why}." for key, why in variables.items() if isinstance(why, str)]
    contents = " ".join([f"It holds {_with_shapes(arrays) or 'no array'}.", *unread])
    vectors = {key: vector for key, array in arrays.items() if (vector := label_vector(array)).ndim == 1 < len(vector)}
    for option in ("x", "y", "test_x", "test_y", "per_person"):
        if not isinstance(key := getattr(options, option), str):
            continue
        if not (keys := _named(key, arrays)):
            raise InputError(f'{name} has no readable variable "{key}" for data.{option}. {contents}')
        if option.endswith("x"):
            arrays |= {key: as_samples(arrays[key], f"{name}, {key}") for key in keys}
        elif key not in vectors and not (option == "y" and key.endswith((".first", ".last"))):
            raise InputError(f"{name}: data.{option} is {_with_shapes(arrays, keys)}. Give one label for each image.")
    matrices = {key: array for key, array in arrays.items() if key not in vectors and _could_be_samples(key, array)}
    has_labels = options.y or options.per_person or any(label_vectors(*item, vectors) for item in matrices.items())
    if not (options.x or matrices) or (unread and not has_labels):
        raise InputError(f"{name} has no array of samples with as many labels beside it. {contents}")

    if len(used := _named(options.x, arrays) if options.x else []) > 1:
        data = _variable_per_person({key: arrays[key] for key in used}, name)
    else:
        x = used[0] if used else _samples_variable(matrices, vectors, name, options)
        test_x = _test_variable(x, arrays, matrices, name, options)
        try:
            data, used = read_samples(x, test_x, arrays, vectors, name, options)
        except AmbiguityError as error:  # No suggestion may lose the test set, but by saying so.
            pair = {"x": x, "test_x": test_x} if test_x else {}
            error.suggestions = [each if "test_where" in each else pair | each for each in error.suggestions]
            raise
    rest = {key: array for key, array in arrays.items() if key not in used}
    indices = {key: array for key, array in rest.items() if subset_of(key) and array.size >= len(data.people)}
    indices = {key: array for key, array in indices.items() if is_mask_name(key) or index_rows(array)}
    if indices and not subset_of(used[0]) and data.is_test is None and not (options.states_split or options.test_path):
        data = with_splits(data, splits_in(indices, name, data), " and ".join(indices), name.lower().endswith(".mat"))
        rest = {key: array for key, array in rest.items() if key not in indices}
    if rest:
        passed = f"Skipped {_with_shapes(rest)}."
        data = data.warning(passed) if any(map(subset_of, rest)) and not options.states_split else data.noting(passed)
    return data.noting(*unread) if options.y else data.warning(*unread)


def _variable_per_person(arrays: Arrays, name: str) -> Dataset:
    """From a variable for each person, or an HDF5 group of a stack or of single images for each."""
    groups = [key.rpartition(".")[0] or key for key in arrays]
    people = groups if len(set(groups)) > 1 else list(arrays)
    if len(set(people)) < len(people) and all(array.ndim == 2 for array in arrays.values()):
        stacks = [array[None] for array in arrays.values()]
    else:
        axis = statistics.mode(axes_by_smoothness(array)[0] for array in arrays.values())
        stacks = [np.moveaxis(array, min(axis, array.ndim - 1), 0) for array in arrays.values()]
    if len(shapes := {stack.shape[1:] for stack in stacks}) > 1:
        raise InputError(f"{name}: data.x matches samples of several shapes ({some(map(by, shapes))}). Narrow it.")
    data = from_arrays(np.concatenate(stacks), np.repeat(people, list(map(len, stacks))), name)
    return data.noting(f"People from the variables' names: {some(arrays)}.")


def _samples_variable(matrices: Arrays, vectors: Arrays, name: str, options: Options) -> str:
    """The one variable of training samples. If there are several, pairs are suggested as training and test set."""
    labels = {key: label_vectors(key, array, vectors) for key, array in matrices.items()}
    labelled = [key for key in matrices if labels[key]]
    if options.y and options.y in vectors:
        labelled = [
            key for key, array in matrices.items() if len(vectors[options.y]) in (array.shape[0], array.shape[-1])
        ]
        labelled = [key for key in labelled if subset_of(key) == subset_of(options.y)] or labelled
    largest = max(matrices, key=lambda key: matrices[key].size)
    keys = labelled or [key for key in matrices if _alike(matrices[key], matrices[largest])]
    if options.y or any(_alike(matrices[largest], matrices[key]) for key in keys):
        keys = [key for key in keys if subset_of(key) not in (TEST, VALIDATION)] or keys
    else:  # A small labelled array, such as the eyes' places, hides no larger one.
        keys = [largest, *keys]
    keys = [key for key in keys if key != options.test_x] or keys
    if len(keys) == 1:
        return keys[0]
    keys.sort(key=lambda key: 0 if subset_of(key) else -matrices[key].size)
    suggestions: list[Overrides] = [{"x": "*"}] if len(keys) > 2 and not labelled else []
    for one, other in permutations([key for key in labelled if key in keys and not options.states_split], 2):
        people = [frozenset(vector.tolist()) for vector in (labels[one] | labels[other]).values()]
        have_own_labels = labels[one].keys() != labels[other].keys() or len(set(people)) < len(people)
        if have_own_labels and _alike(matrices[one], matrices[other]) and subset_of(other) != TRAIN:
            suggestions.append({"x": one, "test_x": other})
    raise AmbiguityError(f"{name}: the samples could be in {some(keys)}.", suggestions or [{"x": key} for key in keys])


def _test_variable(x: str, arrays: Arrays, matrices: Arrays, name: str, options: Options) -> str | None:
    alike = [key for key in matrices if key != x and _alike(matrices[key], arrays[x])]
    tests = [key for key in alike if subset_of(key) == TEST] or [key for key in alike if subset_of(key) == VALIDATION]
    tests = [key for key in tests if without_subset(key) == without_subset(x)] or tests
    if options.states_split or options.test_path or (options.x and options.y) or subset_of(x) in (TEST, VALIDATION):
        tests = _named(options.test_x, arrays) if options.test_x else []
    suggestions = [{"x": x, "test_x": key} for key in tests] or [{"x": x}]
    if len(tests) > 1:
        raise AmbiguityError(f"{name}: the test set could be {some(tests)}.", suggestions)
    if not options.x and (others := [key for key in alike if not subset_of(key) and key not in tests]):
        raise AmbiguityError(
            f"{name}: {some(others)} is shaped like the samples in {x}, but has no labels.", suggestions
        )
    return tests[0] if tests else None


def _readable(variables: Variables) -> Arrays:
    """The arrays, with a matrix of labels, such as (person, pose) for each sample, as its columns."""
    arrays = {key: value for key, value in variables.items() if not isinstance(value, str)}
    for key, array in list(arrays.items()):
        if is_label_name(key) and label_vector(array).ndim == 2 and min(array.shape) <= 8 < max(array.shape):
            columns = arrays.pop(key).T if array.shape[0] > array.shape[1] else arrays.pop(key)
            arrays |= {f"{key}.{number}": column for number, column in enumerate(columns, 1)}
    return arrays


def _named(key: str, arrays: Arrays) -> list[str]:
    """The variables that an option names: as X, X.T, X.first or X.last, or by a glob."""
    stem, _, suffix = key.rpartition(".")
    if key in arrays or (stem in arrays and suffix in ("T", "first", "last")):
        return [key if key in arrays else stem]
    matched = [other for other in arrays if fnmatchcase(other, key) and arrays[other].ndim > 1]
    return sorted(matched, key=natural_order())


def _could_be_samples(key: str, array: Array) -> bool:
    if array.dtype.kind not in "biuf" or array.squeeze().ndim < 2 or not array.size:
        return False
    return not (is_mask_name(key) and (index_rows(array) or np.isin(array, (0, 1)).all()))


def _alike(one: Array, other: Array) -> bool:
    """Whether their samples could have one shape."""
    return one.shape[1:] == other.shape[1:] or one.shape[:-1] == other.shape[:-1]


def _with_shapes(arrays: Arrays, keys: list[str] | None = None) -> str:
    return some((f"{key} ({by(arrays[key].shape) or 1})" for key in keys or arrays), 12)
