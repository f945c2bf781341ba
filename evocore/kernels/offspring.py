"""Listing the next generation: each parent with its clones, followed by its other children."""

from numba import int64, uint64

from evocore.kernels.blocks import bounds, genotype_blocks, in_blocks
from evocore.kernels.constants import BLOCK
from evocore.kernels.jit import inline, njit
from evocore.kernels.mates import choose_mates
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
    if run.cell.merges:
        choose_mates(run, scratch, block, births, run.births.mate[first_birth:])
    freed = run.genotypes.free[run.genotypes.free_count + start - first_parent :]
    for rank, i in enumerate(order[len(parents) :]):
        freed[rank] = slots[i]


@inline
def _list_entrants(run: Run) -> None:
    """They come last, each with a lineage of its own."""
    population, side = run.population, run.population.side
    for entrant in range(run.births.entrants):
        population.count[side, population.size + entrant] = 1
        population.founder[side, population.size + entrant] = population.founded + entrant
    population.size += run.births.entrants
    population.founded += run.births.entrants


@njit(parallel=True)
def list_children(run: Run) -> None:
    population, roulette, births = run.population, run.roulette, run.births
    blocks, births.entrants = genotype_blocks(run), 0
    for block in range(blocks):
        roulette.first_parent[block + 1] += roulette.first_parent[block]
        roulette.first_birth[block + 1] += roulette.first_birth[block]
        births.entrants += roulette.entrants[block]
    in_blocks(run, _list_block, blocks)
    parents, births.count = roulette.first_parent[blocks], roulette.first_birth[blocks]
    freed = population.size - parents if run.cell.varies else 0
    run.genotypes.free_count += freed
    run.genotypes.reserved = freed if run.cell.merges else 0
    population.side, population.size = 1 - population.side, parents + births.count
    _list_entrants(run)
