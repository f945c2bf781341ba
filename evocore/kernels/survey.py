"""One pass over the population: the sums behind the metrics, and the roulette wheel."""

from math import inf

from evocore.kernels.blocks import bounds, each_block, genotype_blocks, scratch_of
from evocore.kernels.constants import BLOCK, PURPOSE, TRAIT
from evocore.kernels.elementary import exp, hazard
from evocore.kernels.genome import form_of, unpack
from evocore.kernels.jit import inline, kernel, stage
from evocore.kernels.native.scalar import either, rolled
from evocore.kernels.native.vector import F64x8, load, multiply_add, splat, store
from evocore.kernels.rng import binomial, open_stream
from evocore.kernels.scoring import AHEAD, fetch
from evocore.kernels.state import Floats, Indices, Run, Scratch


@kernel
def _strike(run: Run, scratch: Scratch, block: int, slots: Indices, counts: Indices) -> Indices:
    """How many models of each genotype a catastrophe strikes."""
    open_stream(scratch.stream, run.key, PURPOSE.strikes, run.generation, block)
    per_hazard, struck = hazard(run.setting.catastrophe_chance), scratch.guide[: len(slots)]
    chance = scratch.chances
    for i in range(len(slots)):
        chance[i] = run.genotypes.traits[0, slots[i], TRAIT.hazards]
    for i in range(len(slots)):
        chance[i] = 1 - exp(-per_hazard * chance[i])
    run.survey.struck[block] = 0
    for i in range(len(slots)):
        struck[i] = binomial(scratch.stream, counts[i], chance[i])
        run.survey.struck[block] += struck[i]
    return struck


@inline
def _softmax(beta: float, score: float, peak: float) -> float:
    return exp(beta * min(score - peak, 0.0))


@kernel
def _weigh_struck(run: Run, wheel: Floats, counts: Indices, struck: Indices) -> float:
    """Turn fitness into weights when struck models are selected on F - C. Returns the peak."""
    beta, penalty, peak = run.setting.beta, run.setting.catastrophe_penalty, -inf
    for i in range(len(wheel)):
        best = either(struck[i] < counts[i], wheel[i], wheel[i] - penalty)
        peak = max(peak, either(counts[i] > 0, best, -inf))
    for i in range(len(wheel)):
        spared = (counts[i] - struck[i]) * _softmax(beta, wheel[i], peak)
        wheel[i] = spared + struck[i] * _softmax(beta, wheel[i] - penalty, peak)
    return peak


@stage
def survey_block(run: Run, scratch: Scratch, block: int) -> None:
    population, traits = run.population, run.genotypes.traits
    start, stop = bounds(block, BLOCK, population.size)
    slots, counts = (
        population.slot[population.side][start:stop],
        population.count[population.side][start:stop],
    )
    founders, wheel = population.founder[population.side], run.roulette.wheel[start:stop]
    peak = -inf
    for group in range(run.cell.trait_groups):
        sums = other = splat(F64x8, 0)
        for i in range(len(slots)):
            rolled()
            own = traits[group, slots[i]]
            sums, other = multiply_add(counts[i], load(F64x8, own, 0), other), sums
            if group == 0:
                wheel[i] = own[TRAIT.fitness]
                peak = max(peak, either(counts[i] > 0, wheel[i], -inf))
        store(run.survey.traits[block], 8 * group, sums + other)
    lineages = int(start == 0)
    for i in range(max(start, 1), stop):
        lineages += founders[i] != founders[i - 1]
    run.survey.lineages[block] = lineages

    struck = _strike(run, scratch, block, slots, counts) if run.counts_strikes else counts
    if run.setting.catastrophe_penalty > 0:
        peak = _weigh_struck(run, wheel, counts, struck)
    else:
        for i in range(len(wheel)):
            wheel[i] = counts[i] * _softmax(run.setting.beta, wheel[i], peak)
    mass = 0.0
    for i in range(len(wheel)):
        mass += wheel[i]
        wheel[i] = mass
    run.roulette.peak[block], run.roulette.mass[block] = peak, mass


@stage
def survey_population(run: Run) -> None:
    each_block(run, survey_block, genotype_blocks(run))


@stage
def count_block(run: Run, scratch: Scratch, block: int) -> None:
    population, holders = run.population, scratch.holders
    slots = population.slot[population.side]
    start, stop = bounds(block, BLOCK, population.size)
    for i in range(start, stop):
        count = population.count[population.side, i]
        fetch(run, slots[min(i + AHEAD, stop - 1)])
        held = unpack(form_of(run.cell), run.genotypes.genomes[slots[i]], scratch.held)
        for place in range(len(held)):
            holders[held[place]] += count


@stage
def count_holders(run: Run) -> None:
    """How many models hold each belief, into `run.holders`."""
    blocks, holders = genotype_blocks(run), run.holders[: run.setting.beliefs]
    each_block(run, count_block, blocks)
    for thread in range(min(len(run.crew), blocks)):
        counted = scratch_of(run, thread).holders
        for belief in range(len(holders)):
            holders[belief] = counted[belief] + (holders[belief] if thread else 0)
            counted[belief] = 0
