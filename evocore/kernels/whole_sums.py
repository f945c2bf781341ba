"""Σ_q F_q for a test whose strengths are all 1.

F_q is then S/c, where c beliefs activate the question and their signals add up to S. Both are
whole numbers in one 64-bit word, which a second channel shares if it fits. So one addition counts
a belief in, and taking it out again leaves no rounding behind.

    one channel     | S: 32 bits | c: 32 bits |
    two channels    | second S: 29 bits | first S: 29 bits | c: 6 bits |
"""

import numpy as np
from numba import int64, uint64
from numpy.typing import NDArray

from evocore.kernels._native.instructions import copy, prefetch
from evocore.kernels._native.lanes import bit_fields, single_zeros, total
from evocore.kernels.channels import channel_of, channels_in, sums_of, tests_values
from evocore.kernels.elementary import ROUNDER, bits_of, from_bits
from evocore.kernels.jit import inline, njit
from evocore.kernels.pool import in_play
from evocore.kernels.rows import Rows, columns_in_use, overflow_of, rows_of
from evocore.kernels.state import Brood, Floats, Indices, Ints, Run, Scratch

_COUNT_BITS, _SUM_BITS = 6, 29
_ZERO = 1 << _SUM_BITS - 1
"""The first of two sums starts from this, so that it never borrows from the second."""
_EMPTY_PAIR = _ZERO << _COUNT_BITS
_STEP = 2.0**-20
"""Rounding to this moves a score by less than 5e-7."""
_SHORT = 16
"""The widest row whose loop is unrolled."""
_AHEAD = np.uint64(6)
"""Beliefs before it is needed that a row is fetched. The lists of changes have room for that."""
_EXPONENT = np.uint64(0x7FF << 52)


@njit
def _reach(numbers: Floats, beliefs: Indices) -> float:
    # Positive floats sort as their bits do, and integers are quicker to compare.
    reach = bits_of(1e-280)
    if len(beliefs) == len(numbers) - 1:
        for i in range(len(beliefs)):
            reach = max(reach, bits_of(abs(numbers[i])))
    else:
        for belief in beliefs:
            reach = max(reach, bits_of(abs(numbers[belief])))
    return from_bits(reach)


@inline
def _step_for(run: Run, expected: float, reach: float) -> tuple[float, float]:
    """The unit for a channel, and the largest sum in that unit.

    The unit is finer in a narrow pool, and coarser only if a sum could outgrow 32 bits.
    """
    capacity, power_of_two = run.cell.capacity, from_bits(bits_of(expected) & _EXPONENT)
    step = max(_STEP * min(1.0, power_of_two / 2), reach * capacity / (2**31 - 2 * capacity))
    return step, (reach / step + 1) * capacity


@inline
def _level(number: float, steps_per_unit: float) -> int:
    level: int = int64(bits_of(number * steps_per_unit + ROUNDER) - bits_of(ROUNDER))
    return level


@njit
def _encode(run: Run, number: int, beliefs: Indices, shifts: Floats, out: Ints) -> None:
    """The words that these beliefs add in a pass. With shifts, one for each; else, by belief."""
    channel, paired = channels_in(run, number)
    firsts, first_step, first_shifted = channel_of(run, channel)
    seconds, second_step, second_shifted = channel_of(run, channel + 1)
    first_scale, second_scale = 1 / first_step, 1 / second_step
    for i, belief in enumerate(beliefs):
        shift = shifts[i] if len(shifts) else 0.0
        word = _level(firsts[belief] + first_shifted * shift, first_scale)
        if paired:
            word += _level(seconds[belief] + second_shifted * shift, second_scale) << _SUM_BITS
        out[uint64(i) if len(shifts) else belief] = (word << (_COUNT_BITS if paired else 32)) + 1


@njit
def encode_pool(run: Run) -> None:
    """Choose the units and the packing, and work out the word that each belief adds."""
    loads, beliefs, largest_v = run.loads, in_play(run), 0.0
    if not run.ending:
        reach = 0.0
        for row in range(run.cell.signal_rows):
            reach = max(reach, _reach(run.pool.signals[row], beliefs))
        reach += abs(run.setting.interaction_strength)
        loads.step_a, loads.largest_a = _step_for(run, run.cell.reach_a, reach)
    if tests_values(run):
        loads.step_v, largest_v = _step_for(run, run.cell.reach_v, _reach(run.pool.value, beliefs))
    small = max(loads.largest_a, largest_v) < _ZERO
    loads.paired = small and run.cell.capacity < 2**_COUNT_BITS
    loads.passes = (loads.channels + 1) // 2 if loads.paired else loads.channels
    for number in range(loads.passes):
        _encode(run, number, beliefs, run.pool.value[:0], loads.words[number])


