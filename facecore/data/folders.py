"""Read a folder or an archive of image files."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from facecore.data.dataset import Dataset
from facecore.data.decoding import is_image
from facecore.data.files import TABLE_SUFFIXES, File, files_in
from facecore.data.messages import counted, some
from facecore.data.naming import Parts, people_by_layout, people_by_pattern
from facecore.data.options import Options
from facecore.data.stacking import from_images
from facecore.errors import InputError

IS_TEST = {"train": False, "training": False, "test": True, "testing": True}
_VALIDATION = {"val", "valid", "validation"}
_SYSTEM_NAMES = {"__macosx", "thumbs.db", "desktop.ini", "@eadir"}


def read_folder(path: Path, name: str, options: Options) -> Dataset:
    if options.x or options.y:
        raise InputError(f"{name}: data.x and data.y are for arrays and tables. For images, see data.label_pattern.")
    with files_in(path) as files:
        images, notes, warnings = image_files(files, options.exclude)
        if not images:
            raise InputError(
                f"{path} holds no images. {' '.join([*notes, ''])}"
                "Give a folder or an archive of images, or the path of the data file itself."
            )
        paths, is_test = _sides([image.name for image in images])
        if options.label_pattern:
            people, origin = people_by_pattern(list(paths), options.label_pattern, name), "data.label_pattern"
        else:
            people, origin = people_by_layout(paths, name)
        lists = [file.name for file in files if file.name.lower().endswith(TABLE_SUFFIXES)]
        if lists and len(set(people.values())) == 1:
            warnings.append(f"If the labels are in {some(lists)}, give that file in place of the folder.")
        if strays := sorted(image.name for image in images if image.name not in people):
            place = "train/ and test/ folders" if is_test else "layout of the others"
            warnings.append(f"Passed over {counted(len(strays), 'image')} outside the {place}: {some(strays)}.")
        images = [image for image in images if image.name in people]
        labels = np.array([people[image.name] for image in images])
        mask = np.array([is_test[image.name] for image in images]) if is_test else None
        data = from_images(images, labels, mask, name, options)
    if is_test:
        notes.append("The training and test folders fix the split.")
    return data.noting(f"People from {origin}: {data.sources[0]} is {data.y[0]}.", *notes).warning(*warnings)


def image_files(files: Sequence[File], exclude: Sequence[str]) -> tuple[list[File], list[str], list[str]]:
    """The images among the files, with notes on what was passed over, and warnings."""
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
            notes.append(f"Passed over {counted(len(names), kind)}: {some(sorted(names))}.")
    return images, notes, warnings


def exclusions(paths: Sequence[str], globs: Sequence[str]) -> tuple[set[str], list[str], list[str]]:
    """The paths in which a glob matches a name or a run of names, in any case; with notes and warnings."""
    excluded, notes, warnings = set(), [], []
    for glob in globs:
        pattern = "*/" + glob.replace("\\", "/").removeprefix("./").strip("/").casefold() + "/*"
        if matched := sorted(path for path in paths if fnmatchcase(f"/{path.casefold()}/", pattern)):
            notes.append(f"Left out {counted(len(matched), 'file')} matching {glob}: {some(matched, 3)}.")
        else:
            warnings.append(f"data.exclude: {glob} matches no file.")
        excluded.update(matched)
    return excluded, notes, warnings


def _is_hidden(part: str) -> bool:
    return (part.startswith(".") and part != "..") or part.lower() in _SYSTEM_NAMES


def _sides(paths: Sequence[str]) -> tuple[dict[str, Parts], dict[str, bool]]:
    """Each path's parts without its train/ or test/ folder, and whether that was test/, if there are both."""
    parts = {path: tuple(path.split("/")) for path in paths}
    for depth in range(max(map(len, parts.values())) - 1):
        folders = {path: names[depth].lower() for path, names in parts.items() if len(names) > depth + 1}
        present = set(folders.values())
        sides = IS_TEST if present & {"test", "testing"} else IS_TEST | dict.fromkeys(_VALIDATION, True)
        is_test = {path: sides[folder] for path, folder in folders.items() if folder in sides}
        if len(set(is_test.values())) == 2:
            return {path: parts[path][:depth] + parts[path][depth + 1 :] for path in is_test}, is_test
    return parts, {}
