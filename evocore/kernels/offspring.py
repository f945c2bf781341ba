"""Listing the next generation: each parent with its clones, followed by its mutants."""

from numba import get_thread_id, int64, prange, uint64

from evocore.kernels.blocks import bounds, check_finished, genotype_blocks, is_serial
from evocore.kernels.constants import BLOCK
from evocore.kernels.jit import inline, njit
from evocore.kernels.state import Indices, Run, Scratch


@inline
def _parents_first(clones: Indices, mutants: Indices, order: Indices) -> None:
    parents, childless = uint64(0), uint64(len(order) - 1)
    for i in range(len(order)):
        order[parents] = order[childless] = i
        fertile = uint64(clones[i] + mutants[i] > 0)
        parents, childless = parents + fertile, childless + fertile - uint64(1)


@njit
def _list_block(run: Run, scratch: Scratch, block: int) -> None:
    population, roulette, side = run.population, run.roulette, run.population.side
    start, stop = bounds(block, BLOCK, population.size)
    first_parent, first_birth = roulette.first_parent[block], roulette.first_birth[block]
    slots, founders = population.slot[side, start:], population.founder[side, start:]
    clones, mutants = population.count[side, start:], roulette.mutants[start:]
    origin, order = first_parent + first_birth, scratch.picks[: stop - start]
    next_slots, next_counts = (
        population.slot[1 - side, origin:],
        population.count[1 - side, origin:],
    )
    next_founders = population.founder[1 - side, origin:]
    births = run.births.parent[first_birth : roulette.first_birth[block + 1]]
    parents = order[: roulette.first_parent[block + 1] - first_parent]
    _parents_first(clones, mutants, order)

    born, ends = uint64(0), scratch.guide
    for rank, i in enumerate(parents):
        at, ends[rank] = uint64(rank) + born, born + mutants[i]
        next_slots[at], next_counts[at], next_founders[at] = slots[i], clones[i], founders[i]
        born += mutants[i]
    if not run.cell.varies:
        return

    # A mutant's parent is the one after all those whose mutants have ended.
    births.fill(0)
    for end in ends[: len(parents)]:
        if end < len(births):
            births[end] += 1
    rank, positions = 0, run.births.position[first_birth:]
    for birth in range(len(births)):
        rank += int64(births[birth])
        i, at = parents[uint64(rank)], uint64(rank + birth + 1)
        # A mutant stands in its parent's slot until it has mutated.
        next_slots[at], next_counts[at], next_founders[at] = slots[i], 1, founders[i]
        births[birth], positions[birth] = slots[i], origin + rank + birth + 1
    freed = run.genotypes.free[run.genotypes.free_count + start - first_parent :]
    for rank, i in enumerate(order[len(parents) :]):
        freed[rank] = slots[i]


@njit(parallel=True)
def list_children(run: Run) -> None:
    population, roulette = run.population, run.roulette
    blocks, finished = genotype_blocks(run), 0
    for block in range(blocks):
        roulette.first_parent[block + 1] += roulette.first_parent[block]
        roulette.first_birth[block + 1] += roulette.first_birth[block]
    if is_serial(run, blocks):
        for block in range(blocks):
            _list_block(run, run.scratch[0], block)
    else:
        for block in prange(blocks):
            _list_block(run, run.scratch[get_thread_id()], block)
            finished += 1
        check_finished(finished, blocks)
    parents, run.births.count = roulette.first_parent[blocks], roulette.first_birth[blocks]
    if run.cell.varies:
        run.genotypes.free_count += population.size - parents
    population.side, population.size = 1 - population.side, parents + run.births.count
