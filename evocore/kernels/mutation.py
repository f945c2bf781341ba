"""Mutation, loss and gain of beliefs.

A birth is a row of trials: a swap for each held belief, a loss for each, then K gains. Each draw
finds the next trial that succeeds, so the cost is per success, and a kind of trial that never
succeeds changes no other. Selection has already picked the children with a success, so their
first draw is made given that there is one.
"""

from math import inf

from numba import get_thread_id, int64, prange, uint64

from evocore.kernels._native.instructions import copy
from evocore.kernels.blocks import blocks_for, bounds, check_finished, is_serial
from evocore.kernels.constants import PURPOSE, TRAIT
from evocore.kernels.elementary import exp, hazard
from evocore.kernels.fitness import score_mutants
from evocore.kernels.genome import AHEAD, Form, belief_at, fetch, form_of, put, size_of
from evocore.kernels.jit import inline, njit
from evocore.kernels.multinomial import guide_wheel, segment_at
from evocore.kernels.rng import below, fill_uniform, open_stream
from evocore.kernels.state import Genome, Run, Scratch
from evocore.kernels.subsets import fill_below
from evocore.kernels.unheld import (
    SEARCH,
    choose_method,
    draw_unheld,
    hold,
    release,
    start_drawing,
    stop_drawing,
)
from evocore.kernels.variates import exponential


@inline
def _chance(total_hazard: float) -> float:
    small = total_hazard * (1 - total_hazard / 2)
    return small if total_hazard < 1e-5 else 1 - exp(-total_hazard)


@njit
def set_hazards(run: Run) -> None:
    setting, births, capacity = run.setting, run.births, run.cell.capacity
    births.swap, births.loss = hazard(setting.mutation_rate), hazard(setting.loss_rate)
    births.gain = hazard(setting.gain_rate) if run.cell.resizes else 0.0
    gains = births.gain * setting.beliefs_per_model
    for size in range(capacity + 1):
        births.chance[size] = _chance((births.swap + births.loss) * size + gains)
        births.wheel[size] = _chance(births.swap * size)
    births.units_per_chance = guide_wheel(births.wheel, capacity + 1, births.guide)


@inline
def _draw_firsts(run: Run, scratch: Scratch) -> None:
    """Each child's size, and its first draw given that some trial succeeds."""
    swaps, form, chance, count = scratch.swaps, form_of(run), run.births.chance, scratch.brood.size
    sizes, firsts, lefts = swaps.size[:count], swaps.first_draw[:count], swaps.left
    fill_uniform(scratch.stream, firsts)
    sizes.fill(form.capacity)
    if form.resizes:
        for i in range(count):
            sizes[i] = size_of(form, run.genotypes.genomes[scratch.brood.slots[i]])
    for i in range(count):
        firsts[i] *= chance[sizes[i]]
    for i in range(count):
        lefts[i] = sizes[i] if sizes[i] < form.vacant else 0


@njit
def _place_swaps(run: Run, scratch: Scratch) -> None:
    """List the swaps child by child: the place in `brood.removed`, the child in `swaps.child`.

    They are found in rounds, every child's first and then the second of those who have one,
    since a loop for each child would stumble over its end.
    """
    brood, births, swaps = scratch.brood, run.births, scratch.swaps
    wheel, guide, scale = births.wheel, births.guide, births.units_per_chance
    sizes, lefts, waiting, firsts = swaps.size, swaps.left, swaps.waiting, swaps.first_draw
    children, places, first = scratch.offsets, brood.added, brood.first_change
    count, found, spots = brood.size, uint64(0), scratch.draws
    _draw_firsts(run, scratch)
    for i in range(count):
        waiting[i] = i
    copy(firsts[:count], spots)
    while count:
        going = uint64(0)
        for i in range(count):
            child, spot = waiting[i], spots[i] * scale
            waiting[going], spots[going] = child, spot
            going += uint64(spot < wheel[lefts[child]])
        count = int64(going)
        for i in range(count):
            child = waiting[i]
            lefts[child] -= segment_at(wheel, guide, spots[i])
            children[found], places[found] = child, sizes[child] - lefts[child] - 1
            found += uint64(1)
        fill_uniform(scratch.stream, spots[:count])
    # A counting sort by child.
    first[: brood.size + 1] = 0
    for child in children[: int64(found)]:
        first[child] += uint64(1)
    for i in range(brood.size):
        first[i + 1] += first[i]
    sorted_places, sorted_children = brood.removed, swaps.child
    for swap in range(found):
        child, place = children[found - swap - uint64(1)], places[found - swap - uint64(1)]
        first[child] = position = first[child] - uint64(1)
        sorted_places[position], sorted_children[position] = place, child


