"""Commands that a reader can paste into a shell."""

import json
import re
import shlex
from typing import Any

from tracking.analysis.results import Results
from tracking.text import value_text

PRESET_NAMES = {"demo", "auto", "baselines"}
_PLAIN_WORD = re.compile(r"(?!(?i:true|false)$)[^\W\d][\w.:/-]*")


def command(results: Results, verb: str, *words: str) -> str:
    """Such as "facesweep run NAME k=3". It names the workspace, unless that is the default one."""
    name = results.folder.name
    if verb == "run" and name in PRESET_NAMES:  # the bare name would run the preset, without this sweep's overrides
        name = f"sweeps/{name}"
    return results.folder.workspace.command(verb, name, *words)


def override(axis: str, value: Any) -> str:
    """The argument that sets an axis to exactly this value, quoted for a shell."""
    if isinstance(value, str):
        text = value if _PLAIN_WORD.fullmatch(value) else json.dumps(value, ensure_ascii=False)
    else:
        text = f"[{value_text(value)}]" if isinstance(value, list) else value_text(value)
    return shlex.quote(f"{axis}={text}")
