"""Named numbers and arrays that Python allocates, and that a kernel receives as one pointer."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from math import prod
from typing import Any, ClassVar, get_args, get_origin

import numpy as np
from numpy.typing import NDArray

_LINE = 64
_OVERREACH = 64
"""Bytes after the last array, which the vector comparisons may read and then ignore."""


class _Shape(tuple[str | int, ...]):
    pass


def shape(*sizes: str | int) -> Any:
    """Declares an array by its sizes or their names. With sizes of 0, Python assigns it later."""
    return _Shape(sizes)


def dtype_of(annotation: Any) -> np.dtype[Any]:
    """Of a Python or NumPy number, or of an `NDArray`."""
    while arguments := get_args(annotation):
        annotation = arguments[-1]
    return np.dtype(np.int64 if annotation is int else annotation)


class Member:
    """A number takes one word of its struct, and an array one for its address and one an axis."""

    def __init__(self, word: int, annotation: Any, sizes: tuple[str | int, ...]) -> None:
        self.word, self.sizes, self.is_list = word, sizes, get_origin(annotation) is list
        kind = get_args(annotation)[0] if self.is_list else annotation
        self.struct: Any = kind if isinstance(kind, type) and issubclass(kind, Struct) else None
        self.dtype = dtype_of(int if self.struct else kind)
        self.length = self.struct.length if self.struct and not self.is_list else 1 + len(sizes)

    def __get__(self, owner: Struct, _: object) -> Any:
        words = owner.raw[self.word : self.word + self.length]
        if not (self.sizes or self.struct):
            return words.view(self.dtype)[0]
        if self not in owner._parts:
            if self.struct:
                part = owner._parts[self] = object.__new__(self.struct)
                part._open(owner._arena, words, owner.address + 8 * self.word)
            else:
                offset = words[0] - owner._arena.ctypes.data
                owner._parts[self] = np.ndarray(words[1:], self.dtype, owner._arena.data, offset)
        return owner._parts[self]

    def __set__(self, owner: Struct, value: Any) -> None:
        words = owner.raw[self.word : self.word + self.length]
        if self.is_list:
            addresses = np.array([each.address for each in value])
            owner._parts[self], owner._parts[self, "addresses"] = value, addresses
            words[0] = addresses.ctypes.data
        elif self.sizes:
            array = owner._parts[self] = np.ascontiguousarray(value, self.dtype)
            words[:] = array.ctypes.data, *array.shape
        else:
            words.view(self.dtype)[0] = value


class Struct:
    """Its annotations declare numbers, arrays, structs and lists of structs. All start as zero."""

    members: ClassVar[dict[str, Member]]
    length: ClassVar[int]
    raw: NDArray[np.int64]
    """The struct's own bytes. Copying them copies all its numbers."""
    address: int

    def __init_subclass__(cls) -> None:
        cls.members, cls.length = {}, 0
        for name, annotation in cls.__annotations__.items():
            member = cls.members[name] = Member(cls.length, annotation, vars(cls).get(name, ()))
            setattr(cls, name, member)
            cls.length += member.length

    def __init__(self, sizes: Mapping[str, int]) -> None:
        header, arrays, length = _plan(type(self), tuple(sizes.items()))  # type: ignore[arg-type]
        arena = np.zeros(length + _LINE + _OVERREACH, np.uint8)
        start = arena.ctypes.data
        words = arena[-start % _LINE :][: header.nbytes].view(np.int64)
        self._open(arena, words, start + -start % _LINE)
        words[:] = header + arrays * self.address

    def _open(self, arena: NDArray[np.uint8], words: NDArray[np.int64], address: int) -> None:
        self._arena, self.raw, self.address = arena, words, address
        self._parts: dict[Any, Any] = {}

    def swap_views(self, other: Struct) -> None:
        """Python keeps its views of arrays, so they have to follow when two `raw`s are swapped."""
        self._arena, other._arena = other._arena, self._arena
        self._parts, other._parts = other._parts, self._parts

    @classmethod
    def leaves(cls, origin: int = 0) -> Iterator[tuple[str, int, Member]]:
        """The dotted path, position and declaration of each number and array, at any depth."""
        for name, member in cls.members.items():
            if not member.struct:
                yield name, origin + member.word, member
            elif not member.is_list:
                for path, word, leaf in member.struct.leaves(origin + member.word):
                    yield f"{name}.{path}", word, leaf

    @classmethod
    def bytes_needed(cls, sizes: Mapping[str, int]) -> int:
        return _plan(cls, tuple(sizes.items()))[2]  # type: ignore[arg-type]


@lru_cache(maxsize=32)
def _plan(struct: Any, named: tuple[tuple[str, int], ...]) -> tuple[Any, Any, int]:
    """The struct's words with offsets for addresses, which words those are, and its bytes."""
    sizes, header, arrays = dict(named), [0] * struct.length, np.zeros(struct.length, np.int64)
    end = 8 * struct.length
    for _, word, member in struct.leaves():
        if member.sizes:
            axes = [sizes[size] if isinstance(size, str) else size for size in member.sizes]
            end += -end % _LINE
            header[word : word + member.length], arrays[word] = (end, *axes), 1
            end += prod(axes) * member.dtype.itemsize
    # A job too large for 64 bits is refused by its bytes, before the words are used.
    return np.array([min(word, 2**62) for word in header]), arrays, end
