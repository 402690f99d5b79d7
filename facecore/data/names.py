"""What the name of a file, a folder, a column or a variable says of its content."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from facecore.arrays import Array
from facecore.data.dataset import TEST, TRAIN, UNUSED
from facecore.errors import InputError

VALIDATION = 3
LABEL_NAME = re.compile(
    r"(label|lbl|person|subject|identity|identities|class|target|individual|name|who|gnd|y)(s|es)?[ _-]?(id|name)?s?",
    re.IGNORECASE,
)
_SPLIT_NAME = re.compile(r"split|partition|fold|usage|phase|(?<![a-z])(sub|data)?set$|train.*test", re.IGNORECASE)
_AFFIX = r"([xyl]|is|fea|gnd|data(?:set|base)?|db|set|images?|imgs?|faces?|labels?|idx|ind(?:ex|ices)?|list|)"
_SUBSET_WORD = re.compile(
    _AFFIX
    + r"(?:(train(?:ing|val)?|trn?|gal(?:lery)?|enroll?(?:ment|ed)?)|(test(?:ing)?|tst?|te|probes?|quer(?:y|ies))"
    r"|(val(?:id(?:ation)?)?|dev|eval(?:uation)?))" + _AFFIX,
    re.IGNORECASE,
)
_MASK_WORDS = re.compile(r"(is|in|for|idx|ind|index|indices|mask|flag|set|split|sample|rows|[-_ ])*", re.IGNORECASE)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


@lru_cache(maxsize=4096)
def subset_of(name: str) -> int:
    """TRAIN for X_trn, TrainDatabase or gallery; likewise TEST and VALIDATION; else UNUSED."""
    matches = filter(None, map(_SUBSET_WORD.fullmatch, _WORD.findall(name)))
    found = {TRAIN if match[2] else TEST if match[3] else VALIDATION for match in matches}
    return found.pop() if len(found) == 1 else UNUSED


def subsets_of(names: Sequence[str]) -> Array | None:
    """The subset of each name, if they speak of a split. Without a test set, the validation set is that."""
    subsets = np.array([subset_of(name) for name in names])
    if 2 * np.count_nonzero(subsets) <= len(subsets):  # Such as Val and Gal among many people.
        return None
    subsets[subsets == VALIDATION] = UNUSED if TEST in subsets else TEST
    return subsets if TRAIN in subsets and TEST in subsets else None


def without_subset(name: str) -> str:
    """What Y_train and Y_test have in common."""
    bare = _WORD.sub(lambda word: m[1] + m[5] if (m := _SUBSET_WORD.fullmatch(word[0])) else word[0], name)
    return re.sub(r"([-_. ])[-_. ]+", r"\1", bare).strip("-_. ")


def is_label_name(key: str) -> bool:
    """Such as label, subject_id, Y_train or set.gnd."""
    return bool(LABEL_NAME.fullmatch(without_subset(re.split("[.:]", key)[-1])))


def is_mask_name(key: str) -> bool:
    """Whether the name says only which subset it selects, as isTest and train_idx do, and Val_Kilmer does not."""
    return bool(subset_of(key) and _MASK_WORDS.fullmatch(without_subset(re.split("[.:]", key)[-1])))


def is_split_name(key: str) -> bool:
    """Such as isTest or partition."""
    return bool(subset_of(key) == TEST or is_mask_name(key) or _SPLIT_NAME.search(key))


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


def extract(paths: Sequence[str], pattern: str, option: str = "label_pattern") -> Array:
    """The text of the pattern's group in each path: the one called person, or else the first. Empty without a match."""
    matches, compiled = search(paths, pattern, option), re.compile(pattern)
    group = compiled.groupindex.get("person", min(compiled.groups, 1))
    return np.array([(match and match[group]) or "" for match in matches], dtype=str)
