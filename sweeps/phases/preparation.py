"""From a request to a checked sweep, before anything is written."""

import hashlib
import json
import platform
import shutil
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.metadata import version
from typing import Any

import numpy as np

from facecore.arrays import Integers
from facecore.configuration import Configuration
from facecore.data import Dataset, load_dataset
from facecore.data.limits import require_memory
from facecore.errors import InputError
from facecore.evaluation.protocol import SplitProtocol
from facecore.features import PIXELS, FeatureKey
from facecore.pipeline import MATHEMATICS_VERSION
from facecore.text import counted
from facecore.user_code import UserCode
from facecore.user_code.finder import distributions
from facecore.user_code.sources import OUR_PACKAGES
from sweeps.console import Console
from sweeps.execution.sweep_data import SweepData
from sweeps.search.grid import CannotExistError, count_points, expand_grid
from sweeps.search.loop import budget_of
from sweeps.spec.presets import PRESETS
from sweeps.spec.request import Request
from sweeps.spec.schema import Data, Spec
from sweeps.spec.space import DEFAULT_SEEDS, Space
from tracking.store.features import MAX_BYTES, FeatureCache
from tracking.store.files import DamagedError
from tracking.store.labels import Label
from tracking.store.manifest import Manifest, split_digest
from tracking.store.repeating import source_path
from tracking.store.workspace import SweepFolder, Workspace

MOST_SEEDS = 10_000
_FEWER = "Use fewer configurations or seeds, or search with search.sampler=tpe."
_LIBRARIES = ("facesweep", "numpy", "scipy", "scikit-learn", "ray", "mlflow", "optuna")
_version = cache(version)  # each sweep of a comparison asks


