"""Tell which columns of a table hold the samples, and which hold metadata."""

import os
import re
from collections import Counter
from collections.abc import Collection
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import pandas as pd

from facecore.arrays import Array
from facecore.data.ambiguity import AmbiguityError
from facecore.data.files import IMAGE_SUFFIX, expanded
from facecore.data.labels import is_label_column
from facecore.data.messages import reading, some
from facecore.data.names import is_label_name, is_split_name
from facecore.data.tables.files import is_number_list, number_list
from facecore.errors import InputError

_INDEX_NAME = re.compile(r"|#|no\.?|index|idx|row|(image|sample)?[ _]?id|unnamed.*", re.IGNORECASE)
_SAMPLE_ROWS = 20
_MANY_NUMBERS = 16


class Table:
    """A table's columns by kind: "number", "list" (a vector in each cell), "path", "file" (its content) or "text"."""

    def __init__(self, frame: pd.DataFrame, name: str, folder: Path) -> None:
        filled: Array = frame.notna().to_numpy()
        names = [str(key).strip() or f"unnamed {index + 1}" for index, key in enumerate(frame.columns)]
        # Spreadsheets pad a table with empty cells, but an empty column inside it is missing data.
        headed = [not re.fullmatch(r"(unnamed|column) \d+", key) for key in names]
        used = np.flatnonzero(filled.any(axis=0) | np.array(headed, dtype=bool))
        inside = slice(used[0], used[-1] + 1) if len(used) else slice(0)
        rows = np.flatnonzero(filled.any(axis=1))
        self.frame: pd.DataFrame = frame.set_axis(names, axis="columns").iloc[rows, inside]
        self.name, self.folder = name, folder
        if self.frame.empty:
            raise InputError(f"{name} has no rows. Give a row for each sample.")
        if twice := [key for key, count in Counter(self.frame.columns).items() if count > 1]:
            raise InputError(f"{name} has more than one column named {some(twice)}. Rename them.")
        self.kinds = {
            str(key): "number" if dtype.kind in "biuf" else self._kind(str(key))
            for key, dtype in self.frame.dtypes.items()
        }
        self.sources = np.array([f"{frame.index.name} {number}" for number in self.frame.index])

    def of(self, *kinds: str) -> list[str]:
        """The columns of these kinds."""
        return [key for key, kind in self.kinds.items() if kind in kinds]

    def cells(self, key: str) -> Array:
        """A column's values, with None for a blank."""
        column = self.frame[key]
        return np.where(column.isna(), np.array(None), column.to_numpy(dtype=object))

    def path(self, cell: object) -> Path:
        """The file that a cell names."""
        return self.folder / expanded(str(cell).strip().replace("\\", "/"))

    def is_file(self, cell: object) -> bool:
        """Whether a cell names a file that exists."""
        return os.path.isfile(self.path(cell))  # noqa: PTH113 (does not raise on a name that is too long)

    def named(self, glob: str, option: str) -> list[str]:
        """The columns that an option's name, number or glob selects."""
        keys = [key for key in self.kinds if key == glob or key == f"column {glob}"]
        if not (keys := keys or [key for key in self.kinds if fnmatchcase(key.casefold(), glob.casefold())]):
            raise InputError(f'{self.name} has no column "{glob}" for {option}. It has {some(self.kinds, 12)}.')
        return keys

    def sample_columns(self, taken: Collection[str | None] = ()) -> list[str]:
        """One column of images or of vectors, or many of numbers. Those `taken` have other uses."""
        numbers = [key for key in self.of("number") if key not in taken and not self._is_metadata(key)]
        paths = [key for key in self.of("path") if key not in taken]
        if self.of("list", "file") or len(numbers) >= _MANY_NUMBERS:  # The paths may only say where those came from.
            paths = [key for key in paths if self.is_file(self.cells(key)[0])]
        single = self.of("file") + paths + self.of("list")
        if len(single) + (len(numbers) >= _MANY_NUMBERS) > 1:
            series = [re.sub(r"\d+", "*", key) for key in numbers[_MANY_NUMBERS - 1 :][:1]]
            choices = single + series
            raise AmbiguityError(
                f"{self.name}: the samples could be in {some(choices)}.", [{"x": key} for key in choices]
            )
        series, odd = [key for key in numbers if re.search(r"\d", key)], [k for k in numbers if not re.search(r"\d", k)]
        # Such as age, beside a long series of columns named pixel0, pixel1 and so on.
        if not (keys := single or (series if len(series) >= max(_MANY_NUMBERS, 2 * len(odd)) else numbers)):
            raise InputError(
                f"{self.name} has no column of numbers or of image paths, only {some(self.kinds)}. "
                "If it describes a folder of images, put it in that folder, and give the folder."
            )
        return keys

    def label_like_ends(self, keys: list[str]) -> list[str]:
        """Those of the first and last of these columns that could be labels instead."""
        numbers = [key for key in dict.fromkeys((*keys[:3], *keys[-2:])) if self.kinds[key] == "number"]
        return [
            key for key in numbers if is_label_column(pd.to_numeric(self.frame[key], errors="coerce").to_numpy(float))
        ]

    def values(self, keys: list[str]) -> Array:
        """A sample for each row, from columns of numbers or from one column of vectors."""
        if self.kinds[keys[0]] == "list":
            remedy = "Give every row as many numbers as the next."
            with reading(f"{self.name}: column {keys[0]}", "vectors", remedy):
                cells = [number_list(cell) if isinstance(cell, str) else cell for cell in self.cells(keys[0])]
                return np.stack([np.array(list(cell), dtype=np.float64) for cell in cells])
        block = self.frame[keys]
        if empty := [keys[index] for index in np.flatnonzero(block.isna().to_numpy().all(axis=0))]:
            raise InputError(f"{self.name}: {some(empty)} is empty or NaN. Remove it, or choose columns with data.x.")
        for key in [str(key) for key, dtype in block.dtypes.items() if dtype.kind not in "biuf"]:
            numbers = pd.to_numeric(block[key], errors="coerce")
            if (bad := (numbers.isna() & block[key].notna()).to_numpy()).any():
                # One bad cell keeps a whole column of decimal commas as text; blame that cell.
                worse = bad & ~block[key].astype(str).str.fullmatch(r"-?\d+,\d+").to_numpy(dtype=bool)
                row = int((worse if worse.any() else bad).argmax())
                raise InputError(
                    f"{self.name}, {self.sources[row]}: {key} holds {block[key].iloc[row]!r}, which is not a "
                    "plain number. Correct the cell, or choose the columns with data.x."
                )
            block = block.assign(**{key: numbers})
        return block.to_numpy(dtype=np.float64, na_value=np.nan)

    def _kind(self, key: str) -> str:
        present = self.frame[key].dropna()
        sample = present.iloc[:: max(1, len(present) // _SAMPLE_ROWS)].tolist()
        if any(isinstance(cell, bytes | dict) for cell in sample) and any(map(content_of, sample)):
            return "file"
        if any(isinstance(cell, list | np.ndarray) or is_number_list(str(cell)) for cell in sample):
            return "list"
        texts = [str(cell).strip() for cell in sample]
        if 2 * sum(bool(re.fullmatch(r"[-+.,\d\seE]*\d|nan|inf", text)) for text in texts) >= len(texts):
            return "number"
        paths = [text for text in texts if IMAGE_SUFFIX.search(text) or self.is_file(text)]
        return "path" if 2 * len(paths) > len(texts) else "text"

    def _is_metadata(self, key: str) -> bool:
        """Whether the name of a column of numbers marks it as labels, a split or an index."""
        if is_label_name(key):
            return key.lower() != "y" or "x" not in map(str.lower, self.kinds)  # Else a coordinate.
        if _INDEX_NAME.fullmatch(key):
            return bool((pd.to_numeric(self.frame[key], errors="coerce") % 1 == 0).all())
        return is_split_name(key) and self.frame[key].nunique() <= 10


def content_of(cell: object) -> bytes:
    """The image file in a cell, alone or as Hugging Face stores it; empty if there is none."""
    content = cell.get("bytes") if isinstance(cell, dict) else cell
    return content if isinstance(content, bytes) and len(content) > 64 else b""
