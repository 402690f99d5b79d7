"""Read a CSV or Parquet file into a data frame, whose index is the line or row number."""

import csv
import re
from collections import Counter
from itertools import islice
from pathlib import Path

import pandas as pd

from facecore.data.decoding import IMAGE_SUFFIX
from facecore.data.limits import FEWER, require_memory
from facecore.data.messages import reading
from facecore.errors import InputError

LABEL_NAME = re.compile(
    r"(label|person|subject|identity|class|target|individual|name|who|gnd|y)(s|es)?[ _-]?(id|name)?", re.IGNORECASE
)
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_RELATIVE_PATH = re.compile(r"\S*[^\W\d]\S*[/\\]\S+")
_HEAD_LINES = 60

Row = list[str]


def read_table(path: Path, label: str | None = None) -> pd.DataFrame:
    """The `label` column, like any with a label's name, stays text: 007 is not 7."""
    if path.suffix.lower() in (".parquet", ".pq"):
        with reading(path, "a Parquet file"):
            return _read_parquet(path)
    with reading(path, "a table", 'Save it as "CSV UTF-8", with as many cells in each line as in the next.'):
        return _read_csv(path, label)


def _read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow import parquet

    metadata = parquet.read_metadata(path)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    cells = sum(group.column(index).num_values for group in groups for index in range(group.num_columns))
    require_memory(24 * cells, f"Reading {path}", FEWER)
    frame = pd.read_parquet(path)
    frame = frame.reset_index(drop=frame.index.names == [None])
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="row"))


def _read_csv(path: Path, label: str | None) -> pd.DataFrame:
    with path.open(encoding="utf-8-sig") as stream:
        lines = list(islice(stream, _HEAD_LINES))
    delimiter = _delimiter(lines)
    rows = [_cells(line, delimiter) for line in lines]
    start = next((index for index, row in enumerate(rows) if _is_data(row, path.parent)), None)
    if start is None:
        raise InputError(f"{path} has no rows of numbers or of image paths. Give a line for each sample.")
    body = [row for row in rows[start:] if any(row)]
    cells = path.stat().st_size * sum(map(len, rows)) / sum(map(len, lines))
    require_memory(32 * cells + path.stat().st_size, f"Reading {path}", FEWER)

    width = max(map(len, body))
    headers = [row for row in reversed(rows[:start]) if sum(map(bool, row)) >= max(2, width // 2)]
    header = next((row for row in headers if any(map(LABEL_NAME.fullmatch, row))), headers[0] if headers else [])
    if len(header) == width - 1 and all(len(row) == width and row[-1] for row in body):
        header = ["", *header]  # R gives its row names no heading.
    width = max(width, len(header))
    names = [*header, *[""] * (width - len(header))] if header else [f"column {i + 1}" for i in range(width)]
    text = {index for index, name in enumerate(names) if name == label or LABEL_NAME.fullmatch(name)}
    text |= {index for row in body for index, cell in enumerate(row) if re.fullmatch(r"0\d+", cell)}
    commas = [cell for row in body for cell in row if "," in cell and _NUMBER.fullmatch(cell)]
    # 1,234 could be either kind of comma, so it alone decides nothing and is refused as a number.
    comma = delimiter != "," and not all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell) for cell in commas)
    frame = pd.read_csv(
        path,
        sep=r"\s+" if delimiter == " " else delimiter,
        encoding="utf-8-sig",
        names=range(width),
        skiprows=start,
        dtype=dict.fromkeys(text, str),
        decimal="," if comma else ".",
        keep_default_na=False,  # "NA" and "null" can be names.
        na_values=[""],
        skipinitialspace=True,
        skip_blank_lines=False,
        low_memory=False,
    )
    frame.index = pd.RangeIndex(start + 1, start + 1 + len(frame), name="line")
    return frame.set_axis(names, axis="columns")


def _cells(line: str, delimiter: str) -> Row:
    cells = csv.reader([line.strip() if delimiter == " " else line], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in next(cells, [])]


def _delimiter(lines: list[str]) -> str:
    """The one that cuts the most lines into equally many cells."""

    def agreement(delimiter: str) -> int:
        widths = Counter(len(_cells(line, delimiter)) for line in lines if line.strip())
        return max((count for width, count in widths.items() if width > 1 and count > widths[1]), default=0)

    csv.field_size_limit(max([csv.field_size_limit(), *map(len, lines)]))
    best = max("\t;|,", key=agreement)
    return best if agreement(best) else " "


def _is_data(row: Row, folder: Path) -> bool:
    """Whether a row is a sample, rather than a title or a header."""
    cells = [cell for cell in row if cell]
    if not cells or cells[0].split()[0] == "#":
        return False
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    counting = [[str(first + step) for step in range(len(numbers))] for first in (0, 1)]
    if len(numbers) >= 2 and numbers in counting and (len(numbers) > 3 or len(numbers) < len(cells)):
        return False  # A header that numbers its columns, as pandas writes it.
    return 2 * len(numbers) > len(cells) or any(
        IMAGE_SUFFIX.search(cell)
        or _RELATIVE_PATH.fullmatch(cell[:200])
        or is_number_list(cell)
        or (len(cells) < 16 and _is_file(cell, folder))
        for cell in cells
    )


def _is_file(cell: str, folder: Path) -> bool:
    return len(cell) < 200 and (folder / cell).is_file()


def number_list(cell: str) -> list[str]:
    """The items of a cell such as "70 80 82" or "[0.1, 0.2]"."""
    return cell.strip("[]() ").replace(",", " ").split()


def is_number_list(cell: str) -> bool:
    items = number_list(cell)
    return len(items) > 3 and all(map(_NUMBER.fullmatch, items))
