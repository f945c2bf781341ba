"""Σ_q F_q for any strengths and any range of signals, with F_q = Σ A·a / Σ A in floats."""

from numba import uint32, uint64

from evocore.kernels._native.instructions import copy, dot
from evocore.kernels.blocks import blocks_for
from evocore.kernels.channels import channel_of, channels_in, sums_of
from evocore.kernels.constants import EPSILON
from evocore.kernels.jit import inline, njit
from evocore.kernels.state import Floats, Run, Scratch


@inline
def add_belief(
    run: Run, sums: Floats, belief: int, sign: float, first: float, second: float, paired: bool
) -> None:
    """The rows of `sums` are Σ A, and Σ A·x for one channel or two."""
    starts, columns, strengths = run.test.starts, run.test.column, run.test.strength
    activation, firsts, seconds, binary = sums[0], sums[1], sums[2], run.cell.binary
    for entry in range(starts[belief], starts[belief + uint32(1)]):
        column, strength = columns[entry], sign if binary else sign * strengths[entry]
        activation[column] += strength
        firsts[column] += strength * first
        if paired:
            seconds[column] += strength * second


@inline
def _sum_pass(run: Run, scratch: Scratch, number: int, channel: int, paired: bool) -> None:
    brood, linked, (kept, stride) = scratch.brood, run.cell.linked, sums_of(run, scratch)
    firsts, _, first_shifted = channel_of(run, channel)
    seconds, _, second_shifted = channel_of(run, channel + 1)
    weights = scratch.per_column[0, : 8 * blocks_for(run.test.columns, 8)]
    for i in range(brood.size):
        sums, relative = kept.floats[uint64(brood.slots[i] * stride), number], brood.relatives[i]
        for row in range(2 + paired):
            if relative < 0:
                sums[row, : len(weights)] = 0
            elif stride:
                copy(kept.floats[relative, number, row, : len(weights)], sums[row])
        for change in range(brood.first_change[i], brood.first_change[i + 1]):
            for side in range(1 if relative < 0 else 2):
                belief = brood.removed[change] if side else brood.added[change]
                first, second = firsts[belief], seconds[belief]
                if linked:
                    shift = brood.removed_shift[change] if side else brood.added_shift[change]
                    first, second = first + first_shifted * shift, second + second_shifted * shift
                add_belief(run, sums, belief, -1.0 if side else 1.0, first, second, paired)
        activation, activated = sums[0], 0
        for column in range(len(weights)):
            counts = activation[column] > EPSILON
            weights[column] = 1 / activation[column] if counts else 0.0
            activated += counts
        brood.activated[i], brood.answers[channel, i] = activated, dot(weights, sums[1])
        if paired:
            brood.answers[channel + 1, i] = dot(weights, sums[2])


@njit
def sum_floats(run: Run, scratch: Scratch) -> None:
    """Fill in the brood's `answers` and `activated`."""
    for number in range(run.loads.passes):
        channel, paired = channels_in(run, number)
        # A constant lets the compiler drop the second channel from the inner loops.
        if paired:
            _sum_pass(run, scratch, number, channel, True)
        else:
            _sum_pass(run, scratch, number, channel, False)
