"""Per-question fitness, and its mean over the questions that a model activates.

Each question has three sums over a model's beliefs: Σ A, and Σ A·x for a pair of channels x. A
tally reads them from `before`, applies the beliefs added and removed, and writes them to `after`.
With F_q = Σ A·x / Σ A, it returns a vector for each channel whose lanes add up to Σ_q F_q, and
the number of questions activated.
"""

from math import inf
from typing import Any

from evocore.kernels.blocks import blocks_for
from evocore.kernels.constants import DRAWS, EPSILON, LIST_SUM_BYTES, MASK_SUM_BYTES, SLACK
from evocore.kernels.jit import inline
from evocore.kernels.native.masked import STRIP, Strip, where
from evocore.kernels.native.scalar import count_bits, rolled, unknown
from evocore.kernels.native.vector import (
    F32x64,
    F64x4,
    F64x8,
    F64x16,
    F64x32,
    I32x64,
    U32x16,
    above_or,
    convert,
    dot,
    lanes_above,
    load,
    multiply_add,
    splat,
    store,
    unzip,
)
from evocore.kernels.state import Bytes, Floats, Indices, Levels, Queue, Test

_FIRST, _SECOND = 256, 512


@inline
def tally_masks(
    test: Test, levels: Levels, added: Indices, removed: Indices, before: Bytes, after: Bytes
) -> tuple[Any, Any, int]:
    """64 questions at a time, in registers. The sums are whole numbers, so they cannot drift."""
    first_total = second_total = splat(F64x8, 0)
    masks, one, activated = test.masks, unknown(1), 0
    for word in range(blocks_for(test.columns, 64)):
        rolled()
        for part in range(64 // STRIP):
            rolled()
            strip, at = word * (64 // STRIP) + part, word * MASK_SUM_BYTES + part * 4 * STRIP
            count = load(Strip, before, at)
            first, second = load(Strip, before, at + _FIRST), load(Strip, before, at + _SECOND)
            for i in range(len(added)):
                rolled()
                mask, level = masks[added[i]], levels[added[i]]
                count += where(mask, strip, one)
                first += where(mask, strip, level[0])
                second += where(mask, strip, level[1])
            for i in range(len(removed)):
                rolled()
                mask, level = masks[removed[i]], levels[removed[i]]
                count -= where(mask, strip, one)
                first -= where(mask, strip, level[0])
                second -= where(mask, strip, level[1])
            store(after, at, count)
            store(after, at + _FIRST, first)
            store(after, at + _SECOND, second)
        at = word * MASK_SUM_BYTES
        counts = convert(F32x64, load(I32x64, after, at))
        weight = 1 / above_or(counts, 1, 1)
        firsts, seconds = load(I32x64, after, at + _FIRST), load(I32x64, after, at + _SECOND)
        first_total += convert(F64x8, dot(convert(F32x64, firsts), weight))
        second_total += convert(F64x8, dot(convert(F32x64, seconds), weight))
        activated += count_bits(lanes_above(counts, 0))
    return first_total, second_total, activated


@inline
def _flush(queue: Queue, count: int, amounts: Floats, sums: Bytes) -> None:
    columns, strengths, beliefs = queue.column, queue.strength, queue.belief
    for entry in range(count):
        rolled()
        at, amount = columns[entry] * LIST_SUM_BYTES, load(F64x4, amounts[beliefs[entry]], 0)
        store(sums, at, multiply_add(strengths[entry], amount, load(F64x4, sums, at)))


@inline
def _scatter(
    test: Test, queue: Queue, amounts: Floats, added: Indices, removed: Indices, sums: Bytes
) -> None:
    """Rows are copied into one queue, since a loop for each would mispredict its end each time."""
    count = 0
    for i in range(len(added) + len(removed)):
        rolled()
        belief, sign = (added[i], 1.0) if i < len(added) else (removed[i - len(added)], -1.0)
        start, stop = test.starts[belief], test.starts[belief + 1]
        while start < stop:
            rolled()
            store(queue.column, count, load(U32x16, test.column, start))
            store(queue.strength, count, load(F64x16, test.strength, start) * sign)
            store(queue.belief, count, splat(U32x16, belief))
            count, start = count + min(stop - start, SLACK), start + SLACK
            if count > DRAWS - SLACK:
                _flush(queue, count, amounts, sums)
                count = 0
    _flush(queue, count, amounts, sums)


@inline
def tally_lists(
    test: Test,
    queue: Queue,
    amounts: Floats,
    added: Indices,
    removed: Indices,
    before: Bytes,
    after: Bytes,
) -> tuple[Any, Any, int]:
    """One activation at a time, in double precision."""
    step = 8 * LIST_SUM_BYTES
    length = blocks_for(test.columns, 8) * step
    for at in range(0, length, step):
        rolled()
        store(after, at, load(F64x32, before, at))
    _scatter(test, queue, amounts, added, removed, after)
    first_total = second_total = splat(F64x8, 0)
    activated = 0
    for at in range(0, length, step):
        rolled()
        activation, first, second, _ = unzip(load(F64x32, after, at))
        weight = 1 / above_or(activation, EPSILON, inf)
        first_total = multiply_add(first, weight, first_total)
        second_total = multiply_add(second, weight, second_total)
        activated += count_bits(lanes_above(activation, EPSILON))
    return first_total, second_total, activated
