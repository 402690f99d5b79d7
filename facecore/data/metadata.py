"""Give samples their labels, their split and their groups, by the same rules for folders, tables and arrays."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from facecore.arrays import Array, Integers
from facecore.data.ambiguity import AmbiguityError, Labelling, choose_labelling
from facecore.data.dataset import TEST, TRAIN, UNUSED, Dataset
from facecore.data.labels import as_text, clean_labels, could_be_people, grouping
from facecore.data.messages import skipped, some
from facecore.data.names import extract, is_label_name, is_mask_name, is_split_name, search, subset_of, subsets_of
from facecore.data.options import Options
from facecore.errors import InputError

Metadata = dict[str, Array]
"""Columns or variables with one value for each sample."""

_TRUTH = {"1": 1, "true": 1, "yes": 1, "0": 0, "false": 0, "no": 0}
_MOST_SUBSETS = 10


class GivenSplit(NamedTuple):
    """TRAIN, TEST or UNUSED for each sample, and where that was found."""

    subsets: Array
    origin: str


def annotated(
    data: Dataset, metadata: Metadata, options: Options, guess: Callable[[Metadata], Labelling]
) -> tuple[Dataset, list[str]]:
    """The labelled data, and where its labels, split and groups came from. The labels' origin is first.

    Unless an option states the labels, `guess` finds them, given the metadata that has no other use.
    """
    split = None
    if data.is_test is None:
        split = _split_in_metadata(data, metadata, options) or split_in_paths(data.sources.tolist(), options)
    if options.y:
        labelling = Labelling(metadata[options.y], options.y, {})
    elif options.label_pattern:
        labelling = Labelling(extract(data.sources.tolist(), options.label_pattern), "data.label_pattern", {})
    elif isinstance(options.per_person, str):
        raise InputError(f"{data.name} has no counts in {options.per_person!r}. Give data.per_person a whole number.")
    elif options.per_person:
        labelling = Labelling(in_order(data, options.per_person), f"their order, {options.per_person} each", {})
    else:
        spare = {key: values for key, values in metadata.items() if key != options.group or is_label_name(key)}
        if split:
            spare = {key: values for key, values in spare.items() if grouping(values) != grouping(split.subsets)}
            spare.pop(split.origin, None)
        labelling = guess(spare)
    data = replace(data, y=clean_labels(labelling.labels, data.sources, data.name))
    data = data.noting(f"People from {labelling.origin}: {data.sources[0]} is {data.y[0]}.")
    used = [labelling.origin]
    if options.group and options.group in metadata:
        data, used = replace(data, groups=as_text(metadata[options.group])), [*used, options.group]
    return (with_split(data, split), [*used, split.origin]) if split else (data, used)


def guess_labels(data: Dataset, metadata: Metadata, options: Options, others: Iterable[Labelling] = ()) -> Labelling:
    """The column with a label's name, or else the only column, or the only one of `others`, that could be labels."""
    columns = [Labelling(as_text(values), key, {"y": key}) for key, values in metadata.items()]
    repeating = [column for column in columns if could_be_people(column.labels)]
    # A gallery may hold each person once.
    named = [
        column for column in (columns if options.test_path else repeating or columns) if is_label_name(column.origin)
    ]
    if not named and not repeating and (options.test_path or data.is_test is not None):
        named = columns
    if len({grouping(column.labels) for column in named}) > 1:
        cause = f"{data.name}: the labels could be in {some(column.origin for column in named)}."
        raise AmbiguityError(cause, [column.overrides for column in named])
    otherwise = "" if repeating else "Nothing here looks like labels. Give them with data.y, or set data.per_person."
    guess = named[0] if named else None
    return choose_labelling(data, guess, [*columns, *others], labellings_in_order(data), bool(named), otherwise)


