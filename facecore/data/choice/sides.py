"""Fixed splits: the words for training and test sets, and the images that each set holds."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from facecore.arrays import Array
from facecore.data.dataset import TEST, TRAIN, UNUSED, Dataset
from facecore.data.messages import some
from facecore.data.options import Options
from facecore.errors import InputError
from facecore.text import counted

VALIDATION = 3
_AFFIX = r"([xyl]|is|fea|gnd|data(?:set|base)?|db|set|images?|imgs?|faces?|labels?|idx|ind(?:ex|ices)?|list|)"
_WORD = re.compile(
    _AFFIX
    + r"(?:(train(?:ing|val)?|trn?|gal(?:lery)?|enroll?(?:ment|ed)?)|(test(?:ing)?|tst?|te|probes?|quer(?:y|ies))"
    r"|(val(?:id(?:ation)?)?|dev|eval(?:uation)?))" + _AFFIX,
    re.IGNORECASE,
)
_MARKER = re.compile(r"(is|in|for|idx|ind|index|indices|mask|flag|set|split|sample|rows|[-_ ])*", re.IGNORECASE)
_TOKEN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


@lru_cache(maxsize=4096)
def side(name: str) -> int:
    """TRAIN for X_trn, TrainDatabase or gallery; likewise TEST and VALIDATION; else UNUSED."""
    matches = filter(None, map(_WORD.fullmatch, _TOKEN.findall(name)))
    found = {TRAIN if match[2] else TEST if match[3] else VALIDATION for match in matches}
    return found.pop() if len(found) == 1 else UNUSED


def without_side(name: str) -> str:
    """What Y_train and Y_test have in common."""
    bare = _TOKEN.sub(lambda token: word[1] + word[5] if (word := _WORD.fullmatch(token[0])) else token[0], name)
    return re.sub(r"([-_. ])[-_. ]+", r"\1", bare).strip("-_. ")


def is_marker(name: str) -> bool:
    """Whether the name says only which side it marks, as isTest and train_idx do, and Val_Kilmer does not."""
    return bool(side(name) and _MARKER.fullmatch(without_side(re.split("[.:]", name)[-1])))


def sides_named(names: Sequence[str]) -> Array | None:
    """The side of each name, if they speak of a split. Without a test set, the validation set is that."""
    sides = np.array([side(name) for name in names])
    if 2 * np.count_nonzero(sides) <= len(sides):  # Such as Val and Gal among many people.
        return None
    sides[sides == VALIDATION] = UNUSED if TEST in sides else TEST
    return sides if TRAIN in sides and TEST in sides else None


def sides_of_files(paths: Sequence[str], options: Options) -> tuple[Array, str] | None:
    """Each file's side and where that was found: in the user's patterns, in folders, or in the files' names."""
    if options.train_pattern or options.test_pattern:
        train, test = (_matching(paths, options, key) for key in ("train_pattern", "test_pattern"))
        train, test = train if options.train_pattern else ~test, test if options.test_pattern else ~train
        if (both := train & test).any():
            raise InputError(f"data.train_pattern and data.test_pattern both match {some(np.array(paths)[both])}.")
        if not train.any() or not test.any():
            raise InputError("The pattern matches every file, which leaves nothing to split off. Narrow it.")
        return train * TRAIN + test * TEST, "data.test_pattern" if options.test_pattern else "data.train_pattern"
    if options.states_split:
        return None
    parts = [path.split("/") for path in paths]
    for depth in range(max(map(len, parts)) - 1):
        if (sides := sides_named([names[depth] if names[depth + 1 :] else "" for names in parts])) is not None:
            return sides, "the folder names"
    sides = sides_named([names[-1] for names in parts])
    return None if sides is None else (sides, "the file names")


def search(paths: Sequence[str], pattern: str, option: str) -> list[re.Match[str] | None]:
    """In each file's name; in its path if the pattern holds a slash or matches no name."""
    try:
        find = re.compile(pattern).search
    except re.error as error:
        raise InputError(
            f"data.{option} '{pattern}' is not a regular expression: {error}. Write .* where a glob has *."
        ) from None
    in_names = [] if "/" in pattern else [find(path.rpartition("/")[2]) for path in paths]
    return in_names if any(in_names) else [find(path) for path in paths]


def with_sides(data: Dataset, sides: Array, origin: str) -> Dataset:
    """The data with this fixed split, less the images that are on neither side."""
    data = replace(data, is_test=sides == TEST)
    data = data.noting(f"Split from {origin}: {(sides == TRAIN).sum():,} to train, {(sides == TEST).sum():,} to test.")
    if not len(unused := data.sources[sides == UNUSED]):
        return data
    passed = f"Skipped {counted(len(unused), 'image')} in neither the training nor the test set: {some(unused)}."
    return data.subset(sides != UNUSED).warning(passed)


def _matching(paths: Sequence[str], options: Options, key: str) -> Array:
    if (pattern := getattr(options, key)) is None:
        return np.zeros(len(paths), bool)
    if not any(matches := search(paths, pattern, key)):
        raise InputError(f"data.{key} '{pattern}' matches none of {some(paths, 3)}. Correct it.")
    return np.array([match is not None for match in matches])
