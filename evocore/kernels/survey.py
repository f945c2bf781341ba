"""Passes over the population: catastrophes, the sums behind the metrics, and who holds what."""

from numba import int64, uint64

from evocore.kernels.binomial import binomial
from evocore.kernels.blocks import bounds, fetch_traits, genotype_blocks, in_blocks, is_serial
from evocore.kernels.constants import BLOCK, PURPOSE, TRAIT
from evocore.kernels.elementary import exp, hazard
from evocore.kernels.genome import AHEAD, fetch, form_of, unpack
from evocore.kernels.jit import inline, njit
from evocore.kernels.rng import open_stream
from evocore.kernels.state import Indices, Run, Scratch
from evocore.kernels.totals import sum_traits


@inline
def _strike(run: Run, scratch: Scratch, block: int, slots: Indices, counts: Indices) -> None:
    """How many models of each genotype a catastrophe strikes."""
    open_stream(scratch.stream, run.key, PURPOSE.strikes, run.generation, block)
    per_hazard, chance = hazard(run.setting.catastrophe_chance), scratch.weights
    struck, total = run.population.struck[block * BLOCK :], 0
    for i in range(len(slots)):
        chance[i] = run.genotypes.traits[slots[i], TRAIT.hazards]
    for i in range(len(slots)):
        chance[i] = 1 - exp(-per_hazard * chance[i])
    for i in range(len(slots)):
        struck[i] = count = binomial(scratch.stream, int64(counts[i]), chance[i])
        total += count
    run.survey.struck[block] = total


@njit
def _survey_block(run: Run, scratch: Scratch, block: int) -> None:
    population = run.population
    start, stop = bounds(block, BLOCK, population.size)
    slots = population.slot[population.side, start:stop]
    counts = population.count[population.side, start:stop]
    fetch_traits(run, slots)
    if run.cell.counts_strikes:
        _strike(run, scratch, block, slots, counts)
    if not run.measuring:
        return
    sum_traits(run, slots, counts, True, run.survey.traits[block])
    founders, lineages = population.founder[population.side, max(start - 1, 0) : stop], 0
    for i in range(len(founders) - 1):
        lineages += founders[i] != founders[i + 1]
    run.survey.lineages[block] = lineages + (start == 0)


@njit(parallel=True)
def survey_population(run: Run) -> None:
    """Draw the strikes. If the run is measuring, leave the totals in the survey's first row."""
    survey, blocks = run.survey, genotype_blocks(run)
    in_blocks(run, _survey_block, blocks)
    for block in range(1, blocks):
        survey.lineages[0] += survey.lineages[block]
        survey.struck[0] += survey.struck[block]
        for trait in range(survey.traits.shape[1]):
            survey.traits[0, trait] += survey.traits[block, trait]


@njit
def _count_block(run: Run, scratch: Scratch, block: int) -> None:
    population, genomes, form = run.population, run.genotypes.genomes, form_of(run)
    start, stop = bounds(block, BLOCK, population.size)
    counts, holders = population.count[population.side, start:stop], scratch.holders
    slots = population.slot[population.side, start:stop]
    for i, slot in enumerate(slots):
        count = counts[i]
        fetch(run, slots[min(i + AHEAD, len(slots) - 1)])
        for belief in unpack(form, genomes[slot], scratch.held):
            holders[belief] += count


@njit
def _gather_counts(run: Run, held: Indices) -> int:
    holders, count = run.holders[: run.setting.beliefs], uint64(0)
    holders.fill(0)
    for thread in range(1 if is_serial(run, genotype_blocks(run)) else run.threads):
        counted = run.scratch[thread].holders
        for belief in range(len(holders)):
            holders[belief] += counted[belief]
            counted[belief] = 0
    for belief in range(len(holders)):
        held[count] = belief
        count += uint64(holders[belief] > 0)
    return int(int64(count))


@njit(parallel=True)
def count_holders(run: Run, held: Indices) -> int:
    """Fill in `run.holders`, and list the beliefs that have any. Returns how many do."""
    in_blocks(run, _count_block, genotype_blocks(run))
    return _gather_counts(run, held)
