"""One fit and predict, beside the faster of scikit-learn and OpenCV. Ours runs with its defaults."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.ensemble import BaggingClassifier
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

import facecore
from benchmarks.peers import discriminant, halves, nearest_neighbor
from benchmarks.setting import Row, faces_of, public_set, seconds_of
from facecore.arrays import Array


class PerPersonPCA:
    """Class subspaces as one would write them with scikit-learn."""

    def __init__(self, m_pca: int) -> None:
        self.m_pca = m_pca

    def fit(self, X: Array, y: Array) -> "PerPersonPCA":
        self.pcas = [PCA(self.m_pca, svd_solver="full").fit(X[y == person]) for person in np.unique(y)]
        return self

    def predict(self, X: Array) -> Array:
        return np.argmin([np.square(X - pca.inverse_transform(pca.transform(X))).sum(axis=1) for pca in self.pcas], 0)


def estimators() -> Iterator[Row]:
    import cv2

    path = public_set("face.mat")
    train, y, test, _ = halves(path, 0)
    shape = faces_of(path).image_shape

    def with_opencv(create: Callable[[int], Any], components: int) -> None:
        model = create(components)
        model.train(list(train.astype(np.uint8).reshape(-1, *shape)), y.astype(np.int32))
        for image in test.astype(np.uint8).reshape(-1, *shape):
            model.predict(image)

    def fit_and_predict(model: Any) -> None:
        model.fit(train, y).predict(test)

    def at_its_best(model: Any) -> float:
        """On small matrices one thread is often quicker than several."""
        with threadpool_limits(1):
            alone = seconds_of(partial(fit_and_predict, model), 3)
        return min(alone, seconds_of(partial(fit_and_predict, model), 3 if alone < 1 else 1))

    def after_pca(m_pca: int, *steps: Any) -> dict[str, Any]:
        return {solver: make_pipeline(PCA(m_pca, svd_solver=solver), *steps) for solver in ("full", "randomized")}

    subspaces = BaggingClassifier(
        make_pipeline(discriminant(), nearest_neighbor()), 30, max_features=155, bootstrap=False
    )
    cases = [
        (facecore.Eigenfaces(99), after_pca(99, nearest_neighbor()), (cv2.face.EigenFaceRecognizer_create, 99)),
        (
            facecore.Fisherfaces(115, 41),
            after_pca(115, discriminant(41), nearest_neighbor()),
            (cv2.face.FisherFaceRecognizer_create, 41),
        ),
        (facecore.LDA(), {"eigen": make_pipeline(discriminant(None, 0.1), nearest_neighbor())}, None),
        (facecore.ClassSubspace(5), {"a PCA a person": PerPersonPCA(5)}, None),
        (facecore.FisherEnsemble(155, randomness=1.0), after_pca(363, subspaces), None),
    ]
    # Ours first: the peers' thread pools go on spinning after their calls.
    our_times = [seconds_of(partial(fit_and_predict, ours), 15) for ours, *_ in cases]
    for (ours, theirs, opencv), seconds in zip(cases, our_times, strict=True):
        times = {f"scikit-learn ({name})": at_its_best(model) for name, model in theirs.items()}
        if opencv:
            times["OpenCV"] = seconds_of(partial(with_opencv, *opencv))
        peer = min(times, key=times.__getitem__)
        yield Row(
            type(ours).__name__,
            f"{1e3 * seconds:.0f} ms",
            f"{peer} {1e3 * times[peer]:,.0f} ms",
            times[peer] / seconds,
            "3×",
        )
