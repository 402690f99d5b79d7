"""From what a spec names, or holds as an object, to a snapshot of that code."""

import hashlib
import importlib
import json
import sys
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import reduce
from importlib import metadata
from pathlib import Path
from typing import Any

from facecore.errors import InputError
from facecore.user_code.output import USER_ERRORS, off_standard_output
from facecore.user_code.snapshot import UserCode, import_failure, register
from facecore.user_code.sources import is_installed, read_sources


class CodeFinder:
    """Takes each snapshot once, so that a file which is edited while a sweep runs does not affect that sweep.

    Modules are looked for among the installed packages, then in `folders`, then on Python's path. `known` are
    snapshots to use as they are. `before_import` hears which installed packages are about to be imported.
    """

    def __init__(
        self,
        folders: Sequence[Path] = (),
        known: Iterable[UserCode] = (),
        before_import: Callable[[Collection[str]], object] | None = None,
    ) -> None:
        self._before_import = before_import or (lambda _: None)
        self.folders = list(dict.fromkeys(str(folder.resolve()) for folder in folders))
        self._found = {code.name: register(code) for code in known}

    def find(self, given: Any) -> UserCode:
        """`given` is "module:name", a class, a function or an estimator."""
        if isinstance(given, str):
            if given not in self._found:
                self._found[given] = register(self._by_name(given))
            return self._found[given]
        if (name := _installed_name(given)) is not None:
            return self.find(name)
        stem = _name_of(given)
        code, number = _from_memory(stem, given), 1
        # Two lambdas, or two estimators of one class, must not share a name.
        while self._found.setdefault(code.name, code).digest != code.digest:
            number += 1
            code = UserCode(f"{stem}#{number}", code.digest, pickled=code.pickled, packages=code.packages)
        return register(code)

    def _by_name(self, name: str) -> UserCode:
        module, _, attribute = name.partition(":")
        if not all(part.isidentifier() for part in (*module.split("."), *attribute.split("."))):
            raise InputError(f'{name!r} names no class or function. Write it as "module:name", without .py or a path.')
        try:
            if module != "__main__" and is_installed(module):
                self._before_import([top := module.partition(".")[0]])
                with off_standard_output():
                    importlib.import_module(module)
                return UserCode(name, _digest([top, _version(top)]), packages=(top,))
            if module != "__main__" and (code := self._from_files(name)) is not None:
                self._before_import(code.packages)
                path = list(sys.path)
                register(code).value  # noqa: B018
                # A module that extends sys.path may import more of the user's code than could be found before.
                return code if sys.path == path else self._from_files(name) or code
            if module not in sys.modules:
                raise ModuleNotFoundError(f"No module named {module!r}")
            value = reduce(getattr, attribute.split("."), sys.modules[module])
        except InputError:
            raise
        except USER_ERRORS as error:
            raise import_failure(name, error) from error
        return _from_memory(name, value)

    def _from_files(self, name: str) -> UserCode | None:
        module = name.partition(":")[0]
        files, packages = read_sources(module, self.folders)
        texts = sorted((key, file.text) for key, file in files.items())
        return UserCode(name, _digest(texts), files, packages=_third_party(packages)) if module in files else None


def distributions(packages: Iterable[str]) -> dict[str, str]:
    """The name and version of what must be installed to import these top-level packages."""
    by_package = metadata.packages_distributions() if (wanted := list(packages)) else {}
    return {name: metadata.version(name) for package in wanted for name in by_package.get(package, ())}


def _version(package: str) -> Any:
    if package == "facecore":
        return metadata.version("facesweep")
    return getattr(sys.modules[package], "__version__", None) or distributions([package])


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, default=str).encode()).hexdigest()[:16]


def _third_party(packages: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(packages) - sys.stdlib_module_names))


def _from_memory(name: str, value: Any) -> UserCode:
    from facecore.user_code.objects import digest_object, pickled

    try:
        digest, packages = digest_object(value)
        return UserCode(name, digest, pickled=pickled(value), packages=_third_party(packages))
    except Exception as error:
        raise InputError(
            f"{name!r} cannot be copied to the workers ({type(error).__name__}: {error}). "
            'Change that, or put it in a file beside the spec and name it as "module:name".'
        ) from error


def _name_of(value: Any) -> str:
    named = value if hasattr(value, "__qualname__") else getattr(value, "func", type(value))  # func: a partial
    return _installed_name(named) or f"{named.__module__}:{named.__name__}"


def _installed_name(value: Any) -> str | None:
    """As the package's own documentation would name it: sklearn.svm:SVC, not sklearn.svm._classes:SVC."""
    module, name = getattr(value, "__module__", None) or "__main__", getattr(value, "__qualname__", "")
    if module == "__main__" or not is_installed(module):
        return None
    parts = module.split(".")
    homes = (".".join(parts[:end]) for end in range(1, len(parts) + 1))
    return next((f"{home}:{name}" for home in homes if getattr(sys.modules.get(home), name, None) is value), None)
