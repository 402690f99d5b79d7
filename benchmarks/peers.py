"""The best script for each feature, on one seed. People are numbered from 0, and a stranger's label is −1."""

from collections.abc import Callable, Sequence
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, eigh
from scipy.sparse import csr_array

import facecore
from benchmarks.script import Array, Script, class_means, distances, running_distances, votes

KS = 1, 3, 5


class Halves(NamedTuple):
    """One split."""

    train: Array
    y: Array
    test: Array
    truth: Array


def halves_of(faces: facecore.Dataset, strangers: float = 0.0, size: float = 0.7) -> Halves:
    """Seed 0, with the training images sorted by person. The last people are the strangers."""
    train, test = facecore.split(faces.y, size, 0)
    labels = np.where(faces.codes < round((1 - strangers) * len(faces.people)), faces.codes.astype(int), -1)
    train, test = train[labels[train] >= 0], np.r_[test, train[labels[train] < 0]]
    train = train[np.argsort(labels[train], kind="stable")]
    return Halves(faces.X[train], labels[train], faces.X[test], labels[test])


def accuracies(scores: Array, halves: Halves) -> list[float]:
    """For every k."""
    return [np.count_nonzero(named == halves.truth) / len(named) for named in votes(scores, halves.y, KS)]


def balanced_accuracies(scores: Array, halves: Halves) -> list[float]:
    """For every k."""
    counts = np.bincount(halves.truth)
    return [(np.bincount(halves.truth, named == halves.truth) / counts).mean() for named in votes(scores, halves.y, KS)]


def _by_person(scores: Array, y: Array) -> Array:
    """The training images are sorted by person."""
    return np.minimum.reduceat(scores, np.flatnonzero(np.diff(y, prepend=-1)), axis=1)


def _pairs(scores: Array, halves: Halves) -> tuple[Array, Array]:
    """The genuine and the impostor distances."""
    nearest = _by_person(scores, halves.y)
    is_genuine = halves.truth[:, None] == np.arange(nearest.shape[1])
    return nearest[is_genuine], nearest[~is_genuine]


def equal_error_rate(scores: Array, halves: Halves) -> float:
    """Read off at the genuine distances."""
    genuine, impostors = map(np.sort, _pairs(scores, halves))
    far = impostors.searchsorted(genuine, "right") / len(impostors)
    return np.maximum(far, np.linspace(1, 0, len(genuine) + 1)[1:]).min()


def true_accept_rate(scores: Array, halves: Halves) -> float:
    """At 1% false accepts, without a full sort."""
    genuine, impostors = _pairs(scores, halves)
    allowed = len(impostors) // 100
    return (genuine < np.partition(impostors, allowed)[allowed]).mean()


