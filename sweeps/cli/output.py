"""Tables and the winner, on standard output."""

import json
import sys
from collections.abc import Sequence

from tracking.analysis.results import Results
from tracking.analysis.tables import Table
from tracking.text import cell_text, is_numeric, write_csv

_ALWAYS_SHOWN = ("method", "fit_seconds", "predict_seconds", "split_seed")


def print_table(table: Table, form: str) -> None:
    """As "csv", "json" or an aligned "table"."""
    rows = zip(*table.values(), strict=True)
    if form == "csv":
        write_csv(sys.stdout, list(table), rows)
    elif form == "json":
        print(json.dumps([dict(zip(table, row, strict=True)) for row in rows]))
    else:
        _print_aligned(table)


def for_the_eye(table: Table, results: Results) -> Table:
    """Without the columns that are the same throughout the sweep."""
    extra = [
        results.objective.name,
        f"{results.objective.name}_std",
        results.second_objective or "",
        "member_accuracy",
        "error",
    ]
    extra += ["status"] if set(table.get("status", ())) - {"done"} else []
    return {name: values for name, values in table.items() if name in (*_ALWAYS_SHOWN, *results.varying_axes, *extra)}


def print_winner(results: Results) -> None:
    """The figure to quote, the winner and its ties."""
    print(results.summary.headline())
    for name, text in results.summary.facts(len(results.trials.seeds)).items():
        print(f"{name}: {_printable(text)}")


def _print_aligned(table: Table) -> None:
    rows = [
        [cell_text(value, name) for name, value in zip(table, row, strict=True)]
        for row in zip(*table.values(), strict=True)
    ]
    heading = [name.replace("_seconds", "_ms") for name in table]
    print(aligned([heading, *rows], list(map(is_numeric, table.values()))))


def aligned(rows: Sequence[Sequence[str]], to_right: Sequence[bool]) -> str:
    """Rows of text in columns."""
    from rich.console import Console
    from rich.table import Column
    from rich.table import Table as Grid
    from rich.text import Text

    columns = [Column(justify="right" if right else "left", no_wrap=True) for right in to_right]
    grid = Grid(*columns, box=None, pad_edge=False, show_header=False)
    for row in rows:
        grid.add_row(*(Text(_printable(text)) for text in row))
    console = Console(width=100_000, force_jupyter=False)  # a cut number is worse than a long line
    with console.capture() as captured:
        console.print(grid)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())


def _printable(text: str) -> str:
    """A file's name may hold a terminal's control codes."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)
