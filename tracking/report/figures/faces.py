"""Faces in a grid: upright, at their true proportions, and captioned."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from facecore.arrays import Array
from facecore.data import Dataset
from tracking.report.figures.canvas import fitted, save, styled

_DOTS_AN_INCH = 100
_SIDE, _SIDE_IN_A_GROUP, _GAP, _LINE, _HEADING = 96, 76, 14, 14, 24  # in dots
_LETTER, _LONGEST_CAPTION = 6.6, 37  # so that two groups with long names still fit a row
_SHEET_PEOPLE, _SHEET_EACH = 60, 4


class Group(NamedTuple):
    """Pictures side by side, over one caption."""

    images: Sequence[Array]
    caption: Sequence[str]  # its lines


class Shelf(NamedTuple):
    """Groups under one heading."""

    heading: str
    groups: Sequence[Group]


@styled()
def face_grid(shelves: Sequence[Shelf], limits: tuple[float, float] | None, width: float = 5.2) -> Figure:
    """Groups wrap at `width` inches. `limits` are black and white; None stretches each picture by itself."""
    groups = [group for shelf in shelves for group in shelf.groups]
    shape = groups[0].images[0].shape
    each = max(len(group.images) for group in groups)
    tall, wide = (max(1, round(side * (_SIDE if each == 1 else _SIDE_IN_A_GROUP) / max(shape))) for side in shape)
    letters = min(max((len(line) for group in groups for line in group.caption), default=0), _LONGEST_CAPTION)
    across = max(70, (wide + 2) * each, math.ceil(_LETTER * letters)) + _GAP
    down = tall + _LINE * max(len(group.caption) for group in groups) + _GAP
    columns = min(max(len(shelf.groups) for shelf in shelves), max(1, int(width * _DOTS_AN_INCH) // across))
    heights = [_HEADING * bool(shelf.heading) + down * math.ceil(len(shelf.groups) / columns) for shelf in shelves]
    # One picture for the whole grid: an axes for each face would take twenty times as long.
    sheet = Image.new("L", (max(columns * across, *(7 * len(shelf.heading) for shelf in shelves)), sum(heights)), 255)
    figure = Figure((sheet.width / _DOTS_AN_INCH, sheet.height / _DOTS_AN_INCH))
    axes = figure.add_axes((0, 0, 1, 1))
    for number, shelf in enumerate(shelves):
        top = sum(heights[:number]) + _HEADING * bool(shelf.heading)
        axes.text(_GAP // 2, top - 6, shelf.heading)
        for place, group in enumerate(shelf.groups):
            x, y = _GAP // 2 + place % columns * across, top + 2 + place // columns * down
            for offset, image in enumerate(group.images):
                sheet.paste(_grey(image, limits, (wide, tall)), (x + offset * (wide + 2), y))
            for line, text in enumerate(group.caption):
                axes.text(x, y + tall + _LINE * (line + 1), fitted(text, _LONGEST_CAPTION))
    axes.imshow(np.asarray(sheet.convert("RGB")), extent=(0, sheet.width, sheet.height, 0), interpolation="none")
    axes.set_axis_off()
    return figure


def grey_limits(shelves: Sequence[Shelf]) -> tuple[float, float]:
    """One scale for all the pictures, so that a dark photograph stays dark."""
    images = [image for shelf in shelves for group in shelf.groups for image in group.images]
    return min(float(image.min()) for image in images), max(float(image.max()) for image in images)


def contact_sheet(faces: Dataset) -> bytes:
    """A PNG with a few images each of up to 60 people, spread over the whole data set."""
    groups = []
    for person in spread_over(np.arange(len(faces.people)), _SHEET_PEOPLE):
        pictures = np.flatnonzero(faces.codes == person)
        images = [faces.images[image] for image in spread_over(pictures, _SHEET_EACH)]
        groups.append(Group(images, [f"{faces.people[person]} ({len(pictures):,})"]))
    whom = f"{len(groups)} of {len(faces.people):,}" if len(groups) < len(faces.people) else len(groups)
    shelves = [Shelf(f"{fitted(faces.name, 60)}: {whom} people, each with their number of images", groups)]
    return save(face_grid(shelves, grey_limits(shelves), width=13.5), "png")


def spread_over(items: Array, most: int) -> Array:
    """Up to `most` of the items, evenly from the first to the last."""
    return items.take(np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(np.intp))


def _grey(image: Array, limits: tuple[float, float] | None, size: tuple[int, int]) -> Image.Image:
    low, high = limits or (float(image.min()), float(image.max()))
    levels = ((image.astype(np.float64) - low) * (255 / (high - low or 1))).clip(0, 255).round()
    return Image.fromarray(levels.astype(np.uint8)).resize(size, Image.Resampling.BICUBIC)
