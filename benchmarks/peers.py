"""What people run today. A slow peer is timed on a sample that is spread over the workload."""

import logging
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import sklearn
from joblib import Parallel, delayed
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import BaggingClassifier
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from threadpoolctl import threadpool_limits

import facecore
from benchmarks.setting import CORES, SCRATCH, faces_of, seconds_of
from facecore.arrays import Array


def on_every_core(work: Callable[[int], Any]) -> list[Any]:
    """work(seed) once a core, side by side, each with one BLAS thread and without scikit-learn's input checks."""

    def tuned(seed: int) -> Any:
        with threadpool_limits(1), sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            return work(seed)

    return list(Parallel(CORES)(delayed(tuned)(seed) for seed in range(CORES)))


def halves(path: Path, seed: int) -> tuple[Array, Array, Array, Array]:
    faces = faces_of(path)
    train, test = facecore.split(faces.y, 0.7, seed)
    return faces.X[train], faces.codes[train], faces.X[test], faces.codes[test]


def nearest_neighbor(k: int = 1, metric: str = "euclidean") -> KNeighborsClassifier:
    """Under its default name the euclidean metric takes a quicker path."""
    return KNeighborsClassifier(k, algorithm="brute", metric=metric.replace("euclidean", "minkowski"))


def discriminant(m_lda: int | None = None, shrinkage: float | None = None) -> LinearDiscriminantAnalysis:
    """The SVD solver is the quicker, but cannot shrink."""
    return LinearDiscriminantAnalysis("eigen" if shrinkage else "svd", shrinkage or None, n_components=m_lda)


def pipeline(m_pca: int, m_lda: int | None, k: int = 1, shrinkage: float | None = None, **options: Any) -> Pipeline:
    lda = discriminant(m_lda, shrinkage)
    return Pipeline([("pca", PCA(m_pca, svd_solver="full")), ("lda", lda), ("knn", nearest_neighbor(k))], **options)


