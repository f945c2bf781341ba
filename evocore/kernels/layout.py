"""Named state that Python allocates and kernels receive as one pointer.

A `Struct` declares numbers, arrays and other structs. Each array names the sizes that give its
shape. Unlike a namedtuple, it costs nothing to pass and has no reference counts.
"""

from collections.abc import Mapping
from functools import lru_cache
from math import prod
from typing import Any, ClassVar, NamedTuple, Self, get_args

import numpy as np
from numpy.typing import NDArray

LINE = 64
"""Arrays start on a cache line."""


class Shape(tuple[str | int, ...]):
    pass


def shape(*sizes: str | int) -> Any:
    return Shape(sizes)


class Member(NamedTuple):
    word: int
    """Position in the header. An array takes one word for its address and one per dimension."""
    type: Any
    """A dtype, or a Struct class."""
    shape: Shape | None


class Struct:
    members: ClassVar[dict[str, Member]]
    leaves: ClassVar[dict[str, Member]]
    """Numbers and arrays at any depth, by dotted path."""
    words: ClassVar[int]

    def __init_subclass__(cls) -> None:
        cls.members, cls.leaves, cls.words = {}, {}, 0
        for name, annotation in cls.__annotations__.items():
            if isinstance(annotation, type) and issubclass(annotation, Struct):
                cls.members[name] = Member(cls.words, annotation, None)
                for path, leaf in annotation.leaves.items():
                    cls.leaves[f"{name}.{path}"] = leaf._replace(word=cls.words + leaf.word)
                cls.words += annotation.words
            else:
                sizes = vars(cls).get(name)
                member = Member(cls.words, dtype_of(annotation), sizes)
                cls.members[name] = cls.leaves[name] = member
                cls.words += 1 + len(sizes or ())


def dtype_of(annotation: Any) -> np.dtype[Any]:
    """The dtype of `int`, `float`, a NumPy scalar type or an `NDArray`."""
    while arguments := get_args(annotation):
        annotation = arguments[-1]
    return np.dtype(np.int64 if annotation in (int, bool) else annotation)


class _Plan(NamedTuple):
    header: NDArray[np.int64]
    """With each array's offset in place of its address."""
    addresses: NDArray[np.intp]
    length: int


@lru_cache(maxsize=32)
def _plan(struct: Any, named_sizes: tuple[tuple[str, int], ...]) -> _Plan:
    sizes, header, addresses = dict(named_sizes), [0] * struct.words, []
    end = 8 * struct.words
    for word, dtype, declared in struct.leaves.values():
        if declared:
            dimensions = [sizes[size] if isinstance(size, str) else size for size in declared]
            end += -end % LINE
            header[word : word + 1 + len(dimensions)] = end, *dimensions
            addresses.append(word)
            end += prod(dimensions) * dtype.itemsize
    # A job too large for 64 bits is refused by its length, before the header is used.
    return _Plan(np.array([min(x, 2**62) for x in header]), np.array(addresses, np.intp), end)


def bytes_needed(struct: type[Struct], sizes: Mapping[str, int]) -> int:
    return _plan(struct, tuple(sizes.items())).length  # type: ignore[arg-type]


class Memory:
    """One struct, zeroed. Its numbers and arrays are reached by path: `memory["pool.value"]`."""

    def __init__(self, struct: type[Struct], sizes: Mapping[str, int]) -> None:
        self._leaves = struct.leaves
        self._shared: dict[str, NDArray[Any]] = {}
        header, addresses, length = _plan(struct, tuple(sizes.items()))  # type: ignore[arg-type]
        arena = np.zeros(length + LINE, np.uint8)
        start = arena.ctypes.data
        self._arena = arena[-start % LINE :]
        self.address: int = start + -start % LINE
        self._header = self._arena[: header.nbytes].view(np.int64)
        self._header[:] = header
        self._header[addresses] += self.address

    def __getitem__(self, path: str) -> Any:
        word, dtype, sizes = self._leaves[path]
        if not sizes:
            return self._header.view(dtype)[word].item()
        if path in self._shared:
            return self._shared[path]
        address, *dimensions = self._header[word : word + 1 + len(sizes)].tolist()
        return np.ndarray(dimensions, dtype, self._arena.data, address - self.address)

    def __setitem__(self, path: str, number: float) -> None:
        word, dtype, _ = self._leaves[path]
        self._header.view(dtype)[word] = number

    def share(self, arrays: Mapping[str, Any]) -> Self:
        """Point members at arrays that live elsewhere."""
        for path, given in arrays.items():
            word, dtype, sizes = self._leaves[path]
            array = self._shared[path] = np.ascontiguousarray(given, dtype)
            assert sizes and array.ndim == len(sizes)
            self._header[word : word + 1 + array.ndim] = array.ctypes.data, *array.shape
        return self
