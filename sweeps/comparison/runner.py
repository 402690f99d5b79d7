"""Running a comparison's sweeps on one Ray.

Each has a thread. The next begins as soon as one has handed out its last task, so the cores stay busy while that one
waits for its stragglers, fits its winner and finishes logging.
"""

import contextvars
import threading
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any

from facecore.text import counted
from sweeps.comparison.page import remove_page, write_texts
from sweeps.comparison.plan import Plan
from sweeps.comparison.result import ComparisonResult
from sweeps.console import Console, Update
from sweeps.execution.session import sharing_ray
from sweeps.phases.preparation import Sweep
from sweeps.result import SweepResult
from sweeps.runner import RESUME_NOTE, SweepRun, describe_work
from sweeps.search.grid import CannotExistError
from sweeps.spec.request import Request
from tracking.mlflow.uri import TrackingUri
from tracking.store.repeating import with_absolute_paths

_MOST_AT_ONCE = 4  # each holds its features and its results
_POLL_SECONDS = 0.01


class _StoppedError(BaseException):
    """Ends a sweep's thread as Ctrl-C ends a single sweep."""


class _MemberConsole(Console):
    """It shows only warnings. Every report of progress is a chance to stop the sweep."""

    def __init__(self, stop: threading.Event) -> None:
        super().__init__(quiet=True)
        self._stop = stop

    @contextmanager
    def progress(self, label: str, unit: str) -> Iterator[Update]:
        def update(done: int, total: int | None) -> None:
            if self._stop.is_set():
                raise _StoppedError

        yield update


def describe_plan(plan: Plan) -> Iterator[str]:
    """The counts, and what cannot exist."""
    sizes = [sweep.size for sweep in plan.sweeps]
    trials = f", {counted(_trials(plan.sweeps), 'trial')}" if all(sizes) else ""
    yield f"{plan.folder.name}: a comparison of {counted(len(plan.sweeps), 'sweep')}{trials}"
    yield from (f"{member.sweep}: left out. {member.reason}" for member in plan.members if member.reason)


def run_comparison(
    plan: Plan, request: Request, uri: TrackingUri | None, address: str | None, console: Console
) -> ComparisonResult:
    """Run what is missing of a comparison, and write its table."""
    spec: dict[str, Any] = plan.sweeps[0].manifest().spec | {"name": plan.folder.name}
    plan.save(spec | request.stored_spaces() | {"data": with_absolute_paths(spec["data"] | request.lists | plan.paths)})
    try:
        result = ComparisonResult(plan.folder, plan.members, run_sweeps(plan, uri, address, console))
    except BaseException:
        remove_page(plan.folder)
        raise
    if plan.sweeps[0].spec.run.report:
        result.write_page()
    else:
        write_texts(result.results, plan.folder)
    return result


def run_sweeps(plan: Plan, uri: TrackingUri | None, address: str | None, console: Console) -> dict[str, SweepResult]:
    """Run what is missing of every sweep. Returns them by name, without any that turn out to be impossible."""
    started, stop, sweeps = time.monotonic(), threading.Event(), plan.sweeps
    runs = [
        SweepRun(sweep, uri, address, _MemberConsole(stop), more_to_come=len(sweeps) - 1 - place)
        for place, sweep in enumerate(sweeps)
    ]
    ignored = set.intersection(*({axis for space in sweep.spaces for axis in space.ignored()} for sweep in sweeps))
    for line in (
        *describe_plan(plan),
        *([f"No method or feature in this spec uses {', '.join(sorted(ignored))}"] if ignored else []),
    ):
        console.say(line)
    with sharing_ray(), ThreadPoolExecutor(_MOST_AT_ONCE) as threads:
        try:
            results = _in_turn(runs, threads, console)
        except BaseException as error:
            stop.set()
            if not getattr(error, "__notes__", None):
                error.add_note(RESUME_NOTE)
            raise
    computed = sum(result.computed for result in results.values())
    console.say(describe_work(runs, computed, time.monotonic() - started))
    return {run.sweep.folder.name: results[run] for run in runs if run in results}


def _in_turn(runs: list[SweepRun], threads: ThreadPoolExecutor, console: Console) -> dict[SweepRun, SweepResult]:
    running: dict[Future[SweepResult], SweepRun] = {}
    results: dict[SweepRun, SweepResult] = {}
    waiting, total, ended, told = runs[::-1], _trials([run.sweep for run in runs]), 0, set[str]()
    with console.progress("Sweeping", "trials") as update:
        while waiting or running:
            if waiting and len(running) < _MOST_AT_ONCE and all(run.is_handed_out for run in running.values()):
                run = waiting.pop()
                running[threads.submit(contextvars.copy_context().run, run.run)] = run
            for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
                run, ended = running.pop(future), ended + 1
                for line in run.on_stored:
                    if "computed again" in line and line not in told:
                        told.add(line)
                        console.say(line)
                try:
                    results[run] = future.result()
                    outcome = _outcome(run.sweep, results[run])
                except CannotExistError as error:
                    outcome = f"left out. {error.reason}"
                console.say(f"[{ended}/{len(runs)}] {run.sweep.folder.name}: {outcome}")
            update(sum(run.trials_done for run in runs), total or None)
    return results


def _trials(sweeps: list[Sweep]) -> int:
    return sum((sweep.size or 0) * len(sweep.seeds) for sweep in sweeps)


def _outcome(sweep: Sweep, result: SweepResult) -> str:
    parts = [result.results.summary.headline() if len(result.results.ranking) else "no winner"]
    parts.append(f"{counted(result.computed, 'trial')} computed")
    if left_out := sweep.left_out.total():
        parts.append(f"{counted(left_out, 'configuration')} cannot exist here")
    return "; ".join(parts)
