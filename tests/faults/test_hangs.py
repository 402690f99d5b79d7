"""The user's code hangs, or is only slow. Patience is cut from seconds to fractions of one."""

import re
import time

import psutil
import pytest

import sweeps
from sweeps.cli import main
from sweeps.execution import rehearsal, watchdog
from sweeps.phases import estimate
from sweeps.search import loop
from tests.commands import is_alive, wait_for

STUBBORN = "method=tests.faults.stubborn:Stubborn", "scale=none"


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(watchdog, "LEAST_PATIENCE_SECONDS", 0.3)


def fits(log):
    """The n and the process of each trial that began."""
    return [line.split() for line in log.read_text().splitlines()]


@pytest.mark.parametrize("workers", [0, None, pytest.param(2, marks=pytest.mark.slow)])
def test_a_trial_that_hangs_is_named_gone_around_and_ended(sweep, tmp_path, capsys, workers):
    space = *STUBBORN, "m_pca=9", "n=5,6,7", "stall=999", f"log={tmp_path}/log", "split_seed=0:1"
    result = sweep(*space, "run.timeout=1.5", workers=workers)
    said, trials = capsys.readouterr().err, result.trials
    assert said.count("The trial ") == 1
    assert all(words in said for words in ("Stubborn", "n=5", "on seed", "has run for", "It may take 1.5 s"))
    assert trials[trials.error.notna()].n.tolist() == [5, 5]
    assert trials.error.dropna().str.contains("run.timeout = 1.5 s").all()
    assert (result.failed, trials.accuracy.notna().sum()) == (2, 4)
    assert fits(tmp_path / "log")[-1][0] == "5"  # the others did not wait for it
    workers = {int(pid) for _, pid in fits(tmp_path / "log")}
    wait_for(lambda: not any(is_alive(process) for process in psutil.process_iter() if process.pid in workers), 5)


def test_slow_work_is_finished_by_default(sweep, tmp_path, capsys):
    result = sweep(*STUBBORN, "m_pca=9", "n=1,5,7", "stall=0.7", f"log={tmp_path}/log", "split_seed=0")
    assert "n=5" in capsys.readouterr().err
    assert (result.failed, len(result.configurations)) == (0, 3)
    assert [n for n, _ in fits(tmp_path / "log")] == ["1", "5", "7", "5"]


def test_trials_that_are_all_slow_are_not_started_over_and_over(sweep, tmp_path):
    assert sweep(*STUBBORN, "m_pca=9:13", "nap=0.45", f"log={tmp_path}/log", "split_seed=0").failed == 0
    assert len(fits(tmp_path / "log")) <= 7


def test_the_default_ends_a_hang_at_last(sweep, monkeypatch):
    monkeypatch.setattr(watchdog, "LEAST_TIMEOUT_SECONDS", 0.5)
    trials = sweep(*STUBBORN, "m_pca=9", "n=1,5", "stall=30", "split_seed=0").trials
    assert trials[trials.error.notna()].n.tolist() == [5]


def test_a_timeout_counts_all_the_folds_of_a_trial(sweep):
    trials = sweep(*STUBBORN, "m_pca=9", "n=1,5", "stall=0.2", "data.folds=5", "split_seed=0", "run.timeout=0.5").trials
    assert trials[trials.error.notna()].n.tolist() == [5]


def test_a_budget_in_seconds_holds(sweep, capsys):
    search = *STUBBORN, "m_pca=5:60", "n=1,3,5", "stall=30", "search.sampler=random", "search.batch=4", "split_seed=0"
    started = time.monotonic()
    result = sweep(*search, "search.seconds=2", quiet=False)
    assert time.monotonic() - started < 25
    assert "search.seconds ran out" in capsys.readouterr().err
    assert len(result.configurations) > 4  # more than one round
    assert sweep(*search, "search.seconds=2").computed == 0


def test_a_search_goes_on_around_a_straggler_and_finishes_it_last(sweep, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_STRAGGLER_SECONDS", 0.4)
    search = "search.sampler=random", "search.trials=6", "search.batch=2", "split_seed=0"
    result = sweep(*STUBBORN, "m_pca=9", "n=1:6", "stall=1", f"log={tmp_path}/log", *search)
    assert sorted(result.configurations.n) == [1, 2, 3, 4, 5, 6]
    assert fits(tmp_path / "log")[-1][0] == "5"


def test_a_feature_function_that_hangs(sweep, capsys):
    space = "features=tests.faults.stubborn:stubborn_features", "stall=0,30", "split_seed=0", "run.timeout=0.5"
    trials = sweep(*space).trials
    assert "stall=30" in capsys.readouterr().err
    assert trials[trials.error.notna()].stall.tolist() == [30]


def test_a_class_that_crashes_takes_no_driver_with_it(sweep, tmp_path):
    (tmp_path / "mood").write_text("crash")
    space = "method=tests.classifiers:Moody", "n_neighbors=1,5", f"mood={tmp_path}/mood", "m_pca=9", "split_seed=0"
    assert sweep(*space, workers=None).failed == 1
    assert "worker died" in sweeps.load(dir=tmp_path).trials.error.dropna().iloc[0]


def test_a_dry_run_finds_out_how_slow_a_class_is_and_outlasts_a_hang(small, tmp_path, capsys, monkeypatch):
    def expected(*space):
        arguments = ["--data", str(tmp_path / "faces.npz"), "--workers", "0", "--dir", str(tmp_path / "runs")]
        assert main(["run", *STUBBORN, "m_pca=5:64", "split_seed=0:99", *space, *arguments, "--dry-run"]) == 0
        return capsys.readouterr().out.splitlines()[-1]

    small.save(tmp_path / "faces.npz")
    monkeypatch.setattr(estimate, "_REHEARSAL", 0.2)
    assert 20 / 3 < int(re.fullmatch(r"Expected time: about (\d+) min on 1 core .*", expected("nap=0.2"))[1]) < 20 * 3
    monkeypatch.setattr(rehearsal, "_LONGEST_USERS_SECONDS", 0.3)
    assert "more than" in expected("n=5", "stall=999")
    assert not (tmp_path / "runs").exists()
