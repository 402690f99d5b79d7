"""Tracking URIs."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote

from facecore.errors import InputError
from tracking.store.workspace import Workspace

_DATABASES = ("sqlite", "postgresql", "mysql", "mssql")
_SCHEME = re.compile(r"databricks(-uc)?$|[A-Za-z][\w+.-]*(?=:(?!\d+(/|$)))")
_SECRETS = (re.compile(r"^[^/]*//[^/:]*:(.+)@"), re.compile(r"(?i)[?&;](?:\w*password|pwd|token|secret)=([^&;]+)"))


@dataclass(frozen=True)
class TrackingUri:
    """As a string, it never shows a password."""

    text: str = field(repr=False)

    @classmethod
    def of(cls, workspace: Workspace) -> "TrackingUri":
        """The workspace's own database."""
        return cls(_sqlite_uri(workspace.database))

    @classmethod
    def choose(cls, given: str | None, workspace: Workspace) -> "TrackingUri":
        """The given URI, else MLFLOW_TRACKING_URI, else the workspace's own database."""
        uri = cls(given or os.environ.get("MLFLOW_TRACKING_URI") or _sqlite_uri(workspace.database))
        is_folder = uri.scheme in ("", "file")
        if is_folder and os.environ.get("MLFLOW_ALLOW_FILE_STORE", "").lower() in ("true", "1"):
            return uri
        if is_folder or (uri.scheme == "sqlite" and not re.match("sqlite[^:]*:///.", uri.text)):
            raise InputError(
                f"The tracking URI {uri} is not a database or a server, and MLflow no longer keeps runs in folders. "
                "Give a URI such as sqlite:///path/mlflow.db or http://host:5000."
            )
        return uri if uri.sqlite_path is None else cls(_sqlite_uri(uri.sqlite_path))

    @property
    def scheme(self) -> str:
        """Without the driver; empty for a bare path, or for host:port."""
        found = _SCHEME.match(self.text)
        return found[0].partition("+")[0].lower() if found else ""

    @property
    def is_database(self) -> bool:
        """Whether it names a SQL database, rather than a server or a plug-in's store."""
        return self.scheme in _DATABASES

    @property
    def sqlite_path(self) -> Path | None:
        """The file, if it is a SQLite database."""
        if self.scheme != "sqlite":
            return None
        return Path(unquote(self.text.partition(":///")[2].partition("?")[0])).expanduser().resolve()

    def is_inside(self, workspace: Workspace) -> bool:
        """Whether it is a database file in the workspace."""
        return self.sqlite_path is not None and self.sqlite_path.is_relative_to(workspace.root)

    def redact(self, message: str) -> str:
        """The message without this URI's password."""
        for secret in (found for pattern in _SECRETS for found in pattern.findall(self.text)):
            # Libraries split a password with a raw @ in it, and quote the pieces in their errors.
            for form in sorted({secret, unquote(secret), quote(secret, safe=""), *secret.split("@")}, key=len)[::-1]:
                message = message.replace(form, "***") if form else message
        return message

    def __str__(self) -> str:
        shown = self.text
        for pattern in _SECRETS:
            shown = pattern.sub(
                lambda found: (
                    found[0][: found.start(1) - found.start()] + "***" + found[0][found.end(1) - found.start() :]
                ),
                shown,
            )
        return shown


def _sqlite_uri(path: Path) -> str:
    return "sqlite:///" + path.as_posix().replace("%", "%25").replace("?", "%3F")
