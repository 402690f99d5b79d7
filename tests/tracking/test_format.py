"""format-1/ was stored by version 0.1.0, from generated images. Never make it again: it must open for ever."""

import json
import shutil
from pathlib import Path

import pytest

import sweeps
from facecore import InputError
from tests.commands import assert_logged_once, facesweep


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
