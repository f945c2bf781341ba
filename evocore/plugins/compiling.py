"""Turning a plug-in's text into functions for the kernels to call, compiled or as plain Python."""

import ast
import hashlib
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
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
from evocore.parameters import PARAMETERS
from evocore.plugins.rules import ARRAYS
from evocore.plugins.source import Hook, PluginSource, attribute_of, is_declaration

DEBUG_HINT = "With --debug-plugin (debug_plugin=True) hooks run as plain Python."
_SIGNATURE = numba.int64(Pointer(Run), Pointer(Scratch), numba.int64)
_INLINED = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_CHECKED = {"boundscheck": True, "error_model": "python", "pipeline_class": CheckingShapes}
_UNCHECKED = {"boundscheck": False, "error_model": "numpy"}


def is_plain(source: PluginSource) -> bool:
    """Whether the hooks run as plain Python."""
    return source.debug or INTERPRETED


def uncompiled(source: PluginSource, hook: Hook) -> Any:
    """Return a plain Python function of `(run, scratch, block)` that calls the hook."""
    return _caller_globals(source, hook, lambda function, *_: function, _PlainRecord)["CALLER"]


@lru_cache(maxsize=64)
def compile_hooks(source: PluginSource) -> list[Any]:
    """Return a C function for each hook. It takes `(run, scratch, block)`, and 1 means failure."""
    return [_load_or_compile(source, hook) for hook in source.hooks]


def _load_or_compile(source: PluginSource, hook: Hook) -> Any:
    # Numba tells cached functions apart by name, so the name has to change with all that they use.
    identity = source.digest, hook.name, sorted(hook.reads), cache.fingerprint()
    key = hashlib.sha256(repr(identity).encode() + Path(__file__).read_bytes()).hexdigest()[:16]
    try:
        if cached := list(cache.for_plugins().glob(f"*/*{key}*.nb[ic]")):
            with suppress(Exception):
                return _compile(source, hook, key)
            # The hook has compiled before, so its files are damaged.
            for path in cached:
                path.unlink(missing_ok=True)
        return _compile(source, hook, key)
    except Exception as error:
        raise _compile_error(source, hook, error) from None


def _compile(source: PluginSource, hook: Hook, key: str) -> Any:
    def jitted(function: Any, name: str, is_users: bool) -> Any:
        function.__qualname__ = f"{name}_{key}"
        return numba.njit(**_INLINED, **(_CHECKED if is_users else _UNCHECKED))(function)

    names = _caller_globals(source, hook, jitted, np.void)
    guarded = FunctionType(world.call_guarded.__code__, names)
    guarded.__qualname__ = f"hook_{key}"
    with caching_in(cache.for_plugins()), warnings.catch_warnings():
        warnings.simplefilter("ignore", numba.NumbaWarning)
        return numba.cfunc(_SIGNATURE, cache=True)(guarded)


def _caller_globals(
    source: PluginSource, hook: Hook, wrap: Callable[[Any, str, bool], Any], record_type: type
) -> dict[str, Any]:
    """Copy the globals of `kernels/world.py`, with its placeholders filled in for one hook.

    Every function goes through `wrap`, with its name and whether the user wrote it.
    """
    assert source.origins
    functions = _define_functions(source)
    functions |= {name: wrap(functions[name], name, True) for name in source.origins}
    edits = hook.kind == "each_generation"
    names = vars(world) | {
        "HOOK": functions[hook.name],
        "SETTING": _setting_dtype(source, record_type),
        "METRICS": _metrics_dtype(record_type),
        "ACCESS": world.writable if edits else read_only,
        "READS_BELIEFS": "beliefs" in hook.reads,
    }
    on_world = world.call_once if edits else world.call_on_models
    for name, function in (("ON_WORLD", on_world), ("CALLER", world.call_with_world)):
        names[name] = wrap(FunctionType(function.__code__, names), name, False)
    return names


# The user's functions


def _define_functions(source: PluginSource) -> dict[str, Any]:
    """Run the text and return its names. Tracebacks show each function in the user's own file."""
    assert source.origins
    names: dict[str, Any] = {
        # Numba's cache has to be able to import a function's module.
        "__name__": __name__,
        "evocore_random": world.random,
        "evocore_normal": world.normal,
        "evocore_frequency": world.frequency,
        "evocore_must_stop": must_stop,
    }
    future, *body = ast.parse(source.text).body
    for node in body:
        file = source.name
        if isinstance(node, ast.FunctionDef):
            file, line = source.origins[node.name]
            node.decorator_list = []
            ast.increment_lineno(node, line - node.lineno)
            ast.fix_missing_locations(_Rewriter().visit(node))
        if not is_declaration(node):
            exec(compile(ast.Module([future, node], []), file, "exec"), names)
    # Numba freezes global arrays. Plain Python would carry edits from one run to the next.
    for constant in names.values():
        if isinstance(constant, np.ndarray):
            constant.flags.writeable = False
    return names


