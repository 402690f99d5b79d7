"""From a spec with lists to its sweeps, each checked before any runs."""

import os
import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from facecore.data import Dataset
from facecore.errors import InputError
from sweeps.console import Console
from sweeps.phases.preparation import Sweep, prepare_loaded, read_data
from sweeps.search.grid import CannotExistError, count_points
from sweeps.spec.request import Request
from sweeps.spec.schema import Data
from tracking.store.comparison import ComparisonFolder, Member, Record
from tracking.store.files import DamagedError
from tracking.store.repeating import source_path
from tracking.store.workspace import Workspace, safe_name
from tracking.store.writer import continue_from_stored

_LONGEST_NAME = 80


class Plan:
    """A comparison's members, and the sweeps of those that can exist. They share one MLflow experiment."""

    def __init__(self, folder: ComparisonFolder, console: Console) -> None:
        self.folder = ComparisonFolder(folder.workspace, folder.workspace.sweep(folder.name).name)  # a valid name
        self._console = console
        self.members: list[Member] = []
        self.sweeps: list[Sweep] = []
        self.paths: dict[str, list[str | None]] = {}  # as `data.path`, where the caller gave the data beside the spec
        self._refusal = ""

    def add(self, part: str, request: Request, faces: Dataset, data: str) -> Member:
        """Prepare the sweep NAME-`part`. `data` names its data set in the table."""
        spec, folder = request.spec, self.folder.workspace.sweep(self.sweep_name(part))
        spec.tracking.experiment = spec.tracking.experiment or self.folder.name
        reason = ""
        try:
            self.sweeps.append(prepare_loaded(request, faces, folder, self._console))
            self.sweeps[-1].is_compared = True
        except CannotExistError as error:
            self._refusal = self._refusal or str(error)
            # A table is for publication, so it gives the cause without the remedy, and names nobody.
            reason = re.sub(r"(?<= people) \(.*\)(?=:)", "", error.reason).partition(". ")[0].rstrip(".") + "."
        self.members.append(Member(folder.name, data, _training_size(spec.data), reason))
        return self.members[-1]

    def sweep_name(self, part: str) -> str:
        """It depends on no other member, so that a widened comparison finds its sweeps again."""
        name = f"{self.folder.name}-{part}"
        return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 9]}-{zlib.crc32(name.encode()):08x}"

    def check(self) -> None:
        """Refuse a comparison in which nothing can exist."""
        if not self.sweeps:
            raise InputError(f"No sweep of {self.folder.name!r} can exist: {self._refusal or self.members[0].reason}")

    def save(self, spec: dict[str, Any], with_dashes: bool = True) -> None:
        """Record the members, unless a name stands for another sweep."""
        for sweep in self.sweeps:
            continue_from_stored(sweep.folder, sweep.manifest())
        earlier: list[str] = []
        with suppress(DamagedError):
            earlier = self.folder.sweep_names()
        members = [member for member in self.members if with_dashes or not member.reason]
        names = {member.sweep for member in members}
        self.folder.save(Record(members, [name for name in earlier if name not in names], spec))


def plan_comparison(request: Request, data: Any, name: str | None, workspace: Workspace, console: Console) -> Plan:
    """A sweep for each combination of the lists. `data`, one source or a list of them, replaces the spec's paths."""
    plan = Plan(ComparisonFolder(workspace, request.name(None) if name is None else name), console)
    if request.spec.search.sampler == "grid":
        count_points(request.spaces())
    sources = request.values("path") if data is None else data if isinstance(data, list) else [data]
    sources = list({_identity(source): source for source in sources}.values())
    if not sources:
        raise InputError("data is an empty list. Give at least one data set.")
    all_splits = request.values("splits")
    split_names = _short_names([str(splits) for splits in all_splits])
    loaded = [[_read(request, source, splits, len(sources), console) for splits in all_splits] for source in sources]
    for of_splits in zip(*loaded, strict=True):
        if all(error for _, error in of_splits):  # then the fault is in the splits, and not in the pairing
            raise InputError(of_splits[0][1])
    paths = [_path_or_name(source, outcomes[0][0], workspace) for source, outcomes in zip(sources, loaded, strict=True)]
    if data is not None:
        plan.paths = {"path": []}
    for source, path, short, outcomes in zip(sources, paths, _short_names(paths), loaded, strict=True):
        if data is not None:
            plan.paths["path"].append(source_path(source, outcomes[0][0], workspace))
        for splits, split_name, (faces, error) in zip(all_splits, split_names, outcomes, strict=True):
            title = Path(path).name if short == Path(path).stem else short
            for train in request.values("train"):
                member = request.member(path=source_path(source, faces, workspace), splits=splits, train=train)
                if "report" not in member.spec.run.model_fields_set:
                    member.spec.run.report = (
                        False  # drawing would take longer than the trials, so it waits to be asked for
                    )
                part = f"{safe_name(short)}-{safe_name(split_name) if splits else _split_name(member.spec.data, faces)}"
                if any(other.sweep == plan.sweep_name(part) for other in plan.members):
                    raise InputError(f"Two sweeps would be called {plan.sweep_name(part)!r}. Rename one's files.")
                if error:
                    plan.members.append(Member(plan.sweep_name(part), title, split_name, error))
                else:
                    plan.add(part, member, faces, title)
    plan.check()
    return plan


def _read(request: Request, source: Any, splits: str | None, sources: int, console: Console) -> tuple[Dataset, str]:
    """The data; or where published splits belong to another of the data sets, the data without them, and why."""
    options = request.spec.data.model_copy(update={"splits": splits})
    try:
        return read_data(options, source, console), ""
    except InputError as error:
        if splits is None or sources == 1:
            raise
        return read_data(options.model_copy(update={"splits": None}), source, console), str(error)


def _path_or_name(source: Any, faces: Dataset, workspace: Workspace) -> str:
    """Data from memory goes by its name, also when a stored comparison reads the workspace's copy."""
    is_file = isinstance(source, str | Path) and Path(source) != workspace.dataset(faces.fingerprint)
    return str(source) if is_file else faces.name


def _identity(source: Any) -> object:
    return os.path.normpath(source) if isinstance(source, str | Path) else id(source)


def _short_names(paths: Sequence[str]) -> list[str]:
    """Each path's last part without its file type; where that is not enough, with more of the path, or numbered."""
    parts = [[part for part in Path(path).absolute().parts if "*" not in part] for path in paths]
    forms = [[Path(some[-1]).stem, *("-".join(some[-count:]) for count in range(1, len(some)))] for some in parts]
    names = []
    for place, candidates in enumerate(forms):
        taken = {form for other, some in enumerate(forms) if other != place for form in some}
        names.append(next((form for form in candidates if form not in taken), f"{candidates[0]}-{place + 1}"))
    return names


def _split_name(options: Data, faces: Dataset) -> str:
    if faces.is_test is not None and "train" not in options.model_fields_set:
        return "fixed"
    return f"train{options.train}" if options.folds is None else f"folds-{options.folds}"


def _training_size(options: Data) -> float | str:
    if options.splits is not None:
        return Path(options.splits).name
    if options.folds is None:
        return options.train
    return "leave-one-out" if options.folds == "loo" else f"{options.folds}-fold"
