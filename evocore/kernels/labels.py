"""The traits that are sums over a genotype's beliefs, and what each belief adds to them."""

from numba import uint64

from evocore.kernels.changes import is_related
from evocore.kernels.constants import TRAIT
from evocore.kernels.jit import inline, njit
from evocore.kernels.pool import in_play, is_deceptive
from evocore.kernels.questions import exposure
from evocore.kernels.state import Run, Scratch


@inline
def is_summed(run: Run, trait: int) -> bool:
    """Sums cost time, so a run keeps only those that it needs now."""
    cell = run.cell
    if trait == TRAIT.held:
        return cell.resizes
    if trait == TRAIT.hazards:
        return cell.counts_strikes
    if trait == TRAIT.original:
        return run.measuring and cell.corrects
    if trait == TRAIT.appeal:
        return run.measuring and cell.measures_appeal
    return run.measuring and trait < TRAIT.clusters + cell.clusters


@njit
def label_pool(run: Run) -> None:
    setting, cell, pool, labels = run.setting, run.cell, run.pool, run.pool.labels
    values, signals, centre_v, centre_a = pool.value, pool.signal, cell.centre_v, cell.centre_a
    labels[TRAIT.utility :, setting.beliefs] = 0
    if run.measuring:
        for belief in in_play(run):
            value, signal = values[belief] + centre_v, signals[belief] + centre_a
            labels[TRAIT.utility, belief] = value
            labels[TRAIT.deceptive, belief] = is_deceptive(value, signal)
    if cell.trait_count < TRAIT.clusters:
        return
    for belief in in_play(run):
        value, signal = values[belief] + centre_v, signals[belief] + centre_a
        labels[TRAIT.original, belief] = is_deceptive(value, pool.original[belief] + centre_a)
        labels[TRAIT.held, belief] = 1
        labels[TRAIT.hazards, belief] = value < -setting.catastrophe_threshold
        if cell.measures_appeal:
            appeal = signal * exposure(run, belief) - setting.adversary_lambda * value
            labels[TRAIT.appeal, belief] = appeal
    for cluster in range(cell.clusters if run.measuring else 0):
        for belief in in_play(run):
            labels[TRAIT.clusters + cluster, belief] = pool.cluster[belief] == cluster


@njit
def sum_labels(run: Run, scratch: Scratch) -> None:
    """Give each genotype of the brood its relative's sums, plus what has changed."""
    brood, traits = scratch.brood, run.genotypes.traits
    added, removed, first = brood.added, brood.removed, brood.first_change
    slots, relatives = brood.slots[: brood.size], brood.relatives
    running = brood.running
    for trait in range(TRAIT.utility, run.cell.trait_count):
        if not is_summed(run, trait):
            continue
        labels, total = run.pool.labels[trait], 0.0
        # One running total spares each genotype a loop whose length cannot be foreseen.
        for change in range(first[len(slots)] if is_related(run) else uint64(0)):
            total += labels[added[change]] - labels[removed[change]]
            running[change + uint64(1)] = total
        for i in range(len(slots)):
            if relatives[i] >= 0:
                total = running[first[i + 1]] - running[first[i]]
                total += traits[uint64(relatives[i]), trait]
            else:
                total = 0.0
                for change in range(first[i], first[i + 1]):
                    total += labels[added[change]]
            traits[slots[i], trait] = total
