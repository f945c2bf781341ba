"""Compiling a plug-in's hooks, and connecting them to a lane."""

import hashlib
import warnings
from collections.abc import Callable
from functools import lru_cache
from typing import Any
from zlib import crc32

import numba
import numpy as np

from evocore.engine.hook_code import copy_of, define
from evocore.engine.hook_errors import compile_error
from evocore.inputs.plugin_source import Hook, PluginSource
from evocore.kernels import cache, world
from evocore.kernels._native.calls import CALLBACK, read_only
from evocore.kernels._native.pointer import Pointer
from evocore.kernels._native.shapes import CheckingShapes
from evocore.kernels.constants import METRIC
from evocore.kernels.jit import INTERPRETED, caching_in
from evocore.kernels.state import Run, Scratch, Setting
from evocore.metrics import METRICS
from evocore.parameters import specs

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
    identity = f"{source.digest} {hook.name} {cache.fingerprint()}"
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


class Connection:
    """A plug-in's hooks in one lane. It has to live for as long as the lane runs."""

    def __init__(self, source: PluginSource, run: Run) -> None:
        self.error: BaseException | None = None
        """What a hook has raised, if it ran as plain Python."""
        if is_plain(source):
            self._functions = [self._callback(uncompiled(source, it), run) for it in source.hooks]
        else:
            self._functions = [CALLBACK(each.address) for each in compile_hooks(source)]
        run.hooks.addresses = np.array([np.frombuffer(it, np.int64)[0] for it in self._functions])
        # By name, so that adding a metric leaves the other hooks' random numbers alone.
        run.hooks.streams = np.array([crc32(hook.name.encode()) for hook in source.hooks])
        assigned = {name for hook in source.hooks for name in hook.sets}
        run.hooks.settable = np.array([name in assigned for name in Setting.members])

    def _callback(self, caller: Callable[[Run, Scratch, int], None], run: Run) -> Any:
        def guarded(_run: int, _scratch: int, block: int) -> int:
            try:
                caller(run, run.scratch[0], block)
            except BaseException as error:
                self.error = error
                return 1
            return 0

        return CALLBACK(guarded)
