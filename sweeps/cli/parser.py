"""The commands and their options."""

import argparse
from collections.abc import Sequence

from facecore.errors import nearest_name
from tracking import DEFAULT_WORKSPACE

_RUN_EXAMPLES = """examples:
  facesweep run                               the demo, on the bundled faces
  facesweep run auto --data ~/faces           find a good model for your own
  facesweep run baselines --data a.mat --data b.mat train=2,3,5
  facesweep run surface.toml k=1,3,5 m_pca=52:310:2
  facesweep run surface.toml search.sampler=tpe search.trials=200 --name tpe"""


def _at_least_zero(text: str) -> int:
    if not text.isdigit():
        raise argparse.ArgumentTypeError(f"{text!r} is not allowed; give a whole number, 0 or more")
    return int(text)


def _share(text: str) -> float:
    try:
        if 0 <= float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not allowed; give a number from 0 to 1")


def _build() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    parser = argparse.ArgumentParser(
        prog="facesweep", description="Hyperparameter sweeps for subspace face recognition."
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    parser.add_argument("--dir", default=DEFAULT_WORKSPACE, help=argparse.SUPPRESS)
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", dest="command")

    def command(name: str, module: str, summary: str, of_a_sweep: bool = False) -> argparse.ArgumentParser:
        subparser = subparsers.add_parser(
            name, help=summary, description=summary, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        subparser.set_defaults(handler=(module, name))
        if of_a_sweep:
            subparser.add_argument("name", nargs="?", metavar="NAME", help="the sweep (default: the latest)")
        subparser.add_argument(
            "--dir", default=argparse.SUPPRESS, help=f"the workspace (default: ./{DEFAULT_WORKSPACE})"
        )
        return subparser

    run = command("run", "running", "run or resume a sweep")
    run.epilog = _RUN_EXAMPLES
    run.add_argument(
        "words",
        nargs="*",
        metavar="SPEC|PRESET|NAME key=value",
        help="a TOML file; demo, auto or baselines; or a stored sweep. Then overrides",
    )
    run.add_argument(
        "--dry-run", action="store_true", help="print the counts, the disk use and the time, and run nothing"
    )
    results = command("results", "reading", "the ranked configurations, or their trials", of_a_sweep=True)
    results.add_argument("--top", type=_at_least_zero, metavar="N", help="only the first N rows (a table shows 20)")
    results.add_argument("--trials", action="store_true", help="a row for each trial")
    results.add_argument("--format", choices=["table", "csv", "json"], default="table")
    best = command("best", "reading", "the winner and its corrected accuracy", of_a_sweep=True)
    best.add_argument("--format", choices=["table", "json"], default="table")
    command("report", "reading", "write a sweep's report, as one offline HTML file", of_a_sweep=True)
    compare = command("compare", "comparing", "a paper's results table: each label's best setting, tested in pairs")
    compare.add_argument("words", nargs="*", metavar="NAME", help="a comparison, or sweeps (default: the latest)")
    compare.add_argument("--baseline", metavar="LABEL", help="what each label is tested against (default: the best)")
    compare.add_argument("--format", choices=["table", "csv", "json", "markdown", "latex"], default="table")
    ui = command("ui", "tracking", "open MLflow's UI on a sweep's current runs", of_a_sweep=True)
    ui.add_argument("--port", type=_at_least_zero, default=5000, help="(default: 5000)")
    export = command("export", "tracking", "log whatever is missing from MLflow", of_a_sweep=True)
    export.add_argument("--faces", action="store_true", help="also send face pictures and the model to another store")
    export.add_argument("--optuna-storage", metavar="URL", help="instead, write the search for optuna-dashboard")
    listing = command("list", "housekeeping", "each sweep, with its state, best figure and disk use")
    listing.add_argument("--format", choices=["table", "csv", "json"], default="table")
    delete = command("delete", "housekeeping", "remove sweeps, their MLflow runs, and the images that only they use")
    delete.add_argument("words", nargs="+", metavar="NAME", help="sweeps or comparisons")
    study = command("study", "running", "the whole classic study, with tables and figures")
    study.add_argument("words", nargs="*", metavar="key=value", help="overrides of [data] and split_seed")
    inspect = command("inspect", "data", "what was read from a data set, and how")
    inspect.add_argument("words", nargs="*", metavar="PATH data.key=value", help="(default: the bundled faces)")
    predict = command("predict", "data", "name the people in new images")
    predict.add_argument(
        "words", nargs="+", metavar="NAME|MODEL IMAGE", help="a sweep or a model file, then image files or folders"
    )
    predict.add_argument(
        "--threshold",
        type=_share,
        help='say "unknown" below this confidence (default: 0.95 if calibrated); 0 names everyone',
    )
    predict.add_argument("--format", choices=["table", "csv", "json"], default="table")
    fit = command("fit", "models", "refit a configuration, on the sweep's data or on new data, as a model file")
    fit.add_argument("words", nargs="*", metavar="NAME key=value", help="the sweep; new values of axes or of data.*")
    fit.add_argument("--data", metavar="PATH", help="everyone that the model should know (default: the sweep's data)")
    fit.add_argument("--out", required=True, metavar="MODEL", help="the file to write, such as model.npz")
    scores = command("scores", "models", "every genuine and impostor score of a configuration", of_a_sweep=True)
    scores.add_argument("--out", metavar="CSV", help="the file to write (default: standard output)")
    for subparser in (fit, scores):
        subparser.add_argument("--use", default="best", metavar="best|simplest|RANK", help="(default: best)")
    for subparser in (run, study):
        subparser.add_argument(
            "--data", metavar="PATH", action="append", help="a file or folder of faces (default: the bundled ones)"
        )
        subparser.add_argument("--name", help="the name to store the results under")
        subparser.add_argument("--workers", type=_at_least_zero, metavar="N", help="N Ray actors; 0 runs without Ray")
        subparser.add_argument(
            "--address", metavar="ADDR", help="a Ray cluster (default: RAY_ADDRESS, or this machine)"
        )
        subparser.add_argument("--no-tracking", action="store_true", help="log nothing to MLflow")
    for subparser in (run, study, inspect, fit):
        subparser.add_argument("--size", metavar="HxW", help="resize the images, such as 56x46")
    for subparser in (run, study, export, ui):
        subparser.add_argument(
            "--tracking-uri", metavar="URI", help="(default: MLFLOW_TRACKING_URI, or the workspace's)"
        )
    return parser, subparsers.choices


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    """Exits with a message if they are wrong, or ask only for help or the version."""
    parser, commands = _build()
    arguments, rest = parser.parse_known_args(argv)
    if arguments.version:
        from importlib.metadata import version

        print(f"facesweep {version('facesweep')}")
        parser.exit()
    if arguments.command is None:
        parser.print_help()
        parser.exit(2)
    subparser = commands[arguments.command]
    # Words may stand on both sides of the options, which argparse allows only without subcommands.
    for word in rest:
        if word.startswith("-"):
            options = [option for action in subparser._actions for option in action.option_strings]
            subparser.error(
                f"{word.partition('=')[0]} is not an option. {nearest_name(word.partition('=')[0], options)}"
            )
        if hasattr(arguments, "words"):
            arguments.words.append(word)
        elif getattr(arguments, "name", "") is None:
            arguments.name = word
        else:
            subparser.error(f"unexpected {word!r}")
    return arguments
