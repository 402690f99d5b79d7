"""Commands that a reader can paste into a shell."""

import json
import re
import shlex
from pathlib import Path
from typing import Any

from tracking import DEFAULT_WORKSPACE
from tracking.analysis.results import Results
from tracking.text import value_text

_PLAIN_WORD = re.compile(r"(?!(?i:true|false)$)[^\W\d][\w.:/-]*")


def command(results: Results, verb: str, *words: str) -> str:
    """Such as "facesweep run NAME k=3". It names the workspace, unless that is the default one."""
    root = results.folder.workspace.root
    root = root.relative_to(Path.cwd()) if root.is_relative_to(Path.cwd()) else root
    where = [] if root == Path(DEFAULT_WORKSPACE) else ["--dir", str(root)]
    return shlex.join(["facesweep", verb, results.folder.name, *where, *words])


def override(axis: str, value: Any) -> str:
    """The argument that sets an axis to exactly this value, quoted for a shell."""
    if isinstance(value, str):
        text = value if _PLAIN_WORD.fullmatch(value) else json.dumps(value, ensure_ascii=False)
    else:
        text = f"[{value_text(value)}]" if isinstance(value, list) else value_text(value)
    return shlex.quote(f"{axis}={text}")
