"""The `data.*` options, checked once and handed to every reader."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from typing import Any, TypeVar

from facecore.errors import InputError

Shape = tuple[int, int]
Progress = Callable[[int, int], None]
T = TypeVar("T")


@dataclass(frozen=True)
class Options:
    """The keywords of `load_dataset`."""

    x: str | None = None
    y: str | None = None
    shape: Shape | None = None
    order: str | None = None
    size: Shape | None = None
    label_pattern: str | None = None
    per_person: int | str | None = None
    group: str | None = None
    exclude: tuple[str, ...] = ()
    min_images: int | None = None
    duplicates: str | None = None
    test_path: Path | str | None = None
    test_x: str | None = None
    test_y: str | None = None
    test_where: str | None = None
    train_pattern: str | None = None
    test_pattern: str | None = None
    splits: Path | str | None = None
    progress: Progress | None = None
    will_split: bool = True
    cache: dict[Hashable, Any] = field(default_factory=dict)  # shared by every attempt at one source

    def __post_init__(self) -> None:
        object.__setattr__(self, "exclude", (self.exclude,) if isinstance(self.exclude, str) else tuple(self.exclude))
        for key in ("shape", "size"):
            if (value := getattr(self, key)) is None:
                continue
            if not (isinstance(value, tuple | list) and len(value) == 2 and all(map(_is_count, value))):
                raise InputError(f"data.{key} is {value!r}. Give a height and a width, such as (56, 46).")
            object.__setattr__(self, key, (int(value[0]), int(value[1])))
        for key, words in (("order", ("rows", "columns")), ("duplicates", ("near", "identical", "none"))):
            if getattr(self, key) not in (None, *words):
                raise InputError(f"data.{key} is {getattr(self, key)!r}. Give {' or '.join(map(repr, words))}.")
        for key, also in (("min_images", ()), ("per_person", str)):
            if (value := getattr(self, key)) is not None and not (_is_count(value) or isinstance(value, also)):
                raise InputError(f"data.{key} is {value!r}. Give a whole number, 1 or more.")
        pattern = "train_pattern" if self.train_pattern else "test_pattern"
        self._at_most_one("ways to split", "splits", "test_path", "test_x", "test_where", pattern)
        self._at_most_one("ways to label", "y", "label_pattern", "per_person")
        if self.splits and (self.min_images or self.duplicates not in (None, "none")):
            key = "min_images" if self.min_images else "duplicates"
            raise InputError(f"data.splits counts the rows as stored, so none can be dropped. Leave out data.{key}.")

    @property
    def states_split(self) -> bool:
        """Whether the user has said how to split, so that a split in the data itself is not looked for."""
        return any((self.splits, self.test_x, self.test_where, self.train_pattern, self.test_pattern))

    def once(self, key: Hashable, read: Callable[[], T]) -> T:
        """What `read` returns, kept so that trying other options does not read the files again."""
        if key not in self.cache:
            self.cache[key] = read()
        result: T = self.cache[key]
        return result

    def refuse(self, what: str, *keys: str) -> None:
        """Raise if any of these options is set."""
        for key in keys:
            if getattr(self, key):
                raise InputError(f"data.{key} does not apply to {what}. Leave it out.")

    def _at_most_one(self, what: str, *keys: str) -> None:
        if len(given := [key for key in keys if getattr(self, key) not in (None, "none")]) > 1:
            raise InputError(f"data.{given[0]} and data.{given[1]} are two {what}. Remove one of them.")


def _is_count(value: object) -> bool:
    return isinstance(value, Integral) and int(value) > 0
