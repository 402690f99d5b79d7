"""Waiting for a sweep's runs to reach MLflow."""

from sweeps.console import Console
from tracking.analysis.results import Results
from tracking.mlflow.background import BackgroundExport
from tracking.mlflow.children import Children


def wait_until_sent(export: BackgroundExport, results: Results, console: Console, patient: bool = False) -> int:
    """Returns how many runs may be unsent, the parent among them."""
    total = Children(results).count()
    with console.progress("Logging", "runs") as update:
        cause = export.finish(total, lambda sent: update(sent, total), patient)
    if cause is None:
        return 0
    unsent = max(total - export.sent, 0) + 1
    console.warn(
        f"{unsent:,} of {total + 1:,} runs are still unsent to {export.uri}: {cause.rstrip('.')}.\nThe results are "
        f"safe. Send the rest with: {results.folder.command('export')} --tracking-uri {export.uri}"
    )
    return unsent
