"""Curves, heat maps, bars and clouds of points."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import FuncNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from facecore.arrays import Array, Floats, Integers
from facecore.evaluation.objectives import Objective
from tracking.report.figures.canvas import BLUE, COLOURS, GREY, INK, MARKERS, add_axes, fitted, styled

HALF, THIRD = (5.2, 3.2), (3.4, 2.6)  # inches: two or three figures fill the page's width
_LETTER = 0.075  # inches
_SLATE = "#57606a"
_MOST_MARKED, _MOST_VECTOR_DOTS = 20, 400
# A heat map's colour follows log(distance from the best + this), so the top is resolved and nothing is clipped.
COLOUR_OFFSET = 0.05
LEAST_COLOUR_RANGE = 0.02  # or a difference of one image would span all the colours


class Scale(NamedTuple):
    """One axis of a chart."""

    label: str
    kind: Literal["linear", "whole", "log", "percent"] = "linear"
    names: Sequence[str] = ()  # of the places 0, 1, 2, ... on an axis without numbers


ACCURACY = Scale("accuracy (%)", "percent")


def score_scale(objective: Objective) -> Scale:
    """The axis of an objective, in percent."""
    return Scale(f"{objective.title if len(objective.title) < 24 else objective.name} (%)", "percent")


class Curve(NamedTuple):
    """A "cloud" is a grey background, as are the "median" and the "worst"; a "star" marks the winner."""

    label: str
    x: Array
    y: Array
    spread: Array | None = None  # (n,) to each side, or (2, n) down and up
    kind: Literal["line", "dashed", "steps", "points", "cloud", "median", "worst", "star"] = "line"
    colour: int = 0  # also chooses the marker


class Surface(NamedTuple):
    """Scores over two axes."""

    x: Scale
    y: Scale
    scores: Floats  # (y, x); NaN where nothing was tried
    best: tuple[int, int]  # x and y
    objective: Objective


@styled()
def chart(curves: Sequence[Curve], x: Scale, y: Scale = ACCURACY, size: tuple[float, float] = HALF) -> Figure:
    """Curves on one pair of axes, under a legend of those that have a label."""
    labels = [fitted(curve.label, 34) for curve in curves]
    named = [place for place, label in enumerate(labels) if label]
    columns = _legend_columns([labels[place] for place in named], size[0] - 0.7)
    top = 0.12 + 0.19 * math.ceil(len(named) / columns)
    size = size[0], size[1] + max(0.0, top - 0.5)  # a long legend makes the figure taller, not the axes flatter
    figure = Figure(size)
    slanted = 0 < len(x.names) <= 12 and not x.names[0][:1].isdigit()
    slanted = slanted and max(map(len, x.names)) * len(x.names) * _LETTER > size[0] - 0.85
    bottom = 0.48 + (0.32 if len(x.names) <= 8 else 0.55) * slanted
    left = 0.62 if y.kind == "percent" else 0.78
    axes = add_axes(figure, left, bottom, size[0] - left - 0.2, size[1] - bottom - top)
    joined = not x.names or any(curve.kind == "line" for curve in curves)
    handles = [_draw(axes, curve, y.kind == "percent", joined) for curve in curves]
    _mark(axes.xaxis, x, round(size[0] * 1.4), slanted)
    _mark(axes.yaxis, y, 6)
    _place_labels(axes, left, bottom)
    if x.names:
        axes.set_xlim(-0.5, len(x.names) - 0.5)
    if y.kind == "percent":
        low, high = axes.get_ylim()
        margin = max(0.0, 0.02 - (high - low)) / 2
        high = min(high + margin, 1 + 0.04 * (1 - low + margin))
        axes.set_ylim(max(low - margin, -0.02 * high), high)
    axes.grid(axis="y")
    if named:
        handles, labels = [handles[place] for place in named], [labels[place] for place in named]
        gaps: dict[str, Any] = {"borderaxespad": 0.1, "columnspacing": 1.2, "handlelength": 1.6, "handletextpad": 0.5}
        axes.legend(handles, labels, loc="lower left", bbox_to_anchor=(-0.02, 1), ncols=columns, **gaps)
    return figure


@styled()
def heat_map(surface: Surface, beside: Sequence[Surface] = ()) -> Figure:
    """Yellow is best. Its colour scale also covers the surfaces `beside` it, so that they can be compared."""
    figure, sign = Figure(HALF), surface.objective.sign
    every = sign * np.concatenate([other.scores.ravel() for other in (surface, *beside)])
    best = float(np.nanmax(every))
    worst = min(float(np.nanmin(every)), best - LEAST_COLOUR_RANGE)
    low, high = sorted(np.clip([sign * worst, sign * best], 0, 1).tolist())
    high = max(high, low + LEAST_COLOUR_RANGE)
    best = high if sign > 0 else -low
    to_colour, to_score = (
        lambda score: -sign * np.log((best - sign * score + COLOUR_OFFSET).clip(min=1e-9)),
        lambda colour: sign * (best + COLOUR_OFFSET - np.exp(-sign * colour)),
    )
    left = 0.45 + _LETTER * max(2, *map(len, surface.y.names))
    most = min(11, int((4.25 - left) / _LETTER / (2 + max(map(len, surface.x.names)))))
    # A reader can fill in the numbers between two ticks, but not the words.
    slanted = not surface.x.names[0][:1].isdigit() and most < len(surface.x.names) <= 11
    bottom = 0.4 + _LETTER * max(map(len, surface.x.names)) / 2 if slanted else 0.48
    axes = add_axes(figure, left, bottom, 4.25 - left, 3.08 - bottom)
    colours, norm = "viridis" if sign > 0 else "viridis_r", FuncNorm((to_colour, to_score), low, high)
    image = axes.imshow(surface.scores, colours, norm=norm, origin="lower", aspect="auto", interpolation="none")
    _draw(axes, Curve("", np.array(surface.best[:1]), np.array(surface.best[1:]), kind="star"))
    _mark(axes.xaxis, surface.x, most, slanted)
    _mark(axes.yaxis, surface.y, 11)
    _place_labels(axes, left, bottom)
    bar = figure.colorbar(image, cax=add_axes(figure, 4.38, bottom, 0.13, 3.08 - bottom))
    bar.ax.spines[:].set_visible(False)
    ticks = np.unique((100 * np.asarray(norm.inverse(np.linspace(0.03, 0.97, 7)))).round(int(high - low < 0.15)))
    ticks = ticks[(100 * low <= ticks) & (ticks <= 100 * high)]
    bar.set_ticks((ticks / 100).tolist(), labels=[f"{tick:g}" for tick in ticks])
    bar.set_label(score_scale(surface.objective).label)
    return figure


@styled()
def bars(shares: dict[str, float], label: str) -> Figure:
    """A horizontal bar for each name, from the top down."""
    height = 0.6 + 0.24 * max(len(shares), 3)
    figure, names = Figure((HALF[0], height)), [fitted(name, 20) for name in shares]
    left = 0.25 + _LETTER * max(map(len, names))
    axes = add_axes(figure, left, 0.48, 5 - left, height - 0.55)
    axes.barh(range(len(names)), list(shares.values()), 0.6, color=BLUE)
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    _mark(axes.xaxis, Scale(label, "percent"), 6)
    axes.grid(axis="x")
    return figure


@styled()
def clusters(points: Floats, person: Integers, names: Sequence[Any], axis: str) -> Figure:
    """Points (n, 3) of a few people, seen along each of the three axes."""
    figure = Figure((HALF[0], 4.6))
    for place, (across, up) in enumerate([(0, 1), (0, 2), (1, 2)]):
        axes = add_axes(figure, 0.75 + 2.55 * (place % 2), 2.75 - 2.27 * (place // 2), 1.75, 1.75)
        for number in range(len(names)):
            cloud = points[person == number]
            _draw(axes, Curve("", cloud[:, across], cloud[:, up], kind="points", colour=number))
        _mark(axes.xaxis, Scale(f"{axis} {across + 1}"), 4)
        _mark(axes.yaxis, Scale(f"{axis} {up + 1}"), 5)
    labels = [fitted(name if isinstance(name, str) else f"person {name}", 24) for name in names]
    figure.legend(axes.lines, labels, loc="center", bbox_to_anchor=(0.78, 0.28), handletextpad=0)
    return figure


def _draw(axes: Axes, curve: Curve, is_share: bool = False, joined: bool = True) -> Any:
    colour, marker = COLOURS[curve.colour % len(COLOURS)], MARKERS[curve.colour % len(MARKERS)]
    few, many = len(curve.x) <= _MOST_MARKED, len(curve.x) > _MOST_VECTOR_DOTS
    dot = np.interp(len(curve.x), [50, 500, 5000], [4.5, 3, 1.5])
    looks: dict[str, dict[str, Any]] = {
        "line": {"marker": marker if few else ""},
        "dashed": {"linestyle": "--", "linewidth": 1.2},
        "steps": {"drawstyle": "steps-post", "marker": marker if few else ""},
        "points": {"linestyle": "", "marker": marker, "markersize": 5 if few else 3.5},
        "cloud": {"linestyle": "", "marker": "o", "color": GREY, "markersize": dot, "mew": 0, "rasterized": many},
        "median": {"linestyle": "--", "linewidth": 1.1} if joined else {"linestyle": "", "marker": "_", "ms": 9},
        "worst": {"linestyle": ":", "linewidth": 1.1} if joined else {"linestyle": "", "marker": "x"},
        "star": {"linestyle": "", "marker": "*", "markersize": 11, "color": "white", "mec": INK, "clip_on": False},
    }
    if curve.spread is not None and curve.spread.any():
        down, up = np.broadcast_to(curve.spread, (2, len(curve.y)))
        low, high = curve.y - down, curve.y + up
        if is_share:
            low, high = low.clip(0, 1), high.clip(0, 1)
        if curve.kind == "points":
            axes.vlines(curve.x, low, high, colour, linewidth=1.2)
        else:
            axes.fill_between(curve.x, low, high, color=colour, alpha=0.15, linewidth=0)
    look: dict[str, Any] = {"color": _SLATE if curve.kind in ("median", "worst") else colour} | looks[curve.kind]
    return axes.plot(curve.x, curve.y, **look)[0]


def _mark(axis: Axis, scale: Scale, most: int, slanted: bool = False) -> None:
    """Label an axis, with about `most` ticks at most."""
    axis.set_label_text(fitted(scale.label, 60))
    if scale.names:
        places = _named_places(scale.names, 1 if slanted else math.ceil(len(scale.names) / max(most, 2)))
        slant: dict[str, Any] = (
            {"rotation": 30 if len(places) <= 8 else 40, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
        )
        axis.set_ticks(places, [scale.names[place] for place in places], **slant)
        return
    factor = 100 if scale.kind == "percent" else 1
    if scale.kind == "log":
        axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
        low, high = axis.get_data_interval()
        # Within one decade this locator falls back on even steps.
        axis.set_major_locator(LogLocator(subs=(1,) if high > 60 * low else (1, 2, 5), numticks=most + 2))
        axis.set_minor_locator(NullLocator())
    else:
        steps = [1, 2, 5, 10]
        axis.set_major_locator(MaxNLocator(most, steps=steps, integer=scale.kind == "whole", min_n_ticks=1))
    axis.set_major_formatter(FuncFormatter(lambda value, _: _number(factor * value)))


def _place_labels(axes: Axes, left: float, bottom: float) -> None:
    """At the figure's edges. Left to itself, matplotlib measures every tick to place them, which takes longer."""
    width, height = axes.get_position().size * axes.figure.get_size_inches()  # type: ignore[union-attr]
    axes.xaxis.set_label_coords(0.5, (0.2 - bottom) / height)
    axes.yaxis.set_label_coords((0.2 - left) / width, 0.5)


def _named_places(names: Sequence[str], least_step: int) -> range:
    """Evenly spaced, and on round numbers where there is a choice. A last name such as "all" is kept."""
    last = len(names) - 1
    steps = range(least_step, 2 * least_step)
    choices = [range(last - back, -1, -step) for step in steps for back in range(step if names[last].isdigit() else 1)]
    return max(
        choices, key=lambda places: len(places) > 2 and all(names[place].endswith(("0", "5")) for place in places)
    )


def _number(value: float) -> str:
    if not value or 1e-3 <= abs(value) < 1e6:
        return f"{value + 0.0:,.6g}".replace("-", "−")
    digits, _, power = f"{value:.2e}".partition("e")
    return f"{float(digits):g}e{int(power)}".replace("-", "−")


def _legend_columns(labels: list[str], width: float) -> int:
    for columns in range(len(labels), 1, -1):
        parts = np.array_split([len(label) for label in labels], columns)
        if sum(0.44 + 0.066 * part.max() for part in parts) <= width:
            return columns
    return 1
