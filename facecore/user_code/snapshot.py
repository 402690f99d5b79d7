"""A piece of the user's code as it was when a sweep began. Workers, reports and saved models all run this copy."""

import base64
import importlib
import pickle
import sys
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any

from facecore.errors import InputError, nearest_name
from facecore.user_code.output import USER_ERRORS, off_standard_output
from facecore.user_code.sources import SourceFile, import_privately

UNRECORDED = "unrecorded"
"""The digest of code that format 1 knew by its name alone."""


def is_user_code(name: str) -> bool:
    """Whether a method's or a feature's name is of the form module:name."""
    return ":" in name


@dataclass(frozen=True, eq=False)
class UserCode:
    """A class or function: from source files, from memory, or else from an installed package."""

    name: str
    """Such as "mine:Projection"."""
    digest: str
    """Of the source files, of the object, or of the installed package's version."""
    sources: dict[str, SourceFile] = field(default_factory=dict)
    """By module: its own, and those of the user's that it imports."""
    pickled: bytes = b""
    """The object, if it was given from Python."""
    packages: tuple[str, ...] = ()
    """The installed top-level packages that it imports."""
    folders: tuple[str, ...] = ()
    """Where else to look for a module whose source was not recorded."""

    @property
    def is_copied(self) -> bool:
        """Whether the code itself is here, rather than in an installed package."""
        return bool(self.sources or self.pickled)

    @cached_property
    def value(self) -> Any:
        """The class or function. The first use runs the user's module."""
        module_name, _, attribute = self.name.partition(":")
        try:
            with off_standard_output():
                if self.pickled:
                    return pickle.loads(self.pickled)
                if self.sources:
                    module = import_privately(module_name, self.digest, self.sources)
                else:
                    sys.path += [folder for folder in self.folders if folder not in sys.path]
                    module = importlib.import_module(module_name)
        except USER_ERRORS as error:
            raise import_failure(self.name, error) from error
        try:
            return reduce(getattr, attribute.split("."), module)
        except AttributeError:
            offered = [key for key, value in vars(module).items() if callable(value) and not key.startswith("_")]
            raise InputError(
                f"{self.name!r}: {module_name} has no such class or function. {nearest_name(attribute, offered)}"
            ) from None

    def to_json(self) -> dict[str, Any]:
        """What `from_json` reads."""
        fields = {name: getattr(self, name) for name in ("name", "digest", "sources", "packages")}
        return fields | {"pickled": base64.b64encode(self.pickled).decode()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "UserCode":
        """This runs none of the code."""
        sources = {module: SourceFile(*file) for module, file in stored["sources"].items()}
        content = base64.b64decode(stored["pickled"])
        return cls(stored["name"], stored["digest"], sources, content, tuple(stored["packages"]))

    def __reduce__(self) -> tuple[Any, ...]:
        return UserCode, (self.name, self.digest, self.sources, self.pickled, self.packages, self.folders)


def import_failure(name: str, error: BaseException) -> InputError:
    """The message for a module that is missing or does not run."""
    module = name.partition(":")[0]
    is_missing = isinstance(error, ModuleNotFoundError)
    remedy = "Install what is missing, or put its file beside the spec." if is_missing else "Fix it, and run again."
    return InputError(f"{name!r}: importing {module} failed ({type(error).__name__}: {error}). {remedy}")


# A name and a digest always mean the same code, so one table can serve every sweep and thread of a process.
_REGISTERED: dict[tuple[str, str], UserCode] = {}


def register(code: UserCode) -> UserCode:
    """Make the code available to the configurations that name it."""
    if code.folders:
        _REGISTERED[code.name, code.digest] = code
    return _REGISTERED.setdefault((code.name, code.digest), code)


def registered(name: str, digest: str) -> UserCode:
    """The code that a configuration names."""
    if digest == UNRECORDED:
        return register(UserCode(name, digest))
    if (name, digest) not in _REGISTERED:
        raise InputError(f"The stored copy of {name!r} is missing or damaged. Run the sweep again to repair it.")
    return _REGISTERED[name, digest]
