"""The error for a lane that a plug-in's mistake has halted."""

import numpy as np
from numpy.typing import NDArray

from evocore.engine.hook_errors import exception_in_words
from evocore.engine.hooks import Connection, is_plain, uncompiled
from evocore.errors import InputError, PluginError
from evocore.inputs.plugin_source import Hook, PluginSource
from evocore.kernels.constants import BLOCK, FAULT, LARGEST_EDIT
from evocore.kernels.hooks import open_hook_stream, show_world
from evocore.kernels.state import Run, Scratch
from evocore.parameters import Parameters, explained
from evocore.plugins.rules import RATES

_LIMIT = f"must be a number within ±{LARGEST_EDIT:g}."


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
        reason = f"it returned {scores[_first_invalid(scores)]}, and the result {_LIMIT}"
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


def _first_invalid(numbers: NDArray[np.float64]) -> int:
    return int(np.argmin(abs(numbers) <= LARGEST_EDIT))


def invalid_edit(run: Run) -> str:
    """Why `take_edits` has refused."""
    shown = np.stack([run.hooks.value, run.hooks.signal])[:, : run.setting.beliefs]
    row, belief = divmod(_first_invalid(shown), shown.shape[1])
    return f"{('value', 'signal')[row]}[{belief}] is {shown[row, belief]}, and {_LIMIT}"
