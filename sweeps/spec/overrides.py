"""key=value arguments."""

import os
import re
import tomllib
from collections.abc import Iterable
from typing import Any

from facecore.errors import InputError
from sweeps.spec.schema import DOTTED_KEYS

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_RANGE = re.compile(rf"({_NUMBER}):({_NUMBER})(?::({_NUMBER}))?(:log)?")
_DATA_TEXT = "path test_path x y test_x test_y test_where label_pattern train_pattern test_pattern group splits"
_TEXT_KEYS = {"name", "preset", "space.label", "tracking.experiment", *(f"data.{key}" for key in _DATA_TEXT.split())}


def parse_overrides(arguments: Iterable[str]) -> dict[str, Any]:
    """By dotted key. A key without a dot is an axis, unless it is the name or the training share."""
    overrides = {}
    for argument in arguments:
        key, _, text = (part.strip() for part in argument.partition("="))
        if not key or not text:
            raise InputError(f"{argument!r} is not an override. Write key=value, such as k=1,3,5 or m_pca=50:100:10.")
        if "." not in key and key not in ("name", "preset"):
            key = f"data.{key}" if key == "train" else f"space.{key}"
        is_axis = key.startswith("space.")
        if key in ("data.path", "data.splits") and "," in text and not os.path.exists(os.path.expanduser(text)):  # noqa: PTH110, PTH111
            overrides[key] = _paths(text)
        elif key in _TEXT_KEYS:
            overrides[key] = re.sub(r"^'(.+)'$", r"\1", text)  # as messages print it, where no shell took the quotes
        else:
            overrides[key] = _value(text, is_axis or key == "data.train" or key not in DOTTED_KEYS)
    return overrides


def _paths(text: str) -> Any:
    if text[0] in "[\"'":
        return _value(text, False)
    return [part.strip() for part in text.split(",") if part.strip()]


def _value(text: str, ranges: bool) -> Any:
    if ranges and (found := _RANGE.fullmatch(text)):
        low, high, third, log = found.groups()
        extra = {} if third is None else {"count" if log else "step": _value(third, False)}
        return {"min": _value(low, False), "max": _value(high, False), "log": bool(log)} | extra
    if "," in text and text[0] not in "[{\"'":
        return [_value(part.strip(), ranges) for part in text.split(",") if part.strip()]
    if re.fullmatch(_NUMBER, text):
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    words = {"true": True, "false": False}
    if text.lower() in words:
        return words[text.lower()]
    try:
        return tomllib.loads(f"value = {text}")["value"] if text[:1] in "[{\"'" else text
    except tomllib.TOMLDecodeError:
        return text
