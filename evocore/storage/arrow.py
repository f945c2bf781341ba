"""Columns between NumPy and Arrow, by their buffers: Arrow's own conversions import pandas."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def numbers(column: NDArray[Any]) -> Any:
    """A numeric column, in which NaN becomes missing."""
    present = np.packbits(column == column, bitorder="little")
    buffers = [pa.py_buffer(present), pa.py_buffer(np.ascontiguousarray(column))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(column.dtype), len(column), buffers)


def texts(column: Sequence[str]) -> Any:
    encoded = [text.encode() for text in column]
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(column), buffers)


def categories(positions: NDArray[Any], names: Sequence[str]) -> Any:
    return pa.DictionaryArray.from_arrays(numbers(positions.astype(np.int32)), texts(names))


def to_numpy(column: Any) -> NDArray[Any]:
    """A chunked numeric column, in which missing becomes NaN."""
    return np.concatenate([_chunk(chunk) for chunk in column.chunks])


def to_positions(column: Any, names: Sequence[str]) -> NDArray[np.int32]:
    """Where each entry of a chunked column of categories stands among `names`."""
    parts = []
    for chunk in column.chunks:
        positions = np.array([names.index(name) for name in chunk.dictionary.to_pylist()], np.int32)
        parts.append(positions[_chunk(chunk.indices)])
    return np.concatenate(parts)


def _chunk(chunk: Any) -> NDArray[Any]:
    present, values = chunk.buffers()
    bare = pa.Array.from_buffers(chunk.type, len(chunk), [None, values], offset=chunk.offset)
    if not chunk.null_count:
        return np.from_dlpack(bare)
    mask = np.unpackbits(np.frombuffer(present, np.uint8), bitorder="little")[chunk.offset :]
    return np.where(mask[: len(chunk)], np.from_dlpack(bare), np.nan)
