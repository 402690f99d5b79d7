"""Giving up on the user's code when it runs on a thread of this process."""

import ctypes
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


class Interrupted(BaseException):
    """Not an Exception, so that neither the user's code nor a worker takes it for a failed trial."""


def interrupt(thread: threading.Thread) -> None:
    """Raise Interrupted in a thread, at its next line of Python. Compiled code runs on until it returns."""
    if thread.is_alive():
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(Interrupted))


def on_a_thread(function: Callable[[], T]) -> tuple[threading.Thread, Future[T]]:
    """Begin a call that keeps neither this thread nor the end of the program waiting."""
    outcome: Future[T] = Future()

    def call() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=call, daemon=True)
    thread.start()
    return thread, outcome
