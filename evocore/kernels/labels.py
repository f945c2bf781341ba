"""The traits that are sums over a genotype's beliefs, and what each belief adds to them."""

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


@inline
def _label(run: Run, trait: int, belief: int) -> float:
    setting, cell, pool = run.setting, run.cell, run.pool
    value, signal = pool.value[belief] + cell.centre_v, pool.signal[belief] + cell.centre_a
    if trait == TRAIT.utility:
        return float(value)
    if trait == TRAIT.deceptive:
        return is_deceptive(value, signal)
    if trait == TRAIT.original:
        return is_deceptive(value, pool.original[belief] + cell.centre_a)
    if trait == TRAIT.held:
        return 1
    if trait == TRAIT.hazards:
        return bool(value < -setting.catastrophe_threshold)
    if trait == TRAIT.appeal:
        return float(signal * exposure(run, belief) - setting.adversary_lambda * value)
    if trait < TRAIT.clusters:
        raise NotImplementedError("A trait has no label.")
    return bool(pool.cluster[belief] == trait - TRAIT.clusters)


@njit
def label_pool(run: Run) -> None:
    for trait in range(TRAIT.utility, run.cell.trait_count):
        # An adversary chooses by appeal even while nobody measures it.
        if is_summed(run, trait) or (trait == TRAIT.appeal and run.cell.measures_appeal):
            labels = run.pool.labels[trait]
            for belief in in_play(run):
                labels[belief] = _label(run, trait, belief)
            labels[run.setting.beliefs] = 0


@njit
def sum_labels(run: Run, scratch: Scratch) -> None:
    """Give each genotype of the brood its relative's sums, plus what has changed."""
    brood, traits = scratch.brood, run.genotypes.traits
    added, removed, first = brood.added, brood.removed, brood.first_change
    slots, relatives = brood.slots[: brood.size], brood.relatives
    for trait in range(TRAIT.utility, run.cell.trait_count):
        if not is_summed(run, trait):
            continue
        labels = run.pool.labels[trait]
        for i in range(len(slots)):
            total = 0.0
            if relatives[i] < 0:
                for change in range(first[i], first[i + 1]):
                    total += labels[added[change]]
            else:
                total = traits[relatives[i], trait]
                for change in range(first[i], first[i + 1]):
                    total += labels[added[change]] - labels[removed[change]]
            traits[slots[i], trait] = total
