"""Contiguous arrays as kernels see them: no reference counts and no negative indices.

A span has `len`, `shape`, `a[i]`, `a[i, j]` and `a[start:stop]`. `NUMBA_BOUNDSCHECK=1` checks them.
Narrow integers are read as int64, because Numba makes floats of sums that mix signedness.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    lower_builtin,
    make_attribute_wrapper,
    models,
    register_model,
    type_callable,
)

WORD = ir.IntType(64)


def instruction(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Make a kernel function from one that returns a signature and the code to generate."""
    made: Callable[..., Any] = intrinsic(definition)
    return made


def operation(function: Any, *kinds: Any) -> Callable[[Callable[..., Any]], None]:
    """Register the code to generate for an operator or builtin."""
    register: Callable[[Callable[..., Any]], None] = lower_builtin(function, *kinds)
    return register


def within(access: Any, region: str) -> Any:
    """Tell LLVM that a load or store can overlap only others in the same region."""
    module = access.module
    node = module.add_metadata([region, module.add_metadata(["evocore"]), WORD(0)])
    access.set_metadata("tbaa", module.add_metadata([node, node, WORD(0)]))
    return access


class Span(types.Type):
    def __init__(self, dtype: Any, ndim: int) -> None:
        self.dtype, self.ndim = dtype, ndim
        super().__init__(f"Span({dtype}, {ndim})")


class _SpanModel(models.StructModel):
    def __init__(self, manager: Any, span: Span) -> None:
        shape = types.UniTuple(types.int64, span.ndim)
        super().__init__(manager, span, [("data", types.CPointer(span.dtype)), ("shape", shape)])


register_model(Span)(_SpanModel)
make_attribute_wrapper(Span, "shape", "shape")


def pack(context: Any, builder: Any, span: Span, data: Any, shape: list[Any]) -> Any:
    made = cgutils.create_struct_proxy(span)(context, builder)
    made.data, made.shape = data, cgutils.pack_array(builder, shape)
    return made._getvalue()


def unpack(builder: Any, value: Any) -> tuple[Any, list[Any]]:
    shape = cgutils.unpack_tuple(builder, builder.extract_value(value, 1))
    return builder.extract_value(value, 0), shape


def check(context: Any, builder: Any, index: Any, size: Any) -> None:
    if context.enable_boundscheck:
        with cgutils.if_unlikely(builder, builder.icmp_unsigned(">=", index, size)):
            context.call_conv.return_user_exc(builder, IndexError, ("index is out of bounds",))


def _indices(index: Any) -> list[Any]:
    return list(index) if isinstance(index, types.BaseTuple) else [index]


def _item(span: Any, index: Any) -> Any:
    if not isinstance(span, Span):
        return None
    if isinstance(index, types.SliceType):
        return span
    if all(isinstance(each, types.Integer) for each in _indices(index)):
        left = span.ndim - len(_indices(index))
        if left:
            return Span(span.dtype, left)
        return span.dtype if span.dtype.bitwidth == 64 else types.int64
    return None


def locate(context: Any, builder: Any, value: Any, kind: Any, index: Any) -> tuple[Any, list[Any]]:
    """A pointer to what the index selects, and the dimensions that are left."""
    data, shape = unpack(builder, value)
    parts = cgutils.unpack_tuple(builder, index) if isinstance(kind, types.BaseTuple) else [index]
    offset = WORD(0)
    for part, part_kind, size in zip(parts, _indices(kind), shape, strict=False):
        position = context.cast(builder, part, part_kind, types.int64)
        check(context, builder, position, size)
        offset = builder.add(builder.mul(offset, size), position)
    for size in shape[len(parts) :]:
        offset = builder.mul(offset, size)
    return builder.gep(data, [offset], inbounds=True), shape[len(parts) :]


type_callable(operator.getitem)(lambda _: lambda span, index: _item(span, index))
type_callable(operator.setitem)(
    lambda _: lambda span, index, value: types.none if _item(span, index) else None
)
type_callable(len)(lambda _: lambda span: types.int64 if isinstance(span, Span) else None)


@operation(operator.getitem, Span, types.Any)
def _get(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    span, kind = signature.args
    if isinstance(kind, types.SliceType):
        cut = context.make_helper(builder, kind, args[1])
        data, (length, *rest) = unpack(builder, args[0])
        stop = builder.select(builder.icmp_signed("<", cut.stop, length), cut.stop, length)
        check(context, builder, cut.start, builder.add(stop, WORD(1)))
        offset = cut.start
        for size in rest:
            offset = builder.mul(offset, size)
        shape = [builder.sub(stop, cut.start), *rest]
        return pack(context, builder, span, builder.gep(data, [offset], inbounds=True), shape)
    pointer, rest = locate(context, builder, args[0], kind, args[1])
    if rest:
        return pack(context, builder, signature.return_type, pointer, rest)
    element = within(builder.load(pointer), "arrays")
    return context.cast(builder, element, span.dtype, signature.return_type)


@operation(operator.setitem, Span, types.Any, types.Any)
def _set(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    span, kind, given = signature.args
    pointer, _ = locate(context, builder, args[0], kind, args[1])
    within(builder.store(context.cast(builder, args[2], given, span.dtype), pointer), "arrays")
    return context.get_dummy_value()


@operation(len, Span)
def _length(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return unpack(builder, args[0])[1][0]
