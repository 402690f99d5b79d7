"""A class or function that exists only in memory, as in a notebook: a copy that can travel, and its digest."""

import dis
import hashlib
import io
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from facecore.user_code.sources import is_installed, is_private, read_sources

# Where an object was defined, and what Python or cloudpickle caches on it, do not change what it computes.
_INCIDENTAL = {"__file__", "__cached__", "__loader__", "__spec__", "__firstlineno__", "__slotnames__", "_abc_impl"}
_INCIDENTAL |= {"_cloudpickle_submodules", "__warningregistry__"}
_CLASS_ID = re.compile("[0-9a-f]{32}")
_PLAIN = (str, bytes, bytearray, int, float, complex, bool, type(None), type(...))
_lock = threading.RLock()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles all that is the user's by value, and notes the installed packages that it refers to."""

    def __init__(self, stack: ExitStack) -> None:
        self.stream, self._stack = io.BytesIO(), stack
        super().__init__(self.stream)
        self.packages: set[str] = set()
        self._seen: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | FunctionType | ModuleType):
            self._note(value.__name__ if isinstance(value, ModuleType) else value.__module__ or "__main__")
        reduced = super().reducer_override(value)
        if isinstance(value, type) and isinstance(reduced, tuple):
            # With its id, loading the copy would overwrite the methods of the user's live class.
            arguments = [None if isinstance(part, str) and _CLASS_ID.fullmatch(part) else part for part in reduced[1]]
            return reduced[0], tuple(arguments), *reduced[2:]
        return reduced

    def _note(self, name: str) -> None:
        if name in self._seen or is_private(name):
            return
        self._seen.add(name)
        if name != "__main__" and is_installed(name):
            self.packages.add(name.partition(".")[0])
        elif name in sys.modules and name not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            self._stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])


@contextmanager
def _pickler() -> Iterator[_Pickler]:
    with _lock, ExitStack() as stack:
        yield _Pickler(stack)


def pickled(value: Any) -> bytes:
    """The object, with whatever code of the user's it refers to."""
    with _pickler() as pickler:
        pickler.dump(value)
        return pickler.stream.getvalue()


def digest_object(value: Any) -> tuple[str, set[str]]:
    """A digest of all that `pickled` would hold, the same in every process; and the installed packages that it uses."""
    with _pickler() as pickler:
        return _Digest(pickler).of(value).hex()[:16], pickler.packages


class _Digest:
    """Pickles themselves differ between processes: in the order of sets, in shared strings and in file names."""

    def __init__(self, pickler: _Pickler) -> None:
        self._pickler = pickler
        self._seen: dict[int, tuple[bytes, Any]] = {}  # the object is kept, so that its id is not used again

    def of(self, value: Any) -> bytes:
        if type(value) in _PLAIN:
            return hashlib.sha256(value if isinstance(value, bytes) else ascii(value).encode()).digest()
        if id(value) not in self._seen:
            self._seen[id(value)] = b"in progress", value
            self._seen[id(value)] = hashlib.sha256(b"".join(self._parts(value))).digest(), value
        return self._seen[id(value)][0]

    def _parts(self, value: Any) -> list[bytes]:
        kind = type(value).__name__.encode()
        if type(value) in (list, tuple):
            return [kind, *map(self.of, value)]
        if type(value) in (set, frozenset):
            return [kind, *sorted(map(self.of, value))]
        if type(value) is dict:
            keys = [key for key in value if not (isinstance(key, str) and key in _INCIDENTAL)]
            return [kind, *(self.of(key) + self.of(value[key]) for key in keys)]
        if isinstance(value, CodeType):
            _refuse_late_imports(value)
            names = value.co_names, value.co_varnames, value.co_freevars, value.co_argcount, value.co_kwonlyargcount
            return [self.of((value.co_code, value.co_exceptiontable, value.co_consts, names))]
        return [self.of(self._reduced(value))]

    def _reduced(self, value: Any) -> Any:
        reduced = self._pickler.reducer_override(value)
        if reduced is NotImplemented:
            if isinstance(value, type | FunctionType):
                return value.__module__, value.__qualname__
            if isinstance(value, BuiltinFunctionType) and isinstance(value.__self__, ModuleType | None):
                return value.__module__, value.__qualname__
            reducer = self._pickler.dispatch_table.get(type(value))
            reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(reduced, str):
            return reduced
        return tuple(list(part) if isinstance(part, Iterator) else part for part in reduced)


def _refuse_late_imports(code: CodeType) -> None:
    """Such a module would be read when the function runs, perhaps after an edit, and would not travel with it."""
    for step in dis.get_instructions(code):
        if step.opname == "IMPORT_NAME" and (not step.argval or read_sources(step.argval, ())[0]):
            raise ValueError(f"{code.co_name} imports {step.argval or 'a module'} inside itself; import it at the top")
