"""Results as tidy tables: a list of values for each column, with None where there is none."""

from typing import Any

import numpy as np

from facecore.arrays import Array, Integers
from facecore.configuration import AXES
from tracking.analysis.results import Results, std_over_seeds
from tracking.store.trials import DONE, FAILED

Table = dict[str, list[Any]]


def configurations_table(results: Results, rows: Integers) -> Table:
    trials = results.trials
    done = trials.state[rows] == DONE
    scored = done.any(axis=1)
    accuracy = np.zeros(len(rows))
    accuracy[scored] = trials.mean_accuracy(rows[scored])
    table = _axes(results, rows)
    table["accuracy"] = _where(scored, accuracy)
    table["accuracy_std"] = _where(scored, std_over_seeds(trials.accuracy(rows)))
    for name in ("fit_seconds", "predict_seconds"):
        table[name] = _where(scored, results.cost(name, rows).round(7))
    if "fusion" in table:
        table["member_accuracy"] = [
            trials.member_accuracy(row, np.flatnonzero(has_trial).tolist()) if fusion and has_trial.any() else None
            for row, fusion, has_trial in zip(rows.tolist(), table["fusion"], done, strict=True)
        ]
    table["model_size"] = [results.plan.model_sizes[row] for row in rows.tolist()]
    table["seeds"] = done.sum(axis=1).tolist()
    failed, pruned = (trials.state[rows] == FAILED).any(axis=1), np.isin(rows, results.plan.pruned)
    table["status"] = np.select([failed, pruned, done.all(axis=1)], ["failed", "pruned", "done"], "unfinished").tolist()
    return table


def trials_table(results: Results, top: int | None = None) -> Table:
    """Trials by their configuration's rank, then by seed."""
    trials, listed = results.trials, results.listed[:top]
    places, columns = (found[:top] for found in np.nonzero(np.isin(trials.state[listed], (DONE, FAILED))))
    rows = listed[places]
    done = trials.state[rows, columns] == DONE
    spread_out = places.tolist()
    table = {axis: [values[place] for place in spread_out] for axis, values in _axes(results, listed).items()}
    table["split_seed"] = trials.seeds[columns].tolist()
    table["accuracy"] = _where(done, trials.accuracy(listed)[places, columns])
    for name, seconds in zip(("fit_seconds", "predict_seconds"), trials.seconds[rows, columns].T, strict=True):
        table[name] = _where(done, seconds.astype(np.float64).round(7))
    cells = list(zip(rows.tolist(), columns.tolist(), done.tolist(), strict=True))
    if "fusion" in table:
        table["member_accuracy"] = [
            trials.member_accuracy(row, [column]) if fusion and is_done else None
            for (row, column, is_done), fusion in zip(cells, table["fusion"], strict=True)
        ]
    if not done.all():
        table["error"] = [None if is_done else trials.problems[row, column].cause for row, column, is_done in cells]
    return table


def _axes(results: Results, rows: Integers) -> Table:
    """The axes that at least one of the rows reads."""
    configs = [results.trials.configs[row] for row in rows.tolist()]
    table = {axis: list(values) for axis, *values in zip(AXES, *configs, strict=False)}
    for place, config in enumerate(configs):
        for axis, value in config.own_params.items():
            if axis not in table:
                table[axis] = [None] * len(configs)
            table[axis][place] = value
    return {axis: values for axis, values in table.items() if values.count(None) < len(values) or axis == "method"}


def _where(present: Array, values: Array) -> list[Any]:
    return np.where(present, values.astype(object), None).tolist()  # type: ignore[no-any-return,call-overload]
