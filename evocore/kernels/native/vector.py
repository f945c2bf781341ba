"""Vectors of a fixed number of lanes.

LLVM cuts them to whatever registers the processor has. The order of every sum is fixed here, so
results do not depend on that.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model, type_callable

from evocore.kernels.native.scalar import llvm, opaque
from evocore.kernels.native.span import WORD, check, instruction, operation, unpack, within

_LANE = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"{dtype}x{lanes}")


class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.lanes))


register_model(Vector)(_VectorModel)

I32x64: Any = Vector(types.int32, 64)
U16x64: Any = Vector(types.uint16, 64)
U32x64: Any = Vector(types.uint32, 64)
U32x16: Any = Vector(types.uint32, 16)
F32x64: Any = Vector(types.float32, 64)
F64x4: Any = Vector(types.float64, 4)
F64x8: Any = Vector(types.float64, 8)
F64x16: Any = Vector(types.float64, 16)
F64x32: Any = Vector(types.float64, 32)


def shuffle(builder: Any, value: Any, lanes: Any, more: Any = None) -> Any:
    chosen = list(lanes)
    return builder.shuffle_vector(value, more or value, ir.VectorType(_LANE, len(chosen))(chosen))


def spread(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    """A number in every lane, or a vector as it is."""
    if isinstance(kind, Vector):
        return value
    empty = context.get_value_type(vector)(ir.Undefined)
    lane = context.cast(builder, value, kind, vector.dtype)
    return shuffle(builder, builder.insert_element(empty, lane, _LANE(0)), [0] * vector.lanes)


def _arithmetic(operators: Any, whole: str, real: str) -> None:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = signature.return_type
        pairs = zip(args, signature.args, strict=True)
        both = [spread(context, builder, value, kind, vector) for value, kind in pairs]
        return getattr(builder, real if vector.dtype in types.real_domain else whole)(*both)

    def result(left: Any, right: Any) -> Any:
        return next((kind for kind in (left, right) if isinstance(kind, Vector)), None)

    for each in operators:
        type_callable(each)(lambda _: result)
        for kinds in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
            operation(each, *kinds)(generate)


_arithmetic((operator.add, operator.iadd), "add", "fadd")
_arithmetic((operator.sub, operator.isub), "sub", "fsub")
_arithmetic((operator.mul, operator.imul), "mul", "fmul")
_arithmetic((operator.truediv,), "sdiv", "fdiv")


def _place(context: Any, builder: Any, vector: Vector, span: Any, value: Any, index: Any) -> Any:
    data, (length,) = unpack(builder, value)
    covered = vector.lanes * vector.dtype.bitwidth // span.dtype.bitwidth
    check(context, builder, index, length)
    check(context, builder, builder.add(index, WORD(covered - 1)), length)
    pointer = builder.gep(data, [index], inbounds=True)
    return builder.bitcast(pointer, context.get_value_type(vector).as_pointer())


@instruction
def load(_: Any, kind: Any, span: Any, index: Any) -> Any:
    """The vector whose bytes start at `span[index]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place = _place(context, builder, kind.instance_type, span, args[1], args[2])
        return within(builder.load(place, align=1), "arrays")

    return kind.instance_type(kind, span, types.int64), generate


@instruction
def store(_: Any, span: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        place = _place(context, builder, vector, span, args[0], args[1])
        within(builder.store(args[2], place, align=1), "arrays")

    return types.none(span, types.int64, vector), generate


@instruction
def prefetch(_: Any, span: Any, index: Any) -> Any:
    """Start to fetch the cache line of `span[index]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = builder.gep(unpack(builder, args[0])[0], [args[1]])
        place = builder.bitcast(pointer, ir.IntType(8).as_pointer())
        prototype = ir.FunctionType(ir.VoidType(), [place.type, _LANE, _LANE, _LANE])
        function = builder.module.declare_intrinsic("llvm.prefetch", [place.type], prototype)
        builder.call(function, [place, _LANE(0), _LANE(3), _LANE(1)])

    return types.none(span, types.int64), generate


@instruction
def splat(_: Any, kind: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return spread(context, builder, args[1], number, kind.instance_type)

    return kind.instance_type(kind, number), generate


@instruction
def convert(_: Any, kind: Any, vector: Any) -> Any:
    """Each lane as a wider type, or as a float."""
    to = kind.instance_type

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if vector.dtype in types.real_domain:
            return builder.fpext(args[1], context.get_value_type(to))
        widen = builder.sitofp if to.dtype in types.real_domain else builder.zext
        return widen(args[1], context.get_value_type(to))

    return to(kind, vector), generate


@instruction
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, rounded once. `a` may be a number."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return llvm(builder, "fma", spread(context, builder, args[0], a, c), args[1], args[2])

    return c(a, b, c), generate


def _compare(context: Any, builder: Any, sign: str, signature: Any, args: Any) -> Any:
    vector, number = signature.args[:2]
    real = vector.dtype in types.real_domain
    compare = builder.fcmp_ordered if real else builder.icmp_signed
    return compare(sign, args[0], spread(context, builder, args[1], number, vector))


def _lanes_where(sign: str) -> Any:
    def definition(_: Any, vector: Any, number: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            flags = _compare(context, builder, sign, signature, args)
            return opaque(
                builder, builder.zext(builder.bitcast(flags, ir.IntType(vector.lanes)), WORD)
            )

        return types.uint64(vector, number), generate

    return instruction(definition)


lanes_equal = _lanes_where("==")
"""A bit for each lane that equals the number."""
lanes_above = _lanes_where(">")


@instruction
def above_or(_: Any, vector: Any, limit: Any, instead: Any) -> Any:
    """The lanes that are above the limit, and `instead` in the others."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = _compare(context, builder, ">", signature, args)
        return builder.select(flags, args[0], spread(context, builder, args[2], instead, vector))

    return vector(vector, limit, instead), generate


@instruction
def dot(_: Any, a: Any, b: Any) -> Any:
    """The products of the lanes, added up into eight."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        starts = range(0, a.lanes, 16)
        first, *rest = ([shuffle(builder, x, range(at, at + 16)) for x in args] for at in starts)
        result = builder.fmul(*first)
        for pair in rest:
            result = llvm(builder, "fma", *pair, result)
        return _halve(builder, result, 8)

    return Vector(a.dtype, 8)(a, b), generate


def _halve(builder: Any, value: Any, lanes: int) -> Any:
    while value.type.count > lanes:
        half = value.type.count // 2
        low, high = range(half), range(half, 2 * half)
        value = builder.fadd(shuffle(builder, value, low), shuffle(builder, value, high))
    return value


@instruction
def total(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(_halve(builder, args[0], 1), _LANE(0))

    return vector.dtype(vector), generate


@instruction
def unzip(_: Any, vector: Any) -> Any:
    """Four vectors: lanes 0, 4, 8 …, lanes 1, 5, 9 …, and so on."""
    parts = types.UniTuple(Vector(vector.dtype, vector.lanes // 4), 4)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        picks = [shuffle(builder, args[0], range(first, vector.lanes, 4)) for first in range(4)]
        return context.make_tuple(builder, parts, picks)

    return parts(vector), generate