def in_order(data: Dataset, each: int | Array) -> Integers:
    """People 1, 2, 3... with `each` images in a row. A separate test set holds the same people, in equal shares."""
    is_test = np.zeros(len(data.y), bool) if data.is_test is None else data.is_test
    trained, tested = int((~is_test).sum()), int(is_test.sum())
    counts = np.full(trained // int(each), each) if np.ndim(each) == 0 else np.asarray(each, int)
    if counts.sum() != trained or tested % len(counts):
        besides = f" and {tested:,} test images" if tested else ""
        raise InputError(f"{data.name}: data.per_person does not divide the {trained:,} images{besides}. Correct it.")
    labels, people = np.empty(len(is_test), np.int64), np.arange(1, len(counts) + 1)
    labels[~is_test], labels[is_test] = np.repeat(people, counts), np.repeat(people, tested // len(people))
    return labels


def labellings_in_order(data: Dataset) -> Iterator[Labelling]:
    """For every equal number of images of each person that fits."""
    tested = 0 if data.is_test is None else int(data.is_test.sum())
    trained = len(data.y) - tested
    for each in range(1 if tested else 2, trained // 2 + 1):
        if not trained % each and not tested % (trained // each):
            yield Labelling(in_order(data, each), f"their order, {each} each", {"per_person": each})


def with_split(data: Dataset, split: GivenSplit) -> Dataset:
    """The data with this fixed split, less the images that are in neither subset."""
    subsets, origin = split
    note = f"Split from {origin}: {(subsets == TRAIN).sum():,} to train, {(subsets == TEST).sum():,} to test."
    data = replace(data, is_test=subsets == TEST).noting(note)
    unused = skipped(data.sources[subsets == UNUSED], "image", " outside the training and test sets")
    return data.subset(subsets != UNUSED).warning(*unused) if unused else data


def split_in_paths(paths: Sequence[str], options: Options) -> GivenSplit | None:
    """By the user's patterns, by folders such as train and test, or by such words in the files' names."""
    if options.train_pattern or options.test_pattern:
        train, test = (_matching(paths, options, key) for key in ("train_pattern", "test_pattern"))
        train, test = train if options.train_pattern else ~test, test if options.test_pattern else ~train
        if (both := train & test).any():
            raise InputError(f"data.train_pattern and data.test_pattern both match {some(np.array(paths)[both])}.")
        if not train.any() or not test.any():
            raise InputError("The pattern matches every file, which leaves nothing to split off. Narrow it.")
        return GivenSplit(train * TRAIN + test * TEST, f"data.{'test' if options.test_pattern else 'train'}_pattern")
    if options.states_split:
        return None
    parts = [path.split("/") for path in paths]
    for depth in range(max(map(len, parts)) - 1):
        if (subsets := subsets_of([names[depth] if names[depth + 1 :] else "" for names in parts])) is not None:
            return GivenSplit(subsets, "the folder names")
    subsets = subsets_of([names[-1] for names in parts])
    return None if subsets is None else GivenSplit(subsets, "the file names")


def groups_in_paths(data: Dataset, pattern: str) -> Array:
    """What `data.group`, as a pattern, finds in each sample's source."""
    groups = extract([source.removeprefix("test: ") for source in data.sources], pattern, "group")
    if len(missing := data.sources[(groups == "") | ("(" not in pattern)]):
        raise InputError(
            f"{data.name}: data.group '{pattern}' is not a column or variable, and as a pattern it finds no group in "
            f"{some(missing, 3)}. Give a regular expression with one group in brackets that matches every file."
        )
    return groups


def halves_people(values: Sequence[str], people: Sequence[str]) -> bool:
    """Whether there are two values, and most people have both, as they would in a split."""
    return len(set(values)) == 2 and 2 < len(set(people)) <= len(set(zip(people, values, strict=True))) / 1.8


def _matching(paths: Sequence[str], options: Options, key: str) -> Array:
    if (pattern := getattr(options, key)) is None:
        return np.zeros(len(paths), bool)
    if not any(matches := search(paths, pattern, key)):
        raise InputError(f"data.{key} '{pattern}' matches none of {some(paths, 3)}. Correct it.")
    return np.array([match is not None for match in matches])


def _split_in_metadata(data: Dataset, metadata: Metadata, options: Options) -> GivenSplit | None:
    texts = {key: np.char.lower(as_text(values)).tolist() for key, values in metadata.items() if key != options.y}
    if options.test_where and options.test_where != "none":
        key, _, value = (part.strip() for part in options.test_where.partition("="))
        if not 0 < (is_test := np.array(texts.get(key, [""])) == (value.lower() or "1")).sum() < len(is_test):
            raise InputError(
                f"{data.name}: data.test_where '{options.test_where}' must select some of the samples. "
                f"Write NAME=VALUE, where the name is one of: {some(texts, 12) or 'none here'}."
            )
        return GivenSplit(np.where(is_test, TEST, TRAIN), key)
    if options.states_split:
        return None
    few = {key: cells for key, cells in texts.items() if 1 < len(set(cells)) <= _MOST_SUBSETS and key != options.group}
    found = [split for key in few if (split := _split_in_column(data, key, as_text(metadata[key]).tolist()))]
    if len({split.subsets.tobytes() for split in found}) == 1:
        return found[0]
    tests = [f"{key}={few[key][(subsets == TEST).argmax()]}" for subsets, key in found]
    for key, cells in () if found or options.test_path else few.items():
        is_flag = not options.y and set(cells) <= _TRUTH.keys() and any(halves_people(cells, t) for t in texts.values())
        if (is_flag or is_split_name(key)) and not is_label_name(key):
            tests += [f"{key}={value}" for value in sorted(sorted(set(cells)), key=cells.count)[:3]]
    if not tests:
        return None
    keys = some(dict.fromkeys(test.partition("=")[0] for test in tests))
    raise AmbiguityError(
        f"{data.name}: {keys} could mark a test set.", [{"test_where": t} for t in (*tests[:6], "none")]
    )


def _split_in_column(data: Dataset, key: str, cells: list[str]) -> GivenSplit | None:
    """From words such as train and test, or from a flag with a name such as isTest."""
    if is_mask_name(key) and all(cell.lower() in _TRUTH for cell in cells):
        is_train = [_TRUTH[cell.lower()] == (subset_of(key) == TRAIN) for cell in cells]
        return GivenSplit(np.where(is_train, TRAIN, TEST), key)
    if (subsets := subsets_of(cells)) is None:
        return None
    for source, cell in zip(data.sources, cells, strict=True):
        if not subset_of(cell):
            raise InputError(f'{data.name}, {source}: {key} holds "{cell}". Write "train" or "test".')
    return GivenSplit(subsets, key)
