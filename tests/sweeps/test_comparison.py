"""Comparisons, as a user runs and reads them."""

import io
import json
import re
import shutil
import signal
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import facecore
import sweeps
from facecore.methods import METHODS
from sweeps.cli import main
from tests.commands import client_of, facesweep, finish, start, wait_for

ODD = r"=R&D_50% <b>|*[α]\#~^{x}$"
SPEC = f"""
name = "table"
[data]
path = ["one.npz", "two.npz"]
train = [1, 3, 12]

[[space]]
label = '{ODD}'
m_pca = [11, 15, 400]
m_lda = [5, 11]
split_seed = [0, 1, 2]

[[space]]
method = ["eigenfaces", "centroid"]
m_pca = [1, 2]
"""
QUICK = {"workers": 0, "tracking": False, "quiet": True}


@pytest.fixture(scope="module")
def compared(small, tmp_path_factory):
    """The folder of a logged comparison, and its result."""
    folder = tmp_path_factory.mktemp("comparison")
    replace(small, groups=np.where(np.arange(120) % 10 < 4, "left", "<right>")).save(folder / "one.npz")
    small.subset(np.arange(100)).save(folder / "two.npz")
    (folder / "table.toml").write_text(SPEC)
    return folder, sweeps.run(folder / "table.toml", dir=folder, workers=0, quiet=True)


def printed(capsys, folder, *words):
    capsys.readouterr()
    assert main([*words, "--dir", str(folder)]) == 0
    return capsys.readouterr().out


def test_each_cell_is_what_a_sweep_of_that_label_alone_gives(compared, small, tmp_path):
    table = sweeps.compare("table", dir=compared[0]).set_index(["train", "label"])
    pd.testing.assert_frame_equal(table.reset_index()[compared[1].table.columns], compared[1].table)
    cell = table[table.data == table.data.iloc[0]].loc[3, ODD]
    overrides = ["train=3", "m_pca=11,15", "m_lda=5,11", "split_seed=0:2", "run.report=false"]
    alone = sweeps.run({}, overrides, data=small, dir=tmp_path, **QUICK)
    best = alone.best
    assert cell.params == best.params
    assert (cell.corrected_accuracy, cell.low, cell.high) == (best.corrected, *best.interval)
    assert (cell.accuracy, cell.accuracy_std, cell.tried) == (best.score, best.score_std, 4)
    predictions = alone.predictions()
    assert cell["accuracy[left]"] == pytest.approx(predictions.correct[predictions.image % 10 < 4].mean())


def test_dashes_have_reasons_and_tests_have_a_baseline(compared, capsys):
    table = pd.read_csv(io.StringIO(printed(capsys, compared[0], "compare", "--format", "csv")))
    fixed = "data train label corrected_accuracy low high accuracy accuracy_std p_value params"
    assert " ".join(table).startswith(fixed)
    assert len(table) == 2 * 3 * 3
    assert (table.reason.notna() == table.accuracy.isna()).all()
    assert table[table.train == 12].reason.str.contains("leaves no test image").all()
    assert "two training images" in table[(table.train == 1) & (table.label == f"'{ODD}")].reason.iloc[0]
    assert (table[(table.train == 3) & (table.label == "eigenfaces")].p_value < 0.001).all()
    rows = json.loads(printed(capsys, compared[0], "compare", "table", "--baseline", "eigenfaces", "--format", "json"))
    by_label = {row["label"]: row for row in rows if row["train"] == 3}
    assert by_label["eigenfaces"]["p_value"] is None
    assert by_label[ODD]["p_value"] < 0.001
    assert (by_label[by_label[ODD]["baseline"]]["tied"], any(row["tied"] for row in by_label.values())) == (False, True)


def test_its_sweeps_share_one_experiment(compared):
    client = client_of(compared[0])
    parents = client.search_runs(
        [client.get_experiment_by_name("table").experiment_id], "metrics.corrected_accuracy > 0"
    )
    expected = [f"table-{data}-train{train}" for data in ("one", "two") for train in (1, 3)]
    assert sorted(run.info.run_name for run in parents) == expected == list(compared[1].sweeps)


