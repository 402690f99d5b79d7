"""`export` and `ui`."""

from argparse import Namespace
from contextlib import closing, suppress

from facecore.errors import InputError
from sweeps.console import Console
from sweeps.phases.sending import wait_until_sent
from sweeps.result import SweepResult, load
from tracking.mlflow.background import BackgroundExport, sharing_follower
from tracking.mlflow.ui import serve
from tracking.mlflow.uri import TrackingUri
from tracking.store.comparison import ComparisonFolder, comparison_names
from tracking.store.manifest import Manifest
from tracking.store.workspace import SweepFolder, Workspace
from tracking.store.writer import exclusively


def export(arguments: Namespace) -> int:
    """Bring a tracking store, or an Optuna storage, up to date with a sweep or a comparison."""
    console, workspace = Console(), Workspace(arguments.dir)
    folders = _named(workspace, arguments.name) if arguments.name else _latest(workspace)
    if arguments.optuna_storage:
        for folder in folders:
            _export_study(load(folder.name, arguments.dir), TrackingUri(arguments.optuna_storage), console)
        return 0
    uri = TrackingUri.choose(arguments.tracking_uri, workspace)
    with sharing_follower(uri):
        return 0 if all(_export_runs(folder, uri, arguments, console) for folder in folders) else 1


def _export_runs(folder: SweepFolder, uri: TrackingUri, arguments: Namespace, console: Console) -> bool:
    """Whether all of them arrived."""
    with exclusively(folder):
        faces_asked = arguments.faces or Manifest.open(folder.manifest).spec["tracking"]["faces"]
        with closing(BackgroundExport(folder, uri, faces_asked, computed=True)) as background:
            results = load(folder.name, arguments.dir).results  # while the logging process does the same
            if wait_until_sent(background, results, console, patient=True):
                return False
    console.say(f"{uri} has all {background.sent + 1:,} runs of {folder.name!r}.")
    return True


def ui(arguments: Namespace) -> int:
    """Serve MLflow's UI, and print a link to the current runs of a sweep or a comparison."""
    workspace = Workspace(arguments.dir)
    uri = TrackingUri.choose(arguments.tracking_uri, workspace)
    shown = _named(workspace, arguments.name) if arguments.name else _latest(workspace) if workspace.names() else []

    def announce(url: str) -> None:
        print(f"MLflow's UI: {url}  (Ctrl-C ends it)", flush=True)

    with suppress(KeyboardInterrupt):  # the usual way to end it
        return 1 if serve(workspace, uri, arguments.port, shown, announce) else 0
    return 0


def _named(workspace: Workspace, name: str) -> list[SweepFolder]:
    if (comparison := ComparisonFolder(workspace, name)).exists():
        return [workspace.sweep(member) for member in comparison.sweep_names()]
    return [workspace.find(name)]


def _latest(workspace: Workspace) -> list[SweepFolder]:
    """The sweep that was run last, with the others of its comparison."""
    latest = workspace.find()
    groups = (_named(workspace, name) for name in reversed(comparison_names(workspace)))
    return next((group for group in groups if latest in group), [latest])


def _export_study(result: SweepResult, storage: TrackingUri, console: Console) -> None:
    from sqlalchemy.exc import SQLAlchemyError

    try:
        study = result.save_study(storage.text)
    except (SQLAlchemyError, ImportError) as error:
        cause = storage.redact(str(error)).splitlines()[0]
        raise InputError(f"--optuna-storage {storage}: {cause}. Give a URI such as sqlite:///optuna.db.") from None
    console.say(
        f"The study {study.study_name!r} has {len(study.trials):,} trials. Open it with: optuna-dashboard {storage}"
    )
