"""Find the samples, and any test set or list of splits, among a file's variables. Account for the others."""

from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import permutations

import numpy as np

from facecore.arrays import Array
from facecore.data.choice.fields import is_label_name
from facecore.data.choice.questions import Choice, Question
from facecore.data.choice.readings import choose, readings_in_order
from facecore.data.choice.sides import VALIDATION, is_marker, side, without_side
from facecore.data.dataset import TEST, TRAIN, Dataset
from facecore.data.labels import natural_order
from facecore.data.matrices.blocks import label_vectors, read_block, samples_first
from facecore.data.matrices.files import Variables
from facecore.data.matrices.published import index_rows, paired, with_splits
from facecore.data.messages import by, some
from facecore.data.options import Options
from facecore.data.samples import as_samples, from_arrays, joined, label_vector, unlabelled
from facecore.errors import InputError

Arrays = dict[str, Array]


def from_variables(variables: Variables, name: str, options: Options) -> Dataset:
    """The data set in these variables."""
    arrays = _readable(variables)
    unread = [f"{key} was not read: {why}." for key, why in variables.items() if isinstance(why, str)]
    held = some((f"{key} ({by(array.shape) or 'one value'})" for key, array in arrays.items()), 12)
    contents = " ".join([f"It holds {held or 'no array'}.", *unread])
    for option in ("x", "y", "test_x", "test_y", "per_person"):
        if isinstance(key := getattr(options, option), str) and not _named(key, arrays):
            raise InputError(f'{name} has no readable variable "{key}" for data.{option}. {contents}')
    vectors = {key: vector for key, array in arrays.items() if (vector := label_vector(array)).ndim == 1}
    vectors = {key: vector for key, vector in vectors.items() if len(vector) > 1}
    for key in (*_named(options.x or "", arrays), *_named(options.test_x or "", arrays)):
        arrays[key] = as_samples(arrays[key], f"{name}, {key}")
    for key in (options.y, options.test_y):
        if key in arrays and key not in vectors:
            raise InputError(f"{name}: {key} is {by(arrays[str(key)].shape) or 1}. Give one label for each image.")
    blocks = {key: array for key, array in arrays.items() if key not in vectors and _could_be_samples(key, array)}
    labelled = [key for key, array in blocks.items() if label_vectors(key, array, vectors)]
    if not (options.x or blocks) or (unread and not (labelled or options.y or options.per_person)):
        raise InputError(f"{name} has no array of samples with as many labels beside it. {contents}")

    if len(used := _named(options.x, arrays) if options.x else []) > 1:
        data = _person_each({key: arrays[key] for key in used}, name)
    else:
        x = used[0] if used else _samples_variable(blocks, labelled, vectors, name, options)
        data, used = _with_test_set(x, arrays, blocks, vectors, name, options)
    lists = {key: array for key, array in arrays.items() if key not in used and _lists_rows(key, array, data)}
    if lists and not side(used[0]) and data.is_test is None and not (options.states_split or options.test_path):
        data = with_splits(data, paired(lists, name, data), " and ".join(lists), name.lower().endswith(".mat"))
        used += lists
    if rest := [key for key in arrays if key not in used]:
        passed = f"Skipped {some((f'{key} ({by(arrays[key].shape) or 1})' for key in rest), 12)}."
        data = data.warning(passed) if any(map(side, rest)) and not options.states_split else data.noting(passed)
    return data.noting(*unread) if options.y else data.warning(*unread)


def _readable(variables: Variables) -> Arrays:
    """The arrays, with a matrix of labels, such as (person, pose) for each sample, as its columns."""
    arrays = {key: value for key, value in variables.items() if not isinstance(value, str)}
    for key, array in list(arrays.items()):
        if is_label_name(key) and label_vector(array).ndim == 2 and min(array.shape) <= 8 < max(array.shape):
            columns = arrays.pop(key).T if array.shape[0] > array.shape[1] else arrays.pop(key)
            arrays |= {f"{key}.{number}": column for number, column in enumerate(columns, 1)}
    return arrays


def _person_each(arrays: Arrays, name: str) -> Dataset:
    """From a variable for each person, or an HDF5 group of a stack or of single images for each."""
    groups = [key.rpartition(".")[0] or key for key in arrays]
    people = groups if len(set(groups)) > 1 else list(arrays)
    if len(set(people)) < len(people) and all(array.ndim == 2 for array in arrays.values()):
        stacks = [array[None] for array in arrays.values()]
    else:
        stacks = samples_first(*arrays.values())
    if len(shapes := {stack.shape[1:] for stack in stacks}) > 1:
        raise InputError(f"{name}: data.x matches samples of several shapes ({some(map(by, shapes))}). Narrow it.")
    data = from_arrays(np.concatenate(stacks), np.repeat(people, list(map(len, stacks))), name)
    return data.noting(f"People from the variables' names: {some(arrays)}.")


def _lists_rows(key: str, array: Array, data: Dataset) -> bool:
    """Whether this is one side of a split, such as trainIdx."""
    return bool(side(key) and array.size >= len(data.people) and (is_marker(key) or index_rows(array)))


