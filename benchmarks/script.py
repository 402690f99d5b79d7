"""The main peer: what a capable user writes in NumPy and SciPy. It shares all the work that it can, and logs nothing.

    python -m benchmarks.script WORKLOAD SPLITS.npz

It imports nothing of ours, and is handed the images and the splits ready-made. Its seeds are spread over the cores.
"""

import multiprocessing
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import eigh
from threadpoolctl import threadpool_limits

Array = np.typing.NDArray[Any]

SURFACE = range(52, 311, 2), range(1, 52), (1, 3, 5)  # m_pca, m_lda and k
SMALL = (60, 120, 180, 240), (10, 20, 30, 40, 50), (1, 3, 5)  # on two seeds
RANDOMNESS = range(60, 201, 10), np.arange(1, 11) / 10, 30  # m_pca, randomness and members


class Script:
    """One PCA and one pair of scatter matrices serve the whole seed. People are numbered from 0."""

    def __init__(self, X: Array, y: Array, X_test: Array, components: int | None = None) -> None:
        mean = X.mean(axis=0)
        X = X - mean
        by_gram = len(X) <= X.shape[1]
        scatter, side = X @ X.T if by_gram else X.T @ X, min(X.shape)
        if components and 6 * components < side:
            values, vectors = eigh(scatter, subset_by_index=(side - components, side - 1), check_finite=False)
        else:
            values, vectors = np.linalg.eigh(scatter)
        kept = np.flatnonzero(values > 1e-10 * values[-1])[::-1][:components]
        basis = X.T @ (vectors[:, kept] / np.sqrt(values[kept])) if by_gram else vectors[:, kept]
        self.train, self.test, self.y = X @ basis, (X_test - mean) @ basis, y
        centres = class_means(self.train, y)[y]
        self.between = centres.T @ centres
        self.within = np.diag(values[kept]) - self.between

    def project(self, components: Array, m_lda: int | None = None, shrinkage: float = 0.0) -> tuple[Array, Array]:
        """The training and test images along the best discriminant directions within these components."""
        block, size = np.ix_(components, components), len(components)
        within = self.within[block]
        if shrinkage:
            within = (1 - shrinkage) * within + shrinkage * within.trace() / size * np.eye(size)
        wanted = size - min(m_lda or self.y.max(), size), size - 1
        best = eigh(self.between[block], within, subset_by_index=wanted, check_finite=False)[1][:, ::-1]
        return self.train[:, components] @ best, self.test[:, components] @ best

    def member(self, m_pca: int, randomness: float, generator: np.random.Generator) -> Array:
        """One random subspace's predictions."""
        fixed = m_pca - round(randomness * m_pca)
        drawn = fixed + generator.choice(self.train.shape[1] - fixed, m_pca - fixed, replace=False)
        return self.y[distances(*self.project(np.r_[:fixed, np.sort(drawn)])).argmin(axis=1)]


def class_means(points: Array, y: Array) -> Array:
    """A row for each person."""
    counts = np.bincount(y)
    return np.add.reduceat(points[np.argsort(y)], np.cumsum(counts) - counts) / counts[:, None]


def distances(gallery: Array, queries: Array) -> Array:
    """(queries, gallery): the squared distances, less each query's squared length."""
    return (gallery * gallery).sum(axis=1) - 2 * queries @ gallery.T


def running_distances(gallery: Array, queries: Array, sizes: Sequence[int]) -> Iterator[Array]:
    """The squared distances in the first columns, for each of the ascending sizes."""
    total = np.zeros((len(queries), len(gallery)))
    for start, stop in zip([0, *sizes], sizes, strict=False):
        if stop - start == 1:
            total += (queries[:, start, None] - gallery[:, start]) ** 2
        else:
            total += distances(gallery[:, start:stop], queries[:, start:stop])
            total += (queries[:, start:stop] ** 2).sum(axis=1, keepdims=True)
        yield total


def votes(scores: Array, y: Array, ks: Sequence[int]) -> list[Array]:
    """The predictions for every k, from one search."""
    if max(ks) == 1:
        return [y[scores.argmin(axis=1)]]
    rows = np.arange(len(scores))[:, None]
    near = np.argpartition(scores, max(ks) - 1, axis=1)[:, : max(ks)]
    people = y[near[rows, scores[rows, near].argsort(axis=1)]]
    return [people[rows[:, 0], (people[:, :k, None] == people[:, None, :k]).sum(axis=2).argmax(axis=1)] for k in ks]


