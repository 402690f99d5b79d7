"""The compiled neighbour search, against sorting SciPy's distances."""

import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import facecore
from facecore.matching.class_index import index_classes
from facecore.matching.distances import ABSOLUTES, METRICS, PRODUCTS, SQUARES
from facecore.matching.neighbors import Gallery
from facecore.matching.path_search import compiled_search, is_compiled, nearest_along_path


def sorted_places(gallery, queries, sizes, k, metric):
    distances = [cdist(queries[:size].T, gallery[:size].T, metric) for size in sizes]
    return np.argsort(np.round(distances, 13), axis=2, kind="stable")[:, :, :k].transpose(2, 0, 1)


@pytest.mark.parametrize(
    ("terms", "metric"), [(SQUARES, "sqeuclidean"), (ABSOLUTES, "cityblock"), (PRODUCTS, "cosine")]
)
@pytest.mark.parametrize(
    ("images", "tests"), [(1, 7), (5, 1), (31, 32), (32, 33), (33, 7), (64, 7), (128, 7), (1600, 7), (1601, 70)]
)
def test_neighbors_are_those_of_a_stable_sort(terms, metric, images, tests):
    generator = np.random.default_rng(images)
    gallery, queries = generator.normal(size=(9, images)), generator.normal(size=(9, tests))
    gallery[:, images // 2] = gallery[:, 0] = queries[:, 0]  # an exact tie, at no distance
    sizes = np.array([1, 2, 3, 6, 9])
    for k in {min(images, 39), min(images, 40)}:  # the last pass is short, or full
        found = nearest_along_path(gallery, queries, sizes, k, terms, np.arange(images))
        assert np.array_equal(found, sorted_places(gallery, queries, sizes, k, metric))


@pytest.mark.parametrize("metric", METRICS)
def test_a_path_predicts_the_same_compiled_or_not(metric):
    generator = np.random.default_rng(0)
    gallery = Gallery(generator.normal(size=(12, 90)), index_classes(np.arange(90) % 11)[0])
    queries = generator.normal(size=(12, 50))
    gallery.points[7], queries[:, 3] = 0, 0  # a direction that separates nobody, and an image at the mean
    queries.flags.writeable = False  # as from Ray's object store
    path = queries, np.arange(1, 13), np.array([1, 2, 5]), metric
    with compiled_search():
        assert is_compiled(path[1], 5, METRICS[metric].terms)
        compiled, seconds = gallery.predict_path(*path)
    assert not is_compiled(path[1], 5, METRICS[metric].terms)
    assert np.array_equal(compiled, gallery.predict_path(*path)[0])
    assert (np.diff(seconds) > 0).all()


@pytest.mark.slow
def test_it_compiles_from_a_nameless_zip_file_and_only_when_asked(tmp_path):
    root = Path(facecore.__file__).parent
    with zipfile.ZipFile(tmp_path / "code", "w") as archive:
        for file in root.rglob("*.py"):
            archive.write(file, file.relative_to(root.parent))
    script = """
import sys, numpy as np
code = open("code", "rb")
sys.path.insert(0, f"/dev/fd/{code.fileno()}")
import facecore
from facecore.matching import path_search
facecore.Fisherfaces().fit(np.random.rand(12, 9), np.arange(12) % 3).predict(np.random.rand(2, 9))
assert path_search.__file__.startswith("/dev/fd") and "numba" not in sys.modules
gallery, query = np.array([[5.0, 1.0]]), np.zeros((1, 1))
print(path_search.nearest_along_path(gallery, query, np.array([1]), 2, 0, np.arange(2)).ravel())
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "[1 0]\n"


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("k", [1, 3])
def test_a_member_names_whom_a_single_model_names_also_where_people_tie(metric, k):
    generator, (class_index, _, _) = np.random.default_rng(0), index_classes(np.arange(24) % 6)
    points, queries = generator.integers(1, 9, (4, 24)) * 1.0, generator.integers(1, 9, (4, 30)) * 1.0
    points[:, 6] = points[:, 5] = queries[:, 0]  # the last person's first image, and the first person's second
    gallery = Gallery(points, class_index)
    for some in (queries[:, :1], generator.normal(size=(4, 30))):
        alone = gallery.predict_path(some, np.array([4]), np.array([k]), metric)[0][0, 0]
        assert np.array_equal(gallery.member_scores(some, 4, k, metric).choice, alone)