def _named(key: str, arrays: Arrays) -> list[str]:
    """The variables that an option names: as X, X.T, X.first or X.last, or by a glob."""
    stem, _, suffix = key.rpartition(".")
    if key in arrays or (stem in arrays and suffix in ("T", "first", "last")):
        return [key if key in arrays else stem]
    return sorted(
        (other for other in arrays if fnmatchcase(other, key) and arrays[other].ndim > 1), key=natural_order()
    )


def _could_be_samples(key: str, array: Array) -> bool:
    if array.dtype.kind not in "biuf" or array.squeeze().ndim < 2 or not array.size:
        return False
    return not (is_marker(key) and (index_rows(array) or np.isin(array, (0, 1)).all()))


def _alike(one: Array, other: Array) -> bool:
    """Whether their samples could have one shape."""
    return one.shape[1:] == other.shape[1:] or one.shape[:-1] == other.shape[:-1]


def _samples_variable(blocks: Arrays, labelled: list[str], vectors: Arrays, name: str, options: Options) -> str:
    """The one variable of training samples, or a question. Its choices pair those that could be two sides."""
    if options.y in vectors:
        length, which = len(vectors[str(options.y)]), side(str(options.y))
        labelled = [key for key, array in blocks.items() if length in (array.shape[0], array.shape[-1])]
        labelled = [key for key in labelled if side(key) == which] or labelled
    largest = max(blocks, key=lambda key: blocks[key].size)
    keys = labelled or [key for key in blocks if _alike(blocks[key], blocks[largest])]
    if largest in keys or any(_alike(blocks[largest], blocks[key]) for key in keys) or options.y:
        keys = [key for key in keys if side(key) not in (TEST, VALIDATION)] or keys
    else:  # A small labelled array, such as the counts or the eyes' places, hides no larger one.
        keys = [largest, *keys]
    keys = [key for key in keys if key != options.test_x] or keys
    keys.sort(key=lambda key: -blocks[key].size * (not side(key)))
    if len(keys) == 1:
        return keys[0]
    choices: list[Choice] = [{"x": "*"}] * (len(keys) > 2 and not labelled)
    for one, other in permutations(labelled, 2):
        labels = [label_vectors(key, blocks[key], vectors) for key in (one, other)]
        people = [frozenset(vector.tolist()) for vector in (labels[0] | labels[1]).values()]
        own_labels = labels[0].keys() != labels[1].keys() or len(set(people)) < len(people)
        if one in keys and other in keys and _alike(blocks[one], blocks[other]) and own_labels:
            choices += [{"x": one, "test_x": other}] * (side(other) != TRAIN and not options.states_split)
    raise Question(f"{name}: the samples could be in {some(keys)}.", choices or [{"x": key} for key in keys])


def _with_test_set(
    x: str, arrays: Arrays, blocks: Arrays, vectors: Arrays, name: str, options: Options
) -> tuple[Dataset, list[str]]:
    """The data in `x` and in its test set if it has one, and the variables that this uses."""
    alike = [key for key in blocks if key != x and _alike(blocks[key], arrays[x])]
    tests = [key for key in alike if side(key) == TEST] or [key for key in alike if side(key) == VALIDATION]
    tests = [key for key in tests if without_side(key) == without_side(x)] or tests
    if options.states_split or options.test_path or (options.x and options.y) or side(x) in (TEST, VALIDATION):
        tests = _named(options.test_x, arrays) if options.test_x else []
    if len(tests) > 1:
        raise Question(f"{name}: the test set could be {some(tests)}.", [{"x": x, "test_x": key} for key in tests])
    if not options.x and (others := [key for key in alike if not side(key) and key not in tests]):
        choice = {"x": x} | ({"test_x": tests[0]} if tests else {})
        raise Question(f"{name}: {some(others)} is shaped like the samples in {x}, but has no labels.", [choice])
    if not tests:
        return read_block(x, arrays[x], vectors, name, options)
    test_x = tests[0]
    if not (options.test_y or options.per_person or label_vectors(test_x, arrays[test_x], vectors)):
        if not label_vectors(x, arrays[x], vectors):
            both = joined(*(unlabelled(samples, name) for samples in samples_first(arrays[x], arrays[test_x])))
            choose(both, None, tuple, long_shots=lambda: readings_in_order(both))
        cause = f"{name}: {test_x} has no labels, so it cannot be a test set."
        raise Question(cause, [{"test_where": "none"}], "Or name them with data.test_y.")
    try:
        train, used = read_block(x, arrays[x], vectors, name, options, one_each=True)
        twins = [key for key in vectors if key not in used and without_side(key) == without_side(used[:2][-1])]
        twins = [key for key in twins if side(key) == side(test_x)]
        each = len(samples_first(arrays[x], arrays[test_x])[1]) // len(train.people) if options.per_person else None
        test_y = options.test_y or (twins[0] if twins and not each else None)
        theirs = replace(options, x=options.test_x, y=test_y, per_person=each)
        spare = {key: vector for key, vector in vectors.items() if key not in used or key == test_y}
        spare = spare if label_vectors(test_x, arrays[test_x], spare) else vectors
        test, also = read_block(test_x, arrays[test_x], spare, name, theirs, "test_", one_each=True)
    except Question as question:  # Its answer must not lose the test set.
        question.choices = [{"x": x, "test_x": test_x} | choice for choice in question.choices]
        raise
    return joined(train, test), used + also
