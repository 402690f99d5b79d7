"""How well a labelling agrees with the pixels: an image's nearest neighbour tends to show the same person."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from facecore.arrays import Array, Integers
from facecore.data.dataset import Dataset
from facecore.data.layout import line_length
from facecore.data.pixels import edges, standardised

_MOST_IMAGES = 3000
_MOST_QUERIES = 500
_A_COPY = 0.97  # It would agree on the pose and the shot too.


class Agreement(NamedTuple):
    """The share of images whose look-alike has their label, and that share under shuffled labels."""

    observed: float
    chance: float
    pairs: int

    @property
    def kappa(self) -> float:
        """0 at chance, 1 when every look-alike agrees."""
        return (self.observed - self.chance) / max(1 - self.chance, 1e-9)

    @property
    def is_clear(self) -> bool:
        """Whether it is four standard errors above chance."""
        return self.observed - self.chance > 4 * math.sqrt((self.chance * (1 - self.chance) + 1e-4) / self.pairs)

    @property
    def score(self) -> float:
        """For ranking. Merging people loses no agreement, so of two that agree, the finer labelling scores more."""
        return max(self.kappa, 0) ** 3 * -math.log(max(self.chance, 1e-9))


class LookAlikes:
    """The nearest neighbours of a sample of the images, found when first needed."""

    def __init__(self, data: Dataset) -> None:
        self._data = data
        self._rows = np.random.default_rng(0).permutation(len(data.values))[:_MOST_IMAGES]

    def agreement(self, labels: Array) -> Agreement:
        """Of one label for each image."""
        _, codes, counts = np.unique(labels[self._rows].astype(str), return_inverse=True, return_counts=True)
        queries = codes[: len(self._nearest)]
        chance = (counts[queries] - 1).mean() / max(len(codes) - 1, 1)
        return Agreement(float((queries == codes[self._nearest]).mean()), float(chance), len(queries))

    @property
    def of_images(self) -> bool:
        """Whether the samples are images, in whose pixels no row number can hide."""
        return self._line is not None

    @cached_property
    def _line(self) -> int | None:
        return self._data.image_shape[1] if self._data.image_shape else line_length(self._data.values)

    @cached_property
    def _nearest(self) -> Integers:
        values, line = self._data.values, self._line
        with np.errstate(all="ignore"):  # Values that are not finite are reported later.
            if line:
                rows = edges(values.reshape(len(values), -1, line), self._rows)
            else:
                sample = values[self._rows].astype(np.float32)
                rows = standardised(standardised(sample.T).T)
            likeness = np.nan_to_num(rows[:_MOST_QUERIES] @ rows.T)
        likeness[likeness > (_A_COPY if line else 1 - 1e-6)] = -1
        np.fill_diagonal(likeness, -2)
        nearest: Integers = likeness.argmax(axis=1)
        return nearest
