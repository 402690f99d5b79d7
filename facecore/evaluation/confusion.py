"""Confusion matrices, kept as their non-zero cells."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from facecore.arrays import Integers

_DENSE = 32  # with fewer cells than this for each number, counting them all is quicker than sorting


class SparseConfusion(NamedTuple):
    """The non-zero cells of a confusion matrix."""

    numbers: Integers  # ascending: true · people + predicted
    counts: Integers

    def dense(self, people: int) -> Integers:
        """The whole matrix, with a row for each true person."""
        matrix = np.zeros(people * people, np.int64)
        matrix[self.numbers] = self.counts
        return matrix.reshape(people, people)

    def accuracy(self, people: int) -> float:
        """The share of the counts that lies on the diagonal."""
        return float(self.counts[self.numbers % (people + 1) == 0].sum() / self.counts.sum())


def cell_numbers(truth: Integers, predicted: Integers, people: int) -> Integers:
    """The cell of each prediction, as `SparseConfusion` numbers them."""
    return (truth.astype(np.intp) * people + predicted).reshape(-1)


def count_cells(numbers: Integers, people: int, earlier: SparseConfusion | None = None) -> SparseConfusion:
    """Count one vote for each of the cell numbers, on top of an earlier count."""
    if people * people > _DENSE * len(numbers):
        counted = SparseConfusion(*np.unique(numbers, return_counts=True))
        return counted if earlier is None else add_cells([earlier, counted])
    counts = np.bincount(numbers, minlength=people * people)
    if earlier is not None:
        counts[earlier.numbers] += earlier.counts
    nonzero = np.flatnonzero(counts > 0)
    return SparseConfusion(nonzero, counts[nonzero])


def add_cells(parts: Sequence[SparseConfusion]) -> SparseConfusion:
    """The sum of several confusion matrices."""
    numbers = np.concatenate([part.numbers for part in parts])
    counts = np.concatenate([part.counts for part in parts])
    if numbers.max(initial=0) < _DENSE * len(numbers):
        dense = np.bincount(numbers, counts)
        return SparseConfusion(nonzero := np.flatnonzero(dense > 0), dense[nonzero].astype(np.int64))
    distinct, places = np.unique(numbers, return_inverse=True)
    return SparseConfusion(distinct, np.bincount(places, counts).astype(np.int64))
