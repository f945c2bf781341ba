"""The first generation."""

from numba import get_thread_id, prange

from evocore.kernels.blocks import bounds, check_finished, genotype_blocks, is_serial
from evocore.kernels.constants import BLOCK, PURPOSE
from evocore.kernels.genome import form_of, pack
from evocore.kernels.jit import njit
from evocore.kernels.rng import open_stream
from evocore.kernels.state import Run, Scratch
from evocore.kernels.subsets import draw_subsets


@njit
def _found_block(run: Run, scratch: Scratch, block: int) -> None:
    population, size = run.population, run.setting.beliefs_per_model
    start, stop = bounds(block, BLOCK, population.size)
    slots, founders = population.slot[0, start:stop], population.founder[0, start:stop]
    for i in range(len(slots)):
        slots[i] = founders[i] = start + i
    population.count[0, start:stop] = 1
    if run.founders_intact:
        return
    form, genomes, brood = form_of(run), run.genotypes.genomes, run.cell.brood
    open_stream(scratch.stream, run.key, PURPOSE.founders, 0, block)
    for first in range(0, len(slots), brood):
        if run.halted:
            return
        together = slots[first : first + brood]
        chosen = scratch.brood.added[: len(together) * size]
        draw_subsets(scratch, run.setting.beliefs, size, chosen)
        for i in range(len(together)):
            pack(form, chosen[i * size : (i + 1) * size], genomes[together[i]])


@njit(parallel=True)
def found_population(run: Run) -> None:
    """N models, each with K different beliefs. Those that are still intact are used again."""
    run.population.side, run.population.size = 0, run.setting.population
    run.genotypes.used, run.genotypes.free_count = run.setting.population, 0
    blocks, finished = genotype_blocks(run), 0
    if is_serial(run, blocks):
        for block in range(blocks):
            _found_block(run, run.scratch[0], block)
        return
    for block in prange(blocks):
        _found_block(run, run.scratch[get_thread_id()], block)
        finished += 1
    check_finished(finished, blocks)
