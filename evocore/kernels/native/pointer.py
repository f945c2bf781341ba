"""A `Struct` as kernels see it: a pointer, with its members as attributes."""

from typing import Any

from numba import from_dtype, types
from numba.core import cgutils
from numba.core.funcdesc import ExternalFunctionDescriptor
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
)

from evocore.kernels.layout import Struct
from evocore.kernels.native.span import WORD, Span, instruction, pack, unpack, within


class Pointer(types.Type):
    def __init__(self, struct: type[Struct]) -> None:
        self.struct = struct
        super().__init__(struct.__name__)

    def member(self, name: str) -> Any:
        _, kind, shape = self.struct.members[name]
        if isinstance(kind, type):
            return Pointer(kind)
        return Span(from_dtype(kind), len(shape)) if shape else from_dtype(kind)


class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, pointer: Pointer) -> None:
        super().__init__(manager, pointer, WORD.as_pointer())


class _Members(AttributeTemplate):
    key = Pointer

    def generic_resolve(self, pointer: Pointer, name: str) -> Any:
        return pointer.member(name) if name in pointer.struct.members else None


def _word(builder: Any, pointer: Pointer, value: Any, name: str, later: int = 0) -> Any:
    return builder.gep(value, [WORD(pointer.struct.members[name].word + later)], inbounds=True)


def _get(context: Any, builder: Any, pointer: Pointer, value: Any, name: str) -> Any:
    def read(kind: Any, later: int = 0) -> Any:
        word = _word(builder, pointer, value, name, later)
        place = builder.bitcast(word, context.get_value_type(kind).as_pointer())
        return within(builder.load(place), f"{pointer}.{name}")

    member = pointer.member(name)
    if isinstance(member, Pointer):
        return _word(builder, pointer, value, name)
    if isinstance(member, Span):
        shape = [
            WORD(size) if size and isinstance(size, int) else read(types.int64, 1 + axis)
            for axis, size in enumerate(pointer.struct.members[name].shape or ())
        ]
        return pack(context, builder, member, read(types.CPointer(member.dtype)), shape)
    return read(member)


def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    pointer, given = signature.args
    value = context.cast(builder, args[1], given, pointer.member(name))
    place = builder.bitcast(_word(builder, pointer, args[0], name), value.type.as_pointer())
    within(builder.store(value, place), f"{pointer}.{name}")


register_model(Pointer)(_PointerModel)
infer_getattr(_Members)
lower_getattr_generic(Pointer)(_get)
lower_setattr_generic(Pointer)(_set)


@instruction
def at(_: Any, kind: Any, address: Any) -> Any:
    """The struct at an address: `at(Pointer(Run), address)`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[1], WORD.as_pointer())

    return kind.instance_type(kind, types.int64), generate


@instruction
def address_of(_: Any, thing: Any) -> Any:
    """The address of a struct or of a stage."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if isinstance(thing, Pointer):
            return builder.ptrtoint(args[0], WORD)
        stage = ExternalFunctionDescriptor(thing.symbol, thing.sig.return_type, thing.sig.args)
        return builder.ptrtoint(context.declare_external_function(builder.module, stage), WORD)

    return types.int64(thing), generate


@instruction
def overwrite(_: Any, struct: Any, words: Any) -> Any:
    """Copy a row of words into a struct of numbers."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        cgutils.memcpy(builder, args[0], unpack(builder, args[1])[0], WORD(struct.struct.words))

    return types.none(struct, words), generate


@instruction
def claim(_: Any, struct: Any, name: Any, count: Any) -> Any:
    """Add to a member atomically, and return what it was."""
    if not isinstance(name, types.StringLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = _word(builder, struct, args[0], name.literal_value)
        return builder.atomic_rmw("add", word, args[2], "monotonic")

    return types.int64(struct, name, types.int64), generate
