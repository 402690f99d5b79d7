"""The process that logs a sweep while it runs, by reading its store.

It is a process of its own so that logging uses another core, and so that a dead server can block only this.
Its settings come in the environment, its orders on standard input; it reports as JSON lines on standard output.
"""

import gc
import json
import os
import queue
import threading
import time
from contextlib import suppress
from typing import Any

from facecore.errors import InputError
from tracking.analysis.results import Results
from tracking.mlflow.bulk import BulkWriter
from tracking.mlflow.exporter import Exporter, exporting
from tracking.mlflow.throttling import wait_when_throttled
from tracking.mlflow.uri import TrackingUri
from tracking.store.trials import MISSING
from tracking.store.workspace import Workspace

_POLL_SECONDS = 0.25
_RETRY_SECONDS = 3.0
_LAST_TRIES = 3
_PARTING_SECONDS = 2.0


class _AbandonedError(Exception):
    """The sweep was stopped, or its driver has died."""


class Follower:
    """Logs what the sweep stores, until it has ended."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self._uri, self._faces_asked = TrackingUri(settings["uri"]), settings["faces_asked"]
        self._results = Results.open(Workspace(settings["workspace"]).sweep(settings["name"]))
        self._orders: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._computed = settings["computed"]  # every trial is stored
        self._ended = False  # and so are the summary and the report
        self._abandoned = False
        self._sent = 0
        if not self._uri.is_database:
            wait_when_throttled(lambda: self._report(error="it asks for fewer requests"))
        threading.Thread(target=self._listen, daemon=True).start()

    def run(self) -> None:
        """Log, and after an error try again for as long as that gets further."""
        failures = most_sent = 0
        while not self._abandoned:
            self._sent = 0
            try:
                with exporting(self._results, self._uri, self._progress) as exporter:
                    self._report(bulk=isinstance(exporter.writer, BulkWriter))
                    self._follow(exporter)
            except Exception as error:
                cause = self._uri.redact(str(error) or type(error).__name__).splitlines()[0][:400]
                self._report(error=cause)
                failures = 0 if self._sent > most_sent else failures + self._computed
                most_sent = max(most_sent, self._sent)
                if isinstance(error, InputError) or failures >= _LAST_TRIES:
                    return
                self._take_orders(0.2 if self._computed else _RETRY_SECONDS)
            else:
                self._report(done=not self._abandoned)
                return

    def _follow(self, exporter: Exporter) -> None:
        with suppress(_AbandonedError):
            is_finished = not self._results.is_search and (self._results.trials.state != MISSING).all()
            if not (self._computed or is_finished):
                exporter.begin()
            while not self._computed:
                self._results.catch_up()
                exporter.send_children()
                self._wait()
            self._results.catch_up()
            exporter.send_children(is_last=True)
            exporter.send_leaders()
            while not self._ended:
                self._wait()
        exporter.end(self._faces_asked)

    def _progress(self, sent: int) -> None:
        self._sent = sent
        self._report(sent=sent, error=None)
        if self._abandoned:
            raise _AbandonedError

    def _wait(self) -> None:
        self._take_orders(_POLL_SECONDS)
        if self._abandoned:
            raise _AbandonedError

    def _take_orders(self, seconds: float) -> None:
        with suppress(queue.Empty):
            order = self._orders.get(timeout=seconds)
            self._computed = self._computed or order in ("computed", "ended")
            self._ended = self._ended or order == "ended"

    def _listen(self) -> None:
        # Not through sys.stdin, whose lock a blocked thread would hold while the interpreter exits.
        while order := os.read(0, 1):
            self._orders.put({b"c": "computed", b"e": "ended"}[order])
        self._abandoned = True
        self._orders.put("abandoned")
        time.sleep(_PARTING_SECONDS)
        os._exit(1)

    def _report(self, **news: Any) -> None:
        with suppress(BrokenPipeError):
            os.write(1, json.dumps(news).encode() + b"\n")


if __name__ == "__main__":
    gc.set_threshold(100_000)  # nearly all that is allocated here is rows, without cycles
    Follower(json.loads(os.environ.pop("FACESWEEP_FOLLOW"))).run()
    os._exit(0)  # all is committed, and the driver is waiting
