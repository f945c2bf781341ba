"""Models without parents."""

from evocore.kernels.blocks import bounds, genotype_blocks, in_blocks
from evocore.kernels.constants import BLOCK, PURPOSE
from evocore.kernels.genome import form_of, pack
from evocore.kernels.jit import njit
from evocore.kernels.rng import open_stream
from evocore.kernels.state import Indices, Run, Scratch
from evocore.kernels.subsets import draw_subsets


@njit
def draw_models(run: Run, scratch: Scratch, slots: Indices) -> None:
    """Give each of up to a brood of slots K different beliefs, chosen uniformly."""
    form, genomes, size = form_of(run), run.genotypes.genomes, run.setting.beliefs_per_model
    chosen = scratch.brood.added[: len(slots) * size]
    draw_subsets(scratch, run.setting.beliefs, size, chosen)
    for i in range(len(slots)):
        pack(form, chosen[i * size : (i + 1) * size], genomes[slots[i]])


@njit
def _found_block(run: Run, scratch: Scratch, block: int) -> None:
    population = run.population
    start, stop = bounds(block, BLOCK, population.size)
    slots, founders = population.slot[0, start:stop], population.founder[0, start:stop]
    for i in range(len(slots)):
        slots[i] = founders[i] = start + i
    population.count[0, start:stop] = 1
    if run.founders_intact:
        return
    open_stream(scratch.stream, run.key, PURPOSE.founders, 0, block)
    for first in range(0, len(slots), run.cell.brood):
        if not run.halted:
            draw_models(run, scratch, slots[first : first + run.cell.brood])


@njit(parallel=True)
def found_population(run: Run) -> None:
    """N models, each with K different beliefs. Those that are still intact are used again."""
    run.population.side, run.population.size = 0, run.setting.population
    run.genotypes.used, run.genotypes.free_count = run.setting.population, 0
    run.population.founded = run.setting.population
    in_blocks(run, _found_block, genotype_blocks(run))
