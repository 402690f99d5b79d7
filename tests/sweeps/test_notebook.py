import io
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.metrics import confusion_matrix

import facecore
import sweeps
from tests.commands import MOODY

SPACE = ["method=fisherfaces,eigenfaces", "m_pca=15,30,all", "m_lda=2,11", "shrinkage=0.1", "k=1,3", "split_seed=0,4"]


@pytest.fixture(scope="module")
def named(small):
    return replace(small, y=np.array([f"<b>{person:02}" for person in small.y]), name="<i>set")


@pytest.fixture(scope="module")
def result(named, tmp_path_factory):
    options = {"dir": tmp_path_factory.mktemp("notebook"), "workers": 0, "tracking": False, "quiet": True}
    return sweeps.run({}, [*SPACE, "run.report=false"], data=named, **options)


def test_frames_are_ordinary_pandas(result):
    for frame, each in ((result.configurations, 1), (result.trials, 2)):
        types = frame.dtypes.astype(str)
        assert types[["method", "k", "m_lda", "accuracy"]].tolist() == ["string", "Int64", "Int64", "float64"]
        assert "object" not in types.values
        assert len(frame.query("m_pca > 20")) == 12 * each
        assert frame.query("m_pca_text == 'all'").m_pca.tolist() == [math.inf] * 6 * each
        assert frame.query("method == 'eigenfaces'").m_lda.isna().all()
        pd.testing.assert_frame_equal(pd.read_parquet(io.BytesIO(frame.to_parquet())), frame)
    assert result.configurations["rank"].tolist() == list(range(1, 19))
    assert {"run", "load", "SweepResult"} <= set(dir(sweeps))


def test_ties_are_configurations(result):
    assert result.best.params in result.best.tied
    assert result.best.tied[0] == result.best.simplest
    assert len(result.best.tied) == result.configurations.tied.sum()


def test_any_configurations_predictions_and_confusion_are_the_estimators(result, named):
    values = {"method": "fisherfaces", "m_pca": 15, "m_lda": 2, "k": 3}
    predictions = result.predictions(**values)
    for seed, rows in predictions.groupby("split_seed"):
        train, test = facecore.split(named.y, 0.7, seed)
        model = facecore.Fisherfaces(m_pca=15, m_lda=2, k=3, shrinkage=0.1).fit(named.X[train], named.y[train])
        assert rows.predicted.tolist() == model.predict(named.X[test]).tolist()
        assert (rows.image.tolist(), rows.true.tolist()) == (test.tolist(), named.y[test].tolist())
    row = result.configurations.query("m_pca == 15 and m_lda == 2 and k == 3").iloc[0]
    assert predictions.correct.mean() == pytest.approx(row.accuracy)
    matrix = result.confusion(row["rank"])
    expected = confusion_matrix(predictions.true.tolist(), predictions.predicted.tolist(), labels=matrix.index.tolist())
    assert matrix.to_numpy().tolist() == expected.tolist()
    assert result.confusion("simplest").equals(result.confusion(result.best.simplest))
    assert result.confusion().equals(result.confusion(1))


def test_figures_are_matplotlib_objects_that_show_the_chosen_configuration(result):
    figures = result.figures(18)
    assert {"along-m_pca", "heat-map", "importances", "confusion", "confused-faces", "cmc"} <= set(figures)
    assert all(isinstance(figure, Figure) for figure in figures.values())
    assert figures["heat-map"]._repr_png_().startswith(b"\x89PNG")
    painted = np.asarray(figures["confusion"].axes[0].images[0].get_array())
    assert ((painted != painted.max(axis=(0, 1))).any(axis=2) == (result.confusion(18) > 0).to_numpy()).all()


def test_a_result_shows_itself(result):
    shown = result._repr_html_()
    assert result.best.headline() in shown
    assert result.best.headline() in repr(result)
    assert "matters most" in shown
    assert shown.count("<tr>") == 6
    assert "<i>" not in shown


@pytest.mark.parametrize(
    ("use", "words"),
    [
        (0, "a rank from 1 to 18"),
        ("worst", '"best", "simplest"'),
        ({"m_pca": 16}, "values of m_pca: 15, 30, all"),
        ({"mpca": 15}, "Did you mean m_pca"),
        ({"method": "eigenfaces", "m_lda": 2}, "Leave m_lda out"),
    ],
)
def test_a_configuration_that_is_not_there_is_explained(result, use, words):
    with pytest.raises(facecore.InputError, match=words):
        result.predictions(use)


def test_a_sweep_without_a_winner_still_shows_itself_and_reports_its_failures(sweep, tmp_path):
    (tmp_path / "mood").write_text("fail")
    failed = sweep(f"method={MOODY}", "n_neighbors=5", "m_pca=10,20", f"mood={tmp_path / 'mood'}", "run.report=true")
    assert "No configuration has a result" in failed._repr_html_()
    assert failed.configurations["rank"].isna().all()
    page = failed.results.folder.report.read_text()
    assert "6 of 6 trials failed" in page
    assert "not today" in page
    with pytest.raises(facecore.InputError, match="Every trial of Moody"):
        failed.confusion(m_pca=10)
