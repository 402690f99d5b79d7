"""How a data set maps grey levels to its values, and the same mapping for other images."""

from dataclasses import dataclass

import numpy as np

from facecore.arrays import Array
from facecore.errors import InputError

Range = tuple[float, float]

# Black, white, and the share of that range which images must fill to be taken for it.
_RANGES = ((0, 1, 0.25), (0, 255, 0.125), (0, 4095, 0.4), (0, 65535, 0.25), (-1, 1, 0.55), (-128, 127, 0.55))
_RARE_RANGES = ((0, 1023, 0.8), (0, 16383, 0.8), (-0.5, 0.5, 0.7))  # Believed of a whole data set only.
_OVERSHOOT = 0.15  # Filters leave the range a little.


@dataclass(frozen=True)
class Intensity:
    """The scale of a set of training images."""

    black_white: Range | None  # where the values are grey levels on a usual scale
    extremes: Range
    dim: float  # the brightest value of a dim image
    faintest: float  # the least span of one image's values
    signed: bool = False  # every image has negative values
    rms: float | None = None  # where each image was divided by its own length
    centred: bool = False  # and had its own mean subtracted first
    pinned: tuple[bool, bool] = (False, False)  # each image was stretched to reach black, and white

    @classmethod
    def of(cls, values: Array) -> "Intensity":
        """Of (n, d) training images."""
        lows, highs = values.min(axis=1).astype(float), values.max(axis=1).astype(float)
        extremes = float(lows.min()), float(highs.max())
        sample = values[:: max(1, len(values) // 500)].astype(np.float64)
        spread, means, lengths = sample.std(), sample.mean(axis=1), _rms(sample)
        signed = extremes[0] < -_OVERSHOOT * extremes[1]
        # Once the mean face is subtracted, no rule for a single image leads from grey levels to these values.
        no_mean_face = signed and sample.mean(axis=0).std() < 0.2 * spread
        recentred = signed and abs(means.mean()) < 0.01 * spread
        levels = None if no_mean_face or recentred else _range(*extremes, _RARE_RANGES + _RANGES)
        same_length = lengths.std() < (1e-4 if levels else 0.03) * spread
        rms = float(lengths.mean()) if same_length and not no_mean_face and values.dtype.kind == "f" else None
        centred = bool(np.abs(means).max() < 0.05 * spread)
        dim, faintest = float(np.percentile(highs, 5)), float((highs - lows).min())
        pinned = len(values) > 3 and values.dtype.kind == "f" and np.ptp(highs) < 1e-6 * spread
        ends = bool(pinned and np.ptp(lows) < 1e-6 * spread), bool(pinned)
        rms = rms if centred or not signed else None
        return cls(levels, extremes, dim, faintest, bool(lows.max() < 0), rms, centred, ends)

    @classmethod
    def of_peak(cls, peak: float) -> "Intensity":
        """For a model of format 1, which knows only its brightest training value."""
        return cls((0, 1 if peak <= 2 else 255 if peak < 512 else 65535), (-np.inf, 2 * peak), -np.inf, 0.0)

    def apply(self, values: Array, name: str, eight_bit: bool = False) -> Array:
        """(n, d) images on this scale. `eight_bit` says that they come from a file whose white is 255."""
        low, high = float(values.min()), float(values.max())
        own = (0, 255) if eight_bit else _range(low, high, _RANGES)
        if self.rms:
            means = values.mean(axis=1, keepdims=True, dtype=np.float64)
            if np.allclose(_rms(values), self.rms, rtol=0.1) and self.centred == (np.abs(means).max() < 0.1 * self.rms):
                return values
            if own or self.centred:
                rows = values - (means if self.centred or own is None else float(own[0]))
                return np.asarray(rows * (self.rms / np.maximum(_rms(rows), 1e-30))[:, None])
        elif (own and own == self.black_white and not self.pinned[1]) or (
            not (eight_bit and self.black_white) and self._holds(values, own)
        ):
            return values
        if own and self.black_white and not self.rms:
            darkest = values.min(axis=1, keepdims=True) if self.pinned[0] else own[0]
            levels = values.astype(np.float64) - darkest
            span = np.maximum(levels.max(axis=1, keepdims=True), 1e-30) if self.pinned[1] else own[1] - own[0]
            return np.asarray(levels * (self.black_white[1] - self.black_white[0]) / span + self.black_white[0])
        ours = "{:g} to {:g}".format(*self.black_white or self.extremes)
        raise InputError(
            f"{name}: the values range from {low:g} to {high:g}, and those of the training images from {ours}. "
            "It is not clear how to convert them. Preprocess them as the training images were, and give them as "
            "an array or an .npy file."
        )

    def _holds(self, values: Array, own: Range | None) -> bool:
        """Whether these could be on the training scale already."""
        low, high = float(values.min()), float(values.max())
        black, white = self.black_white or self.extremes
        margin = (white - black) / 2
        if low < min(black, self.extremes[0]) - margin / 2 or high > max(white, self.extremes[1]) + margin:
            return False
        on_another_scale = own and (high < self.dim / (1 if self.black_white else 4) or (self.signed and low >= 0))
        return not on_another_scale and high - low >= self.faintest / 8


def _rms(values: Array) -> Array:
    return np.asarray(np.sqrt(np.square(values, dtype=np.float64).mean(axis=1)))


def _range(low: float, high: float, ranges: tuple[tuple[float, float, float], ...]) -> Range | None:
    """The narrowest that holds these values, if they fill it well enough."""
    for black, white, fill in sorted(ranges, key=lambda row: (-row[0], row[1])):
        slack, span = _OVERSHOOT * (white - black), high - (low if black else 0)
        least = black - slack if black else -_OVERSHOOT * high
        if least <= low and high <= white + slack and span >= fill * (white - black):
            return black, white
    return None
