"""Work out whether flat vectors are images, their shape, and the order of their pixels.

In a flattened image a pixel resembles the next one, and the one a whole line further on: the
autocorrelation peaks at the line's length. Whether the lines are rows or columns shows in the mean face,
which mirrors left to right and not top to bottom.
"""

from dataclasses import replace

import numpy as np

from facecore.arrays import Array
from facecore.data.dataset import Dataset
from facecore.data.messages import by
from facecore.data.options import Shape
from facecore.errors import InputError

_SAMPLES = 64
_SHORTEST_SIDE = 8
_LEAST_CORRELATION = 0.35
_LEAST_PEAK = 1.1
_CLEAR_SYMMETRY = 0.15


def line_length(values: Array) -> int | None:
    """The length of a stored row or column of pixels, or None if the (n, d) values are not images."""
    d = values.shape[1]
    lengths = np.arange(_SHORTEST_SIDE, d // _SHORTEST_SIDE + 1)
    lengths = lengths[d % lengths == 0]
    sample = _sample(values)
    sample -= sample.mean(axis=1, keepdims=True)
    if not len(lengths) or not sample.any():
        return None
    covariance = np.fft.irfft((np.abs(np.fft.rfft(sample)) ** 2).sum(axis=0), d)
    unlike = 1 - covariance / covariance[0] + 1e-9
    peaks = np.minimum(unlike[lengths - 1], unlike[lengths + 1]) / unlike[lengths]
    best = int(lengths[peaks.argmax()])
    smooth = 1 - max(unlike[1], unlike[best]) > _LEAST_CORRELATION
    return best if smooth and peaks.max() > _LEAST_PEAK else None


def are_images(samples: Array) -> bool:
    """Whether the samples along the first axis look like images, flat or not."""
    sample = samples[:: max(1, len(samples) // _SAMPLES)]
    return line_length(sample.reshape(len(sample), -1)) is not None


def as_images(rows: Array, shape: tuple[int, ...], order: str) -> Array:
    """(n, height, width) from flat images whose pixels run by "rows" or by "columns"."""
    return rows.reshape(-1, *shape) if order == "rows" else rows.reshape(-1, *shape[::-1]).transpose(0, 2, 1)


def laid_out(data: Dataset, shape: Shape | None, order: str | None, usual_order: str) -> Dataset:
    """Flat vectors as upright images, if they are images. `usual_order` settles what the pixels do not."""
    n, d = data.values.shape
    line = line_length(data.values)
    if shape is not None and shape[0] * shape[1] != d:
        raise InputError(
            f"{data.name}: a sample has {d:,} values, and images of {by(shape)} have {shape[0] * shape[1]:,}. "
            "Correct data.shape or leave it out; data.size is the option that resizes."
        )
    if shape is None:
        if line is None:
            if order is not None:
                raise InputError(f"{data.name}: the values do not look like images, so data.order needs data.shape.")
            return data.noting(f"Plain vectors of {d:,} values: they do not look like images (see data.shape).")
        order = order or _order_by_symmetry(data.values, line, usual_order)
        shape = (d // line, line) if order == "rows" else (line, d // line)
    elif order is None:
        if shape[0] == shape[1]:
            order = _order_by_symmetry(data.values, shape[0], usual_order)
        else:
            order = "columns" if line == shape[0] else "rows" if line == shape[1] else usual_order
    if line not in (None, shape[order == "rows"]):
        data = data.warning(f"The pixels seem to come in lines of {line}: check data.shape and data.order.")
    values = as_images(data.values, shape, order).reshape(n, d)
    stored = "row by row" if order == "rows" else "column by column"
    note = f"Images of {by(shape)}, stored {stored} (data.shape and data.order override this)."
    return replace(data, values=values, image_shape=shape).with_format(order=order).noting(note)


def _sample(values: Array) -> Array:
    rows = np.linspace(0, len(values) - 1, min(len(values), _SAMPLES)).astype(int)
    sample: Array = np.nan_to_num(values[rows].astype(np.float64), posinf=0, neginf=0)
    return sample / (np.abs(sample).max() or 1)


def _order_by_symmetry(values: Array, line: int, usual_order: str) -> str:
    mean = _sample(values).mean(axis=0).reshape(-1, line)
    lead = _mirror_likeness(mean) - _mirror_likeness(mean.T)
    if abs(lead) > _CLEAR_SYMMETRY:
        return "rows" if lead > 0 else "columns"
    if len(mean) != line:  # Faces are taller than they are wide.
        return "rows" if len(mean) > line else "columns"
    return usual_order


def _mirror_likeness(image: Array) -> float:
    """The correlation of an image's edges with their left-right mirror. Edges ignore a ramp of side light."""
    edges = np.diff(image, axis=1)
    edges -= edges.mean() if edges.size else 0
    return float(-(edges * edges[:, ::-1]).sum() / ((edges**2).sum() or 1))
