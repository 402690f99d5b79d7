"""scikit-learn's KernelPCA as the user's projection, against the same pipeline in GridSearchCV."""

import tempfile
from collections.abc import Iterator

import numpy as np
from sklearn.decomposition import KernelPCA
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from threadpoolctl import threadpool_limits

import facecore
import sweeps
from benchmarks.setting import SCRATCH, Row, faces_of, public_set, seconds_of

DIMS, KS, SEEDS = list(range(2, 101, 2)), [1, 3, 5], 10
_KERNEL = {"kernel": "rbf", "gamma": 1e-7}


def kernel_pca() -> Iterator[Row]:
    """Both on one core, start-up aside. The peer caches each projection for all k, and is timed on one seed."""
    faces, scratch = faces_of(public_set("face.mat")), tempfile.mkdtemp(dir=SCRATCH)
    space = {"method": KernelPCA, "m_pca": "none", "dims": DIMS, "k": KS, "split_seed": list(range(SEEDS))} | _KERNEL
    options = {"data": faces, "dir": scratch, "workers": 0, "tracking": False, "quiet": True}
    sweeps.run({"space": space | {"dims": 2, "split_seed": 0}}, "run.report=false", name="warm", **options)
    ours = seconds_of(lambda: sweeps.run({"space": space}, "run.report=false", name="timed", **options))
    steps = [("project", KernelPCA(**_KERNEL)), ("match", KNeighborsClassifier())]
    grid = {"project__n_components": DIMS, "match__n_neighbors": KS}
    search = GridSearchCV(Pipeline(steps, memory=scratch), grid, cv=[facecore.split(faces.y, 0.7, 0)], refit=False)
    with threadpool_limits(1):
        theirs = SEEDS * seconds_of(lambda: search.fit(faces.X, faces.y))
    first = sweeps.load("timed", scratch).trials.query("split_seed == 0 and k == 1").sort_values("dims")
    np.testing.assert_allclose(first.accuracy.to_numpy(float), search.cv_results_["mean_test_score"][: len(DIMS)])
    yield Row("KernelPCA, 50 dims × 3 k", f"{ours:.1f} s", f"cached GridSearchCV {theirs:.0f} s", theirs / ours, "20×")
