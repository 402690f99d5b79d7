"""The interactive part of a report: every configuration, to filter, chart and sort.

Each column travels as its distinct values, already formatted, and a small integer for each row. So the page shows
the text that `facesweep results` prints, and sorts and filters by comparing integers.
"""

import base64
import gzip
import json
import shlex
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from facecore.arrays import Array, Integers
from tracking.analysis.levels import axis_column
from tracking.analysis.results import Results
from tracking.analysis.statistics import std_over_seeds
from tracking.report.commands import command, override
from tracking.report.figures.canvas import COLOURS
from tracking.report.figures.charts import COLOUR_OFFSET, LEAST_COLOUR_RANGE
from tracking.report.glossary import meanings
from tracking.report.page import Block, Explorer, heading
from tracking.report.profiles import levels_of
from tracking.store.trials import DONE, FAILED
from tracking.text import cell_text, short_text

_BOKEH_FILES = ("bokeh.min.js", "bokeh-api.min.js")
_Column = dict[str, Any]


def explorer(results: Results, by_importance: list[str]) -> list[Block]:
    """Nothing, if there is only one configuration. The chart starts on the first axes of `by_importance`."""
    rows = results.listed
    if len(rows) < 2:
        return []
    explained, name = meanings(results), results.folder.name
    columns = [_axis(results, rows, axis) | {"meaning": explained[axis]} for axis in results.axes]
    columns += _measures(results, rows)
    codes = [column.pop("codes") for column in columns]
    to_grid = ["search.sampler=grid"] if results.is_search else []
    described = {
        "rows": len(rows),
        "ranked": len(results.ranking),
        "columns": columns,
        "objective": results.objective.name,
        "byImportance": by_importance,
        "run": command(results, "run", *to_grid),
        "fit": command(results, "fit"),
        "name": shlex.quote(f"{name}-row"),
        "colours": COLOURS,
        "colourOffset": COLOUR_OFFSET,
        "leastColourRange": LEAST_COLOUR_RANGE,
    }
    parts = _pack(json.dumps(described).encode()), _pack(np.array(codes, "<i4").tobytes())
    return [Explorer(" ".join([*parts, _bokeh() if len(results.ranking) > 1 else ""]))]


def _axis(results: Results, rows: Integers, axis: str) -> _Column:
    column = axis_column(results, axis)
    present, codes = np.unique(column.codes[rows], return_inverse=True)
    if present[0] < 0:
        present, codes = present[1:], codes - 1
    values = [column.values[code] for code in present.tolist()]
    found = {"name": axis, "heading": axis, "kind": "axis", "codes": codes}
    found |= {"labels": list(map(short_text, values)), "words": [override(axis, value) for value in values]}
    if len(values) < 2:
        return found
    # A chart has a place for each value, or in a search for each bin of values.
    levels = levels_of(results, rows, axis)
    place, x = np.zeros(len(values), int), np.zeros(len(values))
    place[codes[codes >= 0]], x[codes[codes >= 0]] = levels.level, levels.x
    scale = "names" if levels.scale.names else levels.scale.kind
    drawn = {"place": place.tolist(), "x": x.tolist(), "places": levels.names, "scale": scale}
    return found | drawn | {"ordered": levels.is_ordered}


def _measures(results: Results, rows: Integers) -> list[_Column]:
    trials, objective = results.trials, results.objective
    met = (trials.state[rows] == DONE).sum(axis=1)
    means = np.zeros(len(rows))
    means[met > 0] = trials.mean_score(rows[met > 0])
    columns = [_measure(objective.name, means, met > 0) | {"sign": objective.sign, "factor": 100, "unit": "%"}]
    if len(trials.seeds) > 1:
        columns.append(_measure(f"{objective.name}_std", std_over_seeds(trials.score(rows)).round(4), met > 1))
    for name in ("fit_seconds", "predict_seconds"):
        columns.append(_measure(name, results.cost(name, rows).round(4), met > 0) | {"sign": -1, "factor": 1000})
    sizes = results.cost("model_size", rows).astype(np.int64)
    columns.append(_measure("model_size", sizes, sizes > 0) | {"sign": -1, "factor": 1})
    if len(results.ranking):
        columns.append(_category("tied", np.where(np.isin(rows, results.summary.tied), "yes", "no")))
    reasons = [(trials.state[rows] == FAILED).any(axis=1), np.isin(rows, results.plan.pruned), met == len(trials.seeds)]
    status = np.select(reasons, ["failed", "pruned", "done"], "unfinished")
    return [*columns, _category("status", status)]


def _measure(name: str, values: Array, present: Array) -> _Column:
    codes = np.full(len(values), -1)
    distinct, codes[present] = np.unique(values[present], return_inverse=True)
    labels = [cell_text(value, name) for value in distinct.tolist()]
    found = {"name": name, "heading": heading(name), "kind": "measure", "codes": codes}
    return found | {"labels": labels, "values": distinct.tolist()}


def _category(name: str, values: Array) -> _Column:
    distinct, codes = np.unique(values, return_inverse=True)
    return {"name": name, "heading": name, "kind": "category", "codes": codes, "labels": distinct.tolist()}


def _pack(content: bytes) -> str:
    """As base64, in which no user's text can be taken for HTML."""
    return base64.b64encode(gzip.compress(content, 2, mtime=0)).decode()


@cache
def _bokeh() -> str:
    """BokehJS, from its wheel. Importing the package would take longer than the whole report."""
    spec = find_spec("bokeh")
    assert spec is not None and spec.origin is not None, "bokeh is one of facesweep's dependencies"
    folder = Path(spec.origin).parent / "server/static/js"
    return _pack(b"\n;".join((folder / name).read_bytes() for name in _BOKEH_FILES))
