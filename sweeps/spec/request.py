"""A spec from a file, a preset or a dictionary, with the overrides applied."""

import copy
import json
import tomllib
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from facecore.axes import plain
from facecore.data.named import NAMED
from facecore.errors import InputError, nearest_name
from facecore.methods import Limits
from facecore.user_code import CodeFinder
from facecore.user_code.parameters import AnyValue
from sweeps.spec.overrides import parse_overrides
from sweeps.spec.presets import PRESETS, Preset
from sweeps.spec.ranges import parse_range
from sweeps.spec.schema import Spec, validate_spec
from sweeps.spec.space import Space, parse_space, stage_names
from sweeps.spec.stored import logged_spec, stored_spec
from tracking.store.workspace import Workspace, safe_name

Source = str | Path | Mapping[str, Any] | None
_OVERRIDES = "overrides"
LIST_KEYS = ("path", "splits", "train")
"""Of [data]. A list in any of them makes a comparison."""


@dataclass
class Request:
    """A checked spec, before the data is read. For a comparison, `spec` has the first value of each list."""

    spec: Spec
    origin: str  # the preset's name, or the file's
    file: Path | None
    preset: Preset | None
    axis_overrides: dict[str, Any]
    finder: CodeFinder
    tables: list[dict[str, Any]] = field(default_factory=list)  # the user's own [[space]] tables
    lists: dict[str, list[Any]] = field(default_factory=dict)  # by key of [data]

    def is_comparison(self, data: Any) -> bool:
        """Whether it has lists, or `data` is one."""
        return bool(self.lists) or isinstance(data, list)

    def stored_spaces(self) -> dict[str, Any]:
        """What a comparison's stored spec says of a preset, whose ranges differ from sweep to sweep."""
        if self.preset is None:
            return {}
        name = next(name for name, preset in PRESETS.items() if preset is self.preset)
        stored = {"preset": name, "space": self.tables, _OVERRIDES: self.axis_overrides}
        return json.loads(json.dumps(stored, default=lambda values: [*map(plain, values)]))  # type: ignore[no-any-return]

    def values(self, key: str) -> list[Any]:
        """Every value of one of `LIST_KEYS`."""
        return self.lists.get(key) or [getattr(self.spec.data, key)]

    def member(self, **values: Any) -> "Request":
        """One sweep of a comparison, with these values of `LIST_KEYS`."""
        spec = self.spec.model_copy(deep=True)
        for key, value in values.items():
            if value != getattr(spec.data, key):
                setattr(spec.data, key, value)
        return replace(self, spec=spec, lists={})

    def spaces(self, limits: Limits | None = None, has_images: bool = True) -> list[Space]:
        """A preset's spaces need the data's limits; without them only its overrides are checked."""
        tables = [*(self.preset.spaces(limits, has_images) if self.preset and limits else ()), *self.tables] or [{}]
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


