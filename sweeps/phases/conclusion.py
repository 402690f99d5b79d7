"""What a sweep leaves besides its trials: the summary, the winner's model and the report."""

import numpy as np

from facecore.models.model import fit_model
from facecore.models.recognizer import Recognizer
from facecore.subspace.training import TrainingSet
from sweeps.console import Console
from sweeps.execution.sweep_data import SweepData
from sweeps.search.history import importances
from tracking.analysis.results import Results
from tracking.analysis.statistics import wilson_interval
from tracking.store.files import is_intact_archive, replacing


def conclude(results: Results, sweep_data: SweepData, with_report: bool, console: Console) -> None:
    """The summary is saved last: while it matches the trials, the model and the report do too."""
    folder = results.folder
    is_stale = results.stored_summary() is None
    if is_stale:
        for outdated in (folder.summary, folder.model, folder.report, folder.faceless_report):
            outdated.unlink(missing_ok=True)
    if not len(results.ranking):
        return
    summary, winner = results.summary, results.trials.configs[results.ranking[0]]
    if is_stale and results.is_search:
        summary.importances = importances(results)
    if is_stale and sweep_data.protocol.holdout:
        features, labels = sweep_data.features(winner.features).rows, sweep_data.faces.codes
        train, test = sweep_data.protocol.holdout_split
        predicted = fit_model(TrainingSet(features, labels, train, winner.scale, seed=0), winner).predict(
            features[test]
        )
        accuracy = float(np.mean(predicted == labels[test]))
        summary.holdout = {"accuracy": accuracy, "interval": wilson_interval(accuracy, len(test)), "images": len(test)}
    if not is_intact_archive(folder.model):
        try:
            recognizer = Recognizer.fit(sweep_data.faces, winner, sweep_data.features(winner.features).rows)
            with replacing(folder.model) as stream:
                recognizer.save(stream)
        except OSError:
            raise
        except Exception as error:  # a user's classifier may be impossible to save without pickle
            console.warn(f"The winner could not be refitted and saved: {type(error).__name__}: {error}")
    if with_report and not (folder.report.exists() and folder.faceless_report.exists()):
        from tracking.report.sweep import write_report

        write_report(results, sweep_data.features(winner.features).rows)
    if is_stale:
        summary.save(folder.summary)
