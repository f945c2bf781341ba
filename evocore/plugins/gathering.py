"""Writing a plug-in out as one module, with every function and constant that its hooks use.

That text is what runs, what is stored and what identifies the experiment, so a changed helper or
constant is never mistaken for the old one. Stored results hold the text's digest. Gathering a
stored copy must therefore give the same text again, character for character, in every release.
"""

import ast
import dis
import inspect
import pickle
import re
import sys
import textwrap
import types
from collections.abc import Collection, Iterable, Iterator, Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from evocore.errors import InputError
from evocore.metrics import METRICS
from evocore.parameters import PARAMETERS
from evocore.plugins.rules import ARRAYS
from evocore.plugins.source import Place

LIBRARIES = ("math", "cmath", "operator", "_operator", "numpy", "numba")
"""The modules that a hook can use."""
_FIELDS = {*PARAMETERS, *METRICS, *ARRAYS, "frequency", "metrics"}
_USE_WORLD_RANDOM = "Use world.random() or world.normal(), which are seeded."


class Definition(NamedTuple):
    """A function and its source, from `def` on."""

    function: Any
    text: str
    origin: Place

    def parse(self) -> ast.FunctionDef:
        node = ast.parse(self.text).body[0]
        assert isinstance(node, ast.FunctionDef)
        return node


def read_definition(given: Any) -> Definition:
    """Find the source of a function, which Numba may have wrapped."""
    function = getattr(given, "py_func", given)
    name = getattr(function, "__name__", repr(function))
    if not isinstance(function, FunctionType) or hasattr(function, "__wrapped__") or "<" in name:
        raise InputError(
            f"A plug-in can only use plain functions made with def, and {name} is not one."
        )
    try:
        lines, first = inspect.getsourcelines(function)
        text = textwrap.dedent("".join(lines))
        node = ast.parse(text).body[0]
    except OSError, SyntaxError:
        node = None
    if not isinstance(node, ast.FunctionDef) or node.name != name:
        raise InputError(
            f"Cannot read the source of {name}, which is stored with every result. Define it in a "
            "file, or a notebook cell without %%time, and run that again after editing it."
        )
    text = "\n".join(text.rstrip().split("\n")[node.lineno - 1 :])
    return Definition(function, text, Place(function.__code__.co_filename, first + node.lineno - 1))


def gather(
    defaults: Mapping[str, float], hooks: Mapping[str, tuple[str, Definition]]
) -> tuple[str, dict[str, Place]]:
    """Return the module's text, and where the user wrote each of its functions."""
    module = _Module()
    for name, (_, hook) in hooks.items():
        module.bind(name, hook.function, name)
    for name, (kind, hook) in hooks.items():
        module.add_function(name, hook, (), f"@plugin.{kind}\n")
    keywords = ", ".join(f"{name}={value!r}" for name, value in defaults.items())
    head = ["from __future__ import annotations", "", *sorted(module.imports), ""]
    head += [*module.constants, f"plugin = evocore.Plugin({keywords})"]
    return "\n\n\n".join(["\n".join(head), *module.functions]) + "\n", module.origins


class _Module:
    """The statements that have been gathered so far."""

    def __init__(self) -> None:
        self.imports = {"import evocore"}
        self.constants: list[str] = []
        self.functions: list[str] = []
        self.origins: dict[str, Place] = {}
        self._bound: dict[str, Any] = dict.fromkeys(("evocore", "plugin"), self)

    def bind(self, name: str, value: Any, user: str) -> bool:
        """Reserve a name for a value that the function `user` needs. Return True if it is new."""
        is_new = name not in self._bound
        if self._bound.setdefault(name, value) is not value:
            raise InputError(f"{user} cannot use the name {name}: the plug-in has another {name}.")
        return is_new

    def add_function(
        self, name: str, definition: Definition, callers: tuple[str, ...], decorator: str = ""
    ) -> None:
        """Add a function under this name, after everything that it uses."""
        callers = (*callers, name)
        definition, scope = _pin_defaults(name, definition)
        for used, value in _outside_values(definition, scope).items():
            if used in callers:
                raise InputError(f"{used} calls itself, which a plug-in cannot do. Use a loop.")
            self._add_value(used, getattr(value, "py_func", value), callers)
        self.functions.append(decorator + re.sub(r"^def\s+\w+", f"def {name}", definition.text))
        self.origins[name] = definition.origin

    def _add_value(self, name: str, value: Any, callers: tuple[str, ...]) -> None:
        """Add the import, function or constant that gives a name its value."""
        user, is_module = callers[-1], isinstance(value, ModuleType)
        home = value.__name__ if is_module else str(getattr(value, "__module__", ""))
        if "random" in (*home.split("."), *type(value).__module__.split(".")):
            raise InputError(
                f"{user} uses {name}, whose numbers could not be repeated. {_USE_WORLD_RANDOM}"
            )
        if name == "plugin":
            raise InputError(f"{user} uses plugin. Its parameters are in world.setting.")
        if not self.bind(name, value, user):
            return
        original = getattr(value, "__name__", "")
        alias = "" if name == original else f" as {name}"
        from_library = home.partition(".")[0] in LIBRARIES
        if from_library and is_module:
            self.imports.add(f"import {home}{alias}")
        elif from_library and getattr(sys.modules.get(home), original, None) is value:
            self.imports.add(f"from {home} import {original}{alias}")
        elif is_module:
            raise InputError(
                f"{user} uses the module {home}, and a plug-in can only use math, numpy and numba. "
                f"For a function of your own, write: from {home} import NAME."
            )
        elif isinstance(value, FunctionType):
            self.add_function(name, read_definition(value), callers)
        else:
            self.constants.append(f"{name} = {self._literal(value, f'{user} uses {name}')}")

    def _literal(self, value: Any, use: str) -> str:
        """Write a constant as Python. `use` begins the error for one that cannot be written."""
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
            self.imports.add("import numpy")
            numbers = re.sub("-?inf|nan", r'float("\g<0>")', repr(value.tolist()))
            if isinstance(value, np.generic):
                return f"numpy.{value.dtype.name}({numbers})"
            return f'numpy.array({numbers}, "{value.dtype.name}")'
        if type(value) is tuple:
            return "(" + " ".join(f"{self._literal(item, use)}," for item in value) + ")"
        if type(value) is float and not np.isfinite(value):
            return f'float("{value}")'
        if type(value) is str and value in _FIELDS:
            raise InputError(f"{use} for {value!r}. In a hook, write the name itself: .{value}")
        if value is None or type(value) in (bool, int, float, str):
            return repr(value)
        raise InputError(
            f"{use}, a {type(value).__name__}. From outside, a plug-in can use numbers, tuples, "
            "NumPy arrays of numbers and plain functions."
        )


