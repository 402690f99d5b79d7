"""What a comparison's page shows."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from markupsafe import Markup

from facecore.arrays import Array
from facecore.methods import METHODS, find_method
from facecore.text import counted
from sweeps.comparison import wording
from sweeps.comparison.table import Cell, Column, ResultsTable, training_counts
from tracking.analysis.labels import LabelScore
from tracking.analysis.tables import Table
from tracking.report.figures.charts import Curve, Scale, chart, score_scale
from tracking.report.page import Block, Listing, Page, Picture, Section, link
from tracking.store.workspace import safe_name

_MOST_BANDS = 3  # more would hide each other


def comparison_page(table: ResultsTable, files: Sequence[str]) -> Page:
    """`files` hold the table in other formats, beside the page."""
    title = wording.capitalised(table.objective.title)
    sections = [
        Section(
            "The table", [*_main_tables(table), Markup("For a paper: ") + Markup(", ").join(map(link, files, files))]
        ),
        Section("The protocol", [wording.protocol_paragraph(table)]),
        Section(f"{title} against training size", list(_against_training_size(table))),
        Section(f"{title} against dimensions", list(_against_dimensions(table))),
        Section("By group", list(_groups(table))),
        Section("Settings and tests", _details(table)),
    ]
    subtitle = f"{counted(len(table.labels), 'label')} on {', '.join(table.by_data())}"
    versions = ", ".join(f"{name} {version}" for name, version in table.sweeps[0].versions.items())
    footer = {"Sweeps": ", ".join(results.folder.name for results in table.sweeps), "Versions": versions}
    return Page(table.name, subtitle, _headline(table), {}, sections, footer, True, list(_findings(table)))


def _headline(table: ResultsTable) -> str:
    columns = [column for column in table.columns if column.scores]
    if not columns:
        return "No label has a result yet"
    label, wins = Counter(column.best for column in columns).most_common(1)[0]
    where = f" in {wins} of {len(columns)} columns" if len(columns) > 1 else ""
    return f"{label} has the best corrected {table.objective.title}{where}"


def _findings(table: ResultsTable) -> Iterator[str]:
    columns = [column for column in table.columns if len(column.scores) > 1]
    tied = {label: sum(column.cells[label].is_tied for column in columns) for label in table.labels}
    everywhere = " in any column" if len(columns) > 1 else ""
    if always := [label for label, count in tied.items() if count == len(columns) > 0]:
        yield f"Not significantly worse than the best{everywhere}: {', '.join(always)}."
    ran = {label for column in columns for label in column.scores}
    if never := [label for label, count in tied.items() if not count and label in ran]:
        yield f"Significantly worse than the best{everywhere and ' throughout'}: {', '.join(never)}."


def _main_tables(table: ResultsTable) -> Iterator[Block]:
    notes = wording.dash_notes(table.columns)

    def figure(cell: Cell) -> Markup:
        if cell.score is None:
            return Markup("{} ({})").format(wording.DASH, notes[cell.reason])
        form = Markup("<strong>{}</strong> <small>{}</small>" if cell.is_tied else "{} <small>{}</small>")
        return form.format(wording.percent(cell.score.estimate.value), wording.interval(cell.score))

    yield wording.caption(table, "Bold") + " In brackets: the 95% interval."
    for place, (title, columns) in enumerate(table.by_data().items(), start=1):
        cells = {column.train_title: list(map(figure, column.cells.values())) for column in columns}
        yield Listing(_file_name("table", place, title), f"{title}.", {"label": table.labels} | cells)
    yield from (f"({number}) {reason}" for reason, number in notes.items())


def _details(table: ResultsTable) -> list[Block]:
    baseline = "the best" if table.baseline is None else table.baseline
    blocks: list[Block] = [
        f"p is that of a paired test against {baseline}, with Holm's correction. The plain mean is optimistic, as the "
        "best of the settings tried; ± is the deviation over the splits."
    ]
    for place, column in enumerate(table.columns, start=1):
        if column.sweeps:
            name = _file_name("settings", place, column.title)
            blocks.append(Listing(name, f"{column.title}.", _as_table(wording.details(column))))
    return blocks


def _groups(table: ResultsTable) -> Iterator[Block]:
    for place, column in enumerate(table.columns, start=1):
        if rows := wording.by_group(column):
            rows[0][1:] = [f"group {group}" if group == "label" else group for group in rows[0][1:]]
            yield Listing(
                _file_name("groups", place, column.title), wording.group_caption(table, column), _as_table(rows)
            )


def _against_training_size(table: ResultsTable) -> Iterator[Block]:
    for place, (title, columns) in enumerate(table.by_data().items(), start=1):
        sized = {_images_a_person(column): column for column in columns if column.scores and not column.qualifier}
        if len(sized) < 2:
            continue
        curves, has_bands = [], len(table.labels) <= _MOST_BANDS
        for colour, label in enumerate(table.labels):
            points = [(x, sized[x].scores[label].estimate) for x in sorted(sized) if label in sized[x].scores]
            if points:
                x, y = np.array([(x, estimate.value) for x, estimate in points]).T
                spread = np.abs(np.array([estimate.interval for _, estimate in points]).T - y)
                curves.append(_curve(label, x, y, colour)._replace(spread=spread if has_bands else None))
        figure = chart(curves, Scale("training images per person", "whole"), score_scale(table.objective))
        caption = f"{title}: the corrected figure{', with its 95% interval' * has_bands}."
        yield Picture(_file_name("training-size", place, title), caption, figure)


def _images_a_person(column: Column) -> float:
    return float(training_counts(column.sweeps[0]).mean())


def _against_dimensions(table: ResultsTable) -> Iterator[Block]:
    for place, column in enumerate(table.columns, start=1):
        along = {label: _by_dimensions(score) for label, score in column.scores.items()}
        sizes = [size for best in along.values() for size in best]
        if not any(len(best) > 1 for best in along.values()):
            continue
        curves = []
        for label, best in along.items():
            x = np.array(sorted(best) or [min(sizes), max(sizes)])
            y = np.array([best.get(size, column.scores[label].mean) for size in x.tolist()])
            curve = _curve(label, x, y, table.labels.index(label))
            curves.append(curve if best else curve._replace(kind="dashed"))
        scale = Scale("dimensions", "log" if max(sizes) > 30 * min(sizes) else "whole")
        caption = f"{column.title}: the plain mean of each label's best setting with that many dimensions."
        caption += " A flat dashed line is a label without such an axis." * (not all(along.values()))
        figure = chart(curves, scale, score_scale(table.objective))
        yield Picture(_file_name("dimensions", place, column.title), caption, figure)


def _by_dimensions(score: LabelScore) -> dict[int, float]:
    """The best mean at each number of dimensions."""
    trials, best = score.results.trials, dict[int, float]()
    for row, mean in zip(score.ranking.tolist(), trials.mean_score(score.ranking).tolist(), strict=True):
        config = trials.configs[row]
        # By name, so that none of the user's code is run.
        axis = find_method(config.method).size_axis if config.method in METHODS else "dims"
        if isinstance(size := config.get(axis or ""), int):
            best.setdefault(size, mean)
    return best


def _curve(label: str, x: Array, y: Array, colour: int) -> Curve:
    return Curve(label, x, y, kind="line" if len(x) > 1 else "points", colour=colour)


def _as_table(rows: wording.Rows) -> Table:
    return {heading: list(cells) for heading, *cells in zip(*rows, strict=True)}


def _file_name(kind: str, place: int, title: str) -> str:
    return f"{kind}-{place}-{safe_name(title)}"
