"""What a sweep leaves besides its trials: the summary, the winner's model and the report."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import cache
from importlib import import_module
from threading import Thread
from typing import TypeVar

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
from tracking.analysis.scores import score_on_holdout, scores_for_curves
from tracking.analysis.summary import Summary
from tracking.analysis.timing import time_models
from tracking.analysis.winner import save_winner, winner_model
from tracking.store.files import json_bytes

_SMALL_BYTES = 5_000_000
T = TypeVar("T")


@cache
def load_libraries() -> None:
    """Begin the imports of `conclude`, for a driver that has time for them now."""
    Thread(target=lambda: [import_module(name) for name in ("scipy.linalg", "tracking.report.sweep")]).start()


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

    def summarise() -> Summary:
        summary = results.summary
        if not is_concluded:
            summary.importances = importances(results)
        return summary

    is_reported = not with_report or all(results.report_file(faces).is_current() for faces in (True, False))
    # A small model is fitted beside the summary and the report. A large one wants all cores and the memory.
    is_small = (
        results.winner.code == BUILT_IN and sweep_data.feature_bytes(FeatureKey.of(results.winner)) < _SMALL_BYTES
    )
    is_small &= results.second_objective != "predict_seconds"  # models are timed on a quiet machine
    with one_blas_thread() if is_small else nullcontext(), ThreadPoolExecutor(2) as beside:

        def begin(work: Callable[[], T]) -> Callable[[], T]:
            return beside.submit(work).result if is_small else work

        summarising, saving = begin(summarise), begin(save_model)
        if not is_reported:
            scored = begin(lambda: scores_for_curves(results, int(results.ranking[0]), features()))
            from tracking.report.sweep import write_report
        summary = summarising()
        if not is_concluded:
            _test_further(results, summary, features, console)
        try:
            if (saved := saving()) is not None:
                summary.threshold = saved.calibration.facts()
            elif not is_concluded:
                summary.threshold = winner_model(results).calibration.facts()
        except InputError as error:
            console.warn(str(error))
        if not is_reported:
            write_report(results, features(), scored)
    if not is_concluded:
        results.summary_file.write(json_bytes(vars(summary)))


def _test_further(results: Results, summary: Summary, features: Callable[[], Array], console: Console) -> None:
    """Time the front's models, and score the winner on the holdout, if the spec asks for those."""
    if results.second_objective == "predict_seconds":
        summary.model_seconds = time_models(results)
        results.model_seconds = dict(summary.model_seconds)
    if results.protocol.holdout:
        try:
            summary.holdout = score_on_holdout(results, features())
        except USER_ERRORS as error:
            console.warn(f"The winner failed on the holdout ({type(error).__name__}: {error}). Fix it, and run again.")