def tuned_loop(
    path: Path, m_pcas: Sequence[int], m_ldas: Sequence[int], ks: Sequence[int], seeds: int, every: int
) -> float:
    """Seconds for PCA once a seed, LDA once an m_pca and a kNN a trial, from one m_pca in `every`."""

    def one_seed(seed: int) -> float:
        train, y, test, truth = halves(path, seed)
        started = time.perf_counter()
        pca = PCA(max(m_pcas), svd_solver="full")
        train, test = pca.fit_transform(train), pca.transform(test)
        middle, sample = time.perf_counter(), m_pcas[every // 2 :: every]
        for m_pca in sample:
            lda = discriminant().fit(train[:, :m_pca], y)
            gallery, queries = lda.transform(train[:, :m_pca]), lda.transform(test[:, :m_pca])
            for m_lda in m_ldas:
                some, asked = np.ascontiguousarray(gallery[:, :m_lda]), np.ascontiguousarray(queries[:, :m_lda])
                for k in ks:
                    np.mean(nearest_neighbor(k).fit(some, y).predict(asked) == truth)
        return middle - started + (time.perf_counter() - middle) * len(m_pcas) / len(sample)

    return float(np.mean(on_every_core(one_seed))) * seeds / CORES


def bagging_on_a_ready_pca(path: Path, m_pcas: Sequence[int], members: int = 30) -> float:
    """Members a second over all cores, fitted and asked, each on m_pca random components."""

    def one_seed(seed: int) -> float:
        train, y, test, _ = halves(path, seed)
        pca = PCA(min(len(train) - 1, train.shape[1]), svd_solver="full").fit(train)
        train, test = pca.transform(train), pca.transform(test)
        member = make_pipeline(discriminant(), nearest_neighbor())
        committees = [BaggingClassifier(member, members, max_features=m_pca, bootstrap=False) for m_pca in m_pcas]
        return (
            len(m_pcas)
            * members
            / seconds_of(lambda: [committee.fit(train, y).predict(test) for committee in committees])
        )

    return float(sum(on_every_core(one_seed)))


def bagged_pipeline(path: Path, m_pcas: Sequence[int], members: int = 8) -> float:
    """Members a second over all cores, each with its own PCA."""

    def one_seed(seed: int) -> float:
        train, y, test, _ = halves(path, seed)
        committees = [BaggingClassifier(pipeline(m_pca, None), members, random_state=0) for m_pca in m_pcas]
        return (
            len(m_pcas)
            * members
            / seconds_of(lambda: [committee.fit(train, y).predict(test) for committee in committees])
        )

    return float(sum(on_every_core(one_seed)))


def grid_search(path: Path, m_pcas: list[int], m_ldas: list[int], ks: list[int], seeds: int, cached: bool) -> None:
    faces = faces_of(path)
    grid = {"pca__n_components": m_pcas, "lda__n_components": m_ldas, "knn__n_neighbors": ks}
    splits = [facecore.split(faces.y, 0.7, seed) for seed in range(seeds)]
    with tempfile.TemporaryDirectory() as memory:
        model = pipeline(1, 1, memory=memory if cached else None)
        GridSearchCV(model, grid, cv=splits, n_jobs=CORES, refit=False, error_score="raise").fit(faces.X, faces.codes)


def log_with_client(client: Any, experiment: str, params: dict[str, Any], scores: list[float], matrix: Array) -> None:
    from mlflow.entities import Metric, Param

    run = client.create_run(experiment).info.run_id
    metrics = [Metric("seed_accuracy", score, 0, seed) for seed, score in enumerate(scores)]
    metrics += [Metric(key, float(np.mean(scores)), 0, 0) for key in ("accuracy", "accuracy_std", "fit", "predict")]
    client.log_batch(run, metrics, [Param(key, str(value)) for key, value in params.items()])
    cells = "".join(f"{true},{named},{matrix[true, named]}\n" for true, named in np.argwhere(matrix).tolist())
    client.log_text(run, "true,predicted,count\n" + cells, "confusion.csv")
    client.set_terminated(run)


def new_store() -> tuple[Any, str]:
    from mlflow import MlflowClient

    folder = Path(tempfile.mkdtemp(dir=SCRATCH))
    client = MlflowClient(f"sqlite:///{folder}/mlflow.db")
    return client, client.create_experiment("peer", str(folder / "artifacts"))


def score(path: Path, params: dict[str, Any], seed: int) -> tuple[float, Array]:
    train, y, test, truth = halves(path, seed)
    predicted = pipeline(**params).fit(train, y).predict(test)
    return float(np.mean(predicted == truth)), confusion_matrix(truth, predicted)


def optuna_with_client(path: Path, m_pca: tuple[int, int], most_lda: int, seeds: int, configurations: int) -> float:
    """Configurations a second, with the seeds spread over the cores, start-up aside."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    client, experiment = new_store()
    with Parallel(CORES) as parallel:

        def objective(trial: optuna.Trial) -> float:
            params = {"m_pca": trial.suggest_int("m_pca", *m_pca), "m_lda": trial.suggest_int("m_lda", 1, most_lda)}
            params |= {"k": trial.suggest_categorical("k", [1, 3, 5]), "shrinkage": trial.suggest_float("s", 0, 1)}
            scores, matrices = zip(*parallel(delayed(score)(path, params, seed) for seed in range(seeds)), strict=True)
            log_with_client(client, experiment, params, list(scores), sum(matrices))
            return float(np.mean(scores))

        study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
        study.optimize(objective, n_trials=1)  # starts the processes
        return configurations / seconds_of(lambda: study.optimize(objective, n_trials=configurations))


def ray_tune_with_mlflow(path: Path, m_pcas: list[int], m_ldas: list[int], ks: list[int], seeds: int) -> float:
    """Trials a second, with reused actors, Ray's start aside. It runs on facesweep's guarded Ray."""
    from ray import tune
    from ray.air.integrations.mlflow import MLflowLoggerCallback

    from sweeps.execution.launcher import local_ray

    def trial(config: dict[str, Any]) -> dict[str, float]:
        return {"accuracy": score(path, {key: config[key] for key in ("m_pca", "m_lda", "k")}, config["seed"])[0]}

    client, _ = new_store()
    axes = {"m_pca": m_pcas, "m_lda": m_ldas, "k": ks, "seed": list(range(seeds))}
    logging.getLogger("ray").setLevel(logging.ERROR)
    with local_ray(CORES, 2**28, with_agents=True):
        logger = MLflowLoggerCallback(client.tracking_uri, experiment_name="peer")
        tuner = tune.Tuner(
            trial,
            param_space={axis: tune.grid_search(values) for axis, values in axes.items()},
            tune_config=tune.TuneConfig(reuse_actors=True),
            run_config=tune.RunConfig("peer", str(SCRATCH / "tune"), callbacks=[logger], verbose=0),
        )
        started, results = time.perf_counter(), tuner.fit()
        assert not results.errors
        return len(results) / (time.perf_counter() - started)
