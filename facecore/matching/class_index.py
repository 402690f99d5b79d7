"""The order in which training images are kept."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from facecore.arrays import Floats, Integers
from facecore.evaluation.splits import rank_within_person


@dataclass(frozen=True, eq=False)
class ClassIndex:
    """Images in layers: everyone's first image, then everyone's second, and so on.

    People are numbered by falling image count, then by first appearance. So each layer holds the people
    0, 1, 2, ..., a reduction by person is one array operation a layer, and no result depends on a name.
    """

    counts: Integers  # (people,) falling

    @cached_property
    def layers(self) -> list[slice]:
        """The places of everyone's first image, of everyone's second, and so on."""
        widths = np.cumsum(np.bincount(self.counts)[::-1])[::-1][1:]
        return [slice(end - width, end) for width, end in zip(widths, np.cumsum(widths), strict=True)]

    @cached_property
    def person(self) -> Integers:
        """The person at each place."""
        smallest = np.min_scalar_type(len(self.counts))
        return np.concatenate([np.arange(layer.stop - layer.start, dtype=smallest) for layer in self.layers])

    def place(self, person: Integers, nth: Integers) -> Integers:
        """Where each person's nth image is."""
        starts: Integers = np.array([layer.start for layer in self.layers])
        return starts[nth] + person

    def reduce(self, operation: np.ufunc, values: Floats) -> Floats:
        """(rows, images) to (rows, people)."""
        result = values[:, self.layers[0]].copy(order="K")
        for layer in self.layers[1:]:
            present = result[:, : layer.stop - layer.start]
            operation(present, values[:, layer], out=present)
        return result


def index_classes(labels: Integers) -> tuple[ClassIndex, Integers, Integers]:
    """The class index of these images, the image at each of its places, and the label of each of its people."""
    distinct, first, inverse, counts = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    by_count = np.lexsort((first, -counts))
    person = np.argsort(by_count)[inverse]
    order = np.lexsort((person, rank_within_person(person, np.arange(len(person)))))
    return ClassIndex(counts[by_count]), order, distinct[by_count]
