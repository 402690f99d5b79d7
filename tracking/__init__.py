"""Stored results, their statistics, and everything that is rebuilt from them."""

DEFAULT_WORKSPACE = "facesweep-runs"
