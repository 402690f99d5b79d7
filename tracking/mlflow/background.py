"""The driver's handle on the follower process."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from tracking.mlflow.uri import TrackingUri
from tracking.store.workspace import SweepFolder

# How long a finished sweep waits for a store that has gone silent. A local database may be busy with another sweep.
_SILENCE_SECONDS, _LOCAL_SILENCE_SECONDS = 20.0, 180.0
# A sweep does not wait for a slow server for longer than this; `facesweep export` does.
_LONGEST_WAIT_SECONDS = 120.0
_PARTING_SECONDS = 2.5
_shared: ContextVar["_Process | None"] = ContextVar("follower", default=None)


@contextmanager
def sharing_follower(uri: TrackingUri | None) -> Iterator[None]:
    """Sweeps within the block that log to a database share one process: starting it costs more than a small sweep."""
    if uri is None or not uri.is_database:
        yield
        return
    with closing(_Process()) as process:
        token = _shared.set(process)
        try:
            yield
        finally:
            _shared.reset(token)


class _Process:
    """The follower, and the sweeps that listen to it."""

    def __init__(self) -> None:
        packages = str(Path(__file__).parents[2])
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), packages])),
            "OPENBLAS_NUM_THREADS": "1",
        }
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "tracking.mlflow.follower"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment,
            start_new_session=True,  # Ctrl-C is for the driver, which then lets this one close the parent run
        )
        self.last_line = ""
        self._hearers: list[Callable[[dict[str, Any]], None]] = []
        self._lock = threading.RLock()
        self.listener = threading.Thread(target=self._listen, daemon=True)
        self.listener.start()

    def follow(self, settings: dict[str, Any], hear: Callable[[dict[str, Any]], None]) -> int:
        """Returns the sweep's number. The settings stay off the command line, where others could read a password."""
        with self._lock:
            self._hearers.append(hear)
            self.order(number := len(self._hearers) - 1, settings)
        return number

    def order(self, number: int, order: object) -> None:
        assert self._process.stdin is not None
        with self._lock, suppress(BrokenPipeError):
            os.write(self._process.stdin.fileno(), json.dumps([number, order]).encode() + b"\n")

    def close(self) -> None:
        """The follower takes the end of its input as the order to stop."""
        assert self._process.stdin is not None
        self._process.stdin.close()
        try:
            self._process.wait(_PARTING_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _listen(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as lines:
            for line in lines:
                try:
                    number, news = json.loads(line)
                    self._hearers[number](news)
                except (ValueError, TypeError, IndexError):
                    self.last_line = line.decode(errors="replace").strip()


class BackgroundExport:
    """Has the logging process follow a sweep, tells it how far the sweep is, and waits for it."""

    def __init__(self, folder: SweepFolder, uri: TrackingUri, faces_asked: bool, computed: bool = False) -> None:
        """With `computed`, no more trials are coming."""
        self.uri = uri
        self._news: dict[str, Any] = {"sent": 0}
        self._heard, self._is_over = time.monotonic(), threading.Event()
        shared = _shared.get()
        self._process = shared if shared and shared.listener.is_alive() else _Process()
        self._is_shared = self._process is shared
        settings = {"workspace": str(folder.workspace.root), "name": folder.name, "uri": uri.text}
        self._number = self._process.follow(settings | {"faces_asked": faces_asked, "computed": computed}, self._hear)

    @property
    def sent(self) -> int:
        """How many child runs are known to be up to date."""
        return int(self._news["sent"])

    def computed(self) -> None:
        """Say that every trial is stored."""
        self._process.order(self._number, "computed")

    def finish(self, total: int, on_progress: Callable[[int], None], patient: bool = False) -> str | None:
        """Wait until everything is sent. If it is not, return why."""
        self._process.order(self._number, "ended")
        started, sent_before = time.monotonic(), self.sent
        silence = _LOCAL_SILENCE_SECONDS if self.uri.sqlite_path or patient else _SILENCE_SECONDS
        while not self._is_over.wait(0.1) and self._process.listener.is_alive():
            on_progress(self.sent)
            waited = time.monotonic() - started
            if min(waited, time.monotonic() - self._heard) > silence:
                return self._news.get("error") or "it does not answer"
            still_to_wait = waited * (total - self.sent) / max(self.sent - sent_before, 1)
            if not (patient or self._news.get("bulk", True)) and waited > 10 and still_to_wait > _LONGEST_WAIT_SECONDS:
                return f"it would take about {still_to_wait / 60:.0f} more minutes"
        if self._news.get("done"):
            return None
        return self._news.get("error") or self.uri.redact(self._process.last_line) or "the logging process was killed"

    def close(self) -> None:
        """Stop following the sweep."""
        if self._is_shared:
            self._process.order(self._number, "abandoned")
            self._is_over.wait(_PARTING_SECONDS)
        else:
            self._process.close()

    def _hear(self, news: dict[str, Any]) -> None:
        self._news, self._heard = self._news | news, time.monotonic()
        if news.get("over"):
            self._is_over.set()
