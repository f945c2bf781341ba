"""Mutation, loss and gain of beliefs.

A birth is a row of trials: one swap per place, one loss per place, then K gains. Each takes up its
hazard on a clock that ticks at exponential intervals, and succeeds if a tick falls within it. So
the cost is per success, not per trial. The clock runs on past the end of one mutant, and is wrapped
into the next: that gives it the right first success, given that it has one.
"""

from numpy import floor

from evocore.kernels.blocks import blocks_for, bounds, each_block
from evocore.kernels.elementary import exp, hazard
from evocore.kernels.genome import belief_at, holds, inherit, put, size_of
from evocore.kernels.jit import inline, kernel, stage
from evocore.kernels.native.scalar import either
from evocore.kernels.native.vector import prefetch
from evocore.kernels.rng import below, fill_exponential, open_stream
from evocore.kernels.scoring import score
from evocore.kernels.state import LITTER, PURPOSE, TRAIT, Genome, Run, Scratch

_TICKS = 64
_AHEAD = 4
"""How many births before it is needed a parent is fetched from memory."""


@kernel
def set_hazards(run: Run) -> None:
    setting, hazards = run.setting, run.hazards
    hazards.swap, hazards.loss = hazard(setting.mutation_rate), hazard(setting.loss_rate)
    hazards.gain = hazard(setting.gain_rate)
    hazards.total = (hazards.swap + hazards.loss) * run.cell.capacity
    hazards.total += hazards.gain * setting.beliefs_per_model
    tiny = hazards.total < 1e-5
    hazards.chance = hazards.total * (1 - hazards.total / 2) if tiny else 1 - exp(-hazards.total)


@inline
def _tick(scratch: Scratch) -> float:
    if scratch.drawn == _TICKS:
        fill_exponential(scratch.stream, scratch.draws[:_TICKS])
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
def _unheld(run: Run, scratch: Scratch, genome: Genome, size: int) -> int:
    while True:
        belief = below(scratch.stream, run.setting.beliefs)
        if not holds(run.cell, genome, size, belief):
            return belief


@inline
def _replacement(run: Run, scratch: Scratch, genome: Genome, size: int) -> int:
    """A belief that the child does not hold: the most appealing of the adversary's candidates."""
    traits, best = run.pool.traits, _unheld(run, scratch, genome, size)
    for _ in range(run.setting.adversary_candidates - 1):
        candidate = _unheld(run, scratch, genome, size)
        best = either(traits[candidate, TRAIT.appeal] > traits[best, TRAIT.appeal], candidate, best)
    return best


@inline
def _swap(run: Run, scratch: Scratch, genome: Genome, size: int, clock: float) -> tuple[int, float]:
    """Returns the number of swaps, and the clock."""
    cell, each, swaps, place = run.cell, run.hazards.swap, 0, -1
    while clock < each * cell.capacity:
        place, clock = _success(scratch, clock, each, place + 1, cell.capacity)
        if place < size < run.setting.beliefs:
            belief = _replacement(run, scratch, genome, size)
            scratch.added[swaps], scratch.removed[swaps] = belief, belief_at(cell, genome, place)
            put(cell, genome, place, belief)
            swaps += 1
    return swaps, clock - each * cell.capacity


@kernel
def _lose(
    run: Run, scratch: Scratch, genome: Genome, size: int, clock: float, swaps: int
) -> tuple[int, float]:
    """Returns the number of losses, and the clock."""
    cell, each, lost, losses, place = run.cell, run.hazards.loss, scratch.removed[swaps:], 0, -1
    while clock < each * cell.capacity:
        place, clock = _success(scratch, clock, each, place + 1, cell.capacity)
        lost[losses] = place
        losses += place < size
    if losses == size:
        losses -= 1
        for i in range(below(scratch.stream, size), losses):
            lost[i] = lost[i + 1]
    # From the back, so that the belief which fills a gap is never one still to be lost.
    for i in range(losses - 1, -1, -1):
        place, size = int(lost[i]), size - 1
        lost[i] = belief_at(cell, genome, place)
        put(cell, genome, place, belief_at(cell, genome, size))
    return losses, clock - each * cell.capacity


@kernel
def _gain(
    run: Run, scratch: Scratch, genome: Genome, size: int, clock: float, swaps: int
) -> tuple[int, float]:
    """Returns the number of gains, and the clock."""
    each, trials, gains, trial = run.hazards.gain, run.setting.beliefs_per_model, 0, -1
    while clock < each * trials:
        trial, clock = _success(scratch, clock, each, trial + 1, trials)
        if size + gains < run.cell.capacity:
            belief = _unheld(run, scratch, genome, size + gains)
            put(run.cell, genome, size + gains, belief)
            scratch.added[swaps + gains] = belief
            gains += 1
    return gains, clock - each * trials


@inline
def _slot_for(run: Run, birth: int) -> int:
    """The slots freed last are taken first, while they are still in the processor's cache."""
    genotypes = run.genotypes
    left = genotypes.free_count - 1 - birth
    return int(genotypes.free[left]) if left >= 0 else genotypes.used - 1 - left


@inline
def _fetch(run: Run, slot: int) -> None:
    prefetch(run.genotypes.traits[slot], 0)
    prefetch(run.genotypes.genomes[slot], 0)
    prefetch(run.genotypes.genomes[slot], run.cell.plane - 1)


@stage
def breed_block(run: Run, scratch: Scratch, block: int) -> None:
    """Make and score a block of mutants."""
    roulette, genomes, hazards = run.roulette, run.genotypes.genomes, run.hazards
    slots = run.population.slot[run.population.side]
    open_stream(scratch.stream, run.key, PURPOSE.mutation, run.generation, block)
    scratch.drawn = _TICKS
    clock = _tick(scratch)
    start, stop = bounds(block, LITTER, roulette.births)
    for birth in range(start, stop):
        if birth + _AHEAD < stop:
            _fetch(run, roulette.parent[birth + _AHEAD])
            _fetch(run, _slot_for(run, birth + _AHEAD))
        parent, slot = roulette.parent[birth], _slot_for(run, birth)
        slots[roulette.position[birth]] = slot
        genome, size, losses, gains = genomes[slot], size_of(run, parent), 0, 0
        inherit(run.cell, genomes[parent], genome)
        clock -= hazards.total * floor(clock * (1 / hazards.total))
        swaps, clock = _swap(run, scratch, genome, size, clock)
        if hazards.loss:
            losses, clock = _lose(run, scratch, genome, size, clock, swaps)
        if hazards.gain:
            gains, clock = _gain(run, scratch, genome, size - losses, clock, swaps)
        score(run, scratch, slot, parent, size - losses + gains, swaps + gains, swaps + losses)


@stage
def breed(run: Run) -> None:
    genotypes, births = run.genotypes, run.roulette.births
    each_block(run, breed_block, blocks_for(births, LITTER))
    genotypes.used += max(births - genotypes.free_count, 0)
    genotypes.free_count = max(genotypes.free_count - births, 0)
