"""The source files behind a user's module, and running them apart from every other version.

Each set of files is imported under a package named after its digest. So two folders can each have a `my.py`, and a
model can keep the code that it was fitted with while the file is edited, all in one process.
"""

import ast
import builtins
import hashlib
import importlib
import linecache
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder
from importlib.util import decode_source, find_spec, resolve_name, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

OUR_PACKAGES = ("facecore", "tracking", "sweeps")
_PREFIX = "_facesweep_code_"


class SourceFile(NamedTuple):
    """One module of the user's."""

    path: str  # where it was read
    text: str  # of a compiled module, a digest of its bytes
    is_package: bool


def is_installed(module: str) -> bool:
    """Whether it belongs to Python, to facesweep or to a package that an installer put in place."""
    top = module.partition(".")[0]
    if top in OUR_PACKAGES or top in sys.stdlib_module_names:
        return True
    with suppress(ValueError):  # a module that was made in memory has no spec
        if (spec := find_spec(top)) is not None:
            place = spec.origin or next(iter(spec.submodule_search_locations or ()), "")
            return bool({"site-packages", "dist-packages"} & set(Path(place).parts))
    return False


def read_sources(module: str, folders: Sequence[str]) -> tuple[dict[str, SourceFile], set[str]]:
    """A module with all that it imports of the user's, by name; and the installed packages that those import."""
    importlib.invalidate_caches()
    files: dict[str, SourceFile] = {}
    installed: set[str] = set()
    locations: dict[str, Sequence[str]] = {}
    waiting = [module]
    while waiting:
        parts = waiting.pop().split(".")
        if parts[0] not in files and (parts[0] in installed or is_installed(parts[0])):
            installed.add(parts[0])
            continue
        for name in (".".join(parts[:end]) for end in range(1, len(parts) + 1)):
            if name in files:
                continue
            parent, _, last = name.rpartition(".")
            spec = PathFinder.find_spec(last, locations[parent]) if parent else _find_top(name, folders)
            if spec is None:
                break
            files[name], locations[name] = _read(spec), list(spec.submodule_search_locations or ())
            if files[name].path.endswith(".py"):
                waiting += _imported(files[name], name if files[name].is_package else parent)
    return files, installed


def _find_top(name: str, folders: Sequence[str]) -> ModuleSpec | None:
    if spec := PathFinder.find_spec(name, [*folders, *sys.path]):
        return spec
    with suppress(ValueError):
        return find_spec(name)  # an editable install has a finder of its own
    return None


def _read(spec: ModuleSpec) -> SourceFile:
    is_package = spec.submodule_search_locations is not None
    if not spec.has_location or spec.origin is None:  # a folder without __init__.py
        return SourceFile(str(Path(next(iter(spec.submodule_search_locations or ()), ""), "__init__.py")), "", True)
    content = Path(spec.origin).read_bytes()
    text = decode_source(content) if spec.origin.endswith(".py") else hashlib.sha256(content).hexdigest()
    return SourceFile(str(Path(spec.origin).absolute()), text, is_package)


def _imported(file: SourceFile, package: str) -> Iterator[str]:
    """Every name that may be a module which the file imports, inside its functions too."""
    for node in ast.walk(ast.parse(file.text, file.path)):
        match node:
            case ast.Import():
                yield from (alias.name for alias in node.names)
            case ast.ImportFrom() if package or not node.level:
                with suppress(ImportError):  # more dots than packages: running the file will say so
                    base = resolve_name("." * node.level + (node.module or ""), package)
                    yield from (f"{base}.{alias.name}" for alias in node.names)
            case ast.Call(args=[ast.Constant(value=str(name)), *_]) if name[:1].isidentifier():
                if ast.unparse(node.func).endswith(("import_module", "__import__")):
                    yield name


def import_privately(module: str, digest: str, files: Mapping[str, SourceFile]) -> ModuleType:
    """Import a module from these files, whatever is on the disk or in `sys.modules` now."""
    _IMPORTER.files[_PREFIX + digest] = files
    if _IMPORTER not in sys.meta_path:
        sys.meta_path.insert(0, _IMPORTER)
    return importlib.import_module(f"{_PREFIX}{digest}.{module}")


class _Importer:
    def __init__(self) -> None:
        self.files: dict[str, Mapping[str, SourceFile]] = {}  # by private package

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        root, _, module = name.partition(".")
        if root not in self.files:
            return None
        if not module:
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        if (file := self.files[root].get(module)) is None:
            return None
        loader: Any = self if file.path.endswith(".py") else ExtensionFileLoader(name, file.path)
        # No search locations: a module that the digest does not cover must not be found.
        locations: list[str] | None = [] if file.is_package else None
        spec = spec_from_file_location(name, file.path, loader=loader)
        assert spec is not None
        spec.submodule_search_locations = locations
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        root, _, name = module.__name__.partition(".")
        if name:
            file = self.files[root][name]
            # Tracebacks show the lines that ran, also on a machine without the file.
            linecache.cache[file.path] = len(file.text), None, file.text.splitlines(keepends=True), file.path
            vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import_function(root)}
            exec(compile(file.text, file.path, "exec", dont_inherit=True), vars(module))

    def _import_function(self, root: str) -> Any:
        def private(name: str) -> str:
            return f"{root}.{name}" if name.partition(".")[0] in self.files[root] else name

        importing = ModuleType("importlib")
        vars(importing).update(
            __getattr__=lambda name: getattr(importlib, name),
            import_module=lambda name, package=None: importlib.import_module(private(name), package),
        )

        def import_(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
            if level or private(name) == name:
                found = builtins.__import__(name, globals, locals, fromlist, level)
                return importing if found is importlib else found
            found = builtins.__import__(private(name), globals, locals, fromlist)
            return found if fromlist else sys.modules[private(name.partition(".")[0])]

        return import_


_IMPORTER = _Importer()


def is_private(module: str) -> bool:
    """Whether `import_privately` made it."""
    return module.startswith(_PREFIX)
