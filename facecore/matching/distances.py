"""Distances from queries to a gallery in the first m coordinates, for many m in one pass.

Points are columns. A metric yields scores (queries, gallery) that sort as the distances do, one matrix
for each size, each a running sum on the one before. A yielded matrix is overwritten by the next.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

import numpy as np

from facecore.arrays import Floats, Integers

SQUARES, ABSOLUTES, PRODUCTS = range(3)  # what a metric sums over the coordinates
Order = Literal["C", "F"]  # of the scores in memory: a search reads them by query, and a reduction by image


def _running_products(left: Floats, right: Floats, stops: list[int], order: Order) -> Iterator[Floats]:
    """left[:stop]ᵀ · right[:stop] for each stop."""
    if order == "F":
        yield from (product.T for product in _running_products(right, left, stops, "C"))
        return
    total = left[: stops[0]].T @ right[: stops[0]]
    yield total
    if len(stops) > 1:
        from scipy.linalg.blas import dgemm

        for start, stop in pairwise(stops):
            # BLAS adds the product in place, three times as fast as NumPy makes it and then adds it.
            yield dgemm(1.0, right[start:stop].T, left[start:stop].T, 1.0, total.T, trans_b=True, overwrite_c=True).T


def _squared_lengths(points: Floats, sizes: Integers) -> Floats:
    """(sizes, points): the squared length that each size adds."""
    if len(sizes) == 1:
        return np.einsum("ij,ij->j", points, points)[None]  # type: ignore[no-any-return]
    squares = points * points
    return squares if len(sizes) == len(points) else np.add.reduceat(squares, np.r_[0, sizes[:-1]], axis=0)


class Metric:
    """A distance is a sum of `terms` over the coordinates, after the linear map `whitener`, if there is one."""

    terms: int

    @staticmethod
    def whitener(gallery: Floats) -> Floats | None:
        """A lower triangular matrix, so that it serves every size."""
        return None

    @staticmethod
    def similarity(squared_distances: Floats) -> Floats:
        """Minus the distance. It overwrites its argument."""
        distances = np.sqrt(np.abs(squared_distances, out=squared_distances), out=squared_distances)
        return np.negative(distances, out=distances)


class Euclidean(Metric):
    """Scores are ‖g‖² − 2·q·g."""

    terms = SQUARES

    def __init__(self, gallery: Floats, sizes: Integers) -> None:
        # Each run of coordinates is followed by its squared lengths, so that a step is one matrix product.
        ends = sizes + np.arange(len(sizes))
        self._stops: list[int] = (ends + 1).tolist()
        self._coordinates = slice(-1) if len(sizes) == 1 else np.delete(np.arange(self._stops[-1]), ends)
        self._gallery = np.empty((self._stops[-1], gallery.shape[1]))
        self._gallery[self._coordinates] = gallery
        self._gallery[ends] = _squared_lengths(gallery, sizes)

    def scores(self, queries: Floats, order: Order = "C") -> Iterator[Floats]:
        """A matrix (queries, gallery) for each size."""
        padded = np.ones((len(self._gallery), queries.shape[1]))
        padded[self._coordinates] = -2 * queries
        return _running_products(padded, self._gallery, self._stops, order)

    def squared_distances(self, scores: Floats, queries: Floats) -> Floats:
        """Undo the shortcuts in scores (rows, queries) of the largest size."""
        return scores + np.einsum("ij,ij->j", queries, queries)  # type: ignore[no-any-return]


class Mahalanobis(Euclidean):
    """Euclidean after whitening by the gallery's covariance.

    The Cholesky factor of a leading block is the leading block of the factor, so one serves every size.
    """

    def __init__(self, gallery: Floats, sizes: Integers) -> None:
        self._whitener = self.whitener(gallery)
        super().__init__(self._whitener @ gallery, sizes)

    @staticmethod
    def whitener(gallery: Floats) -> Floats:
        """The lower triangular matrix that whitens the gallery."""
        centred = gallery - gallery.mean(axis=1, keepdims=True)
        scatter = centred @ centred.T
        variances = scatter.diagonal()
        scatter += np.diag(np.where(variances > 0, 1e-12 * variances, 1.0))
        return np.linalg.inv(np.linalg.cholesky(scatter))

    def scores(self, queries: Floats, order: Order = "C") -> Iterator[Floats]:
        """A matrix (queries, gallery) for each size."""
        return super().scores(self._whitener @ queries, order)

    def squared_distances(self, scores: Floats, queries: Floats) -> Floats:
        """The squared distances that scores (rows, queries) of the largest size stand for."""
        return super().squared_distances(scores, self._whitener[: len(queries), : len(queries)] @ queries)


class Cosine(Metric):
    """Scores are −q·g / ‖g‖."""

    terms = PRODUCTS

    def __init__(self, gallery: Floats, sizes: Integers) -> None:
        self._gallery = gallery
        self._sizes: list[int] = sizes.tolist()
        self._weights = -1 / np.sqrt(np.cumsum(_squared_lengths(gallery, sizes), axis=0) + 1e-300)

    def scores(self, queries: Floats, order: Order = "C") -> Iterator[Floats]:
        """A matrix (queries, gallery) for each size."""
        scores = np.empty((queries.shape[1], self._gallery.shape[1]), order=order)
        products = _running_products(queries, self._gallery, self._sizes, order)
        for size, weights, product in zip(self._sizes, self._weights, products, strict=True):
            if size == 1:
                # On a line only the side counts. Exact ties keep rounding from choosing among them.
                yield np.outer(-queries[0], np.sign(self._gallery[0]))
            else:
                yield np.multiply(product, weights, out=scores)

    def squared_distances(self, scores: Floats, queries: Floats) -> Floats:
        """The squared chord between the unit vectors."""
        lengths: Floats = np.sqrt(np.einsum("ij,ij->j", queries, queries) + 1e-300)
        return 2 + 2 * scores / lengths

    @staticmethod
    def similarity(squared_distances: Floats) -> Floats:
        """The cosine."""
        return 1 - squared_distances / 2


class Manhattan(Metric):
    """Scores are the distances."""

    terms = ABSOLUTES

    def __init__(self, gallery: Floats, sizes: Integers) -> None:
        self._runs = [slice(start, stop) for start, stop in zip([0, *sizes], sizes, strict=False)]
        self._gallery = [np.ascontiguousarray(gallery[run].T) for run in self._runs]

    def scores(self, queries: Floats, order: Order = "C") -> Iterator[Floats]:
        """A matrix (queries, gallery) for each size."""
        from scipy.spatial.distance import cdist

        total = np.zeros((queries.shape[1], len(self._gallery[0])), order=order)
        step = np.empty(total.shape)
        for run, gallery in zip(self._runs, self._gallery, strict=True):
            total += cdist(np.ascontiguousarray(queries[run].T), gallery, "cityblock", out=step)
            yield total

    def squared_distances(self, scores: Floats, queries: Floats) -> Floats:
        """The squared distances that scores (rows, queries) of the largest size stand for."""
        return scores * scores


METRICS: dict[str, type[Euclidean | Cosine | Manhattan]] = {
    "euclidean": Euclidean,
    "cosine": Cosine,
    "manhattan": Manhattan,
    "mahalanobis": Mahalanobis,
}
ROTATION_FREE = ("euclidean", "cosine", "mahalanobis")
