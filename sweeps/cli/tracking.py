"""`export` and `ui`."""

from argparse import Namespace
from contextlib import closing, suppress

from facecore.errors import InputError
from sweeps.console import Console
from sweeps.phases.sending import wait_until_sent
from sweeps.result import SweepResult, load
from tracking.mlflow.background import BackgroundExport
from tracking.mlflow.ui import serve
from tracking.mlflow.uri import TrackingUri
from tracking.store.workspace import Workspace
from tracking.store.writer import exclusively


def export(arguments: Namespace) -> int:
    console, folder = Console(), Workspace(arguments.dir).find(arguments.name)
    if arguments.optuna_storage:
        return _export_study(load(folder.name, arguments.dir), TrackingUri(arguments.optuna_storage), console)
    uri = TrackingUri.choose(arguments.tracking_uri, folder.workspace)
    with exclusively(folder):
        results = load(folder.name, arguments.dir).results
        faces_asked = arguments.faces or results.manifest.spec["tracking"]["faces"]
        with closing(BackgroundExport(folder, uri, faces_asked, computed=True)) as background:
            if wait_until_sent(background, results, console, patient=True):
                return 1
    console.say(f"{uri} has all {background.sent + 1:,} runs of {folder.name!r}.")
    return 0


def ui(arguments: Namespace) -> int:
    workspace = Workspace(arguments.dir)
    uri = TrackingUri.choose(arguments.tracking_uri, workspace)
    with suppress(KeyboardInterrupt):  # the usual way to end it
        status = serve(
            workspace, uri, arguments.port, lambda url: print(f"MLflow's UI: {url}  (Ctrl-C ends it)", flush=True)
        )
        return 1 if status else 0
    return 0


def _export_study(result: SweepResult, storage: TrackingUri, console: Console) -> int:
    from sqlalchemy.exc import SQLAlchemyError

    try:
        study = result.save_study(storage.text)
    except (SQLAlchemyError, ImportError) as error:
        cause = storage.redact(str(error)).splitlines()[0]
        raise InputError(f"--optuna-storage {storage}: {cause}. Give such as sqlite:///optuna.db.") from None
    console.say(f"Wrote {len(study.trials):,} trials. Open them with: optuna-dashboard {storage}")
    return 0
