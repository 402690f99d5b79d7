"""The one place that knows format 1, which version 0.1.0 wrote.

Each file is turned into today's format as it is read, and is rewritten only when a sweep would do so anyway.
So a kill cannot leave a workspace half migrated, and a read-only one opens.
"""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from facecore import format1
from facecore.arrays import Array
from facecore.evaluation.splits import split
from facecore.user_code import UNRECORDED
from tracking.store.configurations import encode

Content = dict[str, Any]
_MATHEMATICS_VERSION = 1
_HOLDOUT_SEED = 2**32


def upgrade(path: Path, content: Content) -> Content:
    """The content of a JSON file, or the header of a batch."""
    return _BY_FILE.get(path.name, _batch_header)(path, content)


def concluded(folder: Path, totals: Array, state: Array) -> bool:
    """Whether the summary, model and reports are format 1's, and were made from these trials."""
    with suppress(FileNotFoundError, ValueError, KeyError):
        summary = json.loads((folder / "summary.json").read_bytes())
        if summary["format"] == 1:
            manifest = json.loads((folder / "sweep.json").read_bytes())["content"]
            plan = (folder / "plan.json").read_bytes()
            about = f"{manifest['id']} {manifest['seeds']} {json.loads(plan)['content']['pruned']}".encode()
            digest = hashlib.sha256(about + plan + totals.astype(np.int32).tobytes() + state.tobytes())
            return bool(digest.hexdigest()[:16] == summary["content"]["digest"])
    return False


def _configurations(axes: Sequence[str], rows: Sequence[Sequence[Any]]) -> Content:
    return encode(format1.configuration(dict(zip(axes, row, strict=True))) for row in rows)


def _manifest(path: Path, content: Content) -> Content:
    share = content["protocol"]["holdout"]
    held_out = split(content["labels"], 1 - share, _HOLDOUT_SEED).test.tolist() if share else None
    return content | {"held_out": held_out, "split_digests": None, "mathematics": _MATHEMATICS_VERSION}


def _plan(path: Path, content: Content) -> Content:
    return content | {"configs": _configurations(content.pop("axes"), content["configs"])}


def _search(path: Path, content: Content) -> Content:
    configs = _configurations(content.pop("axes"), [config for *_, config in content["asked"] if config])
    asked = [(number, params, config is not None) for number, params, config in content["asked"]]
    outside = [name for name in content["identity"]["method"] if ":" in name]
    return content | {"asked": asked, "configs": configs, "code": dict.fromkeys(outside, UNRECORDED)}


def _summary(path: Path, content: Content) -> Content:
    del content["digest"]
    renamed = {"accuracy": "score", "accuracy_std": "score_std", "corrected_accuracy": "corrected"}
    renamed["simplest_accuracy"] = "simplest_score"
    extra = {"objective": "accuracy", "tried": content["compared"]}
    return {renamed.get(key, key): value for key, value in content.items()} | extra


def _batch_header(path: Path, content: Content) -> Content:
    """Its versions were kept in the manifest, which keeps them for this purpose."""
    configs = _configurations(content.pop("axes"), content["configs"])
    return content | {"configs": configs, "mathematics": _MATHEMATICS_VERSION, "versions": None}


_BY_FILE: dict[str, Callable[[Path, Content], Content]] = {
    "sweep.json": _manifest,
    "plan.json": _plan,
    "search.json": _search,
    "summary.json": _summary,
}
