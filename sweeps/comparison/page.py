"""A comparison's page. Its drawing is imported only if the stored page is out of date."""

import hashlib
from pathlib import Path

from sweeps.comparison.formats import FORMATS
from sweeps.comparison.table import ResultsTable
from tracking.store.comparison import ComparisonFolder
from tracking.store.derived import Derived

_TEXTS = {"table.csv": "csv", "table.md": "markdown", "table.tex": "latex"}


def write_page(table: ResultsTable, folder: ComparisonFolder) -> Path:
    """Write the page, its figures, and the table in each format beside it."""
    texts = {name: FORMATS[form](table).encode(errors="replace") for name, form in _TEXTS.items()}
    digest = hashlib.sha256(repr([texts, [results.digest for results in table.sweeps]]).encode()).hexdigest()[:16]
    if not (stored := Derived(folder.page, digest)).is_current():
        from sweeps.comparison.files import write_beside
        from sweeps.comparison.sections import comparison_page

        page = comparison_page(table, list(texts))
        write_beside(page, folder.path, texts)
        stored.write(page.html())
    return folder.page
