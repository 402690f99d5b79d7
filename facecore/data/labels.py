"""People's labels: one spelling, one type and one order, whatever the file they came from."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from facecore.arrays import Array
from facecore.data.messages import some
from facecore.errors import InputError

_WHOLE_NUMBER = re.compile(r"(0|-?[1-9][0-9]{0,17})(\.0+)?")
_GAP = re.compile(r"|nan|<na>|n/?a|null|none|[-?]|#.+", re.IGNORECASE)


@cache
def natural_order() -> Callable[[str], Any]:
    """A sort key that puts s2 before s10, and depends on no locale or file system."""
    from natsort import natsort_keygen, ns

    key = natsort_keygen(alg=ns.IGNORECASE)
    return lambda text: (key(text), text)


def clean_labels(labels: Array, sources: Array, name: str) -> Array:
    """int64 where every label is a plain whole number ("007" is not), else text."""
    if labels.dtype.kind in "biu":
        return labels.astype(np.int64)
    texts = as_text(labels).tolist()
    numbers = {text: int(match[1]) for text in set(texts) if (match := _WHOLE_NUMBER.fullmatch(text))}
    words = set(texts) - numbers.keys()
    # Among names, "NA" is a name; among numbers, it is a gap.
    gaps = words if numbers and all(map(_GAP.fullmatch, words)) else words & {"", "<NA>"}
    if gaps:
        blank = [source for source, text in zip(sources, texts, strict=True) if text in gaps]
        raise InputError(f"{name}: there is no label for {some(blank)}. Name the person, or remove the image.")
    if len(set(numbers.values())) == len(set(texts)):
        return np.array([numbers[text] for text in texts], dtype=np.int64)
    return np.array(texts, dtype=str)


def grouping(labels: Array) -> bytes:
    """Equal for labellings that differ only in what they call the people."""
    _, first, codes = np.unique(labels.astype(str), return_index=True, return_inverse=True)
    return first[codes].tobytes()


def could_be_people(labels: Array, is_test: Array | None = None) -> bool:
    """Not a constant, a running number, a list of file names, or the split."""
    return 1 < len(set(labels.tolist())) < 0.9 * len(labels) and (
        is_test is None or grouping(labels) != grouping(is_test)
    )


def is_label_column(numbers: Array) -> bool:
    """Whether a column among the features looks like labels: whole numbers, each of which recurs."""
    counts = np.unique(numbers, return_counts=True)[1]
    return len(counts) > 1 and counts.min() > 1 and bool(np.isfinite(numbers).all()) and not (numbers % 1).any()


def as_text(values: Array) -> Array:
    """Each value as it would be written: 3.0 is "3", True is "1", and a missing one is empty."""
    return np.array([_text(value) for value in values.tolist()], dtype=str)


def _text(label: object) -> str:
    if isinstance(label, bool):
        return str(int(label))
    if isinstance(label, float | np.floating):
        return str(int(label)) if label.is_integer() else str(label) if np.isfinite(label) else ""
    if isinstance(label, bytes):
        label = label.decode(errors="backslashreplace")
    # macOS spells accents with separate marks; MATLAB pads the rows of a char matrix.
    return "" if label is None else unicodedata.normalize("NFC", str(label)).replace("\xa0", " ").strip()
