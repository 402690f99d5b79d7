"""Times that compare configurations, and the threads and processes that compute without Ray."""

import os
import threading
import time

import numpy as np
import psutil
import pytest

import sweeps
from facecore.subspace import pca
from sweeps.execution import placement, processes, resources
from sweeps.execution.worker import Worker


def run(folder, *overrides, **options):
    return sweeps.run({}, [*overrides, "run.report=false"], dir=folder, tracking=False, quiet=True, **options)


def test_waiting_is_not_counted_and_shared_work_counts_for_every_fit(tmp_path, monkeypatch):
    def slow_coordinates(coordinates, components, images, compute):
        def slowly(rows):
            time.sleep(0.1)
            until = time.thread_time() + 0.03
            while time.thread_time() < until:
                pass
            return compute(rows)

        create(coordinates, components, images, slowly if images == 280 else compute)  # the training images'

    create = pca.Coordinates.__init__
    monkeypatch.setattr(pca.Coordinates, "__init__", slow_coordinates)
    seconds = run(tmp_path, "m_pca=50,60,70", "split_seed=0", workers=0).trials.fit_seconds
    assert 0.03 < seconds.min() <= seconds.max() < 0.13


def test_a_front_over_prediction_time_is_timed_on_models(tmp_path):
    space = "m_pca=60", "m_lda=2,10,39", "features=pixels,gabor", "split_seed=0"
    assert "model_seconds" not in run(tmp_path, *space, workers=0).configurations
    front = run(tmp_path, *space, "search.minimize=predict_seconds", workers=0).pareto
    assert front.model_seconds.is_monotonic_increasing
    assert front.accuracy.is_monotonic_increasing
    assert front.features.iloc[0] == "pixels"
    assert front.model_seconds.tolist() == pytest.approx(sweeps.load(dir=tmp_path).pareto.model_seconds.tolist())


def test_threads_give_the_predictions_of_one_core(tmp_path, monkeypatch):
    def noting(*arguments, **options):
        threads.add(threading.current_thread())
        return compute(*arguments, **options)

    space = "m_pca=60,100", "m_lda=10,39", "k=1,3", "split_seed=0:3"
    alone, threads, compute = run(tmp_path / "alone", *space, workers=0), set(), Worker.run
    monkeypatch.setattr(Worker, "run", noting)
    monkeypatch.setattr(resources, "usable_cores", lambda: 2)
    monkeypatch.setattr(placement, "_THREAD_SECONDS", 0)
    together = run(tmp_path, *space)
    assert np.array_equal(alone.results.trials.predictions, together.results.trials.predictions)
    assert len(threads - {threading.main_thread()}) == 2
    for thread in threads:
        thread.join(10)
        assert not thread.is_alive()


@pytest.fixture
def started(monkeypatch):
    """The worker processes, on two cores that any sweep is long enough for."""
    children, start = [], processes._start
    monkeypatch.setattr(resources, "usable_cores", lambda: 2)
    monkeypatch.setattr(placement, "_PROCESS_START_SECONDS", 0)
    monkeypatch.setattr(processes, "_start", lambda: children.append(start()) or children[-1])
    return children


def test_processes_give_the_predictions_of_one_core_and_end_with_the_sweep(tmp_path, small, started):
    space, before = ("m_pca=12,20", "members=1,4", "randomness=0.5", "split_seed=0:3"), psutil.Process().children()
    alone, together = run(tmp_path / "alone", *space, data=small, workers=0), run(tmp_path, *space, data=small)
    assert np.array_equal(alone.results.trials.predictions, together.results.trials.predictions)
    assert len(started) == 2
    assert set(psutil.Process().children()) <= set(before)


def test_the_sweeps_of_a_comparison_pass_their_processes_on(tmp_path, small, started):
    space = "method=eigenfaces", "m_pca=5,10", "data.train=2,3,4,5", "split_seed=0:1"
    alone, together = run(tmp_path / "alone", *space, data=small, workers=0), run(tmp_path, *space, data=small)
    assert together.table.accuracy.tolist() == alone.table.accuracy.tolist()
    assert 2 <= len(started) < 8


def test_a_worker_that_started_early_leaves_the_users_module_to_set_up_its_packages(tmp_path, small, monkeypatch):
    (tmp_path / "careful.py").write_text(
        "import os, sys\n"
        "IS_FIRST = 'optuna' not in sys.modules\n"
        "from sklearn.neighbors import NearestCentroid\n"
        "class Careful(NearestCentroid):\n"
        "    def fit(self, X, y):\n"
        f"        assert IS_FIRST or os.getpid() == {os.getpid()}\n"
        "        import optuna\n"
        "        return super().fit(X, y)\n"
    )
    monkeypatch.chdir(tmp_path)
    result = run(tmp_path, "method=careful:Careful", "m_pca=10", "split_seed=0", data=small)
    assert (len(result.trials), result.failed) == (1, 0)
