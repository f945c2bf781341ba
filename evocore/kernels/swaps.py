"""Replacing held beliefs by others."""

from math import inf

from numba import int64, uint64

from evocore.kernels._native.instructions import copy
from evocore.kernels.constants import NO_MATE, TRAIT
from evocore.kernels.genome import Form, belief_at, form_of, put, size_of
from evocore.kernels.jit import inline, njit
from evocore.kernels.multinomial import segment_at
from evocore.kernels.rng import below, fill_uniform
from evocore.kernels.state import Genome, Indices, Run, Scratch
from evocore.kernels.subsets import fill_below
from evocore.kernels.unheld import (
    SEARCH,
    choose_method,
    draw_unheld,
    hold,
    release,
    start_drawing,
    stop_drawing,
)


@inline
def _draw_firsts(run: Run, scratch: Scratch, mates: Indices) -> None:
    """Each child's size and first draw. Unless it is a merge, some trial has to succeed."""
    swaps, form, chance, count = scratch.swaps, form_of(run), run.births.chance, scratch.brood.size
    sizes, firsts, lefts = swaps.size[:count], swaps.first_draw[:count], swaps.left
    fill_uniform(scratch.stream, firsts)
    sizes.fill(form.capacity)
    if form.resizes:
        for i in range(count):
            sizes[i] = size_of(form, run.genotypes.genomes[scratch.brood.slots[i]])
    for i in range(count):
        firsts[i] *= 1.0 if len(mates) and mates[i] != NO_MATE else chance[sizes[i]]
    for i in range(count):
        lefts[i] = sizes[i] if sizes[i] < form.vacant else 0


@njit
def place_swaps(run: Run, scratch: Scratch, mates: Indices) -> None:
    """List the swaps child by child: the place in `brood.removed`, the child in `swaps.child`.

    They are found in rounds, every child's first and then the second of those who have one,
    since a loop for each child would stumble over its end.
    """
    brood, births, swaps = scratch.brood, run.births, scratch.swaps
    wheel, guide, scale = births.wheel, births.guide, births.units_per_chance
    sizes, lefts, waiting, firsts = swaps.size, swaps.left, swaps.waiting, swaps.first_draw
    children, places, first = scratch.offsets, brood.added, brood.first_change
    count, found, spots = brood.size, uint64(0), scratch.draws
    _draw_firsts(run, scratch, mates)
    for i in range(count):
        waiting[i] = i
    copy(firsts[:count], spots)
    while count:
        going = uint64(0)
        for i in range(count):
            child, spot = waiting[i], spots[i] * scale
            waiting[going], spots[going] = child, spot
            going += uint64(spot < wheel[lefts[child]])
        count = int64(going)
        for i in range(count):
            child = waiting[i]
            lefts[child] -= segment_at(wheel, guide, spots[i])
            children[found], places[found] = child, sizes[child] - lefts[child] - 1
            found += uint64(1)
        fill_uniform(scratch.stream, spots[:count])
    # A counting sort by child.
    first[: brood.size + 1] = 0
    for child in children[: int64(found)]:
        first[child] += uint64(1)
    for i in range(brood.size):
        first[i + 1] += first[i]
    sorted_places, sorted_children = brood.removed, swaps.child
    for swap in range(found):
        child, place = children[found - swap - uint64(1)], places[found - swap - uint64(1)]
        first[child] = position = first[child] - uint64(1)
        sorted_places[position], sorted_children[position] = place, child


@njit
def _most_appealing(run: Run, scratch: Scratch, method: int, genome: Genome) -> int:
    """An adversary's choice among its candidates."""
    form, appeal, best, most = form_of(run), run.pool.labels[TRAIT.appeal], 0, -inf
    for _ in range(run.setting.adversary_candidates):
        candidate = draw_unheld(scratch, method, form, genome, below(scratch.stream, form.vacant))
        if appeal[uint64(candidate)] > most:
            best, most = candidate, appeal[uint64(candidate)]
    return best


@inline
def _method_for(run: Run, form: Form, size: int) -> int:
    swaps = max(run.setting.mutation_rate * size, 1.0)
    return choose_method(form, size, swaps * run.setting.adversary_candidates)


@inline
def _swap_as(run: Run, scratch: Scratch, form: Form, usual: bool) -> None:
    brood, genomes, children, method = (
        scratch.brood,
        run.genotypes.genomes,
        scratch.swaps.child,
        SEARCH,
    )
    slots, added, removed, first = brood.slots, brood.added, brood.removed, brood.first_change
    for change in range(first[brood.size]):
        child = children[change]
        genome, size = genomes[slots[child]], int64(scratch.swaps.size[child])
        if not usual and change == first[child]:
            if run.halted:
                return
            method = _method_for(run, form, size)
            start_drawing(scratch, method, form, genome, size)
        if usual or run.setting.adversary_candidates == 1:
            new = draw_unheld(scratch, method, form, genome, int64(added[change]))
        else:
            new = _most_appealing(run, scratch, method, genome)
        place = int64(removed[change])
        added[change], removed[change] = new, belief_at(form, genome, place)
        hold(scratch, method, new)
        release(scratch, method, removed[change])
        put(form, genome, place, new)
        if not usual and change + uint64(1) == first[child + 1]:
            stop_drawing(scratch, method, form, genome, size)


@njit
def make_swaps(run: Run, scratch: Scratch) -> None:
    """Replace the beliefs at the listed places, and leave the swaps as the brood's changes."""
    form, plain = form_of(run), run.setting.adversary_candidates == 1
    guesses = scratch.brood.added[: int64(scratch.brood.first_change[scratch.brood.size])]
    fill_below(scratch, form.vacant, guesses)
    if plain and not form.wide and _method_for(run, form, form.capacity) == SEARCH:
        # Constants let the compiler drop all that the usual case does not need.
        _swap_as(run, scratch, Form(form.capacity, False, False, form.vacant), True)
    else:
        _swap_as(run, scratch, form, False)
