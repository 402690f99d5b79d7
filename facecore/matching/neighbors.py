"""k nearest neighbours, for every k and every subspace size at once."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from facecore.arrays import Array, Floats, Integers
from facecore.clock import cpu_seconds
from facecore.matching.class_index import ClassIndex
from facecore.matching.distances import METRICS
from facecore.matching.fusion import MemberScores, closeness
from facecore.matching.path_search import is_compiled, load_search, nearest_along_path

# Up to here, one argmin pass for each neighbour is quicker than sorting.
_MOST_PASSES = 64
# Scores for a block of queries should stay in the processor's cache.
_BLOCK_SCORES = 2**16


def nearest(scores: Floats, out: Integers) -> None:
    """Fill out (k, queries) with the columns of each row's k lowest scores. Ties go to the first."""
    if len(out) > _MOST_PASSES:
        out[:] = np.argsort(scores, axis=1, kind="stable")[:, : len(out)].T
        return
    flat, row_starts = scores.reshape(-1), np.arange(0, scores.size, scores.shape[1])
    hidden = []
    for found in out[:-1]:
        places = scores.argmin(axis=1, out=found) + row_starts
        hidden.append((places, flat[places]))
        flat[places] = np.inf
    scores.argmin(axis=1, out=out[-1])
    for places, values in hidden:
        flat[places] = values


def vote(neighbors: Integers, ks: Integers) -> Integers:
    """For each ascending k, the commonest of the first k neighbours (k, ...). A tie goes to the closest."""
    winners = np.empty((len(ks), *neighbors.shape[1:]), neighbors.dtype)
    # support[j] counts neighbour j's person from j onwards, so it is largest at that person's closest image.
    support = np.zeros(neighbors.shape, np.min_scalar_type(len(neighbors)))
    counted = 0
    for winner, k in zip(winners, ks, strict=True):
        for voter in range(counted, k):
            support[: voter + 1] += neighbors[: voter + 1] == neighbors[voter]
        counted = k
        winner[:], most = neighbors[0], support[0]
        for rival in range(1, k - 1):
            winner += (neighbors[rival] - winner) * (support[rival] > most)  # ten times as quick as a masked copy
            most = np.maximum(most, support[rival])
    return winners


@dataclass(frozen=True, eq=False)
class Gallery:
    """Training images as columns (m, n), in the order of their `ClassIndex`."""

    points: Floats
    class_index: ClassIndex

    def predict_path(self, queries: Floats, sizes: Integers, ks: Integers, metric: str) -> tuple[Integers, Floats]:
        """Predictions (ks, sizes, n) for ascending sizes and ks, and the seconds that each size depends on."""
        if is_compiled(sizes, ks[-1], METRICS[metric].terms):
            return self._predict_compiled(queries, sizes, ks, metric)
        started = cpu_seconds()
        measure = METRICS[metric](self.points[: sizes[-1]], sizes)
        seconds = np.full(len(sizes), cpu_seconds() - started)
        predictions = np.empty((len(ks), len(sizes), queries.shape[1]), self.class_index.person.dtype)
        for block in self._blocks(queries, least=64 if len(sizes) > 1 else 256):
            some = queries[: sizes[-1], block]
            found = np.empty((ks[-1], len(sizes), some.shape[1]), np.intp)
            clock = [cpu_seconds()]
            for size, scores in enumerate(measure.scores(some)):
                clock.append(cpu_seconds())
                nearest(scores, found[:, size])
                clock.append(cpu_seconds())
            predictions[:, :, block] = vote(self.class_index.person[found], ks)
            summing, selecting = np.diff(clock).reshape(-1, 2).T
            seconds += np.cumsum(summing) + selecting + (cpu_seconds() - clock[-1]) / len(sizes)
        return predictions, seconds

    def member_scores(self, queries: Floats, size: int, k: int, metric: str) -> MemberScores:
        """The predictions of one size and one k, with every person's confidence."""
        queries = queries[:size]
        measure = METRICS[metric](self.points[:size], np.array([size]))
        person = self.class_index.person
        neighbors = np.empty((k, queries.shape[1]), person.dtype)
        by_person = np.empty((len(self.class_index.counts), queries.shape[1]))
        for block in self._blocks(queries, least=256):
            scores = next(measure.scores(queries[:, block], "F" if k == 1 else "C"))
            by_person[:, block] = least = self.class_index.reduce(np.minimum, scores).T
            if k == 1 and np.count_nonzero(least == least.min(axis=0)) == len(scores):  # no two people tie
                neighbors[0, block] = least.argmin(axis=0)
            else:
                nearest(np.ascontiguousarray(scores), found := np.empty((k, len(scores)), np.intp))
                neighbors[:, block] = person[found]
        choice = vote(neighbors, np.array([k]))[0] if k > 2 else neighbors[0]
        return MemberScores(choice, neighbors, closeness(measure.squared_distances(by_person, queries)))

    def scores(self, queries: Floats, sizes: Integers, metric: str) -> Iterator[Floats]:
        """(n, people) for each ascending size: the similarity to each person's nearest image."""
        measure = METRICS[metric](self.points[: sizes[-1]], sizes)
        for size, scores in zip(sizes.tolist(), measure.scores(queries[: sizes[-1]], "F"), strict=True):
            by_person = self.class_index.reduce(np.minimum, scores)
            squared = measure.squared_distances(by_person.T, queries[:size])
            # What rounding leaves of no distance would grow to 1e-8 under the root, and depend on the queries' order.
            squared[squared < 1e-14 * squared.max(axis=0)] = 0
            yield measure.similarity(squared).T

    def closest_image(self, queries: Floats, person: Integers, metric: str) -> Integers:
        """For each query, the place of the given person's nearest image."""
        measure = METRICS[metric](self.points, np.array([len(self.points)]))
        places = np.empty(len(person), np.intp)
        for block in self._blocks(queries, least=256):
            scores = next(measure.scores(queries[:, block]))
            places[block] = np.where(self.class_index.person == person[block, None], scores, np.inf).argmin(axis=1)
        return places

    def arrays(self) -> dict[str, Array]:
        """What a saved model keeps."""
        return {"points": self.points}

    def _predict_compiled(self, queries: Floats, sizes: Integers, ks: Integers, metric: str) -> tuple[Integers, Floats]:
        k, terms = int(ks[-1]), METRICS[metric].terms
        load_search(k, terms)
        started = cpu_seconds()
        points, queries = self.points[: sizes[-1]], queries[: sizes[-1]]
        if (whitener := METRICS[metric].whitener(points)) is not None:
            points, queries = whitener @ points, whitener @ queries
        predictions = vote(nearest_along_path(points, queries, sizes, k, terms, self.class_index.person), ks)
        # The clock cannot be read inside, so the time is shared out by passes: one a coordinate, and one a neighbour.
        return predictions, (sizes + k) * ((cpu_seconds() - started) / (sizes[-1] + len(sizes) * k))

    def _blocks(self, queries: Floats, least: int) -> Iterator[slice]:
        step = max(least, _BLOCK_SCORES // self.points.shape[1])
        return (slice(start, start + step) for start in range(0, queries.shape[1], step))
