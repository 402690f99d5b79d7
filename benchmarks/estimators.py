"""One fit and predict on face.mat, beside the NumPy script and the quickest pipeline in scikit-learn."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import BaggingClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

import facecore
from benchmarks import peers
from benchmarks.setting import Row, faces_of, public_set, seconds_of


def _at_its_best(work: Callable[[], object]) -> float:
    """On small matrices one thread is often quicker than several."""
    with threadpool_limits(1):
        alone = seconds_of(work, 3)
    return min(alone, seconds_of(work, 3))


def estimators() -> Iterator[Row]:
    """The ratio is to the script. Ours runs with its default threads."""
    halves = peers.halves_of(faces_of(public_set("face.mat")))

    def fit_and_predict(model: Any) -> None:
        model.fit(halves.train, halves.y).predict(halves.test)

    def after_pca(m_pca: int, *steps: Any) -> list[Any]:
        return [make_pipeline(PCA(m_pca, svd_solver=solver), *steps) for solver in ("full", "randomized")]

    nearest, lda = KNeighborsClassifier(1, algorithm="brute"), LinearDiscriminantAnalysis
    subspaces = BaggingClassifier(make_pipeline(lda(), nearest), 30, max_features=155, bootstrap=False)
    cases = [
        (facecore.Eigenfaces(99), partial(peers.eigenfaces, m_pcas=[99]), after_pca(99, nearest)),
        (
            facecore.Fisherfaces(115, 41),
            partial(peers.fisherfaces, m_pcas=[115], m_ldas=[41]),
            after_pca(115, lda(n_components=41), nearest),
        ),
        (
            facecore.LDA(),
            partial(peers.lda, m_ldas=[51], shrinkages=[0.1]),
            after_pca(363, lda("eigen", 0.1), nearest)[:1],
        ),
        (facecore.ClassSubspace(5), partial(peers.class_subspace, most=5), []),
        (
            facecore.FisherEnsemble(155, randomness=0.5),
            partial(peers.random_subspaces, m_pca=155, members=30),
            after_pca(363, subspaces)[:1],
        ),
    ]
    # Ours first: the peers' thread pools go on spinning after their calls.
    our_times = [seconds_of(partial(fit_and_predict, ours), 15) for ours, *_ in cases]
    for (ours, script, pipelines), seconds in zip(cases, our_times, strict=True):
        theirs = _at_its_best(partial(script, halves))
        peer = f"the script {1e3 * theirs:.0f} ms"
        if pipelines:
            quickest = np.min([_at_its_best(partial(fit_and_predict, pipeline)) for pipeline in pipelines])
            peer += f"; scikit-learn {1e3 * quickest:.0f} ms"
        yield Row(f"one `{type(ours).__name__}`, fit and predict", f"{1e3 * seconds:.0f} ms", peer, theirs / seconds)