def read_request(
    source: Source,
    overrides: Iterable[str] = (),
    workspace: Workspace | None = None,
    before_import: Callable[[Collection[str]], object] | None = None,
) -> Request:
    """Read and check a spec. A module of the user's is looked for beside its file, then in the working folder.

    A name that is neither a file's nor a preset's is looked for among the sweeps of the `workspace`.
    `before_import` is the `CodeFinder`'s, unless the spec says where the code runs.
    """
    parsed = parse_overrides(overrides)
    if source is None:
        # Whoever names axes without a spec means those axes, not the demo's besides.
        source = {} if any(key.startswith("space.") and key != "space.split_seed" for key in parsed) else "demo"
        source = parsed.get("preset", source)
    preset, file, origin, stored = None, None, "sweep", None
    if isinstance(source, Mapping):
        document = {key: value if key == "space" else _plain(value) for key, value in source.items()}
    elif source in PRESETS and not Path(source).is_file():
        preset, origin = PRESETS[str(source)], str(source)
        document = copy.deepcopy(preset.sections)
    elif workspace and not Path(source).is_file() and (stored := stored_spec(workspace, str(source))):
        document = stored.document
    else:
        file = Path(source).expanduser()
        stored = logged_spec(file) if file.suffix.lower() == ".json" and file.is_file() else None
        document, origin = stored.document if stored else _read_file(file, workspace), file.stem
    axis_overrides = document.pop(_OVERRIDES, {}) if stored else {}
    if stored and not document.get("space"):
        document.pop("space", None)
    was_list = {key for key in LIST_KEYS if isinstance(_data_of(document).get(key), list)}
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
        if (named := document.pop("preset", None)) is not None:
            preset = _find_preset(named)
        lists = _lists(document, was_list)
        spec = validate_spec(_with_data(document, {key: values[0] for key, values in lists.items()}))
    except InputError as error:
        raise _in_file(file, error) from None
    tables = spec.space if "space" in document or not preset else []
    folders = [*(stored.module_folders if stored else ()), *([file.parent] if file else []), Path()]
    finder = CodeFinder(folders, stored.code if stored else (), before_import if spec.run.workers is None else None)
    request = Request(spec, origin, file, preset, axis_overrides, finder, tables, lists)
    request.tables = [stage_names(table, finder) for table in tables]
    request.spaces()  # a slip in the space should not wait for the data to load
    return request


def _find_preset(name: Any) -> Preset:
    if not isinstance(name, str) or name not in PRESETS:
        raise InputError(f"preset = {name!r} is not known. {nearest_name(name, PRESETS)}")
    return PRESETS[name]


def _data_of(document: Mapping[str, Any]) -> dict[str, Any]:
    return data if isinstance(data := document.get("data"), dict) else {}


def _with_data(document: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    return document | {"data": _data_of(document) | values} if values else document


def _lists(document: dict[str, Any], was_list: set[str]) -> dict[str, list[Any]]:
    """The checked values of each list. One that an override has cut to a single value is still a list."""
    lists = {}
    for key, given in _data_of(document).items():
        is_range = key == "train" and isinstance(given, Mapping)
        if key in LIST_KEYS and (key in was_list or is_range or isinstance(given, list | tuple | range)):
            lists[key] = [value for item in _items(given) for value in _spread(key, item)]
            if not lists[key]:
                raise InputError(f"data.{key} is an empty list. Give at least one value.")
    first = {key: values[0] for key, values in lists.items()}
    for key, values in lists.items():
        checked = (getattr(validate_spec(_with_data(document, first | {key: value})).data, key) for value in values)
        lists[key] = list(dict.fromkeys(checked))
    if len(lists.get("path", ())) > 1 and "test_path" in _data_of(document):
        raise InputError("data.test_path belongs to one data set, and data.path lists several. Run them one by one.")
    return lists


def _items(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple | range) else [given]


def _spread(key: str, item: Any) -> list[Any]:
    if key == "train" and isinstance(item, Mapping):
        return parse_range("data.train", item, AnyValue()).values()
    return [str(item) if isinstance(item, Path) else plain(item)]


def _plain(section: Any) -> Any:
    """From Python, paths may be Path objects, and None means unset."""
    if not isinstance(section, Mapping):
        return section
    return {
        key: str(value) if isinstance(value, Path) else value for key, value in section.items() if value is not None
    }


def _read_file(file: Path, workspace: Workspace | None) -> dict[str, Any]:
    if not file.is_file():
        known = [*PRESETS, *(workspace.names() if workspace else ())]
        advice = (
            "" if file.suffix else f" It is not a preset or a stored sweep either. {nearest_name(file.name, known)}"
        )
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
        if isinstance(data, dict) and key in data:
            data[key] = _beside(file, data[key])
    return document


def _beside(file: Path, path: Any) -> Any:
    if not isinstance(path, str):
        return [_beside(file, item) for item in path] if isinstance(path, list) else path
    beside = file.parent / Path(path).expanduser()
    return path if path in NAMED and not beside.exists() else str(beside)


def _in_file(file: Path | None, error: InputError) -> InputError:
    return InputError(f"{file}: {error}") if file else error
