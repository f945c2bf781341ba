"""Losing and gaining beliefs."""

from numba import int64

from evocore.kernels.elementary import hazard
from evocore.kernels.genome import belief_at, form_of, put
from evocore.kernels.jit import inline, njit
from evocore.kernels.rng import below
from evocore.kernels.state import Genome, Run, Scratch
from evocore.kernels.unheld import (
    choose_method,
    draw_unheld,
    hold,
    start_drawing,
    stop_drawing,
)
from evocore.kernels.variates import exponential


@inline
def _failures(time: float, each: float) -> int:
    """How many trials of this hazard fail before an exponential clock ticks at this time."""
    return int(min(time / max(each, 1e-300), 2.0**40))


@njit
def resize(run: Run, scratch: Scratch, genome: Genome, size: int, first_draw: float) -> None:
    """Lose and then gain beliefs. The first draw counts here if it found no swap."""
    form, births, stream, lost = form_of(run), run.births, scratch.stream, scratch.held
    losses, time = 0, hazard(first_draw) - births.swap * size
    time = time if time >= 0 else exponential(stream)
    place = _failures(time, births.loss)
    while place < size:
        lost[losses], losses = place, losses + 1
        place += 1 + _failures(exponential(stream), births.loss)
    time = exponential(stream) if losses else max(time - births.loss * size, 0.0)
    spared = below(stream, size) if losses == size else -1
    # From the back, so that the belief which fills a gap is never one still to be lost.
    for i in range(losses - 1, -1, -1):
        if i != spared:
            size -= 1
            put(form, genome, int64(lost[i]), belief_at(form, genome, size))
            put(form, genome, size, form.vacant)

    trial, trials = _failures(time, births.gain), run.setting.beliefs_per_model
    if trial >= trials or not births.gain:
        return
    method = choose_method(form, size, run.setting.gain_rate * trials)
    start_drawing(scratch, method, form, genome, size)
    while trial < trials and size < form.capacity:
        new = draw_unheld(scratch, method, form, genome, below(stream, form.vacant))
        hold(scratch, method, new)
        put(form, genome, size, new)
        size, trial = size + 1, trial + 1 + _failures(exponential(stream), births.gain)
    stop_drawing(scratch, method, form, genome, size)
