"""`compare`."""

from argparse import Namespace

from sweeps.comparison.result import open_comparison
from sweeps.console import Console
from tracking.store.workspace import Workspace


def compare(arguments: Namespace) -> int:
    """Print the results table, and bring its page up to date."""
    found, console = open_comparison(arguments.words, Workspace(arguments.dir), arguments.baseline), Console()
    print(found.text(arguments.format), end="", flush=True)
    columns = [column for column in found.results.columns if column.scores]
    if len(columns) > 1 and len(arguments.words) > 1:
        console.say("These sweeps differ in their data, split or seeds. Only labels of one column are tested in pairs.")
    try:
        console.say(f"Page: {found.write_page()}")
    except PermissionError as error:
        console.warn(f"The page was not written, as {error.filename} is read-only.")
    return 0
