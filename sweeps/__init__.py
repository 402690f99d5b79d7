"""Running sweeps: `run` a spec, `load` the result of an earlier one, or `compare` several."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sweeps.comparison.result import ComparisonResult, compare
    from sweeps.result import SweepResult, load
    from sweeps.runner import run

__all__ = ["ComparisonResult", "SweepResult", "compare", "load", "run"]
_MODULES = {"run": "runner", "compare": "comparison.result", "ComparisonResult": "comparison.result"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command line answers --help at once.
    if name not in __all__:
        raise AttributeError(f"module 'sweeps' has no attribute {name!r}")
    return getattr(import_module(f"sweeps.{_MODULES.get(name, 'result')}"), name)


def __dir__() -> list[str]:
    return sorted({*__all__, *(name for name in globals() if name.startswith("__"))})
