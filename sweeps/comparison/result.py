"""Running and reading comparisons from Python."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from facecore.errors import InputError, nearest_name
from sweeps.comparison.formats import FORMATS, overview
from sweeps.comparison.table import ResultsTable
from sweeps.console import Console
from sweeps.result import SweepResult, load
from tracking import DEFAULT_WORKSPACE
from tracking.store.comparison import ComparisonFolder, Member, comparison_names
from tracking.store.workspace import Workspace, safe_name

if TYPE_CHECKING:
    import pandas as pd


class ComparisonResult:
    """What `sweeps.run` returns for a spec with lists. `sweeps` has each sweep's own result, by name."""

    def __init__(
        self,
        folder: ComparisonFolder,
        members: Iterable[Member | str],
        sweeps: Mapping[str, SweepResult],
        baseline: str | None = None,
    ) -> None:
        self.folder, self.name, self.sweeps = folder, folder.name, dict(sweeps)
        parts = [
            (None, sweeps[member].results)
            if isinstance(member, str)
            else (member, sweeps[member.sweep].results if member.sweep in sweeps else None)
            for member in members
        ]
        self.results = ResultsTable(folder.name, parts, baseline)

    def __repr__(self) -> str:
        return f"<ComparisonResult {self.name!r}>\n{overview(self.results)}"

    @property
    def computed(self) -> int:
        """How many trials this call ran."""
        return sum(sweep.computed for sweep in self.sweeps.values())

    @property
    def failed(self) -> int:
        """How many trials raised an error."""
        return sum(sweep.failed for sweep in self.sweeps.values())

    @property
    def unsent(self) -> int:
        """How many runs MLflow may still lack."""
        return sum(sweep.unsent for sweep in self.sweeps.values())

    @cached_property
    def table(self) -> "pd.DataFrame":
        """A row for each data set, training size and label."""
        import pandas as pd

        name = self.results.objective.name
        numbers = [f"corrected_{name}", "low", "high", name, f"{name}_std", "p_value"]
        return pd.DataFrame(self.results.tidy()).astype(dict.fromkeys(numbers, float))

    def text(self, format: str = "table") -> str:
        """The table as "table", "csv", "json", "markdown" or "latex"."""
        if format not in FORMATS:
            raise InputError(f"format = {format!r} is not known. {nearest_name(format, FORMATS)}")
        return FORMATS[format](self.results)

    def write_page(self) -> Path:
        """Write the page with its figures and tables, unless they are current, and return its path."""
        from sweeps.comparison.page import write_page

        return write_page(self.results, self.folder)


def open_comparison(names: Iterable[str], workspace: Workspace, baseline: str | None = None) -> ComparisonResult:
    """Comparisons and sweeps by name; without any, the latest sweep, or the comparison that it belongs to."""
    comparisons, stored = comparison_names(workspace), workspace.names()
    if not (names := list(dict.fromkeys(names))):
        latest = workspace.find().name
        owners = [name for name in comparisons if latest in ComparisonFolder(workspace, name).sweep_names()]
        names = owners[-1:] or [latest]
    members: dict[str, Member | str] = {}
    for name in names:
        folder = ComparisonFolder(workspace, name)
        if name in comparisons and not _is_superseded(folder):
            members |= {member.sweep: member for member in folder.record().members}
        elif name in stored or not comparisons:
            members.setdefault(found := workspace.find(name).name, found)
        else:
            advice = nearest_name(name, [*comparisons, *stored])
            raise InputError(f"There is no comparison or sweep called {name!r} in {workspace.root}. {advice}")
    wanted = [name for name, member in members.items() if isinstance(member, str) or not member.reason]
    sweeps = {name: load(name, workspace.root) for name in wanted if name in stored}
    for name, sweep in sweeps.items():
        if sweep.results.manifest.state != "finished" and len(sweep.results.listed):
            Console().warn(f"The sweep {name!r} has not finished: these are its results so far.")
    title = names[0] if len(names) == 1 else "+".join(map(safe_name, names))[:200]
    return ComparisonResult(ComparisonFolder(workspace, title), members.values(), sweeps, baseline)


def _is_superseded(folder: ComparisonFolder) -> bool:
    """Whether a single sweep has been run under its name since."""
    order = folder.workspace.names()
    return folder.name in order and all(order.index(name) < order.index(folder.name) for name in folder.sweep_names())


def compare(
    names: Iterable[str] | str = (),
    *,
    baseline: str | None = None,
    format: str | None = None,
    dir: Path | str = DEFAULT_WORKSPACE,
) -> Any:
    """The results table of a comparison, or of any sweeps, as `facesweep compare` gives it.

    It is a data frame with a row for each data set, training size and label; or with a `format`, that text.
    Each label is tested against `baseline`, by default the best.
    """
    found = open_comparison([names] if isinstance(names, str) else names, Workspace(dir), baseline)
    return found.table if format is None else found.text(format)
