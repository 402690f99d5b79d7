"""The numbers and sentences that every form of a results table shares."""

from collections.abc import Iterable
from pathlib import Path

from facecore.text import counted
from sweeps.comparison.table import Column, ResultsTable
from tracking.analysis.labels import LabelScore
from tracking.analysis.paired import LEVEL
from tracking.analysis.results import Results
from tracking.analysis.statistics import DRAWS
from tracking.text import describe

DASH = "–"
Rows = list[list[str]]  # the heading first


def percent(value: float) -> str:
    """Without the sign."""
    return f"{100 * value:.1f}"


def interval(score: LabelScore) -> str:
    """Such as "[93.1, 97.0]"."""
    return "[{}, {}]".format(*map(percent, score.estimate.interval))


def plain_mean(score: LabelScore) -> str:
    """Such as "95.9 ± 1.5"."""
    return percent(score.mean) + ("" if score.std is None else f" ± {percent(score.std)}")


def setting(label: str, score: LabelScore) -> str:
    """The best setting, without the method if the label says that."""
    method, _, rest = describe(score.winner.params()).partition(" ")
    return (rest or "its defaults") if label == score.winner.method else f"{method} {rest}".strip()


def p_text(column: Column, label: str) -> str:
    """The p-value against the baseline."""
    value = column.cells[label].p_value
    if value is None:
        return "baseline" if label == column.baseline and len(column.scores) > 1 else ""
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def details(column: Column) -> Rows:
    """Everything about each label of one column."""
    rows = [["label", "corrected", "95% interval", "plain mean", "p", "tried", "best setting"]]
    for label, cell in column.cells.items():
        if (score := cell.score) is None:
            rows.append([label, DASH, "", "", "", "", cell.reason])
        else:
            figures = [percent(score.estimate.value), interval(score), plain_mean(score), p_text(column, label)]
            rows.append([label, *figures, f"{score.tried:,}", setting(label, score)])
    return rows


def by_group(column: Column) -> Rows:
    """The plain mean of each label's best setting on each group. Empty without groups."""
    groups = list(dict.fromkeys(group for cell in column.cells.values() for group in cell.groups))
    rows = [
        [label, *(percent(cell.groups[group].score) if group in cell.groups else DASH for group in groups)]
        for label, cell in column.cells.items()
    ]
    return [["label", *groups], *rows] if groups else []


def group_caption(table: ResultsTable, column: Column) -> str:
    """What `by_group` shows."""
    return f"{column.title}: plain mean {table.objective.title} (%) of each best setting, by group."


def caption(table: ResultsTable, mark: str) -> str:
    """What the main table shows. `mark` is how it shows the best."""
    return (
        f"{capitalised(table.objective.title)} (%), corrected for the choice of each method's setting. "
        f"{mark} marks the best, and those not significantly worse."
    )


def dash_notes(columns: Iterable[Column]) -> dict[str, int]:
    """A number for each reason behind a dash."""
    cells = (cell for column in columns for cell in column.cells.values())
    return {
        reason: number
        for number, reason in enumerate(dict.fromkeys(cell.reason for cell in cells if cell.reason), start=1)
    }


def capitalised(text: str) -> str:
    """With the other letters as they are."""
    return text[:1].upper() + text[1:]


def protocol_paragraph(table: ResultsTable) -> str:
    """How the figures were obtained, as a paper would state it."""
    by_splits: dict[str, list[str]] = {}
    for columns in table.by_data().values():
        if sweeps := [column.sweeps[0] for column in columns if column.sweeps]:
            by_splits.setdefault(_splits(sweeps), []).append(_data(columns[0].data_title, sweeps[0]))
    sentences = [f"On {_listed(data)}, we used {splits}." for splits, data in by_splits.items()]
    tried = sorted({score.tried for column in table.columns for score in column.scores.values()}) or [0]
    among = f"{tried[0]:,}" if len(tried) == 1 else f"{tried[0]:,} to {tried[-1]:,}"
    baseline = "the best" if table.baseline is None else table.baseline
    family = "all pairs of methods" if table.baseline is None else "those tests"
    sentences += [
        "Every model was fitted on training images alone, and all methods in a column used the same splits.",
        f"For each method we chose, among {among} settings, that with the best mean {table.objective.title}.",
        "As that choice is made on the test images, we report the bootstrap bias-corrected figure (Tsamardinos, "
        f"Greasidou and Borboudakis 2018) and its 95% interval: in each of {DRAWS:,} resamplings of the images, the "
        "setting is chosen on the images drawn and scored on the others. Each image brings its results from every "
        "split, since the splits share images.",
        "The plain mean and standard deviation over the splits are given beside it.",
        f"Each method was compared with {baseline} by a two-sided paired test, whose variance comes from the same "
        f"resamplings and from the splits, at the {LEVEL:.0%} level with Holm's correction over {family} in a column.",
    ]
    return " ".join(sentences)


def _data(title: str, results: Results) -> str:
    manifest, shape = results.manifest, results.faces.image_shape
    size = "" if shape is None else ", {}×{} pixels".format(*shape)
    return f"{title} ({len(manifest.labels):,} images of {len(manifest.people):,} people{size})"


def _splits(sweeps: list[Results]) -> str:
    """Such as "20 random splits each with 2, 3 and 5 of each person's images to train"."""
    amounts: dict[tuple[str, str], list[str]] = {}
    for results in sweeps:
        seeds, text = len(results.manifest.seeds), results.manifest.protocol_text
        amount, of, rest = text.partition(" of each person's")
        if of and " " not in amount:
            key = f"{counted(seeds, 'random split')}{{each}} with ", of + rest
        elif folder := results.manifest.spec["data"].get("splits"):
            key, amount = (f"{counted(seeds, 'published split')}{{each}} from ", ""), Path(folder).name
        else:
            key, amount = ("", f" on {seeds:,} seeds" if seeds > 1 else ""), text
        amounts.setdefault(key, []).append(amount)
    return "; ".join(
        f"{before.format(each=' each' * (len(some) > 1))}{_listed(some)}{after}"
        for (before, after), some in amounts.items()
    )


def _listed(items: list[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else items[0]
