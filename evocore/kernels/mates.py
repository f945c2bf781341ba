"""Which births are merges, and who their second parents are."""

from numba import uint64

from evocore.kernels.blocks import genotype_blocks
from evocore.kernels.constants import BLOCK, DRAWS, NO_MATE, PURPOSE, TRAIT
from evocore.kernels.jit import inline, njit
from evocore.kernels.rng import fill_uniform, open_stream
from evocore.kernels.state import Floats, Indices, Run, Scratch


@inline
def birth_chance(run: Run, size: int) -> float:
    """That the child of a parent with so many beliefs is a merge or a mutant."""
    mutates = run.births.chance[size]
    return float(mutates + (1 - mutates) * run.setting.merge_rate)


@inline
def _find_genotypes(run: Run, spots: Floats, out: Indices) -> None:
    """On all blocks' wheels, laid end to end. The binary searches take each step together."""
    wheel, scale, mass = run.roulette.wheel, run.roulette.scale, run.roulette.mass
    length, whole = run.population.size, mass[genotype_blocks(run) - 1]
    out.fill(0)
    while length > 1:
        half = length >> 1
        for i in range(len(out)):
            at = out[i] + uint64(half - 1)
            block = at // uint64(BLOCK)
            edge = (mass[block - uint64(1)] if block else 0.0) + scale[block] * wheel[at]
            out[i] += half * (edge <= spots[i] * whole)
        length -= half


@njit
def choose_mates(run: Run, scratch: Scratch, block: int, parents: Indices, mates: Indices) -> None:
    """For each of a block's births, the slot of its second parent or `NO_MATE`."""
    slots, traits = run.population.slot[run.population.side], run.genotypes.traits
    open_stream(scratch.stream, run.key, PURPOSE.mates, run.generation, block)
    for start in range(0, len(parents), DRAWS):
        firsts = parents[start : start + DRAWS]
        draws, seconds = scratch.draws[: len(firsts)], mates[start : start + len(firsts)]
        fill_uniform(scratch.stream, draws)
        _find_genotypes(run, draws, seconds)
        fill_uniform(scratch.stream, draws)
        for i, first in enumerate(firsts):
            size = int(traits[first, TRAIT.held]) if run.cell.resizes else run.cell.capacity
            single = draws[i] * birth_chance(run, size) >= run.setting.merge_rate
            seconds[i] = slots[seconds[i]] | NO_MATE * single
