"""Mutation, loss and gain of beliefs.

A birth is a row of trials: one swap per place, one loss per place, then K gains. Each takes up its
hazard on a clock that ticks at exponential intervals, and succeeds if a tick falls within it. So
the cost is per success, not per trial. A mutant's first tick is drawn given that it falls within
the row.
"""

from evocore.kernels.blocks import blocks_for, bounds, each_block
from evocore.kernels.elementary import exp, hazard
from evocore.kernels.genome import VACANT, belief_at, holds, inherit, put, size_of
from evocore.kernels.jit import inline, kernel, stage
from evocore.kernels.native.scalar import either
from evocore.kernels.rng import below, fill_exponential, open_stream
from evocore.kernels.scoring import AHEAD, fetch, score_litter
from evocore.kernels.state import LITTER, PURPOSE, TRAIT, Genome, Run, Scratch

_TICKS = 64


@kernel
def set_hazards(run: Run) -> None:
    setting, hazards = run.setting, run.hazards
    hazards.swap, hazards.loss = hazard(setting.mutation_rate), hazard(setting.loss_rate)
    hazards.gain = hazard(setting.gain_rate) if run.cell.resizes else 0.0
    whole = (hazards.swap + hazards.loss) * run.cell.capacity
    whole += hazards.gain * setting.beliefs_per_model
    hazards.chance = whole * (1 - whole / 2) if whole < 1e-5 else 1 - exp(-whole)


@inline
def _tick(scratch: Scratch) -> float:
    if scratch.drawn == _TICKS:
        fill_exponential(scratch.stream, 1, scratch.draws[:_TICKS])
        scratch.drawn = 0
    scratch.drawn += 1
    return float(scratch.draws[scratch.drawn - 1])


@inline
def _success(
    scratch: Scratch, clock: float, each: float, first: int, trials: int
) -> tuple[int, float]:
    """The trial in which the clock's tick falls, and the time of its next."""
    trial = min(max(int(clock * (1 / each)), first), trials - 1)
    return trial, (trial + 1) * each + _tick(scratch)


@inline
def _unheld(run: Run, scratch: Scratch, genome: Genome) -> int:
    while True:
        belief = below(scratch.stream, run.setting.beliefs)
        if not holds(run.cell, genome, belief):
            return belief


@inline
def _replacement(run: Run, scratch: Scratch, genome: Genome) -> int:
    """A belief that the child does not hold: the most appealing of the adversary's candidates."""
    traits, best = run.pool.traits[0], _unheld(run, scratch, genome)
    for _ in range(run.setting.adversary_candidates - 1):
        candidate = _unheld(run, scratch, genome)
        best = either(traits[candidate, TRAIT.appeal] > traits[best, TRAIT.appeal], candidate, best)
    return best


@inline
def _swap(run: Run, scratch: Scratch, genome: Genome, clock: float) -> float:
    cell, each, size, place = run.cell, run.hazards.swap, size_of(run.cell, genome), -1
    while clock < each * cell.capacity:
        place, clock = _success(scratch, clock, each, place + 1, cell.capacity)
        if place < size < run.setting.beliefs:
            put(cell, genome, place, _replacement(run, scratch, genome))
    return clock - each * cell.capacity


@kernel
def _lose(run: Run, scratch: Scratch, genome: Genome, clock: float) -> float:
    cell, each, size, place = run.cell, run.hazards.loss, size_of(run.cell, genome), -1
    lost, losses = scratch.held, 0
    while clock < each * cell.capacity:
        place, clock = _success(scratch, clock, each, place + 1, cell.capacity)
        if place < size:
            lost[losses], losses = place, losses + 1
    spared = below(scratch.stream, size) if losses == size else -1
    # From the back, so that the belief which fills a gap is never one still to be lost.
    for i in range(losses - 1, -1, -1):
        if i != spared:
            size -= 1
            put(cell, genome, lost[i], belief_at(cell, genome, size))
            put(cell, genome, size, VACANT)
    return clock - each * cell.capacity


@kernel
def _gain(run: Run, scratch: Scratch, genome: Genome, clock: float) -> float:
    each, trials, trial = run.hazards.gain, run.setting.beliefs_per_model, -1
    size = size_of(run.cell, genome)
    while clock < each * trials:
        trial, clock = _success(scratch, clock, each, trial + 1, trials)
        if size < run.cell.capacity:
            put(run.cell, genome, size, _unheld(run, scratch, genome))
            size += 1
    return float(clock - each * trials)


@inline
def _slot_for(run: Run, birth: int) -> int:
    """The slots freed last are taken first, while they are still in the processor's cache."""
    genotypes = run.genotypes
    left = genotypes.free_count - 1 - birth
    return int(genotypes.free[left]) if left >= 0 else genotypes.used - 1 - left


@stage
def breed_block(run: Run, scratch: Scratch, block: int) -> None:
    """Make and score a litter of mutants."""
    cell, roulette, genomes, hazards = run.cell, run.roulette, run.genotypes.genomes, run.hazards
    start, stop = bounds(block, LITTER, roulette.births)
    parents, slots, previous = roulette.parent[start:stop], scratch.slots, -1
    for i in range(len(parents)):
        slots[i] = _slot_for(run, start + i)
        run.population.slot[run.population.side, roulette.position[start + i]] = slots[i]
        scratch.relatives[i] = parents[i] if cell.kept_bytes else previous
        previous = slots[i] if cell.incremental else -1
    open_stream(scratch.stream, run.key, PURPOSE.mutation, run.generation, block)
    fill_exponential(scratch.stream, hazards.chance, scratch.first_ticks[: (len(parents) + 7) & -8])
    scratch.drawn = _TICKS
    for i in range(len(parents)):
        fetch(run, parents[min(i + AHEAD, len(parents) - 1)])
        fetch(run, slots[min(i + AHEAD, len(parents) - 1)])
        genome = genomes[slots[i]]
        inherit(cell, genomes[parents[i]], genome)
        clock = _swap(run, scratch, genome, scratch.first_ticks[i])
        if cell.resizes:
            clock = _gain(run, scratch, genome, _lose(run, scratch, genome, clock))
    score_litter(run, scratch, len(parents))


@stage
def breed(run: Run) -> None:
    genotypes, births = run.genotypes, run.roulette.births
    each_block(run, breed_block, blocks_for(births, LITTER))
    genotypes.used += max(births - genotypes.free_count, 0)
    genotypes.free_count = max(genotypes.free_count - births, 0)
