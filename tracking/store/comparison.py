"""A comparison's folder: which sweeps belong to it, and its page."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from tracking.store.files import read_json, write_json
from tracking.store.workspace import Workspace


@dataclass(frozen=True)
class Member:
    """One combination of a data set and a split."""

    sweep: str
    data: str
    train: float | str  # a count or a share of each person's images, or the split in words
    reason: str = ""  # why the sweep cannot exist


@dataclass
class Record:
    """What comparison.json holds."""

    members: list[Member]  # of the latest spec
    earlier: list[str]  # the sweeps that only earlier specs asked for
    spec: dict[str, Any]  # the latest, with its lists


@dataclass(frozen=True)
class ComparisonFolder:
    """The files of one comparison. Its sweeps are stored as any others are."""

    workspace: Workspace
    name: str

    @property
    def path(self) -> Path:
        """The folder."""
        return self.workspace.comparisons / self.name

    @property
    def page(self) -> Path:
        """Its figures and tables lie beside it."""
        return self.path / "comparison.html"

    def exists(self) -> bool:
        """Whether a comparison has been run under this name."""
        return self.name in comparison_names(self.workspace)

    def record(self) -> Record:
        """Raises DamagedError."""
        stored = read_json(self.path / "comparison.json")
        return Record([Member(**member) for member in stored["members"]], stored["earlier"], stored["spec"])

    def save(self, record: Record) -> None:
        """Write comparison.json."""
        write_json(self.path / "comparison.json", asdict(record))

    def sweep_names(self) -> list[str]:
        """The stored sweeps that it has ever run."""
        record, stored = self.record(), set(self.workspace.names())
        return [name for name in (*(member.sweep for member in record.members), *record.earlier) if name in stored]


def comparison_names(workspace: Workspace) -> list[str]:
    """The comparisons, in the order that they were last run."""
    records = sorted(workspace.comparisons.glob("*/comparison.json"), key=lambda path: path.stat().st_mtime_ns)
    return [path.parent.name for path in records]
