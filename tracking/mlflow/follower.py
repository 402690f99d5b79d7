"""The process that logs a sweep while it runs, by reading its store.

It is a process of its own so that logging uses another core, and so that a dead server can block only this.
Orders come on standard input, and news goes to standard output, as JSON lines that carry a sweep's number. A
comparison's sweeps share one process, with a thread each.
"""

import gc
import json
import os
import queue
import sys
import threading
import time
from contextlib import suppress
from importlib import import_module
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

    def __init__(self, number: int, settings: dict[str, Any]) -> None:
        self._number, self._uri, self._faces_asked = number, TrackingUri(settings["uri"]), settings["faces_asked"]
        self._folder = Workspace(settings["workspace"]).sweep(settings["name"])
        self._orders: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._computed = settings["computed"]  # every trial is stored
        self._ended = False  # and so are the summary and the report
        self._abandoned = False
        self._sent = 0
        if not self._uri.is_database:
            wait_when_throttled(lambda: self._report(error="it asks for fewer requests"))

    def run(self) -> None:
        """Log, and say when that is over."""
        try:
            self._results = Results.open(self._folder)
            self._keep_trying()
        except Exception as error:
            self._report(error=self._cause(error))
        finally:
            vars(self).pop("_results", None)  # the process may go on with other sweeps
            self._report(over=True)

    def hear(self, order: str) -> None:
        """That the sweep has "computed" its trials, has "ended", or is "abandoned"."""
        self._abandoned = self._abandoned or order == "abandoned"
        self._orders.put(order)

    def _cause(self, error: Exception) -> str:
        return self._uri.redact(str(error) or type(error).__name__).splitlines()[0][:400]

    def _keep_trying(self) -> None:
        """After an error, for as long as that gets further."""
        failures = most_sent = 0
        while True:  # also a sweep that was stopped at once has outdated runs to mark
            self._sent = 0
            try:
                with exporting(self._results, self._uri, self._progress) as exporter:
                    self._report(bulk=isinstance(exporter.writer, BulkWriter))
                    self._follow(exporter)
            except Exception as error:
                self._report(error=self._cause(error))
                failures = 0 if self._sent > most_sent else failures + self._computed
                most_sent = max(most_sent, self._sent)
                if isinstance(error, InputError) or failures >= _LAST_TRIES:
                    return
                if not self._abandoned:
                    self._take_orders(0.2 if self._computed else _RETRY_SECONDS)
                if self._abandoned:
                    return
            else:
                self._report(done=not self._abandoned)
                return

    def _follow(self, exporter: Exporter) -> None:
        with suppress(_AbandonedError):
            began = time.monotonic()
            is_finished = not self._results.is_search and (self._results.trials.state != MISSING).all()
            if not (self._computed or is_finished):
                exporter.begin()
            while not self._computed:
                self._results.catch_up()
                exporter.send_children()
                self._wait(min(_POLL_SECONDS, (time.monotonic() - began) / 20))  # the first runs should not wait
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

    def _wait(self, seconds: float = _POLL_SECONDS) -> None:
        self._take_orders(seconds)
        if self._abandoned:
            raise _AbandonedError

    def _take_orders(self, seconds: float) -> None:
        with suppress(queue.Empty):
            order = self._orders.get(timeout=seconds)
            self._computed = self._computed or order in ("computed", "ended")
            self._ended = self._ended or order == "ended"

    def _report(self, **news: Any) -> None:
        with suppress(BrokenPipeError):
            os.write(1, json.dumps([self._number, news]).encode() + b"\n")


def serve() -> None:
    """Follow each sweep whose settings arrive. The end of the input means that the driver has finished, or died."""
    followers: dict[int, Follower] = {}
    threads = [threading.Thread(target=import_module, args=["tracking.report.figures.confusion"], daemon=True)]
    threads[0].start()  # for the best runs' pictures, while there is nothing to log yet
    for number, order in map(json.loads, sys.stdin.buffer):
        if isinstance(order, str):
            followers[number].hear(order)
        else:
            followers[number] = Follower(number, order)
            threads.append(threading.Thread(target=followers[number].run, daemon=True))
            threads[-1].start()
    for follower in followers.values():
        follower.hear("abandoned")
    deadline = time.monotonic() + _PARTING_SECONDS
    for thread in threads:
        thread.join(max(0.0, deadline - time.monotonic()))


if __name__ == "__main__":
    gc.set_threshold(1_000_000)  # nearly all that is allocated here is rows, without cycles
    sys.setswitchinterval(0.0005)  # or each statement would wait 5 ms for the thread that formats the runs
    serve()
    os._exit(0)  # all is committed, and the driver is waiting
