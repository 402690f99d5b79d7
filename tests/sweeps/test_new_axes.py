"""Adding to facesweep as docs/extending.md says leaves what is stored valid."""

import numpy as np
import pytest

import sweeps
from facecore import methods, pipeline
from facecore.axes import SHARE, Axis
from facecore.matching.neighbors import Gallery
from facecore.methods.base import Fit, choose_components
from facecore.methods.projection import Eigenfaces
from sweeps.spec import space
from tracking import text

WHITENING = Axis("whitening", SHARE, 0.0, "the power of its eigenvalue that divides each component")


class Whitened(Eigenfaces):
    axes = (*Eigenfaces.axes, WHITENING)

    def fit(self, training, pca, config, member):
        chosen = choose_components(training, pca().components.rank, config, member)
        directions = np.diag(pca().components.eigenvalues[chosen] ** -config["whitening"])
        points = directions @ pca().coordinates.take(chosen)[0]
        return Fit(Gallery(points, training.class_index), chosen, directions)


@pytest.fixture
def list_method(monkeypatch):
    def forget():
        for cached in (methods.find_method, pipeline.built_in_axes, space._built_in, text._usual_values):
            cached.cache_clear()

    def add(name):
        monkeypatch.setitem(methods.METHODS, name, f"{__name__}:Whitened")
        forget()

    yield add
    monkeypatch.undo()
    forget()


def test_a_new_method_with_a_new_axis_is_one_class_and_one_line(sweep, list_method):
    sweep("method=eigenfaces", "m_pca=9,20")
    list_method("whitened")
    result = sweep("method=eigenfaces,whitened", "m_pca=9,20", "whitening=0,0.5", "run.report=true")
    assert result.computed == 4 * 3
    by_axis = result.configurations.query("m_pca == 20").set_index("whitening").accuracy
    assert by_axis.loc[0] == result.configurations.query("m_pca == 20 and method == 'eigenfaces'").accuracy.item()
    assert by_axis.loc[0] != by_axis.loc[0.5]
    assert "whitening" in result.results.folder.report.read_text()


def test_a_new_axis_of_an_old_method_keeps_its_trials_and_its_runs(sweep, list_method, tmp_path):
    from tracking.mlflow.children import run_key

    before = sweep("method=eigenfaces", "m_pca=9,20")
    keys = list(map(run_key, before.results.trials.configs))
    list_method("eigenfaces")
    opened = sweeps.load(dir=tmp_path)
    assert opened.best.params == before.best.params | {"whitening": 0.0}
    assert list(map(run_key, opened.results.trials.configs)) == keys
    assert sweep("method=eigenfaces", "m_pca=9,20", "whitening=0,0.5").computed == 2 * 3
    assert not list(tmp_path.rglob("*.damaged"))
