"""A results table as text: for the terminal, or as CSV, JSON, Markdown or LaTeX."""

import io
import json
import re
from collections.abc import Callable, Iterator

from sweeps.cli.output import aligned
from sweeps.comparison import wording
from sweeps.comparison.latex import latex
from sweeps.comparison.table import Cell, Column, ResultsTable
from sweeps.comparison.wording import DASH, Rows, percent
from tracking.text import write_csv

_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$#]")


def overview(table: ResultsTable) -> str:
    """The corrected figures alone, with the reasons for any dashes."""
    notes = wording.dash_notes(table.columns)

    def figure(cell: Cell) -> str:
        if cell.score is None:
            return f"{DASH} ({notes[cell.reason]})"
        return _mark(cell) + percent(cell.score.estimate.value)

    blocks = [
        _aligned(
            [[title, *(column.train_title for column in columns)]]
            + [[label, *(figure(column.cells[label]) for column in columns)] for label in table.labels]
        )
        for title, columns in table.by_data().items()
    ]
    footnotes = [aligned([[f"({number}) {reason}"] for reason, number in notes.items()], [False])] if notes else []
    return "\n\n".join([wording.caption(table, "*"), *blocks, *footnotes]) + "\n"


def terminal(table: ResultsTable) -> str:
    """Every column in full; then, if there are several, the overview."""
    blocks = []
    for column in table.columns:
        rows = wording.details(column)
        for row, cell in zip(rows[1:], column.cells.values(), strict=True):
            row[1] = _mark(cell) + row[1]
        rows[0][0] = column.title
        blocks += [_aligned(rows, ends_with_text=True)] if column.sweeps else []
        if groups := wording.by_group(column):
            blocks.append(_aligned([["plain mean by group", *groups[0][1:]], *groups[1:]]))
    return "\n\n".join([*blocks, overview(table) if len(table.columns) > 1 else wording.caption(table, "*") + "\n"])


def _mark(cell: Cell) -> str:
    return "*" if cell.is_tied else ""


def _aligned(rows: Rows, ends_with_text: bool = False) -> str:
    return aligned(rows, [False, *[True] * (len(rows[0]) - 2), not ends_with_text])


def markdown(table: ResultsTable) -> str:
    """The main table of each data set, and then every column in full."""
    notes = wording.dash_notes(table.columns)

    def figure(cell: Cell) -> str:
        if cell.score is None:
            return f"{DASH} ({notes[cell.reason]})"
        return f"{_bold(percent(cell.score.estimate.value), cell)} {wording.interval(cell.score)}"

    blocks = [_escape(wording.caption(table, "Bold")) + " In brackets: the 95% interval."]
    for title, columns in table.by_data().items():
        rows = [[_escape(title), *(_escape(column.train_title) for column in columns)]]
        rows += [[_escape(label), *(figure(column.cells[label]) for column in columns)] for label in table.labels]
        blocks.append(_piped(rows))
    blocks += [f"({number}) {_escape(reason)}" for reason, number in notes.items()]
    for column in table.columns:
        blocks += _markdown_details(table, column) if column.sweeps else ()
    return "\n\n".join(blocks) + "\n"


def _markdown_details(table: ResultsTable, column: Column) -> Iterator[str]:
    rows = wording.details(column)
    rows[0][0] = column.title
    yield _piped([[_escape(row[0]), *row[1:-1], _escape(row[-1])] for row in rows])
    if groups := wording.by_group(column):
        yield "On " + _escape(wording.group_caption(table, column))
        yield _piped([list(map(_escape, row)) for row in groups])


def _bold(text: str, cell: Cell) -> str:
    return f"**{text}**" if cell.is_tied else text


def _escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def _piped(rows: Rows) -> str:
    heading, *body = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([heading, "|" + "---|" * len(rows[0]), *body])


def _csv(table: ResultsTable) -> str:
    tidy, stream = table.tidy(), io.StringIO()
    write_csv(stream, list(tidy), zip(*tidy.values(), strict=True))
    return stream.getvalue()


def _json(table: ResultsTable) -> str:
    tidy = table.tidy()
    return json.dumps([dict(zip(tidy, row, strict=True)) for row in zip(*tidy.values(), strict=True)]) + "\n"


FORMATS: dict[str, Callable[[ResultsTable], str]] = {
    "table": terminal,
    "csv": _csv,
    "json": _json,
    "markdown": markdown,
    "latex": latex,
}
