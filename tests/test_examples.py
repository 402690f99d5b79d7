import re
import runpy

import pytest

import sweeps
from tests.commands import ROOT

EXAMPLES = ROOT / "examples"


@pytest.mark.parametrize(
    "spec", sorted({*EXAMPLES.glob("*.toml")} - {EXAMPLES / "table.toml"}), ids=lambda path: path.stem
)
def test_a_spec_runs_whole_on_the_bundled_faces(spec, tmp_path, capsys):
    result = sweeps.run(spec, "split_seed=0", dir=tmp_path, workers=0, tracking=False)
    assert result.failed == 0
    assert "Left out" not in capsys.readouterr().err
    assert result.best.corrected_accuracy > 0.9
    assert result.best.headline() in result.results.folder.report.read_text()


@pytest.mark.slow
def test_the_table_has_a_figure_in_every_cell(tmp_path):
    overrides = ["split_seed=0", "run.report=false"]
    table = sweeps.run(EXAMPLES / "table.toml", overrides, dir=tmp_path, workers=0, tracking=False).table
    assert table.groupby("label").corrected_accuracy.count().eq(3).all()
    assert table[table.label == "Maximum margin"].corrected_accuracy.is_monotonic_increasing


def test_the_pca_script_decorrelates_and_rebuilds(tmp_path, capsys):
    runpy.run_path(str(EXAMPLES / "pca.py"))["main"](tmp_path)
    printed = capsys.readouterr().out
    before, after = (
        [float(n) for n in re.findall(r"-?\d+\.\d*", part)] for part in re.findall(r"\[\[[^C]*?]]", printed)
    )
    assert before[1] > 1
    assert after[1] == after[2] == 0
    assert after[0] + after[3] == pytest.approx(before[0] + before[3], abs=0.002)
    errors = [float(error) for error in re.findall(r"error (\S+)", printed)]
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < errors[0] / 10
    assert (tmp_path / "pca.png").read_bytes().startswith(b"\x89PNG")
