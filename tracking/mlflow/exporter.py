"""Bringing a tracking store up to date with a sweep's stored results."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import islice

import numpy as np

from tracking.analysis.results import Results
from tracking.analysis.summary import Summary
from tracking.mlflow.bulk import BulkWriter, UnsuitableError
from tracking.mlflow.children import Child, Children
from tracking.mlflow.client import ClientWriter
from tracking.mlflow.database import create_if_empty, require_current_schema
from tracking.mlflow.moves import experiment_asked_for, experiment_name, own_parents, unused_id
from tracking.mlflow.parent import next_model, parent_record, winners_model
from tracking.mlflow.record import HISTORY, MODEL_TAG, PARENT_KEY, PICTURE, WINNER_TAG, Record, RunWriter
from tracking.mlflow.uri import TrackingUri
from tracking.store.files import locked
from tracking.store.manifest import Manifest
from tracking.store.trials import DONE, FAILED

_PICTURED = 10
# What follows a child's own revision, among the best runs.
_WITH_PICTURE, _AS_WINNER = "+picture", "+winner"


def open_writer(uri: TrackingUri, results: Results) -> tuple[RunWriter, str]:
    """The bulk writer where it fits, else the public client; attached to the sweep's runs, with their experiment."""
    if uri.is_database:
        create_if_empty(uri, results.folder.workspace)
        try:
            with ExitStack() as on_error:
                writer = on_error.enter_context(closing(BulkWriter(uri, results.folder)))
                experiment_id = _attach(writer, uri, results)
                on_error.pop_all()
            return writer, experiment_id
        except UnsuitableError:
            require_current_schema(uri)
    client = ClientWriter(uri, results.folder)
    return client, _attach(client, uri, results)


def _attach(writer: RunWriter, uri: TrackingUri, results: Results) -> str:
    """Runs that the sweep left in other experiments become history."""
    manifest, folder = results.manifest, results.folder
    name, parents = experiment_name(folder, manifest), writer.parents(manifest.id)
    ours = own_parents(parents, folder, uri)
    asked = [parent.experiment_id for parent in ours if experiment_asked_for(parent) == name]
    experiment_id = asked[0] if asked else writer.experiment(name)
    for parent in ours:
        if parent.experiment_id != experiment_id:
            writer.attach(parent.experiment_id, parent.sweep_id)
            writer.retire([key for key, run in writer.logged.items() if run.revision != HISTORY])
    ids = [parent.sweep_id for parent in ours if parent.experiment_id == experiment_id]
    writer.attach(experiment_id, ids[0] if ids else unused_id(manifest.id, parents))
    return experiment_id


@contextmanager
def exporting(results: Results, uri: TrackingUri, on_progress: Callable[[int], None]) -> Iterator["Exporter"]:
    """One exporter at a time for a sweep, or both would create the runs that neither found."""
    with locked(results.folder.lock("export")):
        writer, experiment_id = open_writer(uri, results)
        with closing(writer):
            if uri.sqlite_path != results.folder.workspace.database:
                results.folder.note_store(str(uri))
            yield Exporter(results, writer, experiment_id, on_progress)


