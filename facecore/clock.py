"""The clock behind `fit_seconds` and `predict_seconds`."""

import threading
import time
from functools import cache

import numpy as np

_charged = threading.local()


def cpu_seconds() -> float:
    """A worker computes on one thread, so this leaves out only its waiting for a core that others have taken."""
    return time.thread_time() + getattr(_charged, "seconds", 0.0)


def charge(seconds: float) -> None:
    """Count work that is reused as if it were done again, so that a time does not depend on who came first."""
    _charged.seconds = getattr(_charged, "seconds", 0.0) + seconds


@cache
def warm_up() -> None:
    """Have BLAS and LAPACK load their code and claim their buffers, which would count against the first trial."""
    # Once glibc has freed a block this large, it reuses smaller ones instead of asking for fresh pages every time.
    np.empty(30 * 2**20, np.uint8)
    rows = np.random.default_rng(0).random((128, 512))
    np.linalg.eigh(rows @ rows.T)
