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
_NO_MEAN_FACE = 0.2
_FAR_DARKER = 0.6


@dataclass(frozen=True)
class Intensity:
    """The intensity scale of a set of training images."""

    black_white: Range | None  # where the values are grey levels on a usual scale
    extremes: Range
    dim_peak: float = -np.inf  # the 5th percentile of the images' brightest values
    lowest_peaks: tuple[float, ...] = ()  # the 1st, 2nd, 4th, 8th... lowest of those
    dark_norms: tuple[float, ...] = ()  # of the images that are so dark that, alone, they suggest another range
    least_span: float = 0.0  # of one image's values
    mean_face: float = 0.0  # its share of the images' contrast
    all_signed: bool = False  # every image has negative values
    rms: float | None = None  # where each image was divided by its own length
    centred: bool = False  # and had its own mean subtracted first
    stretched: tuple[bool, bool] = (False, False)  # each image was made to reach black, and white

    @classmethod
    def of(cls, values: Array) -> "Intensity":
        """Of (n, d) training images."""
        lows, peaks = values.min(axis=1).astype(float), values.max(axis=1).astype(float)
        extremes = float(lows.min()), float(peaks.max())
        sample = values[:: max(1, len(values) // 500)].astype(np.float64)
        spread, means, norms, mean_face = sample.std(), sample.mean(axis=1), _rms(sample), _mean_face(sample)
        is_float, signed = values.dtype.kind == "f", _is_signed(*extremes)
        # Once the mean face is subtracted, no rule for a single image leads from grey levels to these values.
        no_mean_face = signed and mean_face < _NO_MEAN_FACE
        recentred = signed and abs(means.mean()) < 0.01 * spread
        black_white = None if no_mean_face or recentred else _range(*extremes, _RARE_RANGES + _RANGES)
        centred = bool(np.abs(means).max() < 0.05 * spread)
        normalised = is_float and norms.std() < (1e-4 if black_white else 0.03) * spread and (centred or not signed)
        same_peak = bool(is_float and len(values) > 3 and np.ptp(peaks) < 1e-6 * spread)
        dim_peak = float(np.percentile(peaks, 5))
        dark = [
            row for row in np.flatnonzero(peaks < dim_peak) if _range(lows[row], peaks[row]) not in (None, black_white)
        ]
        return cls(
            black_white,
            extremes,
            dim_peak,
            lowest_peaks=tuple(np.sort(peaks)[2 ** np.arange(len(peaks).bit_length()) - 1].tolist()),
            dark_norms=tuple(_rms(values[dark]).tolist()),
            least_span=float((peaks - lows).min()),
            mean_face=mean_face,
            all_signed=bool(lows.max() < 0),
            rms=float(norms.mean()) if normalised and not no_mean_face else None,
            centred=centred,
            stretched=(bool(same_peak and np.ptp(lows) < 1e-6 * spread), same_peak),
        )

    @classmethod
    def of_peak(cls, peak: float) -> "Intensity":
        """For a model of format 1, which knows only its brightest training value."""
        return cls((0, 1 if peak <= 2 else 255 if peak < 512 else 65535), (-np.inf, 2 * peak))

    def apply(self, values: Array, name: str, is_8_bit_file: bool = False) -> Array:
        """(n, d) images on this scale. White in an 8-bit file is 255, whatever its values."""
        low, high = float(values.min()), float(values.max())
        theirs = (0, 255) if is_8_bit_file else _range(low, high)
        if _is_signed(low, high) and self.mean_face > _NO_MEAN_FACE and _mean_face(values) < self.mean_face / 3:
            raise self._error(name, low, high, "They seem to have had their mean face subtracted.")
        if self.rms:
            means = values.mean(axis=1, keepdims=True, dtype=np.float64)
            if np.allclose(_rms(values), self.rms, rtol=0.1) and self.centred == (np.abs(means).max() < 0.1 * self.rms):
                return values
            if not (theirs or self.centred):
                raise self._error(name, low, high)
            rows = values - (means if self.centred or theirs is None else float(theirs[0]))
            return np.asarray(rows * (self.rms / np.maximum(_rms(rows), 1e-30))[:, None])
        if theirs and theirs == self.black_white and not self.stretched[1]:
            return values
        if not (is_8_bit_file and self.black_white) and self._is_on_scale(values, theirs, name):
            return values
        if not (theirs and self.black_white):
            raise self._error(name, low, high)
        levels = values.astype(np.float64) - (values.min(axis=1, keepdims=True) if self.stretched[0] else theirs[0])
        span = np.maximum(levels.max(axis=1, keepdims=True), 1e-30) if self.stretched[1] else theirs[1] - theirs[0]
        return np.asarray(levels * (self.black_white[1] - self.black_white[0]) / span + self.black_white[0])

    def _is_on_scale(self, values: Array, theirs: Range | None, name: str) -> bool:
        """Whether these are on the training scale already. Raises if they could be dark, or be on a smaller scale."""
        low, high = float(values.min()), float(values.max())
        black, white = self.black_white or self.extremes
        margin = (white - black) / 2
        if low < min(black, self.extremes[0]) - margin / 2 or high > max(white, self.extremes[1]) + margin:
            return False
        if self.dark_norms and np.isclose(_rms(values)[:, None], self.dark_norms, 1e-7, 0).any():
            return True
        if theirs and self.all_signed and low >= 0:
            return False
        suggests_another = theirs is not None and high < self.dim_peak / (1 if self.black_white else 4)
        if self.black_white and not black and self.lowest_peaks and not self.stretched[1]:
            # No n training images are all darker than the n-th darkest.
            is_far_darker = high < _FAR_DARKER * self.lowest_peaks[: len(values).bit_length()][-1]
            if is_far_darker != suggests_another:
                dark = "If they are on that scale and only dark, give them in one array with a well-lit image."
                raise self._error(name, low, high, dark)
        return not suggests_another and high - low >= self.least_span / 8

    def _error(
        self, name: str, low: float, high: float, hint: str = "It is not clear how to convert them."
    ) -> InputError:
        black, white = self.black_white or self.extremes
        return InputError(
            f"{name}: the values range from {low:g} to {high:g}, and those of the training images from {black:g} to "
            f"{white:g}. Preprocess them as the training images were, and give them as an array or an .npy file. {hint}"
        )


def _rms(values: Array) -> Array:
    return np.asarray(np.sqrt(np.square(values, dtype=np.float64).mean(axis=1)))


def _mean_face(values: Array) -> float:
    return float(values.mean(axis=0, dtype=np.float64).std() / (values.std(dtype=np.float64) or 1))


def _is_signed(low: float, high: float) -> bool:
    return low < -_OVERSHOOT * high


def _range(low: float, high: float, ranges: tuple[tuple[float, float, float], ...] = _RANGES) -> Range | None:
    """The narrowest that holds these values, if they fill it well enough."""
    for black, white, fill in sorted(ranges, key=lambda row: (-row[0], row[1])):
        slack, span = _OVERSHOOT * (white - black), high - (low if black else 0)
        least = black - slack if black else -_OVERSHOOT * high
        if least <= low and high <= white + slack and span >= fill * (white - black):
            return black, white
    return None
