"""Compiling a plug-in's hooks."""

import ast
import hashlib
import re
import warnings
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np

import evocore.engine.threads  # noqa: F401  (it compiles the kernels, on two cores)
from evocore.errors import InputError
from evocore.kernels import cache, world
from evocore.kernels._native.calls import must_stop, read_only
from evocore.kernels._native.pointer import Pointer
from evocore.kernels._native.shapes import CheckingShapes
from evocore.kernels.constants import METRIC
from evocore.kernels.jit import INTERPRETED, caching_in
from evocore.kernels.state import Run, Scratch, Setting
from evocore.metrics import METRICS
from evocore.parameters import specs
from evocore.plugins.rules import ARRAYS
from evocore.plugins.source import Hook, PluginSource, attribute_of, is_declaration

Prepare = Callable[[Any, str, bool], Any]
"""Takes a function, its name and whether the user wrote it."""
_SIGNATURE = numba.int64(Pointer(Run), Pointer(Scratch), numba.int64)
_CHECKED = {"boundscheck": True, "error_model": "python", "pipeline_class": CheckingShapes}


class _Fields(np.record):  # type: ignore[misc]
    """As a compiled hook sees a record: a field called `size` or `mean` is that field."""

    def __getattribute__(self, name: str) -> Any:
        if name in super().__getattribute__("dtype").names:
            return self[name].item()
        return super().__getattribute__(name)


def _record(fields: dict[str, tuple[Any, int]], words: int, kind: Any) -> np.dtype[Any]:
    formats, offsets = zip(*fields.values(), strict=True)
    layout = {"names": [*fields], "formats": formats, "offsets": [8 * each for each in offsets]}
    return np.dtype((kind, layout | {"itemsize": 8 * words}))


def _setting_record(source: PluginSource, kind: Any = np.void) -> np.dtype[Any]:
    """The words of `Hooks.setting`, by name."""
    fields: dict[str, tuple[Any, int]] = {
        name: (member.dtype, member.word)
        for name, member in Setting.members.items()
        if not specs()[name].choices
    }
    for word, (name, default) in enumerate(source.defaults.items(), Setting.length):
        fields[name] = np.int64 if isinstance(default, int) else np.float64, word
    return _record(fields, Setting.length + len(source.defaults), kind)


def _caller(source: PluginSource, hook: Hook, prepare: Prepare, kind: Any) -> dict[str, Any]:
    """The globals of the code that calls a hook. Every function goes through `prepare`."""
    assert source.origins
    functions = define(source)
    functions |= {name: prepare(functions[name], name, True) for name in source.origins}
    metrics = {
        name: (np.float64, getattr(METRIC, name))
        for name, each in METRICS.items()
        if not each.per_run
    }
    edits = hook.kind == "each_generation"
    names = vars(world) | {
        "HOOK": functions[hook.name],
        "SETTING": _setting_record(source, kind),
        "METRICS": _record(metrics, METRIC.shares, kind),
        "ACCESS": world.writable if edits else read_only,
        "READS_BELIEFS": "beliefs" in hook.reads,
    }
    callers = {"ON_WORLD": world.call_once if edits else world.call_on_models}
    for name, function in (callers | {"CALLER": world.call_with_world}).items():
        names[name] = prepare(copy_of(function, names), name, False)
    return names


def uncompiled(source: PluginSource, hook: Hook) -> Any:
    return _caller(source, hook, lambda function, *_: function, _Fields)["CALLER"]


@lru_cache(maxsize=64)
def compile_hooks(source: PluginSource) -> list[Any]:
    """Each hook as a C function. They are cached on disk by the plug-in's text."""
    return [_compile(source, hook) for hook in source.hooks]


def _compile(source: PluginSource, hook: Hook) -> Any:
    # Numba tells cached functions apart by their names alone.
    identity = f"{source.digest} {hook.name} {cache.fingerprint()} {Path(__file__).read_text()}"
    mark = hashlib.sha256(identity.encode()).hexdigest()[:16]

    def jitted(function: Any, name: str, is_users: bool) -> Any:
        function.__qualname__ = f"{name}_{mark}"
        options = _CHECKED if is_users else {"boundscheck": False, "error_model": "numpy"}
        return numba.njit(
            forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **options
        )(function)

    guarded = copy_of(world.call_guarded, _caller(source, hook, jitted, np.void))
    guarded.__qualname__ = f"hook_{mark}"
    try:
        with caching_in(cache.for_plugins()), warnings.catch_warnings():
            warnings.simplefilter("ignore", numba.NumbaWarning)
            return numba.cfunc(_SIGNATURE, cache=True)(guarded)
    except Exception as error:
        raise compile_error(source, hook, error) from None


def is_plain(source: PluginSource) -> bool:
    return source.debug or INTERPRETED


_METHODS = {"random": world.random, "normal": world.normal}
_STOP = "if evocore_must_stop(): raise InterruptedError"


