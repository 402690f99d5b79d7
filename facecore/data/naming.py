"""Tell whose face each image file shows, from its folder or its name."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from facecore.data.decoding import IMAGE_SUFFIX
from facecore.data.messages import some
from facecore.errors import InputError

Parts = tuple[str, ...]

_NUMBERED = re.compile(r"(.+?)(?:[-_. ]+\d+|\s*\(\d+\))")  # alice_03, alice (3)
_CODE = re.compile(r"[^\W\d_]+\d+")  # subject01, yaleB01
_BY_PATTERN = "Set data.label_pattern to a regular expression whose first group is the person"


def people_by_pattern(paths: Sequence[str], pattern: str, name: str) -> dict[str, str]:
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise InputError(f"data.label_pattern '{pattern}' is not a regular expression: {error}.") from None
    group = compiled.groupindex.get("person", min(compiled.groups, 1))
    matches = {path: compiled.search(path if "/" in pattern else path.rpartition("/")[2]) for path in paths}
    people = {path: match[group] for path, match in matches.items() if match and match[group]}
    if missed := [path for path in paths if path not in people]:
        raise InputError(
            f"{name}: data.label_pattern '{pattern}' finds no person in {some(missed)}. "
            "Widen the pattern, or leave those files out with data.exclude."
        )
    return people


def people_by_layout(paths: Mapping[str, Parts], name: str) -> tuple[dict[str, str], str]:
    """Each path's person, and where it was found. Stray images, outside the layout, are left out."""
    folder = name
    while True:
        nested = {path: parts for path, parts in paths.items() if len(parts) > 1}
        tops = {parts[0] for parts in nested.values()}
        if 2 * len(nested) < len(paths):
            loose = {path: parts[0] for path, parts in paths.items() if len(parts) == 1}
            people = _people_in_names([IMAGE_SUFFIX.sub("", file) for file in loose.values()], name)
            if people is None:
                return dict.fromkeys(loose, folder), "the folder's name"
            return dict(zip(loose, people, strict=True)), "the file names"
        if len(tops) > 1:
            _require_one_level(nested, name)
            return {path: parts[0] for path, parts in nested.items()}, "the folder names"
        folder = tops.pop()
        paths = {path: parts[1:] for path, parts in nested.items()}


def _require_one_level(paths: Mapping[str, Parts], name: str) -> None:
    """alice/day1/ and women/alice/ look the same."""
    inner = Counter(top for top, _ in {parts[:2] for parts in paths.values() if len(parts) > 2})
    depth = Counter[str]()  # Images in subfolders, less those that lie in the folder itself.
    for parts in paths.values():
        depth[parts[0]] += 1 if len(parts) > 2 else -1
    if divided := [top for top, count in inner.items() if count > 1 and depth[top] > 0]:
        example = min(path for path, parts in paths.items() if parts[0] in divided)
        raise InputError(
            f"{name}: in {example}, more than one folder could be the person. {_BY_PATTERN}: "
            "'([^/]+)/[^/]+$' for the image's own folder, or '([^/]+)/[^/]+/[^/]+$' for the one above it."
        )


def _people_in_names(stems: list[str], name: str) -> list[str] | None:
    """None if the names are only numbers."""
    if all(stem.isdigit() for stem in stems):
        return None
    words = [re.split(r"[-_. ]+", stem) for stem in stems]
    firsts = [parts[0] for parts in words]
    numbered = [_NUMBERED.fullmatch(stem) for stem in stems]
    if 2 * sum(map(bool, numbered)) >= len(stems):
        people = [match[1] if match else stem for match, stem in zip(numbered, stems, strict=True)]
        # Some people share a first name; if all do, the names are more like alice_left_1 and alice_right_1.
        namesakes = Counter(first for first, _ in set(zip(firsts, people, strict=True)))
        if len(namesakes) == 1 or (min(namesakes.values()) == 1 and not any(map(_CODE.fullmatch, firsts))):
            return people
        if max(namesakes.values()) == 1:
            return people
    elif all(map(_CODE.fullmatch, firsts)) and any(len(parts) > 1 for parts in words):
        return firsts
    elif all(len(parts) == 1 for parts in words):  # alice3
        return [stem.rstrip("0123456789") or stem for stem in stems]
    elif not any(first.isdigit() for first in firsts):  # alice_happy; in 01_alice, either part could be it.
        people = [re.sub(r"[-_. ]+[^-_. ]*$", "", stem) for stem in stems]
        if len(set(people)) == len(set(firsts)) or all(stem.count(".") == 1 for stem in stems):
            return people
    raise InputError(
        f"{name}: it is not clear which part of the file names is the person: {some(sorted(stems), 4)}. "
        f"{_BY_PATTERN}, such as '^([^_]+)_' for all before the first underscore."
    )
