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
from evocore.inputs.checks import MOST_BELIEFS, admit_file, check_size, reading
from evocore.inputs.data import ActivationMatrix

MOST_BYTES = 2**33
MOST_QUESTIONS = 1_000_000
MOST_ENTRIES = 250_000_000
CELLS_AT_ONCE = 2**22

_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, TokenError),
    *(KeyError, TypeError, NotImplementedError),
)


def read_activation(source: Any) -> ActivationMatrix:
    """The B × Q matrix in a .npy or sparse .npz file, an array, a DataFrame or a sparse matrix."""
    path = user_path(source) if isinstance(source, str | PathLike) else None
    subject = f"activation_file {path}" if path else "activation_file"
    with reading(subject, *_DAMAGE):
        given = _from_file(subject, path) if path else _array(source)
        _check_shape(subject, given.shape)
        matrix = (_from_sparse if sparse.issparse(given) else _from_dense)(subject, given)
    allowed = (matrix.data >= 0) & (matrix.data <= 1)
    if not allowed.all():
        entry = int(allowed.argmin())
        row = int(np.searchsorted(matrix.indptr, entry, side="right")) - 1
        raise _refusal(subject, row, int(matrix.indices[entry]), float(matrix.data[entry]))
    return ActivationMatrix(
        path.name if path else "matrix",
        matrix.indptr.astype(np.int64, copy=False),
        matrix.indices.astype(np.int32, copy=False),
        matrix.data,
        (int(matrix.shape[0]), int(matrix.shape[1])),
    )


def write_activation(matrix: ActivationMatrix, file: BinaryIO) -> None:
    """Save the matrix as a sparse .npz that reads back to the same digest."""
    rows = sparse.csr_array((matrix.strength, matrix.question, matrix.starts), matrix.shape)
    sparse.save_npz(file, rows)


def _from_file(subject: str, path: Path) -> Any:
    admit_file(subject, path, MOST_BYTES)
    if not (read := {".npy": _from_npy, ".npz": _from_npz}.get(path.suffix.lower())):
        raise InputError(
            f"{subject} is not allowed: its name must end in one of .npy, .npz. "
            "Save it in such a format, or rename it."
        )
    return read(subject, path)


def _from_npy(subject: str, path: Path) -> Any:
    return np.lib.format.open_memmap(path, "r")


def _from_npz(subject: str, path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        members = {member.filename: member.file_size for member in archive.infolist()}
    check_size(subject, sum(members.values()), MOST_BYTES, "bytes when unpacked")
    if "format.npy" not in members:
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
