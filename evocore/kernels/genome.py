"""A genotype's beliefs, in 16 bits each. Larger pools add a second plane for the upper 16."""

from evocore.kernels.blocks import bounds
from evocore.kernels.jit import inline, stage
from evocore.kernels.native.scalar import either, lowest_bit, scale_below
from evocore.kernels.native.vector import U16x32, U32x32, convert, lanes_equal, load, store
from evocore.kernels.rng import fill_bits, open_stream
from evocore.kernels.state import (
    BLOCK,
    DRAWS,
    GENOME_STEP,
    PURPOSE,
    TRAIT,
    Cell,
    Genome,
    Indices,
    Run,
    Scratch,
)


@inline
def _is_wide(cell: Cell) -> bool:
    return cell.genome_width > cell.plane


@inline
def belief_at(cell: Cell, genome: Genome, place: int) -> int:
    upper = int(genome[cell.plane + place]) if _is_wide(cell) else 0
    return int(genome[place]) + 65536 * upper


@inline
def put(cell: Cell, genome: Genome, place: int, belief: int) -> None:
    genome[place] = belief
    if _is_wide(cell):
        genome[cell.plane + place] = belief >> 16


@inline
def holds(cell: Cell, genome: Genome, size: int, belief: int) -> bool:
    found = False
    for at in range(0, size, GENOME_STEP):
        same = lanes_equal(load(U16x32, genome, at), belief)
        if _is_wide(cell):
            same &= lanes_equal(load(U16x32, genome, cell.plane + at), belief >> 16)
        found |= lowest_bit(same) < min(size - at, GENOME_STEP)
    return found


@inline
def inherit(cell: Cell, parent: Genome, child: Genome) -> None:
    for at in range(0, cell.genome_width, GENOME_STEP):
        store(child, at, load(U16x32, parent, at))


@inline
def unpack(cell: Cell, genome: Genome, size: int, out: Indices) -> Indices:
    """The genome's beliefs, as a slice of `out`."""
    for at in range(0, size, GENOME_STEP):
        beliefs = convert(U32x32, load(U16x32, genome, at))
        if _is_wide(cell):
            beliefs += convert(U32x32, load(U16x32, genome, cell.plane + at)) * 65536
        store(out, at, beliefs)
    return out[:size]


@inline
def size_of(run: Run, slot: int) -> int:
    return int(run.genotypes.traits[slot, TRAIT.held])


@inline
def beliefs_of(run: Run, slot: int, out: Indices) -> Indices:
    return unpack(run.cell, run.genotypes.genomes[slot], size_of(run, slot), out)


@stage
def draw_founders(run: Run, scratch: Scratch, block: int) -> None:
    """K distinct beliefs for each founder of a block, by Floyd's method."""
    cell, taken, held = run.cell, scratch.place, run.setting.beliefs_per_model
    spare, chosen = run.setting.beliefs - held, scratch.added
    open_stream(scratch.stream, run.key, PURPOSE.founders, 0, block)
    draws, used = scratch.bits, DRAWS
    start, stop = bounds(block, BLOCK, run.setting.population)
    for slot in range(start, stop):
        genome = run.genotypes.genomes[slot]
        for place in range(held):
            if used == DRAWS:
                fill_bits(scratch.stream, draws)
                used = 0
            pick = scale_below(draws[used], spare + place + 1)
            pick = either(taken[pick] != 0, spare + place, pick)
            taken[pick], chosen[place], used = 1, pick, used + 1
        for place in range(held):
            taken[chosen[place]] = 0
            put(cell, genome, place, chosen[place])
        run.genotypes.traits[slot, TRAIT.held] = held
