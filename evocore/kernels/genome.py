"""A genotype's beliefs, in 16 bits each. With a larger pool, the upper 16 follow in a second half.

The beliefs come first. Each place after them is vacant, and holds the number B.
"""

from typing import NamedTuple

from numba import int64, uint32, uint64

from evocore.kernels._native.instructions import (
    lowest_bit,
    places_differing,
    places_holding,
    prefetch,
)
from evocore.kernels.jit import inline, njit
from evocore.kernels.state import Bits, Genome, Indices, Run

AHEAD = 8
"""How many genotypes before it is needed one is fetched."""


class Form(NamedTuple):
    """How a cell's genomes are laid out."""

    capacity: int
    wide: bool
    resizes: bool
    vacant: int


@inline
def form_of(run: Run) -> Form:
    return Form(run.cell.capacity, run.cell.wide, run.cell.resizes, run.setting.beliefs)


@inline
def fetch(run: Run, slot: int) -> None:
    """Start to fetch a genotype, which in a large population is in none of the caches."""
    genome = run.genotypes.genomes[slot]
    prefetch(run.genotypes.traits[slot], 0)
    for place in (0, len(genome) // 2, len(genome) - 1):
        prefetch(genome, place)


@inline
def belief_at(form: Form, genome: Genome, place: int) -> int:
    upper = int64(genome[uint64(form.capacity + place)]) if form.wide else 0
    belief: int = uint32(int64(genome[uint64(place)]) + 65536 * upper)
    return belief


@inline
def put(form: Form, genome: Genome, place: int, belief: int) -> None:
    genome[uint64(place)] = int64(belief) & 65535
    if form.wide:
        genome[uint64(form.capacity + place)] = belief >> 16


@inline
def find(form: Form, genome: Genome, belief: int) -> int:
    """The first place that holds the belief, or the capacity if none does."""
    start = 0
    while start < form.capacity:
        places = places_holding(genome, start, form.capacity - start, belief)
        if places and form.wide:
            places &= places_holding(
                genome, form.capacity + start, form.capacity - start, belief >> 16
            )
        if places:
            return start + lowest_bit(places)
        start += 64
    return form.capacity


@inline
def size_of(form: Form, genome: Genome) -> int:
    return find(form, genome, form.vacant) if form.resizes else form.capacity


@njit
def _upper_differences(one: Genome, other: Genome, capacity: int, start: int) -> Bits:
    # Inlined, LLVM would merge the two comparisons lane by lane, which is ten times slower.
    return places_differing(one, other, capacity + start, capacity - start)


@inline
def differences(form: Form, one: Genome, other: Genome, start: int) -> Bits:
    """A bit for each of up to 64 places from `start` at which two genomes differ."""
    places = places_differing(one, other, start, form.capacity - start)
    if form.wide:
        places |= _upper_differences(one, other, form.capacity, start)
    return places


@inline
def unpack(form: Form, genome: Genome, out: Indices) -> Indices:
    """The genome's beliefs, as a slice of `out`."""
    held, upper = out[: size_of(form, genome)], genome[form.capacity :]
    for place in range(len(held)):
        held[place] = genome[place]
    if form.wide:
        for place in range(len(held)):
            held[place] += 65536 * int64(upper[place])
    return held


@inline
def pack(form: Form, held: Indices, genome: Genome) -> None:
    upper = genome[form.capacity :]
    for place in range(len(held)):
        genome[place] = held[place] & 65535
    if form.wide:
        for place in range(len(held)):
            upper[place] = held[place] >> 16
    for place in range(len(held), form.capacity):
        put(form, genome, place, form.vacant)
