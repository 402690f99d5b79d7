import html
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import facecore
from tests.commands import MOODY, facesweep
from tests.helpers import blobs
from tracking.analysis.results import Results
from tracking.analysis.scores import pair_scores
from tracking.report.profiles import profile, surface
from tracking.report.refit import refit

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
CURVES = {"roc", "scores", "cmc"}
MISTAKES = {"leaders", "confusion", "confused-pairs", "confused-faces", "faces", *CURVES}
FACES = {"faces", "confused-faces"}


@pytest.fixture
def report(sweep):
    return lambda *overrides, **options: sweep(
        "run.report=true", *overrides, **options
    ).results.folder.report.read_text()


def parts(page):
    return set(re.findall(r'<figure id="([^"]+)"', page))


def test_a_grid_leads_with_the_corrected_accuracy_and_shows_each_axis(sweep):
    result = sweep("run.report=true", "method=fisherfaces,eigenfaces", "m_pca=15,30,all", "m_lda=3,11", "shrinkage=0.1")
    page, faceless = (
        path.read_text() for path in (result.results.folder.report, result.results.folder.faceless_report)
    )
    assert parts(page) == MISTAKES | {"along-method", "along-m_pca", "along-m_lda", "heat-map", "time", "importances"}
    assert page.index(result.best.headline()) < page.index("Tied") < page.index("<table")
    assert not re.search(r"https?:", page)
    assert parts(faceless) == parts(page) - FACES
    face_picture = re.search(r'id="faces".*?base64,([^"]+)"', page, re.DOTALL)[1]
    assert face_picture not in faceless


def test_curves_and_heat_maps_hold_the_best_configuration_of_each_value(sweep):
    result = sweep("m_pca=12,20,40", "m_lda=2,6,11", "k=1,3")
    results, table = result.results, result.configurations
    (curve,), _ = profile(results, "m_pca", {"": results.ranking})
    best = table.groupby("m_pca").first()
    assert curve.x.tolist() == [12, 20, 40]
    np.testing.assert_allclose([curve.y, curve.spread], [best.accuracy, best.accuracy_std])
    found = surface(results, results.ranking, "m_pca", "m_lda")
    np.testing.assert_allclose(found.scores, table.pivot_table("accuracy", "m_lda", "m_pca", "max"))
    assert found.scores[found.best[::-1]] == result.best.accuracy


def test_the_match_curve_and_the_nearest_images_agree_with_plain_distances(sweep, small):
    results = sweep("method=eigenfaces", "split_seed=4").results
    found = refit(results, 0)
    train, test = facecore.split(small.y, 0.7, 4)
    distances = np.linalg.norm(small.X[test, None] - small.X[train], axis=2)
    by_person = np.array([distances[:, small.codes[train] == person].min(axis=1) for person in range(12)])
    rank = (by_person < by_person[small.codes[test], np.arange(len(test))]).sum(axis=0)
    assert found.nearest.tolist() == train[distances.argmin(axis=1)].tolist()
    curve = pair_scores(results, 0).match_curve()
    np.testing.assert_allclose(curve, [(rank < n).mean() for n in range(1, 13)])
    assert curve[0] == pytest.approx(results.summary.accuracy)
    assert set(rank[found.examples(True, 3)]) == {0}
    assert rank[found.examples(False, 3)].min() > 0


def test_a_search_shows_its_history_importances_front_and_pruned_rows(report):
    search = ["search.sampler=tpe", "search.trials=40", "split_seed=0:5"]
    space = ["m_pca=11:70", "m_lda=1:11", "shrinkage=0.001:1:log"]
    front = report(*search, *space, "search.minimize=model_size", name="front")
    assert parts(front) >= {"history", "importances", "pareto", "front", "heat-map", "along-shrinkage"}
    pruned = report(*search, *space, "search.prune=true", "search.prune_after=2", name="pruned")
    assert "pareto" not in parts(pruned)
    assert "pruned, on fewer seeds" in pruned


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (["split_seed=7"], "on split seed 7"),
        (["data.folds=3", "split_seed=0"], "on the first fold of split seed 0"),
        (["data.folds=loo", "split_seed=0"], "on a separate split"),
        (["data.holdout=0.2"], "25 images that the sweep never saw"),
    ],
)
def test_one_configuration_under_each_protocol(report, overrides, words):
    page = report("m_lda=3", *overrides)
    assert parts(page) == MISTAKES
    assert words in page
    assert "optimistic" not in page


