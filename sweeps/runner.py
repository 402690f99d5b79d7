"""Running a sweep from start to end."""

import os
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from facecore.errors import InputError
from facecore.text import counted
from sweeps.console import Console, duration
from sweeps.execution.executor import Executor, Pace
from sweeps.execution.processes import sharing_processes
from sweeps.execution.resources import measure_needs
from sweeps.execution.scheduler import Scheduler
from sweeps.phases.changes import describe_stored, remember_ranking
from sweeps.phases.conclusion import conclude, load_libraries
from sweeps.phases.labels import record_labels
from sweeps.phases.preparation import Sweep, prepare
from sweeps.phases.sending import wait_until_sent
from sweeps.result import SweepResult
from sweeps.search.grid import nothing_possible
from sweeps.search.loop import SearchLoop, open_history
from sweeps.search.race import run_race
from sweeps.spec.request import Source, read_request
from tracking import DEFAULT_WORKSPACE
from tracking.analysis.labels import rows_of
from tracking.analysis.results import Results
from tracking.mlflow.background import BackgroundExport, sharing_follower
from tracking.mlflow.uri import TrackingUri
from tracking.store.code import save_code
from tracking.store.manifest import Plan
from tracking.store.trials import DONE, IMPOSSIBLE, MISSING
from tracking.store.workspace import Workspace
from tracking.store.writer import Writer, continue_from_stored, exclusively

if TYPE_CHECKING:
    from sweeps.comparison.result import ComparisonResult

RESUME_NOTE = "The finished trials are kept. Run the same command again to resume."


def run(
    spec: Source = None,
    overrides: Iterable[str] | str = (),
    *,
    data: Any = None,
    name: str | None = None,
    dir: Path | str = DEFAULT_WORKSPACE,
    workers: int | None = None,
    address: str | None = None,
    tracking_uri: str | None = None,
    tracking: bool = True,
    quiet: bool = False,
) -> "SweepResult | ComparisonResult":
    """Run a sweep, or what is missing of it. The options are those of `facesweep run`.

    `spec` is a TOML file, a dictionary of the same form, or the name of a preset or a stored sweep.
    None is the demo. In a dictionary, `method` and `features` may be your own class or function itself.
    `overrides` are such as "k=1,3,5". `data` is a path, a Dataset, a data frame or a pair (X, y).
    A list of those, or a list in `data.path`, `data.train` or `data.splits`, makes a comparison of several sweeps.
    """
    console, workspace = Console(quiet), Workspace(dir)
    overrides = [overrides] if isinstance(overrides, str) else list(overrides)
    overrides += [] if workers is None else [f"run.workers={workers}"]
    with sharing_processes() as start_worker:
        request = read_request(spec, overrides, workspace, None if address else start_worker)
        uri = TrackingUri.choose(tracking_uri, workspace) if tracking else None
        address = ray_address(address, request.spec.run.workers)
        with sharing_follower(uri):  # it starts on the core that reading the data leaves idle
            if not request.is_comparison(data):
                return SweepRun(prepare(request, data, name, workspace, console), uri, address, console).run()
            from sweeps.comparison.plan import plan_comparison
            from sweeps.comparison.runner import run_comparison

            plan = plan_comparison(request, data, name, workspace, console)
            return run_comparison(plan, request, uri, address, console)


def ray_address(address: str | None, workers: int | str | None) -> str | None:
    """The cluster to join, or None for this machine."""
    if address and workers == 0:
        raise InputError("--workers 0 forbids Ray, and --address asks for it. Remove one of them.")
    address = address or os.environ.get("RAY_ADDRESS") or None
    return None if address == "local" else address


def describe_work(runs: Sequence["SweepRun"], computed: int, seconds: float) -> str:
    """The closing line of a sweep or a comparison."""
    if not computed:
        return "Nothing was left to compute"
    actors = max(run.executor.most_actors for run in runs)
    without_ray = "without Ray" if any(run.executor.used_a_process for run in runs) else "in this process"
    where = f"on {counted(actors, 'Ray actor')}" if actors else without_ray
    return f"Computed {counted(computed, 'trial')} {where}; {duration(seconds)} in all"


