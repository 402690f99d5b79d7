"""A paper's table: 5 methods × 3 data sets × 4 training sizes × 20 seeds, against a scikit-learn script."""

import json
import resource
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import sklearn
from joblib import Parallel, delayed
from scipy.linalg import eigh
from scipy.sparse.csgraph import laplacian
from sklearn.decomposition import PCA, KernelPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import euclidean_distances, pairwise_distances_argmin
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

import facecore
from benchmarks.setting import CORES, SCRATCH, Row, command, faces_of, public_set, spaces_text
from facecore.arrays import Array

DATA, TRAIN, SEEDS = ("ORL_32x32.mat", "Yale_32x32.mat", "YaleB_32x32.mat"), (2, 3, 5, 8), 20
DIMS = [3, 6, 9, 12, 14, 20, 25, 30, 34, 37]
COMPONENTS, CUTS = list(range(5, 151, 5)), [14, 38, 70]
SHRINKAGES, BANDWIDTHS, NEIGHBORS = [0.01, 0.1, 0.5], [1, 2, 4], [2, 4, 8]
SPACES = [
    {"method": "eigenfaces", "m_pca": COMPONENTS},
    {"method": "fisherfaces", "m_pca": CUTS, "m_lda": DIMS},
    {"method": "lda", "shrinkage": SHRINKAGES, "m_lda": DIMS},
    {"method": "kernel_fisher", "bandwidth": BANDWIDTHS, "m_lda": DIMS},
    {"method": "lpp", "neighbors": NEIGHBORS, "dims": DIMS},
]


def one_split(X: Array, y: Array, train: int, seed: int) -> list[float]:
    """Every setting that can exist. One PCA serves all methods, and one fit all its dimensions."""
    fitted, tested = facecore.split(y, train, seed)
    labels, truth, images, people = y[fitted], y[tested], len(fitted), int(y.max()) + 1
    pca = PCA(images - 1, svd_solver="full")
    gallery, queries, scores = pca.fit_transform(X[fitted]), pca.transform(X[tested]), []

    def score(points: Array, probes: Array, sizes: list[int]) -> None:
        for size in sizes:
            if size <= points.shape[1]:
                nearest = pairwise_distances_argmin(probes[:, :size].copy(), points[:, :size].copy())
                scores.append(float(np.mean(labels[nearest] == truth)))

    def discriminate(points: Array, probes: Array, shrinkage: float | None) -> None:
        lda = LinearDiscriminantAnalysis("eigen" if shrinkage else "svd", shrinkage).fit(points, labels)
        directions = lda.scalings_[:, : people - 1]
        score(points @ directions, probes @ directions, DIMS)

    score(gallery, queries, COMPONENTS)
    for cut in CUTS:
        if cut <= images - people:
            discriminate(gallery[:, :cut], queries[:, :cut], None)
    for shrinkage in SHRINKAGES:
        discriminate(gallery, queries, shrinkage)
    among, across = (euclidean_distances(rows, X[fitted], squared=True) for rows in (X[fitted], X[tested]))
    for bandwidth in BANDWIDTHS:
        gamma, kernel_pca = 1 / (bandwidth**2 * among.mean()), KernelPCA(images - 1, kernel="precomputed")
        points = kernel_pca.fit_transform(np.exp(-gamma * among))
        discriminate(points, kernel_pca.transform(np.exp(-gamma * across)), 0.1)
    points, probes = (rows[:, : max(people - 1, images // 3)] for rows in (gallery, queries))
    for neighbors in NEIGHBORS:
        graph = kneighbors_graph(among, neighbors, metric="precomputed")
        graph = graph.maximum(graph.T).multiply(among).tocsr()
        graph.data = np.exp(-graph.data / graph.data.mean())
        smoothness, degrees = laplacian(graph, return_diag=True)
        directions = normalize(eigh(points.T @ (smoothness @ points), (points.T * degrees) @ points)[1], axis=0)
        score(points @ directions, probes @ directions, DIMS)
    return scores


def peer(paths: list[Path]) -> tuple[float, float, int]:
    """Wall and CPU seconds for all the seeds, and the trials of one. It runs two seeds a core, and logs nothing."""
    sets = [(normalize(faces.X), faces.codes) for faces in map(faces_of, paths)]

    def work(core: int) -> tuple[float, float, int]:
        with threadpool_limits(1), sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            one_split(*sets[0], TRAIN[0], core)  # imports and first calls are not charged
            wall, cpu = time.perf_counter(), time.process_time()
            for seed in (core, core + CORES):
                trials = sum(len(one_split(X, y, train, seed)) for X, y in sets for train in TRAIN)
        return (time.perf_counter() - wall) / 2, (time.process_time() - cpu) / 2, trials

    wall, cpu, trials = np.mean(Parallel(CORES)(map(delayed(work), range(CORES))), axis=0).tolist()
    return wall * SEEDS / CORES, cpu * SEEDS, round(trials)


def write_spec(paths: list[Path]) -> Path:
    """The same table, for facesweep."""
    lines = ["[data]", f"path = {json.dumps(list(map(str, paths)))}", f"train = {list(TRAIN)}"]
    (SCRATCH / "table.toml").write_text("\n".join([*lines, spaces_text(SPACES)]))
    return SCRATCH / "table.toml"


def table() -> Iterator[Row]:
    """The whole command, with its logging, its paired tests and its LaTeX; then the page."""
    paths, before = list(map(public_set, DATA)), _children_seconds()
    timing = command("run", write_spec(paths), "scale=unit", f"split_seed=0:{SEEDS - 1}")
    ours_cpu = _children_seconds() - before
    wall, cpu, trials = peer(paths)
    what = f"table: {trials * SEEDS:,} trials in {len(DATA) * len(TRAIN)} sweeps, logged"
    yield Row(what, f"{timing.seconds:.1f} s", f"{wall:.0f} s (sampled)", wall / timing.seconds, "5×")
    yield Row("  in CPU time", f"{ours_cpu:.1f} s", f"{cpu:.0f} s", cpu / ours_cpu)
    page = command("compare", workspace=timing.workspace)
    yield Row("  `compare`, with its page of 15 figures", f"{page.seconds:.1f} s")
    size = sum(path.stat().st_blocks * 512 for path in timing.workspace.rglob("*"))
    yield Row("  on disk", f"{size / 1e6:.0f} MB", target="under 150 MB")


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
