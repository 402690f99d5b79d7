"""Make a data set of a table: numbers with a label column, or a list of image paths with labels."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from facecore.arrays import Array
from facecore.data.columns import Columns
from facecore.data.dataset import Dataset
from facecore.data.files import on_disk
from facecore.data.folders import IS_TEST, exclusions
from facecore.data.labels import clean_labels
from facecore.data.messages import counted, some
from facecore.data.options import Options
from facecore.data.samples import from_arrays
from facecore.data.stacking import from_images
from facecore.errors import InputError


def from_frame(frame: pd.DataFrame, labels: Any, name: str, folder: Path, options: Options) -> Dataset:
    """Image paths are relative to `folder`. `labels` is None, a column's name, or a label for each row."""
    if isinstance(labels, str):
        options = replace(options, y=labels)
    elif labels is not None:
        if np.shape(labels)[:1] != (len(frame),) or np.size(labels) != len(frame):
            raise InputError(f"{name}: there are {np.size(labels):,} labels for {len(frame):,} rows. Give one each.")
        frame, options = frame.assign(**{"(labels)": np.ravel(labels)}), replace(options, y="(labels)")
    table = Columns(frame, name, folder)
    label, certain = (table.named(options.y, "data.y")[0], True) if options.y else table.label()
    keys = [key for key in table.named(options.x, "data.x") if key != label] if options.x else table.samples(label)
    if not keys:
        raise InputError(f"{name}: data.x and data.y name the same column, {label}.")
    y = clean_labels(table.cells(label), table.sources, name)
    splits = [key for key in table.of("split") if key != label][:1]
    is_test = _test_mask(table, splits[0]) if splits else None

    if len(keys) == 1 and table.kinds[keys[0]] in ("path", "text"):
        data = _listed_images(table, keys[0], y, is_test, options)
    elif options.exclude:
        raise InputError(f"data.exclude does not apply to {name}, which lists no files. Leave it out.")
    else:
        data = from_arrays(table.values(keys), y, name, axis=0)
        data = replace(data, sources=table.sources, is_test=is_test, notes=())
    samples = keys[0] if len(keys) == 1 else f"{len(keys):,} columns, {keys[0]} to {keys[-1]}"
    data = data.noting(f"Samples from {samples}, labels from {label}, starting at {table.sources[0]}.")
    if is_test is not None:
        data = data.noting(f"The column {splits[0]} fixes the split.")
    if unused := sorted(table.kinds.keys() - {label, *keys, *splits}):
        data = data.noting(f"Passed over {counted(len(unused), 'column')}: {some(unused)}.")
    if not certain:
        data = data.warning(f'Took {label} for the labels, such as {y[0]}. Confirm it with data.y = "{label}".')
    return data


def _test_mask(table: Columns, key: str) -> Array | None:
    sides = [str(cell).strip().lower() for cell in table.cells(key)]
    for source, side in zip(table.sources, sides, strict=True):
        if side not in IS_TEST:
            raise InputError(f'{table.name}, {source}: {key} holds "{side}". Write "train" or "test".')
    is_test = np.array([IS_TEST[side] for side in sides])
    return is_test if 0 < is_test.sum() < len(is_test) else None


def _listed_images(table: Columns, key: str, y: Array, is_test: Array | None, options: Options) -> Dataset:
    cells = ["" if cell is None else str(cell).strip() for cell in table.cells(key)]
    files = [on_disk(table.path(cell), cell) for cell in cells]
    excluded, notes, warnings = exclusions([file.name for file in files], options.exclude)
    rows = [row for row, file in enumerate(files) if file.name not in excluded]
    if not rows:
        raise InputError(f"{table.name}: data.exclude leaves no image. Narrow it.")
    if missing := [row for row in rows if not os.path.isfile(table.path(cells[row]))]:  # noqa: PTH113
        listed = some(f"{cells[row] or 'a blank'} ({table.sources[row]})" for row in missing)
        raise InputError(
            f"{table.name}: {counted(len(missing), 'listed image')} cannot be found: {listed}. "
            f"Give paths that are absolute, or relative to {table.folder.absolute()}."
        )
    mask = None if is_test is None else is_test[rows]
    return (
        from_images([files[row] for row in rows], y[rows], mask, table.name, options).noting(*notes).warning(*warnings)
    )
