"""Logging a stored sweep in this process, and holding a store against `results`."""

import csv
import math
import tempfile
from pathlib import Path

import mlflow
import numpy as np
import pytest

import sweeps
from tests.commands import client_of
from tracking.analysis.tables import configurations_table
from tracking.mlflow.exporter import exporting
from tracking.mlflow.uri import TrackingUri
from tracking.text import value_text


def uri_of(workspace):
    return f"sqlite:///{workspace}/mlflow.db"


def export(workspace, name="sweep", uri=None, faces=False):
    """What the logging process does, without the seconds that it takes to start one."""
    results = sweeps.load(name, workspace).results
    with exporting(results, TrackingUri(uri or uri_of(workspace)), lambda sent: None) as exporter:
        exporter.send_children(is_last=True)
        exporter.send_leaders()
        exporter.end(faces)


class Seen:
    """A sweep's runs, as MLflow's own client reads them."""

    def __init__(self, workspace, name="sweep", uri=None):
        self.uri, self.result = uri or uri_of(workspace), sweeps.load(name, workspace)
        mlflow.set_tracking_uri(self.uri)
        self.client = client = client_of(self.uri)
        ids = [experiment.experiment_id for experiment in client.search_experiments()]
        self.runs = client.search_runs(ids, f"tags.`facesweep.run` LIKE '{self.result.results.manifest.id}%'")
        here = f'"{self.result.results.folder.path}"'
        parents = [run for run in self.runs if here in run.data.tags.get("facesweep.folder", "")]
        (self.parent,) = [run for run in parents if not run.data.tags["facesweep.run"].endswith("history")]
        self.id = self.parent.info.run_id
        self.children = [run for run in self.runs if run.data.tags.get("mlflow.parentRunId") == self.id]
        self.current = [run for run in self.children if run.data.tags["facesweep.current"] == "true"]

    def files(self, run):
        return {file.path for file in self.client.list_artifacts(run.info.run_id)}

    def text(self, run, name):
        with tempfile.TemporaryDirectory() as scratch:
            return Path(self.client.download_artifacts(run.info.run_id, name, scratch)).read_text()

    def model(self):
        return mlflow.pyfunc.load_model(f"runs:/{self.id}/model")

    def assert_agrees(self):
        results, trials = self.result.results, self.result.results.trials
        name, table = results.objective.name, configurations_table(results, results.listed)
        by_params = {frozenset(run.data.params.items()): run for run in self.current}
        assert len(by_params) == len(self.current) == len(results.listed)
        for place, row in enumerate(results.listed.tolist()):
            params = trials.configs[row].params()
            run = by_params[frozenset((axis, value_text(value)) for axis, value in params.items())]
            for metric in (name, f"{name}_std", "accuracy", "balanced_accuracy", "fit_seconds", "predict_seconds"):
                assert run.data.metrics.get(metric) == pytest.approx(table[metric][place], abs=1e-6)
            for axis in results.varying_axes:
                if type(params.get(axis)) in (int, float):
                    assert run.data.metrics[axis] == params[axis]
            scores = dict(zip(trials.seeds.tolist(), trials.score()[row].tolist(), strict=True))
            history = self.client.get_metric_history(run.info.run_id, f"seed_{name}")
            done = {seed: score for seed, score in scores.items() if not math.isnan(score)}
            assert sorted((point.step, point.value) for point in history) == list(done.items())
            assert run.data.tags.get("facesweep.outcome", "done").startswith(table["status"][place])
            is_winner = place == 0 and len(results.ranking) > 0
            assert run.data.tags.get("facesweep.winner") == ("true" if is_winner else None)
            assert ("confusion.png" in self.files(run)) == (place < min(10, len(results.ranking)))
            if done:
                counts = [int(line["count"]) for line in csv.DictReader(self.text(run, "confusion.csv").splitlines())]
                assert (
                    counts == trials.confusion(row, np.flatnonzero(np.isin(trials.seeds, list(done)))).counts.tolist()
                )
            if is_winner:
                assert self.parent.data.tags["facesweep.winner_run"] == run.info.run_id
                assert self.parent.data.metrics[f"corrected_{name}"] == self.result.best.corrected
                assert self.parent.data.metrics[f"winner_{name}"] == pytest.approx(run.data.metrics[name])
        for run in self.children:
            if run not in self.current:
                assert run.data.tags["facesweep.current"] == "false"
                assert "facesweep.winner" not in run.data.tags
                assert "confusion.png" not in self.files(run)
        return self
