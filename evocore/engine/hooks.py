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
from evocore.kernels._native.calls import CALLBACK
from evocore.kernels._native.pointer import Pointer
from evocore.kernels.constants import METRIC
from evocore.kernels.jit import caching_in
from evocore.kernels.state import Run, Scratch, Setting
from evocore.metrics import METRICS
from evocore.parameters import specs

_SIGNATURE = numba.int64(Pointer(Run), Pointer(Scratch), numba.int64)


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


def setting_record(source: PluginSource, kind: Any = np.void) -> np.dtype[Any]:
    """The words of `Hooks.setting`, by name."""
    fields: dict[str, tuple[Any, int]] = {
        name: (member.dtype, member.word)
        for name, member in Setting.members.items()
        if not specs()[name].choices
    }
    for word, (name, default) in enumerate(source.defaults.items(), Setting.length):
        fields[name] = np.int64 if isinstance(default, int) else np.float64, word
    return _record(fields, Setting.length + len(source.defaults), kind)


def _names(source: PluginSource, hook: Hook, function: Any, kind: Any) -> dict[str, Any]:
    """The globals of the hook's caller."""
    metrics = {
        name: (np.float64, getattr(METRIC, name))
        for name, each in METRICS.items()
        if not each.per_run
    }
    names = vars(world) | {"HOOK": function, "READS_BELIEFS": "beliefs" in hook.reads}
    names["SETTING"] = setting_record(source, kind)
    names["METRICS"] = _record(metrics, METRIC.shares, kind)
    caller = world.call_on_world if hook.kind == "each_generation" else world.call_on_models
    names["CALLER"] = copy_of(caller, names)
    return names


def uncompiled(source: PluginSource, hook: Hook) -> Any:
    return _names(source, hook, define(source)[hook.name], _Fields)["CALLER"]


@lru_cache(maxsize=64)
def compile_hooks(source: PluginSource) -> list[Any]:
    """Each hook as a C function. They are cached on disk by the plug-in's text."""
    assert source.origins
    # Numba tells cached functions apart by their names alone.
    mark = hashlib.sha256(f"{source.digest} {cache.fingerprint()}".encode()).hexdigest()[:16]

    def marked(function: Any, name: str) -> Any:
        function.__qualname__ = f"{name}_{mark}"
        return function

    functions, compiled = define(source), []
    for name in source.origins:
        functions[name] = numba.njit(boundscheck=True)(marked(functions[name], name))
    for hook in source.hooks:
        names = _names(source, hook, functions[hook.name], np.void)
        names["CALLER"] = numba.njit(error_model="numpy")(
            marked(names["CALLER"], f"on_{hook.name}")
        )
        guarded = marked(copy_of(world.call_guarded, names), f"guarded_{hook.name}")
        try:
            with caching_in(cache.for_plugins()), warnings.catch_warnings():
                warnings.simplefilter("ignore", numba.NumbaWarning)
                compiled.append(numba.cfunc(_SIGNATURE, cache=True)(guarded))
        except Exception as error:
            raise compile_error(source, hook, error) from None
    return compiled


def is_plain(source: PluginSource) -> bool:
    return source.debug or bool(numba.config.DISABLE_JIT)


class Connection:
    """A plug-in's hooks in one lane. It has to live for as long as the lane runs."""

    def __init__(self, source: PluginSource, run: Run) -> None:
        self.error: BaseException | None = None
        """What a hook has raised, if it ran as plain Python."""
        if is_plain(source):
            self._functions = [self._callback(uncompiled(source, it), run) for it in source.hooks]
        else:
            self._functions = [each.ctypes for each in compile_hooks(source)]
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
