"""The scalings. Each subtracts the training mean; "unit" first divides each row by its length."""

from dataclasses import dataclass

import numpy as np

from facecore.arrays import Array, Floats

SCALES = ("none", "pixel", "image", "unit")


@dataclass(frozen=True)
class Scaler:
    """A scaling, as fitted to training rows."""

    scale: str
    mean: Floats  # (d,)
    weight: Floats  # (d,) one over each pixel's training deviation; empty unless the scale is "pixel"

    def apply(self, X: Array) -> Floats:
        """The rows (n, d), scaled."""
        if self.scale == "unit":
            rows = _unit_length(X)
            return np.subtract(rows, self.mean, out=rows)
        return self._divide(np.subtract(X, self.mean, dtype=np.float64, order="C"))

    def _divide(self, centred: Floats) -> Floats:
        if self.scale == "pixel":
            centred *= self.weight
        elif self.scale == "image":
            centred *= _reciprocal(centred.std(axis=1, keepdims=True))
        return centred


def fit_scaler(X: Array, scale: str) -> tuple[Scaler, Floats]:
    """The scaler for these training rows, and the rows scaled."""
    X = _unit_length(X) if scale == "unit" else X
    # Measured from the first row, a constant pixel is exactly zero and leaves no rounding noise to amplify.
    centred = np.subtract(X, X[0], dtype=np.float64, order="C")
    shift = centred.mean(axis=0)
    centred -= shift
    weight = np.empty(0)
    if scale == "pixel":
        weight = _reciprocal(np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(X)))
    scaler = Scaler(scale, X[0] + shift, weight)
    return scaler, scaler._divide(centred)


def _unit_length(X: Array) -> Floats:
    rows = np.array(X, dtype=np.float64, order="C")
    rows *= _reciprocal(np.sqrt(np.einsum("ij,ij->i", rows, rows)))[:, None]
    return rows


def _reciprocal(deviation: Floats) -> Floats:
    result: Floats = np.divide(1.0, deviation, out=np.ones_like(deviation), where=deviation > 0)
    return result