class _Adjust(ast.NodeTransformer):
    """Numba knows a named tuple's fields, but not its methods."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.func, ast.Attribute) and node.func.attr in _METHODS:
            node.args.insert(0, node.func.value)
            node.func = ast.Name(f"evocore_{node.func.attr}", ast.Load())
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        match node:
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
                # Copies, or in a swap the first assignment would overwrite the second's source.
                for i, target in enumerate(targets[: len(values)]):
                    if attribute_of(target) in ARRAYS:
                        values[i] = ast.BinOp(values[i], ast.Mult(), ast.Constant(1))
        return self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        if node.attr == "frequency":
            return ast.Call(ast.Name("evocore_frequency", ast.Load()), [node.value], [])
        if node.attr in ARRAYS and isinstance(node.ctx, ast.Store):
            # `world.signal *= 2` means its entries.
            node.ctx = ast.Load()
            return ast.Subscript(node, ast.Slice(), ast.Store())
        return node

    def _loop(self, node: ast.For | ast.While) -> ast.AST:
        self.generic_visit(node)
        check = ast.parse(_STOP).body[0]
        for part in ast.walk(check):
            ast.copy_location(part, node)
        node.body.insert(0, check)
        return node

    visit_For = visit_While = _loop


def define(source: PluginSource) -> dict[str, Any]:
    """The plug-in's names. Tracebacks and debuggers see each function in the user's own file."""
    assert source.origins
    names: dict[str, Any] = {f"evocore_{name}": each for name, each in _METHODS.items()}
    names |= {"evocore_frequency": world.frequency, "evocore_must_stop": must_stop}
    # Numba's cache has to be able to import a function's module.
    names["__name__"] = __name__
    future, *body = ast.parse(source.text).body
    for node in body:
        file = source.name
        if isinstance(node, ast.FunctionDef):
            node.decorator_list, (file, line) = [], source.origins[node.name]
            ast.increment_lineno(node, line - node.lineno)
            ast.fix_missing_locations(_Adjust().visit(node))
        if not is_declaration(node):
            exec(compile(ast.Module([future, node], []), file, "exec"), names)
    # As when compiled. Otherwise plain Python would carry edits from one run to the next.
    for constant in names.values():
        if isinstance(constant, np.ndarray):
            constant.flags.writeable = False
    return names


def copy_of(function: Any, names: dict[str, Any]) -> FunctionType:
    """The function with other globals."""
    return FunctionType(function.__code__, names)


_SAYS = re.compile(r"\s*(?!Failed)\S")
_DEBUG = "With --debug-plugin (debug_plugin=True) hooks run as plain Python."
_IN_OTHER_WORDS = {
    r"Unknown attribute '(random|normal)' of type World": r"write world.\1() in full",
    r"Unknown attribute '(\w+)' of type (World|Model)": r"a \2 has no \1",
    r"(?:Field |KeyError\()'(\w+)'": r"there is no parameter or built-in metric \1",
    r"Untyped global name '(\w+)'": r"\1 is not defined, or Numba cannot compile it",
    r"NameError: name '(\w+)' is not defined": r"\1 is not defined",
    r"Cannot modify readonly array|setitem\(readonly": "it changes an array that it may only read",
    r">>> (float\(array|mul\(float64, [^a]).*(?s:.*)HOOK\(model": "it must return one number",
    r">>> [gs]etitem\(array\(.*?\), float64": "an index must be a whole number. Use int()",
    r">>> (.*)": r"Numba has no \1",
}
"""Numba's messages are long, and speak of its own types."""


def compile_error(source: PluginSource, hook: Hook, error: Exception) -> InputError:
    text = re.sub(r"\x1b\[[\d;]*m", "", f"{error!r}" if type(error) is KeyError else str(error))
    reason = next(line for line in [*text.splitlines(), repr(error)] if _SAYS.match(line))
    places = [*_places_in(source, text), source.place(hook.name)]
    for pattern, words in _IN_OTHER_WORDS.items():
        if match := re.search(pattern, text):
            reason = re.sub(r"\b(World|Model)\b", lambda it: it[0].lower(), match.expand(words))
            places[-1:-1] = _places_naming(source, *match.groups()[:1])
            break
    return InputError(
        f"The hook {hook.name} does not compile ({places[0]}): {reason.rstrip('.'):.300}. {_DEBUG}"
    )


def _places_in(source: PluginSource, text: str) -> Iterator[str]:
    files = {Path(origin.file).name: origin.file for origin in (source.origins or {}).values()}
    for file, line in re.findall(r'File "(.*?)", line (\d+)', text):
        if Path(file).name in files:
            yield f"{files[Path(file).name]}, line {line}"


def _places_naming(source: PluginSource, *names: str) -> Iterator[str]:
    for function in ast.parse(source.text).body:
        if isinstance(function, ast.FunctionDef):
            for node in ast.walk(function):
                name = attribute_of(node) or getattr(node, "id", None)
                if isinstance(node, ast.expr) and name in names:
                    yield source.place(function.name, node.lineno - function.lineno)
