"""What a sweep leaves besides its trials: the summary, the winner's model and the report."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import cache
from importlib import import_module

from facecore.arrays import Array
from facecore.configuration import BUILT_IN
from facecore.errors import InputError
from facecore.features import FeatureKey
from facecore.models.recognizer import Recognizer
from facecore.threads import one_blas_thread
from facecore.user_code import USER_ERRORS
from sweeps.console import Console
from sweeps.execution.sweep_data import SweepData
from tracking.analysis.importance import importances
from tracking.analysis.results import Results
from tracking.analysis.scores import score_on_holdout
from tracking.analysis.timing import time_models
from tracking.analysis.winner import save_winner, winner_model
from tracking.store.files import json_bytes

_SMALL_BYTES = 5_000_000


def conclude(results: Results, sweep_data: SweepData, with_report: bool, console: Console) -> None:
    """Make whatever is not current. The summary is saved last, since it marks the sweep as concluded."""
    results.remove_outdated()
    if not len(results.ranking):
        if with_report:  # it lists the failures
            from tracking.report.sweep import write_report

            write_report(results)
        return
    is_concluded = results.summary_file.is_current()

    @cache
    def features() -> Array:
        at_hand = sweep_data.features(FeatureKey.of(results.winner))
        return results.features(results.winner) if at_hand is None else at_hand.rows

    def save_model() -> Recognizer | None:
        return None if results.model_file.is_current() else save_winner(results, features())

    # A small model is fitted beside the summary and the report's imports. A large one wants all cores and the memory.
    is_small = (
        results.winner.code == BUILT_IN and sweep_data.feature_bytes(FeatureKey.of(results.winner)) < _SMALL_BYTES
    )
    with one_blas_thread() if is_small else nullcontext(), ThreadPoolExecutor(1) as beside:
        saving = beside.submit(save_model).result if is_small else save_model
        summary = results.summary
        if not is_concluded:
            summary.importances = importances(results)
        if with_report and not is_concluded:
            import_module("tracking.report.sweep")
    if not is_concluded and results.second_objective == "predict_seconds":
        summary.model_seconds = time_models(results)
        results.model_seconds = dict(summary.model_seconds)
    if not is_concluded and sweep_data.protocol.holdout:
        try:
            summary.holdout = score_on_holdout(results, features())
        except USER_ERRORS as error:
            console.warn(f"The winner failed on the holdout ({type(error).__name__}: {error}). Fix it, and run again.")
    try:
        if (saved := saving()) is not None:
            summary.threshold = saved.calibration.facts()
        elif not is_concluded:
            summary.threshold = winner_model(results).calibration.facts()
    except InputError as error:
        console.warn(str(error))
    if with_report and not all(results.report_file(with_faces).is_current() for with_faces in (True, False)):
        from tracking.report.sweep import write_report

        write_report(results, features())
    if not is_concluded:
        results.summary_file.write(json_bytes(vars(summary)))
