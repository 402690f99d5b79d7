"""A comparison's table as files, and its page. People open them by their paths, so none outlives its results."""

import hashlib
import shutil
from pathlib import Path

from sweeps.comparison.formats import FORMATS
from sweeps.comparison.table import ResultsTable
from tracking.store.comparison import ComparisonFolder
from tracking.store.derived import Derived
from tracking.store.files import replacing

_TEXTS = {"table.csv": "csv", "table.md": "markdown", "table.tex": "latex"}


def write_texts(table: ResultsTable, folder: ComparisonFolder) -> Derived:
    """Write the table in each format. Returns the page, which is removed if it is not current."""
    texts = {name: FORMATS[form](table).encode(errors="replace") for name, form in _TEXTS.items()}
    digest = hashlib.sha256(repr([texts, [results.digest for results in table.sweeps]]).encode()).hexdigest()[:16]
    if not (page := Derived(folder.page, digest)).is_current():
        remove_page(folder)
    for name, content in texts.items():
        if not (folder.path / name).exists():
            with replacing(folder.path / name) as stream:
                stream.write(content)
    return page


def write_page(table: ResultsTable, folder: ComparisonFolder) -> Path:
    """Write the page with its figures and tables, unless it is current."""
    if not (stored := write_texts(table, folder)).is_current():
        from sweeps.comparison.files import write_beside
        from sweeps.comparison.sections import comparison_page

        page = comparison_page(table, list(_TEXTS))
        write_beside(page, folder.path, {})
        stored.write(page.html())
    return folder.page


def remove_page(folder: ComparisonFolder) -> None:
    """With its figures and tables."""
    for name in (folder.page.name, *_TEXTS):
        (folder.path / name).unlink(missing_ok=True)
    for name in ("figures", "tables"):
        shutil.rmtree(folder.path / name, ignore_errors=True)
