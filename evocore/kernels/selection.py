"""Softmax roulette on genotypes with counts.

Drawing N parents independently is a multinomial draw, which splits exactly: first among blocks,
then into clones and mutants, then among each block's genotypes.
"""

from math import inf

from evocore.kernels.arrays import clear
from evocore.kernels.blocks import bounds, each_block, genotype_blocks, scratch_of
from evocore.kernels.constants import BLOCK, DRAWS, PURPOSE
from evocore.kernels.elementary import exp
from evocore.kernels.jit import inline, kernel, stage
from evocore.kernels.native.scalar import either
from evocore.kernels.rng import binomial, derive, fraction, open_stream, reserve
from evocore.kernels.state import Floats, Indices, Population, Run, Scratch, Stream

_SPINS_PER_BINOMIAL = 12
"""About how many spins of the wheel cost as much as one binomial draw."""


@kernel
def _deal(stream: Stream, wheel: Floats, children: int, out: Indices) -> None:
    """A multinomial draw by conditional binomials. The wheel holds cumulative weights."""
    for i in range(len(wheel) - 1, 0, -1):
        out[i] = binomial(stream, children, (wheel[i] - wheel[i - 1]) / wheel[i]) if children else 0
        children -= out[i]
    out[0] = children


@kernel
def _guide(wheel: Floats, guide: Indices) -> None:
    """Scale the wheel to two units a genotype, and note where each unit starts."""
    units = 2 * len(wheel)
    scale = units / wheel[len(wheel) - 1]
    clear(guide[: units + 2])
    for i in range(len(wheel)):
        wheel[i] *= scale
    for i in range(len(wheel)):
        guide[int(wheel[i]) + 1] += 1
    start = 0
    for unit in range(units + 1):
        start += guide[unit]
        guide[unit] = start


@kernel
def _spin(scratch: Scratch, wheel: Floats, children: int, out: Indices) -> None:
    """Spin the guided wheel once for each child, and add the outcomes to `out`."""
    guide, mass = scratch.guide, wheel[len(wheel) - 1]
    for done in range(0, children, DRAWS):
        spots = scratch.draws[: children - done]
        key = reserve(scratch.stream, len(spots))
        for child in range(len(spots)):
            spots[child] = fraction(derive(key, child)) * mass
        for child in range(len(spots)):
            spot = spots[child]
            i = int(guide[int(spot)])
            i += wheel[i] <= spot
            i += wheel[i] <= spot
            while wheel[i] <= spot:
                i += 1
            scratch.picks[child] = i
        for child in range(len(spots)):
            out[scratch.picks[child]] += 1


@inline
def _births(run: Run, block: int) -> Indices:
    roulette = run.roulette
    return roulette.parent[roulette.first_birth[block] : roulette.first_birth[block + 1]]


@stage
def spin_block(run: Run, scratch: Scratch, block: int) -> None:
    """Share a block's children among its genotypes, and sort those into parents and the rest."""
    roulette = run.roulette
    start, stop = bounds(block, BLOCK, run.population.size)
    wheel, order = roulette.wheel[start:stop], roulette.order[start:stop]
    clones, mutants = roulette.clones[start:stop], roulette.mutants[start:stop]
    changed = len(_births(run, block))
    unchanged = roulette.quota[block] - changed
    open_stream(scratch.stream, run.key, PURPOSE.roulette, run.generation, block)
    guided = False
    for children, out in ((unchanged, clones), (changed, mutants)):
        if children > _SPINS_PER_BINOMIAL * len(wheel):
            _deal(scratch.stream, wheel, children, out)
            continue
        clear(out)
        if children:
            if not guided:
                _guide(wheel, scratch.guide)
            guided = True
            _spin(scratch, wheel, children, out)

    parents, childless = 0, len(order) - 1
    for i in range(len(order)):
        order[parents] = order[childless] = i
        fertile = clones[i] + mutants[i] > 0
        parents, childless = parents + fertile, childless - (not fertile)
    roulette.first_parent[block + 1] = parents


@inline
def _list_child(population: Population, position: int, slot: int, count: int, founder: int) -> None:
    later = 1 - population.side
    population.slot[later, position] = slot
    population.count[later, position] = count
    population.founder[later, position] = founder


@stage
def place_block(run: Run, scratch: Scratch, block: int) -> None:
    """List a block's parents in the next generation, each followed by its mutants."""
    population, roulette, genotypes = run.population, run.roulette, run.genotypes
    start, stop = bounds(block, BLOCK, population.size)
    slots = population.slot[population.side][start:]
    founders = population.founder[population.side][start:]
    clones, mutants = roulette.clones[start:], roulette.mutants[start:]
    order, births = roulette.order[start:stop], _births(run, block)
    first_parent, first_birth = roulette.first_parent[block], roulette.first_birth[block]
    parents, origin = roulette.first_parent[block + 1] - first_parent, first_parent + first_birth

    clear(births)
    birth = 0
    for rank in range(parents):
        i = order[rank]
        _list_child(population, origin + rank + birth, slots[i], clones[i], founders[i])
        # A parent's rank marks its first mutant, unless a later parent's overwrites it.
        if birth < len(births):
            births[birth] = rank
        birth += mutants[i]
    if not run.cell.varies:
        return

    rank = 0
    for birth in range(len(births)):
        rank = either(births[birth] > rank, births[birth], rank)
        i, position = order[rank], origin + rank + birth + 1
        # A mutant stands in its parent's slot until it is bred.
        _list_child(population, position, slots[i], 1, founders[i])
        births[birth], roulette.position[first_birth + birth] = slots[i], position
    freed = genotypes.free[genotypes.free_count + start - first_parent :]
    for rank in range(parents, len(order)):
        freed[rank - parents] = slots[order[rank]]


@kernel
def _set_quotas(run: Run, blocks: int) -> None:
    """How many children each block has, and how many of them are mutants."""
    roulette, stream, peak = run.roulette, scratch_of(run, 0).stream, -inf
    open_stream(stream, run.key, PURPOSE.quotas, run.generation, 0)
    if blocks > 1:
        for block in range(blocks):
            peak = max(peak, roulette.peak[block])
        mass = 0.0
        for block in range(blocks):
            # A block without living models has a peak of -inf.
            gap = max(roulette.peak[block] - peak, -1e300)
            mass += roulette.mass[block] * exp(run.setting.beta * gap)
            roulette.mass[block] = mass
    _deal(stream, roulette.mass[:blocks], run.setting.population, roulette.quota)
    births = 0
    for block in range(blocks):
        if run.cell.varies:
            births += binomial(stream, roulette.quota[block], run.hazards.chance)
        roulette.first_birth[block + 1] = births
    roulette.births = births


@stage
def select(run: Run) -> None:
    """Replace the population by its children. The mutants among them still have to be bred."""
    population, roulette, blocks = run.population, run.roulette, genotype_blocks(run)
    _set_quotas(run, blocks)
    each_block(run, spin_block, blocks)
    for block in range(blocks):
        roulette.first_parent[block + 1] += roulette.first_parent[block]
    each_block(run, place_block, blocks)
    parents = roulette.first_parent[blocks]
    run.genotypes.free_count += population.size - parents
    population.side, population.size = 1 - population.side, parents + roulette.births
