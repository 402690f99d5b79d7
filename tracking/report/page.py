"""What a page is made of, and its HTML. Reports, comparisons and the study share both."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import jinja2
from markupsafe import Markup
from matplotlib.figure import Figure

from tracking.analysis.tables import Table
from tracking.report.figures.canvas import save
from tracking.text import cell_text, is_numeric, is_share

_SMALLEST_TEXT = 5.8  # points, which are about 8 CSS pixels here


@dataclass
class Picture:
    """A figure with its caption."""

    name: str  # of its anchor and its files
    caption: str
    figure: Figure
    shows_faces: bool = False

    @property
    def width(self) -> int:
        """In CSS pixels."""
        return round(100 * self.figure.get_figwidth())

    @cached_property
    def least_width(self) -> int:
        """Narrower than this its text could not be read, so it scrolls instead."""
        sizes = [float(size) for size in re.findall(r"font(?:-size)?: (?:\d+ )?([\d.]+)px", self.svg)]
        return min(self.width, round(self.width * _SMALLEST_TEXT / min(sizes, default=8.5)))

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
    """A table with its caption. A cell may be `Markup`, such as a `link`."""

    name: str
    caption: str
    table: Table


@dataclass
class Explorer:
    """The interactive view of every configuration."""

    packed: str  # its scripts and its data


Block = Picture | Listing | Explorer | str
"""Text is a paragraph. It is escaped, unless it is `Markup`."""


class Section(NamedTuple):
    """A part of a page. One without blocks is left out."""

    title: str
    blocks: Sequence[Block]


@dataclass
class Page:
    """It opens with its headline, its findings and its facts."""

    title: str
    subtitle: str
    headline: str
    facts: dict[str, str]
    sections: list[Section]
    footer: dict[str, str] = field(default_factory=dict)
    has_files: bool = False  # whether figures/ and tables/ lie beside the page
    findings: Sequence[str] = ()

    def html(self, with_faces: bool = True) -> bytes:
        """The whole page, which needs no other file."""
        return template("page.html").render(page=self, with_faces=with_faces).encode(errors="replace")


def link(text: str, target: str) -> Markup:
    """To a file, by its path from the page."""
    return Markup('<a href="{}">{}</a>').format(quote(target), text)


def code(text: str) -> Markup:
    """Something to type."""
    return Markup("<code>{}</code>").format(text)


def heading(column: str) -> str:
    """A column's name for the eye."""
    if column.endswith("_seconds"):
        return f"{column.removesuffix('_seconds')} (ms)"
    return column.replace("_", " ") if is_share(column) else column


def _cell(value: object, column: str) -> str:
    return value if isinstance(value, Markup) else cell_text(value, column)


@cache
def template(name: str) -> jinja2.Template:
    """One of this folder's. It escapes whatever it is given."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"heading": heading, "cell": _cell}
    environment.tests |= {
        "picture": lambda block: isinstance(block, Picture),
        "explorer": lambda block: isinstance(block, Explorer),
        "numeric": is_numeric,
    }
    return environment.get_template(name)
