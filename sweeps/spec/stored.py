"""Specs that facesweep wrote itself: a stored sweep's, and the spec.json of a logged one."""

import json
import unicodedata
from pathlib import Path
from typing import Any, NamedTuple

from facecore.errors import InputError
from facecore.user_code import UserCode
from facecore.user_code.sources import SourceFile
from sweeps.spec.schema import SECTIONS
from tracking.store.code import load_code
from tracking.store.comparison import ComparisonFolder, comparison_names
from tracking.store.manifest import Manifest, Plan
from tracking.store.repeating import SOURCE_FOLDER, repeatable_spec
from tracking.store.workspace import SweepFolder, Workspace


class StoredSpec(NamedTuple):
    """A spec as a user would write it, with where its code is found."""

    document: dict[str, Any]
    module_folders: list[Path]
    code: list[UserCode]  # snapshots of what has no file any more, or never had one


def stored_spec(workspace: Workspace, name: str) -> StoredSpec | None:
    """The latest spec of a sweep or a comparison, or None if there is none of this name.

    "sweeps/NAME" reaches a sweep whose bare name is also a preset's.
    """
    name = unicodedata.normalize("NFC", name).removeprefix("sweeps/")
    if name in comparison_names(workspace):
        comparison = ComparisonFolder(workspace, name)
        if not (document := comparison.record().spec):
            raise InputError(f"{name!r} is a study. Run it again with `facesweep study`.")
        if document["tracking"]["experiment"] == name:  # so that another --name gets its own
            document["tracking"]["experiment"] = None
        members = [_of_sweep(workspace.sweep(member)) for member in comparison.sweep_names()]
        folders = [folder for member in members for folder in member.module_folders]
        code = [piece for member in members[::-1] for piece in member.code]
        return StoredSpec(_as_written(document) | {"name": name}, folders, code)
    return _of_sweep(workspace.sweep(name)) if name in workspace.names() else None


def logged_spec(file: Path) -> StoredSpec:
    """A JSON spec. The user's code is in the folder that is logged beside it."""
    try:
        document = json.loads(file.read_bytes())
    except ValueError as error:
        raise InputError(f"{file} is not valid JSON: {error}. Give a logged spec.json, or a TOML file.") from None
    if not isinstance(document, dict):
        raise InputError(f"{file} holds no spec. Give a logged spec.json, or a TOML file.")
    source = file.parent / SOURCE_FOLDER
    snapshots = [UserCode.from_json(json.loads(path.read_bytes())) for path in source.glob("[0-9a-f]" * 16 + ".json")]
    return StoredSpec(_as_written(document), [source], snapshots)


def _of_sweep(folder: SweepFolder) -> StoredSpec:
    manifest = Manifest.open(folder.manifest)
    code = load_code(folder, Plan.open(folder.plan).configs, manifest.module_folders)
    lost = [piece for piece in code if piece.pickled or not all(map(_exists, piece.sources.values()))]
    return StoredSpec(_as_written(repeatable_spec(folder, manifest)), list(map(Path, manifest.module_folders)), lost)


def _exists(file: SourceFile) -> bool:
    return not file.text or Path(file.path).exists()


def _as_written(document: dict[str, Any]) -> dict[str, Any]:
    """A stored spec has every key, and some may not be given together."""
    written = dict(document)
    for section, model in SECTIONS.items():
        if isinstance(table := written.get(section), dict):
            defaults = model().model_dump()
            written[section] = {key: value for key, value in table.items() if defaults.get(key, ...) != value}
    return written
