"""Softmax roulette on genotypes with counts.

Drawing N parents independently is a multinomial draw, which splits exactly: first among blocks,
then into clones and mutants, then among each block's genotypes.
"""

from math import inf

import numpy as np
from numba import get_thread_id, int64, prange, uint64

from evocore.kernels._native.instructions import copy
from evocore.kernels.binomial import binomial
from evocore.kernels.blocks import bounds, check_finished, fetch_traits, genotype_blocks, is_serial
from evocore.kernels.constants import BLOCK, PURPOSE, TRAIT
from evocore.kernels.elementary import bits_of, exp, from_bits
from evocore.kernels.jit import inline, njit
from evocore.kernels.multinomial import accumulate, deal, share_out
from evocore.kernels.offspring import list_children
from evocore.kernels.rng import open_stream
from evocore.kernels.state import Floats, Indices, Run, Scratch


@inline
def _softmax(beta: float, score: float, peak: float) -> float:
    return exp(beta * min(score - peak, 0.0))


@inline
def _in_order(bits: int) -> int:
    """Makes a float's bits sort as the float does, and undoes that."""
    return bits ^ (bits >> 63 & 2**63 - 1)


@inline
def _highest(scores: Floats, counts: Indices) -> float:
    """Among the living. It compares integers, since a maximum of floats does not vectorise."""
    bits, nothing = scores.view(np.int64), _in_order(int64(bits_of(-inf)))
    peak = nothing
    for i in range(len(bits)):
        peak = max(peak, _in_order(bits[i]) if counts[i] else nothing)
    return from_bits(uint64(_in_order(peak)))


@inline
def _weigh_struck(run: Run, weights: Floats, counts: Indices, struck: Indices) -> float:
    """Turn fitness into weights when struck models are selected on F - C. Returns the peak."""
    beta, penalty, peak = run.setting.beta, run.setting.catastrophe_penalty, -inf
    for i in range(len(weights)):
        best = weights[i] if struck[i] < counts[i] else weights[i] - penalty
        peak = max(peak, best if counts[i] else -inf)
    for i in range(len(weights)):
        spared = (counts[i] - struck[i]) * _softmax(beta, weights[i], peak)
        weights[i] = spared + struck[i] * _softmax(beta, weights[i] - penalty, peak)
    return peak


@inline
def _keeps_weights(run: Run) -> bool:
    return bool(BLOCK < run.population.size <= len(run.roulette.weights))


@njit
def _weigh_block(run: Run, scratch: Scratch, block: int) -> None:
    """Each genotype's count × exp(β·F), relative to the block's best, into `scratch.weights`."""
    population, traits, beta = run.population, run.genotypes.traits, run.setting.beta
    start, stop = bounds(block, BLOCK, population.size)
    slots, counts = (
        population.slot[population.side, start:],
        population.count[population.side, start:],
    )
    weights = scratch.weights[: stop - start]
    fetch_traits(run, slots[: len(weights)])
    for i in range(len(weights)):
        weights[i] = traits[slots[i], TRAIT.fitness]
    if run.setting.catastrophe_penalty > 0:
        peak = _weigh_struck(run, weights, counts, population.struck[start:])
    else:
        peak = _highest(weights, counts)
        for i in range(len(weights)):
            weights[i] = counts[i] * _softmax(beta, weights[i], peak)
    run.roulette.peak[block], run.roulette.mass[block] = peak, accumulate(weights, scratch.wheel)
    if _keeps_weights(run):
        copy(weights, run.roulette.weights[start:])


@njit
def _set_quotas(run: Run, blocks: int) -> None:
    """How many children each block has."""
    roulette, stream, peak = run.roulette, run.scratch[0].stream, -inf
    for block in range(blocks):
        peak = max(peak, roulette.peak[block])
    for block in range(blocks):
        # A block without living models has a peak of -inf.
        roulette.mass[block] *= _softmax(run.setting.beta, max(roulette.peak[block], -1e300), peak)
    accumulate(roulette.mass[:blocks], roulette.mass)
    open_stream(stream, run.key, PURPOSE.quotas, run.generation, 0)
    deal(stream, roulette.mass[:blocks], run.setting.population, roulette.quota)


@inline
def _split_wheel(run: Run, scratch: Scratch, slots: Indices) -> float:
    """Where sizes differ, so do the chances of a change. Leaves a wheel for clones in `weights`
    and one for mutants in `wheel`, and returns the chance that a child is a mutant."""
    weights, wheel = scratch.weights[: len(slots)], scratch.wheel[: len(slots)]
    for i in range(len(slots)):
        size = int(run.genotypes.traits[slots[i], TRAIT.held])
        wheel[i] = weights[i] * run.births.chance[size]
        weights[i] -= wheel[i]
    changed, unchanged = accumulate(wheel, wheel), accumulate(weights, weights)
    return changed / (changed + unchanged)


@njit
def _spin_block(run: Run, scratch: Scratch, block: int) -> None:
    """Replace each genotype's count by that of its clones, and note its mutants."""
    population, roulette, resizes = run.population, run.roulette, run.cell.resizes
    start, stop = bounds(block, BLOCK, population.size)
    clones, mutants = population.count[population.side, start:stop], roulette.mutants[start:stop]
    if _keeps_weights(run):
        copy(roulette.weights[start:stop], scratch.weights)
        accumulate(scratch.weights[: stop - start], scratch.wheel)
    else:
        _weigh_block(run, scratch, block)
    children, births, wheel = int64(roulette.quota[block]), 0, scratch.wheel
    if children and run.cell.varies:
        chance = run.births.chance[run.cell.capacity]
        if resizes:
            chance = _split_wheel(run, scratch, population.slot[population.side, start:stop])
        open_stream(scratch.stream, run.key, PURPOSE.births, run.generation, block)
        births = binomial(scratch.stream, children, chance)
    open_stream(scratch.stream, run.key, PURPOSE.roulette, run.generation, block)
    unchanged = scratch.weights if resizes else wheel
    guided = share_out(scratch, unchanged, children - births, clones, False)
    share_out(scratch, wheel, births, mutants, guided and not resizes)
    parents = 0
    for i in range(len(clones)):
        parents += clones[i] + mutants[i] > 0
    roulette.first_parent[block + 1], roulette.first_birth[block + 1] = parents, births


@njit(parallel=True)
def select(run: Run) -> None:
    """Replace the population by its children. The `births` among them have yet to mutate."""
    blocks, finished = genotype_blocks(run), 0
    if blocks == 1:
        run.roulette.quota[0] = run.setting.population
        _spin_block(run, run.scratch[0], 0)
    elif is_serial(run, blocks):
        for block in range(blocks):
            _weigh_block(run, run.scratch[0], block)
        _set_quotas(run, blocks)
        for block in range(blocks):
            _spin_block(run, run.scratch[0], block)
    else:
        for block in prange(blocks):
            _weigh_block(run, run.scratch[get_thread_id()], block)
            finished += 1
        check_finished(finished, blocks)
        _set_quotas(run, blocks)
        for block in prange(blocks):
            _spin_block(run, run.scratch[get_thread_id()], block)
            finished += 1
        check_finished(finished, 2 * blocks)
    list_children(run)
