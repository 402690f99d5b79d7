"""Results as tidy tables: a list of values for each column, with None where there is none."""

from typing import Any

import numpy as np

from facecore.arrays import Array, Integers
from tracking.analysis.results import Results
from tracking.analysis.statistics import std_over_seeds
from tracking.store.trials import DONE, FAILED
from tracking.text import parameter_columns

Table = dict[str, list[Any]]


def configurations_table(results: Results, rows: Integers) -> Table:
    """A line for each of these rows."""
    trials = results.trials
    done = trials.state[rows] == DONE
    scored = done.any(axis=1)
    table, means = _axes(results, rows), trials.measures(rows)
    table[results.objective.name] = _where(scored, means.pop(results.objective.name))
    table[f"{results.objective.name}_std"] = _where(done.sum(axis=1) > 1, std_over_seeds(trials.score(rows)))
    table |= {name: _where(scored, values) for name, values in means.items()}
    for name in ("fit_seconds", "predict_seconds"):
        table[name] = _where(scored, results.cost(name, rows).round(7))
    if results.model_seconds:
        table["model_seconds"] = [results.model_seconds.get(row) for row in rows.tolist()]
    if any(ensembles := [trials.configs[row].is_ensemble for row in rows.tolist()]):
        table["member_accuracy"] = [
            trials.member_accuracy(row, np.flatnonzero(has_trial).tolist()) if is_ensemble and has_trial.any() else None
            for row, is_ensemble, has_trial in zip(rows.tolist(), ensembles, done, strict=True)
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
    by_seed = [trials.measures(listed, [column]) for column in range(len(trials.seeds))]
    for name in by_seed[0]:
        table[name] = _where(done, np.array([means[name] for means in by_seed])[columns, places])
    for name, seconds in zip(("fit_seconds", "predict_seconds"), trials.seconds[rows, columns].T, strict=True):
        table[name] = _where(done, seconds.astype(np.float64).round(7))
    cells = list(zip(rows.tolist(), columns.tolist(), done.tolist(), strict=True))
    if any(ensembles := [trials.configs[row].is_ensemble for row in rows.tolist()]):
        table["member_accuracy"] = [
            trials.member_accuracy(row, [column]) if is_ensemble and is_done else None
            for (row, column, is_done), is_ensemble in zip(cells, ensembles, strict=True)
        ]
    if not done.all():
        table["error"] = [None if is_done else trials.problems[row, column].cause for row, column, is_done in cells]
    return table


def _axes(results: Results, rows: Integers) -> Table:
    """The axes that at least one of the rows reads."""
    return parameter_columns([results.trials.configs[row] for row in rows.tolist()])


def _where(present: Array, values: Array) -> list[Any]:
    return np.where(present, values.astype(object), None).tolist()  # type: ignore[no-any-return,call-overload]
