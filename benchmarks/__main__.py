"""python -m benchmarks [GROUP ... | --write]

It prints the tables of docs/benchmarks.md, and with --write also puts each there. A group that fails stops no other.
"""

import os
import re
import shutil
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path

from tracking.mlflow import keep_mlflow_quiet

# By table, the most important first. Each is a function of the same name in that module.
TABLES = {
    "Speed": "headline.surface headline.randomness headline.tpe headline.large headline.export driver.driver",
    "Other data and features": "wide.wide",
    "Other jobs and commands": "table.table projections.kernel_pca estimators.estimators everyday.small "
    "everyday.commands everyday.images everyday.ui",
}
ON_REQUEST = "everyday.growth everyday.study honesty.racing honesty.auto honesty.searching honesty.optimism"
ON_REQUEST += " verification.strangers verification.verification report.report"
_HEADER = "| what | facesweep | peer | ratio | target |\n|---|---|---|---|---|"


def _print_rows(rows: Callable[[], Iterator[object]], lines: list[str]) -> None:
    """A group yields Rows, or the lines of a table of its own. `lines` are the table so far."""
    for row in rows():
        if not isinstance(row, str):
            ratio = "" if row.ratio is None else f"{row.ratio:,.{row.ratio < 100:d}f}×"
            row = f"{_HEADER}\n" * (not lines) + f"| {row.what} | {row.ours} | {row.peer} | {ratio} | {row.target} |"
        print(row, flush=True)
        lines.append(row)


def _write_table(title: str, lines: list[str]) -> None:
    """Replace the first table under this heading."""
    page = Path(__file__).parents[1] / "docs/benchmarks.md"
    pattern = rf"(?m)(^## {title}\n(?:(?![|#]).*\n)*)(?:\|.*\n)+"
    page.write_text(re.sub(pattern, lambda found: found[1] + "\n".join(lines) + "\n", page.read_text(), count=1))


def main() -> int:
    """Rows go to standard output, and the durations to standard error."""
    from benchmarks.setting import SCRATCH

    places = {group.partition(".")[2]: group for groups in (*TABLES.values(), ON_REQUEST) for group in groups.split()}
    writes = sys.argv[1:] == ["--write"]
    chosen = [] if writes else sys.argv[1:]
    if unknown := set(chosen) - set(places):
        raise SystemExit(f"There is no group {min(unknown)}. Choose from {', '.join(places)}.")
    tables = {"Chosen groups": " ".join(places[name] for name in chosen)} if chosen else TABLES
    SCRATCH.mkdir()
    # An empty cache makes the first sweep the first on its machine.
    os.environ |= {"XDG_CACHE_HOME": str(SCRATCH / "cache"), "NUMBA_CACHE_DIR": str(SCRATCH / "numba")}
    durations, failed = {}, False
    try:
        for title, groups in tables.items():
            print(f"\n## {title}\n", flush=True)
            lines: list[str] = []
            for group in groups.split():
                os.environ.pop("MLFLOW_TRACKING_URI", None)  # the user's, or the one that a peer has set
                (module, name), started = group.split("."), time.monotonic()
                try:
                    _print_rows(getattr(import_module(f"benchmarks.{module}"), name), lines)
                except (Exception, SystemExit):
                    traceback.print_exc()
                    failed = True
                durations[name] = time.monotonic() - started
                if writes and lines:
                    _write_table(title, lines)
    finally:
        print("\nSeconds:", ", ".join(f"{name} {took:.0f}" for name, took in durations.items()), file=sys.stderr)
        shutil.rmtree(SCRATCH)
    return int(failed)


# An older BLAS kernel may have been forced; both sides should have the machine's best, and compiled bytecode.
for setting in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "RAY_ADDRESS", "PYTHONDONTWRITEBYTECODE"):
    os.environ.pop(setting, None)
os.environ["MLFLOW_LOGGING_LEVEL"] = "ERROR"
keep_mlflow_quiet()
raise SystemExit(main())
