"""Published splits: lists of the rows, as stored, that train and that test."""

import glob
import json
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from facecore.arrays import Array
from facecore.data.ambiguity import AmbiguityError
from facecore.data.dataset import TEST, TRAIN, UNUSED, Dataset
from facecore.data.files import expanded, read_text
from facecore.data.labels import natural_order
from facecore.data.matrices.files import VARIABLE_SUFFIXES, read_npy, read_variables
from facecore.data.messages import reading, skipped, some
from facecore.data.names import subset_of, subsets_of, without_subset
from facecore.errors import InputError
from facecore.text import counted

Indices = dict[int, Array]
"""One split's row numbers or file names, by subset."""

_ONE_SUBSET_SUFFIXES = (".npy", ".txt", ".csv", ".lst", ".idx")


def index_rows(array: Array) -> list[Array]:
    """The lists of distinct row numbers that a vector or a matrix holds; none if it holds anything else."""
    if array.dtype.kind not in "iuf" or not array.size or (array := array.squeeze()).ndim not in (1, 2):
        return []
    lists = np.atleast_2d(array)
    lists = lists if lists.shape[0] <= lists.shape[1] or _distinct(lists) else lists.T
    return list(lists.astype(np.int64)) if _distinct(lists[:1]) and _distinct(lists) and not (lists % 1).any() else []


def read_splits(data: Dataset, where: Path | str) -> Dataset:
    """The data with the splits in a file, a folder or a glob of files, in natural order."""
    path = expanded(where)
    found = list(path.iterdir()) if path.is_dir() else [path] if path.exists() else map(Path, glob.glob(str(path)))  # noqa: PTH207
    paths = sorted((path for path in found if not path.name.startswith(".")), key=lambda p: natural_order()(str(p)))
    files: dict[Path, Path] = {}  # Each index file, and the name of its split.
    for file in paths:
        if file.suffix.lower() in (*VARIABLE_SUFFIXES, ".json"):
            files[file] = file
        elif file.suffix.lower() in _ONE_SUBSET_SUFFIXES and subset_of(file.stem):
            files[file] = file.with_name(without_subset(file.stem) or "_")
    if not files:
        raise AmbiguityError(
            f"data.splits: {where} holds no index files.",
            [{"splits": str(path)} for path in paths if path.is_dir()],
            "Index files are .mat, .npz, .h5 or .json files with lists such as trainIdx and testIdx, "
            "or text or .npy files with names such as train_1.txt and test_1.txt.",
        )
    by_split: dict[str, dict[str, Array]] = {}
    for file, split in files.items():
        by_split.setdefault(str(split), {}).update(_lists_in(file))
    splits = [lists for key in sorted(by_split, key=natural_order()) for lists in splits_in(by_split[key], key, data)]
    data = with_splits(data, splits, str(where), next(iter(files)).suffix.lower() == ".mat")
    return data.noting(*skipped([path.name for path in paths if path not in files], "file", " in data.splits"))


def splits_in(arrays: Mapping[str, Array], name: str, data: Dataset) -> list[Indices]:
    """The splits in variables such as trainIdx and testIdx: one, or one for each row of a matrix."""
    keys = [key for key in arrays if subset_of(key)]
    named = subsets_of(keys)
    by_subset: dict[int, list[Array]] = {}
    for key, subset in zip(keys, map(subset_of, keys) if named is None else named.tolist(), strict=True):
        array = arrays[key].squeeze()
        if array.dtype.kind in "biuf" and len(data.y) in array.shape and np.isin(array, (0, 1)).all():
            masks = np.atleast_2d(array if array.shape[-1] == len(data.y) else array.T)
            lists = [data.sources[mask == 1] for mask in masks]
        else:
            lists = [np.atleast_1d(array)] if array.dtype.kind == "U" else index_rows(np.atleast_1d(array))
        if not lists or (subset in by_subset and subset != UNUSED):
            raise InputError(f"{name}: {key} is not the one list of distinct row numbers for its subset. Correct it.")
        by_subset[subset] = lists
    by_subset = {subset: lists for subset, lists in by_subset.items() if subset in (TRAIN, TEST)}
    if len({len(lists) for lists in by_subset.values()}) != 1:
        raise InputError(f"{name} holds {some(arrays) or 'nothing'}. Give it lists such as trainIdx and testIdx.")
    return [dict(zip(by_subset, lists, strict=True)) for lists in zip(*by_subset.values(), strict=True)]


