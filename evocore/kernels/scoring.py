"""From a genotype's beliefs to its traits: fitness, tested value and the sums behind metrics.

All of these are sums over beliefs, so a genotype is scored from a relative by their differences
alone. The relative is its parent if every genotype's sums are kept. Otherwise it is the genotype
scored just before, which is close kin because the population is listed in order of descent.
"""

from evocore.kernels.blocks import blocks_for, bounds, each_block
from evocore.kernels.constants import LITTER, TRAIT
from evocore.kernels.genome import Form, compare, form_of, is_usual, size_of, unpack, usual_form
from evocore.kernels.jit import inline, kernel, stage
from evocore.kernels.loads import encode_pool, encode_shifted, label_pool
from evocore.kernels.native.scalar import rolled
from evocore.kernels.native.vector import F64x8, load, prefetch, splat, store, total
from evocore.kernels.state import Indices, Run, Scratch
from evocore.kernels.tally import tally_lists, tally_masks

AHEAD = 6
"""How many genotypes before it is needed a genome is fetched from memory."""


@inline
def fetch(run: Run, slot: int) -> None:
    genome = run.genotypes.genomes[slot]
    prefetch(genome, 0)
    prefetch(genome, 32)


@inline
def _compare_litter(run: Run, scratch: Scratch, form: Form, count: int) -> None:
    genomes, first_added, first_removed = run.genotypes.genomes, 0, 0
    for i in range(count):
        if scratch.relatives[i] >= 0:
            old, new = genomes[scratch.relatives[i]], genomes[scratch.slots[i]]
            added, removed = scratch.added[first_added:], scratch.removed[first_removed:]
            adds, drops = compare(form, old, new, added, removed)
            if adds < 0:
                scratch.relatives[i] = -1
            else:
                first_added, first_removed = first_added + adds, first_removed + drops
        scratch.first_change[i + 1, 0], scratch.first_change[i + 1, 1] = first_added, first_removed


@kernel
def _find_changes(run: Run, scratch: Scratch, count: int) -> None:
    if is_usual(run.cell):
        _compare_litter(run, scratch, usual_form(run.cell), count)
    else:
        _compare_litter(run, scratch, form_of(run.cell), count)


@inline
def _changes(run: Run, scratch: Scratch, i: int) -> tuple[Indices, Indices]:
    """The beliefs that a genotype has and its relative lacks, and the reverse."""
    start, stop = scratch.first_change[i], scratch.first_change[i + 1]
    added, removed = scratch.added[start[0] : stop[0]], scratch.removed[start[1] : stop[1]]
    if scratch.relatives[i] < 0:
        added = unpack(form_of(run.cell), run.genotypes.genomes[scratch.slots[i]], scratch.held)
    return added, removed


@kernel
def _sum_traits(run: Run, scratch: Scratch, count: int, group: int) -> None:
    traits, of_belief = run.genotypes.traits[group], run.pool.traits[group]
    for i in range(count):
        prefetch(traits[scratch.slots[min(i + AHEAD, count - 1)]], 0)
        added, removed = _changes(run, scratch, i)
        sums = other = splat(F64x8, 0)
        for j in range(len(added)):
            rolled()
            # Two sums take turns, so that neither waits for its last addition.
            sums, other = other + load(F64x8, of_belief[added[j]], 0), sums
        for j in range(len(removed)):
            rolled()
            sums, other = other - load(F64x8, of_belief[removed[j]], 0), sums
        sums += other
        if scratch.relatives[i] >= 0:
            sums += load(F64x8, traits[scratch.relatives[i]], 0)
        store(traits[scratch.slots[i]], 0, sums)


