"""Read a CSV or Parquet file into a data frame, whose index is the line or row number."""

import csv
import io
import re
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
from clevercsv import Detector

from facecore.data.files import IMAGE_SUFFIX, File, on_disk, read_text
from facecore.data.limits import FEWER, require_memory
from facecore.data.messages import reading
from facecore.data.names import LABEL_NAME
from facecore.errors import InputError
from facecore.text import counted

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"0|-?[1-9]\d{0,2}(\.\d{3})*")
_RELATIVE_PATH = re.compile(r"\S*[^\W\d]\S*[/\\]\S+")
_HEAD_LINES = 60
_DIALECT_CHARACTERS = 20_000
# From 3.1, pandas reads floats exactly by default, and deprecates the option.
_EXACT_FLOATS: dict[str, Any] = {"float_precision": "round_trip"} if pd.__version__.startswith(("2.", "3.0")) else {}


def read_table(path: Path, label: str | None = None) -> pd.DataFrame:
    """The `label` column, like any with a label's name, stays text: 007 is not 7."""
    if path.suffix.lower() in (".parquet", ".pq"):
        with reading(path, "a Parquet file"):
            return _read_parquet(path)
    file = File(str(path), on_disk(path, "").read)
    with reading(path, "a table"):
        head = file.read(1 << 16)
        cells = path.stat().st_size * len(re.findall(rb"[,;|\s]+", head)) / max(len(head), 1)
    require_memory(32 * cells + 6 * path.stat().st_size, f"Reading {path}", FEWER)
    return read_csv(file, lambda cell: len(cell) < 200 and (path.parent / cell).is_file(), label)


def _read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow import parquet

    metadata = parquet.read_metadata(path)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    cells = sum(group.column(index).num_values for group in groups for index in range(group.num_columns))
    require_memory(24 * cells, f"Reading {path}", FEWER)
    frame = pd.read_parquet(path)
    frame = frame.reset_index(drop=frame.index.names == [None])
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="row"))


def read_csv(file: File, is_file: Callable[[str], bool], label: str | None = None) -> pd.DataFrame:
    """`attrs["notes"]` names the lines above the first sample that are not the header."""
    with reading(file.name, "a table", 'Save it as "CSV UTF-8", with as many cells in each line as in the next.'):
        return _parsed(io.StringIO(read_text(file), newline=None), file.name, is_file, label)


def _parsed(stream: io.StringIO, name: str, is_file: Callable[[str], bool], label: str | None) -> pd.DataFrame:
    lines = list(islice(stream, _HEAD_LINES))
    filled = [line for line in lines if line.strip()]
    # The last lines are past any title. Where none of these delimiters is used, runs of blanks are.
    count = max(2, min(len(filled) // 2, _DIALECT_CHARACTERS // max(map(len, filled), default=1)))
    dialect = Detector().detect("".join(filled[-count:]), delimiters=list(",;\t|"))
    delimiter = (dialect and dialect.delimiter) or " "
    csv.field_size_limit(max(csv.field_size_limit(), sum(map(len, lines))))
    source = [line.strip().expandtabs() + "\n" for line in lines] if delimiter == " " else lines
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True)
    records = [([cell.strip() for cell in row], reader.line_num) for row in reader]  # A cell can hold line breaks.
    rows = [row for row, _ in records]
    start = next((index for index, row in enumerate(rows) if _is_data(row, is_file)), None)
    if start is None:
        raise InputError(f"{name} has no rows of numbers or of image paths. Give a line for each sample.")
    body, above = [row for row in rows[start:] if any(row)], records[start - 1][1] if start else 0
    stream.seek(sum(map(len, lines[:above])))

    width = max(map(len, body))
    headers = [row for row in reversed(rows[:start]) if sum(map(bool, row)) >= min(width, max(2, width // 2))]
    titles = sum(map(any, rows[:start])) - bool(headers)
    header = next((row for row in headers if any(map(LABEL_NAME.fullmatch, row))), headers[0] if headers else [])
    if len(header) == width - 1 and all(len(row) == width and row[-1] for row in body):
        header = ["", *header]  # R gives its row names no heading.
    width = max(width, len(header))
    names = [*header, *[""] * (width - len(header))] if header else [f"column {i + 1}" for i in range(width)]
    text = {index for index, key in enumerate(names) if key == label or LABEL_NAME.fullmatch(key)}
    text |= {index for row in body for index, cell in enumerate(row) if re.fullmatch(r"0\d+", cell)}
    commas = [cell for row in body for cell in row if "," in cell and _NUMBER.fullmatch(cell)]
    # 1,234 could be either kind of comma, so it alone decides nothing and is refused as a number.
    comma = delimiter != "," and not all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell) for cell in commas)
    for column in zip(*body, strict=False) if delimiter != "," else ():
        points = [cell for cell in column if "." in cell]
        if 0 < len(points) < len(column) and all(map(_THOUSANDS.fullmatch, filter(None, column))):
            raise InputError(f"{name}: the point in {points[0]} could mark thousands. Save numbers without such marks.")
    frame: pd.DataFrame = pd.read_csv(
        stream,
        sep=r"\s+" if delimiter == " " else delimiter,
        names=range(width),
        dtype=dict.fromkeys(text, str),
        decimal="," if comma else ".",
        keep_default_na=False,  # "NA" and "null" can be names.
        na_values=[""],
        skipinitialspace=True,
        skip_blank_lines=False,
        low_memory=False,
        **_EXACT_FLOATS,
    )
    frame.index = pd.RangeIndex(above + 1, above + 1 + len(frame), name="line")
    frame.attrs["notes"] = [f"Skipped {counted(titles, 'line')} above the table."] if titles else []
    return frame.set_axis(names, axis="columns")


def _is_data(row: list[str], is_file: Callable[[str], bool]) -> bool:
    """Whether a row is a sample, rather than a title or a header."""
    cells = [cell for cell in row if cell]
    if not cells or cells[0].split()[0] == "#":
        return False
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    counting = [sorted(str(first + step) for step in range(len(numbers))) for first in (0, 1)]
    if len(numbers) >= 2 and sorted(numbers) in counting and (len(numbers) > 3 or len(numbers) < len(cells)):
        return False  # A header that numbers its columns, as pandas writes it.
    return 2 * len(numbers) > len(cells) or any(
        IMAGE_SUFFIX.search(cell)
        or _RELATIVE_PATH.fullmatch(cell[:200])
        or is_number_list(cell)
        or (len(cells) < 16 and is_file(cell))
        for cell in cells
    )


def number_list(cell: str) -> list[str]:
    """The items of a cell such as "70 80 82" or "[0.1, 0.2]"."""
    return cell.strip("[]() ").replace(",", " ").split()


def is_number_list(cell: str) -> bool:
    """Whether a cell holds a vector."""
    items = number_list(cell)
    return len(items) > 3 and all(map(_NUMBER.fullmatch, items))
