"""Every path in a workspace."""

import re
import secrets
import shlex
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from facecore.errors import InputError, nearest_name
from tracking import DEFAULT_WORKSPACE
from tracking.store.files import locked, replacing

_NAME = re.compile(r"\w[\w .+=,@()-]{0,79}(?<![ .])")


def _composed(name: str) -> str:
    """macOS writes an accent as a mark of its own."""
    return unicodedata.normalize("NFC", name)


def safe_name(text: str) -> str:
    """A valid sweep name that resembles the text."""
    return re.sub(r"[^\w.+-]+", "-", _composed(text))[:60].strip(".+-") or "sweep"


@dataclass(frozen=True)
class SweepFolder:
    """The files of one sweep. docs/architecture.md says what each holds."""

    workspace: "Workspace"
    name: str

    @property
    def path(self) -> Path:
        return self.workspace.root / "sweeps" / self.name

    @property
    def manifest(self) -> Path:
        return self.path / "sweep.json"

    @property
    def plan(self) -> Path:
        return self.path / "plan.json"

    @property
    def search(self) -> Path:
        return self.path / "search.json"

    @property
    def summary(self) -> Path:
        return self.path / "summary.json"

    @property
    def batches(self) -> Path:
        return self.path / "trials"

    def batch_files(self) -> list[Path]:
        """The oldest first."""
        return sorted(self.batches.glob("*.npz"))

    @property
    def code(self) -> Path:
        return self.path / "code"

    @property
    def earlier(self) -> Path:
        return self.path / "earlier"

    @property
    def model(self) -> Path:
        return self.path / "model.npz"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def faceless_report(self) -> Path:
        return self.path / "report-without-faces.html"

    def lock(self, purpose: str) -> Path:
        return self.path / f".{purpose}.lock"

    def command(self, verb: str) -> str:
        """The command line that applies `verb` to this sweep."""
        return self.workspace.command(verb, self.name)


class Workspace:
    """The folder that holds sweeps, their data and MLflow's database."""

    def __init__(self, root: Path | str = DEFAULT_WORKSPACE) -> None:
        self._given = str(root)
        self.root = Path(root).expanduser().resolve()
        if self.root.is_file():
            raise InputError(f"The workspace {self.root} is a file. Give --dir a folder.")
        self.database = self.root / "mlflow.db"
        self.artifacts = self.root / "artifacts"
        self.features = self.root / "features"

    def command(self, *words: str) -> str:
        is_default = self.root == Path(DEFAULT_WORKSPACE).resolve()
        return shlex.join(["facesweep", *words, *([] if is_default else ["--dir", self._given])])

    def dataset(self, fingerprint: str) -> Path:
        return self.root / "datasets" / f"{fingerprint}.npz"

    def identity(self) -> str:
        """Tells this workspace's sweeps from others of the same name in a shared tracking store."""
        path = self.root / "workspace-id"
        with locked(self.root / ".workspace-id.lock"):
            if not path.exists():
                with replacing(path) as stream:
                    stream.write(secrets.token_hex(16).encode())
        return path.read_bytes().hex()

    def sweep(self, name: str) -> SweepFolder:
        if not _NAME.fullmatch(name := _composed(name)):
            raise InputError(
                f"name = {name!r} cannot be a sweep's folder. Use up to 80 letters, digits, spaces and . - _ + "
                f"starting with a letter or digit, such as {safe_name(name)!r}."
            )
        return SweepFolder(self, name)

    def names(self) -> list[str]:
        """The sweeps, in the order that they were last run."""
        manifests = sorted(self.root.glob("sweeps/*/sweep.json"), key=lambda path: path.stat().st_mtime_ns)
        return [_composed(path.parent.name) for path in manifests]

    def find(self, name: str | None = None) -> SweepFolder:
        """An existing sweep; without a name, the one that was run last."""
        names = self.names()
        if not names:
            raise InputError(f"There is no sweep in {self.root}. Start one with `facesweep run`, or check --dir.")
        if name is not None and _composed(name) not in names:
            raise InputError(f"There is no sweep called {name!r} in {self.root}. {nearest_name(name, names)}")
        return self.sweep(name or names[-1])
