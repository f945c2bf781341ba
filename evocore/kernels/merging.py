"""Merging: a child keeps the beliefs that both parents hold, and draws the rest from either.

Sets of places in a genome are bits, 64 to a word.
"""

import numpy as np
from numba import int64, uint64

from evocore.kernels._native.instructions import count_bits, lowest_bit, places_holding
from evocore.kernels.blocks import blocks_for
from evocore.kernels.genome import Form, belief_at, differences, form_of, put, size_of
from evocore.kernels.jit import inline, njit
from evocore.kernels.rng import below, derive, reserve
from evocore.kernels.state import Bits, Genome, Indices, Run, Scratch, Stream, Words

_ONE, _NONE, _ALL = (np.uint64(number) for number in (1, 0, 2**64 - 1))


@inline
def _first_places(count: int) -> Bits:
    return _ALL if count >= 64 else (_ONE << uint64(max(count, 0))) - _ONE


@inline
def _unshare_by_search(
    form: Form, genome: Genome, mate: Genome, ours: Words, theirs: Words
) -> None:
    left = kept = ours[0]
    shared = _NONE
    while left:
        bit, belief = left & (_NONE - left), genome[uint64(lowest_bit(left))]
        found = places_holding(mate, 0, form.capacity, belief)
        kept ^= bit & _NONE - uint64(count_bits(found))
        shared, left = shared | found, left ^ bit
    ours[0], theirs[0] = kept, theirs[0] & ~shared


@inline
def _unshare_by_marks(
    form: Form, genome: Genome, mate: Genome, ours: Words, theirs: Words, marks: Indices
) -> None:
    size = size_of(form, mate)
    for place in range(size):
        marks[belief_at(form, mate, place)] = place + 1
    for place in range(form.capacity):
        other = int64(marks[belief_at(form, genome, place)]) - 1
        if other >= 0:
            ours[place >> 6] &= ~(_ONE << uint64(place & 63))
            theirs[other >> 6] &= ~(_ONE << uint64(other & 63))
    for place in range(size):
        marks[belief_at(form, mate, place)] = 0


@inline
def _flip_one(places: Words, chosen: Words, state: Bits, number: int) -> None:
    """Of the places that are chosen (`state` has all bits) or are not (none), flip the nth."""
    for word in range(len(places)):
        alike = places[word] & ~(chosen[word] ^ state)
        if number < count_bits(alike):
            for _ in range(number):
                alike &= alike - _ONE
            chosen[word] ^= alike & _NONE - alike
            return
        number -= count_bits(alike)


@inline
def _choose(stream: Stream, places: Words, wanted: int, chosen: Words) -> None:
    """Toss a coin for each place, then mend the count at random. No set is favoured."""
    key, count, total = reserve(stream, len(places)), 0, 0
    for word in range(len(places)):
        chosen[word] = places[word] & derive(key, word)
        count, total = count + count_bits(chosen[word]), total + count_bits(places[word])
    state, alike = (_ALL, count) if count > wanted else (_NONE, total - count)
    for done in range(abs(count - wanted)):
        _flip_one(places, chosen, state, below(stream, alike - done))


@njit
def merge(run: Run, scratch: Scratch, genome: Genome, mate: Genome) -> None:
    """Change a copy of the first parent. Whatever it keeps stays in its place."""
    form, words = form_of(run), blocks_for(run.cell.capacity, 64)
    unshared, chosen = scratch.unshared[0, : 2 * words], scratch.unshared[1]
    ours, theirs = unshared[:words], unshared[words:]
    size, mate_size = size_of(form, genome), size_of(form, mate)
    for word in range(words):
        places = differences(form, genome, mate, 64 * word)
        ours[word] = places & _first_places(size - 64 * word)
        theirs[word] = places & _first_places(mate_size - 64 * word)
    if words == 1 and not form.wide:
        _unshare_by_search(form, genome, mate, ours, theirs)
    else:
        _unshare_by_marks(form, genome, mate, ours, theirs, scratch.place)

    wanted = 0
    for places in ours:
        wanted += count_bits(places)
    _choose(scratch.stream, unshared, wanted, chosen)

    source, offered = words, chosen[words]
    for word in range(words):
        places = ours[word] & ~chosen[word]
        while places:
            while not offered:
                source, offered = source + 1, chosen[source + 1]
            belief = belief_at(form, mate, 64 * (source - words) + lowest_bit(offered))
            put(form, genome, 64 * word + lowest_bit(places), belief)
            places, offered = places & (places - _ONE), offered & (offered - _ONE)
