"""Mutation, loss and gain of beliefs.

A birth is a row of trials: a swap for each held belief, a loss for each, then K gains. Each takes
up its hazard on a clock that ticks at exponential intervals, and succeeds if a tick falls within
it. So the cost is per success, not per trial, and a kind of trial that never succeeds changes no
other. Selection has already picked the children with a success, so their first tick is drawn given
that it falls within the row.
"""

from numba import get_thread_id, int64, prange, uint64

from evocore.kernels._native.instructions import copy
from evocore.kernels.blocks import blocks_for, bounds, check_finished, is_serial
from evocore.kernels.channels import keeps_sums
from evocore.kernels.constants import PURPOSE, TRAIT
from evocore.kernels.elementary import exp, hazard
from evocore.kernels.fitness import score_brood
from evocore.kernels.genome import Form, belief_at, form_of, put, size_of
from evocore.kernels.jit import inline, njit
from evocore.kernels.rng import below, derive, fill_exponential, fraction, open_stream, reserve
from evocore.kernels.state import Floats, Genome, Run, Scratch
from evocore.kernels.unheld import (
    choose_method,
    draw_unheld,
    hold,
    release,
    start_drawing,
    stop_drawing,
)

_TICKS = 64


@njit
def set_hazards(run: Run) -> None:
    setting, births, capacity = run.setting, run.births, run.cell.capacity
    births.swap, births.loss = hazard(setting.mutation_rate), hazard(setting.loss_rate)
    births.gain = hazard(setting.gain_rate) if run.cell.resizes else 0.0
    for size in range(1 if run.cell.resizes else capacity, capacity + 1):
        whole = (births.swap + births.loss) * size + births.gain * setting.beliefs_per_model
        births.chance[size] = whole * (1 - whole / 2) if whole < 1e-5 else 1 - exp(-whole)


@inline
def _tick(scratch: Scratch) -> float:
    if scratch.drawn == _TICKS:
        fill_exponential(scratch.stream, scratch.draws[:_TICKS])
        scratch.drawn = 0
    scratch.drawn += 1
    return float(scratch.draws[uint64(scratch.drawn - 1)])


@inline
def _failures(clock: float, each: float, left: int) -> int:
    """How many trials fail before a tick that is known to fall within those that are left."""
    return min(int(clock * (1 / each)), left - 1)


@inline
def _newcomer(run: Run, scratch: Scratch, method: int, form: Form, genome: Genome) -> int:
    """A belief that the child lacks: for an adversary, the most appealing of its candidates."""
    best = draw_unheld(scratch, method, form, genome)
    for _ in range(1, run.setting.adversary_candidates):
        candidate, appeal = (
            draw_unheld(scratch, method, form, genome),
            run.pool.labels[TRAIT.appeal],
        )
        best = candidate if appeal[uint64(candidate)] > appeal[uint64(best)] else best
    return best


@inline
def _swap(
    run: Run, scratch: Scratch, method: int, form: Form, genome: Genome, size: int, clock: float
) -> float:
    """Returns the time from the last of these trials to the next tick."""
    each, left = run.births.swap, size
    while clock < each * left:
        left -= _failures(clock, each, left) + 1
        if size < form.vacant:
            place, new = size - left - 1, _newcomer(run, scratch, method, form, genome)
            hold(scratch, method, new)
            release(scratch, method, belief_at(form, genome, place))
            put(form, genome, place, new)
        clock = _tick(scratch)
    return clock - each * left


