"""Single instructions that Numba does not offer."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from evocore.kernels.native.span import WORD, instruction

_DOUBLE = ir.DoubleType()


def llvm(builder: Any, name: str, *args: Any) -> Any:
    """Call one of LLVM's intrinsics whose result has the type of its first argument."""
    kind = args[0].type
    vector = isinstance(kind, ir.VectorType)
    suffix = f"v{kind.count}{kind.element.intrinsic_name}" if vector else kind.intrinsic_name
    prototype = ir.FunctionType(kind, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, prototype, f"llvm.{name}.{suffix}")
    return builder.call(function, args)


def opaque(builder: Any, value: Any) -> Any:
    """The same integer, hidden from rewrites that would make slower code of it."""
    same = ir.InlineAsm(ir.FunctionType(value.type, [value.type]), "", "=r,0")
    return builder.call(same, [value], attrs=("readnone", "nounwind"))


def _single(signature: Any, emit: Any) -> Any:
    return signature, lambda context, builder, _, args: emit(builder, *args)


@instruction
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, rounded once."""
    signature = types.float64(types.float64, types.float64, types.float64)
    return _single(signature, lambda builder, *args: llvm(builder, "fma", *args))


@instruction
def polynomial(_: Any, x: Any, coefficients: Any) -> Any:
    """c[0] + c[1]·x + c[2]·x² + …"""

    def emit(builder: Any, x: Any, packed: Any) -> Any:
        *lower, total = cgutils.unpack_tuple(builder, packed)
        for coefficient in reversed(lower):
            total = llvm(builder, "fma", total, x, coefficient)
        return total

    return _single(types.float64(types.float64, coefficients), emit)


@instruction
def bits_of(_: Any, x: Any) -> Any:
    return _single(types.uint64(types.float64), lambda builder, x: builder.bitcast(x, WORD))


@instruction
def from_bits(_: Any, bits: Any) -> Any:
    return _single(types.float64(types.uint64), lambda builder, x: builder.bitcast(x, _DOUBLE))


@instruction
def scale_below(_: Any, bits: Any, limit: Any) -> Any:
    """⌊bits · limit / 2⁶⁴⌋: 64 random bits as a whole number below the limit."""

    def emit(builder: Any, bits: Any, limit: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(builder.zext(bits, wide), builder.zext(limit, wide))
        return builder.trunc(builder.lshr(product, wide(64)), WORD)

    return _single(types.int64(types.uint64, types.int64), emit)


@instruction
def unknown(_: Any, number: Any) -> Any:
    """A constant that the compiler must treat as any other number."""
    return _single(types.int64(types.int64), opaque)


@instruction
def count_bits(_: Any, bits: Any) -> Any:
    return _single(types.int64(types.uint64), lambda builder, bits: builder.ctpop(bits))


@instruction
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set; 64 if none is."""
    return _single(
        types.int64(types.uint64), lambda builder, bits: builder.cttz(bits, cgutils.false_bit)
    )


@instruction
def either(_: Any, condition: Any, yes: Any, no: Any) -> Any:
    """`yes if condition else no` without a branch, for conditions that cannot be predicted."""
    kind = _.unify_types(types.unliteral(yes), types.unliteral(no))

    def emit(builder: Any, *args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return _single(kind(types.boolean, kind, kind), emit)


@instruction
def rolled(_: Any) -> Any:
    """Keep LLVM from unrolling the loop around this: it would cost more than its few turns."""

    def emit(builder: Any) -> None:
        nothing = ir.InlineAsm(ir.FunctionType(ir.VoidType(), []), "", "", side_effect=True)
        builder.call(nothing, [], attrs=("convergent", "readnone", "nounwind"))

    return _single(types.none(), emit)


@instruction
def call(_: Any, function: Any, arguments: Any) -> Any:
    """Call the stage at an address with a tuple of whole numbers and structs."""

    def emit(builder: Any, function: Any, packed: Any) -> None:
        args = cgutils.unpack_tuple(builder, packed)
        prototype = ir.FunctionType(ir.VoidType(), [arg.type for arg in args])
        builder.call(builder.inttoptr(function, prototype.as_pointer()), args)

    return _single(types.none(types.int64, arguments), emit)
