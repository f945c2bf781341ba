"""Adding up the traits of many genotypes."""

from numba import int64, uint64

from evocore.kernels.constants import COUNT_BITS, TRAIT
from evocore.kernels.jit import inline
from evocore.kernels.state import Floats, Indices, Run

_COUNT = 2**COUNT_BITS - 1


@inline
def counts_in(packed: float) -> tuple[float, float, float]:
    """Deceptive, harmful and hidden beliefs."""
    bits = int64(packed)
    return float(bits & _COUNT), float(bits >> COUNT_BITS & _COUNT), float(bits >> 2 * COUNT_BITS)


@inline
def beliefs_held(run: Run, sums: Floats, models: float) -> float:
    return float(sums[TRAIT.held] if run.cell.resizes else models * run.cell.capacity)


@inline
def _unpack(run: Run, slots: Indices, weights: Floats | Indices, whole: bool, sums: Floats) -> None:
    cell, traits = run.cell, run.genotypes.traits
    if whole and run.setting.population * cell.capacity <= _COUNT:
        # Not even the totals outgrow their bits.
        deceptive, harmful, hidden = counts_in(sums[TRAIT.deceptive])
    else:
        deceptive = harmful = hidden = 0.0
        for i in range(len(slots)):
            weight, (a, b, c) = float(weights[i]), counts_in(traits[slots[i], TRAIT.deceptive])
            deceptive, harmful, hidden = (
                deceptive + weight * a,
                harmful + weight * b,
                hidden + weight * c,
            )
    sums[TRAIT.deceptive] = deceptive
    sums[cell.harmful_trait], sums[cell.harmful_trait + 1] = harmful, hidden


@inline
def sum_traits(
    run: Run, slots: Indices, weights: Floats | Indices, whole: bool, sums: Floats
) -> None:
    """Σ weight × trait. `whole` weights are numbers of models."""
    traits = run.genotypes.traits
    # Four sums at a time, so that none waits for its last addition.
    for trait in range(0, run.cell.trait_count, 4):
        a = b = c = d = 0.0
        flat, width = traits.reshape(-1)[trait:], uint64(traits.shape[1])
        for i in range(len(slots)):
            at, weight = slots[i] * width, float(weights[i])
            a, b = a + weight * flat[at], b + weight * flat[at + uint64(1)]
            c, d = c + weight * flat[at + uint64(2)], d + weight * flat[at + uint64(3)]
        sums[trait], sums[trait + 1], sums[trait + 2], sums[trait + 3] = a, b, c, d
    if run.cell.packs_counts:
        _unpack(run, slots, weights, whole, sums)
