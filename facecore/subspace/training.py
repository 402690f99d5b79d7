"""A scaled training set, and the PCAs made from it."""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from facecore.arrays import Array, Integers
from facecore.clock import cpu_seconds
from facecore.matching.class_index import index_classes
from facecore.subspace.pca import Components, Coordinates, DataMatrix
from facecore.subspace.regularized import RegularizedLda
from facecore.subspace.scaling import fit_scaler


class TrainingSet:
    """The rows `images` of X, scaled and ordered by a `ClassIndex`. `seed` is the source of all randomness."""

    def __init__(self, X: Array, labels: Integers, images: Integers, scale: str, seed: int) -> None:
        started = cpu_seconds()
        self.class_index, order, self.labels = index_classes(labels[images])
        self.images = images[order]
        self.scaler, rows = fit_scaler(X[self.images], scale)
        self.table = DataMatrix(rows)
        self.seed = seed
        self.seconds = cpu_seconds() - started
        self._gram_seconds = 0.0

    def gram_seconds(self) -> float:
        """Make the Gram matrix if the PCAs need one. Every PCA counts its time in full."""
        if self.table.by_gram and not self._gram_seconds:
            started = cpu_seconds()
            self.table.gram  # noqa: B018
            self._gram_seconds = cpu_seconds() - started
        return self._gram_seconds

    @cached_property
    def regularized(self) -> tuple[RegularizedLda | None, float]:
        """What LDA without a PCA needs, if the images have full rank, and the seconds that it took."""
        self.gram_seconds()
        started = cpu_seconds()
        lda = RegularizedLda(self.table, self.class_index)
        return lda if lda.has_full_rank else None, cpu_seconds() - started

    def bag(self, member: int) -> Integers:
        """A member's resampling: each place is filled by a random image of the same person."""
        person = self.class_index.person
        generator = np.random.default_rng([self.seed, member, 0])
        return self.class_index.place(person, generator.integers(self.class_index.counts[person]))

    def preference(self, member: int, components: int) -> Integers:
        """The components in a member's random order."""
        return _random_order(self.seed, member, components)


@lru_cache(maxsize=1024)
def _random_order(seed: int, member: int, components: int) -> Integers:
    return np.argsort(np.random.default_rng([seed, member, 1]).random(components))


class Decomposition:
    """The PCA of a training set or of one member's bag, with the class means in its coordinates.

    It may stop after the `leading` components.
    """

    def __init__(self, training: TrainingSet, bag: int | None = None, leading: int | None = None) -> None:
        self.gram_seconds = training.gram_seconds()
        started = cpu_seconds()
        self._keep(training, training.table.pca(None if bag is None else training.bag(bag), leading))
        self.seconds = cpu_seconds() - started

    def _keep(self, training: TrainingSet, components: Components) -> None:
        self.components = components
        class_index, everything = training.class_index, np.arange(components.rank)
        self.coordinates = coordinates = Coordinates(components.rank, len(class_index.person), components.fitted)
        # Class means times √n_c, so that S_B is this matrix times its transpose.
        self.between = Coordinates(
            components.rank,
            len(class_index.counts),
            lambda rows: (
                class_index.reduce(np.add, coordinates.take(everything[rows])[0]) / np.sqrt(class_index.counts)
            ),
        )


class Discriminants(Decomposition):
    """Stands in for the PCA of one regularised LDA: its components are the discriminant directions themselves."""

    def __init__(self, training: TrainingSet, shrinkage: float, over_features: bool) -> None:
        self.gram_seconds = training.gram_seconds()
        lda, shared_seconds = training.regularized
        assert lda is not None
        started = cpu_seconds()
        self._keep(training, lda.components(shrinkage, training.table.shape[1] if over_features else lda.rank))
        self.seconds = shared_seconds + cpu_seconds() - started

    @classmethod
    def of(cls, training: TrainingSet, config: Mapping[str, Any]) -> "Discriminants | None":
        """None where the training images lack full rank, which only a PCA can then count."""
        return None if training.regularized[0] is None else cls(training, config["shrinkage"], "m_pca" not in config)
