"""Keeping what a user's code prints, and its calls of sys.exit, from affecting the program that runs it."""

import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, TextIO

USER_ERRORS = (Exception, SystemExit)
"""What fails a trial. Ctrl-C does not: it stops the sweep."""

_lock = threading.Lock()
_depth: Counter[int] = Counter()  # by thread


class _Diverted:
    """Standard output, except on the threads that are inside a user's code."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def write(self, text: str) -> int:
        if not _depth[threading.get_ident()]:
            return self.stream.write(text)
        with suppress(OSError):  # a closed pipe is no fault of the trial
            sys.stderr.write(text)
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.stderr if _depth[threading.get_ident()] else self.stream, name)


@contextmanager
def off_standard_output() -> Iterator[None]:
    """Call the user's code inside this. What the thread prints goes to standard error, as our tables need the output.

    joblib is held to this process too: a worker has one core, and another process could not import the code's copy.
    """
    thread, joblib = threading.get_ident(), sys.modules.get("joblib")
    is_ready = hasattr(joblib, "parallel_config")  # another thread may be importing it
    with _lock:
        if not isinstance(sys.stdout, _Diverted):
            sys.stdout = _Diverted(sys.stdout)
        _depth[thread] += 1
    try:
        with joblib.parallel_config(backend="sequential") if joblib and is_ready else nullcontext():
            yield
    finally:
        with _lock:
            _depth[thread] -= 1
            if not _depth.total() and isinstance(sys.stdout, _Diverted):
                sys.stdout = sys.stdout.stream
