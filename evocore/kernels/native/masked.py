"""Adding to the lanes of a vector that a bit mask picks."""

from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features

from evocore.kernels.native.span import WORD, check, instruction, unpack, within
from evocore.kernels.native.vector import Vector, shuffle, spread

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
_HAS_MASKS = "+avx512f" in _FEATURES

STRIP = 64 if _HAS_MASKS else 16
"""Lanes for which three sums fit in registers. The sums are exact, so it changes no result."""
Strip: Any = Vector(types.int32, STRIP)

_EIGHT = ir.VectorType(ir.IntType(32), 8)


def _expansions(module: Any) -> Any:
    """For each byte, its bits as eight lanes of all ones or all zeros."""
    if "expansions" not in module.globals:
        rows = [_EIGHT([-(byte >> bit & 1) for bit in range(8)]) for byte in range(256)]
        cgutils.global_constant(module, "expansions", ir.ArrayType(_EIGHT, 256)(rows)).align = 32
    return module.globals["expansions"]


def _picked(builder: Any, bits: Any, amount: Any) -> Any:
    """The amount where the bits at this address are set, and 0 elsewhere."""
    if _HAS_MASKS:
        word = within(builder.load(builder.bitcast(bits, WORD.as_pointer())), "arrays")
        flags = builder.bitcast(word, ir.VectorType(ir.IntType(1), STRIP))
        return builder.select(flags, amount, amount.type(None))
    parts = []
    for at in range(STRIP // 8):
        byte = builder.zext(within(builder.load(builder.gep(bits, [WORD(at)])), "arrays"), WORD)
        parts.append(builder.load(builder.gep(_expansions(builder.module), [WORD(0), byte])))
    while len(parts) > 1:
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [shuffle(builder, low, range(2 * low.type.count), high) for low, high in pairs]
    return builder.and_(parts[0], amount)


@instruction
def where(_: Any, masks: Any, strip: Any, number: Any) -> Any:
    """The number in the lanes whose bits are set in a strip of a row of words, else 0."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data, (length,) = unpack(builder, args[0])
        check(context, builder, args[1], builder.mul(length, WORD(64 // STRIP)))
        row = builder.bitcast(data, ir.IntType(8).as_pointer())
        bits = builder.gep(row, [builder.mul(args[1], WORD(STRIP // 8))])
        return _picked(builder, bits, spread(context, builder, args[2], number, Strip))

    return Strip(masks, types.int64, number), generate
