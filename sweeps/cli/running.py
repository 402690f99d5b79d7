"""`run` and `study`."""

import os
import time
from argparse import Namespace
from collections import Counter
from typing import TYPE_CHECKING, Any

from facecore.errors import InputError
from facecore.text import counted
from sweeps import runner
from sweeps.cli.output import for_the_eye, print_table, print_winner
from sweeps.console import Console
from sweeps.phases.preparation import prepare
from sweeps.result import SweepResult
from sweeps.spec.presets import PRESETS
from sweeps.spec.request import Request, read_request
from tracking.analysis.results import Results
from tracking.analysis.tables import configurations_table
from tracking.mlflow.uri import TrackingUri
from tracking.store.comparison import ComparisonFolder
from tracking.store.labels import labels_file
from tracking.store.trials import FAILED
from tracking.store.workspace import Workspace
from tracking.text import describe

if TYPE_CHECKING:
    from sweeps.comparison.result import ComparisonResult

_SHOWN = 5


def source_and_overrides(arguments: Namespace) -> tuple[str | None, list[str]]:
    """The spec's file or preset, and the overrides. A preset beside a file adds its spaces to the file's."""
    sources = [word for word in arguments.words if "=" not in word or os.path.exists(word)]  # noqa: PTH110
    overrides = [word for word in arguments.words if word not in sources]
    if len(sources) == 2 and len(presets := [word for word in sources if word in PRESETS]) == 1:
        sources.remove(presets[0])
        overrides.append(f"preset={presets[0]}")
    if len(sources) > 1:
        raise InputError(f"{sources[1]!r} is not an override. Write key=value without spaces, such as k=1,3,5.")
    return next(iter(sources), None), overrides + ([f"data.size={arguments.size}"] if arguments.size else [])


def _options(arguments: Namespace) -> dict[str, Any]:
    named = {name: getattr(arguments, name) for name in ("name", "dir", "workers", "address", "tracking_uri")}
    return named | {"data": _data(arguments), "tracking": not arguments.no_tracking}


def _data(arguments: Namespace) -> Any:
    """A repeated --data is a list."""
    return arguments.data[0] if len(arguments.data or ()) == 1 else arguments.data


def run(arguments: Namespace) -> int:
    """Run a sweep or a comparison, and print its results."""
    source, overrides = source_and_overrides(arguments)
    console = Console()
    if arguments.dry_run:
        workers = [] if arguments.workers is None else [f"run.workers={arguments.workers}"]
        return _dry_run(read_request(source, overrides + workers, Workspace(arguments.dir)), arguments, console)
    result = runner.run(source, overrides, **_options(arguments))
    if not isinstance(result, SweepResult):
        return _show_comparison(result, arguments, console)
    results, folder = result.results, result.results.folder
    if len(results.ranking):
        print()
        print_winner(results)
        print()
        print_table(for_the_eye(configurations_table(results, results.ranking[:_SHOWN]), results), "table")
        if results.second_objective:
            print(f"\nPareto front of {results.objective.name} and {results.second_objective}:")
            print_table(for_the_eye(configurations_table(results, results.pareto), results), "table")
        print(flush=True)
        if labels_file(folder).exists() or "baselines" in arguments.words or "preset=baselines" in overrides:
            from sweeps.comparison.result import ComparisonResult

            table = ComparisonResult(
                ComparisonFolder(folder.workspace, folder.name), [folder.name], {folder.name: result}
            )
            print(table.text(), flush=True)
            console.say(f"For a paper:  {folder.command('compare')} --format latex")
        console.say(f"All results:  {folder.command('results')}")
        if folder.report.exists():
            console.say(f"Report:       {folder.report}")
        if not arguments.no_tracking and not arguments.tracking_uri and folder.workspace.database.exists():
            console.say(f"MLflow's UI:  {folder.workspace.command('ui')}")
    if result.failed:
        _explain_failures(results, console)
    return 1 if result.failed else 0


def _dry_run(request: Request, arguments: Namespace, console: Console) -> int:
    from sweeps.phases.estimate import describe_time

    data, workspace, started = _data(arguments), Workspace(arguments.dir), time.monotonic()
    if request.is_comparison(data):
        from sweeps.comparison.plan import plan_comparison
        from sweeps.comparison.runner import describe_plan

        plan = plan_comparison(request, data, arguments.name, workspace, console)
        print(*describe_plan(plan), sep="\n")
        sweeps = plan.sweeps
    else:
        sweeps = [prepare(request, data, arguments.name, workspace, console)]
    for sweep in sweeps:
        print(*sweep.describe(), sep="\n")
    if sweeps[0].size is not None:
        store, mlflow = map(sum, zip(*(sweep.disk_bytes(not arguments.no_tracking) for sweep in sweeps), strict=True))
        print(f"Expected disk use: about {store / 1e6:,.1f} MB of results and {mlflow / 1e6:,.1f} MB for MLflow")
    uri = None if arguments.no_tracking else TrackingUri.choose(arguments.tracking_uri, workspace)
    print(describe_time(sweeps, uri, time.monotonic() - started))
    return 0


def _show_comparison(result: "ComparisonResult", arguments: Namespace, console: Console) -> int:
    from sweeps.comparison.formats import overview

    workspace = result.folder.workspace
    print(f"\n{overview(result.results)}", flush=True)
    console.say(f"For a paper:  {result.folder.path / 'table.tex'}, .md and .csv")
    console.say(f"Settings, tests and a page of figures: {workspace.command('compare', result.name)}")
    if not arguments.no_tracking and not arguments.tracking_uri and workspace.database.exists():
        console.say(f"MLflow's UI:  {workspace.command('ui')}")
    for sweep in result.sweeps.values():
        if sweep.failed:
            _explain_failures(sweep.results, console)
    return 1 if result.failed else 0


def study(arguments: Namespace) -> int:
    """Run the study, and print the path of its page."""
    from sweeps.comparison.study import run_study

    source, overrides = source_and_overrides(arguments)
    if source is not None:
        raise InputError(f"The study takes no spec. Give data as --data {source}.")
    print(run_study(overrides, **_options(arguments)))
    return 0


def _explain_failures(results: Results, console: Console) -> None:
    trials = results.trials
    failed = {cell: problem for cell, problem in trials.problems.items() if trials.state[cell] == FAILED}
    examples = {problem.cause: trials.configs[row] for (row, _), problem in failed.items()}
    for cause, count in Counter(problem.cause for problem in failed.values()).most_common(_SHOWN):
        console.warn(f"{counted(count, 'trial')} failed, such as {describe(examples[cause].params())}: {cause}")
    console.warn(
        f"Running again retries them. They are listed by: {results.folder.command('results')} --trials --format csv"
    )
