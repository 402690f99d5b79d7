"""The driver's handle on the follower process."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from tracking.mlflow.uri import TrackingUri
from tracking.store.workspace import SweepFolder

# How long a finished sweep waits for a store that has gone silent. A local database may be busy with another sweep.
_SILENCE_SECONDS, _LOCAL_SILENCE_SECONDS = 20.0, 180.0
# A sweep does not wait for a slow server for longer than this; `facesweep export` does.
_LONGEST_WAIT_SECONDS = 120.0


class BackgroundExport:
    """Starts the logging process, tells it how far the sweep is, and waits for it."""

    def __init__(self, folder: SweepFolder, uri: TrackingUri, faces_asked: bool, computed: bool = False) -> None:
        """With `computed`, no more trials are coming."""
        self.uri = uri
        settings = {"workspace": str(folder.workspace.root), "name": folder.name, "uri": uri.text}
        packages = str(Path(__file__).parents[2])
        environment = os.environ | {
            # Not on the command line, where other users could read a password.
            "FACESWEEP_FOLLOW": json.dumps(settings | {"faces_asked": faces_asked, "computed": computed}),
            "PYTHONPATH": os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), packages])),
            "OPENBLAS_NUM_THREADS": "1",
        }
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "tracking.mlflow.follower"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment,
            bufsize=0,
            start_new_session=True,  # Ctrl-C is for the driver, which then lets this one close the parent run
        )
        self._news: dict[str, Any] = {"sent": 0}
        self._last_line = ""
        self._heard = time.monotonic()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    @property
    def sent(self) -> int:
        """How many child runs are known to be up to date."""
        return int(self._news["sent"])

    def computed(self) -> None:
        """Say that every trial is stored."""
        self._order(b"c")

    def finish(self, total: int, on_progress: Callable[[int], None], patient: bool = False) -> str | None:
        """Wait until everything is sent. If it is not, return why."""
        self._order(b"e")
        started, sent_before = time.monotonic(), self.sent
        silence = _LOCAL_SILENCE_SECONDS if self.uri.sqlite_path or patient else _SILENCE_SECONDS
        while self._listener.is_alive():
            self._listener.join(0.1)
            on_progress(self.sent)
            waited = time.monotonic() - started
            if min(waited, time.monotonic() - self._heard) > silence:
                return self._news.get("error") or "it does not answer"
            still_to_wait = waited * (total - self.sent) / max(self.sent - sent_before, 1)
            if not (patient or self._news.get("bulk", True)) and waited > 10 and still_to_wait > _LONGEST_WAIT_SECONDS:
                return f"it would take about {still_to_wait / 60:.0f} more minutes"
        if self._news.get("done"):
            return None
        return self._news.get("error") or self.uri.redact(self._last_line) or "the logging process was killed"

    def close(self) -> None:
        """The follower takes the end of its input as the order to stop."""
        assert self._process.stdin is not None
        self._process.stdin.close()
        try:
            self._process.wait(2.5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _order(self, order: bytes) -> None:
        assert self._process.stdin is not None
        with suppress(BrokenPipeError):
            self._process.stdin.write(order)

    def _listen(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as lines:
            for line in lines:
                try:
                    self._news |= json.loads(line)
                    self._heard = time.monotonic()
                except (ValueError, TypeError):
                    self._last_line = line.decode(errors="replace").strip()
