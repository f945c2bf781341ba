"""A genotype's beliefs, in 16 bits each. Larger pools add a second plane for the upper 16.

The beliefs come first, and the places after them are `VACANT`.
"""

from typing import NamedTuple

from evocore.kernels.blocks import bounds
from evocore.kernels.constants import BLOCK, DRAWS, GENOME_STEP, PURPOSE
from evocore.kernels.jit import inline, stage, word
from evocore.kernels.native.scalar import count_bits, lowest_bit, rolled, scale_below
from evocore.kernels.native.vector import U16x64, U32x64, convert, lanes_equal, load, splat, store
from evocore.kernels.rng import fill_bits, open_stream
from evocore.kernels.state import Bits, Cell, Genome, Indices, Run, Scratch

VACANT = -1
_ONE = word(1)


class Form(NamedTuple):
    """How a cell's genomes are laid out."""

    plane: int
    wide: bool
    resizes: bool
    capacity: int


@inline
def form_of(cell: Cell) -> Form:
    return Form(cell.plane, cell.genome_width > cell.plane, cell.resizes > 0, cell.capacity)


@inline
def is_usual(cell: Cell) -> bool:
    """Whether a genome is one vector of a fixed size."""
    return cell.genome_width == GENOME_STEP and not cell.resizes


@inline
def usual_form(cell: Cell) -> Form:
    """The same as `form_of` in the usual case, but as constants: loops over it compile away."""
    return Form(GENOME_STEP, False, False, cell.capacity)


@inline
def belief_at(form: Form, genome: Genome, place: int) -> int:
    upper = int(genome[form.plane + place]) if form.wide else 0
    return int(genome[place]) + 65536 * upper


@inline
def put(form: Form, genome: Genome, place: int, belief: int) -> None:
    genome[place] = belief
    if form.wide:
        genome[form.plane + place] = belief >> 16


@inline
def _places_of(form: Form, genome: Genome, at: int, belief: int) -> Bits:
    same = lanes_equal(load(U16x64, genome, at), belief)
    if form.wide:
        same &= lanes_equal(load(U16x64, genome, form.plane + at), belief >> 16)
    return same


@inline
def holds(form: Form, genome: Genome, belief: int) -> bool:
    for at in range(0, form.plane, GENOME_STEP):
        rolled()
        low = lanes_equal(load(U16x64, genome, at), belief)
        if low and _places_of(form, genome, at, belief):
            return True
    return False


@inline
def size_of(form: Form, genome: Genome) -> int:
    if not form.resizes:
        return form.capacity
    size = form.plane
    for at in range(0, form.plane, GENOME_STEP):
        rolled()
        size -= count_bits(_places_of(form, genome, at, VACANT))
    return size


@inline
def inherit(form: Form, parent: Genome, child: Genome) -> None:
    for at in range(0, form.plane * (1 + form.wide), GENOME_STEP):
        rolled()
        store(child, at, load(U16x64, parent, at))


@inline
def unpack(form: Form, genome: Genome, out: Indices) -> Indices:
    """The genome's beliefs, as a slice of `out`."""
    for at in range(0, form.plane, GENOME_STEP):
        rolled()
        beliefs = convert(U32x64, load(U16x64, genome, at))
        if form.wide:
            beliefs += convert(U32x64, load(U16x64, genome, form.plane + at)) * 65536
        store(out, at, beliefs)
    return out[: size_of(form, genome)]


@inline
def _places_that_differ(form: Form, one: Genome, other: Genome, at: int) -> Bits:
    same = lanes_equal(load(U16x64, one, at), load(U16x64, other, at))
    if form.wide:
        upper = form.plane + at
        same &= lanes_equal(load(U16x64, one, upper), load(U16x64, other, upper))
    return ~same


@inline
def compare(
    form: Form, old: Genome, new: Genome, added: Indices, removed: Indices
) -> tuple[int, int]:
    """List what was added and removed, place by place. Returns how many of each.

    Both are -1 if that would be longer than listing the new genome.
    """
    old_size, new_size, adds, drops = size_of(form, old), size_of(form, new), 0, 0
    for at in range(0, form.plane, GENOME_STEP):
        rolled()
        places = _places_that_differ(form, old, new, at)
        if adds + drops + 2 * count_bits(places) > new_size:
            return -1, -1
        while places:
            rolled()
            place, places = at + lowest_bit(places), places & (places - _ONE)
            added[adds], removed[drops] = belief_at(form, new, place), belief_at(form, old, place)
            adds += not form.resizes or place < new_size
            drops += not form.resizes or place < old_size
    return adds, drops


@stage
def draw_founders(run: Run, scratch: Scratch, block: int) -> None:
    """K distinct beliefs, in a uniformly random order, for each founder of a block."""
    cell, taken, held = run.cell, scratch.place, run.setting.beliefs_per_model
    chosen, draws, used = scratch.held[:held], scratch.bits, DRAWS
    open_stream(scratch.stream, run.key, PURPOSE.founders, 0, block)
    start, stop = bounds(block, BLOCK, run.setting.population)
    for slot in range(start, stop):
        count = 0
        while count < held:
            if used == DRAWS:
                fill_bits(scratch.stream, draws)
                used = 0
            enough = draws[used : used + held - count]
            for i in range(len(enough)):
                pick = scale_below(enough[i], run.setting.beliefs)
                chosen[count] = pick
                count += taken[pick] == 0
                taken[pick] = 1
            used += len(enough)
        for place in range(held):
            taken[chosen[place]] = 0
        genome = run.genotypes.genomes[slot]
        for at in range(0, cell.genome_width, GENOME_STEP):
            rolled()
            store(genome, at, splat(U16x64, VACANT))
        for place in range(held):
            put(form_of(cell), genome, place, chosen[place])
