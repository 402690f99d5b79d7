"""One style, fixed margins, and the three file formats.

Pyplot and the layout engines are left out: a report ends every sweep, and they would double its cost.
"""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

from facecore.threads import temporary_settings

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, VERMILION = "#0072b2", "#d55e00"
COLOURS: tuple[str, ...] = (BLUE, VERMILION, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
COLOURS += ("#332288", "#999933", "#882255", "#44aa99", "#8c564b")  # for charts of every method
MARKERS = "osD^vPX<>hp*"
INK, GREY, FAINT = "#22272e", "#9aa3ad", "#e7eaee"
DPI = 150

_OTHER_SCRIPTS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "Noto Sans Devanagari", "Noto Sans Thai", "WenQuanYi Zen Hei"),
    *("Arial Unicode MS", "Hiragino Sans", "Microsoft YaHei", "Malgun Gothic", "Nirmala UI"),
)


@cache
def _style() -> dict[Any, Any]:
    installed = {font.name for font in fontManager.ttflist}
    return {
        "font.family": ["DejaVu Sans", *(name for name in _OTHER_SCRIPTS if name in installed)],
        "font.size": 8.5,
        "text.parse_math": False,  # a person may be called $x$
        "text.usetex": False,
        "axes.formatter.use_mathtext": False,
        "axes.formatter.useoffset": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.titley": 1.0,  # or every drawing measures the ticks to place a title
        "axes.edgecolor": GREY,
        "grid.color": FAINT,
        "lines.linewidth": 1.5,
        "lines.markersize": 4,
        "legend.frameon": False,
        "figure.autolayout": False,
        "figure.constrained_layout.use": False,
        "savefig.bbox": None,
        "svg.fonttype": "none",  # the browser draws the text, in any script
        "svg.hashsalt": "facesweep",
        "svg.image_inline": True,
        "pdf.fonttype": 42,
        **dict.fromkeys(("figure.facecolor", "axes.facecolor", "savefig.facecolor"), "white"),
        **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
        **dict.fromkeys(("xtick.color", "ytick.color"), GREY),
    }


@contextmanager
def styled() -> Iterator[None]:
    """Wraps all drawing and saving, and leaves the caller's own style as it was."""
    with temporary_settings(), matplotlib.rc_context(_style()):
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from|Matplotlib currently does not support")
        yield


def add_axes(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    """Placed in inches."""
    across, down = figure.get_size_inches()
    return figure.add_axes((left / across, bottom / down, width / across, height / down))


def fitted(text: object, most: int) -> str:
    """Printable, and cut in the middle: long names tend to differ at their ends."""
    shown = "".join(letter if letter.isprintable() else "?" for letter in str(text))
    return shown if len(shown) <= most else f"{shown[: most // 2]}…{shown[len(shown) - (most - 1) // 2 :]}"


@styled()
def save(figure: Figure, form: str) -> bytes:
    """As "png", "pdf" or "svg", without dates, so that the same figure gives the same bytes."""
    unwanted = {"png": ["Software"], "pdf": ["CreationDate"], "svg": ["Creator", "Date", "Format", "Type"]}[form]
    stream = io.BytesIO()
    figure.savefig(stream, format=form, dpi=DPI, metadata=dict.fromkeys(unwanted))
    return stream.getvalue()
