"""Bringing a tracking store up to date with a sweep's stored results."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice

import numpy as np

from facecore.arrays import Integers
from tracking.analysis.results import Results
from tracking.mlflow.bulk import BulkWriter, UnsuitableError
from tracking.mlflow.children import Child, Children
from tracking.mlflow.client import ClientWriter
from tracking.mlflow.database import create_if_empty, require_current_schema
from tracking.mlflow.parent import PARENT_KEY, parent_record
from tracking.mlflow.record import Record, RunWriter
from tracking.mlflow.uri import TrackingUri
from tracking.store.files import locked
from tracking.store.manifest import Manifest
from tracking.store.trials import DONE, FAILED

_PICTURED = 10
_WITH_PICTURE = "+picture"


def open_writer(uri: TrackingUri, results: Results) -> RunWriter:
    """The bulk writer where it fits, and the public client everywhere else."""
    manifest, workspace = results.manifest, results.folder.workspace
    arguments = uri, workspace, manifest.spec["tracking"]["experiment"] or manifest.name, manifest.id
    if uri.is_database:
        create_if_empty(uri, workspace)
        try:
            return BulkWriter(*arguments)
        except UnsuitableError:
            require_current_schema(uri)
    return ClientWriter(*arguments)


@contextmanager
def exporting(results: Results, uri: TrackingUri, on_progress: Callable[[int], None]) -> Iterator["Exporter"]:
    """One exporter at a time for a sweep, or both would create the runs that neither found."""
    with locked(results.folder.lock("export")):
        writer = open_writer(uri, results)
        try:
            yield Exporter(results, writer, on_progress)
        finally:
            writer.close()


class Exporter:
    """`on_progress` hears how many child runs are known to be up to date."""

    def __init__(self, results: Results, writer: RunWriter, on_progress: Callable[[int], None]) -> None:
        self._results, self.writer, self._on_progress = results, writer, on_progress
        self._children = Children(results)
        self._complete = np.zeros(0, bool)
        self._up_to_date: set[str] = set()

    def begin(self) -> None:
        self._write_if_stale(parent_record(self._results, "RUNNING"))

    def send_children(self) -> None:
        """Send the configurations that have settled, or changed, since the last call."""
        if PARENT_KEY not in self.writer.logged:
            self.begin()
        state = self._results.trials.state
        self._complete = np.r_[self._complete, np.zeros(len(state) - len(self._complete), bool)]
        rows = self._children.finished_rows()
        rows = rows[~self._complete[rows]]
        children = self._children.of(rows)
        while chunk := list(islice(children, self.writer.chunk)):
            if stale := [child for child in chunk if self._is_stale(child.key, child.revision)]:
                self.writer.write(self._records(stale))
            self._up_to_date.update(child.key for child in chunk)
            self._on_progress(len(self._up_to_date))
        self._complete[rows] = (state[rows] == DONE).all(axis=1)

    def send_pictures(self) -> None:
        """Give the best runs their confusion matrix as a picture. Call it once all trials are in."""
        trials = self._results.trials
        leaders = [
            child._replace(revision=child.revision + _WITH_PICTURE)
            for child in self._best_children(self._results.ranking)
        ]
        if stale := [child for child in leaders if self._is_stale(child.key, child.revision)]:
            from tracking.report.figures.confusion import confusion_pictures

            records = self._records(stale)
            cells = [trials.confusion(child.row, child.columns) for child in stale]
            pictures = confusion_pictures(cells, self._results.manifest.people, [record.name for record in records])
            for record, picture in zip(records, pictures, strict=True):
                record.artifacts["confusion.png"] = picture
            self.writer.write(records)

    def end(self, faces_asked: bool) -> None:
        """Close the parent run, with the winner and the report if the sweep got that far.

        Faces are personal data: pictures of them, and the model, leave the workspace only when the user asks.
        """
        results = self._results
        results.manifest = Manifest.open(results.folder.manifest)
        status = "KILLED"
        if results.manifest.state == "finished":
            status = "FAILED" if (results.trials.state == FAILED).any() else "FINISHED"
        with_faces = faces_asked or self.writer.keeps_files_in_workspace
        self._write_if_stale(parent_record(results, status, results.stored_summary(), with_faces))

    def _best_children(self, ranking: Integers) -> list[Child]:
        if not self._children.per_trial:
            return list(self._children.of(ranking[:_PICTURED]))
        correct = self._results.trials.totals
        rows = ranking[np.argsort(-correct[ranking].max(axis=1), kind="stable")[:_PICTURED]]
        return sorted(self._children.of(rows), key=lambda child: -correct[child.row, child.columns[0]])[:_PICTURED]

    def _records(self, children: list[Child]) -> list[Record]:
        return self._children.records(children, self.writer.logged[PARENT_KEY].run_id, self.writer.logged)

    def _is_stale(self, key: str, revision: str) -> bool:
        logged = self.writer.logged.get(key)
        return logged is None or logged.revision not in (revision, revision + _WITH_PICTURE)

    def _write_if_stale(self, record: Record) -> None:
        if self._is_stale(record.key, record.revision):
            self.writer.write([record])
