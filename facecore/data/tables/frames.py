"""Make a data set of a table, whose samples are numbers, image files' paths, or the files themselves."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from facecore.data.ambiguity import Labelling
from facecore.data.dataset import Dataset
from facecore.data.files import in_memory, on_disk
from facecore.data.images.decoding import by_person, from_images
from facecore.data.images.selection import exclusions
from facecore.data.labels import as_text, could_be_people, natural_order
from facecore.data.layout import are_images
from facecore.data.messages import skipped, some
from facecore.data.metadata import Metadata, annotated, guess_labels
from facecore.data.names import is_label_name
from facecore.data.options import Options
from facecore.data.samples import unlabelled, with_columns
from facecore.data.tables.columns import Table, content_of
from facecore.errors import InputError
from facecore.text import counted


def from_frame(frame: pd.DataFrame, labels: Any, name: str, folder: Path, options: Options) -> Dataset:
    """Image paths are relative to `folder`. `labels` is None, a column's name, or a label for each row."""
    options.refuse(f"{name}, a table", "label_pattern", "test_x", "test_y")
    notes = frame.attrs.get("notes", [])
    if labels is not None and not isinstance(labels, str):
        if np.shape(labels)[:1] != (len(frame),) or np.size(labels) != len(frame):
            raise InputError(f"{name}: there are {np.size(labels):,} labels for {len(frame):,} rows. Give one each.")
        frame, labels = frame.assign(**{"(labels)": np.ravel(labels)}), "(labels)"
    table, y = Table(frame, name, folder), labels or options.y
    options = replace(options, y=y and table.named(y, "data.y")[0])
    taken = {options.y, options.group, (options.test_where or "").partition("=")[0].strip()}
    keys = table.named(options.x, "data.x") if options.x else table.sample_columns(taken)
    if not (keys := [key for key in keys if key not in taken]):
        raise InputError(f"{name}: data.x and data.y name the same column, {options.y}.")
    rest = table.kinds.keys() - set(keys)
    others = [key for key in table.of("number", "text", "path") if key in rest]
    ends = table.label_like_ends(keys)
    metadata = {key: table.cells(key) for key in (*others, *ends)}
    # Labels stand among the features only in a table that has no others.
    not_labels = ends if any(is_label_name(key) or could_be_people(as_text(metadata[key])) for key in others) else []

    if has_files := len(keys) == 1 and table.kinds[keys[0]] in ("path", "text", "file"):
        samples, rows = _images(table, keys[0], options)
        metadata = {key: cells[rows] for key, cells in metadata.items()}
    else:
        options.refuse(f"{name}, which lists no files", "exclude")
        samples = replace(unlabelled(table.values(keys), name), sources=table.sources)
        samples = samples.with_format(feature_names=tuple(keys))

    def guess(spare: Metadata) -> Labelling:
        return guess_labels(samples, {key: spare[key] for key in spare if key not in not_labels}, options)

    data, used = annotated(samples, metadata, options, guess)
    if has_files and not options.splits:
        data = by_person(data)
    elif len(keys) > 1:
        data = _features(data, [key for key in keys if key not in used], ends)
        keys = list(data.feature_names)
    columns = keys[0] if len(keys) == 1 else f"{len(keys):,} columns, {keys[0]} to {keys[-1]}"
    data = replace(data, notes=(f"Samples from {columns}, starting at {table.sources[0]}.", *data.notes, *notes))
    data = data.noting(*skipped(sorted(table.kinds.keys() - {*keys, *used}), "column"))
    if not options.y and used[0] in ends:
        return data.warning(f"Took {used[0]} for the labels, such as {data.y[0]}. Confirm it with data.y='{used[0]}'.")
    return data


def _features(data: Dataset, keys: list[str], ends: list[str]) -> Dataset:
    """These columns; by their numbers, or without the ends that could be labels, if that makes them images."""
    if not keys:
        raise InputError(f"{data.name} has no column of numbers beside its labels. Add the samples.")
    index = {key: place for place, key in enumerate(data.feature_names)}
    is_series = len({re.sub(r"\d+", "", key) for key in keys}) == 1
    ordered = sorted(keys, key=natural_order()) if is_series else keys
    for kept in (ordered, [key for key in ordered if key not in ends], keys):
        columns = np.array([index[key] for key in kept], int)
        if kept is keys or are_images(data.values[:: max(1, len(data.y) // 64), columns]):
            break
    return data if tuple(kept) == data.feature_names else with_columns(data, columns)


def _images(table: Table, key: str, options: Options) -> tuple[Dataset, list[int]]:
    """The images, and the table's rows that hold them."""
    if options.splits:
        options.refuse("a table whose rows data.splits counts", "exclude")
    cells, notes = table.cells(key), []
    if table.kinds[key] == "file":
        names = [(isinstance(cell, dict) and cell.get("path")) or "" for cell in cells]
        names = names if len(set(names) - {""}) == len(names) else table.sources.tolist()
        files = [in_memory(content_of(cell), name) for cell, name in zip(cells, names, strict=True)]
    else:
        cells = np.array(["" if cell is None else str(cell).strip() for cell in cells])
        if not table.is_file(cells[0]):  # They may all be in one folder beside the table.
            folders = [each for each in table.folder.glob("*/") if table.is_file(f"{each.name}/{cells[0]}")]
            if len(folders) == 1:
                table.folder, notes = folders[0], [f"The images are in {folders[0]}."]
        files = [on_disk(table.path(cell), cell) for cell in cells]
    excluded, left_out, warnings = exclusions([file.name for file in files], options.exclude)
    if not (rows := [row for row, file in enumerate(files) if file.name not in excluded]):
        raise InputError(f"{table.name}: data.exclude leaves no image. Narrow it.")
    if missing := [row for row in rows if table.kinds[key] != "file" and not table.is_file(cells[row])]:
        listed = some(f"{cells[row] or 'a blank'} ({table.sources[row]})" for row in missing)
        raise InputError(
            f"{table.name}: {counted(len(missing), 'listed image')} cannot be found: {listed}. "
            f"Give paths that are absolute, or relative to {table.folder.absolute()}."
        )
    data = from_images([files[row] for row in rows], table.name, options)
    return data.noting(*notes, *left_out).warning(*warnings), rows