class _Rewriter(ast.NodeTransformer):
    """Rewrites a user's function so that Numba can compile it and Ctrl-C can stop it."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        """Make `world.random()` a function call: Numba does not know a named tuple's methods."""
        self.generic_visit(node)
        if isinstance(node.func, ast.Attribute) and node.func.attr in ("random", "normal"):
            node.args.insert(0, node.func.value)
            node.func = ast.Name(f"evocore_{node.func.attr}")
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        """Make `world.frequency` a function call, and `world.signal = x` fill the array."""
        self.generic_visit(node)
        if node.attr == "frequency":
            return ast.Call(ast.Name("evocore_frequency"), [node.value], [])
        if node.attr in ARRAYS and isinstance(node.ctx, ast.Store):
            node.ctx = ast.Load()
            return ast.Subscript(node, ast.Slice(), ast.Store())
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        """Copy arrays that are swapped, or the first would be filled before it had been read."""
        match node:
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
                for i, target in enumerate(targets[: len(values)]):
                    if attribute_of(target) in ARRAYS:
                        values[i] = ast.BinOp(values[i], ast.Mult(), ast.Constant(1))
        return self.generic_visit(node)

    def _visit_loop(self, node: ast.For | ast.While) -> ast.AST:
        """Begin every pass of a loop by checking for an interruption."""
        self.generic_visit(node)
        check = ast.parse("if evocore_must_stop(): raise InterruptedError").body[0]
        for part in ast.walk(check):
            ast.copy_location(part, node)
        node.body.insert(0, check)
        return node

    visit_For = visit_While = _visit_loop


# The types of `world.setting` and `world.metrics`, which name the 8-byte words of an array


class _PlainRecord(np.record):  # type: ignore[misc]
    """Behaves as a record does in compiled code, where a field called `size` hides NumPy's."""

    def __getattribute__(self, name: str) -> Any:
        if name in super().__getattribute__("dtype").names:
            return self[name].item()
        return super().__getattribute__(name)


def _setting_dtype(source: PluginSource, record_type: type) -> np.dtype[Any]:
    fields: dict[str, tuple[Any, int]] = {
        name: (member.dtype, member.word)
        for name, member in Setting.members.items()
        if not PARAMETERS[name].choices
    }
    for word, (name, default) in enumerate(source.defaults.items(), Setting.length):
        fields[name] = np.int64 if isinstance(default, int) else np.float64, word
    return _record_dtype(record_type, fields, Setting.length + len(source.defaults))


def _metrics_dtype(record_type: type) -> np.dtype[Any]:
    names = [name for name, metric in METRICS.items() if not metric.per_run]
    fields = {name: (np.float64, getattr(METRIC, name)) for name in names}
    return _record_dtype(record_type, fields, METRIC.shares)


def _record_dtype(record_type: Any, fields: dict[str, tuple[Any, int]], size: int) -> np.dtype[Any]:
    """Make a record of `size` words from each field's type and word."""
    formats, words = zip(*fields.values(), strict=True)
    layout = {"names": [*fields], "formats": formats, "offsets": [8 * word for word in words]}
    return np.dtype((record_type, layout | {"itemsize": 8 * size}))


# Numba's errors, which are long and speak of its own types

_PLAINER_MESSAGES = {
    r"Unknown attribute '(random|normal)' of type World": r"write world.\1() in full",
    r"Unknown attribute '(\w+)' of type World": r"a world has no \1",
    r"Unknown attribute '(\w+)' of type Model": r"a model has no \1",
    r"(?:Field |KeyError\()'(\w+)'": r"there is no parameter or built-in metric \1",
    r"Untyped global name '(\w+)'": r"\1 is not defined, or Numba cannot compile it",
    r"NameError: name '(\w+)' is not defined": r"\1 is not defined",
    r"Cannot modify readonly array|setitem\(readonly": "it changes an array that it may only read",
    r">>> (float\(array|mul\(float64, [^a]).*(?s:.*)HOOK\(model": "it must return one number",
    r">>> [gs]etitem\(array\(.*?\), float64": "an index must be a whole number. Use int()",
    r">>> (.*)": r"Numba has no \1",
}


def _compile_error(source: PluginSource, hook: Hook, error: Exception) -> InputError:
    """Say in one line why a hook does not compile, and where."""
    coloured = repr(error) if type(error) is KeyError else str(error)
    message = re.sub(r"\x1b\[[\d;]*m", "", coloured)
    lines = [*message.splitlines(), repr(error)]
    reason = next(line for line in lines if re.match(r"\s*(?!Failed)\S", line))
    places = list(_places_in(source, message))
    for pattern, plainer in _PLAINER_MESSAGES.items():
        if match := re.search(pattern, message):
            reason = match.expand(plainer)
            if match.groups():
                places += _places_using(source, match[1])
            break
    place = places[0] if places else source.place(hook.name)
    return InputError(
        f"The hook {hook.name} does not compile ({place}): {reason.rstrip('.'):.300}. {DEBUG_HINT}"
    )


def _places_in(source: PluginSource, message: str) -> Iterator[str]:
    """Yield the lines of the user's files that Numba's message cites."""
    files = {Path(origin.file).name: origin.file for origin in (source.origins or {}).values()}
    for file, line in re.findall(r'File "(.*?)", line (\d+)', message):
        if Path(file).name in files:
            yield f"{files[Path(file).name]}, line {line}"


def _places_using(source: PluginSource, name: str) -> Iterator[str]:
    """Yield the lines of the user's files that use a variable or attribute of this name."""
    for function in ast.parse(source.text).body:
        if isinstance(function, ast.FunctionDef):
            for node in ast.walk(function):
                used = attribute_of(node) or getattr(node, "id", None)
                if isinstance(node, ast.expr) and used == name:
                    yield source.place(function.name, node.lineno - function.lineno)
