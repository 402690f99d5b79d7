"""The clock behind `fit_seconds` and `predict_seconds`."""

import time

cpu_seconds = time.thread_time
"""A worker computes on one thread, so this leaves out only its waiting for a core that Ray or the logger has taken."""
