"""Make a data set of a table, whose samples are numbers, image files' paths, or the files themselves."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from facecore.data.choice.fields import described, is_label_name
from facecore.data.choice.readings import could_be_people
from facecore.data.choice.sides import sides_of_files, with_sides
from facecore.data.dataset import Dataset, Storage
from facecore.data.files import File, in_memory, on_disk
from facecore.data.images.exclusion import exclusions
from facecore.data.images.stacking import by_person, from_images
from facecore.data.labels import as_text, natural_order
from facecore.data.layout import line_length
from facecore.data.messages import some
from facecore.data.options import Options
from facecore.data.samples import picked, unlabelled
from facecore.data.tables.columns import Columns, content_of
from facecore.errors import InputError
from facecore.text import counted


def from_frame(frame: pd.DataFrame, labels: Any, name: str, folder: Path, options: Options) -> Dataset:
    """Image paths are relative to `folder`. `labels` is None, a column's name, or a label for each row."""
    options.refuse(f"{name}, a table", "label_pattern", "test_x", "test_y")
    notes = frame.attrs.get("notes", [])
    if isinstance(labels, str):
        options = replace(options, y=labels)
    elif labels is not None:
        if np.shape(labels)[:1] != (len(frame),) or np.size(labels) != len(frame):
            raise InputError(f"{name}: there are {np.size(labels):,} labels for {len(frame):,} rows. Give one each.")
        frame, options = frame.assign(**{"(labels)": np.ravel(labels)}), replace(options, y="(labels)")
    table = Columns(frame, name, folder)
    options = replace(options, y=options.y and table.named(options.y, "data.y")[0])
    taken = {options.y, options.group, (options.test_where or "").partition("=")[0].strip()}
    keys = [key for key in table.named(options.x, "data.x") if key not in taken] if options.x else table.samples(taken)
    if not keys:
        raise InputError(f"{name}: data.x and data.y name the same column, {options.y}.")
    rest = table.kinds.keys() - set(keys)
    others = [key for key in table.of("number", "text", "path") if key in rest]
    ends = table.ends(keys)
    fields = {key: table.cells(key) for key in (*others, *ends)}
    # Labels stand among the samples' own columns only in a table that has no others.
    if not any(is_label_name(key) or could_be_people(as_text(fields[key])) for key in others):
        others += ends

    if is_files := len(keys) == 1 and table.kinds[keys[0]] in ("path", "text", "file"):
        data, rows = _images(table, keys[0], options)
        fields = {key: cells[rows] for key, cells in fields.items()}
    else:
        options.refuse(f"{name}, which lists no files", "exclude")
        data = replace(
            unlabelled(table.values(keys), name), sources=table.sources, storage=Storage(columns=tuple(keys))
        )
    data, used = described(data, fields, others, options)
    if is_files:
        if split := (data.is_test is None and sides_of_files(data.sources.tolist(), options)):
            data = with_sides(data, *split)
        data = data if options.splits else by_person(data)
    elif len(keys) > 1:
        data = _features(data, [key for key in keys if key not in used], ends)
        keys = list(data.storage.columns)
    samples = keys[0] if len(keys) == 1 else f"{len(keys):,} columns, {keys[0]} to {keys[-1]}"
    data = replace(data, notes=(f"Samples from {samples}, starting at {table.sources[0]}.", *data.notes, *notes))
    if unused := sorted(table.kinds.keys() - {*keys, *used}):
        data = data.noting(f"Skipped {counted(len(unused), 'column')}: {some(unused)}.")
    if not options.y and not options.per_person and used[0] in ends:
        return data.warning(f"Took {used[0]} for the labels, such as {data.y[0]}. Confirm it with data.y='{used[0]}'.")
    return data


def _features(data: Dataset, keys: list[str], ends: list[str]) -> Dataset:
    """These columns; by their numbers, or without the ends that could be labels, if that makes them images."""
    place = {key: index for index, key in enumerate(data.storage.columns)}
    series = len({re.sub(r"\d+", "", key) for key in keys}) == 1
    ordered = sorted(keys, key=natural_order()) if series else keys
    for kept in (ordered, [key for key in ordered if key not in ends], keys):
        picks = np.array([place[key] for key in kept], int)
        if kept is keys or line_length(data.values[:: max(1, len(data.y) // 64), picks]):
            break
    if not len(picks):
        raise InputError(f"{data.name} has no column of numbers beside its labels. Add the samples.")
    return data if list(picks) == list(place.values()) else picked(data, picks)


def _images(table: Columns, key: str, options: Options) -> tuple[Dataset, list[int]]:
    """The images, and the table's rows that hold them."""
    cells, root = table.cells(key), table.folder
    files: list[File]
    if table.kinds[key] == "file":
        names = [(isinstance(cell, dict) and cell.get("path")) or "" for cell in cells]
        names = names if len(set(names) - {""}) == len(names) else table.sources.tolist()
        files = [in_memory(content_of(cell), name) for cell, name in zip(cells, names, strict=True)]
    else:
        cells = np.array(["" if cell is None else str(cell).strip() for cell in cells])
        table.folder = _root(table, cells[0])
        files = [on_disk(table.path(cell), cell) for cell in cells]
    if options.splits:
        options.refuse("a table whose rows data.splits counts", "exclude")
    excluded, notes, warnings = exclusions([file.name for file in files], options.exclude)
    if not (rows := [row for row, file in enumerate(files) if file.name not in excluded]):
        raise InputError(f"{table.name}: data.exclude leaves no image. Narrow it.")
    if missing := [row for row in rows if table.kinds[key] != "file" and not os.path.isfile(table.path(cells[row]))]:  # noqa: PTH113
        listed = some(f"{cells[row] or 'a blank'} ({table.sources[row]})" for row in missing)
        raise InputError(
            f"{table.name}: {counted(len(missing), 'listed image')} cannot be found: {listed}. "
            f"Give paths that are absolute, or relative to {table.folder.absolute()}."
        )
    if root != table.folder:
        notes.append(f"The images are in {table.folder}.")
    return from_images([files[row] for row in rows], table.name, options).noting(*notes).warning(*warnings), rows


def _root(table: Columns, cell: str) -> Path:
    """The table's own folder; or else the one folder in it, or the one above it, that holds this image."""
    if os.path.isfile(table.path(cell)):  # noqa: PTH113
        return table.folder
    above = table.folder.absolute().parent
    for folders in (table.folder.glob("*/"), [above]):
        if found := [folder for folder in folders if os.path.isfile(folder / cell.replace("\\", "/"))]:  # noqa: PTH113
            return found[0] if len(found) == 1 else table.folder
    return table.folder
