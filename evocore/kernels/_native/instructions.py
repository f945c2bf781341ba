"""Small functions that compile to instructions which Numba would not choose.

Each is defined in Python, which is what runs without the JIT, and then as the code to generate.
"""

import threading
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable
from numpy.typing import NDArray

Array = NDArray[Any]
_WORD, LANE = ir.IntType(64), ir.IntType(32)
ARRAY, NUMBER = types.Array, types.Integer
_counting = threading.Lock()


def compiled[Function: Callable[..., Any]](
    result: Any, kinds: tuple[Any, ...], emit: Any
) -> Callable[[Function], Function]:
    """`emit` gets a builder, then each array as a struct and each number as 64 bits."""

    def typer(*given: Any) -> Any:
        pairs = zip(given, kinds, strict=True)
        fits = all(isinstance(x, kind) and getattr(x, "layout", "C") == "C" for x, kind in pairs)
        return result if fits else None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def plain(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Array):
                return context.make_array(kind)(context, builder, value)
            return (
                context.cast(builder, value, kind, types.int64)
                if isinstance(kind, NUMBER)
                else value
            )

        return (
            emit(builder, *map(plain, signature.args, args, strict=True))
            or context.get_dummy_value()
        )

    def register(function: Function) -> Function:
        type_callable(function)(lambda _: wraps(function)(partial(typer)))
        lower_builtin(function, *kinds)(generate)
        return function

    return register


def vector_at(builder: Any, array: Any, start: Any, lanes: int) -> Any:
    kind = ir.VectorType(array.data.type.pointee, lanes)
    place = builder.bitcast(builder.gep(array.data, [start]), kind.as_pointer())
    return builder.load(place, align=1)


def pick(builder: Any, vector: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(LANE, len(lanes))(list(lanes)))


def spread(builder: Any, number: Any, lanes: int) -> Any:
    one = builder.insert_element(ir.VectorType(number.type, 1)(None), number, LANE(0))
    return pick(builder, one, [0] * lanes)


def _places(builder: Any, start: Any, count: Any, flags_at: Any) -> Any:
    """Up to 64 flags as bits. Its two halves overlap rather than read far past the last."""
    count = builder.select(builder.icmp_signed("<", count, _WORD(64)), count, _WORD(64))
    beyond = builder.sub(count, _WORD(32))
    second = builder.select(builder.icmp_signed(">", beyond, _WORD(0)), beyond, _WORD(0))
    low, high = (
        builder.zext(builder.bitcast(flags_at(builder.add(start, at)), LANE), _WORD)
        for at in (_WORD(0), second)
    )
    wanted = builder.lshr(_WORD(-1), builder.sub(_WORD(64), count))
    return builder.and_(builder.or_(low, builder.shl(high, second)), wanted)


def _emit_holding(builder: Any, row: Any, start: Any, count: Any, number: Any) -> Any:
    every = spread(builder, builder.trunc(number, row.data.type.pointee), 32)

    def flags_at(at: Any) -> Any:
        return builder.icmp_signed("==", vector_at(builder, row, at, 32), every)

    return _places(builder, start, count, flags_at)


def _emit_differing(builder: Any, one: Any, other: Any, start: Any, count: Any) -> Any:
    def flags_at(at: Any) -> Any:
        return builder.icmp_signed("!=", *(vector_at(builder, row, at, 32) for row in (one, other)))

    return _places(builder, start, count, flags_at)


def _emit_prefetch(builder: Any, array: Any, index: Any) -> None:
    place = builder.bitcast(builder.gep(array.data, [index]), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [place.type, LANE, LANE, LANE])
    function = builder.module.declare_intrinsic("llvm.prefetch", [place.type], kind)
    builder.call(function, [place, LANE(0), LANE(3), LANE(1)])


def _emit_copy(builder: Any, source: Any, target: Any) -> None:
    assert source.data.type.pointee == target.data.type.pointee
    cgutils.raw_memmove(builder, target.data, source.data, source.nitems, source.itemsize)


def _bits(flags: Array) -> Any:
    return np.uint64(int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little"))


@compiled(types.uint64, (ARRAY, NUMBER, NUMBER, NUMBER), _emit_holding)
def places_holding(genome: Array, start: int, count: int, number: int) -> Any:
    """A bit for each of up to 64 places from `start` that holds the number's lowest 16 bits."""
    return _bits(genome[start : start + min(count, 64)] == int(number) & 0xFFFF)


@compiled(types.uint64, (ARRAY, ARRAY, NUMBER, NUMBER), _emit_differing)
def places_differing(one: Array, other: Array, start: int, count: int) -> Any:
    """A bit for each of up to 64 places from `start` at which two genomes differ."""
    return _bits((one != other)[start : start + min(count, 64)])


@compiled(types.none, (ARRAY, ARRAY), _emit_copy)
def copy(source: Array, target: Array) -> None:
    """Into the start of an array of the same type, which may overlap the source."""
    target[: len(source)] = source


@compiled(types.none, (ARRAY, NUMBER), _emit_prefetch)
def prefetch(array: Array, index: int) -> None:
    """Start to fetch an entry from memory."""


@compiled(types.int64, (NUMBER,), lambda builder, bits: builder.ctpop(bits))
def count_bits(bits: Any) -> int:
    return int(bits).bit_count()


@compiled(types.int64, (NUMBER,), lambda builder, bits: builder.cttz(bits, cgutils.false_bit))
def lowest_bit(bits: Any) -> int:
    """The position of the lowest bit that is set; 64 if none is."""
    return (int(bits) & -int(bits)).bit_length() - 1 if bits else 64


def _emit_claim(builder: Any, counter: Any, count: Any) -> Any:
    return builder.atomic_rmw("add", counter.data, count, "monotonic")


@compiled(types.int64, (ARRAY, NUMBER), _emit_claim)
def claim(counter: Array, count: int) -> int:
    """Add to `counter[0]`, safely from any thread, and return what it was."""
    with _counting:
        counter[0] += count
        return int(counter[0] - count)