@inline
def _fetch_lists(run: Run, scratch: Scratch, pair: int, i: int) -> None:
    """A listed test and its kept sums outgrow the nearest caches, so ask for them early."""
    cell, test, sums = run.cell, run.test, run.genotypes.sums[pair * run.cell.pair_bytes :]
    before, after = scratch.relatives[i] * cell.sum_bytes, scratch.slots[i] * cell.sum_bytes
    for at in range(0, min(cell.pair_bytes, 4096), 64):
        prefetch(sums, before + at)
        prefetch(sums, after + at)
    first = scratch.first_change[i]
    for belief in (scratch.added[first[0]], scratch.removed[first[1]]):
        belief = min(belief, run.setting.beliefs - 1)
        prefetch(test.column, test.starts[belief])
        prefetch(test.strength, test.starts[belief])
        prefetch(test.strength, test.starts[belief] + 8)
        prefetch(run.pool.loads.amounts[pair, belief], 0)


@inline
def _tally_litter(run: Run, scratch: Scratch, count: int, pair: int, masked: bool) -> None:
    cell, loads = run.cell, run.pool.loads
    # Without kept sums, each genotype's overwrite those of the one before.
    sums = (run.genotypes.sums if cell.kept_bytes else scratch.sums)[pair * cell.pair_bytes :]
    stride = cell.sum_bytes if cell.kept_bytes else 0
    for i in range(count):
        added, removed = _changes(run, scratch, i)
        relative, after = scratch.relatives[i], sums[scratch.slots[i] * stride :]
        before = sums[relative * stride :] if relative >= 0 else scratch.zeros
        if not masked and stride and i + 1 < count:
            _fetch_lists(run, scratch, pair, i + 1)
        if cell.link_rows:
            # Any signal may have shifted, so the tally starts again.
            encode_shifted(run, scratch, scratch.slots[i], relative, pair)
            size = size_of(form_of(cell), run.genotypes.genomes[scratch.slots[i]])
            added, removed, loads = scratch.held[:size], removed[:0], scratch.loads
            before, after = scratch.zeros, scratch.sums
        if masked:
            x, y, seen = tally_masks(run.test, loads.levels[pair], added, removed, before, after)
        else:
            queue, amounts = scratch.queue, loads.amounts[pair]
            x, y, seen = tally_lists(run.test, queue, amounts, added, removed, before, after)
        store(scratch.totals[pair, i], 0, x)
        store(scratch.totals[pair, i], 8, y)
        scratch.activated[i] = seen


@stage
def score_litter(run: Run, scratch: Scratch, count: int) -> None:
    """Score `scratch.slots` from `scratch.relatives`; where that is -1, from the genome alone."""
    cell, pool = run.cell, run.pool
    _find_changes(run, scratch, count)
    for group in range(cell.trait_groups):
        _sum_traits(run, scratch, count, group)
    for pair in range(cell.pairs):
        if cell.masked:
            _tally_litter(run, scratch, count, pair, True)
        else:
            _tally_litter(run, scratch, count, pair, False)
    for i in range(count):
        totals, traits = scratch.totals, run.genotypes.traits[0, scratch.slots[i]]
        tested, lowest = total(load(F64x8, totals[0, i], 0)), total(load(F64x8, totals[0, i], 8))
        for channel in range(2, 1 + cell.signal_rows):
            rolled()
            lowest = min(lowest, total(load(F64x8, totals[channel >> 1, i], 8 * (channel & 1))))
        activated = scratch.activated[i]
        traits[TRAIT.fitness] = lowest * pool.unit_a / activated if activated else -cell.centre_a
        traits[TRAIT.tested] = tested * pool.unit_v / activated if activated else -cell.centre_v


@stage
def score_block(run: Run, scratch: Scratch, block: int) -> None:
    population, count, previous = run.population, 0, -1
    start, stop = bounds(block, LITTER, population.size)
    related = run.cell.incremental and run.cell.varies and run.generation > 0
    for i in range(start, stop):
        slot = population.slot[population.side, i]
        scratch.slots[count], scratch.relatives[count] = slot, previous
        if population.count[population.side, i]:
            count, previous = count + 1, slot if related else -1
    score_litter(run, scratch, count)


@stage
def score_population(run: Run) -> None:
    """Score every genotype afresh, as when the test or the signals have changed."""
    if not run.labelled:
        label_pool(run)
        encode_pool(run)
    each_block(run, score_block, blocks_for(run.population.size, LITTER))
    run.labelled = run.scored = True
