"""`results`, `best` and `report`."""

import json
from argparse import Namespace

from sweeps.cli.output import for_the_eye, print_table, print_winner
from sweeps.console import Console
from sweeps.result import SweepResult, load
from tracking.analysis.tables import configurations_table, trials_table

_TABLE_ROWS = 20


def open_result(name: str | None, workspace: str) -> SweepResult:
    """A stored sweep, with a warning if it has not finished."""
    found = load(name, workspace)
    if found.results.manifest.state != "finished":
        Console().warn(f"The sweep {found.name!r} has not finished: these are its results so far.")
    return found


def results(arguments: Namespace) -> int:
    """Print the ranked configurations, or their trials."""
    found, is_table = open_result(arguments.name, arguments.dir).results, arguments.format == "table"
    top = _TABLE_ROWS if is_table and arguments.top is None else arguments.top
    table = trials_table(found, top) if arguments.trials else configurations_table(found, found.listed[:top])
    print_table(for_the_eye(table, found) if is_table else table, arguments.format)
    if is_table and arguments.top is None and len(table["method"]) == top:
        Console().say(
            f"The first {top} rows, of {len(found.listed):,} configurations. For more: --top N, or --format csv."
        )
    return 0


def best(arguments: Namespace) -> int:
    """Print the winner."""
    found = open_result(arguments.name, arguments.dir).results
    if arguments.format == "table":
        print_winner(found)
        return 0
    shown = found.summary.named()
    shown["tied"] = [found.trials.configs[row].params() for row in found.summary.tied]
    print(json.dumps(shown))
    return 0


def report(arguments: Namespace) -> int:
    """Write the report, and print its path."""
    from tracking.report.sweep import write_report

    found = open_result(arguments.name, arguments.dir).results
    write_report(found)
    print(found.folder.report)
    return 0
