"""An object that lives in a Python process of its own, which can be ended whatever it is doing."""

import os
import pickle
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import psutil


class ProcessLostError(Exception):
    """The process ended before it answered."""


class ChildProcess:
    """The object `factory(*arguments)`, in a process that ends with ours. Any thread may call its methods.

    `started` is done once the object exists. The folder `scratch` is removed, however either side ends.
    What the process prints goes to our standard error, unless it is `silent`.
    """

    def __init__(
        self,
        factory: Callable[..., Any],
        arguments: tuple[Any, ...] = (),
        environment: Mapping[str, str] | None = None,
        scratch: str = "",
        silent: bool = False,
    ) -> None:
        paths = [*map(os.path.abspath, sys.path), str(Path(__file__).parents[2])]
        self._scratch = scratch
        self._process = psutil.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as child; child.serve()", scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if silent or sys.__stderr__ is None else None,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)} | dict(environment or {}),
            start_new_session=True,  # Ctrl-C is for the driver, which saves its results and then ends this one
        )
        self._numbers, self._lock = count(), threading.Lock()
        self._unanswered: dict[int, Future[Any]] = {}
        self._is_lost = False
        threading.Thread(target=self._listen, daemon=True).start()
        self.started = self.call("", factory, arguments)

    def call(self, method: str, *arguments: Any) -> Future[Any]:
        """Calls run in order. A method that returns a future is answered when that is done, and holds up no other."""
        answer: Future[Any] = Future()
        with self._lock:
            if self._is_lost:
                answer.set_exception(ProcessLostError())
                return answer
            self._unanswered[number := next(self._numbers)] = answer
            with suppress(BrokenPipeError):  # the listener finds that out too
                pickle.dump((number, method, arguments), self._process.stdin, protocol=5)
                self._process.stdin.flush()
        return answer

    def close(self) -> None:
        """End the process and all that it has started."""
        _end(self._process, self._scratch)
        self._process.wait()

    def _listen(self) -> None:
        with suppress(EOFError, pickle.UnpicklingError), self._process.stdout as answers:
            while True:
                number, error, result = pickle.load(answers)
                answer = self._unanswered.pop(number)
                answer.set_result(result) if error is None else answer.set_exception(error)
        with self._lock, suppress(BrokenPipeError):
            self._is_lost = True
            self._process.stdin.close()
        for answer in self._unanswered.values():
            answer.set_exception(ProcessLostError())


def serve() -> None:
    """The child's side."""
    orders, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    inbox: SimpleQueue[tuple[int, str, tuple[Any, ...]]] = SimpleQueue()
    writing = threading.Lock()

    def read() -> None:
        try:
            while True:
                inbox.put(pickle.load(orders))
        finally:  # the parent has gone
            _end(psutil.Process(), sys.argv[1])

    def answer(number: int, done: Future[Any]) -> None:
        # Not left to another thread: the next call may never let go of the interpreter.
        error = _portable(done.exception())
        with writing, suppress(BrokenPipeError):
            pickle.dump((number, error, None if error else done.result()), answers, protocol=5)
            answers.flush()

    threading.Thread(target=read, daemon=True).start()
    served = _Served()
    while True:
        number, method, arguments = inbox.get()
        outcome_of(served.call, method, arguments).add_done_callback(partial(answer, number))
        del arguments  # they may hold a whole data set


def outcome_of(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
    """Call it now. What it returns or raises is put in a future, unless it is one."""
    outcome: Future[Any] = Future()
    try:
        if isinstance(result := function(*arguments), Future):
            return result
        outcome.set_result(result)
    except Exception as error:
        outcome.set_exception(error)
    return outcome


class _Served:
    def call(self, method: str, arguments: tuple[Any, ...]) -> Any:
        if method:
            return getattr(self._object, method)(*arguments)
        self._object: Any = arguments[0](*arguments[1])
        return None


def _portable(error: BaseException | None) -> BaseException | None:
    """Reading another library's exception would import that library into the parent."""
    is_ours = type(error).__module__.partition(".")[0] in ("builtins", "facecore", "sweeps")
    return error if is_ours else RuntimeError(f"{type(error).__name__}: {error}")


def _end(process: psutil.Process, scratch: str) -> None:
    family = []
    with suppress(psutil.Error):
        family = process.children(recursive=True)
    is_this_one = process.pid == os.getpid()
    for member in family if is_this_one else [process, *family]:
        with suppress(psutil.Error):
            member.kill()
    if scratch:
        shutil.rmtree(scratch, ignore_errors=True)
    if is_this_one:
        os._exit(0)
