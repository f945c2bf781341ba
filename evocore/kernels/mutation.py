"""Mutation, loss and gain of beliefs.

A birth is a row of trials: one swap per place, one loss per place, then K gains. Each takes up its
hazard on a clock that ticks at exponential intervals, and succeeds if a tick falls within it. So
the cost is per success, not per trial. A mutant's first tick is drawn given that it falls within
the row. Each kind of trial returns the time from its end to the next tick.
"""

from evocore.kernels.blocks import blocks_for, bounds, each_block
from evocore.kernels.constants import LITTER, PURPOSE, TRAIT
from evocore.kernels.elementary import exp, hazard
from evocore.kernels.genome import (
    VACANT,
    Form,
    belief_at,
    form_of,
    holds,
    inherit,
    is_usual,
    put,
    size_of,
    usual_form,
)
from evocore.kernels.jit import inline, kernel, stage
from evocore.kernels.native.scalar import either
from evocore.kernels.rng import below, fill_exponential, open_stream
from evocore.kernels.scoring import AHEAD, fetch, score_litter
from evocore.kernels.state import Genome, Indices, Run, Scratch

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
def _trials_within(time: float, each: float) -> int:
    """How many trials fail before a tick that comes after this time."""
    return int(min(time * (1 / each), 2.0**40))


@inline
def _unheld(run: Run, scratch: Scratch, form: Form, genome: Genome) -> int:
    while True:
        belief = below(scratch.stream, run.setting.beliefs)
        if not holds(form, genome, belief):
            return belief


@inline
def _replacement(run: Run, scratch: Scratch, form: Form, genome: Genome) -> int:
    """A belief that the child does not hold: the most appealing of the adversary's candidates."""
    traits, best = run.pool.traits[0], _unheld(run, scratch, form, genome)
    for _ in range(1, run.setting.adversary_candidates):
        candidate = _unheld(run, scratch, form, genome)
        best = either(traits[candidate, TRAIT.appeal] > traits[best, TRAIT.appeal], candidate, best)
    return best


@inline
def _swap(run: Run, scratch: Scratch, form: Form, genome: Genome, clock: float) -> float:
    each, size = run.hazards.swap, size_of(form, genome)
    if clock >= each * form.capacity:
        return clock - each * form.capacity
    place = _trials_within(clock, each)
    while place < size < run.setting.beliefs:
        put(form, genome, place, _replacement(run, scratch, form, genome))
        place += 1 + _trials_within(_tick(scratch), each)
    return _tick(scratch) if form.resizes else 0.0


@kernel
def _lose(run: Run, scratch: Scratch, form: Form, genome: Genome, clock: float) -> float:
    each, size = run.hazards.loss, size_of(form, genome)
    if clock >= each * form.capacity:
        return clock - each * form.capacity
    place, lost, losses = _trials_within(clock, each), scratch.held, 0
    while place < size:
        lost[losses], losses = place, losses + 1
        place += 1 + _trials_within(_tick(scratch), each)
    spared = below(scratch.stream, size) if losses == size else -1
    # From the back, so that the belief which fills a gap is never one still to be lost.
    for i in range(losses - 1, -1, -1):
        if i != spared:
            size -= 1
            put(form, genome, lost[i], belief_at(form, genome, size))
            put(form, genome, size, VACANT)
    return _tick(scratch)


@kernel
def _gain(run: Run, scratch: Scratch, form: Form, genome: Genome, clock: float) -> None:
    each, size = run.hazards.gain, size_of(form, genome)
    trial = _trials_within(clock, each) if each else run.setting.beliefs_per_model
    while trial < run.setting.beliefs_per_model and size < form.capacity:
        put(form, genome, size, _unheld(run, scratch, form, genome))
        size += 1
        trial += 1 + _trials_within(_tick(scratch), each)


@inline
def _vary(run: Run, scratch: Scratch, form: Form, parents: Indices) -> None:
    """Give each of `scratch.slots` its parent's beliefs, with at least one success."""
    genomes, slots, count = run.genotypes.genomes, scratch.slots, len(parents)
    fill_exponential(scratch.stream, run.hazards.chance, scratch.first_ticks[: (count + 7) & -8])
    scratch.drawn = _TICKS
    for i in range(count):
        if not run.cell.kept_bytes and i + AHEAD < count:
            fetch(run, parents[i + AHEAD])
            fetch(run, slots[i + AHEAD])
        genome = genomes[slots[i]]
        inherit(form, genomes[parents[i]], genome)
        clock = _swap(run, scratch, form, genome, scratch.first_ticks[i])
        if form.resizes:
            _gain(run, scratch, form, genome, _lose(run, scratch, form, genome, clock))


@inline
def _slot_for(run: Run, birth: int) -> int:
    """The slots freed last are taken first, while they are still in the processor's cache."""
    genotypes = run.genotypes
    left = genotypes.free_count - 1 - birth
    return int(genotypes.free[left]) if left >= 0 else genotypes.used - 1 - left


@stage
def breed_block(run: Run, scratch: Scratch, block: int) -> None:
    """Make and score a litter of mutants."""
    cell, roulette = run.cell, run.roulette
    start, stop = bounds(block, LITTER, roulette.births)
    parents, slots, previous = roulette.parent[start:stop], scratch.slots, -1
    for i in range(len(parents)):
        slots[i] = _slot_for(run, start + i)
        run.population.slot[run.population.side, roulette.position[start + i]] = slots[i]
        scratch.relatives[i] = parents[i] if cell.kept_bytes else previous
        previous = slots[i] if cell.incremental else -1
    open_stream(scratch.stream, run.key, PURPOSE.mutation, run.generation, block)
    if is_usual(cell):
        _vary(run, scratch, usual_form(cell), parents)
    else:
        _vary(run, scratch, form_of(cell), parents)
    score_litter(run, scratch, len(parents))


@stage
def breed(run: Run) -> None:
    genotypes, births = run.genotypes, run.roulette.births
    each_block(run, breed_block, blocks_for(births, LITTER))
    genotypes.used += max(births - genotypes.free_count, 0)
    genotypes.free_count = max(genotypes.free_count - births, 0)
