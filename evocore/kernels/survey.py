"""Passes over the population: catastrophes, the sums behind the metrics, and who holds what."""

from numba import get_thread_id, int64, prange, uint64

from evocore.kernels.binomial import binomial
from evocore.kernels.blocks import bounds, check_finished, fetch_traits, genotype_blocks, is_serial
from evocore.kernels.constants import BLOCK, PURPOSE, TRAIT
from evocore.kernels.elementary import exp, hazard
from evocore.kernels.genome import AHEAD, fetch, form_of, unpack
from evocore.kernels.jit import inline, njit
from evocore.kernels.rng import open_stream
from evocore.kernels.state import Indices, Run, Scratch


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
    population, traits, sums = run.population, run.genotypes.traits, run.survey.traits[block]
    start, stop = bounds(block, BLOCK, population.size)
    slots = population.slot[population.side, start:stop]
    counts = population.count[population.side, start:stop]
    fetch_traits(run, slots)
    if run.cell.counts_strikes:
        _strike(run, scratch, block, slots, counts)
    if not run.measuring:
        return
    # Four sums at a time, so that none waits for its last addition.
    for trait in range(0, run.cell.trait_count, 4):
        a = b = c = d = 0.0
        flat, width = traits.reshape(-1)[trait:], uint64(traits.shape[1])
        for i in range(len(slots)):
            at, count = slots[i] * width, float(int64(counts[i]))
            a, b = a + count * flat[at], b + count * flat[at + uint64(1)]
            c, d = c + count * flat[at + uint64(2)], d + count * flat[at + uint64(3)]
        sums[trait], sums[trait + 1], sums[trait + 2], sums[trait + 3] = a, b, c, d
    founders, lineages = population.founder[population.side, max(start - 1, 0) : stop], 0
    for i in range(len(founders) - 1):
        lineages += founders[i] != founders[i + 1]
    run.survey.lineages[block] = lineages + (start == 0)


@njit(parallel=True)
def survey_population(run: Run) -> None:
    blocks, finished = genotype_blocks(run), 0
    if is_serial(run, blocks):
        for block in range(blocks):
            _survey_block(run, run.scratch[0], block)
        return
    for block in prange(blocks):
        _survey_block(run, run.scratch[get_thread_id()], block)
        finished += 1
    check_finished(finished, blocks)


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
def _gather_counts(run: Run, threads: int, held: Indices) -> int:
    holders, count = run.holders[: run.setting.beliefs], uint64(0)
    holders.fill(0)
    for thread in range(threads):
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
    blocks, finished = genotype_blocks(run), 0
    if is_serial(run, blocks):
        for block in range(blocks):
            _count_block(run, run.scratch[0], block)
        return _gather_counts(run, 1, held)
    for block in prange(blocks):
        _count_block(run, run.scratch[get_thread_id()], block)
        finished += 1
    check_finished(finished, blocks)
    return _gather_counts(run, run.threads, held)
