"""The ways in which image files' folders and names could give the people."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from facecore.data.ambiguity import Labelling
from facecore.data.files import IMAGE_SUFFIX
from facecore.data.labels import could_be_people
from facecore.data.names import extract, subset_of

Parts = tuple[str, ...]
"""A file's folders and name, below the folders that all the files share."""

_NUMBERED = re.compile(r"(.+?)(?:[-_. ]+\d+|\s*\(\d+\))")  # alice_03, alice (3)
_CODE = re.compile(r"[^\W\d_]+\d+")  # subject01, yaleB01
_CONDITION = re.compile(
    r"(im(g|age)?|shot|frame|pic|photo|sample|pose|view|cam(era)?|light|illum|expr|session|day|(sub)?set)[-_ ]?\d+",
    re.IGNORECASE,
)
# Each is offered as data.label_pattern, so the plainer of two that agree comes first.
_IN_FOLDERS = ("([^/]+)/[^/]+$", "([^/]+)/[^/]+/[^/]+$", "^([^/]+)/", "^[^/]+/([^/]+)/", "([^/]+/[^/]+)/[^/]+$")
_FIELD, _GAP = "[^-_. ]+", "[-_. ]+"
_IN_NAMES = (
    r"^(\D+?)(?:[-_ ]+\d+)?\.[^.]+$",
    r"^[^-_ ]+[-_ ]+([^.]+)",
    *(f"^{(_FIELD + _GAP) * before}({_FIELD})" for before in range(2)),
    *(f"^(?:{_FIELD}{_GAP}){{{before}}}({_FIELD})" for before in range(2, 5)),
    f"^({_FIELD}{_GAP}{_FIELD})",
    r"^(.+)[-_ ]",
    r"([^-_. ]+)\.[^.]+$",
    r"^(.+?)[-_. (]*\d+\)?\.[^.]+$",
    r"^(\D*\d+)",
    r"^(\D+)",
    r"([A-Za-z]\d+)",
    r"\d+[-_ ]*([A-Za-z]+)",
    *(rf"^(?:\D*\d+\D){{{before}}}\D*(\d+)" for before in range(1, 4)),
)


def labellings_in_paths(paths: Sequence[str]) -> Iterator[Labelling]:
    """The folders, and the parts of the names, that every file has."""
    for pattern in (*_IN_FOLDERS, *_IN_NAMES):
        texts = [path if "/" in pattern else path.rpartition("/")[2] for path in paths]
        if all(map(re.compile(pattern).search, texts)):
            labels = extract(paths, pattern)
            if not all(IMAGE_SUFFIX.search(f".{label}") for label in set(labels)):
                origin = "the folder names" if "/" in pattern else "the file names"
                yield Labelling(labels, origin, {"label_pattern": pattern})


def labellings_by_digits(paths: Sequence[str]) -> Iterator[Labelling]:
    """For names such as 0103.png. A running number looks the same, so these are never taken unasked."""
    if len(lengths := {len(re.split(r"\D", path.rpartition("/")[2])[0]) for path in paths}) == 1:
        for pattern in (rf"^(\d{{{digits}}})" for digits in range(1, lengths.pop())):
            if could_be_people(labels := extract(paths, pattern)):
                yield Labelling(labels, "the file names", {"label_pattern": pattern})


def layout(paths: Sequence[str], subsets: Sequence[int] | None) -> dict[str, Parts]:
    """Each path below the folders that all share, and without train/ or test/. Misplaced files are left out."""
    parts = {path: tuple(path.split("/")) for path in paths}
    if subsets is None:
        return _below_shared_folders(parts)
    folders = Counter(folder for names in parts.values() for folder in set(names[:-1]) if subset_of(folder))
    # A rare one is a person, such as Val.
    named = {folder for folder, count in folders.items() if count > len(paths) / 50 or len(folders) <= 3}
    parts = {path: (*(name for name in names[:-1] if name not in named), names[-1]) for path, names in parts.items()}
    together = _below_shared_folders(parts)
    halves = [
        {path: parts[path] for path in np.array(paths)[np.equal(subsets, each)].tolist()} for each in set(subsets)
    ]
    if all(half.keys() & together.keys() for half in halves):
        return together
    return {path: names for half in halves for path, names in _below_shared_folders(half).items()}


