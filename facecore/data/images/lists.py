"""Lists that lie among image files and say something of them, such as identity.txt or train.txt."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

import numpy as np

from facecore.arrays import Array
from facecore.data.choice.sides import side, without_side
from facecore.data.files import TEXT_TABLES, File
from facecore.data.images.decoding import IMAGE_SUFFIX
from facecore.data.labels import as_text
from facecore.errors import InputError


def listed_fields(files: Sequence[File], paths: Sequence[str]) -> dict[str, Array]:
    """The lists' columns as "file:column", with a value for each path. train.txt and test.txt are one list."""
    lists = [file for file in files if file.name.lower().endswith(TEXT_TABLES) and "/." not in f"/{file.name}"]
    # A list may name an image by any end of its path, with or without the suffix, that no other image shares.
    ends = [(end, row) for row, path in enumerate(paths if lists else ()) for end in _ends(path)]
    counts = Counter(end for end, _ in ends)
    rows = {end: row for end, row in ends if counts[end] == 1}
    fields: dict[str, Array] = {}
    for file in sorted(lists, key=lambda file: file.name):
        head = re.split(r'[\s,;|"]+', file.read(1 << 16).replace(b"\0", b"").decode(errors="ignore"))
        if sum(_row(word, rows) >= 0 for word in set(head)) < 2:
            continue
        stem = PurePosixPath(file.name).stem
        name = f"{without_side(stem) or 'lists'}" if side(stem) else file.name
        for key, values, found in _columns(file, rows):
            field = fields.setdefault(f"{name}:{key}", np.full(len(paths), "", object))
            field[found[found >= 0]] = values[found >= 0]
    return {key: field for key, field in fields.items() if 2 * np.count_nonzero(field != "") > len(paths)}


def _columns(file: File, rows: dict[str, int]) -> list[tuple[str, Array, Array]]:
    """Each column's name and cells, and the image of each cell (-1 for none)."""
    from facecore.data.tables.columns import Columns
    from facecore.data.tables.files import read_csv

    try:
        table = Columns(read_csv(file, lambda cell: _row(cell, rows) >= 0), file.name, None)
    except InputError:
        if not side(file.name):
            return []  # Such as a README that mentions a few images.
        raise
    cells = {key: as_text(table.cells(key)) for key in list(table.kinds)[:64]}
    found = {key: np.array([_row(cell, rows) for cell in column]) for key, column in cells.items()}
    best = max(found, key=lambda key: (len(set(found[key]) - {-1}), table.kinds[key] == "path"))
    if side(stem := PurePosixPath(file.name).stem):
        cells["side"] = np.full(len(cells[best]), stem)
    return [(key, column, found[best]) for key, column in cells.items() if key != best]


def _ends(path: str) -> set[str]:
    parts = path.split("/")
    ends = {"/".join(parts[start:]) for start in range(len(parts))}
    return ends | {IMAGE_SUFFIX.sub("", end) for end in ends}


def _row(cell: str, rows: dict[str, int]) -> int:
    parts = cell.replace("\\", "/").split("/")
    return next((rows[end] for start in range(len(parts)) if (end := "/".join(parts[start:])) in rows), -1)
