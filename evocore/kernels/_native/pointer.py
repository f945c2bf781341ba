"""Teaches Numba to pass a `Struct` by its address. Its arrays come out as ordinary arrays."""

import operator
from typing import Any

from llvmlite import ir
from numba import from_dtype, types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    overload,
    register_model,
    typeof_impl,
    unbox,
)

from evocore.kernels.layout import Struct

_WORD = ir.IntType(64)


class Pointer(types.Type):
    def __init__(self, struct: type[Struct], is_list: bool = False) -> None:
        self.struct, self.is_list = struct, is_list
        super().__init__(struct.__name__ + "[]" * is_list)

    def member(self, name: str) -> Any:
        if name == "raw":
            return types.int64[::1]
        if self.is_list or not (member := self.struct.members.get(name)):
            return None
        if member.struct:
            return Pointer(member.struct, member.is_list)
        number = from_dtype(member.dtype)
        return types.Array(number, len(member.sizes), "C") if member.sizes else number


@register_model(Pointer)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, pointer: Pointer) -> None:
        super().__init__(manager, pointer, _WORD.as_pointer())


@typeof_impl.register(Struct)
def _typeof(struct: Struct, _: Any) -> Pointer:
    return Pointer(type(struct))


@unbox(Pointer)
def _unbox(_: Pointer, struct: Any, c: Any) -> Any:
    address = c.pyapi.object_getattr_string(struct, "address")
    word = c.pyapi.long_as_longlong(address)
    c.pyapi.decref(address)
    return NativeValue(c.builder.inttoptr(word, _WORD.as_pointer()))


@infer_getattr
class _Members(AttributeTemplate):
    key = Pointer

    def generic_resolve(self, pointer: Pointer, name: str) -> Any:
        return pointer.member(name)


def _place(context: Any, builder: Any, struct: Any, word: int, kind: Any) -> Any:
    place = builder.gep(struct, [_WORD(word)], inbounds=True)
    return builder.bitcast(place, context.get_data_type(kind).as_pointer())


def _array(context: Any, builder: Any, kind: Any, data: Any, shape: list[Any]) -> Any:
    strides = [_WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
    for size in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], size))
    array = context.make_array(kind)(context, builder)
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None
    )
    return array._getvalue()


@lower_getattr_generic(Pointer)
def _get(context: Any, builder: Any, pointer: Pointer, struct: Any, name: str) -> Any:
    def read(word: int, kind: Any) -> Any:
        return context.unpack_value(builder, kind, _place(context, builder, struct, word, kind))

    kind = pointer.member(name)
    if name == "raw":
        return _array(context, builder, kind, struct, [_WORD(pointer.struct.length)])
    member = pointer.struct.members[name]
    if member.sizes:
        shape = [read(member.word + 1 + axis, types.int64) for axis in range(kind.ndim)]
        return _array(context, builder, kind, read(member.word, types.CPointer(kind.dtype)), shape)
    if member.struct and not member.is_list:
        return _place(context, builder, struct, member.word, types.int64)
    return read(member.word, kind)


@lower_setattr_generic(Pointer)
def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    pointer, given = signature.args
    kind, member = pointer.member(name), pointer.struct.members[name]
    if member.sizes or member.struct:
        raise TypeError(f"A kernel can change the entries of {name}, but cannot replace it.")
    place = _place(context, builder, args[0], member.word, kind)
    context.pack_value(builder, kind, context.cast(builder, args[1], given, kind), place)


@intrinsic
def _entry(_: Any, structs: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(builder.load(builder.gep(args[0], [args[1]])), args[0].type)

    return Pointer(structs.struct)(structs, types.int64), generate


@overload(operator.getitem)
def _getitem(structs: Any, index: Any) -> Any:
    def entry(structs: Any, index: Any) -> Any:
        return _entry(structs, index)

    return entry if isinstance(structs, Pointer) and structs.is_list else None
