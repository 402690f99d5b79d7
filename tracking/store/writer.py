"""The one writer of a sweep's folder."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from facecore.data import Dataset
from facecore.data.named import NAMED
from facecore.errors import InputError
from tracking.store.batch import Batch, save_batch
from tracking.store.files import PARTIAL, DamagedError, is_intact_archive, locked, replacing
from tracking.store.manifest import Manifest, Plan
from tracking.store.privacy import OWNER, readers_of, restrict
from tracking.store.repeating import command_line, with_absolute_paths
from tracking.store.trials import Trials
from tracking.store.workspace import SweepFolder, Workspace

# The most finished work that a crash can lose.
_FLUSH_SECONDS = 0.5


@contextmanager
def exclusively(folder: SweepFolder) -> Iterator[None]:
    """Hold the sweep's lock, or refuse at once."""
    folder.path.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(folder.lock("run"), seconds=0))
        except TimeoutError:
            raise InputError(
                f"The sweep {folder.name!r} is already running in {folder.workspace.root}. "
                "Wait for it, or give this one another --name."
            ) from None
        yield


def continue_from_stored(folder: SweepFolder, manifest: Manifest) -> None:
    """Carry over what an earlier command recorded, or refuse if the name stands for something else."""
    try:
        stored = Manifest.open(folder.manifest)
    except DamagedError:
        return
    if stored.id != manifest.id and not folder.batch_files():
        return
    if stored.fingerprint != manifest.fingerprint:
        difference = (
            f"other data ({stored.data_name}, {len(stored.labels)} images, fingerprint {stored.fingerprint[:8]})"
        )
    elif stored.protocol != manifest.protocol:
        difference = f"another split ({stored.protocol_text})"
    elif stored.is_search != manifest.is_search and folder.batch_files():
        difference = f"another search.sampler ({stored.spec['search']['sampler']})"
    else:
        manifest.id, manifest.created_ms, manifest.wall_seconds = stored.id, stored.created_ms, stored.wall_seconds
        manifest.versions = stored.versions
        if stored.seeds == manifest.seeds:
            manifest.seeds_changed_ms = stored.seeds_changed_ms
        return
    raise InputError(f"The sweep {folder.name!r} was run with {difference}. Give this one another --name.")


class Writer:
    """Use it inside `exclusively`."""

    def __init__(
        self, folder: SweepFolder, manifest: Manifest, plan: Plan, faces: Dataset, versions: dict[str, str]
    ) -> None:
        self.folder, self.manifest, self.plan, self._versions = folder, manifest, plan, versions
        for abandoned in folder.path.rglob(f".*{PARTIAL}"):
            abandoned.unlink(missing_ok=True)
        manifest.spec["data"] = with_absolute_paths(manifest.spec["data"])
        mode = faces_mode(manifest.spec["data"], folder.path)
        restrict(folder.path, mode)
        with replacing(folder.command_line) as stream:
            stream.write(os.fsencode(command_line()))
        self.trials = Trials(manifest)
        self.trials.extend(plan.configs)
        self.damaged: list[Path] = []
        self._waiting: list[Batch] = []
        self._has_stored = False
        self._began = self._flushed = time.monotonic()
        self._saved_plan: tuple[int, list[int]] | None = None
        self.before_plan: Callable[[], None] = lambda: None  # saves what the plan is derived from
        self._save_plan()
        with locked(folder.workspace.datasets_lock):
            _keep_copy(faces, folder.workspace, mode)
            manifest.save(folder.manifest)

    def read_stored(self) -> None:
        """Read the batches of earlier commands, and set aside those that fail their checksums."""
        self.damaged = self.trials.read(self.folder.batch_files())
        for path in self.damaged:
            path.replace(path.with_suffix(".damaged"))

    def add(self, batch: Batch) -> None:
        """Take in new trials. The libraries that no worker reported are the driver's."""
        batch = replace(batch, versions=frozenset((self._versions | dict(batch.versions)).items()))
        self._waiting.append(batch)
        self.trials.add(batch)

    def flush_if_due(self) -> None:
        """Store the waiting trials, unless that was done a moment ago."""
        # Sooner at first, so that logging can begin.
        if time.monotonic() - self._flushed >= min(_FLUSH_SECONDS, max(0.1, (self._flushed - self._began) / 4)):
            self.flush()

    def flush(self) -> None:
        """Store the waiting trials."""
        # The plan goes first, so that a reader knows every configuration of every batch that it has seen.
        self._save_plan()
        if self._waiting:
            if not self._has_stored:  # people also open these by their paths, and the winner may be about to change
                for outdated in (
                    self.folder.summary,
                    self.folder.model,
                    self.folder.report,
                    self.folder.faceless_report,
                ):
                    outdated.unlink(missing_ok=True)
            self._has_stored = True
            path = self.folder.batches / f"{time.time_ns():020}.npz"
            trials = self.trials
            save_batch(path, Batch.join(self._waiting), trials.configs, trials.tested, self.manifest)
            self._waiting = []
        self._flushed = time.monotonic()

    def _save_plan(self) -> None:
        extent = len(self.plan.configs), self.plan.pruned.copy()
        if extent != self._saved_plan:
            self.before_plan()
            self.plan.save(self.folder.plan)
            self._saved_plan = extent


def faces_mode(data: Mapping[str, Any], destination: Path) -> int:
    """The widest mode for what holds the faces of a [data] table. Data from memory is kept to its owner."""
    sources = [Path(data[key]).expanduser() for key in ("path", "test_path") if data.get(key)]
    sources = [source for source in sources if source.exists() or str(source) not in NAMED]
    return readers_of(sources, destination) if all(source.exists() for source in sources) else OWNER


def _keep_copy(faces: Dataset, workspace: Workspace, mode: int) -> None:
    """Reports and models need the images after the user's own files have moved."""
    path = workspace.dataset(faces.fingerprint)
    if not is_intact_archive(path):
        with replacing(path, mode) as stream:
            faces.save(stream)
    for held in (path, *workspace.feature_files(faces.fingerprint)):
        restrict(held, mode)
