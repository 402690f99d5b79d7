"""A spec from a file, a preset or a dictionary, with the overrides applied."""

import copy
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from facecore.data.named import NAMED
from facecore.errors import InputError, nearest_name
from facecore.methods import Limits
from facecore.user_code import CodeFinder
from sweeps.spec.overrides import parse_overrides
from sweeps.spec.presets import PRESETS, Preset
from sweeps.spec.schema import Spec, validate_spec
from sweeps.spec.space import Space, parse_space, stage_names
from tracking.store.workspace import safe_name

Source = str | Path | Mapping[str, Any] | None


@dataclass
class Request:
    """A checked spec, before the data is read."""

    spec: Spec
    origin: str  # the preset's name, or the file's
    file: Path | None
    preset: Preset | None
    axis_overrides: dict[str, Any]
    finder: CodeFinder

    def spaces(self, limits: Limits | None = None, has_images: bool = True) -> list[Space]:
        """A preset's spaces need the data's limits; without them only its overrides are checked."""
        tables = self.preset.spaces(limits, has_images) if self.preset and limits else self.spec.space
        try:
            spaces = [
                parse_space(stage_names(table, self.finder), self.finder, self.axis_overrides) for table in tables
            ]
        except InputError as error:
            raise _in_file(self.file, error) from None
        if limits or not self.preset:
            self.spec.space = [space.table for space in spaces]
        return spaces

    def name(self, data_name: str | None) -> str:
        """Without a spec file the data is part of the name, so that a second data set does not collide."""
        if self.spec.name is not None:
            return self.spec.name
        return safe_name(f"{self.origin}-{Path(data_name).stem}" if data_name and not self.file else self.origin)


def read_request(source: Source, overrides: Iterable[str] = ()) -> Request:
    """Read and check a spec. A module of the user's is looked for beside its file, then in the working folder."""
    parsed = parse_overrides(overrides)
    if source is None:
        # Whoever names axes without a spec means those axes, not the demo's besides.
        source = {} if any(key.startswith("space.") and key != "space.split_seed" for key in parsed) else "demo"
    preset, file, origin = None, None, "sweep"
    if isinstance(source, Mapping):
        document = {key: value if key == "space" else _plain(value) for key, value in source.items()}
    elif source in PRESETS and not Path(source).is_file():
        preset, origin = PRESETS[str(source)], str(source)
        document = copy.deepcopy(preset.sections)
    else:
        file = Path(source).expanduser()
        document, origin = _read_file(file), file.stem
    axis_overrides = {}
    if file and not document and not parsed:
        raise InputError(f"{file} is empty. Write a [space] table in it, or run a preset such as `facesweep run auto`.")
    for key, value in parsed.items():
        section, _, name = key.partition(".")
        if section == "space":
            axis_overrides[name] = value
        elif not name:
            document[key] = value
        elif isinstance(table := document.setdefault(section, {}), dict):
            table[name] = value
    for chosen, other in (("folds", "train"), ("train", "folds")):
        if f"data.{chosen}" in parsed and f"data.{other}" not in parsed and isinstance(document["data"], dict):
            document["data"].pop(other, None)
    try:
        spec = validate_spec(document)
    except InputError as error:
        raise _in_file(file, error) from None
    request = Request(
        spec, origin, file, preset, axis_overrides, CodeFinder([*([file.parent] if file else []), Path()])
    )
    request.spaces()  # a slip in the space should not wait for the data to load
    return request


def _plain(section: Any) -> Any:
    """From Python, paths may be Path objects, and None means unset."""
    if not isinstance(section, Mapping):
        return section
    return {
        key: str(value) if isinstance(value, Path) else value for key, value in section.items() if value is not None
    }


def _read_file(file: Path) -> dict[str, Any]:
    if not file.is_file():
        advice = "" if file.suffix else f" It is no preset either. {nearest_name(file.name, PRESETS)}"
        raise InputError(
            f"There is no spec file {file}.{advice}" + (" Give data with --data." if file.is_dir() else "")
        )
    try:
        document = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text. Save the spec as UTF-8; give data with --data.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{file} is not valid TOML: {error}. Text needs quotes, and a Windows path 'single' quotes."
        ) from None
    data = document.get("data")
    for key in ("path", "test_path", "splits"):
        if isinstance(data, dict) and isinstance(data.get(key), str):
            beside = file.parent / Path(data[key]).expanduser()
            data[key] = data[key] if data[key] in NAMED and not beside.exists() else str(beside)
    return document


def _in_file(file: Path | None, error: InputError) -> InputError:
    return InputError(f"{file}: {error}") if file else error
