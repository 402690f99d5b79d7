"""format-1/ was stored by version 0.1.0, from generated images. Never make it again: it must open for ever."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import sweeps
from facecore import InputError
from tests.commands import assert_logged_once, facesweep
from tests.release import released_facesweep

MINE = "from sklearn.neighbors import KNeighborsClassifier\nclass Mine(KNeighborsClassifier): pass"


@pytest.fixture
def workspace(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "runs")


@pytest.mark.parametrize("name", ["grid", "search"])
def test_a_workspace_of_format_1_opens_whole(workspace, name):
    result, expected = sweeps.load(name, workspace), json.loads((workspace / "expected.json").read_text())[name]
    assert result.trials.accuracy.tolist() == expected["trials"]
    assert (result.best.params, result.best.corrected_accuracy) == (expected["params"], expected["corrected"])
    faces = result.results.faces
    assert result.model.identify(faces.images).person.tolist() == expected["named"]
    spec = result.results.manifest.spec
    spec = {"space": spec["space"], "search": spec["search"], "run": {"report": False}}
    again = sweeps.run(spec, data=faces, name=name, dir=workspace, tracking=False)
    assert again.computed == 0
    facesweep("export", name, "--dir", workspace)
    assert_logged_once(workspace, name)
    assert name == "grid" or len(result.study.trials) == 8


def test_a_newer_format_is_refused_and_left_alone(workspace):
    manifest = workspace / "sweeps/grid/sweep.json"
    faces = sweeps.load("grid", workspace).results.faces
    manifest.write_text(newer := manifest.read_text().replace('"format": 1', '"format": 3'))
    with pytest.raises(InputError, match="Upgrade facesweep"):
        sweeps.run({}, data=faces, name="grid", dir=workspace)
    assert manifest.read_text() == newer


@pytest.fixture
def release(small, tmp_path):
    """The released command, with a data set, a probe and a user's module in the test's folder."""
    np.savez(tmp_path / "faces.npz", images=small.images, labels=small.y)
    Image.fromarray(small.images[17]).save(tmp_path / "new.png")
    (tmp_path / "mine.py").write_text(MINE)
    return released_facesweep(tmp_path / "release")


@pytest.mark.slow
def test_what_the_release_stored_and_logged_goes_on_without_computing_or_doubling(release, tmp_path):
    run = "run", "--data", "faces.npz", "--name", "old", "--workers", 0, "data.holdout=0.2", "split_seed=0:1"
    space = "method=eigenfaces,mine:Mine", "features=pixels,gabor", "m_pca=2,20", "n_neighbors=1"
    release(*run, *space, cwd=tmp_path)
    readers = ("results", "--format", "json"), ("best", "--format", "json"), ("predict", "new.png", "--format", "json")
    old = [json.loads(release(*reader, cwd=tmp_path).stdout) for reader in readers]
    workspace = tmp_path / "facesweep-runs"
    stored = {path: path.read_bytes() for path in workspace.glob("sweeps/old/**/*.*") if path.is_file()}

    results, best, named = [json.loads(facesweep(*reader, cwd=tmp_path).stdout) for reader in readers]
    assert all(row.items() >= before.items() for row, before in zip(results, old[0], strict=True))
    assert all(best[key] == old[1][key] for key in ("corrected_accuracy", "interval", "holdout", "accuracy"))
    assert named[0].items() >= old[2][0].items()
    assert all(path.read_bytes() == content for path, content in stored.items())
    facesweep("report", cwd=tmp_path)

    said = facesweep(*run, *space, cwd=tmp_path).stderr
    assert "Computed 8 trials" in said
    assert "mine:Mine was not recorded" in said
    assert sweeps.load("old", workspace).best.holdout == old[1]["holdout"]
    assert_logged_once(workspace, "old")


@pytest.mark.slow
def test_a_model_of_format_1_with_the_users_classifier_still_predicts(release, small, tmp_path):
    space = "method=mine:Mine", "n_neighbors=1", "m_pca=20", "split_seed=0", "run.report=false"
    release("run", "--data", "faces.npz", "--no-tracking", *space, cwd=tmp_path)
    arguments = "predict", tmp_path / "new.png", "--dir", tmp_path / "facesweep-runs", "--format", "json"
    assert json.loads(facesweep(*arguments).stdout)[0]["person"] == str(small.y[17])
