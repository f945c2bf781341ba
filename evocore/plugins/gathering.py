"""Writing a plug-in out as one module, with all that its hooks use.

That text is what runs, what is stored and what identifies the experiment. So a changed helper or
constant can never be mistaken for the old one.
"""

import ast
import dis
import inspect
import re
import sys
import textwrap
from collections.abc import Collection, Iterable, Iterator, Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from evocore.errors import InputError
from evocore.metrics import METRICS
from evocore.parameters import specs
from evocore.plugins.rules import ARRAYS
from evocore.plugins.source import Place

_LIBRARIES = ("math", "cmath", "operator", "_operator", "numpy", "numba")
_FIELDS = {*specs(), *METRICS, *ARRAYS, "frequency", "metrics"}
_RANDOM = "Use world.random() or world.normal(), which are seeded."


class Definition(NamedTuple):
    """A function as its user wrote it, from `def` on."""

    function: Any
    text: str
    origin: Place


def written(given: Any) -> Definition:
    function = getattr(given, "py_func", given)
    name = getattr(function, "__name__", repr(function))
    if not isinstance(function, FunctionType) or hasattr(function, "__wrapped__") or "<" in name:
        raise InputError(
            f"A plug-in can only use plain functions made with def, and {name} is none."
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
    """The module's text, and where each of its functions came from."""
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
    def __init__(self) -> None:
        self.imports = {"import evocore"}
        self.constants: list[str] = []
        self.functions: list[str] = []
        self.origins: dict[str, Place] = {}
        self._bound: dict[str, Any] = dict.fromkeys(("evocore", "plugin"), self)

    def bind(self, name: str, value: Any, user: str) -> bool:
        """Whether the name is new."""
        new = name not in self._bound
        if self._bound.setdefault(name, value) is not value:
            raise InputError(f"{user} cannot use the name {name}: the plug-in has another {name}.")
        return new

    def add_function(
        self, name: str, new: Definition, callers: tuple[str, ...], mark: str = ""
    ) -> None:
        for used, value in _outside_names(new):
            if used in (*callers, name):
                raise InputError(f"{used} calls itself, which a plug-in cannot do. Use a loop.")
            self._add(used, getattr(value, "py_func", value), (*callers, name))
        self.functions.append(mark + re.sub(r"^def\s+\w+", f"def {name}", new.text))
        self.origins[name] = new.origin

    def _add(self, name: str, value: Any, callers: tuple[str, ...]) -> None:
        user, is_module = callers[-1], isinstance(value, ModuleType)
        home = value.__name__ if is_module else str(getattr(value, "__module__", ""))
        if "random" in (*home.split("."), *type(value).__module__.split(".")):
            raise InputError(f"{user} uses {name}, whose numbers could not be repeated. {_RANDOM}")
        if name == "plugin":
            raise InputError(f"{user} uses plugin. Its parameters are in world.setting.")
        if not self.bind(name, value, user):
            return
        own = getattr(value, "__name__", "")
        from_library = home.partition(".")[0] in _LIBRARIES
        if from_library and is_module:
            self.imports.add(f"import {home}" + f" as {name}" * (name != home))
        elif from_library and getattr(sys.modules.get(home), own, None) is value:
            self.imports.add(f"from {home} import {own}" + f" as {name}" * (name != own))
        elif is_module:
            raise InputError(
                f"{user} uses the module {home}, and a plug-in can only use math, numpy and numba. "
                f"For a function of your own, write: from {home} import NAME."
            )
        elif isinstance(value, FunctionType):
            self.add_function(name, written(value), callers)
        else:
            self.constants.append(f"{name} = {self._literal(value, f'{user} uses {name}')}")

    def _literal(self, value: Any, use: str) -> str:
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
            self.imports.add("import numpy")
            numbers = re.sub("-?inf|nan", r'float("\g<0>")', repr(value.tolist()))
            if isinstance(value, np.generic):
                return f"numpy.{value.dtype.name}({numbers})"
            return f'numpy.array({numbers}, "{value.dtype.name}")'
        if type(value) is tuple:
            return "(" + "".join(f"{self._literal(each, use)}, " for each in value).strip() + ")"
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


def _outside_names(source: Definition) -> Iterator[tuple[str, Any]]:
    """The globals and enclosed variables that a function reads, with their present values."""
    function, node = source.function, ast.parse(source.text).body[0]
    assert isinstance(node, ast.FunctionDef)
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    scope = function.__globals__ | {name: cell.cell_contents for name, cell in cells}
    defaults = [*node.args.defaults, *filter(None, node.args.kw_defaults)]
    used = {*function.__code__.co_freevars, *_globals_of(function.__code__)}
    for part in (part for each in (*node.body, *defaults) for part in ast.walk(each)):
        if mistake := _mistake(part, scope, function.__code__.co_freevars):
            line = source.origin.line + vars(part)["lineno"] - 1
            raise InputError(f"{node.name} ({source.origin.file}, line {line}) {mistake}")
    used |= set(_names_in(defaults))
    names = dict.fromkeys(_names_in([*node.body, *defaults]))
    return ((name, scope[name]) for name in names if name in used and name in scope)


def _names_in(nodes: Iterable[ast.AST]) -> Iterator[str]:
    return (part.id for each in nodes for part in ast.walk(each) if isinstance(part, ast.Name))


def _globals_of(code: CodeType) -> Iterator[str]:
    """Also those of its inner functions and comprehensions, but not their own variables."""
    for instruction in dis.get_instructions(code):
        if instruction.opname == "LOAD_GLOBAL":
            yield instruction.argval
        elif isinstance(instruction.argval, CodeType):
            yield from _globals_of(instruction.argval)


def _mistake(part: ast.AST, scope: Mapping[str, Any], enclosed: Collection[str]) -> str | None:
    match part:
        case ast.Attribute(value=ast.Name(id=name), attr="random") if scope.get(name) is np:
            return f"uses {name}.random, which is not seeded. {_RANDOM}"
        case ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr="random" | "normal")) if (
            part.args or part.keywords
        ) and not isinstance(scope.get(name), ModuleType | np.random.Generator):
            return (
                "gives arguments to random() or normal(), which draw one standard number each. "
                "Write low + (high - low) * world.random(), or mean + sd * world.normal()."
            )
        case ast.Global(names=names) | ast.Nonlocal(names=names) if isinstance(
            part, ast.Global
        ) or set(names) & set(enclosed):
            return f"changes {names[0]}, which all runs share. Keep it in world.state."
    return None
