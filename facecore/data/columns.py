"""Tell which columns of a table hold the labels, the image paths and the numbers."""

import os
import re
from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import pandas as pd

from facecore.arrays import Array
from facecore.data.decoding import IMAGE_SUFFIX
from facecore.data.files import expanded
from facecore.data.folders import IS_TEST
from facecore.data.messages import reading, some
from facecore.data.table_files import LABEL_NAME, is_number_list, number_list
from facecore.errors import InputError

_INDEX_NAME = re.compile(r"|#|no\.?|index|idx|row|(image|sample)?[ _]?id|unnamed.*|column 1", re.IGNORECASE)
_SAMPLE_ROWS = 20
_MANY_NUMBERS = 16


class Columns:
    """A table's columns by kind: "number", "list" (a vector in each cell), "path", "split" or "text"."""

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
        return [key for key, kind in self.kinds.items() if kind in kinds]

    def cells(self, key: str) -> Array:
        column = self.frame[key]
        return np.where(column.isna(), np.array(None), column.to_numpy(dtype=object))

    def path(self, cell: object) -> Path:
        return self.folder / expanded(str(cell).strip().replace("\\", "/"))

    def named(self, glob: str, option: str) -> list[str]:
        keys = [key for key in self.kinds if key == glob or key == f"column {glob}"]
        if not (keys := keys or [key for key in self.kinds if fnmatchcase(key.casefold(), glob.casefold())]):
            raise InputError(f'{self.name} has no column "{glob}" for {option}. It has {some(self.kinds, 12)}.')
        return keys

    def label(self) -> tuple[str, bool]:
        """The label column, and whether more than its place in the table speaks for it."""
        numbers = self.of("number")
        named = [key for key in self.of("number", "text") if LABEL_NAME.fullmatch(key)]
        if "y" in map(str.lower, named) and "x" in map(str.lower, self.kinds):  # A coordinate.
            named = [key for key in named if key.lower() != "y"]
        few = len(numbers) < _MANY_NUMBERS and self.of("path", "list")
        ends = numbers if few else [key for key in (*numbers[:2], *numbers[-1:]) if self._groups_rows(key)]
        odd = [key for key in self._odd_ones(numbers) if self._repeats(key)]
        rivals = [key for key in (*self.of("text"), *(numbers if few else odd)) if self._repeats(key)]
        keys = [key for key in named if self._repeats(key)] or rivals or named or self.of("text") or ends
        groupings = {pd.factorize(self.frame[key])[0].tobytes(): key for key in reversed(keys)}
        if len(groupings) != 1:
            cause = f"the labels could be in {some(keys)}" if keys else "no column looks like labels"
            raise InputError(f"{self.name}: {cause}. Name the column with data.y; it has {some(self.kinds, 8)}.")
        key = groupings.popitem()[1]
        return key, key in named or len(self.kinds) == 2 or (self.kinds[key] == "text" and len(keys) == 1)

    def samples(self, label: str | None) -> list[str]:
        """The columns that hold the samples: one of paths or of vectors, or many of numbers."""
        numbers = [key for key in self.of("number") if key != label and not self._is_index(key)]
        if paths := [key for key in self.of("path") if key != label]:
            present = os.path.isfile(self.path(self.cells(paths[0])[0]))  # noqa: PTH113
            paths = paths if present or not (self.of("list") or len(numbers) >= _MANY_NUMBERS) else []
        single = paths + self.of("list")
        if len(single) + (len(numbers) >= _MANY_NUMBERS) > 1:
            choices = single + [f"{numbers[0]} to {numbers[-1]}" for _ in numbers[_MANY_NUMBERS - 1 :][:1]]
            raise InputError(
                f"{self.name}: the samples could be in {' or '.join(choices)}. "
                'Choose with data.x: a column\'s name, or a glob such as "pixel*".'
            )
        odd = set(self._odd_ones(numbers))
        if not (keys := single or [key for key in numbers if key not in odd]):
            raise InputError(f"{self.name} has no column of numbers or of image paths, only {some(self.kinds)}.")
        return keys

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
        if any(isinstance(cell, list | np.ndarray) or is_number_list(str(cell)) for cell in sample):
            return "list"
        texts = [str(cell).strip() for cell in sample]
        if {text.lower() for text in texts} <= IS_TEST.keys() and texts:
            return "split"
        if 2 * sum(bool(re.fullmatch(r"[-+.,\d eE]*\d|nan|inf", text)) for text in texts) >= len(texts):
            return "number"
        paths = [text for text in texts if IMAGE_SUFFIX.search(text) or os.path.isfile(self.path(text))]  # noqa: PTH113
        return "path" if 2 * len(paths) > len(texts) else "text"

    def _repeats(self, key: str) -> bool:
        return 1 < self.frame[key].nunique() < 0.9 * len(self.frame)

    def _groups_rows(self, key: str) -> bool:
        counts = self.frame[key].value_counts()
        whole = (pd.to_numeric(self.frame[key], errors="coerce") % 1 == 0).all()
        return bool(whole and len(counts) > 1 and counts.min() > 1)

    def _is_index(self, key: str) -> bool:
        if not _INDEX_NAME.fullmatch(key):
            return False
        numbers = pd.to_numeric(self.frame[key], errors="coerce")
        if key == "column 1":  # Without a header, only counting up gives an index away.
            return len(numbers) > 2 and bool((numbers.diff().iloc[1:] == 1).all())
        return bool((numbers % 1 == 0).all())

    @staticmethod
    def _odd_ones(numbers: list[str]) -> list[str]:
        """Such as age, beside a long series of columns named pixel0, pixel1 and so on."""
        series = [key for key in numbers if re.search(r"\d", key)]
        odd = [key for key in numbers if not re.search(r"\d", key)]
        return odd if len(series) >= max(_MANY_NUMBERS, 2 * len(odd)) else []
