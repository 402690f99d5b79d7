"""Work that every fit on one training set shares, kept for as long as that training set is."""

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, Generic, TypeVar
from weakref import WeakKeyDictionary

from facecore.arrays import Floats
from facecore.clock import charge, cpu_seconds

if TYPE_CHECKING:
    from facecore.subspace.training import TrainingSet

T = TypeVar("T")
_shared: WeakKeyDictionary["TrainingSet", dict[Hashable, "_Made[Any]"]] = WeakKeyDictionary()


class _Made(Generic[T]):
    """A result whose time counts for everyone who uses it."""

    def __init__(self, make: Callable[[], T]) -> None:
        started = cpu_seconds()
        self.value = make()
        self._seconds = cpu_seconds() - started

    def reuse(self) -> T:
        charge(self._seconds)
        return self.value


def shared_by_fits(training: "TrainingSet", key: Hashable, make: Callable[[], T]) -> T:
    """What `make` gave when `key` was first asked of this training set. It must not refer to the training set."""
    made = _shared.setdefault(training, {})
    if key in made:
        return made[key].reuse()  # type: ignore[no-any-return]
    first = _Made(make)
    made[key] = first
    return first.value


class LastQueries(Generic[T]):
    """Remembers one result for the latest queries, since every fit on a fold is asked about the same test images."""

    def __init__(self) -> None:
        self._last: tuple[object, Floats, _Made[T]] | None = None

    def get(self, queries: Floats, compute: Callable[[Floats], T]) -> T:
        """`queries` are known by their place in memory, which stays taken while they are remembered."""
        place, last = queries.__array_interface__, self._last
        if last is not None and last[0] == place:
            return last[2].reuse()
        last = self._last = place, queries, _Made(lambda: compute(queries))
        return last[2].value
