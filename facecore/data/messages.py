"""The phrases that the readers' messages share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from facecore.errors import InputError
from facecore.text import counted


def some(items: Iterable[object], most: int = 5) -> str:
    """Such as "a, b, c and 7 more"."""
    texts = [str(item) for item in items]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def skipped(names: Iterable[object], noun: str, where: str = "") -> list[str]:
    """A sentence that counts and names them, if there are any."""
    names = list(names)
    return [f"Skipped {counted(len(names), noun)}{where}: {some(names)}."] if names else []


def by(shape: Iterable[int]) -> str:
    """Such as "56×46"."""
    return "×".join(map(str, shape))


@contextmanager
def reading(name: object, form: str, remedy: str = "Copy or save it again.") -> Iterator[None]:
    """Name the file when a library's reader fails; on damaged input they raise errors of every type."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{name} cannot be read as {form} ({str(error).strip()}). {remedy}") from error
