"""Σ_q F_q for any strengths and any range of signals, with F_q = Σ A·a / Σ A in floats."""

import numpy as np
from numba import uint64

from evocore.kernels._native.instructions import copy
from evocore.kernels._native.lanes import lanes, total, zeros
from evocore.kernels.channels import channel_of, channels_in, sums_of
from evocore.kernels.constants import EPSILON
from evocore.kernels.jit import inline, njit
from evocore.kernels.rows import Rows, columns_in_use, overflow_of, rows_of
from evocore.kernels.state import Floats, Run, Scratch


@inline
def _add(
    sums: Floats, column: int, amount: float, first: float, second: float, paired: bool
) -> None:
    sums[0, column] += amount
    sums[1, column] += amount * first
    if paired:
        sums[2, column] += amount * second


@inline
def add_belief(
    rows: Rows, sums: Floats, belief: int, sign: float, first: float, second: float, paired: bool
) -> None:
    """The rows of `sums` are Σ A, and Σ A·x for one channel or two."""
    for entry in range(belief * rows.width, belief * rows.width + rows.width):
        amount = sign if rows.binary else sign * rows.strength[entry]
        _add(sums, rows.column[entry], amount, first, second, paired)
    if rows.overflows:
        for entry in range(*overflow_of(rows, belief)):
            amount = sign if rows.binary else sign * rows.test.strength[entry]
            _add(sums, rows.test.column[entry], amount, first, second, paired)


@inline
def _answers(sums: Floats, width: int, paired: bool) -> tuple[float, float, float]:
    """The questions activated, and Σ F_q for the second channel and the first."""
    counted = first = second = zeros()
    for at in range(0, width, 8):
        activation = lanes(sums[0], at)
        counts = activation > EPSILON
        counted, weight = counted + counts, counts / np.maximum(activation, EPSILON)
        first = first + lanes(sums[1], at) * weight
        if paired:
            second = second + lanes(sums[2], at) * weight
    return total(counted), total(second), total(first)


@inline
def _sum_pass(run: Run, scratch: Scratch, number: int, channel: int, paired: bool) -> None:
    brood, linked, (kept, stride) = scratch.brood, run.cell.linked, sums_of(run, scratch)
    firsts, _, first_shifted = channel_of(run, channel)
    seconds, _, second_shifted = channel_of(run, channel + 1)
    rows, width, floats, answers = (
        rows_of(run, False),
        columns_in_use(run, 8),
        kept.floats[number],
        brood.answers,
    )
    for i in range(brood.size):
        sums, relative = floats[uint64(brood.slots[i] * stride)], brood.relatives[i]
        for row in range(2 + paired):
            if relative < 0:
                sums[row].fill(0)
            elif stride:
                copy(floats[uint64(relative), row][:width], sums[row])
        for side in range(1 if relative < 0 else 2):
            beliefs, shifts = brood.added, brood.added_shift
            if side:
                beliefs, shifts = brood.removed, brood.removed_shift
            for change in range(brood.first_change[i], brood.first_change[i + 1]):
                belief, shift = beliefs[change], shifts[change] if linked else 0.0
                first = firsts[belief] + first_shifted * shift
                second = seconds[belief] + second_shifted * shift
                add_belief(rows, sums, belief, 1.0 - 2 * side, first, second, paired)
        brood.activated[i], answers[channel + paired, i], answers[channel, i] = _answers(
            sums, width, paired
        )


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