def test_the_page_and_its_files(compared):
    folder = compared[0] / "comparisons/table"
    page = compared[1].write_page().read_text()
    links = set(re.findall(r'<a href="([^#"]+)"', page))
    assert all((folder / link).is_file() for link in links)
    assert {"table.tex", "figures/training-size-1-one.pdf", "figures/dimensions-2-one-3-to-train.png"} <= links
    assert "3 random splits each with 1 and 3 of each person&#39;s images to train" in page
    assert "<b>" not in page
    assert "<right>" not in page


def test_a_sweeps_report_follows_its_groups(sweep, small):
    for groups in (["dim", "bright"], ["left", "frontal"]):
        result = sweep("method=centroid", "run.report=true", data=replace(small, groups=np.tile(groups, 60)))
    assert result.computed == 0
    report = result.results.folder.report.read_text()
    assert "on group frontal" in report
    assert "on group bright" not in report


def test_markdown_keeps_labels_as_text(compared):
    from markdown_it import MarkdownIt
    from markupsafe import Markup

    html = MarkdownIt().enable("table").render(compared[1].text("markdown"))
    cells = [Markup(cell).unescape() for cell in re.findall(r"<td>(.*?)</td>", html)]
    assert cells[0] == ODD
    assert "<strong>" in html


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_compiles(compared, tmp_path):
    table = compared[1].text("latex")
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{table}\end{{document}}"
    )
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, check=False)
    assert done.returncode == 0, done.stdout.decode(errors="replace")
    assert b"Overfull" not in done.stdout
    assert r"R\&D\_50\%" in table
    assert table.count(r"\textbf") == compared[1].table.tied.eq(True).sum()


def test_it_resumes_widens_and_narrows(compared, tmp_path):
    def run(*overrides):
        return sweeps.run(compared[0] / "table.toml", ["run.report=false", *overrides], dir=tmp_path, **QUICK)

    one = f"data.path={compared[0] / 'one.npz'}"
    assert run(one, "train=3").computed == 7 * 3
    assert run("train=3").computed == 5 * 3  # ten people have no eleventh direction
    assert run("train=2:3", one).computed == 5 * 3  # nor 24 images fifteen components
    assert run("train=3").computed == 0
    assert set(sweeps.compare(dir=tmp_path).train) == {3}
    assert set(pd.read_csv(tmp_path / "comparisons/table/table.csv").train) == {3}


@pytest.mark.parametrize("label", ["wide", "renamed", None])
@pytest.mark.parametrize("seeds", ["0:2", "3:5"])
def test_narrowing_a_label_never_raises_its_figure(label, seeds, sweep, small, tmp_path):
    shuffled = replace(small, y=np.random.default_rng(0).permutation(small.y))
    wide = {"method": "eigenfaces", "m_pca": list(range(1, 40)), "k": [1, 3, 5], "label": label and "wide"}
    sweep(spec={"space": [wide, {"method": "centroid"}]}, data=shuffled)
    before = sweeps.compare(dir=tmp_path).iloc[0]
    narrow = wide | {"m_pca": before.params["m_pca"], "k": before.params["k"], "label": label}
    sweep(f"split_seed={seeds}", spec={"space": [narrow, {"method": "centroid"}]}, data=shuffled)
    after = sweeps.compare(dir=tmp_path)
    assert before.corrected_accuracy < before.accuracy - 0.02
    assert after.corrected_accuracy[0] <= before.corrected_accuracy
    assert after.tried.tolist() == [117, 1]
    assert after.corrected_accuracy[1] == after.accuracy[1]


def test_sweeps_by_name_are_paired_only_on_the_same_splits(sweep, tmp_path):
    sweep("method=eigenfaces", "m_pca=1", name="a")
    sweep("method=eigenfaces", "m_pca=30", name="b")
    sweep("method=crc", "split_seed=3:5", name="seeds")
    sweep("method=crc", "train=4", name="split")
    table = sweeps.compare(["a", "b", "seeds", "split"], dir=tmp_path).dropna(subset="accuracy")
    assert table.label.tolist() == ["a", "b", "crc", "crc"]
    assert table.p_value.notna().tolist() == [True, False, False, False]


def test_the_baselines_beside_a_space_of_ones_own(small, tmp_path, capsys):
    small.subset(np.arange(40)).save(tmp_path / "faces.npz")
    (tmp_path / "mine.toml").write_text('[data]\npath = "faces.npz"\n[[space]]\nlabel = "Mine"\nm_pca = 5')
    words = ["split_seed=0", "run.report=false", "--no-tracking", "--workers", "0"]
    assert "Mine" in printed(capsys, tmp_path, "run", "baselines", str(tmp_path / "mine.toml"), *words)
    table = sweeps.compare("mine", dir=tmp_path)
    assert set(table.label) == {*METHODS, "Mine"}
    assert table.accuracy.notna().all()


