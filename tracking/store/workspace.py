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
from tracking.store.privacy import ignore_in_git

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
        """The folder."""
        return self.workspace.root / "sweeps" / self.name

    @property
    def manifest(self) -> Path:
        """sweep.json: the data, the split and the latest spec."""
        return self.path / "sweep.json"

    @property
    def plan(self) -> Path:
        """The configurations of the latest spec."""
        return self.path / "plan.json"

    @property
    def search(self) -> Path:
        """What a search has asked."""
        return self.path / "search.json"

    @property
    def summary(self) -> Path:
        """The winner and its figures."""
        return self.path / "summary.json"

    @property
    def batches(self) -> Path:
        """The folder of the trials."""
        return self.path / "trials"

    def batch_files(self) -> list[Path]:
        """The oldest first."""
        return sorted(self.batches.glob("*.npz"))

    @property
    def code(self) -> Path:
        """The folder of the copies of the user's code."""
        return self.path / "code"

    @property
    def earlier(self) -> Path:
        """The folder of the rankings of earlier specs."""
        return self.path / "earlier"

    @property
    def model(self) -> Path:
        """The winner's model."""
        return self.path / "model.npz"

    @property
    def report(self) -> Path:
        """The report."""
        return self.path / "report.html"

    @property
    def faceless_report(self) -> Path:
        """The report for stores outside the workspace."""
        return self.path / "report-without-faces.html"

    @property
    def command_line(self) -> Path:
        """The command that last ran the sweep."""
        return self.path / "command.txt"

    def outside_stores(self) -> list[str]:
        """The tracking stores that it was logged to besides the workspace's own, without their passwords."""
        path = self.path / "stores.txt"
        return path.read_text(encoding="utf-8").splitlines() if path.exists() else []

    def note_store(self, uri: str) -> None:
        """Add one to `outside_stores`."""
        if uri not in (known := self.outside_stores()):
            with replacing(self.path / "stores.txt") as stream:
                stream.write("\n".join([*known, uri, ""]).encode())

    def lock(self, purpose: str) -> Path:
        """The file that one process at a time locks for this purpose."""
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
        self.comparisons = self.root / "comparisons"
        self.datasets_lock = self.root / ".datasets.lock"  # held while a sweep takes up a data set, or gives one up

    def command(self, *words: str) -> str:
        """The command line of these words in this workspace."""
        is_default = self.root == Path(DEFAULT_WORKSPACE).resolve()
        return shlex.join(["facesweep", *words, *([] if is_default else ["--dir", self._given])])

    def dataset(self, fingerprint: str) -> Path:
        """The copy of a data set."""
        return self.root / "datasets" / f"{fingerprint}.npz"

    def feature_files(self, fingerprint: str) -> list[Path]:
        """The stored features of a data set."""
        return list(self.features.glob(f"{fingerprint}-*.npz"))

    def contact_sheet(self, data_name: str) -> Path:
        """The picture that `inspect` makes of a data set."""
        return self.root / "inspect" / f"{safe_name(data_name)}.png"

    def study(self, name: str) -> Path:
        """The folder of a study's page and figures."""
        return self.root / "studies" / name

    def identity(self) -> str:
        """Tells this workspace's sweeps from others of the same name in a shared tracking store."""
        path = self.root / "workspace-id"
        with locked(self.root / ".workspace-id.lock"):
            ignore_in_git(self.root)
            if not path.exists():
                with replacing(path) as stream:
                    stream.write(secrets.token_hex(16).encode())
        return path.read_bytes().hex()

    def sweep(self, name: str) -> SweepFolder:
        """The folder of this name, whether or not it exists."""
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
            if _NAME.fullmatch(name) and (self.comparisons / _composed(name)).is_dir():
                raise InputError(
                    f"{name!r} is a comparison. See its table with `{self.command('compare', name)}`, "
                    f"or name one of the sweeps that `{self.command('list')}` shows."
                )
            raise InputError(f"There is no sweep called {name!r} in {self.root}. {nearest_name(name, names)}")
        return self.sweep(name or names[-1])
