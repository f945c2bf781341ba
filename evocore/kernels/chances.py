"""Each genotype's chance to be a parent, as a weight within its block."""

from math import inf

import numpy as np
from numba import int64, uint64

from evocore.kernels._native.instructions import copy
from evocore.kernels.blocks import bounds, fetch_traits, genotype_blocks, in_blocks
from evocore.kernels.constants import BLOCK, SELECTION, TRAIT
from evocore.kernels.elementary import bits_of, exp, from_bits
from evocore.kernels.jit import inline, njit
from evocore.kernels.ranks import rank_models
from evocore.kernels.state import Floats, Indices, Run, Scratch


@inline
def softmax(beta: float, score: float, peak: float) -> float:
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
def _fetch_fitness(run: Run, start: int, out: Floats) -> None:
    slots = run.population.slot[run.population.side, start : start + len(out)]
    fetch_traits(run, slots)
    for i in range(len(out)):
        out[i] = run.genotypes.traits[slots[i], TRAIT.fitness]


@njit
def _list_scores(run: Run, scratch: Scratch, block: int) -> None:
    start, stop = bounds(block, BLOCK, run.population.size)
    _fetch_fitness(run, start, run.roulette.scores[start:stop])


@njit(parallel=True)
def rank_chances(run: Run) -> None:
    """Under a rank rule, all blocks are needed before any can be weighed."""
    if not run.cell.fitness_hooks:
        in_blocks(run, _list_scores, genotype_blocks(run))
    rank_models(run)


@inline
def _weigh_struck(run: Run, scratch: Scratch, counts: Indices, struck: Indices) -> float:
    """Turn scores into weights when struck models are selected on F - C. Returns the peak."""
    beta, penalty, peak = run.setting.beta, run.setting.catastrophe_penalty, -inf
    weights, of_struck = scratch.weights[: len(counts)], scratch.struck_weights
    for i in range(len(weights)):
        best = weights[i] if struck[i] < counts[i] else weights[i] - penalty
        peak = max(peak, best if counts[i] else -inf)
    for i in range(len(weights)):
        of_struck[i] = struck[i] * softmax(beta, weights[i] - penalty, peak)
        weights[i] = (counts[i] - struck[i]) * softmax(beta, weights[i], peak) + of_struck[i]
    return peak


@njit
def weigh_block(run: Run, scratch: Scratch, block: int) -> float:
    """Fill in `scratch.weights`. Under softmax they are count × exp(β·F), relative to the block's
    highest score, which is returned."""
    population, setting = run.population, run.setting
    start, stop = bounds(block, BLOCK, population.size)
    counts, weights = population.count[population.side, start:stop], scratch.weights[: stop - start]
    if setting.selection != SELECTION.softmax:
        copy(run.ranking.chance[start:stop], weights)
        if setting.catastrophe_penalty > 0:
            for i, chance in enumerate(run.ranking.chance[population.size :][start:stop]):
                weights[i], scratch.struck_weights[i] = weights[i] + chance, chance
        return 0.0
    if run.cell.fitness_hooks:
        copy(run.roulette.scores[start:stop], weights)
    else:
        _fetch_fitness(run, start, weights)
    if setting.catastrophe_penalty > 0:
        return _weigh_struck(run, scratch, counts, population.struck[start:])
    beta, peak = setting.beta, _highest(weights, counts)
    for i in range(len(weights)):
        weights[i] = counts[i] * softmax(beta, weights[i], peak)
    return peak
