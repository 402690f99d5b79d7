"""Every method, feature and metric on other data, on one core and one seed, start-up aside.

The peer is the tuned loop of each method: one PCA, one LDA an m_pca, one kNN a trial. It is given our features
ready-made, while our time includes a tenth of computing them, as in a sweep of ten seeds.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import sklearn
from sklearn.decomposition import PCA
from sklearn.ensemble import BaggingClassifier
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

import facecore
from benchmarks import peers
from benchmarks.estimators import PerPersonPCA
from benchmarks.setting import Row, command, faces_of, generated_set, public_set, seconds_of
from benchmarks.workloads import grid_of
from facecore.arrays import Array
from facecore.evaluation.protocol import SplitProtocol
from facecore.features import FEATURES
from facecore.methods import Limits
from sweeps.execution.planner import plan_jobs
from sweeps.execution.sweep_data import SweepData
from sweeps.execution.worker import Worker
from sweeps.search.grid import expand_grid
from sweeps.spec.presets import steps
from sweeps.spec.space import parse_space

KS = [1, 3, 5]


def our_seconds(sweep_data: SweepData, space: dict[str, Any]) -> float:
    """From the space to the predictions, without the features."""
    started = time.perf_counter()
    parsed = parse_space(space)
    configs, _ = expand_grid([parsed], sweep_data)
    worker = Worker(sweep_data.protocol, parsed.methods, 2**31)
    for job in plan_jobs(
        configs, np.arange(len(configs)), np.ones((len(configs), 1), bool), np.array([0]), sweep_data, 1
    ):
        for task in job.tasks():
            batch = job.accept(task, worker.run(task, sweep_data.features(task.fold_key.features).rows))
            assert batch is None or not batch.problems, batch.problems[0]
    worker.close()
    return time.perf_counter() - started


class Loops:
    """scikit-learn's side. Where a loop is long, a few of its turns are timed, spread over its range."""

    def __init__(self, rows: Array, y: Array, m_pcas: list[int], m_ldas: list[int]) -> None:
        train, test = facecore.split(y, 0.7, 0)
        self.train, self.y, self.test = rows[train].astype(float), y[train], rows[test].astype(float)
        self.m_pcas, self.m_ldas = m_pcas, m_ldas
        started = time.perf_counter()
        pca = PCA(svd_solver="covariance_eigh" if len(train) > rows.shape[1] else "full").fit(self.train)
        self.gallery, self.queries = pca.transform(self.train), pca.transform(self.test)
        self.pca_seconds = time.perf_counter() - started

    def neighbors(self, gallery: Array, queries: Array, sizes: list[int], metric: str = "euclidean") -> float:
        def turn(size: int, k: int) -> None:
            some, asked = gallery[:, :size].copy(), queries[:, :size].copy()
            if metric == "mahalanobis":  # whitening first is far quicker than scikit-learn's own metric
                some, asked = map(PCA(whiten=True).fit(some).transform, (some, asked))
            peers.nearest_neighbor(k, metric.replace("mahalanobis", "euclidean")).fit(some, self.y).predict(asked)

        return sampled(turn, list(product(sizes, KS)), 7)

    def eigenfaces(self) -> float:
        return self.pca_seconds + self.neighbors(self.gallery, self.queries, self.m_pcas)

    def discriminant(self, train: Array, test: Array, metric: str, shrinkage: float | None = None) -> float:
        started = time.perf_counter()
        lda = peers.discriminant(None, shrinkage).fit(train, self.y)
        gallery, queries = lda.transform(train), lda.transform(test)
        return time.perf_counter() - started + self.neighbors(gallery, queries, self.m_ldas, metric)

    def fisherfaces(self, metric: str = "euclidean") -> float:
        some = self.m_pcas[len(self.m_pcas) // 4 :: len(self.m_pcas) // 2]
        turns = [self.discriminant(self.gallery[:, :m_pca], self.queries[:, :m_pca], metric) for m_pca in some]
        return self.pca_seconds + float(np.mean(turns)) * len(self.m_pcas)

    def lda(self) -> float:
        """On every component, as no D×D matrix of the larger sets could be solved."""
        return self.pca_seconds + 3 * self.discriminant(self.gallery[:, :-1], self.queries[:, :-1], "euclidean", 0.1)

    def class_subspace(self, sizes: list[int]) -> float:
        return len(sizes) * seconds_of(
            lambda: PerPersonPCA(sizes[len(sizes) // 2]).fit(self.train, self.y).predict(self.test)
        )

    def random_subspaces(self, m_pca: int, members: int) -> float:
        member = make_pipeline(peers.discriminant(), peers.nearest_neighbor())
        committee = BaggingClassifier(member, 4, max_features=m_pca, bootstrap=False)
        return self.pca_seconds + members / 4 * seconds_of(
            lambda: committee.fit(self.gallery[:, :-1], self.y).predict(self.queries[:, :-1])
        )

    def bagged(self, m_pcas: list[int], members: int) -> float:
        """A pipeline for each member of each configuration; its PCA is taken to cost what the one above did."""
        return len(m_pcas) * (members * self.pca_seconds + self.random_subspaces(m_pcas[1], members) - self.pca_seconds)


def sampled(turn: Callable[..., None], turns: list[tuple[Any, ...]], most: int) -> float:
    some = [turns[place - 1] for place in steps(1, len(turns), most)]
    return seconds_of(lambda: [turn(*arguments) for arguments in some]) * len(turns) / len(some)


def surface_of(limits: Limits) -> tuple[list[int], list[int]]:
    m_ldas = steps(1, min(limits.people - 1, 51), 51)
    m_pcas = steps(max(m_ldas) + 1, min(310, (limits.images - limits.people) * 9 // 10), 26)
    return m_pcas, m_ldas


def compare(label: str, path: Path) -> Iterator[Row]:
    faces = faces_of(path)
    sweep_data = SweepData(faces, SplitProtocol(faces.codes))
    limits = sweep_data.limits("pixels")
    m_pcas, m_ldas = surface_of(limits)
    surface, middle = {"m_pca": m_pcas, "m_lda": m_ldas, "k": KS}, m_pcas[len(m_pcas) // 2]
    loops, own_sizes, few = Loops(faces.X, faces.codes, m_pcas, m_ldas), steps(1, limits.fewest - 1, 6), m_pcas[2:18:4]
    cases: dict[str, tuple[dict[str, Any], Callable[[], float]]] = {
        f"fisherfaces, {metric}": (surface | {"metric": metric}, partial(loops.fisherfaces, metric))
        for metric in ("euclidean", "cosine", "manhattan", "mahalanobis")
    }
    cases |= {
        "eigenfaces": ({"method": "eigenfaces", "m_pca": m_pcas, "k": KS}, loops.eigenfaces),
        "lda": ({"method": "lda", "m_lda": m_ldas, "k": KS, "shrinkage": [0.01, 0.1, 0.5]}, loops.lda),
        "class_subspace": ({"method": "class_subspace", "m_pca": own_sizes}, partial(loops.class_subspace, own_sizes)),
        "random subspaces": (
            {"m_pca": middle, "randomness": 1.0, "members": 100},
            partial(loops.random_subspaces, middle, 100),
        ),
        "bagging": ({"m_pca": few, "bagging": True, "members": 5}, partial(loops.bagged, few, 5)),
    }
    for name, (space, theirs) in cases.items():
        yield _row(f"{label}: {name}", our_seconds(sweep_data, space), theirs())
    for name in list(FEATURES)[1:]:
        features = sweep_data.features(name)
        ours = our_seconds(sweep_data, surface | {"features": name}) + features.seconds * len(faces.y) / 10
        yield _row(f"{label}: {name}", ours, Loops(features.rows, faces.codes, m_pcas, m_ldas).fisherfaces())


def _row(what: str, ours: float, theirs: float) -> Row:
    return Row(what, f"{ours:.2f} s", f"scikit-learn {theirs:.2f} s", theirs / ours, "5×")


_SETS = {
    "Yale": partial(public_set, "Yale_32x32.mat"),
    "YaleB": partial(public_set, "YaleB_32x32.mat"),
    "400 × 250×250": partial(generated_set, 40, 400, 250, 250),
    "520 people": partial(generated_set, 520, 5200, 32, 32),
}


def sizes() -> Iterator[Row]:
    with threadpool_limits(1), sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        for label, path in _SETS.items():
            yield from compare(label, path())


def whole_sizes() -> Iterator[Row]:
    """A surface on each set as a whole command: ten seeds, every core, every run logged."""
    for label, path in _SETS.items():
        faces = faces_of(path())
        m_pcas, m_ldas = surface_of(SweepData(faces, SplitProtocol(faces.codes)).limits("pixels"))
        ours = command("run", "--data", path(), *grid_of(m_pcas, m_ldas, KS)).seconds
        theirs = peers.tuned_loop(path(), m_pcas, m_ldas, KS, seeds=10, every=13)
        trials = 10 * len(m_pcas) * len(m_ldas) * len(KS)
        yield Row(f"{label}: {trials:,} trials, logged", f"{ours:.1f} s", f"tuned loop {theirs:.0f} s", theirs / ours)