@inline
def _failures(time: float, each: float) -> int:
    """How many trials of this hazard fail before an exponential clock ticks at this time."""
    return int(min(time / max(each, 1e-300), 2.0**40))


@njit
def _resize(run: Run, scratch: Scratch, genome: Genome, size: int, first_draw: float) -> None:
    """Lose and then gain beliefs."""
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


@njit
def _most_appealing(run: Run, scratch: Scratch, method: int, genome: Genome) -> int:
    """An adversary's choice among its candidates."""
    form, appeal, best, most = form_of(run), run.pool.labels[TRAIT.appeal], 0, -inf
    for _ in range(run.setting.adversary_candidates):
        candidate = draw_unheld(scratch, method, form, genome, below(scratch.stream, form.vacant))
        if appeal[uint64(candidate)] > most:
            best, most = candidate, appeal[uint64(candidate)]
    return best


@inline
def _method_for(run: Run, form: Form, size: int) -> int:
    swaps = max(run.setting.mutation_rate * size, 1.0)
    return choose_method(form, size, swaps * run.setting.adversary_candidates)


@inline
def _swap_as(run: Run, scratch: Scratch, form: Form, usual: bool) -> None:
    brood, genomes, children, method = (
        scratch.brood,
        run.genotypes.genomes,
        scratch.swaps.child,
        SEARCH,
    )
    slots, added, removed, first = brood.slots, brood.added, brood.removed, brood.first_change
    for change in range(first[brood.size]):
        child = children[change]
        genome, size = genomes[slots[child]], int64(scratch.swaps.size[child])
        if not usual and change == first[child]:
            if run.halted:
                return
            method = _method_for(run, form, size)
            start_drawing(scratch, method, form, genome, size)
        if usual or run.setting.adversary_candidates == 1:
            new = draw_unheld(scratch, method, form, genome, int64(added[change]))
        else:
            new = _most_appealing(run, scratch, method, genome)
        place = int64(removed[change])
        added[change], removed[change] = new, belief_at(form, genome, place)
        hold(scratch, method, new)
        release(scratch, method, removed[change])
        put(form, genome, place, new)
        if not usual and change + uint64(1) == first[child + 1]:
            stop_drawing(scratch, method, form, genome, size)


@njit
def _swap(run: Run, scratch: Scratch) -> None:
    """Replace the beliefs at the listed places, and leave the swaps as the brood's changes."""
    form, plain = form_of(run), run.setting.adversary_candidates == 1
    guesses = scratch.brood.added[: int64(scratch.brood.first_change[scratch.brood.size])]
    fill_below(scratch, form.vacant, guesses)
    if plain and not form.wide and _method_for(run, form, form.capacity) == SEARCH:
        # Constants let the compiler drop all that the usual case does not need.
        _swap_as(run, scratch, Form(form.capacity, False, False, form.vacant), True)
    else:
        _swap_as(run, scratch, form, False)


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
    brood, genomes, swaps = scratch.brood, run.genotypes.genomes, scratch.swaps
    start, stop = bounds(block, run.cell.brood, run.births.count)
    parents, positions = run.births.parent[start:stop], run.births.position[start:stop]
    slots, relatives, listed = (
        brood.slots,
        brood.relatives,
        run.population.slot[run.population.side],
    )
    brood.size = len(parents)
    for i in range(len(parents)):
        slots[i] = listed[positions[i]] = _slot_for(run, start + i)
        relatives[i] = parents[i]
    for i in range(len(parents)):
        if not run.cell.keeps_sums and i + AHEAD < len(parents):
            fetch(run, parents[i + AHEAD])
            fetch(run, slots[i + AHEAD])
        copy(genomes[parents[i]], genomes[slots[i]])
    open_stream(scratch.stream, run.key, PURPOSE.swaps, run.generation, block)
    _place_swaps(run, scratch)
    _swap(run, scratch)
    if run.cell.resizes:
        open_stream(scratch.stream, run.key, PURPOSE.resizes, run.generation, block)
        for i in range(len(parents)):
            _resize(run, scratch, genomes[slots[i]], int64(swaps.size[i]), swaps.first_draw[i])
    if run.scored and not run.halted:
        score_mutants(run, scratch)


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