def test_configurations_that_cannot_exist_are_listed_also_when_they_are_added_later(report):
    assert "left out" not in report("m_lda=3", "split_seed=0")
    assert "2 configurations were left out: m_lda can be at most 11" in report("m_lda=3,12,13", "split_seed=0")


def test_every_listed_pair_is_pictured(sweep):
    result = sweep("m_lda=2")
    captions = [text.get_text() for text in result.figures()["confused-faces"].axes[0].texts if text.get_text()]
    wrong = result.predictions().query("not correct").value_counts(["true", "predicted"])
    pictured = [[int(re.search(r"\d+", line)[0]) for line in captions[at : at + 3]] for at in range(0, 36, 3)]
    assert [wrong[true, predicted] for true, predicted, _ in pictured] == [times for *_, times in pictured]
    assert [times for *_, times in pictured] == wrong.tolist()[:12]


def test_a_fixed_test_set(report, small):
    page = report("split_seed=0", data=replace(small, is_test=np.arange(120) % 10 > 6))
    assert "on the fixed test set" in page
    assert "curve of 36 tests" in page


@pytest.mark.parametrize(("people", "extra"), [(2, set()), (520, {"confusion-close-up"})])
def test_plain_vectors_of_few_and_of_many_people(report, people, extra):
    page = report("method=eigenfaces", data=blobs((4,) * people, dimensions=11))
    assert parts(page) == (MISTAKES - FACES) | extra
    assert "plain vectors" in page


def test_names_stay_text(report, small, capfd):
    names = ["<b>x</b>", "=1+1", "$x$", "a/b", "山田太郎", "</svg><script>", "$\\bad{$", "{{7*7}}", *"wxyz"]
    page = report("m_lda=1", data=replace(small, y=np.array(names)[small.codes], name="<i>set"))
    assert "<b>" not in page
    assert "<i>" not in page
    assert page.count("<script>") == 1
    assert set(names) <= set(map(html.unescape, re.findall(r">([^<]*)</text>", page)))
    assert capfd.readouterr().err == ""


def test_failed_trials_are_listed_beside_an_outside_classifiers_own_axes(report, tmp_path):
    (tmp_path / "mood").write_text("fail")
    page = report(f"method={MOODY}", "n_neighbors=1,3,5", "m_pca=10,20", f"mood={tmp_path / 'mood'}")
    assert parts(page) >= {"along-n_neighbors", "along-m_pca", "heat-map", "failures"}
    assert "6 trials" in page
    assert "not today" in page


def test_a_classifier_that_is_gone_costs_only_the_refitted_figures(small, tmp_path):
    small.save(tmp_path / "faces.npz")
    (tmp_path / "mine.py").write_text("from sklearn.neighbors import KNeighborsClassifier as Mine")
    overrides = ["method=mine:Mine", "m_pca=5", "split_seed=0", "run.report=false"]
    facesweep("run", "demo", "--data", "faces.npz", "--workers", 0, "--no-tracking", *overrides, cwd=tmp_path)
    (tmp_path / "mine.py").unlink()
    assert parts((tmp_path / facesweep("report", cwd=tmp_path).stdout.strip()).read_text()) >= MISTAKES
    for stored_copy in tmp_path.glob("*/sweeps/*/code/*.json"):
        stored_copy.unlink()
    page = (tmp_path / facesweep("report", cwd=tmp_path).stdout.strip()).read_text()
    assert parts(page) == (MISTAKES - {*CURVES, "faces"}) | {
        "along-scale",
        "along-metric",
        "heat-map",
        "time",
        "importances",
    }
    assert "cannot be fitted again" in page


def test_the_report_imports_none_of_the_slow_libraries(sweep, tmp_path):
    sweep("k=1,3")
    script = (
        "import sys, sweeps, tracking.report.sweep as page; page.write_report(sweeps.load(dir=sys.argv[1]).results);"
        "print(*{'pandas', 'sklearn', 'scipy', 'matplotlib.pyplot', 'mlflow', 'ray'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).strip() == ""


def test_a_reader_that_catches_up_sees_the_finished_sweeps_summary_and_report(sweep):
    finished = sweep("m_lda=3", "split_seed=0", "run.report=true").results
    (batch,) = finished.folder.batch_files()
    aside = batch.rename(batch.with_suffix(".aside"))
    reader = Results.open(finished.folder)
    assert not reader.summary_file.is_current()
    aside.rename(batch)
    reader.catch_up()
    assert reader.summary_file.is_current()
    assert reader.report_file().is_current()
