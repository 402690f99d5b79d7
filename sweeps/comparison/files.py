"""A page's figures and tables as files."""

import io
from collections.abc import Iterator, Mapping
from pathlib import Path

from markupsafe import Markup

from tracking.report.figures.canvas import save
from tracking.report.page import Listing, Page, Picture
from tracking.store.files import replacing
from tracking.text import write_csv


def write_beside(page: Page, folder: Path, others: Mapping[str, bytes]) -> None:
    """Write figures/ and tables/, and these `others` by name. What an earlier page left in the two is removed."""
    files = dict(_files(page)) | dict(others)
    for name, content in files.items():
        with replacing(folder / name) as stream:
            stream.write(content)
    for pattern in ("figures/*.png", "figures/*.pdf", "tables/*.csv"):
        for path in folder.glob(pattern):
            if path.relative_to(folder).as_posix() not in files:
                path.unlink(missing_ok=True)


def _files(page: Page) -> Iterator[tuple[str, bytes]]:
    for block in (block for section in page.sections for block in section.blocks):
        if isinstance(block, Picture):
            for form in ("png", "pdf"):
                yield f"figures/{block.name}.{form}", save(block.figure, form)
        elif isinstance(block, Listing):
            text, table = io.StringIO(), block.table
            columns = [[cell.striptags() if isinstance(cell, Markup) else cell for cell in c] for c in table.values()]
            write_csv(text, list(table), zip(*columns, strict=True))
            yield f"tables/{block.name}.csv", text.getvalue().encode(errors="replace")
