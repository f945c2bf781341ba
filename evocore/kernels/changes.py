"""What sets each genotype of a brood apart from its relative."""

from numba import uint64

from evocore.kernels._native.instructions import copy, count_bits, lowest_bit
from evocore.kernels.genome import Form, belief_at, differences, form_of, unpack
from evocore.kernels.jit import inline, njit
from evocore.kernels.state import Brood, Genome, Run, Scratch


@inline
def is_related(run: Run) -> bool:
    """Whether genotypes are scored from relatives. Founders and their clones have none."""
    return run.cell.incremental and not run.test.faint and run.cell.varies and run.generation > 0


@inline
def _list_places(form: Form, old: Genome, new: Genome, brood: Brood, first: int) -> int:
    """Returns where the list ends, or -1 if starting afresh would be quicker."""
    added, removed, end = brood.added, brood.removed, first
    most = first + form.capacity // 2
    start = 0
    while start < form.capacity:
        places = differences(form, old, new, start)
        at, end = end, end + count_bits(places)
        if end > most:
            return -1
        # Eight at a time, whatever is left: writing a few too many is cheaper than asking.
        while at < end:
            for i in range(8):
                place, places = start + (lowest_bit(places) & 63), places & (places - uint64(1))
                added[uint64(at + i)] = belief_at(form, new, place)
                removed[uint64(at + i)] = belief_at(form, old, place)
            at += 8
        start += 64
    return end


@njit
def list_changes(run: Run, scratch: Scratch) -> None:
    brood, genomes, form, end = scratch.brood, run.genotypes.genomes, form_of(run), 0
    slots, relatives, first_change = brood.slots, brood.relatives, brood.first_change
    for i in range(brood.size):
        genome, first, end = genomes[slots[i]], end, -1
        if relatives[i] >= 0:
            end = _list_places(form, genomes[relatives[i]], genome, brood, first)
        if end < 0:
            relatives[i], end = -1, first + len(unpack(form, genome, brood.added[first:]))
            if is_related(run):
                # As differences, these cancel.
                copy(brood.added[first:end], brood.removed[first:])
        first_change[i + 1] = end
