"""Read a folder or an archive of image files."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from facecore.data.dataset import TEST, UNUSED, Dataset
from facecore.data.decoding import is_image
from facecore.data.exclusion import exclusions, globs_for
from facecore.data.fields import Fields, by_count, is_label_name, labelled, split_field
from facecore.data.files import File, files_in
from facecore.data.labels import as_text, natural_order
from facecore.data.lists import listed_fields
from facecore.data.messages import some
from facecore.data.naming import Parts, by_pattern, every_reading, layout, leading_digits, usual_reading
from facecore.data.options import Options
from facecore.data.questions import Choice, Question
from facecore.data.readings import Reading, choose, could_be_people, grouping, readings_in_order
from facecore.data.sides import side, sides_of_files, with_sides
from facecore.data.stacking import by_person, from_images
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
        every_path = [image.name for image in images]
        sides, origin = sides_of_files(every_path, options) or (None, "")
        paths = [path for row, path in enumerate(every_path) if sides is None or sides[row] != UNUSED]
        # A validation set, or what the user's own patterns leave out.
        spared = {path for path in set(every_path) - set(paths) if options.states_split or side(path)}
        if sides is None and not options.states_split and not options.test_path:
            _ask_about_test_folder(paths, name, options)
        one_side = np.zeros(len(paths)) if options.states_split else None  # train/ is no person even then.
        parts = layout(paths, one_side if sides is None else sides[sides != UNUSED])
        if options.label_pattern:
            paths = [
                path for path, person in zip(paths, by_pattern(paths, options.label_pattern), strict=True) if person
            ]
        elif not options.y:
            paths = [path for path in paths if path in parts]
        warnings += _strays(every_path, paths, spared, name, options)
        kept = np.isin(every_path, paths)
        data = from_images([image for image, keep in zip(images, kept, strict=True) if keep], name, options)
        fields = options.once((path, *paths), lambda: listed_fields(files, paths))
    if options.y and options.y not in fields:
        known = f"Its lists have {some(fields)}." if fields else "For names, see data.label_pattern."
        raise InputError(f'{name} has no list of the images with a column "{options.y}" for data.y. {known}')
    split = (sides[kept], origin) if sides is not None else split_field(data, fields, options)
    data = data if split is None else replace(data, is_test=split[0] == TEST)
    if options.label_pattern:
        reading = Reading(by_pattern(paths, options.label_pattern), "data.label_pattern", {})
    elif options.y or options.per_person:
        reading = Reading(fields[options.y], options.y, {}) if options.y else by_count(data, options)
    else:
        rest = {key: values for key, values in fields.items() if key not in (options.group, split and split[1])}
        reading = _people(data, [parts[path] for path in paths], rest, origin == "the file names", options)
    if options.group in fields:
        data = replace(data, groups=as_text(fields[str(options.group)]))
    if unused := [key for key in fields if key not in (reading.origin, options.group, split and split[1])]:
        notes.append(f"Passed over {counted(len(unused), 'listed column')}: {some(unused)}.")
    if not (listed := as_text(reading.labels) != "").all():
        warnings += _strays(paths, data.sources[listed].tolist(), set(), name, options)
        data, reading = data.subset(listed), reading._replace(labels=reading.labels[listed])
        split = split and (split[0][listed], split[1])
    data = labelled(data, reading)
    return by_person(data if split is None else with_sides(data, *split)).noting(*notes).warning(*warnings)


def image_files(files: Sequence[File], exclude: Sequence[str]) -> tuple[list[File], list[str], list[str]]:
    """The images among the files in natural order, with notes on what was passed over, and warnings."""
    excluded, notes, warnings = exclusions([file.name for file in files], exclude)
    images, hidden, others = [], [], []
    for file in files:
        if any(
            (part[0] == "." and part != "..") or part.lower() in _SYSTEM_NAMES for part in file.name.split("/") if part
        ):
            hidden.append(file.name)
        elif file.name not in excluded:
            images.append(file) if is_image(file) else others.append(file.name)
    for names, kind in ((hidden, "hidden or system file"), (others, "non-image file")):
        if names:
            notes.append(f"Took no image from {counted(len(names), kind)}: {some(sorted(names))}.")
    return sorted(images, key=lambda file: natural_order()(file.name)), notes, warnings


def _people(data: Dataset, parts: list[Parts], fields: Fields, sides_in_names: bool, options: Options) -> Reading:
    paths = data.sources.tolist()
    guess, customary = usual_reading(parts, sides_in_names)
    listed = [Reading(as_text(values), key, {"y": key}) for key, values in fields.items()]
    listed = [reading for reading in listed if could_be_people(reading.labels)]
    earlier = options.memo.get("label_pattern") if options.test_path else None

    def rivals() -> Iterator[Reading]:
        yield from every_reading(paths)
        yield from listed

    if earlier and all(labels := by_pattern(paths, earlier)):  # A test set is named as its training set is.
        return Reading(labels, "the names, as for the training set", {})
    if guess and data.is_test is not None and grouping(guess.labels) == grouping(data.is_test):
        guess = None
    elif guess and not could_be_people(guess.labels):  # One person, or one image of each: fine if nothing else fits.
        stands = options.test_path or len(parts[0]) > 1 or not any(could_be_people(r.labels) for r in rivals())
        guess = guess if stands and len(set(guess.labels)) > 1 and not listed else None
    if named := [reading for reading in listed if is_label_name(reading.origin)] or listed:
        same = guess and any(grouping(guess.labels) == grouping(reading.labels) for reading in named)
        if not same and (not guess or is_label_name(named[0].origin)):
            lone = len({grouping(reading.labels) for reading in named}) == 1
            guess, customary = named[0] if lone else None, lone and not guess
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
    if options.test_path:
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
    """Warnings of the images that are passed over, or a question if they could be part of the data."""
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
        f"Passed over {counted(len(files), 'image')} outside {place}: {some(files)}."
        for place, files in places.items()
        if files
    ]