@cache
def seed_of(path: str, seed: int) -> tuple[Script, Array]:
    """A seed's script, and the people of its test images."""
    with np.load(path) as stored:
        X, y, is_train = stored["X"].astype(float), stored["y"], stored["is_train"][seed]
    return Script(X[is_train], y[is_train], X[~is_train]), y[~is_train]


def surface(path: str, seed: int, axes: tuple[Sequence[int], ...] = SURFACE) -> list[float]:
    """Every trial's accuracy on one seed."""
    (script, truth), (m_pcas, m_ldas, ks) = seed_of(path, seed), axes
    return [
        np.count_nonzero(predicted == truth) / len(truth)
        for m_pca in m_pcas
        for scores in running_distances(*script.project(np.arange(m_pca)), m_ldas)
        for predicted in votes(scores, script.y, ks)
    ]


def randomness(path: str, seed: int, m_pca: int) -> list[float]:
    """The accuracy of a majority vote, for every share of random components and every ensemble size."""
    (script, truth), generator, found = seed_of(path, seed), np.random.default_rng([seed, m_pca]), []
    for share in RANDOMNESS[1]:
        counts = np.zeros((len(truth), script.y.max() + 1), int)
        for _ in range(RANDOMNESS[2]):
            counts[np.arange(len(truth)), script.member(m_pca, share, generator)] += 1
            found.append(np.count_nonzero(counts.argmax(axis=1) == truth) / len(truth))
    return found


def trial(path: str, seed: int, params: dict[str, Any]) -> tuple[Array, Array]:
    """The true and the predicted people."""
    script, truth = seed_of(path, seed)
    scores = distances(*script.project(np.arange(params["m_pca"]), params["m_lda"], params["shrinkage"]))
    return truth, votes(scores, script.y, [params["k"]])[0]


def log_with_client(client: Any, experiment: str, params: dict[str, Any], scores: list[float], matrix: Array) -> None:
    """A run like ours, in as few calls as MLflow's client allows."""
    from mlflow.entities import Metric, Param

    run = client.create_run(experiment).info.run_id
    metrics = [Metric("seed_accuracy", score, 0, seed) for seed, score in enumerate(scores)]
    metrics += [Metric(key, float(np.mean(scores)), 0, 0) for key in ("accuracy", "accuracy_std", "fit", "predict")]
    client.log_batch(run, metrics, [Param(key, str(value)) for key, value in params.items()])
    cells = "".join(f"{true},{named},{matrix[true, named]}\n" for true, named in np.argwhere(matrix).tolist())
    client.log_text(run, "true,predicted,count\n" + cells, "confusion.csv")
    client.set_terminated(run)


def tpe(pool: Any, path: str, store: str) -> float:
    """Optuna, with each run logged on a thread while the next is computed. The database exists already."""
    import optuna
    from mlflow import MlflowClient

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    client = MlflowClient(f"sqlite:///{store}")
    experiment, logged = client.create_experiment("tpe", str(Path(store).with_suffix(""))), []

    def objective(asked: optuna.Trial) -> float:
        params = {"m_pca": asked.suggest_int("m_pca", 52, 310), "m_lda": asked.suggest_int("m_lda", 1, 51)}
        params |= {"k": asked.suggest_categorical("k", [1, 3, 5]), "shrinkage": asked.suggest_float("s", 0, 1)}
        truth, named = np.stack(pool.starmap(trial, [(path, seed, params) for seed in range(10)]), axis=1)
        scores, matrix = (truth == named).mean(axis=1), np.zeros((truth.max() + 1,) * 2, int)
        np.add.at(matrix, (truth, named), 1)
        logged.append(logger.submit(log_with_client, client, experiment, params, scores.tolist(), matrix))
        return float(scores.mean())

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    with ThreadPoolExecutor(1) as logger:
        study.optimize(objective, n_trials=300)
    for run in logged:
        run.result()
    return study.best_value


def main(workload: str, path: str, store: str = "") -> None:
    """Print the best mean accuracy."""
    threadpool_limits(1)
    with multiprocessing.get_context("fork").Pool() as pool:
        if workload == "surface":
            print(np.mean(pool.starmap(surface, [(path, seed) for seed in range(10)], 1), axis=0).max())
        elif workload == "small":
            print(np.mean(pool.starmap(surface, [(path, seed, SMALL) for seed in range(2)], 1), axis=0).max())
        elif workload == "randomness":
            tasks = [(path, seed, m_pca) for seed in range(5) for m_pca in RANDOMNESS[0]]
            print(np.reshape(pool.starmap(randomness, tasks, 1), (5, -1)).mean(axis=0).max())
        else:
            print(tpe(pool, path, store))


if __name__ == "__main__":
    main(*sys.argv[1:])
