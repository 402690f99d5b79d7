"""The ways in which image files' folders and names could give the people."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from facecore.arrays import Array
from facecore.data.choice.readings import Reading, could_be_people
from facecore.data.choice.sides import search, side, without_side
from facecore.data.images.decoding import IMAGE_SUFFIX

Parts = tuple[str, ...]

_NUMBERED = re.compile(r"(.+?)(?:[-_. ]+\d+|\s*\(\d+\))")  # alice_03, alice (3)
_CODE = re.compile(r"[^\W\d_]+\d+")  # subject01, yaleB01
_PERSON = re.compile(r"(?<![a-z])(s|subj(ect)?|person|id|user)[-_ ]?\d", re.IGNORECASE)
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


def by_pattern(paths: Sequence[str], pattern: str, option: str = "label_pattern") -> Array:
    """The text of the pattern's group in each path: the one called person, or else the first. Empty without a match."""
    matches = search(paths, pattern, option)
    compiled = re.compile(pattern)
    group = compiled.groupindex.get("person", min(compiled.groups, 1))
    return np.array([(match and match[group]) or "" for match in matches], dtype=str)


def every_reading(paths: Sequence[str]) -> Iterator[Reading]:
    """The folders, and the parts of the names, that every file has."""
    for pattern in (*_IN_FOLDERS, *_IN_NAMES):
        texts = [path if "/" in pattern else path.rpartition("/")[2] for path in paths]
        if all(map(re.compile(pattern).search, texts)):
            labels = by_pattern(paths, pattern)
            if not all(IMAGE_SUFFIX.search(f".{label}") for label in set(labels)):
                origin = "the folder names" if "/" in pattern else "the file names"
                yield Reading(labels, origin, {"label_pattern": pattern})


def leading_digits(paths: Sequence[str]) -> Iterator[Reading]:
    """For names such as 0103.png. A running number looks the same, so these are never taken unasked."""
    if len(lengths := {len(re.split(r"\D", path.rpartition("/")[2])[0]) for path in paths}) == 1:
        for pattern in (rf"^(\d{{{digits}}})" for digits in range(1, lengths.pop())):
            if could_be_people(labels := by_pattern(paths, pattern)):
                yield Reading(labels, "the file names", {"label_pattern": pattern})


def layout(paths: Sequence[str], sides: Array | None) -> dict[str, Parts]:
    """Each path below the folders that all share, and without train/ or test/. Strays from the layout are left out."""
    parts = {path: tuple(path.split("/")) for path in paths}
    if sides is None:
        return _below_shared_folders(parts)
    folders = Counter(folder for names in parts.values() for folder in set(names[:-1]) if side(folder))
    named = {folder for folder, count in folders.items() if count > len(paths) / 50 or len(folders) <= 3}
    parts = {path: (*(name for name in names[:-1] if name not in named), names[-1]) for path, names in parts.items()}
    together = _below_shared_folders(parts)
    halves = [{path: parts[path] for path in np.array(paths)[sides == which].tolist()} for which in set(sides)]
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


def usual_reading(parts: Sequence[Parts], sides_in_names: bool) -> tuple[Reading | None, bool]:
    """A folder for each person, or the person first in the name; and whether custom leaves no doubt of it."""
    stems = [IMAGE_SUFFIX.sub("", names[-1]) for names in parts]
    if len(nested := {names[0] for names in parts if names[1:]}) and not all(names[1:] for names in parts):
        # One side has a folder for each person, and the other the person in the name: alice.png, alice_2.png.
        people = [
            names[0] if names[1:] else _longest_prefix(stem, nested) for names, stem in zip(parts, stems, strict=True)
        ]
        return Reading(np.array(people), "the folder and file names", {}), True
    in_names, customary = _in_names([without_side(stem) for stem in stems] if sides_in_names else stems)
    if len(parts[0]) == 1:
        return in_names, customary
    folders = [names[0] for names in parts]
    inner = Counter(top for top, _ in {names[:2] for names in parts if len(names) > 2})
    depth = Counter[str]()  # Images in subfolders, less those that lie in the folder itself.
    for names in parts:
        depth[names[0]] += 1 if len(names) > 2 else -1
    # alice/day1/ and women/alice/ look the same.
    if any(count > 1 and depth[top] > 0 for top, count in inner.items()) or all(map(_CONDITION.fullmatch, folders)):
        return None, False
    rivalled = in_names and could_be_people(in_names.labels) and len(set(in_names.labels)) > len(set(folders))
    return Reading(np.array(folders), "the folder names", {}), not rivalled


def _longest_prefix(stem: str, people: set[str]) -> str:
    ends = [len(stem), *(gap.start() for gap in reversed(list(re.finditer(r"[-_. (]", stem))))]
    unknown = match[1] if (match := _NUMBERED.fullmatch(stem)) else stem
    return next((stem[:end] for end in ends if stem[:end] in people), unknown)


def _in_names(stems: list[str]) -> tuple[Reading | None, bool]:
    words = [re.split(r"[-_. ]+", stem) for stem in stems]
    firsts = [parts[0] for parts in words]
    numbered = [_NUMBERED.fullmatch(stem) for stem in stems]
    coded, people, customary = all(map(_CODE.fullmatch, firsts)), None, True
    if 2 * sum(map(bool, numbered)) >= len(stems):
        people = [match[1] if match else stem for match, stem in zip(numbered, stems, strict=True)]
        # Some people share a first name; if all do, the names are more like alice_left_1 and alice_right_1.
        namesakes = Counter(first for first, _ in set(zip(firsts, people, strict=True))).values()
        if len(namesakes) > 1 and max(namesakes) > 1 and (min(namesakes) > 1 or any(map(_CODE.fullmatch, firsts))):
            people = None
    elif coded and any(len(parts) > 1 for parts in words):
        people = firsts
    elif all(len(parts) == 1 for parts in words):  # alice3
        people = [stem.rstrip("0123456789") or stem for stem in stems]
    elif not any(first.isdigit() for first in firsts):  # alice_happy
        people, customary = [re.sub(r"[-_. ]+[^-_. ]*$", "", stem) for stem in stems], False
        if len(set(people)) != len(set(firsts)) and not all(stem.count(".") == 1 for stem in stems):
            people = None
    if people is None or all(map(str.isdigit, stems)) or all(map(_CONDITION.fullmatch, people)):
        return None, False
    if all(map(_PERSON.search, stems)) and not all(map(_PERSON.search, people)):  # happy_subject01
        return None, False
    return Reading(np.array(people), "the file names", {}), customary and not any(c.isdigit() for c in people)