def with_splits(data: Dataset, splits: list[Indices], origin: str, from_matlab: bool) -> Dataset:
    """The data with these splits. Where only one subset is listed, the other rows are the other subset."""
    n, numbers = len(data.y), [rows for lists in splits for rows in lists.values() if rows.dtype.kind != "U"]
    low, high = (min(map(np.min, numbers)), max(map(np.max, numbers))) if numbers else (0, 0)
    if not (tables := {base: _table(data, splits, base, origin) for base in (1, 0) if base <= low and high < n + base}):
        raise InputError(
            f"{origin} lists rows {low} to {high}, and {data.name} has {n:,}. Give the data that it splits."
        )
    if len(tables) > 1 and not from_matlab:  # Neither end of the data is listed; a shift would cut through people.
        tables = {
            base: table for base, table in tables.items() if not np.ptp(np.bincount(data.codes, table[0] == TRAIN))
        }
        if len(tables) != 1:
            raise InputError(f"{origin} could count rows from 0 or from 1. List both the training and the test rows.")
    base, table = next(iter(tables.items()))
    tested = (table == TEST).sum(axis=1)
    if np.ptp(tested) or not tested.all():
        raise InputError(
            f"{origin}: the splits test {tested.min():,} to {tested.max():,} images. Give splits of one size, "
            "with images both to train and to test."
        )
    counting = f", counting rows from {base}" if numbers else ""
    sizes = f"{(table[0] == TRAIN).sum():,} to train, {tested[0]:,} to test"
    data = replace(data, splits=table, is_test=None)
    data = data.noting(f"{counted(len(table), 'split')} from {origin}{counting}: {sizes}.")
    if len(unused := data.sources[~table.any(axis=0)]):
        return data.warning(f"{origin} never lists {counted(len(unused), 'image')}: {some(unused)}.")
    return data


def _table(data: Dataset, splits: list[Indices], base: int, origin: str) -> Array:
    table = np.zeros((len(splits), len(data.y)), np.uint8)
    by_name = {name: row for row, name in enumerate(data.sources.tolist())}
    for number, lists in enumerate(splits):
        table[number] = UNUSED if len(lists) == 2 else TRAIN + TEST - next(iter(lists))
        for subset, rows in lists.items():
            if rows.dtype.kind == "U" and (unknown := [name for name in rows if name not in by_name]):
                raise InputError(f"{origin} lists {some(unknown, 3)}. Give paths such as {data.sources[0]}.")
            rows = np.array([by_name[name] for name in rows], int) if rows.dtype.kind == "U" else rows - base
            if len(lists) == 2 and table[number, rows].any():
                raise InputError(f"{origin}: split {number + 1} has rows that both train and test. Correct it.")
            table[number, rows] = subset
    return table


def _lists_in(file: Path) -> dict[str, Array]:
    suffix = file.suffix.lower()
    if suffix in VARIABLE_SUFFIXES:
        return {key: value for key, value in read_variables(file).items() if not isinstance(value, str)}
    with reading(file, "an index file", "Give row numbers, or the images' paths."):
        if suffix == ".json":
            return {key: np.array(value) for key, value in json.loads(read_text(file)).items()}
        if suffix == ".npy":
            return {file.stem: read_npy(file)}
        text = read_text(file).replace("\\", "/")
        if not re.search(r"[^-+.,;\de\s]", text):
            return {file.stem: np.array(re.findall(r"[^,;\s]+", text), float)}
        lines = filter(None, map(str.strip, text.splitlines()))
        return {file.stem: np.array([re.sub(r"[\s,;]+\d+$", "", line) for line in lines])}  # A label may follow.


def _distinct(lists: Array) -> bool:
    return bool(np.diff(np.sort(lists, axis=1), axis=1).all())
