"""From a genotype's beliefs to its traits: fitness, tested value and the sums behind metrics."""

from math import inf

from numpy import rint

from evocore.kernels.blocks import bounds, each_block, genotype_blocks
from evocore.kernels.genome import size_of, unpack
from evocore.kernels.jit import inline, kernel, stage
from evocore.kernels.native.vector import F64x8, load, splat, store
from evocore.kernels.network import shift_signals
from evocore.kernels.pool import is_deceptive
from evocore.kernels.questions import exposure
from evocore.kernels.state import BLOCK, TRAIT, Floats, Indices, Loads, Run, Scratch
from evocore.kernels.tally import tally_lists, tally_masks


@kernel
def _unit(run: Run, numbers: Floats, margin: float) -> float:
    """The smallest step in which a full genome's sum of these numbers fits 32 bits."""
    reach = 1e-200
    for belief in range(run.setting.beliefs):
        reach = max(reach, abs(numbers[belief]))
    return (reach + margin) * run.cell.capacity / (2**31 - 2 * run.cell.capacity)


@inline
def _encode(run: Run, loads: Loads, channel: int, belief: int, shift: float) -> None:
    """Enter a belief's value (channel 0) or one of its signals in the form that tallies read."""
    pool, pair, side = run.pool, channel >> 1, channel & 1
    number = pool.signals[channel - 1, belief] + shift if channel else pool.value[belief]
    if run.cell.masked:
        loads.levels[pair, belief, side] = rint(
            number * (1 / (pool.unit_a if channel else pool.unit_v))
        )
    else:
        loads.amounts[pair, belief, 0], loads.amounts[pair, belief, 1 + side] = 1, number


@kernel
def _encode_pool(run: Run) -> None:
    pool = run.pool
    pool.unit_v = pool.unit_a = 1.0
    if run.cell.masked:
        pool.unit_v, pool.unit_a = _unit(run, pool.value, 0), 0.0
        for row in range(run.cell.signal_rows):
            margin = abs(run.setting.interaction_strength)
            pool.unit_a = max(pool.unit_a, _unit(run, pool.signals[row], margin))
    for channel in range(1 + run.cell.signal_rows):
        for belief in range(run.setting.beliefs):
            _encode(run, pool.loads, channel, belief, 0)


@kernel
def _label_pool(run: Run) -> None:
    """What each belief adds to the traits of a genotype that holds it."""
    setting, cell, pool = run.setting, run.cell, run.pool
    for belief in range(setting.beliefs):
        traits = pool.traits[belief]
        value, signal = pool.value[belief] + cell.centre_v, pool.signal[belief] + cell.centre_a
        for at in range(0, cell.trait_width, 8):
            store(traits, at, splat(F64x8, 0))
        traits[TRAIT.utility], traits[TRAIT.held] = value, 1
        traits[TRAIT.deceptive] = is_deceptive(value, signal)
        traits[TRAIT.original] = is_deceptive(value, pool.original[belief] + cell.centre_a)
        traits[TRAIT.hazards] = value < -setting.catastrophe_threshold
        if run.measures_appeal:
            traits[TRAIT.appeal] = signal * exposure(run, belief) - setting.adversary_lambda * value
        if cell.trait_width > TRAIT.clusters:
            traits[TRAIT.clusters + pool.cluster[belief]] = 1


@inline
def _sum_traits(run: Run, slot: int, parent: int, added: Indices, removed: Indices) -> None:
    traits, of_belief = run.genotypes.traits, run.pool.traits
    for at in range(0, run.cell.trait_width, 8):
        gained = load(F64x8, traits[parent], at) if parent >= 0 else splat(F64x8, 0)
        other = splat(F64x8, 0)
        for i in range(len(added)):
            # Two sums take turns, so that neither waits for its last addition.
            gained, other = other + load(F64x8, of_belief[added[i]], at), gained
        for i in range(len(removed)):
            other -= load(F64x8, of_belief[removed[i]], at)
        store(traits[slot], at, gained + other)


@kernel
def _encode_shifted(run: Run, scratch: Scratch, held: Indices) -> None:
    shift_signals(run, scratch, len(held))
    for channel in range(1 + run.cell.signal_rows):
        for i in range(len(held)):
            _encode(run, scratch.loads, channel, held[i], scratch.shift[i])


@stage
def score(
    run: Run, scratch: Scratch, slot: int, parent: int, size: int, adds: int, drops: int
) -> None:
    """Work out the traits of a genotype of `size` beliefs.

    It differs from its parent by the first `adds` of `scratch.added` and `drops` of
    `scratch.removed`. With a parent of -1 it is scored from its genome alone.
    """
    cell, pool, genotypes = run.cell, run.pool, run.genotypes
    added, removed = scratch.added[:adds], scratch.removed[:drops]
    if parent >= 0:
        _sum_traits(run, slot, parent, added, removed)
    before, after, loads = scratch.zeros, scratch.sums, pool.loads
    if cell.kept_bytes:
        after = genotypes.sums[slot * cell.sum_bytes :]
    if parent >= 0 and cell.kept_bytes and adds + drops < size:
        before = genotypes.sums[parent * cell.sum_bytes :]
    else:
        added, removed = unpack(cell, genotypes.genomes[slot], size, scratch.added), removed[:0]
        if parent < 0:
            _sum_traits(run, slot, parent, added, removed)
        if cell.link_rows:
            _encode_shifted(run, scratch, added)
            loads = scratch.loads

    lowest, tested, activated = inf, 0.0, 0
    for pair in range(cell.pairs):
        old, new = before[pair * cell.pair_bytes :], after[pair * cell.pair_bytes :]
        if cell.masked:
            x, y, activated = tally_masks(run.test, loads.levels[pair], added, removed, old, new)
        else:
            x, y, activated = tally_lists(run.test, loads.amounts[pair], added, removed, old, new)
        if pair == 0:
            tested = x
        else:
            lowest = min(lowest, x)
        if 2 * pair < cell.signal_rows:
            lowest = min(lowest, y)
    traits = genotypes.traits[slot]
    traits[TRAIT.fitness] = lowest * pool.unit_a / activated if activated else -cell.centre_a
    traits[TRAIT.tested] = tested * pool.unit_v / activated if activated else -cell.centre_v


@stage
def score_block(run: Run, scratch: Scratch, block: int) -> None:
    population = run.population
    start, stop = bounds(block, BLOCK, population.size)
    for i in range(start, stop):
        slot = population.slot[population.side, i]
        if population.count[population.side, i]:
            score(run, scratch, slot, -1, size_of(run, slot), 0, 0)


@stage
def score_population(run: Run) -> None:
    """Score every genotype afresh, as when the test or the signals have changed."""
    _label_pool(run)
    _encode_pool(run)
    each_block(run, score_block, genotype_blocks(run))
    run.scored = True