def detection_rate(scores: Array, halves: Halves) -> float:
    """At 1% of the strangers' images named."""
    nearest, is_stranger = scores.argmin(axis=1), halves.truth < 0
    least = scores[np.arange(len(scores)), nearest]
    threshold = np.sort(least[is_stranger])[is_stranger.sum() // 100]
    return ((halves.y[nearest] == halves.truth) & (least < threshold)).sum() / (~is_stranger).sum()


def _along(
    gallery: Array, queries: Array, sizes: Sequence[int], halves: Halves, measure: Callable = accuracies
) -> list:
    return [measure(scores, halves) for scores in running_distances(gallery, queries, sizes)]


def fisherfaces(halves: Halves, m_pcas: list[int], m_ldas: list[int], measure: Callable = accuracies) -> list:
    """One PCA, one LDA an m_pca, one running sum over m_lda and one search for all k."""
    script = Script(*halves[:3], max(m_pcas))
    return [_along(*script.project(np.arange(m_pca), max(m_ldas)), m_ldas, halves, measure) for m_pca in m_pcas]


def eigenfaces(halves: Halves, m_pcas: list[int]) -> list:
    """One PCA, and one running sum over m_pca."""
    script = Script(*halves[:3], max(m_pcas))
    return _along(script.train, script.test, m_pcas, halves)


def _regularized(script: Script, shrinkage: float, dimensions: int) -> tuple[Array, Array]:
    """By a linear solve and a people × people eigenproblem."""
    means = class_means(script.train, script.y).T * np.sqrt(np.bincount(script.y))
    ridge = shrinkage * script.within.trace() / dimensions
    solved = np.linalg.solve((1 - shrinkage) * script.within + ridge * np.eye(len(means)), means)
    values, vectors = np.linalg.eigh(means.T @ solved)
    directions = solved @ (vectors[:, :0:-1] / np.sqrt(values[:0:-1]))
    return script.train @ directions, script.test @ directions


def lda(halves: Halves, m_ldas: list[int], shrinkages: list[float]) -> list:
    """In the span of the training images."""
    script = Script(*halves[:3])
    return [_along(*_regularized(script, s, halves.train.shape[1]), m_ldas, halves) for s in shrinkages]


def class_subspace(halves: Halves, most: int) -> Array:
    """One small eigenproblem a person serves every size."""
    errors, lengths = [], (halves.test**2).sum(axis=1)
    for rows in np.split(halves.train, np.flatnonzero(np.diff(halves.y)) + 1):
        centred = rows - (mean := rows.mean(axis=0))
        values, vectors = np.linalg.eigh(centred @ centred.T)
        axes = np.r_[[mean], (vectors[:, ::-1][:, :most] / np.sqrt(values[::-1][:most])).T @ centred]
        along = axes @ halves.test.T
        errors.append(lengths - 2 * along[0] + mean @ mean - np.cumsum((along[1:].T - axes[1:] @ mean).T ** 2, axis=0))
    return (np.argmin(errors, axis=0) == halves.truth).mean(axis=1)


def centroid(halves: Halves) -> list[float]:
    """Euclidean and cosine, from one product."""
    mean = halves.train.mean(axis=0)
    means = class_means(halves.train, halves.y) - mean
    products, squares = (halves.test - mean) @ means.T, (means * means).sum(axis=1)
    return [(s.argmax(axis=1) == halves.truth).mean() for s in (2 * products - squares, products / np.sqrt(squares))]


def null_lda(halves: Halves, m_ldas: list[int]) -> list:
    """The null space comes from a people × people eigenproblem."""
    script = Script(*halves[:3])
    means = class_means(script.train, script.y).T * np.sqrt(np.bincount(script.y))
    solved = means / (script.within + script.between).diagonal()[:, None]
    values, vectors = np.linalg.eigh(means.T @ solved)
    basis = np.linalg.qr(solved @ vectors[:, values > 1 - 1e-7])[0]
    directions = basis @ np.linalg.eigh((along := basis.T @ means) @ along.T)[1][:, ::-1]
    return _along(script.train @ directions, script.test @ directions, m_ldas, halves)


def kernel_fisher(halves: Halves, m_ldas: list[int], bandwidths: list[float], shrinkage: float = 0.1) -> list:
    """One matrix of distances serves every width, and a Cholesky factor stands in for the kernel PCA."""
    rows = np.r_[halves.train, halves.test] - halves.train.mean(axis=0)
    images, squares, counts = len(halves.y), (rows * rows).sum(axis=1), np.bincount(halves.y)
    squared = np.r_[rows[:images] @ rows[:images].T, rows[images:] @ rows[:images].T] * -2
    squared += squares[:, None] + squares[:images]
    targets = (halves.y[:, None] == np.arange(len(counts))) / np.sqrt(counts) - np.sqrt(counts) / images
    found = []
    for bandwidth in bandwidths:
        kernel = np.exp(squared / -(bandwidth**2 * squared[:images].mean()))
        kernel -= kernel[:images].mean(axis=0)
        kernel -= kernel.mean(axis=1, keepdims=True)
        means = kernel[:images] @ targets
        ridge = shrinkage * (kernel[:images].trace() - (means * targets).sum()) / (images - 1)
        solved = cho_solve(cho_factor((1 - shrinkage) * kernel[:images] + ridge * np.eye(images)), targets)
        values, vectors = (part[..., : -max(m_ldas) - 1 : -1] for part in np.linalg.eigh(means.T @ solved))
        points = kernel @ (solved @ (vectors / np.sqrt(values * (1 - (1 - shrinkage) * values))))
        found.append(_along(points[:images], points[images:], m_ldas, halves))
    return found


def lpp(halves: Halves, m_pca: int, dims: list[int], neighbors: list[int]) -> list:
    """One PCA and one search serve every graph."""
    script, centred, found = Script(*halves[:3], m_pca), halves.train - halves.train.mean(axis=0), []
    squared = centred @ centred.T * -2
    squared -= (squared.diagonal() + squared.diagonal()[:, None]) / 2
    np.fill_diagonal(squared, np.inf)
    rows, near = np.arange(len(squared))[:, None], np.argpartition(squared, max(neighbors))[:, : max(neighbors)]
    near = near[rows, squared[rows, near].argsort(axis=1)]
    for count in neighbors:
        edges = np.repeat(rows, count), near[:, :count].ravel()
        graph = csr_array((squared[edges], edges), squared.shape)
        graph = graph.maximum(graph.T)
        graph.data = np.exp(-graph.data / graph.data.mean())
        points = script.train
        best = eigh(points.T @ (graph @ points), (points.T * graph.sum(axis=1)) @ points)[1][:, : -max(dims) - 1 : -1]
        best /= np.linalg.norm(best, axis=0)
        found.append(_along(points @ best, script.test @ best, dims, halves))
    return found


def crc(halves: Halves, ridges: list[float]) -> list[float]:
    """A Cholesky factor a ridge, and residuals from the products alone."""
    atoms, queries = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (halves.train, halves.test))
    gram, products, found = atoms @ atoms.T, atoms @ queries.T, []
    people = list(starmap(slice, pairwise(np.r_[0, np.cumsum(np.bincount(halves.y))])))
    for ridge in ridges:
        weights = cho_solve(cho_factor(gram + ridge * np.eye(len(gram))), products)
        errors = [
            (1 + (weights[own] * (gram[own, own] @ weights[own] - 2 * products[own])).sum(axis=0))
            / (weights[own] ** 2).sum(axis=0)
            for own in people
        ]
        found.append((np.argmin(errors, axis=0) == halves.truth).mean())
    return found