class SweepRun:
    """One command's work on one sweep. In a comparison, `more_to_come` sweeps follow it, and watch its attributes."""

    def __init__(
        self, sweep: Sweep, uri: TrackingUri | None, address: str | None, console: Console, more_to_come: int = 0
    ) -> None:
        self.sweep, self._uri, self._console, self._more_to_come = sweep, uri, console, more_to_come
        self.trials_done = 0
        self.is_handed_out = False  # whether no task waits for a core any more
        self.on_stored: list[str] = []  # which stored trials are used, and why others are not
        workers = sweep.spec.run.workers
        needs = measure_needs(sweep.sweep_data, sweep.features(), is_local=address is None or workers == 0)
        sweep.check_disk(uri is not None and uri.is_inside(sweep.folder.workspace))
        self.executor = Executor(sweep.sweep_data, sweep.code, needs, sweep.spec.run, address, console.warn)

    def run(self) -> SweepResult:
        """Compute, conclude and log whatever is missing."""
        sweep, folder, console = self.sweep, self.sweep.folder, self._console
        self._started = time.monotonic()
        with ExitStack() as stack:
            stack.enter_context(exclusively(folder))
            stack.callback(self.executor.close)
            manifest = sweep.manifest()
            continue_from_stored(folder, manifest)
            self._history = open_history(folder, sweep.spec.search, sweep.spaces[0]) if sweep.is_search else None
            for line in sweep.describe():
                console.say(line)
            configs = self._history.planned() if self._history else sweep.configs
            plan = Plan(list(configs), list(map(sweep.sweep_data.model_size, configs)))
            remember_ranking(folder, manifest, plan)
            if not sweep.is_search:
                record_labels(folder, manifest, sweep.labels)
            for piece in sweep.code:
                save_code(folder, piece)
            writer = Writer(folder, manifest, plan, sweep.sweep_data.faces, sweep.versions)
            export = None
            if self._uri is not None:
                export = BackgroundExport(folder, self._uri, sweep.spec.tracking.faces)
                stack.callback(export.close)
            results = Results(folder, manifest, plan, writer.trials)
            try:
                writer.read_stored()  # while the logging process does the same
                computed = self._compute(writer, export)
                self.is_handed_out = True
                if (left_out := results.left_out()) and not len(results.listed):
                    raise nothing_possible(left_out)
                for rule, count in left_out.items():
                    console.say(f"Left out {counted(count, 'configuration')}: {rule}")
                manifest.wall_seconds += bool(computed) * (time.monotonic() - self._started)
                conclude(results, sweep.sweep_data, sweep.spec.run.report, console)
            except BaseException as error:
                manifest.state = "stopped"
                with suppress(OSError):
                    manifest.save(folder.manifest)
                error.add_note(RESUME_NOTE)
                raise
            manifest.state = "finished"
            manifest.save(folder.manifest)
            result = SweepResult(results, computed, wait_until_sent(export, results, console) if export else 0)
        console.say(describe_work([self], computed, time.monotonic() - self._started))
        return result

    def _compute(self, writer: Writer, export: BackgroundExport | None) -> int:
        sweep, trials, console = self.sweep, writer.trials, self._console
        stored = int(np.isin(trials.state, (DONE, IMPOSSIBLE)).sum())
        if writer.damaged:
            console.warn(
                f"{counted(len(writer.damaged), 'stored file')} had been damaged; those trials are computed again"
            )
        self.trials_done, self.on_stored = stored, list(describe_stored(trials, sweep.code))
        for line in self.on_stored:
            console.say(line)
        total = None if sweep.size is None else sweep.size * len(sweep.seeds)
        is_one_round = not (sweep.is_search or sweep.races)
        folds = sweep.sweep_data.protocol.n_folds
        with console.progress("Sweeping", "trials" if folds == 1 else "folds") as update:
            skipped = {0: 0}  # trials, by the number of pruned configurations

            def show(computed: int, further_folds: int) -> None:
                self.trials_done = stored + computed
                if computed and self.executor.computes_elsewhere and sweep.spec.run.report:
                    load_libraries()
                self.is_handed_out = is_one_round and not self.executor.backlog.has_tasks()
                if len(pruned := writer.plan.pruned) not in skipped:
                    skipped[len(pruned)] = int((trials.state[pruned] == MISSING).sum())
                needed = total and total - skipped[len(pruned)]
                update((stored + computed) * folds + further_folds, needed and needed * folds)

            scheduler = Scheduler(writer, self.executor, sweep.sweep_data, show)
            try:
                if sweep.races:
                    labels = sweep.labels.values() if sweep.is_compared else ()
                    groups = [rows_of(trials, label.planned) for label in labels if label.planned]
                    run_race(scheduler, console.say, groups)
                elif self._history is None:
                    scheduler.complete(np.arange(len(trials.configs)), pace=Pace(self._more_to_come))
                else:
                    loop = SearchLoop(sweep.spec.search, sweep.spaces[0], self._history, scheduler, sweep.folder.search)
                    writer.before_plan = loop.save
                    loop.run(console.say)
            finally:
                scheduler.close()
            if self._history is None or not self._history.unfinished:
                scheduler.forget_folds()
            if export is not None:
                export.computed()
        return scheduler.computed
