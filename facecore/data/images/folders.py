"""Read a folder or an archive of image files, with any lists among them, such as identity.txt or train.txt."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path, PurePosixPath

import numpy as np

from facecore.data.ambiguity import AmbiguityError, Labelling, Overrides, choose_labelling
from facecore.data.dataset import TEST, TRAIN, UNUSED, Dataset
from facecore.data.files import IMAGE_SUFFIX, TEXT_TABLES, File, files_in, read_text
from facecore.data.images.decoding import by_person, from_images
from facecore.data.images.naming import Parts, labellings_by_digits, labellings_in_paths, layout, usual_labelling
from facecore.data.images.selection import globs_for, image_files
from facecore.data.labels import as_text, could_be_people, grouping
from facecore.data.messages import skipped, some
from facecore.data.metadata import (
    GivenSplit,
    Metadata,
    annotated,
    halves_people,
    labellings_in_order,
    split_in_paths,
    with_split,
)
from facecore.data.names import extract, is_label_name, subset_of, without_subset
from facecore.data.options import Options
from facecore.errors import InputError
from facecore.text import counted

_OTHERWISE = (
    "Otherwise set data.label_pattern to a regular expression whose first group is the person. "
    "If the images show a single person, give the folder that holds everyone's folders."
)


def read_folder(path: Path, name: str, options: Options) -> Dataset:
    """People and any split come from folders, from the files' names, or from lists among the files."""
    options.refuse(f"{name}, which holds image files", "x", "test_x", "test_y")
    with files_in(path) as files:
        images, notes, warnings = image_files(files, options.exclude)
        if not images:
            raise InputError(
                f"{path} holds no images. {' '.join([*notes, ''])}"
                "Give a folder or an archive of images, or the path of the data file itself."
            )
        parts, split, left_out = _select([image.name for image in images], name, options)
        data = from_images([image for image in images if image.name in parts], name, options)
        metadata = options.once((path, *parts), lambda: _listed_metadata(files, list(parts)))
    if options.y and options.y not in metadata:
        known = f"Its lists have {some(metadata)}." if metadata else "For names, see data.label_pattern."
        raise InputError(f'{name} has no list of the images with a column "{options.y}" for data.y. {known}')
    if split:
        data = with_split(data, split)
        if split.origin == "the file names":
            parts = {file: (*names[:-1], without_subset(names[-1])) for file, names in parts.items()}
    labelled, used = annotated(data, metadata, options, lambda spare: _guess(data, [*parts.values()], spare, options))
    notes += skipped([key for key in metadata if key not in used], "listed column")
    return by_person(labelled).noting(*notes).warning(*warnings, *left_out)


def _select(paths: list[str], name: str, options: Options) -> tuple[dict[str, Parts], GivenSplit | None, list[str]]:
    """The images to read with their places in the layout, their split, and warnings of the other images."""
    if not (split := split_in_paths(paths, options)) and not (options.states_split or options.test_path):
        _refuse_lone_test_folder(paths, name, options)
    subsets = dict(zip(paths, split.subsets.tolist(), strict=True)) if split else dict.fromkeys(paths, TRAIN)
    kept = [path for path in paths if subsets[path] != UNUSED]
    parts = layout(kept, [subsets[path] for path in kept] if split or options.states_split else None)
    if options.label_pattern:
        kept = np.array(kept)[extract(kept, options.label_pattern) != ""].tolist()
    elif not options.y:
        kept = [path for path in kept if path in parts]
    # A validation set, or what the user's own patterns leave out.
    unused = [path for path in paths if subsets[path] == UNUSED and (options.states_split or subset_of(path))]
    misplaced = sorted(set(paths) - {*kept, *unused})
    if misplaced and (options.label_pattern or len(misplaced) > max(3, len(paths) / 20)):
        globs = globs_for(misplaced, paths, options) if len(misplaced) < len(kept) else ()
        cause = f"{counted(len(misplaced), 'image')} lie outside the layout of the others: {some(misplaced)}."
        otherwise = "Otherwise move them, or set data.label_pattern."
        if options.label_pattern:
            cause = f"data.label_pattern '{options.label_pattern}' finds no person in {some(misplaced)}."
            otherwise = "Otherwise widen the pattern."
        raise AmbiguityError(f"{name}: {cause}", [{"exclude": globs}] if globs else [], otherwise)
    warnings = skipped(unused, "image", " outside the training and test sets")
    warnings += skipped(misplaced, "image", " outside the layout of the others")
    split = split and GivenSplit(np.array([subsets[path] for path in kept]), split.origin)
    return {path: parts.get(path, ()) for path in kept}, split, warnings