def comparison(splits: list[Halves], m_pcas: list[int], m_ldas: list[int], shrinkages: list[float]) -> list:
    """Eigenfaces, Fisherfaces and LDA at each training size, from one PCA."""
    found = []
    for halves in splits:
        script = Script(*halves[:3])
        fits = [script.project(np.arange(m_pca), max(m_ldas)) for m_pca in m_pcas]
        fits += [_regularized(script, shrinkage, halves.train.shape[1]) for shrinkage in shrinkages]
        found += [_along(script.train, script.test, m_pcas, halves), *(_along(*fit, m_ldas, halves) for fit in fits)]
    return found


def _majority(named: list[Array], halves: Halves) -> float:
    counts = np.zeros((len(halves.truth), halves.y.max() + 1))
    np.add.at(counts, (np.arange(len(counts)), named), 1)
    return (counts.argmax(axis=1) == halves.truth).mean()


def random_subspaces(halves: Halves, m_pca: int, members: int) -> float:
    """One PCA serves every member."""
    script, generator = Script(*halves[:3]), np.random.default_rng(0)
    return _majority([script.member(m_pca, 0.5, generator) for _ in range(members)], halves)


def bagging(halves: Halves, m_pcas: list[int], members: int) -> list[float]:
    """One PCA a bag serves every m_pca."""
    generator, counts, named = np.random.default_rng(0), np.bincount(halves.y), []
    for _ in range(members):
        bag = (np.cumsum(counts) - counts)[halves.y] + generator.integers(counts[halves.y])
        script = Script(halves.train[bag], halves.y, halves.test, max(m_pcas))
        sizes = np.minimum(m_pcas, script.train.shape[1])
        named.append([halves.y[distances(*script.project(np.arange(size))).argmin(axis=1)] for size in sizes])
    return [_majority(list(by_member), halves) for by_member in zip(*named, strict=True)]


def projection(halves: Halves, transformer: object, dims: list[int]) -> list:
    """One fit serves every number of dimensions."""
    return _along(
        transformer.fit(halves.train, halves.y).transform(halves.train),
        transformer.transform(halves.test),
        dims,
        halves,
    )


def threshold(X: Array, y: Array, m_pca: int, refits: int) -> float:
    """Hold a fifth of the people out in turn: the 95th percentile of their best cosines."""
    cosines = []
    for turn in range(refits):
        is_known = y % 5 != turn
        script = Script(X[is_known], np.unique(y[is_known], return_inverse=True)[1], X[~is_known], m_pca)
        gallery, queries = (
            rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in script.project(np.arange(m_pca))
        )
        cosines.append((queries @ gallery.T).max(axis=1))
    return np.quantile(np.concatenate(cosines), 0.95)


def near_copies(images: Array) -> Array:
    """Thumbnails by Pillow, and one product in single precision."""
    from PIL import Image

    rows = np.array(
        [np.asarray(Image.fromarray(image).resize((16, 16), Image.Resampling.BOX)).ravel() for image in images], "f"
    )
    rows -= rows.mean(axis=1, keepdims=True)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12
    return np.triu(rows @ rows.T > 0.997, 1).any(axis=0)
