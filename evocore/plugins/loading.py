"""Loading what was given as `plugin`. This is the only place that runs a user's file."""

import ast
import builtins
import linecache
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib.machinery import FileFinder, ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any
from uuid import uuid4

from evocore.errors import InputError
from evocore.files import INPUTS, user_path
from evocore.plugins.gathering import LIBRARIES
from evocore.plugins.plugin import Plugin
from evocore.plugins.source import PluginSource, is_stored_copy


def load_plugin(given: object, debug: bool = False) -> PluginSource:
    """Return the source of a `Plugin`, or of the one that a Python file makes when it is run."""
    if isinstance(given, PluginSource):
        return replace(given, debug=debug or given.debug)
    if isinstance(given, Plugin):
        return given.source(debug=debug)
    if not isinstance(given, str | PathLike):
        raise InputError(
            f"plugin = {given!r:.60} is not allowed: it must be an evocore.Plugin, or the path of "
            "a Python file that makes one."
        )
    path = user_path(given)
    if not path.is_file() or path.suffix.lower() != ".py":
        raise InputError(f"Cannot find a Python file (.py) for the plug-in at {path}.")
    INPUTS.add(path.resolve())
    # A stored copy may lie in a stranger's folder, beside files that nobody has read.
    importer = _Importer([] if is_stored_copy(path) else [str(path.resolve().parent)])
    with importer.installed(), _explaining(path, importer.package):
        return _plugin_in(importer.run(path)).source(path.name, debug)


def _plugin_in(module: ModuleType) -> Plugin:
    """Return the module's only plug-in, or else the one called `plugin`."""
    plugins = {value for value in vars(module).values() if isinstance(value, Plugin)}
    chosen = plugins.pop() if len(plugins) == 1 else getattr(module, "plugin", None)
    if not isinstance(chosen, Plugin):
        raise InputError("The file must make a plug-in, as in: plugin = evocore.Plugin().")
    return chosen


@contextmanager
def _explaining(path: Path, package: str) -> Iterator[None]:
    """Turn whatever a plug-in's file raises into an `InputError` that names the line."""
    try:
        yield
    except SyntaxError as error:
        raise InputError(f"{error.filename}, line {error.lineno}: {error.msg}.") from None
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        place = f"{path}, line {lines[-1]}" if lines else path
        reason = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        raise InputError(f"{place}: {reason.replace(f'{package}.', '')}") from error


class _Importer:
    """Lets a plug-in's file import its neighbours, as `python FILE` would, for one load only.

    The neighbours become modules of a package with a unique name, so every load reads them afresh.
    `sys.path` is left alone: only the file and its neighbours get an `__import__` that looks in
    the folder, so nothing there can replace a module that evocore or a library imports meanwhile.
    """

    def __init__(self, folders: list[str]) -> None:
        self.package = f"evocore_plugin_{uuid4().hex}"
        self._folders = folders

    @contextmanager
    def installed(self) -> Iterator[None]:
        sys.modules[self.package] = package = ModuleType(self.package)
        package.__path__ = self._folders
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            for name in list(sys.modules):
                if name.startswith(self.package):
                    del sys.modules[name]

    def run(self, path: Path) -> ModuleType:
        """Run the plug-in's own file."""
        name = f"{self.package}.__plugin__"
        spec = ModuleSpec(name, _Loader(self, name, str(path)))
        sys.modules[name] = module = module_from_spec(spec)
        module.__file__ = str(path)
        self.execute(str(path), module)
        return module

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        """Find a module of the package. Python calls this for every import."""
        if not (path and name.startswith(self.package)):
            return None
        loader: Any = partial(_Loader, self)
        return FileFinder(path[0], (loader, [".py"])).find_spec(name)

    def execute(self, file: str, module: ModuleType) -> None:
        """Run a file as it is now. Python's caches miss an edit that keeps the size and time."""
        linecache.cache.pop(file, None)
        tree = ast.parse(Path(file).read_bytes(), file)
        for node in ast.walk(tree):
            # `lazy from` takes any loaded module of the name, without asking `__import__`.
            if isinstance(node, ast.ImportFrom) and self._is_neighbour(node.module, node.level):
                node.module = f"{self.package}.{node.module}"
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        exec(compile(tree, file, "exec"), vars(module))

    def _is_neighbour(self, name: str | None, level: int) -> bool:
        """Whether an import means a file in the folder. Relative imports need no help."""
        top = (name or "").partition(".")[0]
        if level or top in ("__future__", "evocore", *LIBRARIES):
            return False
        spec = self.find_spec(f"{self.package}.{top}", self._folders)
        if spec is None or spec.loader:
            return spec is not None
        # As in Python, a folder without an __init__.py gives way to an installed module.
        installed = PathFinder.find_spec(top)
        return not (top in sys.stdlib_module_names or (installed and installed.origin))

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        if not self._is_neighbour(name, level):
            return __import__(name, globals, locals, fromlist, level)
        module = __import__(f"{self.package}.{name}", fromlist=fromlist)
        return module if fromlist else getattr(module, name.partition(".")[0])


class _Loader(SourceFileLoader):
    """Leaves running a module to an `_Importer`."""

    def __init__(self, importer: _Importer, name: str, path: str) -> None:
        super().__init__(name, path)
        self._importer = importer

    def exec_module(self, module: ModuleType) -> None:
        self._importer.execute(self.path, module)