def _pin_defaults(name: str, definition: Definition) -> tuple[Definition, dict[str, Any]]:
    """Keep the default arguments that Python computed when the function was defined.

    A default whose expression would now give another value is replaced by a new name for the old
    value. Return the definition, and all the names that it can see.
    """
    function, text = definition.function, definition.text.encode()
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    scope = function.__globals__ | {variable: cell.cell_contents for variable, cell in cells}
    values = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    defaults = list(enumerate(zip(_defaults_of(definition.parse()), values, strict=False), 1))
    for number, (node, value) in reversed(defaults):
        if not _evaluates_to(node, scope, value):
            scope[pinned := f"{name}_default_{number}"] = value
            assert node.end_lineno and node.end_col_offset
            lines = text.splitlines(keepends=True)
            start = sum(map(len, lines[: node.lineno - 1])) + node.col_offset
            end = sum(map(len, lines[: node.end_lineno - 1])) + node.end_col_offset
            # The lines below keep their numbers, for error messages.
            text = (
                text[:start] + pinned.encode() + b"\n" * text.count(b"\n", start, end) + text[end:]
            )
    return definition._replace(text=text.decode()), scope


def _defaults_of(function: ast.FunctionDef) -> list[ast.expr]:
    return [*function.args.defaults, *filter(None, function.args.kw_defaults)]


def _evaluates_to(expression: ast.expr, scope: dict[str, Any], value: Any) -> bool:
    try:
        found = eval(ast.unparse(expression), scope)
        return found is value or pickle.dumps(found) == pickle.dumps(value)
    except Exception:
        return False


def _outside_values(definition: Definition, scope: Mapping[str, Any]) -> dict[str, Any]:
    """Return the globals and enclosed variables that a function reads, with their values now."""
    node, code = definition.parse(), definition.function.__code__
    defaults = _defaults_of(node)
    used = {*code.co_freevars, *_globals_of(code), *_names_in(defaults)} & scope.keys()
    values = {
        name: _resolved(scope[name]) for name in _names_in([*node.body, *defaults]) if name in used
    }
    for part in _walk([*node.body, *defaults]):
        if mistake := _mistake(part, values, code.co_freevars):
            line = definition.origin.line + vars(part)["lineno"] - 1
            raise InputError(f"{node.name} ({definition.origin.file}, line {line}) {mistake}")
    return values


def _resolved(value: Any) -> Any:
    """Carry out a `lazy import`."""
    return value.resolve() if isinstance(value, types.LazyImportType) else value


def _walk(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    return (part for node in nodes for part in ast.walk(node))


def _names_in(nodes: Iterable[ast.AST]) -> Iterator[str]:
    return (part.id for part in _walk(nodes) if isinstance(part, ast.Name))


def _globals_of(code: CodeType) -> Iterator[str]:
    """Yield the globals that a function and its inner functions read, except in annotations."""
    for instruction in dis.get_instructions(code):
        argument = instruction.argval
        if instruction.opname == "LOAD_GLOBAL":
            yield argument
        elif isinstance(argument, CodeType) and argument.co_name != "__annotate__":
            yield from _globals_of(argument)


def _mistake(node: ast.AST, values: Mapping[str, Any], enclosed: Collection[str]) -> str | None:
    """Say what is wrong with a piece of a function, if anything is."""
    match node:
        case ast.Attribute(value=ast.Name(id=name), attr="random") if values.get(name) is np:
            return f"uses {name}.random, which is not seeded. {_USE_WORLD_RANDOM}"
        case ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr="random" | "normal")):
            is_world = not isinstance(values.get(name), ModuleType | np.random.Generator)
            if is_world and (node.args or node.keywords):
                return (
                    "gives arguments to random() or normal(), which draw one standard number each. "
                    "Write low + (high - low) * world.random(), or mean + sd * world.normal()."
                )
        case ast.Global(names=names) | ast.Nonlocal(names=names):
            if isinstance(node, ast.Global) or set(names) & set(enclosed):
                return f"changes {names[0]}, which all runs share. Keep it in world.state."
    return None
