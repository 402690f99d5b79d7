"""Tables and the winner, on standard output."""

import json
import sys
from typing import Any

from sweeps.console import counted
from tracking.analysis.results import Results
from tracking.analysis.tables import Table
from tracking.text import describe, short_text, write_csv

_ALWAYS_SHOWN = ("method", "accuracy", "accuracy_std", "fit_seconds", "predict_seconds", "split_seed")


def print_table(table: Table, form: str) -> None:
    rows = zip(*table.values(), strict=True)
    if form == "csv":
        write_csv(sys.stdout, list(table), rows)
    elif form == "json":
        print(json.dumps([dict(zip(table, row, strict=True)) for row in rows]))
    else:
        columns = [_aligned(name, values) for name, values in table.items()]
        print("\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True)))


def for_the_eye(table: Table, results: Results) -> Table:
    """Without the columns that are the same throughout the sweep."""
    extra = [results.second_objective or "", "member_accuracy", "error"]
    extra += ["status"] if set(table.get("status", ())) - {"done"} else []
    return {name: values for name, values in table.items() if name in (*_ALWAYS_SHOWN, *results.varying_axes, *extra)}


def print_winner(results: Results) -> None:
    summary = results.summary
    print(summary.headline())
    if holdout := summary.holdout:
        low, high = holdout["interval"]
        print(
            f"On {holdout['images']:,} held-out images: {holdout['accuracy']:.1%}",
            f"(95% interval {low:.1%} to {high:.1%})",
        )
    print(f"Winner: {describe(summary.params)}")
    mean = f"  {summary.accuracy:.1%} ± {summary.accuracy_std:.1%} over {counted(len(results.trials.seeds), 'seed')}"
    print(mean + (f", flattered by being the best of {summary.compared:,}" if summary.compared > 1 else ""))
    if len(summary.tied) > 1:
        print(f"{counted(len(summary.tied) - 1, 'other configuration')} cannot be told from it", end=". ")
        is_winner = summary.simplest == summary.params
        print("None is simpler." if is_winner else "The simplest:")
        if not is_winner:
            print(f"  {describe(summary.simplest)} ({summary.simplest_accuracy:.1%})")


def _aligned(name: str, values: list[Any]) -> list[str]:
    is_text = any(isinstance(value, str) and value != "all" for value in values)
    cells = [name.replace("_seconds", "_ms"), *(_cell(name, value) for value in values)]
    width = max(map(len, cells))
    return [cell.ljust(width) if is_text else cell.rjust(width) for cell in cells]


def _cell(name: str, value: Any) -> str:
    if value is None:
        return "-"
    if "accuracy" in name:
        return f"{value:.2%}"
    if name.endswith("_seconds"):
        return f"{1000 * value:,.1f}"
    # A file's name may hold a terminal's control codes.
    return "".join(letter if letter.isprintable() else "?" for letter in short_text(value))
