"""Per-question fitness, and its mean over the questions that a model activates.

Each question has three sums over a model's beliefs: Σ A, and Σ A·x for a pair of channels x. A
tally reads them from `before`, applies the beliefs added and removed, and writes them to `after`.
With F_q = Σ A·x / Σ A, it returns a vector for each channel whose lanes add up to Σ_q F_q, and
the number of questions activated.
"""

from math import inf
from typing import Any

from evocore.kernels.blocks import blocks_for
from evocore.kernels.jit import inline
from evocore.kernels.native.scalar import count_bits, rolled
from evocore.kernels.native.vector import (
    F32x64,
    F64x4,
    F64x8,
    F64x32,
    I32x64,
    above_or,
    add_where,
    convert,
    fold,
    lanes_above,
    load,
    multiply_add,
    splat,
    store,
    subtract_where,
    unzip,
)
from evocore.kernels.state import (
    EPSILON,
    LIST_SUM_BYTES,
    MASK_SUM_BYTES,
    Bytes,
    Floats,
    Indices,
    Levels,
    Test,
)

_FIRST, _SECOND = 256, 512


@inline
def tally_masks(
    test: Test, levels: Levels, added: Indices, removed: Indices, before: Bytes, after: Bytes
) -> tuple[Any, Any, int]:
    """64 questions at a time, in registers. The sums are whole numbers, so they cannot drift."""
    first_total = second_total = splat(F64x8, 0)
    activated = 0
    for word in range(blocks_for(test.columns, 64)):
        rolled()
        at = word * MASK_SUM_BYTES
        count = load(F32x64, before, at)
        first, second = load(I32x64, before, at + _FIRST), load(I32x64, before, at + _SECOND)
        for i in range(len(added)):
            rolled()
            mask, level = test.masks[added[i]], levels[added[i]]
            count = add_where(count, mask, word, 1)
            first = add_where(first, mask, word, level[0])
            second = add_where(second, mask, word, level[1])
        for i in range(len(removed)):
            rolled()
            mask, level = test.masks[removed[i]], levels[removed[i]]
            count = subtract_where(count, mask, word, 1)
            first = subtract_where(first, mask, word, level[0])
            second = subtract_where(second, mask, word, level[1])
        store(after, at, count)
        store(after, at + _FIRST, first)
        store(after, at + _SECOND, second)
        weight = 1 / above_or(count, 1, 1)
        first_total += convert(F64x8, fold(convert(F32x64, first) * weight))
        second_total += convert(F64x8, fold(convert(F32x64, second) * weight))
        activated += count_bits(lanes_above(count, 0))
    return first_total, second_total, activated


@inline
def _scatter(test: Test, amounts: Floats, beliefs: Indices, sign: float, sums: Bytes) -> None:
    for i in range(len(beliefs)):
        belief = beliefs[i]
        amount = load(F64x4, amounts[belief], 0) * sign
        for entry in range(test.starts[belief], test.starts[belief + 1]):
            rolled()
            at = test.column[entry] * LIST_SUM_BYTES
            store(sums, at, multiply_add(test.strength[entry], amount, load(F64x4, sums, at)))


@inline
def tally_lists(
    test: Test, amounts: Floats, added: Indices, removed: Indices, before: Bytes, after: Bytes
) -> tuple[Any, Any, int]:
    """One activation at a time, in double precision."""
    step = 8 * LIST_SUM_BYTES
    length = blocks_for(test.columns, 8) * step
    for at in range(0, length, step):
        rolled()
        store(after, at, load(F64x32, before, at))
    _scatter(test, amounts, added, 1, after)
    _scatter(test, amounts, removed, -1, after)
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
