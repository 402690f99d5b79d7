"""A scaled training set, and the PCAs made from it."""

from functools import lru_cache
from time import perf_counter

import numpy as np

from facecore.arrays import Array, Integers
from facecore.matching.class_index import arrange
from facecore.subspace.pca import Coordinates, Table
from facecore.subspace.scaling import fit_scaler


class Training:
    """The rows `images` of X, scaled and in roster order. `seed` is the source of all their randomness."""

    def __init__(self, X: Array, labels: Integers, images: Integers, scale: str, seed: int) -> None:
        started = perf_counter()
        self.roster, order, self.labels = arrange(labels[images])
        self.images = images[order]
        self.scaler, rows = fit_scaler(X[self.images], scale)
        self.table = Table(rows)
        self.seed = seed
        self.seconds = perf_counter() - started
        self._gram_seconds = 0.0

    def gram_seconds(self) -> float:
        """Make the Gram matrix if the PCAs need one. Every PCA counts its time in full."""
        if self.table.by_gram and not self._gram_seconds:
            started = perf_counter()
            self.table.gram  # noqa: B018
            self._gram_seconds = perf_counter() - started
        return self._gram_seconds

    def bag(self, member: int) -> Integers:
        """A member's resampling: each place is filled by a random image of the same person."""
        person = self.roster.person
        generator = np.random.default_rng([self.seed, member, 0])
        return self.roster.place(person, generator.integers(self.roster.counts[person]))

    def preference(self, member: int, components: int) -> Integers:
        """The components in a member's random order."""
        return _random_order(self.seed, member, components)


@lru_cache(maxsize=1024)
def _random_order(seed: int, member: int, components: int) -> Integers:
    return np.argsort(np.random.default_rng([seed, member, 1]).random(components))


class Decomposition:
    """The PCA of a training set or of one member's bag, with the class means in its coordinates."""

    def __init__(self, training: Training, bag: int | None = None) -> None:
        self.gram_seconds = training.gram_seconds()
        started = perf_counter()
        self.components = components = training.table.pca(None if bag is None else training.bag(bag))
        roster, everything = training.roster, np.arange(components.rank)
        self.coordinates = coordinates = Coordinates(components.rank, len(roster.person), components.fitted)
        # Class means times √n_c, so that S_B is this matrix times its transpose.
        self.between = Coordinates(
            components.rank,
            len(roster.counts),
            lambda rows: roster.reduce(np.add, coordinates.take(everything[rows])[0]) / np.sqrt(roster.counts),
        )
        self.seconds = perf_counter() - started
