"""Connecting a plug-in's hooks to a run, and explaining their failures."""

import traceback
from bdb import BdbQuit
from collections.abc import Callable
from typing import Any
from zlib import crc32

import numpy as np

from evocore.engine.faults import LIMIT, first_invalid, invalid_edit
from evocore.errors import PluginError
from evocore.kernels._native.calls import CALLBACK
from evocore.kernels.constants import BLOCK, FAULT
from evocore.kernels.hooks import open_hook_stream, show_world
from evocore.kernels.state import Run, Scratch, Setting
from evocore.parameters import PARAMETERS
from evocore.plugins.compiling import DEBUG_HINT, compile_hooks, is_plain, uncompiled
from evocore.plugins.rules import RATES
from evocore.plugins.source import Hook, PluginSource


class Connection:
    """A plug-in's hooks, installed in a run. Keep it for as long as the kernels may call them."""

    def __init__(self, source: PluginSource, run: Run) -> None:
        self._source, self._run = source, run
        self._error: BaseException | None = None
        """What a hook has raised, if it ran as plain Python."""
        self._retried: tuple[int, ...] = ()
        """The task, generation and hook of the last call that was given a second try."""
        if is_plain(source):
            self._functions = [self._callback(uncompiled(source, hook)) for hook in source.hooks]
        else:
            self._functions = [CALLBACK(hook.address) for hook in compile_hooks(source)]
        addresses = [np.frombuffer(function, np.int64)[0] for function in self._functions]
        run.hooks.addresses = np.array(addresses)
        # By name, so that adding a metric leaves the other hooks' random numbers alone.
        run.hooks.streams = np.array([crc32(hook.name.encode()) for hook in source.hooks])
        assigned = {name for hook in source.hooks for name in hook.sets}
        run.hooks.settable = np.array([name in assigned for name in Setting.members])

    def _callback(self, caller: Callable[[Run, Scratch, int], None]) -> Any:
        """Let the kernels call a plain Python hook as they call a compiled one."""
        run = self._run

        def guarded(_run: int, _scratch: int, block: int) -> int:
            try:
                caller(run, run.scratch[0], block)
            except BaseException as error:
                self._error = error
                return 1
            return 0

        return CALLBACK(guarded)

    def raise_failure(self, run_name: str) -> None:
        """Raise `PluginError` if a hook's mistake has halted the run. Otherwise it can go on."""
        source, run = self._source, self._run
        faulty = [scratch for scratch in run.scratch if scratch.fault != FAULT.none]
        if not faulty or self._retry(faulty):
            return
        scratch = min(faulty, key=lambda scratch: scratch.failed_block)
        hook, cause = source.hooks[run.hooks.current], None
        if scratch.fault == FAULT.exception:
            cause = self._error if is_plain(source) else _replay(source, hook, run, scratch)
            reason = _describe_exception(source, cause)
        elif scratch.fault == FAULT.setting:
            reason = _invalid_rate(run)
        elif scratch.fault == FAULT.pool:
            reason = invalid_edit(run)
        else:
            scores = run.roulette.scores[scratch.failed_block * BLOCK :]
            reason = f"it returned {scores[first_invalid(scores)]}, and the result {LIMIT}"
        raise PluginError(
            f"The hook {hook.name} failed in generation {run.hooks.generation} of {run_name}: "
            f"{reason}"
        ) from cause

    def _retry(self, faulty: list[Scratch]) -> bool:
        """Clear the faults and return True if another job's interruption may have caused them.

        Stopping one job raises an exception in every hook of the process, and compiled code cannot
        say which exception it met. A hook edits only copies, so it is called again, and a mistake
        of its own then recurs.
        """
        run = self._run
        call = int(run.task), int(run.hooks.generation), int(run.hooks.current)
        if call == self._retried or not any(part.fault == FAULT.exception for part in faulty):
            return False
        if is_plain(self._source) and not isinstance(self._error, InterruptedError):
            return False
        self._retried = call
        for scratch in faulty:
            scratch.fault = FAULT.none
        return True


def _replay(source: PluginSource, hook: Hook, run: Run, scratch: Scratch) -> Exception | None:
    """Call a failed hook as plain Python on the same input, and return what it raises."""
    # Compiled code fails on a division by 0, where NumPy's numbers only do so when told to.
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


def _describe_exception(source: PluginSource, error: BaseException | None) -> str:
    assert source.origins
    if error is None:
        return (
            "it raised an exception that plain Python does not, such as a division by 0. "
            + DEBUG_HINT
        )
    if isinstance(error, BdbQuit):
        return "the debugger was quit."
    files = {origin.file for origin in source.origins.values()}
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in files
    ]
    if not frames:
        # The hook itself came to its end, so the fault lies in what it returned.
        return "it must return one number."
    summary = traceback.format_exception_only(error)[0].strip()
    return f"{frames[-1].filename}, line {frames[-1].lineno}: {summary}"


def _invalid_rate(run: Run) -> str:
    for name in RATES:
        if not PARAMETERS[name].allows(rate := getattr(run.setting, name).item()):
            return str(PARAMETERS[name].refusal(rate))
    raise AssertionError("The kernels and the declarations disagree on a rate's limits.")
