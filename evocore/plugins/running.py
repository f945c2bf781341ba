"""Connecting hooks to a run, and explaining their failures."""

import traceback
from bdb import BdbQuit
from collections.abc import Callable
from typing import Any
from zlib import crc32

import numpy as np

from evocore.engine.faults import LIMIT, first_invalid, invalid_edit
from evocore.errors import InputError, PluginError
from evocore.kernels._native.calls import CALLBACK
from evocore.kernels.constants import BLOCK, FAULT
from evocore.kernels.hooks import open_hook_stream, show_world
from evocore.kernels.state import Run, Scratch, Setting
from evocore.parameters import Parameters, explained
from evocore.plugins.compiling import _DEBUG, compile_hooks, is_plain, uncompiled
from evocore.plugins.rules import RATES
from evocore.plugins.source import Hook, PluginSource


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


def raise_fault(source: PluginSource, connection: Connection, run: Run, which: str) -> None:
    """If the run has one. `which` names the run."""
    faulty = [scratch for scratch in run.scratch if scratch.fault != FAULT.none]
    if not faulty:
        return
    scratch, hook = min(faulty, key=lambda each: each.failed_block), source.hooks[run.hooks.current]
    cause = None
    if scratch.fault == FAULT.exception:
        cause = connection.error if is_plain(source) else _replay(source, hook, run, scratch)
        reason = exception_in_words(source, cause)
    elif scratch.fault == FAULT.setting:
        reason = _invalid_rate(run)
    elif scratch.fault == FAULT.pool:
        reason = invalid_edit(run)
    else:
        scores = run.roulette.scores[scratch.failed_block * BLOCK :]
        reason = f"it returned {scores[first_invalid(scores)]}, and the result {LIMIT}"
    raise PluginError(
        f"The hook {hook.name} failed in generation {run.hooks.generation} of {which}: {reason}"
    ) from cause


def _replay(source: PluginSource, hook: Hook, run: Run, scratch: Scratch) -> Exception | None:
    """Compiled code says only that it failed. Plain Python, on the same input, says where."""
    # Unlike NumPy's numbers, compiled ones cannot be divided by 0.
    for strict in (False, True):
        show_world(run)
        open_hook_stream(run, scratch, scratch.failed_block)
        try:
            with np.errstate(all="raise" if strict else "ignore", under="ignore", over="ignore"):
                uncompiled(source, hook)(run, scratch, int(scratch.failed_block))
        except Exception as error:
            return error
        run.hooks.shown = False
    return None


def _invalid_rate(run: Run) -> str:
    try:
        with explained():
            Parameters(**{name: getattr(run.setting, name).item() for name in RATES})
    except InputError as error:
        return str(error)
    raise AssertionError("The kernels and the declarations disagree on a rate's limits.")


def exception_in_words(source: PluginSource, error: BaseException | None) -> str:
    assert source.origins
    if error is None:
        return (
            f"it raised an exception that plain Python does not, such as a division by 0. {_DEBUG}"
        )
    if isinstance(error, BdbQuit):
        return "the debugger was quit."
    frames = traceback.extract_tb(error.__traceback__)
    files = {origin.file for origin in source.origins.values()}
    if not (own := [frame for frame in frames if frame.filename in files]):
        return "it must return one number."
    what = traceback.format_exception_only(error)[0].strip()
    return f"{own[-1].filename}, line {own[-1].lineno}: {what}"