@njit
def _resize(run: Run, scratch: Scratch, method: int, genome: Genome, clock: float) -> int:
    """Lose and then gain beliefs. Returns how many the child holds."""
    form, each, lost, losses = form_of(run), run.births.loss, scratch.held, 0
    size = left = size_of(form, genome)
    while clock < each * left:
        left -= _failures(clock, each, left) + 1
        lost[losses], losses, clock = left, losses + 1, _tick(scratch)
    clock -= each * left
    spared = below(scratch.stream, size) if losses == size else -1
    # These run from the back, so the belief that fills a gap is never one still to be lost.
    for i in range(losses):
        if i != spared:
            size -= 1
            release(scratch, method, belief_at(form, genome, int64(lost[i])))
            put(form, genome, int64(lost[i]), belief_at(form, genome, size))
            put(form, genome, size, form.vacant)

    each, left = run.births.gain, run.setting.beliefs_per_model
    while clock < each * left and size < form.capacity:
        left -= _failures(clock, each, left) + 1
        new = draw_unheld(scratch, method, form, genome)
        hold(scratch, method, new)
        put(form, genome, size, new)
        size, clock = size + 1, _tick(scratch)
    return size


@inline
def _first_ticks(run: Run, scratch: Scratch) -> Floats:
    form, genomes, slots = form_of(run), run.genotypes.genomes, scratch.brood.slots
    ticks, chance = scratch.first_ticks[: scratch.brood.size], run.births.chance
    for i in range(len(ticks)):
        ticks[i] = chance[size_of(form, genomes[slots[i]])]
    key = reserve(scratch.stream, len(ticks))
    for i in range(len(ticks)):
        ticks[i] = hazard(ticks[i] * fraction(derive(key, i)))
    return ticks


@njit
def _vary(run: Run, scratch: Scratch) -> None:
    form, genomes, slots = form_of(run), run.genotypes.genomes, scratch.brood.slots
    ticks, scratch.drawn = _first_ticks(run, scratch), _TICKS
    method = choose_method(run, form.capacity)
    for i in range(len(ticks)):
        if run.halted:
            return
        genome = genomes[slots[i]]
        size = size_of(form, genome)
        if form.resizes:
            method = choose_method(run, size)
        start_drawing(scratch, method, form, genome, size)
        clock = _swap(run, scratch, method, form, genome, size, ticks[i])
        if form.resizes:
            size = _resize(run, scratch, method, genome, clock)
        stop_drawing(scratch, method, form, genome, size)


@inline
def _slot_for(run: Run, birth: int) -> int:
    """The slots freed last are taken first, while they are still in the processor's cache."""
    genotypes = run.genotypes
    left = genotypes.free_count - 1 - birth
    return int(int64(genotypes.free[uint64(left)]) if left >= 0 else genotypes.used - 1 - left)


@njit
def _mutate_block(run: Run, scratch: Scratch, block: int) -> None:
    if run.halted:
        return
    brood, genomes, listed = scratch.brood, run.genotypes.genomes, run.population.slot
    start, stop = bounds(block, run.cell.brood, run.births.count)
    parents, positions = run.births.parent[start:stop], run.births.position[start:stop]
    slots, relatives, living = brood.slots, brood.relatives, listed[run.population.side]
    kept, incremental, previous = keeps_sums(run), run.cell.incremental, -1
    brood.size = len(parents)
    for i in range(len(parents)):
        slots[i] = living[positions[i]] = slot = _slot_for(run, start + i)
        relatives[i], previous = parents[i] if kept else previous, slot if incremental else -1
    for i in range(len(parents)):
        copy(genomes[parents[i]], genomes[slots[i]])
    open_stream(scratch.stream, run.key, PURPOSE.mutation, run.generation, block)
    _vary(run, scratch)
    if run.scored:
        score_brood(run, scratch)


@njit(parallel=True)
def mutate(run: Run) -> bool:
    """Give each of the births a genome, and score it unless all are to be. False if halted."""
    genotypes, births = run.genotypes, run.births.count
    blocks, finished = blocks_for(births, run.cell.brood), 0
    if is_serial(run, blocks):
        for block in range(blocks):
            _mutate_block(run, run.scratch[0], block)
    else:
        for block in prange(blocks):
            _mutate_block(run, run.scratch[get_thread_id()], block)
            finished += 1
        check_finished(finished, blocks)
    if run.halted:
        return False
    genotypes.used += max(births - genotypes.free_count, 0)
    genotypes.free_count = max(genotypes.free_count - births, 0)
    return True
