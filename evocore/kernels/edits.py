"""Values and signals on the user's scale, and taking in what a user has changed in them."""

from evocore.kernels.constants import (
    FAINT_REACH,
    FLOAT_REACH,
    LARGEST_EDIT,
    SELECTION,
    WHOLE_REACH,
    WHOLE_SUM,
)
from evocore.kernels.jit import inline, njit
from evocore.kernels.pool import settle_signals
from evocore.kernels.state import Floats, Run


@inline
def _shift(own: Floats, centre: float, shown: Floats) -> None:
    for belief in range(len(own)):
        shown[belief] = own[belief] + centre


@njit
def show_pool(run: Run) -> None:
    hooks, pool, beliefs = run.hooks, run.pool, run.setting.beliefs
    if not hooks.shown:
        _shift(pool.value[:beliefs], run.cell.centre_v, hooks.value)
        _shift(pool.signal[:beliefs], run.cell.centre_a, hooks.signal)
    hooks.shown = True


@njit
def _is_edited(shown: Floats, own: Floats, centre: float) -> bool:
    edited = False
    for belief in range(len(shown)):
        edited |= shown[belief] != own[belief] + centre
    return edited


@njit
def _count_beyond(numbers: Floats, centre: float, reach: float) -> int:
    """NaN lies beyond any reach."""
    within = 0
    for belief in range(len(numbers)):
        within += abs(numbers[belief] - centre) <= reach
    return len(numbers) - within


@njit
def _take(shown: Floats, before: Floats, centre: float, out: Floats) -> float:
    """Move `out` as far as each edit has moved `before`. Returns the reach of what was moved."""
    reach = 0.0
    for belief in range(len(shown)):
        if shown[belief] != before[belief] + centre:
            out[belief] = (out[belief] - before[belief]) + (shown[belief] - centre)
            reach = max(reach, abs(out[belief]))
    return reach


@inline
def _narrowed(shown: Floats, centre: float, reach: float) -> float:
    """A pool that has shrunk far is summed in finer units."""
    if not _count_beyond(shown, centre, reach / 16):
        while reach > 1e-250 and not _count_beyond(shown, centre, reach / 2):
            reach /= 2
    return reach


@inline
def _choose_sums(run: Run, reach: float, of_signals: bool) -> None:
    """Give up, for the rest of the run, whatever way to sum is not precise enough any more."""
    cell, ties = run.cell, of_signals and run.setting.selection != SELECTION.softmax
    cell.whole_sums &= reach <= WHOLE_REACH and reach * cell.capacity <= WHOLE_SUM and not ties
    cell.incremental &= reach <= (FLOAT_REACH if cell.binary else FAINT_REACH)
    cell.keeps_sums &= cell.incremental


@njit
def take_edits(run: Run) -> bool:
    """False, with nothing changed, if a number is not finite or too large to add up."""
    cell, pool, reach = run.cell, run.pool, 0.0
    value, signal = run.hooks.value[: run.setting.beliefs], run.hooks.signal[: run.setting.beliefs]
    of_values = cell.edits_value and _is_edited(value, pool.value, cell.centre_v)
    of_signals = cell.edits_signal and _is_edited(signal, pool.signal, cell.centre_a)
    if not (of_values or of_signals):
        return True
    if _count_beyond(value, 0.0, LARGEST_EDIT) or _count_beyond(signal, 0.0, LARGEST_EDIT):
        return False
    if of_values:
        reach = _take(value, pool.value, cell.centre_v, pool.value)
        cell.reach_v = _narrowed(value, cell.centre_v, cell.reach_v)
    if of_signals:
        for row in range(cell.signal_rows):
            reach = max(reach, _take(signal, pool.signal, cell.centre_a, pool.signals[row]))
        cell.reach_a = _narrowed(signal, cell.centre_a, cell.reach_a)
        cell.moved_reach_a = _narrowed(signal, cell.centre_a, cell.moved_reach_a)
    _choose_sums(run, reach + abs(run.setting.interaction_strength), of_signals)
    settle_signals(run)
    return True
