"""Adding up the traits of many genotypes."""

from numba import int64, uint64

from evocore.kernels.constants import COUNT_BITS, TRAIT
from evocore.kernels.jit import inline
from evocore.kernels.state import Floats, Indices, Run

_COUNT = 2**COUNT_BITS - 1


@inline
def beliefs_held(run: Run, sums: Floats, models: float) -> float:
    return float(sums[TRAIT.held] if run.cell.resizes else models * run.cell.capacity)


@inline
def sum_traits(run: Run, slots: Indices, weights: Floats | Indices, sums: Floats) -> None:
    """Σ weight × trait. Harmful and hidden beliefs are counted from `cell.harmful_trait` on."""
    traits, cell = run.genotypes.traits, run.cell
    flat, width = traits.reshape(-1), uint64(traits.shape[1])
    # Several sums at a time, so that none waits for its last addition.
    if cell.packs_counts:
        a = b = c = d = harmful = hidden = 0.0
        for i in range(len(slots)):
            at, weight = slots[i] * width, float(weights[i])
            a, b = a + weight * flat[at], b + weight * flat[at + uint64(1)]
            c, counts = c + weight * flat[at + uint64(2)], int64(flat[at + uint64(3)])
            d += weight * (counts & _COUNT)
            harmful += weight * (counts >> COUNT_BITS & _COUNT)
            hidden += weight * (counts >> 2 * COUNT_BITS)
        sums[0], sums[1], sums[2], sums[TRAIT.deceptive] = a, b, c, d
        sums[cell.harmful_trait], sums[cell.harmful_trait + 1] = harmful, hidden
    for trait in range(4 * cell.packs_counts, cell.trait_count, 4):
        a = b = c = d = 0.0
        for i in range(len(slots)):
            at, weight = slots[i] * width + uint64(trait), float(weights[i])
            a, b = a + weight * flat[at], b + weight * flat[at + uint64(1)]
            c, d = c + weight * flat[at + uint64(2)], d + weight * flat[at + uint64(3)]
        sums[trait], sums[trait + 1], sums[trait + 2], sums[trait + 3] = a, b, c, d
