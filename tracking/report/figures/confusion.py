"""Confusion matrices. Correct predictions are blue and errors vermilion, so that one error shows beside many hits."""

import io
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from PIL import Image

from facecore.arrays import Array, Floats, Integers
from facecore.evaluation.confusion import SparseConfusion
from tracking.report.figures.canvas import BLUE, DPI, VERMILION, add_axes, fitted, styled

MOST_NAMED = 52  # past this, only some people are named
MOST_CELLS = 160  # past this, neighbours share a cell, which shows the strongest of theirs
_WIDTH, _LINE = 5.2, 0.135  # inches: the least width, and the room that a name needs
_LONGEST_NAME = 32
_PAPER = np.array([247, 248, 250])


@styled()
def confusion_matrix(cells: SparseConfusion, people: Sequence[Any], among: Integers | None = None) -> Figure:
    """`among` keeps the rows and columns of those people alone."""
    names = list(people) if among is None else [people[person] for person in among]
    figure, axes = _frame(names, headroom=0.1)
    side = len(names) - 0.5
    axes.imshow(_paint(cells, len(people), among), extent=(-0.5, side, side, -0.5), interpolation="none")
    return figure


@styled()
def confusion_pictures(cells: Sequence[SparseConfusion], people: Sequence[Any], titles: Sequence[str]) -> list[bytes]:
    """A PNG of each matrix. The names and the key are drawn once, and each matrix is pasted into them."""
    figure, axes = _frame(people, headroom=0.5, dense=True)
    figure.set_dpi(DPI)
    canvas: Any = FigureCanvasAgg(figure)
    canvas.draw()
    empty = canvas.copy_from_bbox(figure.bbox)
    left, bottom, right, top = (round(edge) for edge in axes.bbox.extents)
    heading = figure.text(0.5, 0.985, "", ha="center", va="top", size=8, linespacing=1.5)
    pictures = []
    for confusion, title in zip(cells, titles, strict=True):
        canvas.restore_region(empty)
        heading.set_text(
            f"{fitted(title, 80)}\n{confusion.accuracy(len(people)):.1%} of {confusion.counts.sum():,} correct"
        )
        figure.draw_artist(heading)
        picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        matrix = Image.fromarray(_paint(confusion, len(people))).resize(
            (right - left, top - bottom), Image.Resampling.NEAREST
        )
        picture.paste(matrix, (left, picture.height - top))
        pictures.append(picture)
    with ThreadPoolExecutor(4) as threads:
        return list(threads.map(_png, pictures))


def _png(picture: Image.Image) -> bytes:
    stream = io.BytesIO()
    picture.save(stream, "png", compress_level=1)
    return stream.getvalue()


def _paint(cells: SparseConfusion, people: int, among: Integers | None = None) -> Array:
    """(side, side, 3): each cell's colour, by its share of the true person's tests."""
    true, named = np.divmod(cells.numbers, people)
    share = cells.counts / np.bincount(true, cells.counts)[true]
    shown = np.arange(people) if among is None else among
    side = min(len(shown), MOST_CELLS)
    place = np.full(people, -1)
    place[shown] = np.arange(len(shown)) * side // len(shown)
    colours = np.empty((side, side, 3), np.uint8)
    colours[:] = _PAPER
    for colour, chosen in ((VERMILION, true != named), (BLUE, true == named)):
        strongest = np.zeros((side, side))
        chosen = chosen & (place[true] >= 0) & (place[named] >= 0)
        np.maximum.at(strongest, (place[true[chosen]], place[named[chosen]]), share[chosen])
        colours[strongest > 0] = _shade(colour, strongest[strongest > 0])
    return colours


def _shade(colour: str, share: Floats) -> Array:
    strength = 0.2 + 0.8 * np.sqrt(share)[:, None]
    return np.asarray(_PAPER + strength * (255 * np.array(to_rgb(colour)) - _PAPER), np.uint8)


def _frame(people: Sequence[Any], headroom: float, dense: bool = False) -> tuple[Figure, Axes]:
    """Everything but the matrix. It grows until the names fit; `dense` is for a PNG, which is shown enlarged.

    The names are plain text, which costs a quarter of what ticks do.
    """
    step = 1 if len(people) <= MOST_NAMED else -(-len(people) // 25)
    names = {place: fitted(people[place], _LONGEST_NAME) for place in range(0, len(people), step)}
    shrink = np.clip(29 / len(names), 0.6, 1) if dense else 1
    size = 8.5 * shrink
    longest = size / 108 * max(map(len, names.values()))  # in inches
    margin = 0.32 + longest
    is_tight = dense or all(name.isdigit() for name in names.values())  # digits have no descenders
    side = max(_WIDTH - margin - 0.85, _LINE * shrink * len(names) * (0.89 if is_tight else 1), 2.5)
    turn = 0 if (longest + 0.05) * len(names) < side else 90
    below = margin if turn else 0.5
    figure = Figure((max(_WIDTH, margin + side + 0.85), below + side + headroom))
    axes = add_axes(figure, margin, below, side, side)
    axes.set(xlim=(-0.5, len(people) - 0.5), ylim=(len(people) - 0.5, -0.5))
    axes.set_axis_off()
    for place, name in names.items():
        along = (place + 0.5) / len(people)
        axes.text(-0.01, 1 - along, name, size=size, ha="right", va="center", transform=axes.transAxes)
        axes.text(along, -0.01, name, size=size, ha="center", va="top", rotation=turn, transform=axes.transAxes)
    edge = (0.14 - margin) / side
    axes.text(edge, 0.5, "true person", ha="center", va="center", rotation=90, transform=axes.transAxes)
    axes.text(0.5, (0.14 - below) / side, "predicted person", ha="center", va="center", transform=axes.transAxes)
    key = add_axes(figure, margin + side + 0.12, below + 0.2 * side, 0.28, 0.6 * side)
    shares = np.linspace(0, 1, 64)
    shades = np.stack([_shade(BLUE, shares), _shade(VERMILION, shares)], axis=1)
    key.imshow(shades, origin="lower", aspect="auto", extent=(0, 2, 0, 100), interpolation="none")
    key.set_axis_off()
    for place, word in enumerate(("correct", "wrong")):
        key.text(place + 0.5, 102, word, ha="center", va="bottom", rotation=90)
    for percent in (0, 50, 100):
        key.text(2.3, percent, str(percent), va="center")
    key.text(4.6, 50, "% of the person's test images", ha="center", va="center", rotation=90)
    return figure, axes
