"""What a page is made of, and its HTML. A sweep's report and the study share both."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup
from matplotlib.figure import Figure

from tracking.analysis.tables import Table
from tracking.report.figures.canvas import save
from tracking.store.files import replacing
from tracking.text import short_text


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

    def write(self, path: Path, with_faces: bool = True) -> None:
        html = _template().render(page=self, with_faces=with_faces)
        with replacing(path) as stream:
            stream.write(html.encode(errors="replace"))


def interval_text(interval: Sequence[float]) -> str:
    return "95% interval {:.1%} to {:.1%}".format(*interval)


def _is_share(column: str) -> bool:
    return any(word in column for word in ("accuracy", "interval", "share"))


def _heading(column: str) -> str:
    if column.endswith("_seconds"):
        return f"{column.removesuffix('_seconds')} (ms)"
    return column.replace("_", " ") if _is_share(column) else column


def _cell(value: Any, column: str) -> str:
    if value is None:
        return "–"
    if isinstance(value, float) and _is_share(column):
        return f"{value:.2%}"
    if isinstance(value, float) and column.endswith("_seconds"):
        return f"{1000 * value:,.1f}"
    return f"{value:,}" if type(value) is int and column != "split_seed" else short_text(value)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"heading": _heading, "cell": _cell}
    environment.tests |= {
        "picture": lambda block: isinstance(block, Picture),
        "numeric": lambda values: not any(isinstance(value, str | bool) and value != "all" for value in values),
    }
    return environment.get_template("page.html")
