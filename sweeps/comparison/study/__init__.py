"""The classic study of subspace methods, on any data set: ordinary sweeps, and one report over them all."""

from sweeps.comparison.study.runner import run_study

__all__ = ["run_study"]