def _below_shared_folders(parts: dict[str, Parts]) -> dict[str, Parts]:
    while True:
        nested = {path: names for path, names in parts.items() if len(names) > 1}
        if 2 * len(nested) < len(parts):
            return {path: names for path, names in parts.items() if len(names) == 1}
        if len({names[0] for names in nested.values()}) > 1:
            return nested
        parts = {path: names[1:] for path, names in nested.items()}


def usual_labelling(parts: Sequence[Parts]) -> tuple[Labelling | None, bool]:
    """A folder for each person, or the person first in the name; and whether convention leaves no doubt of it."""
    stems = [IMAGE_SUFFIX.sub("", names[-1]) for names in parts]
    if len(nested := {names[0] for names in parts if names[1:]}) and not all(names[1:] for names in parts):
        # One subset has a folder for each person, and the other the person in the name: alice.png, alice_2.png.
        named = [stem if stem in nested else _without_number(stem) for stem in stems]
        people = [names[0] if names[1:] else name for names, name in zip(parts, named, strict=True)]
        return Labelling(np.array(people), "the folder and file names", {}), True
    in_names, is_conventional = _in_names(stems)
    if len(parts[0]) == 1:
        return in_names, is_conventional
    folders = [names[0] for names in parts]
    inner = Counter(top for top, _ in {names[:2] for names in parts if len(names) > 2})
    depth = Counter[str]()  # Images in subfolders, less those that lie in the folder itself.
    for names in parts:
        depth[names[0]] += 1 if len(names) > 2 else -1
    # alice/day1/ and women/alice/ look the same.
    if any(count > 1 and depth[top] > 0 for top, count in inner.items()) or all(map(_CONDITION.fullmatch, folders)):
        return None, False
    rivalled = in_names and could_be_people(in_names.labels) and len(set(in_names.labels)) > len(set(folders))
    return Labelling(np.array(folders), "the folder names", {}), not rivalled


def _without_number(stem: str) -> str:
    return match[1] if (match := _NUMBERED.fullmatch(stem)) else stem


def _in_names(stems: list[str]) -> tuple[Labelling | None, bool]:
    words = [re.split(r"[-_. ]+", stem) for stem in stems]
    firsts = [parts[0] for parts in words]
    coded, people, is_conventional = all(map(_CODE.fullmatch, firsts)), None, True
    if 2 * sum(bool(_NUMBERED.fullmatch(stem)) for stem in stems) >= len(stems):  # alice_03
        people = list(map(_without_number, stems))
        # Some people share a first name; if all do, the names are more like alice_left_1 and alice_right_1.
        namesakes = Counter(first for first, _ in set(zip(firsts, people, strict=True))).values()
        if len(namesakes) > 1 and max(namesakes) > 1 and (min(namesakes) > 1 or any(map(_CODE.fullmatch, firsts))):
            people = None
    elif coded and any(len(parts) > 1 for parts in words):  # yaleB01_P00A
        people = firsts
    elif all(len(parts) == 1 for parts in words):  # alice3
        people = [stem.rstrip("0123456789") or stem for stem in stems]
    elif not any(first.isdigit() for first in firsts):  # alice_happy
        people, is_conventional = [re.sub(r"[-_. ]+[^-_. ]*$", "", stem) for stem in stems], False
        if len(set(people)) != len(set(firsts)) and not all(stem.count(".") == 1 for stem in stems):
            people = None
    if people is None or all(map(str.isdigit, stems)) or all(map(_CONDITION.fullmatch, people)):
        return None, False
    return Labelling(np.array(people), "the file names", {}), is_conventional and not any(c.isdigit() for c in people)
