"""Read a folder or an archive of image files."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from facecore.arrays import Array
from facecore.data.choice.fields import Fields, by_count, is_label_name, labelled, split_field
from facecore.data.choice.questions import Choice, Question
from facecore.data.choice.readings import Reading, choose, could_be_people, grouping, readings_in_order
from facecore.data.choice.sides import side, sides_of_files, with_sides
from facecore.data.dataset import TEST, TRAIN, UNUSED, Dataset
from facecore.data.files import File, files_in
from facecore.data.images.decoding import is_image
from facecore.data.images.exclusion import exclusions, globs_for
from facecore.data.images.lists import listed_fields
from facecore.data.images.naming import Parts, by_pattern, every_reading, layout, leading_digits, usual_reading
from facecore.data.images.stacking import by_person, from_images
from facecore.data.labels import as_text, natural_order
from facecore.data.messages import some
from facecore.data.options import Options
from facecore.errors import InputError
from facecore.text import counted

_SYSTEM_NAMES = {"__macosx", "thumbs.db", "desktop.ini", "@eadir"}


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
        parts, sides, origin, passed = _selected([image.name for image in images], name, options)
        data = from_images([image for image in images if image.name in parts], name, options)
        fields = options.once((path, *parts), lambda: listed_fields(files, list(parts)))
    if sides is None:
        sides, origin = split_field(data, fields, options) or (None, "")
    data = data if sides is None else replace(data, is_test=sides == TEST)
    rest = {key: values for key, values in fields.items() if key not in (options.group, origin)}
    reading = _stated(data, fields, options) or _guessed(data, list(parts.values()), rest, origin, options)
    if options.group in fields:
        data = replace(data, groups=as_text(fields[str(options.group)]))
    if unused := [key for key in rest if key != reading.origin]:
        notes.append(f"Skipped {counted(len(unused), 'listed column')}: {some(unused)}.")
    if not (listed := as_text(reading.labels) != "").all():
        passed += _strays(list(parts), data.sources[listed].tolist(), set(), name, options)
        data, reading = data.subset(listed), reading._replace(labels=reading.labels[listed])
    data = labelled(data, reading)
    data = data if sides is None else with_sides(data, sides[listed], origin)
    return by_person(data).noting(*notes).warning(*warnings, *passed)


def image_files(files: Sequence[File], exclude: Sequence[str]) -> tuple[list[File], list[str], list[str]]:
    """The images among the files in natural order, with notes on what was skipped, and warnings."""
    excluded, notes, warnings = exclusions([file.name for file in files], exclude)
    images, hidden, others = [], [], []
    for file in files:
        if any(_is_hidden(part) for part in file.name.split("/")):
            hidden.append(file.name)
        elif file.name in excluded:
            continue
        elif is_image(file):
            images.append(file)
        else:
            others.append(file.name)
    for names, kind in ((hidden, "hidden or system file"), (others, "non-image file")):
        if names:
            notes.append(f"Found no image in {counted(len(names), kind)}: {some(sorted(names))}.")
    return sorted(images, key=lambda file: natural_order()(file.name)), notes, warnings


def _is_hidden(part: str) -> bool:
    return (part.startswith(".") and part != "..") or part.lower() in _SYSTEM_NAMES


def _selected(paths: list[str], name: str, options: Options) -> tuple[dict[str, Parts], Array | None, str, list[str]]:
    """The images to read with their places in the layout, their sides, where those come from, and warnings."""
    sides, origin = sides_of_files(paths, options) or (None, "")
    if sides is None and not options.states_split and not options.test_path:
        _ask_about_test_folder(paths, name, options)
    side_of = dict(zip(paths, [TRAIN] * len(paths) if sides is None else sides.tolist(), strict=True))
    kept = [path for path in paths if side_of[path] != UNUSED]
    # A validation set, or what the user's own patterns leave out.
    spared = {path for path in paths if side_of[path] == UNUSED and (options.states_split or side(path))}
    parts = layout(kept, np.array([side_of[path] for path in kept]) if origin or options.states_split else None)
    if options.label_pattern:
        kept = np.array(kept)[by_pattern(kept, options.label_pattern) != ""].tolist()
    elif not options.y:
        kept = [path for path in kept if path in parts]
    warnings = _strays(paths, kept, spared, name, options)
    sides = np.array([side_of[path] for path in kept]) if origin else None
    return {path: parts.get(path, ()) for path in kept}, sides, origin, warnings


def _stated(data: Dataset, fields: Fields, options: Options) -> Reading | None:
    """The labels that an option gives."""
    if options.y and options.y not in fields:
        known = f"Its lists have {some(fields)}." if fields else "For names, see data.label_pattern."
        raise InputError(f'{data.name} has no list of the images with a column "{options.y}" for data.y. {known}')
    if options.y:
        return Reading(fields[options.y], options.y, {})
    if options.per_person:
        return by_count(data, options)
    if options.label_pattern:
        return Reading(by_pattern(data.sources.tolist(), options.label_pattern), "data.label_pattern", {})
    earlier = options.memo.get("label_pattern")
    if earlier and all(labels := by_pattern(data.sources.tolist(), earlier)):
        return Reading(labels, "the names, as for the training set", {})
    return None


def _guessed(data: Dataset, parts: list[Parts], fields: Fields, split_origin: str, options: Options) -> Reading:
    """The one reading of the folders, the names and the lists, or a question."""
    paths = data.sources.tolist()
    guess, customary = usual_reading(parts, sides_in_names=split_origin == "the file names")
    listed = [Reading(as_text(values), key, {"y": key}) for key, values in fields.items()]
    listed = [reading for reading in listed if could_be_people(reading.labels)]

    def rivals() -> Iterator[Reading]:
        yield from every_reading(paths)
        yield from listed

    if guess and data.is_test is not None and grouping(guess.labels) == grouping(data.is_test):
        guess = None
    elif guess and not could_be_people(guess.labels):  # One image of nearly everyone: fine if nothing else fits.
        stands = options.test_path or len(parts[0]) > 1 or not any(could_be_people(r.labels) for r in rivals())
        guess = guess if stands and len(set(guess.labels)) > 1 and not listed else None
    # A list gives the guess if the layout has none, or if it has a column of labels that disagrees.
    named = [reading for reading in listed if is_label_name(reading.origin)] or ([] if guess else listed)
    groupings = {grouping(reading.labels) for reading in named}
    if named and not (guess and grouping(guess.labels) in groupings):
        guess, customary = named[0] if len(groupings) == 1 else None, not guess
    try:
        reading = choose(
            data,
            guess,
            rivals,
            customary=customary,
            long_shots=lambda: [*readings_in_order(data), *leading_digits(paths)],
            otherwise="Otherwise set data.label_pattern to a regular expression whose first group is the person. "
            "If the images show a single person, give the folder that holds everyone's folders.",
        )
    except Question as question:
        question.choices = [each for choice in question.choices for each in _with_split(choice, data, options)]
        raise
    if options.test_path:  # The test set may be too small to show its own layout.
        options.memo["label_pattern"] = reading.choice.get("label_pattern")
    return reading


def _with_split(choice: Choice, data: Dataset, options: Options) -> Iterator[Choice]:
    """Two folders that hold the same people may be a training and a test set, whatever they are called."""
    if data.is_test is None and not options.states_split and not options.test_path and "label_pattern" in choice:
        people = by_pattern(data.sources.tolist(), choice["label_pattern"])
        for level in list(zip(*(path.split("/")[:-1] for path in data.sources), strict=False))[:3]:
            if len(set(level)) == 2 and len(set(zip(level, people, strict=True))) > 1.5 * len(set(people)) > 4:
                for test in sorted(set(level), key=lambda name: ("test" not in name, level.count(name), name)):
                    yield choice | {"test_pattern": f"(^|/){re.escape(test)}/"}
    yield choice


def _ask_about_test_folder(paths: list[str], name: str, options: Options) -> None:
    """A test folder without a training folder beside it."""
    for folder in {folder for path in paths for folder in path.split("/")[:-1] if len(folder) > 3}:
        inside = [path for path in paths if f"/{folder}/" in f"/{path}"] if side(folder) == TEST else []
        if 0 < len(inside) < len(paths) and not options.label_pattern:
            choices = [{"test_pattern": f"(^|/){re.escape(folder)}/"}, {"test_where": "none"}]
            raise Question(f"{name}: {folder} could be a test set.", choices)


def _strays(paths: list[str], kept: list[str], spared: set[str], name: str, options: Options) -> list[str]:
    """Warnings of the images that are skipped, or a question if they could be part of the data."""
    strays = sorted(set(paths) - set(kept) - spared)
    if strays and (options.label_pattern or len(strays) > max(3, len(paths) / 20)):
        globs = globs_for(strays, paths, options) if len(strays) < len(kept) else ()
        cause = f"{counted(len(strays), 'image')} lie outside the layout or the list of the others: {some(strays)}."
        otherwise = "Otherwise move them, or set data.label_pattern."
        if options.label_pattern:
            cause = f"data.label_pattern '{options.label_pattern}' finds no person in {some(strays)}."
            otherwise = "Otherwise widen the pattern."
        raise Question(f"{name}: {cause}", [{"exclude": globs}] * bool(globs), otherwise)
    places = {"the training and test sets": sorted(spared), "the layout of the others": strays}
    return [
        f"Skipped {counted(len(files), 'image')} outside {place}: {some(files)}."
        for place, files in places.items()
        if files
    ]
