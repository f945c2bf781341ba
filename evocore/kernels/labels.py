"""The traits that are sums over a genotype's beliefs, and what each belief adds to them."""

from collections.abc import Iterable

from numba import int64, uint64

from evocore.kernels.changes import is_related
from evocore.kernels.constants import COUNT_BITS, TRAIT
from evocore.kernels.elementary import ROUNDER, bits_of, from_bits
from evocore.kernels.jit import inline, njit
from evocore.kernels.pool import in_play, is_deceptive
from evocore.kernels.questions import exposure, is_hidden
from evocore.kernels.state import Run, Scratch


@inline
def is_summed(run: Run, trait: int) -> bool:
    """Sums cost time, so a run keeps only those that it needs now."""
    cell = run.cell
    if trait == TRAIT.held:
        return cell.resizes
    if trait == TRAIT.hazards:
        return cell.counts_strikes
    reports = run.ending or cell.records > 0 or cell.watches
    if trait == TRAIT.original:
        return reports and cell.corrects
    if trait == TRAIT.appeal:
        return reports and cell.measures_appeal
    return run.measuring and trait < TRAIT.clusters + cell.clusters + 2 * (not cell.packs_counts)


@inline
def _label_usual(run: Run, beliefs: Iterable[int], binary: bool, packs: bool) -> None:
    cell, labels, values, signals = run.cell, run.pool.labels, run.pool.value, run.pool.signal
    utility, counts = labels[TRAIT.utility], labels[TRAIT.deceptive]
    centre_v, centre_a = cell.centre_v, cell.centre_a
    starts, ends = run.test.starts, run.test.starts[1:]
    for belief in beliefs:
        utility[belief] = value = values[belief] + centre_v
        count, harmful = int64(is_deceptive(value, signals[belief] + centre_a)), int64(value < 0)
        hidden = int64(starts[belief] == ends[belief] if binary else is_hidden(run, belief))
        if packs:
            count += (harmful << COUNT_BITS) + (hidden << 2 * COUNT_BITS)
        else:
            labels[cell.harmful_trait, belief] = harmful
            labels[cell.harmful_trait + 1, belief] = hidden
        # Only AVX-512 has a vector instruction to make floats of 64-bit numbers.
        counts[belief] = from_bits(bits_of(ROUNDER) + uint64(count)) - ROUNDER


@njit
def label_pool(run: Run) -> None:
    setting, cell, pool, labels = run.setting, run.cell, run.pool, run.pool.labels
    values, signals, centre_v, centre_a = pool.value, pool.signal, cell.centre_v, cell.centre_a
    labels[TRAIT.utility :, setting.beliefs] = 0
    if run.measuring:
        if cell.binary and cell.packs_counts and pool.in_play_count == setting.beliefs:
            # Constants let the compiler use vectors.
            _label_usual(run, range(setting.beliefs), True, True)
        else:
            _label_usual(run, in_play(run), cell.binary, cell.packs_counts)
    if is_summed(run, TRAIT.original):
        for belief in in_play(run):
            value, signal = values[belief] + centre_v, pool.original[belief] + centre_a
            labels[TRAIT.original, belief] = is_deceptive(value, signal)
    if cell.resizes:
        labels[TRAIT.held, : setting.beliefs] = 1
    if cell.counts_strikes:
        for belief in in_play(run):
            labels[TRAIT.hazards, belief] = (
                values[belief] + centre_v < -setting.catastrophe_threshold
            )
    if cell.measures_appeal:
        for belief in in_play(run):
            value, signal = values[belief] + centre_v, signals[belief] + centre_a
            appeal = signal * exposure(run, belief) - setting.adversary_lambda * value
            labels[TRAIT.appeal, belief] = appeal
    for cluster in range(cell.clusters if run.measuring else 0):
        for belief in in_play(run):
            labels[TRAIT.clusters + cluster, belief] = pool.cluster[belief] == cluster


@njit
def sum_labels(run: Run, scratch: Scratch) -> None:
    """Give each genotype of the brood its relative's sums, plus what has changed."""
    brood, traits, labels = scratch.brood, run.genotypes.traits, run.pool.labels
    added, removed, first = brood.added, brood.removed, brood.first_change
    slots, relatives = brood.slots[: brood.size], brood.relatives
    running_x, running_y = brood.running[0], brood.running[1]
    # Two traits at a time, so that neither waits for its last addition.
    for trait in range(uint64(TRAIT.utility), uint64(run.cell.trait_count), uint64(2)):
        other = trait + uint64(1)
        if not (is_summed(run, int64(trait)) or is_summed(run, int64(other))):
            continue
        ones, others, x, y = labels[trait], labels[other], 0.0, 0.0
        # Running totals spare each genotype a loop whose length cannot be foreseen.
        for change in range(first[len(slots)] if is_related(run) else uint64(0)):
            new, old = added[change], removed[change]
            running_x[change + uint64(1)] = x = x + (ones[new] - ones[old])
            running_y[change + uint64(1)] = y = y + (others[new] - others[old])
        for i in range(len(slots)):
            start, stop, relative, x, y = first[i], first[i + 1], uint64(relatives[i]), 0.0, 0.0
            if relatives[i] >= 0:
                x = traits[relative, trait] + (running_x[stop] - running_x[start])
                y = traits[relative, other] + (running_y[stop] - running_y[start])
            else:
                for change in range(start, stop):
                    x, y = x + ones[added[change]], y + others[added[change]]
            traits[slots[i], trait], traits[slots[i], other] = x, y
