"""Results as pandas data frames, in which every column has one type."""

import math
from typing import Any

import numpy as np
import pandas as pd

from facecore.arrays import Integers
from facecore.errors import InputError
from facecore.evaluation.verification import STRANGER
from tracking.analysis.levels import is_number
from tracking.analysis.results import Results
from tracking.analysis.scores import pair_scores
from tracking.analysis.tables import Table, configurations_table, trials_table
from tracking.store.trials import DONE
from tracking.text import describe, value_text

_LARGEST_MATRIX = 10_000  # people: 800 MB


def configurations_frame(results: Results, rows: Integers) -> pd.DataFrame:
    """The table of `facesweep results`, with each row's rank and whether it is tied with the winner."""
    ranks: list[int | None] = [None] * len(results.trials.configs)
    for rank, row in enumerate(results.ranking.tolist(), start=1):
        ranks[row] = rank
    tied = np.isin(rows, results.summary.tied if len(results.ranking) else [])
    frame = _frame(results, configurations_table(results, rows))
    return frame.assign(rank=pd.array([ranks[row] for row in rows.tolist()], "Int64"), tied=tied)


def trials_frame(results: Results) -> pd.DataFrame:
    """The table of `facesweep results --trials`."""
    return _frame(results, trials_table(results))


def predictions_frame(results: Results, row: int) -> pd.DataFrame:
    """A line for each test image of each seed that a configuration has met."""
    seeds, images, truth, predicted = results.trials.tests(row, _seeds_met(results, row))
    people, true = results.faces.people, results.faces.codes[images]
    table = {
        "split_seed": seeds,
        "image": images.astype(np.int64),
        "source": results.faces.sources[images],
        "true": people[true],
        "predicted": people[predicted],
    }
    texts = {name: "string" for name, column in table.items() if column.dtype.kind in "UO"}
    frame = pd.DataFrame(table).astype(texts).assign(correct=true == predicted)
    if (is_stranger := truth == STRANGER).any():  # no name could be correct, so they stay out of a mean
        frame = frame.assign(correct=frame["correct"].astype("boolean").mask(is_stranger), stranger=is_stranger)
    return frame


def scores_frame(results: Results, row: int) -> pd.DataFrame:
    """A line for each pair of a test image and an enrolled person, on every seed."""
    found = pair_scores(results, row)
    return pd.DataFrame(found.lines(results.faces), columns=list(found.COLUMNS))


def confusion_frame(results: Results, row: int) -> pd.DataFrame:
    """Counts over all seeds, with a row for each true person and a column for each predicted one."""
    people = results.manifest.people
    if len(people) > _LARGEST_MATRIX:
        raise InputError(
            f"A confusion matrix of {len(people):,} people is too large; the limit is {_LARGEST_MATRIX:,}. "
            'Use predictions().value_counts(["true", "predicted"]).'
        )
    counts = results.trials.confusion(row, _seeds_met(results, row)).dense(len(people))
    return pd.DataFrame(counts, pd.Index(people, name="true"), pd.Index(people, name="predicted"))


def _seeds_met(results: Results, row: int) -> list[int]:
    if not (columns := np.flatnonzero(results.trials.state[row] == DONE).tolist()):
        name = describe(results.trials.configs[row].params())
        raise InputError(f"Every trial of {name} failed, so it has no predictions. result.trials has the errors.")
    return columns


def _frame(results: Results, table: Table) -> pd.DataFrame:
    columns: dict[str, Any] = {}
    for name, values in table.items():
        if name in results.axes:
            columns |= _axis_columns(name, values)
        elif any(isinstance(value, str) for value in values):
            columns[name] = pd.array(values, "string")
        else:
            columns[name] = np.array(values, np.float64 if None in values or not values else None)
    return pd.DataFrame(columns)


def _axis_columns(axis: str, values: list[Any]) -> dict[str, Any]:
    """Numbers among words stay numbers, with "all" as infinity. The words are kept in a second column."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds & {list, dict}:
        return {axis: pd.Series(values, dtype=object)}
    if kinds == {bool}:
        return {axis: pd.array(values, "boolean")}
    if kinds and kinds <= {int, float}:
        return {axis: pd.array(values, "Int64" if kinds == {int} else "Float64")}
    texts = pd.array([None if value is None else value_text(value) for value in values], "string")
    numbers = [value if is_number(value) else math.inf if value == "all" else None for value in values]
    if all(number is None for number in numbers):
        return {axis: texts}
    return {**_axis_columns(axis, numbers), f"{axis}_text": texts}
