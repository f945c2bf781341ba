"""64 bytes of floats in vector registers, for sums whose order is the same on every processor.

In Python they are NumPy arrays of 8 doubles or 16 singles. Kernels can use `+`, `*`, `/`, `>` and
`np.maximum` on them, with other lanes or with a number on the right.
"""

import operator
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from evocore.kernels._native.instructions import (
    ARRAY,
    LANE,
    NUMBER,
    Array,
    compiled,
    pick,
    spread,
    vector_at,
)


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.count = dtype, 512 // dtype.bitwidth
        super().__init__(f"{dtype}x{self.count}")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        lane = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(lane, lanes.count))


def _operation(function: Any, emit: Any) -> None:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (lanes, kind), (left, right) = signature.args, args
        if not isinstance(kind, Lanes):
            right = spread(builder, context.cast(builder, right, kind, lanes.dtype), lanes.count)
        return emit(builder, left, right)

    def typer(left: Any, right: Any) -> Any:
        fits = isinstance(left, Lanes) and (right == left or isinstance(right, types.Number))
        return left if fits else None

    type_callable(function)(lambda _: typer)
    lower_builtin(function, Lanes, types.Any)(generate)


_operation(operator.add, ir.IRBuilder.fadd)
_operation(operator.mul, ir.IRBuilder.fmul)
_operation(operator.truediv, ir.IRBuilder.fdiv)
_operation(operator.gt, lambda b, x, y: b.uitofp(b.fcmp_ordered(">", x, y), x.type))
_operation(np.maximum, lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))

# This order costs AVX2 the fewest shuffles.
_ORDER = [0, 1, 4, 5, 2, 3, 6, 7, 8, 9, 12, 13, 10, 11, 14, 15]


def _emit_field(builder: Any, words: Any, start: Any, low: Any, bits: Any, zero: Any) -> Any:
    def half(words: Any, upper: int) -> Any:
        halves = builder.bitcast(words, ir.VectorType(LANE, 32))
        return pick(builder, halves, [2 * lane + upper for lane in _ORDER])

    every, end = vector_at(builder, words, start, 16), builder.add(low, bits)
    above, below = (builder.sub(low.type(size), x) for size, x in ((64, end), (32, bits)))
    raised = half(builder.shl(every, spread(builder, above, 16)), 1)
    lowest = builder.shl(half(every, 0), spread(builder, builder.trunc(below, LANE), 16))
    field = builder.select(builder.icmp_signed("==", low, low.type(0)), lowest, raised)
    down, top = (
        spread(builder, builder.trunc(below, LANE), 16),
        builder.icmp_signed("==", end, end.type(64)),
    )
    field = builder.select(top, builder.ashr(field, down), builder.lshr(field, down))
    field = builder.sub(field, spread(builder, builder.trunc(zero, LANE), 16))
    return builder.sitofp(field, ir.VectorType(ir.FloatType(), 16))


def _emit_total(builder: Any, sums: Any) -> Any:
    while half := sums.type.count // 2:
        if half == 4:
            sums = builder.fpext(sums, ir.VectorType(ir.DoubleType(), 8))
        sums = builder.fadd(*(pick(builder, sums, range(at, at + half)) for at in (0, half)))
    return builder.extract_element(sums, LANE(0))


@compiled(Lanes(types.float64), (ARRAY, NUMBER), partial(vector_at, lanes=8))
def lanes(floats: Array, start: int) -> Any:
    return floats[start : start + 8]


@compiled(Lanes(types.float32), (ARRAY, *[NUMBER] * 4), _emit_field)
def bit_fields(words: Array, start: int, low: int, bits: int, zero: int) -> Any:
    """From each of 16 words, up to 32 bits from bit `low` on, less `zero`. The top has the sign."""
    fields = words[start : start + 16][_ORDER] >> low & ((1 << bits) - 1 if low + bits < 64 else -1)
    return (fields - zero).astype(np.float32)


@compiled(Lanes(types.float32), (), lambda _: ir.VectorType(ir.FloatType(), 16)(None))
def single_zeros() -> Any:
    return np.zeros(16, np.float32)


@compiled(Lanes(types.float64), (), lambda _: ir.VectorType(ir.DoubleType(), 8)(None))
def zeros() -> Any:
    return np.zeros(8)


@compiled(types.float64, (Lanes,), _emit_total)
def total(sums: Any) -> float:
    """By halves, and in double precision from eight lanes on."""
    while half := len(sums) // 2:
        sums = sums.astype(np.float64) if half == 4 else sums
        sums = sums[:half] + sums[half:]
    return float(sums[0])