def _refuse_lone_test_folder(paths: list[str], name: str, options: Options) -> None:
    for folder, count in Counter(folder for path in paths for folder in set(path.split("/")[:-1])).items():
        if subset_of(folder) == TEST and len(folder) > 3 and count < len(paths) and not options.label_pattern:
            raise AmbiguityError(
                f"{name}: {folder} could be a test set.", [_as_test_set(folder), {"test_where": "none"}]
            )


def _as_test_set(folder: str) -> Overrides:
    return {"test_pattern": f"(^|/){re.escape(folder)}/"}


def _guess(data: Dataset, parts: list[Parts], metadata: Metadata, options: Options) -> Labelling:
    paths = data.sources.tolist()
    guess, is_conventional = usual_labelling(parts)
    listed = [Labelling(as_text(values), key, {"y": key}) for key, values in metadata.items()]
    listed = [column for column in listed if could_be_people(column.labels)]
    if guess and not could_be_people(guess.labels, data.is_test):
        # One image of nearly everyone is fine in a gallery, in people's folders, or where nothing else fits.
        rivals = (each for each in labellings_in_paths(paths) if could_be_people(each.labels))
        is_fine = options.test_path or len(parts[0]) > 1 or not any(rivals)
        guess = guess if is_fine and len(set(guess.labels)) > 0.8 * len(paths) and not listed else None
    # A list gives the guess if the layout has none, or if it has a column of labels that disagrees.
    named = [column for column in listed if is_label_name(column.origin)] or ([] if guess else listed)
    groupings = {grouping(column.labels) for column in named}
    if named and not (guess and grouping(guess.labels) in groupings):
        guess, is_conventional = named[0] if len(groupings) == 1 else None, not guess
    candidates = chain(labellings_in_paths(paths), listed)
    long_shots = chain(labellings_in_order(data), labellings_by_digits(paths))
    try:
        return choose_labelling(data, guess, candidates, long_shots, is_conventional, _OTHERWISE)
    except AmbiguityError as error:
        if data.is_test is None and not (options.states_split or options.test_path):
            error.suggestions = [each for labels in error.suggestions for each in _with_likely_splits(labels, paths)]
        raise


def _with_likely_splits(overrides: Overrides, paths: list[str]) -> Iterator[Overrides]:
    """Two folders that hold the same people may be a training and a test set, whatever they are called."""
    for folders in zip(*(path.split("/")[:-1] for path in paths), strict=False):
        if "label_pattern" in overrides and halves_people(folders, extract(paths, overrides["label_pattern"]).tolist()):
            for folder in sorted(sorted(set(folders)), key=folders.count):
                yield overrides | _as_test_set(folder)
    yield overrides


def _listed_metadata(files: Sequence[File], paths: Sequence[str]) -> Metadata:
    """The lists' columns as "file:column", with a value for each path. train.txt and test.txt are one list."""
    lists = [file for file in files if file.name.lower().endswith(TEXT_TABLES) and "/." not in f"/{file.name}"]
    # A list may name an image by any tail of its path, with or without the suffix, that no other image shares.
    rows: dict[str, int] = {}
    for row, path in enumerate(paths if lists else ()):
        for tail in {*_tails(path), *_tails(IMAGE_SUFFIX.sub("", path))}:
            rows[tail] = -1 if tail in rows else row

    def row_of(cell: str) -> int:
        return next((rows[tail] for tail in _tails(cell) if tail in rows), -1)

    metadata: Metadata = {}
    for file in sorted(lists, key=lambda file: file.name):
        stem = PurePosixPath(file.name).stem
        with suppress(*() if subset_of(stem) else [InputError]):  # Such as a README that mentions a few images.
            if sum(row_of(word) >= 0 for word in set(re.split(r'[\s,;|"]+', read_text(file)[: 1 << 16]))) < 2:
                continue
            from facecore.data.tables.columns import Table  # These two import pandas.
            from facecore.data.tables.files import read_csv

            table = Table(read_csv(file, lambda cell: row_of(cell) >= 0), file.name, Path())
            columns = {key: as_text(table.cells(key)) for key in list(table.kinds)[:64]}
            found = {key: np.array([row_of(cell) for cell in cells]) for key, cells in columns.items()}
            images = max(found, key=lambda key: (len(set(found[key]) - {-1}), table.kinds[key] == "path"))
            name, listed = file.name, found[images] >= 0
            if subset_of(stem):
                name, columns["subset"] = without_subset(stem) or "lists", np.full(len(listed), stem)
            for key in (key for key in columns if key != images):
                column = metadata.setdefault(f"{name}:{key}", np.full(len(paths), "", object))
                column[found[images][listed]] = columns[key][listed]
    return {key: column for key, column in metadata.items() if 2 * np.count_nonzero(column != "") > len(paths)}


def _tails(path: str) -> list[str]:
    parts = path.replace("\\", "/").split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]
