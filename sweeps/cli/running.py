"""`run` and `study`."""

import os
from argparse import Namespace
from collections import Counter
from typing import Any

from facecore.errors import InputError
from facecore.text import counted
from sweeps import runner
from sweeps.cli.output import for_the_eye, print_table, print_winner
from sweeps.console import Console
from sweeps.phases.preparation import prepare
from sweeps.spec.request import read_request
from tracking.analysis.results import Results
from tracking.analysis.tables import configurations_table
from tracking.store.trials import FAILED
from tracking.store.workspace import Workspace
from tracking.text import describe

_SHOWN = 5


def source_and_overrides(arguments: Namespace) -> tuple[str | None, list[str]]:
    sources = [word for word in arguments.words if "=" not in word or os.path.exists(word)]  # noqa: PTH110
    if len(sources) > 1:
        raise InputError(f"{sources[1]!r} is not an override. Write key=value without spaces, such as k=1,3,5.")
    overrides = [word for word in arguments.words if word not in sources]
    return next(iter(sources), None), overrides + ([f"data.size={arguments.size}"] if arguments.size else [])


def _options(arguments: Namespace) -> dict[str, Any]:
    named = ("data", "name", "dir", "workers", "address", "tracking_uri")
    return {name: getattr(arguments, name) for name in named} | {"tracking": not arguments.no_tracking}


def run(arguments: Namespace) -> int:
    source, overrides = source_and_overrides(arguments)
    console = Console()
    if arguments.dry_run:
        sweep = prepare(
            read_request(source, overrides), arguments.data, arguments.name, Workspace(arguments.dir), console
        )
        store, mlflow = sweep.disk_bytes(not arguments.no_tracking)
        print(*sweep.describe(), sep="\n")
        if sweep.size is not None:
            print(f"Expected disk use: about {store / 1e6:,.0f} MB of results and {mlflow / 1e6:,.0f} MB for MLflow")
        return 0
    result = runner.run(source, overrides, **_options(arguments))
    results, folder = result.results, result.results.folder
    if len(results.ranking):
        print()
        print_winner(results)
        print()
        print_table(for_the_eye(configurations_table(results, results.ranking[:_SHOWN]), results), "table")
        if results.second_objective:
            print(f"\nPareto front of accuracy and {results.second_objective}:")
            print_table(for_the_eye(configurations_table(results, results.pareto), results), "table")
        print(flush=True)
        console.say(f"All results:  {folder.command('results')}")
        if folder.report.exists():
            console.say(f"Report:       {folder.report}")
        if not arguments.no_tracking and not arguments.tracking_uri and folder.workspace.database.exists():
            console.say(f"MLflow's UI:  {folder.workspace.command('ui')}")
    if result.failed:
        _explain_failures(results, console)
    return 1 if result.failed else 0


def study(arguments: Namespace) -> int:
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
