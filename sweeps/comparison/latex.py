"""A results table in LaTeX. It needs booktabs and no other package."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from sweeps.comparison import wording
from sweeps.comparison.table import Cell, Column, ResultsTable

_SPECIAL = {letter: f"\\{letter}" for letter in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # or it would be read as an argument of the row's end before it
    "*": "{*}",
    "`": r"\`{}",
    "–": "--",
    "±": r"$\pm$",
    "×": r"$\times$",
    "−": "$-$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "ℓ": r"$\ell$",
}
_MOST_LABEL_ROWS = 22  # that fit on a page, at two lines each
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"


def escape(text: str) -> str:
    """Text that LaTeX prints as it is."""
    text = re.sub(r"\s", " ", unicodedata.normalize("NFC", text))
    return "".join(
        _letter(letter) + "{}" * (letter == "-" == following)
        for letter, following in zip(text, text[1:] + " ", strict=False)
    )


def _letter(letter: str) -> str:
    if letter in _GREEK:
        name = unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
        return f"$\\{name.title() if letter.isupper() else name}$"
    return _SPECIAL.get(letter, letter if letter.isprintable() else "?")


def latex(table: ResultsTable) -> str:
    """The main table, with a block of rows for each data set; then any tables by group."""
    blocks = list(table.by_data().values())
    step = max(1, _MOST_LABEL_ROWS // (len(table.labels) + 1))
    parts = list(_settings(table))
    for start in range(0, len(blocks), step):
        parts += _main_table(table, blocks[start : start + step])
    for column in table.columns:
        if rows := wording.by_group(column):
            top, *body = (_row(map(escape, row)) for row in rows)
            parts += _table(escape(wording.group_caption(table, column)), len(rows[0]) - 1, [top, r"\midrule", *body])
    return "\n".join(parts) + "\n"


def _main_table(table: ResultsTable, blocks: list[list[Column]]) -> list[str]:
    notes, width = wording.dash_notes(column for columns in blocks for column in columns), max(map(len, blocks))
    lines: list[str] = []
    for columns in blocks:
        padding, title = [""] * (width - len(columns)), escape(columns[0].data_title)
        lines += [r"\midrule"] * bool(lines)
        lines += [_row([rf"\emph{{{title}}}", *(escape(column.train_title) for column in columns), *padding])]
        lines += [r"\midrule"]
        for label in table.labels:
            cells = [column.cells[label] for column in columns]
            lines.append(_row([escape(label), *(_cell(cell, notes) for cell in cells), *padding]) + "[-0.6ex]")
            lines.append(_row(["", *map(_plain_mean, cells), *padding]))
    caption = wording.caption(table, "Bold")
    caption += " In brackets: the 95% interval. Below: the plain mean ± deviation over the splits."
    footnotes = "".join(f" $^{{{number}}}${escape(_sentence(reason))}" for reason, number in notes.items())
    return _table(escape(caption) + footnotes, width, lines)


def _sentence(reason: str) -> str:
    return reason.rstrip(".") + "."


def _settings(table: ResultsTable) -> Iterator[str]:
    yield r"% Needs \usepackage{booktabs}. The best settings:"
    for column in table.columns:
        for label, score in column.scores.items():
            p = wording.p_text(column, label)
            yield "% " + " ".join(f"{column.title}; {label}: {wording.setting(label, score)}{p and '; p: '}{p}".split())


def _cell(cell: Cell, notes: dict[str, int]) -> str:
    if cell.score is None:
        return f"--$^{{{notes[cell.reason]}}}$"
    figure = wording.percent(cell.score.estimate.value)
    figure = rf"\textbf{{{figure}}}" if cell.is_tied else figure
    return rf"{figure} {{\scriptsize {wording.interval(cell.score)}}}"


def _plain_mean(cell: Cell) -> str:
    return "" if cell.score is None else rf"{{\scriptsize {escape(wording.plain_mean(cell.score))}}}"


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _table(caption: str, columns: int, lines: list[str]) -> list[str]:
    opening = [
        r"\begin{table}",
        r"\centering\small\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{caption}}}",
        r"\smallskip",
    ]
    tabular = [rf"\begin{{tabular}}{{l{'c' * columns}}}", r"\toprule", *lines, r"\bottomrule", r"\end{tabular}"]
    return ["", *opening, *tabular, r"\end{table}"]
