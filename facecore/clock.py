"""The clock behind `fit_seconds` and `predict_seconds`."""

import time
from functools import cache

import numpy as np

cpu_seconds = time.thread_time
"""A worker computes on one thread, so this leaves out only its waiting for a core that Ray or the logger has taken."""


@cache
def warm_up() -> None:
    """Have BLAS and LAPACK load their code and claim their buffers, which would count against the first trial."""
    rows = np.random.default_rng(0).random((128, 512))
    np.linalg.eigh(rows @ rows.T)
