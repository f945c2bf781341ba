"""Giving new models their beliefs: by merging, mutation, loss and gain, or afresh.

A birth is a row of trials: a swap for each held belief, a loss for each, then K gains. Each draw
finds the next trial that succeeds, so the cost is per success, and a kind of trial that never
succeeds changes no other. Selection has already picked the children that merge or have a
success, so the first draw of one that does not merge is made given that there is a success.
"""

from numba import get_thread_id, int64, prange, uint64

from evocore.kernels._native.instructions import copy
from evocore.kernels.blocks import blocks_for, bounds, check_finished, is_serial
from evocore.kernels.constants import NO_MATE, PURPOSE
from evocore.kernels.elementary import exp, hazard
from evocore.kernels.fitness import score_afresh, score_mutants
from evocore.kernels.founders import draw_models
from evocore.kernels.genome import AHEAD, fetch
from evocore.kernels.jit import inline, njit
from evocore.kernels.merging import merge
from evocore.kernels.multinomial import guide_wheel
from evocore.kernels.resizing import resize
from evocore.kernels.rng import open_stream
from evocore.kernels.state import Genotypes, Run, Scratch
from evocore.kernels.swaps import make_swaps, place_swaps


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
def _slot_for(run: Run, birth: int) -> int:
    """The slots freed last are taken first, while they are still in the processor's cache."""
    genotypes = run.genotypes
    left = genotypes.free_count - genotypes.reserved - 1 - birth
    return int(int64(genotypes.free[uint64(left)]) if left >= 0 else genotypes.used - 1 - left)


@njit
def _enter_brood(run: Run, scratch: Scratch, block: int) -> None:
    population, births, brood = run.population, run.births, scratch.brood
    start, stop = bounds(block, run.cell.brood, births.entrants)
    listed = population.slot[population.side, population.size - births.entrants + start :]
    brood.size = stop - start
    for i in range(brood.size):
        brood.slots[i] = listed[i] = _slot_for(run, births.count + start + i)
    open_stream(scratch.stream, run.key, PURPOSE.entrants, run.generation, block)
    draw_models(run, scratch, brood.slots[: brood.size])
    if run.scored:
        score_afresh(run, scratch)


@njit
def _mutate_brood(run: Run, scratch: Scratch, block: int) -> None:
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
    mates = run.births.mate[start : stop if run.cell.merges else 0]
    open_stream(scratch.stream, run.key, PURPOSE.merges, run.generation, block)
    for i, mate in enumerate(mates):
        if mate != NO_MATE and mate != parents[i]:
            merge(run, scratch, genomes[slots[i]], genomes[mate])
    open_stream(scratch.stream, run.key, PURPOSE.swaps, run.generation, block)
    place_swaps(run, scratch, mates)
    make_swaps(run, scratch)
    if run.cell.resizes:
        open_stream(scratch.stream, run.key, PURPOSE.resizes, run.generation, block)
        for i in range(len(parents)):
            resize(run, scratch, genomes[slots[i]], int64(swaps.size[i]), swaps.first_draw[i])
    if run.scored and not run.halted:
        score_mutants(run, scratch)


@njit
def _mutate_block(run: Run, scratch: Scratch, block: int) -> None:
    if run.halted:
        return
    broods = blocks_for(run.births.count, run.cell.brood)
    if block < broods:
        _mutate_brood(run, scratch, block)
    else:
        _enter_brood(run, scratch, block - broods)


@inline
def _take_slots(genotypes: Genotypes, count: int) -> None:
    usable = genotypes.free_count - genotypes.reserved
    reused = min(count, usable)
    copy(genotypes.free[usable : genotypes.free_count], genotypes.free[usable - reused :])
    genotypes.used, genotypes.free_count = (
        genotypes.used + count - reused,
        genotypes.free_count - reused,
    )


@njit(parallel=True)
def mutate(run: Run) -> bool:
    """Give each birth and entrant a genome, and score it unless all are to be. False if halted."""
    births, finished = run.births, 0
    blocks = blocks_for(births.count, run.cell.brood) + blocks_for(births.entrants, run.cell.brood)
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
    _take_slots(run.genotypes, births.count + births.entrants)
    return True
