"""Σ_q F_q for a test whose strengths are all 1.

F_q is then S/c, where c beliefs activate the question and their signals add up to S. Both are
whole numbers in one 64-bit word, with c in the lowest bits. A second channel shares the word if it
fits. So one addition counts a belief in, and taking it out again leaves no rounding behind.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint32, uint64

from evocore.kernels._native.instructions import copy
from evocore.kernels.channels import channel_of, channels_in, sums_of
from evocore.kernels.elementary import bits_of, from_bits
from evocore.kernels.jit import inline, njit
from evocore.kernels.pool import in_play
from evocore.kernels.state import Floats, Ints, Run, Scratch


class Packing(NamedTuple):
    count_bits: int
    field_bits: int
    """Of the first channel's sum, if a second comes above it."""
    paired: bool


@inline
def _packing(run: Run, paired: bool) -> Packing:
    return Packing(run.loads.count_bits & 63, run.loads.field_bits & 63, paired)


@inline
def _unpacked(packing: Packing, word: int) -> tuple[int, float, float]:
    """A word's count and its two sums."""
    count_bits, below = packing.count_bits, (packing.count_bits + packing.field_bits) & 63
    count = uint64(word & ((1 << count_bits) - 1))
    if not packing.paired:
        return count, float(word >> count_bits), 0.0
    first = (word << (-below & 63)) >> (-packing.field_bits & 63)
    # A negative first sum has borrowed from the second, which rounding undoes.
    return count, float(first), float((word + (1 << ((below - 1) & 63))) >> below)


@inline
def _level(run: Run, channel: int, belief: int, shift: float) -> int:
    numbers, step, shifted = channel_of(run, channel)
    level: int = int64(np.rint((numbers[belief] + shifted * shift) * (1 / step)))
    return level


@inline
def _encoded(run: Run, packing: Packing, channel: int, belief: int, shift: float) -> int:
    """The word of a question that only this belief activates."""
    levels = _level(run, channel, belief, shift)
    if packing.paired:
        levels += _level(run, channel + 1, belief, shift) << packing.field_bits
    return (levels << packing.count_bits) + 1


@inline
def _bit_length(number: float) -> int:
    return max(int(int64(bits_of(number) >> uint64(52))) - 1022, 0)


@njit
def encode_pool(run: Run) -> None:
    """Choose the packing, which changes no sum, and work out each belief's words."""
    loads, capacity, largest = run.loads, run.cell.capacity, 0.0
    for channel in range(loads.channels):
        numbers, step, shifted = channel_of(run, channel)
        reach = uint64(0)
        for belief in in_play(run):
            # Positive floats sort as their bits do, and integers are quicker to compare.
            reach = max(reach, bits_of(abs(numbers[belief])))
        margin = shifted * abs(run.setting.interaction_strength)
        largest = max(largest, ((from_bits(reach) + margin) / step + 1) * capacity)
    loads.count_bits, loads.field_bits = _bit_length(capacity), _bit_length(largest) + 1
    if loads.count_bits + loads.field_bits > 64:
        raise OverflowError("A signal or value is too far from the pool's mean to be summed.")
    loads.paired = loads.count_bits + 2 * loads.field_bits <= 64
    loads.passes = (loads.channels + 1) // 2 if loads.paired else loads.channels
    for number in range(loads.passes):
        channel, paired = channels_in(run, number)
        packing, words = _packing(run, paired), loads.words[number]
        for belief in in_play(run):
            words[belief] = _encoded(run, packing, channel, belief, 0.0)


@njit
def tabulate_reciprocals(run: Run) -> None:
    table = run.loads.reciprocals
    for count in range(run.cell.capacity + 1):
        table[count, 0] = 1 / (count + 1)
        table[count, 1] = 1 / (count * (count + 1.0)) if count else 0.0
        table[count, 2] = 1 / count if count else 0.0


@inline
def _effect(
    run: Run, packing: Packing, words: Ints, belief: int, load: int, sign: int
) -> tuple[int, float, float]:
    """Add a belief (sign 1) or remove it (-1). Returns what holding it adds to the totals.

    A belief with signal a takes F_q from S/c to (S + a)/(c + 1), so it adds
    a/(c + 1) - S/(c·(c + 1)) for each of its questions.
    """
    starts, columns, table = run.test.starts, run.test.column, run.loads.reciprocals
    activated, share, first_lost, second_lost = 0, 0.0, 0.0, 0.0
    for entry in range(starts[belief], starts[belief + uint32(1)]):
        before = words[columns[entry]]
        words[columns[entry]] = after = before + sign * load
        count, first, second = _unpacked(packing, before if sign > 0 else after)
        activated += count == 0
        share += table[count, 0]
        first_lost += first * table[count, 1]
        second_lost += second * table[count, 1]
    _, first, second = _unpacked(packing, load)
    return activated, first * share - first_lost, second * share - second_lost


@inline
def _totals(packing: Packing, words: Ints, table: Floats) -> tuple[float, float, float]:
    activated, first_total, second_total = 0, 0.0, 0.0
    for word in words:
        count, first, second = _unpacked(packing, word)
        activated += count > 0
        first_total += first * table[count, 2]
        second_total += second * table[count, 2]
    return float(activated), first_total, second_total


@inline
def _sum_pass(run: Run, scratch: Scratch, number: int, channel: int, paired: bool) -> None:
    brood, test, loads, linked = scratch.brood, run.test, run.loads.words[number], run.cell.linked
    added, removed, first_change = brood.added, brood.removed, brood.first_change
    (sums, stride), packing = sums_of(run, scratch), _packing(run, paired)
    starts, columns, width = test.starts, test.column, test.columns
    for i in range(brood.size):
        row, relative = uint64(brood.slots[i] * stride), brood.relatives[i]
        words = sums.words[row, number][:width]
        if relative < 0:
            words.fill(0)
            for change in range(first_change[i], first_change[i + 1]):
                belief = added[change]
                load = loads[belief]
                if linked:
                    load = _encoded(run, packing, channel, belief, brood.added_shift[change])
                for entry in range(starts[belief], starts[belief + uint32(1)]):
                    words[columns[entry]] += load
            activated, first, second = _totals(packing, words, run.loads.reciprocals)
        else:
            source = uint64(relative * stride)
            if stride:
                copy(sums.words[source, number][:width], words)
            before = sums.totals[source, number]
            activated, first, second = before[0], before[1], before[2]
            for change in range(first_change[i], first_change[i + 1]):
                old, new = removed[change], added[change]
                old_load, new_load = loads[old], loads[new]
                if linked:
                    old_load = _encoded(run, packing, channel, old, brood.removed_shift[change])
                    new_load = _encoded(run, packing, channel, new, brood.added_shift[change])
                lost = _effect(run, packing, words, old, old_load, -1)
                gained = _effect(run, packing, words, new, new_load, 1)
                activated += gained[0] - lost[0]
                first, second = first + (gained[1] - lost[1]), second + (gained[2] - lost[2])
        totals = sums.totals[row, number]
        totals[0], totals[1], totals[2] = activated, first, second
        brood.activated[i], brood.answers[channel, i] = activated, first
        if paired:
            brood.answers[channel + 1, i] = second


@njit
def sum_whole(run: Run, scratch: Scratch) -> None:
    """Fill in the brood's `answers`, in steps, and `activated`."""
    for number in range(run.loads.passes):
        channel, paired = channels_in(run, number)
        # A constant lets the compiler drop the second channel from the inner loops.
        if paired:
            _sum_pass(run, scratch, number, channel, True)
        else:
            _sum_pass(run, scratch, number, channel, False)
