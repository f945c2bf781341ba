"""Roulette on genotypes with counts. `chances.py` gives their weights, by softmax or by rank.

Drawing N parents independently is a multinomial draw, which splits exactly: first among blocks,
then into entrants, clones and births, then among each block's genotypes.
"""

from math import inf

from numba import get_thread_id, int64, prange

from evocore.kernels._native.instructions import copy
from evocore.kernels.binomial import binomial
from evocore.kernels.blocks import bounds, check_finished, genotype_blocks, is_serial
from evocore.kernels.causes import book_selection, note_chances, note_drawn, note_replaced
from evocore.kernels.chances import softmax, weigh_block
from evocore.kernels.constants import BLOCK, PURPOSE, TRAIT
from evocore.kernels.jit import inline, njit
from evocore.kernels.mates import birth_chance
from evocore.kernels.multinomial import accumulate, deal, share_out
from evocore.kernels.offspring import list_children
from evocore.kernels.rng import open_stream
from evocore.kernels.state import Indices, Run, Scratch


@inline
def _keeps_weights(run: Run) -> bool:
    return bool(BLOCK < run.population.size <= len(run.roulette.weights))


@njit
def _measure_block(run: Run, scratch: Scratch, block: int) -> None:
    """Weigh a block, make its wheel, and note what is needed of them later."""
    roulette, (start, stop) = run.roulette, bounds(block, BLOCK, run.population.size)
    weights, roulette.peak[block] = (
        scratch.weights[: stop - start],
        weigh_block(run, scratch, block),
    )
    roulette.mass[block] = accumulate(weights, scratch.wheel)
    if _keeps_weights(run):
        copy(weights, roulette.weights[start:])
    if run.cell.merges:
        copy(scratch.wheel[: stop - start], roulette.wheel[start:])
    if run.cell.explains:
        note_chances(run, scratch, block)


@njit
def _set_quotas(run: Run, blocks: int) -> None:
    """How many children each block has."""
    roulette, stream, peak = run.roulette, run.scratch[0].stream, -inf
    for block in range(blocks):
        peak = max(peak, roulette.peak[block])
    for block in range(blocks):
        # A block without living models has a peak of -inf.
        roulette.scale[block] = softmax(run.setting.beta, max(roulette.peak[block], -1e300), peak)
        roulette.mass[block] *= roulette.scale[block]
    accumulate(roulette.mass[:blocks], roulette.mass)
    open_stream(stream, run.key, PURPOSE.quotas, run.generation, 0)
    deal(stream, roulette.mass[:blocks], run.setting.population, roulette.quota)


@inline
def _split_wheel(run: Run, scratch: Scratch, slots: Indices) -> float:
    """Where sizes differ, so do the chances of a change. Leaves a wheel for clones in `weights`
    and one for births in `wheel`, and returns the chance that a child is a birth."""
    weights, wheel = scratch.weights[: len(slots)], scratch.wheel[: len(slots)]
    for i in range(len(slots)):
        size = int(run.genotypes.traits[slots[i], TRAIT.held])
        wheel[i] = weights[i] * birth_chance(run, size)
        weights[i] -= wheel[i]
    changed, unchanged = accumulate(wheel, wheel), accumulate(weights, weights)
    return changed / (changed + unchanged)


@inline
def _admit_entrants(run: Run, scratch: Scratch, block: int) -> int:
    """Returns how many of the block's children are left to its own genotypes."""
    children, entrants = int64(run.roulette.quota[block]), 0
    if run.setting.entry_rate:
        open_stream(scratch.stream, run.key, PURPOSE.entries, run.generation, block)
        entrants = binomial(scratch.stream, children, run.setting.entry_rate)
    if run.cell.explains:
        note_replaced(run, scratch, block, entrants)
    run.roulette.entrants[block] = entrants
    return int(children - entrants)


@njit
def _spin_block(run: Run, scratch: Scratch, block: int) -> None:
    """Replace each genotype's count by that of its clones, and note its births."""
    population, roulette, resizes = run.population, run.roulette, run.cell.resizes
    start, stop = bounds(block, BLOCK, population.size)
    clones, mutants = population.count[population.side, start:stop], roulette.mutants[start:stop]
    if population.size > BLOCK:
        if _keeps_weights(run):
            copy(roulette.weights[start:stop], scratch.weights)
        else:
            weigh_block(run, scratch, block)
        accumulate(scratch.weights[: stop - start], scratch.wheel)
    children, births, wheel = _admit_entrants(run, scratch, block), 0, scratch.wheel
    if children and run.cell.varies:
        chance = birth_chance(run, run.cell.capacity)
        if resizes:
            chance = _split_wheel(run, scratch, population.slot[population.side, start:stop])
        open_stream(scratch.stream, run.key, PURPOSE.births, run.generation, block)
        births = binomial(scratch.stream, children, chance)
    open_stream(scratch.stream, run.key, PURPOSE.roulette, run.generation, block)
    unchanged = scratch.weights if resizes else wheel
    guided = share_out(scratch, unchanged, children - births, clones, False)
    share_out(scratch, wheel, births, mutants, guided and not resizes)
    if run.cell.explains:
        note_drawn(run, scratch, block, clones, mutants)
    parents = 0
    for i in range(len(clones)):
        parents += clones[i] + mutants[i] > 0
    roulette.first_parent[block + 1], roulette.first_birth[block + 1] = parents, births


@njit(parallel=True)
def select(run: Run) -> None:
    """Replace the population by its children. Births and entrants have yet to get a genome."""
    blocks, finished = genotype_blocks(run), 0
    if blocks == 1:
        _measure_block(run, run.scratch[0], 0)
        run.roulette.quota[0], run.roulette.scale[0] = run.setting.population, 1
        _spin_block(run, run.scratch[0], 0)
    elif is_serial(run, blocks):
        for block in range(blocks):
            _measure_block(run, run.scratch[0], block)
        _set_quotas(run, blocks)
        for block in range(blocks):
            _spin_block(run, run.scratch[0], block)
    else:
        for block in prange(blocks):
            _measure_block(run, run.scratch[get_thread_id()], block)
            finished += 1
        check_finished(finished, blocks)
        _set_quotas(run, blocks)
        for block in prange(blocks):
            _spin_block(run, run.scratch[get_thread_id()], block)
            finished += 1
        check_finished(finished, 2 * blocks)
    if run.cell.explains:
        book_selection(run)
    list_children(run)
