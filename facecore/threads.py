"""Cores, and the threads that libraries start on them."""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from importlib import import_module
from typing import Any

_lock, _settings_lock = threading.RLock(), threading.RLock()
_limits: list[Any] = []
_holders = 0
_SMALL, _LARGE = 1_000_000, 5_000_000  # values


@cache
def usable_cores() -> int:
    """Within this process's affinity and its container's quota."""
    return int(_imported("joblib").cpu_count())


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit the BLAS libraries that are loaded. The limit is the process's, so the last thread to leave lifts it."""
    global _holders
    with _lock:
        _limits.append(_imported("threadpoolctl").ThreadpoolController().select(user_api="blas").limit(limits=1))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            while _limits and not _holders:
                _limits.pop().restore_original_limits()


@contextmanager
def temporary_settings() -> Iterator[None]:
    """For a block that changes settings of the whole process, and restores them: one thread at a time may.

    The filters of warnings are restored here.
    """
    with _settings_lock, warnings.catch_warnings():
        yield


def blas_threads_for(values: int) -> AbstractContextManager[None]:
    """For a fit on so many values. On small matrices, threads that wait for a busy core cost more than they save."""
    return one_blas_thread() if values < _LARGE else nullcontext()


def suits_threads(values: int) -> bool:
    """Whether several fits on so many values are best made at once: each has one BLAS thread, and keeps it busy."""
    return _SMALL < values < _LARGE


def _imported(name: str) -> Any:
    """Both libraries set a variable of Intel's OpenMP when they are imported. The caller's environment is not ours."""
    with _lock:
        unset = {"KMP_INIT_AT_FORK", "KMP_DUPLICATE_LIB_OK"} - os.environ.keys()
        module = import_module(name)
        for variable in unset:
            os.environ.pop(variable, None)
    return module