def test_run_by_name_a_presets_ranges_still_follow_each_training_size(small, tmp_path):
    overrides = ["train=2,5", "split_seed=0", "k=3"]
    first = sweeps.run("demo", overrides, data=small, name="again", dir=tmp_path, **QUICK)
    second = sweeps.run("again", dir=tmp_path, **QUICK)
    assert second.computed == 0
    assert second.table.tried.tolist() == first.table.tried.tolist()


def test_a_repeated_data_option_and_published_splits(small, tmp_path, capsys):
    for folder, count in (("a", 120), ("b", 60)):
        (tmp_path / folder).mkdir()
        small.subset(np.arange(count)).save(tmp_path / folder / "faces.npz")
    for train in (2, 4):
        (tmp_path / f"{train}Train").mkdir()
        for seed in range(2):
            split = facecore.split(small.y, train, seed)
            np.savez(tmp_path / f"{train}Train/{seed}.npz", trainIdx=split.train, testIdx=split.test)
    data = [word for folder in "ab" for word in ("--data", str(tmp_path / folder / "faces.npz"))]
    splits = f"data.splits={tmp_path / '2Train'},{tmp_path / '4Train'}"
    printed(capsys, tmp_path, "run", "method=centroid", splits, "run.report=false", *data, "--no-tracking")
    table = sweeps.compare(dir=tmp_path)
    assert table.data.tolist() == ["a-faces.npz"] * 2 + ["b-faces.npz"] * 2
    assert table.train[:2].tolist() == [2, 4]
    assert table.reason.notna().tolist() == [False, False, True, True]


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"data": {"train": []}}, "empty list"),
        ({"data": {"train": [2, "many"]}}, "data.train = 'many' is not allowed"),
        ({"data": {"train": [50, 60]}}, "leaves no test image"),
        ({"data": {"path": ["orl", "missing.mat"]}}, "missing.mat"),
        ({"space": {"label": ["a", "b"]}}, "one line of text"),
        ({"preset": "baseline"}, "Did you mean baselines"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(spec, words, tmp_path):
    with pytest.raises(facecore.InputError, match=words):
        sweeps.run(spec, dir=tmp_path, **QUICK)
    assert not list(tmp_path.iterdir())


def test_unknown_names_are_refused(compared):
    with pytest.raises(facecore.InputError, match="Did you mean centroid"):
        sweeps.compare("table", baseline="centriod", dir=compared[0])
    with pytest.raises(facecore.InputError, match="Did you mean table"):
        sweeps.compare("tabel", dir=compared[0])


@pytest.mark.slow
def test_a_gap_of_five_points_on_yale_b_is_found(public_data, tmp_path):
    spec = {"data": {"train": 5}, "space": {"method": ["crc", "null_lda"], "scale": "unit"}, "run": {"report": False}}
    sweeps.run(spec, data=public_data / "YaleB_32x32.mat", dir=tmp_path, **QUICK)
    crc, null_lda = sweeps.compare(dir=tmp_path).itertuples()
    assert crc.accuracy - null_lda.accuracy == pytest.approx(0.05, abs=0.005)
    assert null_lda.p_value < 0.001


@pytest.mark.slow
def test_stopped_on_ray_it_goes_on_to_the_same_table(tmp_path):
    words = ["run", "method=lda,crc,lpp", "train=2:6", "split_seed=0:19", "--name", "all", "--no-tracking"]
    process = start(*words, "--workers", "2", "--dir", tmp_path / "ray")
    wait_for(lambda: len(list(tmp_path.glob("ray/sweeps/*/trials"))) > 1)
    process.send_signal(signal.SIGINT)
    assert "Run the same command again" in finish(process, status=1).stderr
    assert "on 2 Ray actors" in facesweep(*words, "--workers", "2", "--dir", tmp_path / "ray").stderr
    assert main([*words, "--workers", "0", "--dir", str(tmp_path / "here")]) == 0
    pd.testing.assert_frame_equal(*(sweeps.compare("all", dir=tmp_path / folder) for folder in ("ray", "here")))