@dataclass
class Sweep:
    """A request with its data read and its grid expanded."""

    spec: Spec
    folder: SweepFolder
    sweep_data: SweepData
    spaces: list[Space]
    seeds: list[int]
    configs: list[Configuration]  # of a grid
    left_out: Counter[str]
    module_folders: list[str]
    labels: dict[str, Label] = field(default_factory=dict)  # of a grid
    is_compared: bool = False  # whether every label needs its best setting, however far behind it is

    @property
    def is_search(self) -> bool:
        """Whether a sampler chooses the configurations, rather than a grid."""
        return self.spec.search.sampler != "grid"

    @property
    def races(self) -> bool:
        """A Pareto front needs the cheap configurations too, however far behind they are."""
        return self.spec.search.race and self.spec.search.minimize is None and len(self.seeds) > 1

    @property
    def size(self) -> int | None:
        """In configurations; unknown for a search that is bounded by time alone."""
        return budget_of(self.spec.search) if self.is_search else len(self.configs)

    @property
    def code(self) -> list[UserCode]:
        """Every piece of the user's code that the spaces name."""
        return list({piece.name: piece for space in self.spaces for piece in space.code}.values())

    @cached_property
    def versions(self) -> dict[str, str]:
        """Of Python, our libraries, and the packages that the user's code imports."""
        known = {"python": platform.python_version()} | {name: _version(name) for name in _LIBRARIES}
        theirs = {package for piece in self.code for package in piece.packages}
        return known | distributions(theirs - {"sklearn", *_LIBRARIES, *OUR_PACKAGES})

    def features(self) -> set[FeatureKey]:
        """Of a grid; for a search, each feature function with its defaults."""
        if not self.is_search:
            return set(map(FeatureKey.of, self.configs))
        pipelines = self.spaces[0].pipelines.values() if self.sweep_data.faces.image_shape else ()
        return {pipeline.feature_key({}) for pipeline in pipelines} or {PIXELS}

    def describe(self) -> list[str]:
        """Lines on the data, the size of the sweep, and what is left out."""
        faces, seeds = self.sweep_data.faces, counted(len(self.seeds), "seed")
        form = "{}×{}".format(*faces.image_shape) if faces.image_shape else f"{faces.values.shape[1]:,} values"
        lines = [
            f"{self.folder.name}: {faces.name}, {len(faces.y):,} images of {len(faces.people):,} people, {form}; "
            f"{self.sweep_data.protocol.describe()}",
            *(f"  {note}" for note in faces.notes),
        ]
        if self.size is None:
            lines.append(f"{self.spec.search.seconds:g} s of search by {self.spec.search.sampler}, on {seeds}")
        else:
            total = counted(self.size * len(self.seeds), "trial") + ", minus those that the race drops" * self.races
            lines.append(f"{counted(self.size, 'configuration')} ({self.spec.search.sampler}) × {seeds} = {total}")
        lines += [f"Left out {counted(count, 'configuration')}: {rule}" for rule, count in self.left_out.items()]
        ignored = dict.fromkeys(axis for space in self.spaces for axis in space.ignored())
        return lines + ([f"No method or feature in this spec uses {', '.join(ignored)}"] if ignored else [])

    @property
    def trial_bytes(self) -> int:
        """Of one trial's predictions, and of what it keeps of its scores."""
        people, tests = len(self.sweep_data.faces.people), self.sweep_data.test_images
        scores = 4 + 2 * (people * tests >= 2**16) + 2 * bool(self.spec.data.strangers)
        return tests * (1 + (people > 255) + scores * bool(self.sweep_data.scoring))

    def disk_bytes(self, tracked: bool) -> tuple[int, int]:
        """Roughly what the store and MLflow will take."""
        size, sweep_data = self.size or 0, self.sweep_data
        people, tests = len(sweep_data.faces.people), sweep_data.test_images
        ensembles = sum(config.is_ensemble for config in self.configs)
        store = size * len(self.seeds) * (self.trial_bytes + 24) + 80 * size + 100_000
        store += ensembles * len(self.seeds) * 3 * min(people**2, 4 * tests)
        workspace, faces, limits = self.folder.workspace, sweep_data.faces, sweep_data.limits()
        store += 0 if workspace.dataset(faces.fingerprint).exists() else faces.values.nbytes
        cache = FeatureCache(workspace, faces.fingerprint)
        new = [key for key in self.features() - {PIXELS} if cache.measure(key) is None]
        store += min(sum(map(sweep_data.feature_bytes, new)), MAX_BYTES)
        # The winner tends to be among the larger models, and is fitted again on all the images.
        some = self.configs[:: max(1, len(self.configs) // 200)]
        sizes = [sweep_data.model_size(config) for config in some] or [people * (limits.dimensions + limits.images)]
        growth = (limits.dimensions + len(faces.y)) / (limits.dimensions + limits.images)
        store += int(8 * growth * np.quantile(sizes, 0.7))
        store += self.spec.run.report * (500_000 + 60 * size)
        per_trial = self.spec.tracking.per == "trial"
        runs, trials = (size * len(self.seeds), 1) if per_trial else (size, len(self.seeds))
        # A run's folder and file take a block of 4 kB each, however small they are.
        run = 13_500 + 330 * trials + 4096 * ensembles // max(size, 1) + 12 * people
        once = 400_000 + 30_000 * min(runs, 10) + (0 if workspace.database.exists() else 4_000_000)
        return store, tracked * (runs * run + once)

    def check_disk(self, tracked: bool) -> None:
        """Refuse a new sweep that clearly would not fit."""
        root = self.folder.workspace.root
        free = shutil.disk_usage(next(path for path in (root, *root.parents) if path.exists())).free
        needed = sum(self.disk_bytes(tracked))
        # The estimate is rough, and a sweep that runs out of room can go on later: refuse only the hopeless.
        if needed > max(2 * free, 1e9) and not self.folder.manifest.exists():
            raise InputError(
                f"This sweep would take about {needed / 1e9:,.1f} GB in {root}, and {free / 1e9:,.1f} GB is free. "
                "Use a smaller grid, --no-tracking, or another --dir."
            )

    def manifest(self) -> Manifest:
        """What sweep.json records of it."""
        faces, protocol, now = self.sweep_data.faces, self.spec.data.protocol(), time.time_ns() // 10**6
        held_out, tested = self.sweep_data.protocol.held_out, list(map(self.sweep_data.protocol.tested, self.seeds))
        strangers = {str(seed): self.sweep_data.protocol.strangers_of(seed).tolist() for seed in self.seeds}
        identity = [self.folder.workspace.identity(), self.folder.name, faces.fingerprint, protocol]
        return Manifest(
            id=hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16],
            name=self.folder.name,
            data_name=faces.name,
            fingerprint=faces.fingerprint,
            protocol=protocol,
            protocol_text=self.sweep_data.protocol.describe(),
            people=faces.people.tolist(),
            labels=faces.codes.tolist(),
            test_images=max(map(len, tested)),
            spec=json.loads(json.dumps(self.spec.model_dump(), default=_plain)),
            seeds=self.seeds,
            split_digests=list(map(split_digest, tested)),
            strangers={seed: people for seed, people in strangers.items() if people},
            held_out=None if held_out is None else held_out.tolist(),
            mathematics=MATHEMATICS_VERSION,
            versions=self.versions,
            left_out=dict(self.left_out),
            created_ms=now,
            seeds_changed_ms=now,
            module_folders=self.module_folders if self.code else [],
            groups=None if faces.groups is None else faces.groups.tolist(),
            provenance=faces.provenance,
        )


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else list(value)


def read_data(options: Data, data: Any, console: Console) -> Dataset:
    """`data` is a path, a Dataset, a data frame or a pair (X, y). It replaces the spec's path."""
    faces = _load(options, data, console)
    for warning in faces.warnings:
        console.warn(warning)
    return faces


def _load(options: Data, data: Any, console: Console) -> Dataset:
    source, labels = data if isinstance(data, tuple) else (options.path if data is None else data, None)
    with console.progress("Reading", "images") as update:
        return load_dataset(source, labels, **options.reading(), progress=update)


def _as_begun(folder: SweepFolder, faces: Dataset, options: Data, data: Any, console: Console) -> Dataset:
    """A sweep keeps what its source said when it reads the workspace's copy; one of format 1 keeps its near copies."""
    with suppress(DamagedError, InputError):
        stored = Manifest.open(folder.manifest)
        is_copy = data is None and options.path == str(folder.workspace.dataset(faces.fingerprint))
        if is_copy and stored.fingerprint == faces.fingerprint and not options.group:
            return stored.as_read(faces)
        if stored.fingerprint != faces.fingerprint and not (
            options.duplicates or stored.spec["data"].get("duplicates")
        ):
            whole = _load(options.model_copy(update={"duplicates": "identical"}), data, console)
            if whole.fingerprint == stored.fingerprint:
                return whole.warning(
                    f"{folder.name} began with {counted(len(whole.y) - len(faces.y), 'near copy', 'near copies')} "
                    "among its images, which make its figures optimistic. Under another name, they are dropped."
                )
    return faces


def prepare(request: Request, data: Any, name: str | None, workspace: Workspace, console: Console) -> Sweep:
    """Read the data, expand the grid and check the limits. It writes nothing."""
    spec = request.spec
    if spec.search.sampler == "grid":
        count_points(request.spaces())
    workspace.sweep(name if name is not None else request.name(None))
    faces = _load(spec.data, data, console)
    folder = workspace.sweep(name or request.name(faces.name if spec.data.path or data is not None else None))
    faces = _as_begun(folder, faces, spec.data, data, console)
    for warning in faces.warnings:
        console.warn(warning)
    if data is not None:
        spec.data.path = source_path(data, faces, workspace)
    return prepare_loaded(request, faces, folder, console)


def prepare_loaded(request: Request, faces: Dataset, folder: SweepFolder, console: Console) -> Sweep:
    """The rest of `prepare`, once the data is read. Raises CannotExistError if the data cannot support the sweep."""
    spec, workspace = request.spec, folder.workspace
    spec.name = folder.name
    options = spec.data.protocol()
    objective = spec.search.ranked_by
    try:
        protocol = SplitProtocol.of(faces, options, _stored_holdout(folder, faces, options))
        sweep_data = SweepData(faces, protocol, FeatureCache(workspace, faces.fingerprint), objective.needs_scores)
    except InputError as error:
        raise CannotExistError(str(error)) from None
    sweep_data.timeout = spec.run.timeout
    spaces = request.spaces(sweep_data.limits(), faces.image_shape is not None)
    sweep = Sweep(
        spec,
        folder,
        sweep_data,
        spaces,
        _seeds(spaces, sweep_data.protocol, console),
        [],
        Counter(),
        request.finder.folders,
    )
    if objective.needs_strangers and not all(len(protocol.strangers_of(seed)) for seed in sweep.seeds):
        raise InputError(
            f"search.objective = {objective.name!r} needs strangers among the test images. Add data.strangers=0.25."
        )
    if sweep.is_search and len(spaces) > 1:
        raise InputError(f"search.sampler = {spec.search.sampler!r} draws from one [space], and this spec has several.")
    if sweep.is_search and spec.search.race:
        raise InputError("search.race is for grids. With a sampler, set search.race=false and search.prune=true.")
    points = (sweep.size or 0) if sweep.is_search else count_points(spaces)
    trials = points * len(sweep.seeds)
    # The driver and the logging process each hold every prediction.
    require_memory(2 * (trials * (sweep.trial_bytes + 16) + 800 * points), f"The results of {trials:,} trials", _FEWER)
    if not sweep.is_search:
        sweep.configs, sweep.left_out, sweep.labels = expand_grid(spaces, sweep_data)
    sweep.is_compared = request.preset is PRESETS["baselines"] or any(space.label for space in spaces)
    return sweep


def _stored_holdout(folder: SweepFolder, faces: Dataset, options: dict[str, Any]) -> Integers | None:
    """A sweep keeps the holdout that it began with, by whatever rule that was drawn."""
    try:
        stored = Manifest.open(folder.manifest)
    except DamagedError:
        return None
    is_same = (stored.fingerprint, stored.protocol) == (faces.fingerprint, options)
    return np.array(stored.held_out, np.intp) if is_same and stored.held_out is not None else None


def _seeds(spaces: list[Space], protocol: SplitProtocol, console: Console) -> list[int]:
    given = [space.seeds for space in spaces if space.seeds is not None]
    if any(seeds != given[0] for seeds in given):
        raise InputError(
            "split_seed differs between the spaces, but all configurations run on the same seeds. Give it once."
        )
    if given and len(given[0]) > MOST_SEEDS:
        raise InputError(f"split_seed has {len(given[0]):,} values, and the limit is {MOST_SEEDS:,}. Give fewer.")
    if given and len(given[0]) > 1 and not protocol.is_seeded:
        console.warn(f"With {protocol.describe()} every seed has the same split; only ensembles differ by seed.")
    if protocol.published is not None and not given:
        return list(range(len(protocol.published)))
    return given[0] if given else DEFAULT_SEEDS if protocol.is_seeded else [0]
