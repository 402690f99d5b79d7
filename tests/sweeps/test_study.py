import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import facecore
import sweeps
from sweeps.comparison.study import run_study
from tests.commands import client_of, facesweep
from tracking.mlflow import background
from tracking.store.workspace import Workspace

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
METHODS = ["eigenfaces", "class-subspace", "lda", "fisherfaces", "blend"]
FIGURES = {
    *("methods", "spectrum", "explained-variance", "mean-faces", "eigenfaces", "fisherfaces"),
    *("reconstructions", "reconstructions-smallest", "eigenfaces-m", "eigenfaces-k", "splits", "class-subspace-m"),
    *("lda-shrinkage", "fisherfaces-surface-none", "fisherfaces-surface-pixel", "coordinates-pca", "coordinates-lda"),
    *("blend-t", "size-bagging", "size-random-subspaces", "size-both", "fusion", "members-confusion"),
    *("randomness-surface", "randomness-best"),
    *(f"{method}-{part}" for method in [*METHODS, "ensemble"] for part in ("confusion", "examples")),
}


@pytest.fixture(scope="module")
def studied(small, tmp_path_factory):
    """The folder of a logged study, run by the command."""
    folder = tmp_path_factory.mktemp("study")
    replace(small, y=np.array([f"=<b>{person}" for person in small.y])).save(folder / "faces.npz")
    printed = facesweep("study", "--data", "faces.npz", "--name", "all", "split_seed=0,1", "--dir", ".", cwd=folder)
    assert printed.stdout == f"{folder / 'studies/all/study.html'}\n"
    assert "Warning" not in printed.stderr
    return folder / "studies/all"


def test_every_figure_and_table_is_on_the_page_and_in_a_file(studied):
    page = (studied / "study.html").read_text()
    files = {path.relative_to(studied).as_posix() for path in studied.glob("*/*")}
    links = set(re.findall(r'<a href="([^#"]+)"', page))
    assert {link for link in links if not link.endswith("report.html")} == files
    assert {(studied / link).resolve() for link in links - files} == set(
        studied.parents[1].glob("sweeps/*/report.html")
    )
    for form, signature in (("png", b"\x89PNG"), ("pdf", b"%PDF")):
        assert {
            path.stem for path in studied.glob(f"figures/*.{form}") if path.read_bytes()[:4] == signature
        } == FIGURES
    assert "=<b>" not in page
    assert pd.read_csv(studied / "tables/eigenfaces-confused-pairs.csv")["true person"].str.startswith("'=<b>").all()


def test_every_section_states_a_finding_that_its_sweep_bears_out(studied):
    sections = (studied / "study.html").read_text().split("<h2")[1:]
    stated = {re.search(">(.*?)<", part)[1]: re.search(r"<p><b>(.*?\d.*?)</b>", part)[1] for part in sections}
    assert len(stated) == 13
    lda, eigenfaces = (sweeps.load(f"all-{name}", studied.parents[1]).configurations for name in ("lda", "eigenfaces"))
    assert f"The best mean is {lda.accuracy[0]:.1%}, with shrinkage = {lda.shrinkage[0]:g}" in stated["LDA"]
    assert f"gives {lda.groupby('shrinkage').accuracy.max().min():.1%}" in stated["LDA"]
    enough = eigenfaces[eigenfaces.accuracy >= eigenfaces.accuracy[0] - 0.01].m_pca.min()
    assert f"m_pca = {enough} already" in stated["Recognition by eigenfaces"]


def test_the_tables_agree_with_the_sweeps_and_with_the_estimators(studied, small):
    tables = {path.stem: pd.read_csv(path) for path in studied.glob("tables/*.csv")}
    for row in tables["winners"].itertuples():
        best = sweeps.load(f"all-{row.sweep}", studied.parents[1]).best
        assert (row.corrected_accuracy, row.interval_low) == pytest.approx((best.corrected_accuracy, best.interval[0]))
    train, test = facecore.split(small.y, 0.7, 0)
    singular = np.linalg.svd(small.X[train] - small.X[train].mean(axis=0), compute_uv=False)
    for route in ("by N×N", "by D×D"):
        np.testing.assert_allclose(tables["eigenvalues"][route], singular[:10] ** 2)
    assert tables["scatter-ranks"].iloc[-1].tolist() == [83, 11, 84 - 12]
    single = facecore.Fisherfaces(m_pca=28, scale="pixel").fit(small.X[train], small.y[train])
    alone = tables["single-against-ensemble"]["accuracy, single"][0]
    assert alone == pytest.approx(single.score(small.X[test], small.y[test]))
    assert tables["splits-by-seed"]["test images"].tolist() == [36, 36, 24, 24, 12, 12]
    times = tables["times"]
    assert (times.best_seconds.le(times.mean_seconds) & times.mean_seconds.le(times.worst_seconds)).all()


def test_its_sweeps_are_logged_in_one_experiment(studied):
    client = client_of(studied.parents[1])
    parents = client.search_runs([client.get_experiment_by_name("all").experiment_id], "metrics.corrected_accuracy > 0")
    names = [*METHODS, "ensembles", "randomness", "train-70", "train-80", "train-90"]
    assert sorted(run.info.run_name for run in parents) == sorted(f"all-{name}" for name in names)


def test_what_cannot_exist_is_left_out_with_its_reason_and_a_second_run_computes_nothing(tmp_path, capsys):
    # One training image a person, and too many values for the D×D matrix.
    vectors = np.random.default_rng(0).normal(size=(6, 4099)), np.repeat([1, 2, 3], 2)
    options = {"data": vectors, "dir": tmp_path, "workers": 0, "tracking": False}
    page = run_study(["split_seed=0"], **options).read_text()
    for reason in ("needs two training images", "plain vectors", "Only the N×N route", "m_pca can be at most 0"):
        assert reason in page
    assert 'id="eigenfaces-m"' in page
    capsys.readouterr()
    run_study(["split_seed=0"], **options)
    assert re.findall(r"(\d+) trials computed", capsys.readouterr().err) == ["0"] * 4


def test_two_people_with_a_fixed_test_set(small, tmp_path):
    two = replace(small.subset(np.arange(20)), is_test=np.arange(20) % 10 > 6)
    page = run_study(data=two, dir=tmp_path, workers=0, tracking=False).read_text()
    assert "fixes its own test set" in page
    assert "fewer than three LDA coordinates" in page
    assert 'id="size-both"' in page


@pytest.mark.parametrize(
    ("options", "words"),
    [({"overrides": ["k=3"]}, "The study sets k itself"), ({"name": "../up"}, "cannot be a sweep's folder")],
)
def test_bad_input_is_refused_before_anything_runs(options, words, tmp_path):
    with pytest.raises(facecore.InputError, match=words):
        run_study(dir=tmp_path, **options)
    assert not list(tmp_path.iterdir())


def test_its_sweeps_share_one_logging_process(small, tmp_path, monkeypatch):
    started, start = [], background._Process
    monkeypatch.setattr(background, "_Process", lambda: started.append(start()) or started[-1])
    one_each = np.unique(small.y, return_index=True)[1]  # few methods can exist, so it is quick
    rows = np.r_[one_each, one_each + 1]
    run_study(["split_seed=0", "data.train=1"], data=(small.X[rows], small.y[rows]), dir=tmp_path)
    assert len(Workspace(tmp_path).names()) > 1
    assert len(started) == 1
