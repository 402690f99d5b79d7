"""The one rule for whether a file that is made from trials is current."""

import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tracking.store.files import read_bytes, replacing


@dataclass(frozen=True)
class Derived:
    """A file is current if its stamp holds `digest`, of what it should be made from, and the file's own checksum."""

    path: Path
    digest: str
    predates_stamps: bool = False
    """Whether it is known to be current although an earlier release wrote it."""

    def read(self) -> bytes | None:
        """The content if it is current. It is checked after reading, so a sweep that replaces it cannot slip in."""
        with suppress(FileNotFoundError):
            content = read_bytes(self.path)
            if self.predates_stamps and not self._stamp.exists():
                return content
            if read_bytes(self._stamp) == self._stamp_of(content):
                return content
        return None

    def is_current(self) -> bool:
        """Whether `read` would give the content."""
        return self.read() is not None

    def write(self, content: bytes) -> None:
        """The stamp goes first: until the file follows, neither the old file nor the new one passes."""
        for path, written in ((self._stamp, self._stamp_of(content)), (self.path, content)):
            with replacing(path) as stream:
                stream.write(written)

    def remove(self) -> None:
        """Delete the file, and its stamp."""
        self.path.unlink(missing_ok=True)
        self._stamp.unlink(missing_ok=True)

    @property
    def _stamp(self) -> Path:
        return self.path.with_name(f".{self.path.name}.stamp")

    def _stamp_of(self, content: bytes) -> bytes:
        return f"{self.digest} {zlib.crc32(content):08x}\n".encode()
