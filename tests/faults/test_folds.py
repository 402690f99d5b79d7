"""Cross-validation shows its progress by folds, and goes on from the folds that were finished."""

import re

import pytest

from sweeps import console
from sweeps.execution import backlog
from sweeps.execution.worker import Worker
from tests.commands import predictions

SPACE = "m_pca=20", "m_lda=3,9", "members=1,3", "randomness=0,0.5", "split_seed=0"


@pytest.fixture
def folds_run(monkeypatch):
    """The folds that are computed. Ctrl-C comes when there are `stop_at` of them."""

    class Folds(list):
        stop_at = None

    folds, run = Folds(), Worker.run

    def counted_run(worker, task, *arguments, **options):
        if len(folds) == folds.stop_at:
            raise KeyboardInterrupt
        folds.append(task.fold_key.fold)
        return run(worker, task, *arguments, **options)

    monkeypatch.setattr(Worker, "run", counted_run)
    return folds


@pytest.mark.parametrize("folds", ["loo", 7])
def test_a_stop_loses_no_fold(sweep, tmp_path, folds_run, folds):
    whole = sweep(*SPACE, f"data.folds={folds}", name="whole")
    needed = len(folds_run)
    folds_run.clear()
    for folds_run.stop_at in (3, needed - 2):
        with pytest.raises(KeyboardInterrupt):
            sweep(*SPACE, f"data.folds={folds}")
    folds_run.stop_at = None
    resumed = sweep(*SPACE, f"data.folds={folds}")
    assert len(folds_run) == needed
    assert predictions(tmp_path, "sweep") == predictions(tmp_path, "whole")
    assert resumed.trials.member_accuracy.equals(whole.trials.member_accuracy)
    assert not (tmp_path / "sweeps/sweep/folds").exists()


def test_progress_and_damaged_or_foreign_folds(sweep, tmp_path, folds_run, monkeypatch, capsys):
    monkeypatch.setattr(console, "_LINE_SECONDS", 0.0)
    monkeypatch.setattr(backlog, "_SAVE_SECONDS", 0.0)
    folds_run.stop_at = 4
    with pytest.raises(KeyboardInterrupt):
        sweep("m_pca=20", "data.folds=10", "split_seed=0", quiet=False)
    assert re.search(r"Sweeping: [1-4] of 10 folds, .* left", capsys.readouterr().err)
    first, *others = sorted(tmp_path.glob("sweeps/sweep/folds/*.npz"))
    assert len(others) == 3
    first.write_bytes(first.read_bytes()[:-40])
    folds_run.clear()
    with pytest.raises(KeyboardInterrupt):
        sweep("m_pca=21", "data.folds=10", "split_seed=0")
    assert folds_run == [0, 1, 2, 3]
    folds_run.clear()
    folds_run.stop_at = None
    sweep("m_pca=20", "data.folds=10", "split_seed=0")
    assert folds_run == [0, 4, 5, 6, 7, 8, 9]
