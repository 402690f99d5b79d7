"""The parent run's description, which the user may write in too."""

import re
import zlib
from collections.abc import Mapping

from tracking.mlflow.record import NOTE_TAG

_OURS_TAG = "facesweep.note"  # a checksum of each paragraph that we wrote
_OF_FIRST_RELEASE = re.compile(r"\*\*Corrected accuracy .*\*\*|Winner of [\d,]+: .* is flattered by the choice\.")


def note_tags(paragraphs: list[str], present: Mapping[str, str]) -> dict[str, str]:
    """The tags that put these paragraphs in place of our earlier ones. The user's paragraphs and deletions stay."""
    checksums = present.get(_OURS_TAG)

    def is_ours(paragraph: str) -> bool:
        if checksums is None:
            return _OF_FIRST_RELEASE.fullmatch(paragraph) is not None
        return _checksum(paragraph) in checksums.split()

    before = present[NOTE_TAG].split("\n\n") if NOTE_TAG in present else []
    first = next((place for place, paragraph in enumerate(before) if is_ours(paragraph)), None)
    if first is None and (before or checksums):
        return {}
    theirs = [paragraph for paragraph in before if not is_ours(paragraph)]
    text = "\n\n".join([*theirs[: first or 0], *paragraphs, *theirs[first or 0 :]])
    return {NOTE_TAG: text, _OURS_TAG: " ".join(map(_checksum, paragraphs))}


def markdown_text(text: str) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"([\\`*_\[\]<>&!|~])", r"\\\1", text)


def _checksum(paragraph: str) -> str:
    return f"{zlib.crc32(paragraph.strip().encode()):08x}"
