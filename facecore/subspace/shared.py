"""Work that every fit on one training set shares, kept for as long as that training set is."""

from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

from facecore.arrays import Floats
from facecore.subspace.training import TrainingSet

T = TypeVar("T")
_shared: WeakKeyDictionary[TrainingSet, dict[Hashable, Any]] = WeakKeyDictionary()


def shared_by_fits(training: TrainingSet, key: Hashable, make: Callable[[], T]) -> T:
    """What `make` gave when `key` was first asked of this training set. It must not refer to the training set."""
    made = _shared.setdefault(training, {})
    if key not in made:
        made[key] = make()
    return made[key]  # type: ignore[no-any-return]


class LastQueries(Generic[T]):
    """Remembers one result for the latest queries, since every fit on a fold is asked about the same test images."""

    def __init__(self) -> None:
        self._last: tuple[object, Floats, T] | None = None

    def get(self, queries: Floats, compute: Callable[[Floats], T]) -> T:
        """`queries` are known by their place in memory, which stays taken while they are remembered."""
        place, last = queries.__array_interface__, self._last
        if last is None or last[0] != place:
            last = self._last = place, queries, compute(queries)
        return last[2]
