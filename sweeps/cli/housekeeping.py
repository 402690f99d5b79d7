"""`list` and `delete`."""

from argparse import Namespace

from facecore.text import counted
from sweeps.cli.output import print_table
from sweeps.console import Console
from tracking.store.workspace import Workspace


def list(arguments: Namespace) -> int:
    """Show each sweep of the workspace."""
    from tracking.housekeeping.listing import list_sweeps

    workspace = Workspace(arguments.dir)
    table = list_sweeps(workspace)
    if arguments.format == "table":
        if not table["name"]:
            Console().say(f"There is no sweep in {workspace.root}.")
            return 0
        figures = zip(table.pop("objective"), table["best"], strict=True)
        table["best"] = [None if best is None else f"{best:.1%} corrected {name}" for name, best in figures]
        table["disk"] = [f"{size / 1e6:,.1f} MB" for size in table.pop("disk_bytes")]
        if any(comparisons := table.pop("comparison")):
            table["comparison"] = comparisons
    print_table(table, arguments.format)
    return 0


def delete(arguments: Namespace) -> int:
    """Delete sweeps or comparisons, and say what remains of them elsewhere."""
    from tracking.housekeeping.deletion import delete_sweeps

    deleted = delete_sweeps(Workspace(arguments.dir), arguments.words)
    print(
        f"Deleted {', '.join(deleted.sweeps or arguments.words)}, with {counted(deleted.runs, 'MLflow run')} and "
        f"{counted(deleted.datasets, 'data set')} that no other sweep used."
    )
    for sentence in deleted.remains:
        print(sentence)
    return 0