class Exporter:
    """`on_progress` hears how many child runs are known to be up to date."""

    def __init__(
        self, results: Results, writer: RunWriter, experiment_id: str, on_progress: Callable[[int], None]
    ) -> None:
        self._results, self.writer, self._on_progress = results, writer, on_progress
        self._experiment_id, self._children = experiment_id, Children(results)
        self._complete = np.zeros(0, bool)
        self._seen: dict[str, Child] = {}
        self._up_to_date: set[str] = set()
        self._called_for: dict[str, Child] | None = None  # once all trials are in
        self._winner_key: str | None = None

    def begin(self) -> None:
        """Open the parent run. What the results no longer bear out is marked before anything new is sent."""
        self._write_parent("RUNNING", self._parent_tags())
        self._retire_outdated()

    def send_children(self, is_last: bool = False) -> None:
        """Send the configurations that have finished since the last call. The last call retires the rest."""
        if PARENT_KEY not in self.writer.logged:
            self.begin()
        state, rows = self._results.trials.state, self._children.finished_rows()
        self._complete = np.r_[self._complete, np.zeros(len(state) - len(self._complete), bool)]
        # A search or a race may still change what the run of a complete configuration shows.
        if is_last and (self._results.is_search or self._results.manifest.spec["search"].get("race")):
            self._complete[:] = False
        rows = rows[~self._complete[rows]]
        seen = {key: child for key, child in self._seen.items() if self._complete[child.row]} if is_last else self._seen
        children = self._children.of(rows, self._parent_id)
        while chunk := list(islice(children, self.writer.chunk)):
            if stale := [child for child in chunk if self._revision(child.key).partition("+")[0] != child.revision]:
                self.writer.write(self._records(stale))
            seen.update((child.key, child) for child in chunk)
            self._up_to_date.update(child.key for child in chunk)
            self._on_progress(len(self._up_to_date))
        self._complete[rows] = (state[rows] == DONE).all(axis=1)
        if is_last:
            self._called_for = seen
            self._retire_outdated()

    def send_leaders(self, with_winner: bool = True) -> None:
        """Tag the winner and give the best runs their confusion matrix as a picture; take both from all others."""
        assert self._called_for is not None
        best = self._best_children()
        suffixes = dict.fromkeys((child.key for child in best), _WITH_PICTURE)
        self._winner_key = best[0].key if best and with_winner else None
        if self._winner_key:
            suffixes[self._winner_key] += f"{_AS_WINNER}{len(self._called_for)}"
        former = [key for key, run in self.writer.logged.items() if "+" in run.revision and key not in suffixes]
        wanted = [
            child._replace(revision=child.revision + suffixes.get(key, ""))
            for key in (*former, *suffixes)
            if (child := self._called_for.get(key))
        ]
        if stale := [child for child in wanted if self._revision(child.key) != child.revision]:
            records = self._records(stale)
            self._add_pictures([pair for pair in zip(stale, records, strict=True) if pair[0].key in suffixes])
            for record in records:
                if record.key == self._winner_key:
                    record.tags[WINNER_TAG] = "true"
                    # MLflow lists runs of equal score from the latest down.
                    duration, record.start_ms = (record.end_ms or 0) - record.start_ms, time.time_ns() // 10**6
                    record.end_ms = record.start_ms + duration
            self.writer.write(records)

    def end(self, faces_asked: bool) -> None:
        """Close the parent run, with the winner, its model and the report if the sweep got that far.

        Faces are personal data: pictures of them, and the model, leave the workspace only when the user asks.
        """
        results, writer = self._results, self.writer
        results.manifest = Manifest.open(results.folder.manifest)
        status, summary = "KILLED", results.stored_summary() if self._called_for is not None else None
        if results.manifest.state == "finished":
            status = "FAILED" if (results.trials.state == FAILED).any() else "FINISHED"
        if PARENT_KEY not in writer.logged:
            self.begin()
        present, with_faces = self._parent_tags(), faces_asked or writer.keeps_files_in_workspace
        if winner := winners_model(results, self._parent_id, summary):
            writer.mend_models(winner, results.folder.model)
        if model := next_model(winner, present, summary, with_faces):
            writer.add_model(model)
            present[MODEL_TAG] = model.tags[MODEL_TAG]
        self._write_parent(status, present, summary, with_faces)
        if self._called_for is None:
            self._on_progress = lambda sent: None  # a stopped sweep ends the sending through it, but not this
            self._retire_outdated()
        elif summary is None:
            self.send_leaders(with_winner=False)

    @property
    def _parent_id(self) -> str:
        return self.writer.logged[PARENT_KEY].run_id

    def _parent_tags(self) -> dict[str, str]:
        return self.writer.tags(self._parent_id) if PARENT_KEY in self.writer.logged else {}

    def _write_parent(
        self, status: str, present: dict[str, str], summary: Summary | None = None, with_faces: bool = False
    ) -> None:
        winner = (self._experiment_id, self.writer.logged[self._winner_key].run_id) if self._winner_key else None
        record = parent_record(self._results, status, present, summary, winner, with_faces)
        if self._revision(PARENT_KEY) != record.revision:
            self.writer.write([record])

    def _retire_outdated(self) -> None:
        logged = {key: run for key, run in self.writer.logged.items() if key != PARENT_KEY and run.revision != HISTORY}
        if (called_for := self._called_for) is None:
            children = self._children.of(self._children.finished_rows(), self._parent_id) if logged else ()
            called_for = {child.key: child for child in children}
        outdated = [
            key
            for key, run in logged.items()
            if key not in called_for
            or called_for[key].revision != run.revision.partition("+")[0]
            or (_AS_WINNER in run.revision and self._called_for is None and not self._results.summary_file.is_current())
        ]
        for start in range(0, len(outdated), self.writer.chunk):
            self.writer.retire(outdated[start : start + self.writer.chunk])
            self._on_progress(len(self._up_to_date))

    def _best_children(self) -> list[Child]:
        """The winner's run first: with a run for each trial, its best trial's."""
        results, ranking = self._results, self._results.ranking
        if not self._children.per_trial or not len(ranking):
            return list(self._children.of(ranking[:_PICTURED], self._parent_id))
        scores = results.objective.sign * results.trials.score()

        def by_score(rows: Iterable[int]) -> list[Child]:
            children = self._children.of(np.array(list(rows)), self._parent_id)
            return sorted(children, key=lambda child: -scores[child.row, child.columns[0]])

        winner = by_score(ranking[:1])[0]
        best = by_score(ranking[np.argsort(-scores[ranking].max(axis=1), kind="stable")[:_PICTURED]])
        return [winner, *(child for child in best if child != winner)][:_PICTURED]

    def _add_pictures(self, runs: list[tuple[Child, Record]]) -> None:
        if runs:
            from tracking.report.figures.confusion import confusion_pictures

            cells = [self._results.trials.confusion(child.row, child.columns) for child, _ in runs]
            pictures = confusion_pictures(cells, self._results.manifest.people, [record.name for _, record in runs])
            for (_, record), picture in zip(runs, pictures, strict=True):
                record.artifacts[PICTURE] = picture

    def _records(self, children: list[Child]) -> list[Record]:
        return self._children.records(children, self._parent_id, self.writer.logged)

    def _revision(self, key: str) -> str:
        return run.revision if (run := self.writer.logged.get(key)) else ""