@inline
def _add(rows: Rows, words: Ints, belief: int, load: int, short: bool) -> None:
    columns, start = rows.column, belief * rows.width
    if short:
        # A loop of fixed length is unrolled, which beats whatever LLVM makes of a variable one.
        for pair in range(_SHORT // 2):
            if uint64(2 * pair + 2) > rows.width:
                break
            words[columns[start + uint64(2 * pair)]] += load
            words[columns[start + uint64(2 * pair + 1)]] += load
        if rows.width & uint64(1):
            words[columns[start + rows.width - uint64(1)]] += load
    else:
        for entry in range(start, start + rows.width):
            words[columns[entry]] += load
    if rows.overflows:
        for entry in range(*overflow_of(rows, belief)):
            words[rows.test.column[entry]] += load


@njit
def _add_masked(words: Ints, mask: NDArray[np.uint16], load: int) -> None:
    for column in range(len(mask)):
        words[column] += load & -int64(mask[column])


@njit
def _add_changes(run: Run, brood: Brood, loads: Ints, words: Ints, i: int) -> None:
    """Count genotype i's changes in, whatever the test is like and with or without links."""
    rows, linked = rows_of(run, True), run.cell.linked
    for side in range(1 + (brood.relatives[i] >= 0)):
        beliefs = brood.removed if side else brood.added
        shifted = brood.removed_word if side else brood.added_word
        for change in range(brood.first_change[i], brood.first_change[i + 1]):
            load = shifted[change] if linked else loads[beliefs[change]]
            belief, load = beliefs[change], -load if side else load
            if run.cell.dense:
                _add_masked(words, rows.column[belief * rows.width :][: rows.width], load)
            else:
                _add(rows, words, belief, load, rows.width <= uint64(_SHORT))


@inline
def _answers(words: Ints, stretch: int, paired: bool) -> tuple[float, float, float]:
    """The questions activated, and Σ S/c for the second channel and the first."""
    first_total = second_total = 0.0
    counted, one, at = single_zeros(), single_zeros() + 1, 0
    while at < len(words):
        first = second = single_zeros()
        stop = min(at + stretch, len(words))
        while at < stop:
            count = bit_fields(words, at, 0, _COUNT_BITS if paired else 32, 0)
            weight = one / np.maximum(count, 1)
            counted = counted + (count > 0)
            if paired:
                first = first + bit_fields(words, at, _COUNT_BITS, _SUM_BITS, _ZERO) * weight
                second = second + bit_fields(words, at, 64 - _SUM_BITS, _SUM_BITS, 0) * weight
            else:
                first = first + bit_fields(words, at, 32, 32, 0) * weight
            at += 16
        first_total, second_total = first_total + total(first), second_total + total(second)
    return total(counted), second_total, first_total


@njit
def _sum_pass(run: Run, scratch: Scratch, number: int) -> None:
    (channel, paired), (kept, keeps) = channels_in(run, number), sums_of(run, scratch)
    brood, rows, width = scratch.brood, rows_of(run, True), columns_in_use(run, 16)
    added, removed, first_change = brood.added, brood.removed, brood.first_change
    sums, loads, previous = kept.words[number], run.loads.words[number], kept.words[number, 0]
    firsts, seconds = brood.answers[channel], brood.answers[channel + paired]
    # Single precision adds up only a few terms well, and fewer if they are alike.
    stretch = 32 if 2 * run.cell.row_width > run.test.columns else 128
    usual = not (run.cell.linked or run.cell.row_width > _SHORT)
    # Dividing one genotype's sums while adding up the next one's keeps the processor busy.
    for i in range(brood.size + 1):
        words = previous
        if i < brood.size:
            words, relative = sums[uint64(brood.slots[i] if keeps else i & 1)], brood.relatives[i]
            if relative < 0:
                words[:width].fill(_EMPTY_PAIR if paired else 0)
            else:
                copy((sums[uint64(relative)] if keeps else previous)[:width], words)
            if not usual:
                _add_changes(run, brood, loads, words, i)
            elif relative < 0:
                for change in range(first_change[i], first_change[i + 1]):
                    prefetch(rows.column, added[change + _AHEAD] * rows.width)
                    _add(rows, words, added[change], loads[added[change]], True)
            else:
                for change in range(first_change[i], first_change[i + 1]):
                    _add(rows, words, removed[change], -loads[removed[change]], True)
                    _add(rows, words, added[change], loads[added[change]], True)
        if i > 0:
            # A constant lets the compiler drop the second channel from the loop.
            answers = (
                _answers(previous[:width], stretch, True)
                if paired
                else _answers(previous[:width], stretch, False)
            )
            brood.activated[i - 1], seconds[i - 1], firsts[i - 1] = answers
        previous = words


@njit
def sum_whole(run: Run, scratch: Scratch) -> None:
    """Fill in the brood's `answers` and `activated`."""
    brood = scratch.brood
    changes = int64(brood.first_change[brood.size])
    for number in range(run.loads.passes):
        if run.cell.linked:
            _encode(run, number, brood.added[:changes], brood.added_shift, brood.added_word)
            _encode(run, number, brood.removed[:changes], brood.removed_shift, brood.removed_word)
        _sum_pass(run, scratch, number)
