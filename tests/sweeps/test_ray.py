"""Real local Ray, through our own launcher."""

import numpy as np
import pytest

import facecore
from facecore.evaluation.protocol import SplitProtocol
from sweeps.execution.launcher import local_ray
from sweeps.execution.planner import plan_jobs
from sweeps.execution.sweep_data import SweepData
from tests.commands import SAMPLERS, facesweep, predictions, write_slow_spec
from tests.helpers import resolve

EVERYTHING = ["method=fisherfaces,eigenfaces,class_subspace,lda,blend", "features=pixels,lbp", "m_pca=4,20", "m_lda=3"]
EVERYTHING += ["members=1,6", "randomness=0,0.5", "bagging=false,true", "fusion=majority,product", "k=1,3"]


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_any_number_of_workers_gives_the_same_predictions(tmp_path, sampler):
    spec = write_slow_spec(tmp_path, nap=0.0)
    for workers in (0, 1, 2):
        options = ["--workers", workers, "--name", f"w{workers}", "--dir", tmp_path, "--no-tracking"]
        done = facesweep("run", spec, *SAMPLERS[sampler], *options)
        assert ("Ray actor" if workers else "in this process") in done.stderr
    assert predictions(tmp_path, "w0") == predictions(tmp_path, "w1") == predictions(tmp_path, "w2")


def test_a_callers_ray_is_used_and_left_running(sweep, tmp_path, capsys):
    import ray

    sweep(*EVERYTHING, name="here")
    with local_ray(cores=2, object_bytes=0):
        sweep(*EVERYTHING, name="there", workers=None, quiet=False)
        assert "Ray actor" in capsys.readouterr().err
        assert ray.get(ray.put(7)) == 7
    assert predictions(tmp_path, "here") == predictions(tmp_path, "there")


@pytest.mark.parametrize("bagging", ["false", "true"])
def test_one_seed_of_500_members_is_spread_over_the_actors(sweep, tmp_path, capsys, bagging):
    ensemble = (
        "split_seed=0",
        "m_pca=20",
        "members=7,500",
        "randomness=0.5",
        f"bagging={bagging}",
        "fusion=majority,sum",
    )
    spread = sweep(*ensemble, name="spread", workers=2, quiet=False)
    train, test = spread.results.protocol.split(0)
    faces = spread.results.faces
    for config, predicted in predictions(tmp_path):
        model = facecore.FisherEnsemble(
            20, members=config["members"], bagging=config["bagging"], fusion=config["fusion"]
        )
        assert model.fit(faces.X[train], faces.codes[train]).predict(faces.X[test]).tolist() == list(predicted)
    here = sweep(*ensemble, name="here")
    assert here.trials.member_accuracy.tolist() == spread.trials.member_accuracy.tolist()
    assert predictions(tmp_path, "here") == predictions(tmp_path, "spread")


def test_a_lone_large_ensemble_becomes_a_task_for_every_worker(small):
    sweep_data = SweepData(small, SplitProtocol(small.codes))
    config = resolve({"method": "fisherfaces", "members": 500, "randomness": 0.5}, sweep_data.limits)
    (job,) = plan_jobs([config], np.array([0]), np.ones((1, 1), bool), np.array([0]), sweep_data, workers=8)
    assert len(job.tasks()) >= 8
    assert [member for task in job.tasks() for member in task.members] == list(range(500))


def test_the_ridges_of_one_seed_stay_with_their_eigenproblem():
    faces = facecore.load_dataset(np.random.default_rng(0).random((2000, 1500), np.float32), np.arange(2000) % 100)
    sweep_data = SweepData(faces, SplitProtocol(faces.codes))
    configs = [resolve({"method": "crc", "ridge": ridge}, sweep_data.limits) for ridge in (0.01, 0.1, 1.0)]
    jobs = plan_jobs(configs, np.arange(3), np.ones((3, 2), bool), np.arange(2), sweep_data, workers=2)
    assert [(job.seed, job.ids) for job in jobs] == [(0, [0, 1, 2]), (1, [0, 1, 2])]
