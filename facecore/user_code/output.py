"""Keeping what a user's code prints, and its calls of sys.exit, from affecting the program that runs it."""

import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
    """Send what this thread prints to standard error: standard output carries our tables."""
    thread = threading.get_ident()
    with _lock:
        if not isinstance(sys.stdout, _Diverted):
            sys.stdout = _Diverted(sys.stdout)
        _depth[thread] += 1
    try:
        yield
    finally:
        with _lock:
            _depth[thread] -= 1
            if not _depth.total() and isinstance(sys.stdout, _Diverted):
                sys.stdout = sys.stdout.stream
