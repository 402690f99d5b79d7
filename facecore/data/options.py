"""The `data.*` options, checked once and handed to every reader."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral

from facecore.errors import InputError

Shape = tuple[int, int]
Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Options:
    x: str | None = None
    y: str | None = None
    shape: Shape | None = None
    order: str | None = None
    size: Shape | None = None
    label_pattern: str | None = None
    exclude: tuple[str, ...] = ()
    min_images: int | None = None
    progress: Progress | None = None

    def __post_init__(self) -> None:
        for key in ("shape", "size"):
            if (sides := getattr(self, key)) is None:
                continue
            if not (isinstance(sides, tuple | list) and len(sides) == 2 and all(map(_is_count, sides))):
                raise InputError(f"data.{key} is {sides!r}. Give a height and a width, such as (56, 46).")
            object.__setattr__(self, key, (int(sides[0]), int(sides[1])))
        if self.order not in (None, "rows", "columns"):
            raise InputError(f'data.order is {self.order!r}. Give "rows" or "columns".')
        if self.min_images is not None and not _is_count(self.min_images):
            raise InputError(f"data.min_images is {self.min_images!r}. Give a whole number, 1 or more.")


def _is_count(value: object) -> bool:
    return isinstance(value, Integral) and int(value) > 0
