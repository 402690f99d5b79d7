"""What a page is made of, and its HTML. A sweep's report and the study share both."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import jinja2
from markupsafe import Markup
from matplotlib.figure import Figure

from tracking.analysis.tables import Table
from tracking.report.figures.canvas import save
from tracking.text import cell_text, is_numeric, is_share


@dataclass
class Picture:
    name: str  # of its anchor and its files
    caption: str
    figure: Figure
    shows_faces: bool = False

    @property
    def width(self) -> int:
        """In CSS pixels."""
        return round(100 * self.figure.get_figwidth())

    @cached_property
    def svg(self) -> Markup:
        """For use inside HTML. Matplotlib has escaped the text."""
        text = save(self.figure, "svg").decode()
        opening = re.search(r'<svg [^>]*(viewBox="[^"]*")[^>]*>', text)
        assert opening is not None
        # Every figure numbers its groups from 1, and nothing refers to them.
        body = re.sub(r'<g id="[\w.]+"', "<g", text[opening.end() :])
        return Markup(f"<svg {opening[1]}>{body}")


@dataclass
class Listing:
    name: str
    caption: str
    table: Table


Block = Picture | Listing | str


class Section(NamedTuple):
    title: str
    blocks: Sequence[Block]


@dataclass
class Page:
    title: str
    subtitle: str
    headline: str
    facts: dict[str, str]
    sections: list[Section]
    footer: dict[str, str] = field(default_factory=dict)
    has_files: bool = False  # whether figures/ and tables/ lie beside the page

    def html(self, with_faces: bool = True) -> bytes:
        """The whole page, which needs no other file."""
        return _template().render(page=self, with_faces=with_faces).encode(errors="replace")


def _heading(column: str) -> str:
    if column.endswith("_seconds"):
        return f"{column.removesuffix('_seconds')} (ms)"
    return column.replace("_", " ") if is_share(column) else column


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"heading": _heading, "cell": cell_text}
    environment.tests |= {
        "picture": lambda block: isinstance(block, Picture),
        "numeric": is_numeric,
    }
    return environment.get_template("page.html")
