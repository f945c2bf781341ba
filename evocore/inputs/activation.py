"""A user's activation matrix, from a file or from Python. A sparse one is never made dense."""

import zipfile
import zlib
from os import PathLike
from pathlib import Path
from tokenize import TokenError
from typing import Any, BinaryIO

import numpy as np
from scipy import sparse

from evocore.errors import InputError
from evocore.files import user_path
from evocore.inputs.checks import (
    MOST_BELIEFS,
    MOST_ENTRIES,
    MOST_QUESTIONS,
    admit_file,
    check_size,
    check_unpacked,
    reading,
)
from evocore.inputs.data import ActivationMatrix
from evocore.inputs.headers import Header
lazy from evocore.inputs.matrix_table import read_matrix

MOST_BYTES = 2**33
CELLS_AT_ONCE = 2**22

_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, TokenError),
    *(KeyError, TypeError, NotImplementedError),
)


def read_activation(source: Any, *, name_column: str | None = None) -> ActivationMatrix:
    """The B × Q matrix in a table, .npy or .npz file, an array, a DataFrame or a sparse matrix.

    name_column: The column of a table that labels its rows, if it has one of this name.
    """
    path = user_path(source) if isinstance(source, str | PathLike) else None
    subject = f"activation_file {path}" if path else "activation_file"
    with reading(subject, *_DAMAGE):
        if not path:
            given, labels, label_column = _from_python(subject, source, name_column)
        elif read := {".npy": _from_npy, ".npz": _from_npz}.get(path.suffix.lower()):
            admit_file(subject, path, MOST_BYTES)
            given, labels, label_column = read(subject, path), None, None
        else:
            given, labels, label_column = read_matrix(subject, path, name_column)
        _check_shape(subject, given.shape)
        matrix = (_from_sparse if sparse.issparse(given) else _from_dense)(subject, given)
    allowed = (matrix.data >= 0) & (matrix.data <= 1)
    if not allowed.all():
        entry = int(allowed.argmin())
        row = int(np.searchsorted(matrix.indptr, entry, side="right")) - 1
        raise _refusal(subject, row, int(matrix.indices[entry]), float(matrix.data[entry]))
    return _packed(path.name if path else "matrix", matrix, labels, label_column)


def _packed(name: str, matrix: Any, *labelling: Any) -> ActivationMatrix:
    return ActivationMatrix(
        name,
        matrix.indptr.astype(np.int64, copy=False),
        matrix.indices.astype(np.int32, copy=False),
        matrix.data,
        (int(matrix.shape[0]), int(matrix.shape[1])),
        *labelling,
    )


def write_activation(matrix: ActivationMatrix, file: BinaryIO) -> None:
    """Save the matrix as a sparse .npz that reads back to the same digest."""
    sparse.save_npz(file, _rows(matrix))


def take_rows(matrix: ActivationMatrix, rows: Any) -> ActivationMatrix:
    return _packed(matrix.name, _rows(matrix)[rows].sorted_indices())


def _rows(matrix: ActivationMatrix) -> Any:
    return sparse.csr_array((matrix.strength, matrix.question, matrix.starts), matrix.shape)


def _from_python(subject: str, source: Any, name_column: str | None) -> tuple[Any, Any, str | None]:
    """The strengths, the rows' labels, and the header of those unless they are an index."""
    if not hasattr(source, "iloc") or source.ndim != 2:
        return _array(source), None, None
    if name_column and name_column in (header := Header(list(source.columns))):
        own = source.columns[header.place(subject, "name_column", name_column)]
        return _array(source.drop(columns=own)), tuple(source[own]), name_column
    named = name_column if source.index.name == name_column else None
    return _array(source), source.index, named


def _from_npy(subject: str, path: Path) -> Any:
    return np.lib.format.open_memmap(path, "r")


def _from_npz(subject: str, path: Path) -> Any:
    if "format.npy" not in check_unpacked(subject, path, MOST_BYTES):
        raise InputError(f"{subject} is not a .npz file from scipy.sparse.save_npz.")
    return sparse.load_npz(path)


def _array(source: Any) -> Any:
    if sparse.issparse(source):
        return source
    if hasattr(source, "columns") and hasattr(source, "sparse"):
        if all(dtype.fill_value == 0 for dtype in source.dtypes):
            return source.sparse.to_coo()
        raise InputError("activation_file is a sparse DataFrame whose fill value is not 0.")
    if isinstance(source, np.ma.MaskedArray):
        return np.ma.filled(source.astype(float), np.nan)
    return np.asarray(source)


def _check_shape(subject: str, shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or 0 in shape:
        raise InputError(
            f"{subject} has shape {shape}, and must have a row for each belief and a column for "
            "each question."
        )
    check_size(subject, shape[0], MOST_BELIEFS, "rows")
    check_size(subject, shape[1], MOST_QUESTIONS, "columns")


def _from_sparse(subject: str, given: Any) -> Any:
    check_size(subject, given.nnz, MOST_ENTRIES, "entries")
    if given.dtype.kind == "c":
        raise InputError(f"{subject} holds complex numbers, and must hold numbers from 0 to 1.")
    own = given.copy()
    if hasattr(own, "check_format"):
        # SciPy's conversions trust the indices, and would write out of bounds with damaged ones.
        own.check_format(full_check=True)
    matrix = sparse.csr_array(own.astype(np.float64, copy=False))
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def _from_dense(subject: str, given: Any) -> Any:
    """Convert a few rows at a time, so that a mapped file need not fit in memory."""
    step = max(1, CELLS_AT_ONCE // given.shape[1])
    parts, entries = [], 0
    for first in range(0, len(given), step):
        rows = given[first : first + step]
        if rows.dtype.kind not in "biuf":
            for (row, column), cell in np.ndenumerate(rows.astype(object)):
                if not isinstance(cell, int | float | np.integer | np.floating | np.bool_):
                    raise _refusal(subject, first + row, column, cell)
        parts.append(sparse.csr_array(rows.astype(np.float64)))
        entries += parts[-1].nnz
        check_size(subject, entries, MOST_ENTRIES, "or more entries")
    return sparse.vstack(parts, format="csr")


def _refusal(subject: str, row: int, column: int, cell: object) -> InputError:
    return InputError(
        f"{subject}, row {row + 1}, column {column + 1} (index [{row}, {column}]): "
        f"{cell!r:.60} is not a number from 0 to 1."
    )
