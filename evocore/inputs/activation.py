"""A user's activation matrix: reading it, and finding each belief's row in it.

A sparse matrix is never made dense.
"""

import re
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import Any, BinaryIO
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
lazy from scipy import sparse

from evocore.errors import InputError
from evocore.inputs.data import ActivationMatrix, BeliefTable
from evocore.inputs.headers import Columns, Header, Layout, Start
from evocore.inputs.reader import INDEX, MAX_ROWS, admit_file, identify, read_table, reading
from evocore.inputs.table import NUMBER, as_labels, check_size

MAX_BYTES = 2**33
MAX_QUESTIONS = 1_000_000
MAX_ENTRIES = 250_000_000
CELLS_AT_ONCE = 2**22

_DAMAGE = (zlib.error, EOFError, TokenError, KeyError, TypeError, NotImplementedError)
_TRUTHS = {"true": 1.0, "false": 0.0}
_INDEX_NAMES = (INDEX, "Unnamed: 0")
"""What pandas calls a column that holds an unnamed index."""

type Labelled = tuple[Any, Any, str | None]
"""Strengths, with the `labels` and `label_column` of an `ActivationMatrix`."""


def read_activation(source: Any, *, name_column: str | None = None) -> ActivationMatrix:
    """Read and check a test once, for use as `activation_file` in many calls.

    Parameters
    ----------
    source
        A B × Q matrix in [0, 1]: a table's file, a .npy or SciPy .npz file, an array, a DataFrame
        or a sparse matrix.
    name_column
        The column of a table that labels its rows, if it has one of this name.

    Returns
    -------
    ActivationMatrix
        A read-only, sparse copy.

    Examples
    --------
    >>> read_activation([[1, 0, 0], [0, 0.5, 1]])
    <ActivationMatrix 'matrix': 2 beliefs × 3 questions>
    """
    path, subject = identify("activation_file", source)
    with reading(subject, *_DAMAGE):
        if not path:
            given, labels, label_column = _from_python(source, name_column)
        elif path.suffix.lower() in (".npy", ".npz"):
            given, labels, label_column = _from_numpy_file(subject, path), None, None
        else:
            given, labels, label_column = _from_table(path, _MatrixLayout(subject, name_column))
        _check_shape(subject, given.shape)
        matrix = (_from_sparse if sparse.issparse(given) else _from_dense)(subject, given)
    allowed = (matrix.data >= 0) & (matrix.data <= 1)
    if not allowed.all():
        entry = int(allowed.argmin())
        row = int(np.searchsorted(matrix.indptr, entry, side="right")) - 1
        raise _refusal(subject, row, int(matrix.indices[entry]), float(matrix.data[entry]))
    return _packed(path.name if path else "matrix", matrix, labels, label_column)


def write_activation(matrix: ActivationMatrix, file: BinaryIO) -> None:
    """Save the matrix as a sparse .npz that reads back to the same digest."""
    sparse.save_npz(file, _as_sparse(matrix))


def _packed(name: str, matrix: Any, *labelling: Any) -> ActivationMatrix:
    starts = matrix.indptr.astype(np.int64, copy=False)
    questions = matrix.indices.astype(np.int32, copy=False)
    shape = int(matrix.shape[0]), int(matrix.shape[1])
    return ActivationMatrix(name, starts, questions, matrix.data, shape, *labelling)


def _as_sparse(matrix: ActivationMatrix) -> Any:
    return sparse.csr_array((matrix.strength, matrix.question, matrix.starts), matrix.shape)


# Arrays


def _from_python(source: Any, name_column: str | None) -> Labelled:
    if not isinstance(source, pd.DataFrame):
        return _array(source), None, None
    if name_column and name_column in (header := Header(list(source.columns))):
        column = source.columns[header.place("name_column", name_column, "activation_file")]
        return _array(source.drop(columns=column)), tuple(source[column]), name_column
    return _array(source), source.index, name_column if source.index.name == name_column else None


def _from_numpy_file(subject: str, path: Path) -> Any:
    admit_file(subject, path, MAX_BYTES)
    if path.suffix.lower() == ".npy":
        return np.lib.format.open_memmap(path, "r")
    with zipfile.ZipFile(path) as archive:
        if "format.npy" not in archive.namelist():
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
    check_size(subject, shape[0], MAX_ROWS, "rows")
    check_size(subject, shape[1], MAX_QUESTIONS, "columns")


def _from_sparse(subject: str, given: Any) -> Any:
    check_size(subject, given.nnz, MAX_ENTRIES, "entries")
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
        check_size(subject, entries, MAX_ENTRIES, "or more entries")
    return sparse.vstack(parts, format="csr")


def _refusal(subject: str, row: int, column: int, cell: object) -> InputError:
    return InputError(
        f"{subject}, row {row + 1}, column {column + 1} (index [{row}, {column}]): "
        f"{cell!r:.60} is not a number from 0 to 1."
    )


# Tables


class _MatrixLayout(Layout):
    """Takes every column. The header is optional, so the table is known by its numbers."""

    def __init__(self, subject: str, name_column: str | None) -> None:
        self.subject, self.name_column = subject, name_column
        self.label: str | None = None
        self.unnamed: set[str] = set()

    def fit(self, header: Header) -> float:
        return self.name_column is not None and self.name_column in header

    def locate(self, rows: list[list[str]]) -> Start:
        filled = [number for number, row in enumerate(rows) if "".join(row).strip()]
        counts = {number: len(_numbers_in(rows[number])) for number in filled}
        if not (numeric := [number for number in filled if counts[number]]):
            return Start(-np.inf, 0)
        cells = sum(bool(cell.strip()) for number in numeric for cell in rows[number][1:])
        fit, first = 3 * sum(counts.values()) - 2 * cells, numeric[0]
        above = filled[: filled.index(first)]
        for number in (*above[-1:], first):
            if self.fit(Header(rows[number])):
                return Start(fit, number)
        if _numbers_the_questions(rows[first]):
            return Start(fit, first)
        if above:
            return Start(fit, above[-1])
        if [cell.strip() for cell in rows[first]] == ["0", "1"]:
            raise InputError(
                f"{self.subject} starts with 0 and 1, which may be a header or a belief's row. "
                "Give it a header of names, such as q1 and q2."
            )
        return Start(fit, first, has_header=False)

    def choose(self, header: Header, subject: str) -> Columns:
        check_size(subject, len(header.cells) - 1, MAX_QUESTIONS, "or more questions")
        places: dict[str, int] = {}
        for place, name in enumerate(header.cells):
            places[f"{name} ({place + 1})" if name in places else name] = place
        self.unnamed = {name for name, place in places.items() if not header.cells[place]}
        if self.name_column and self.name_column in header:
            self.label = list(places)[header.place("name_column", self.name_column, subject)]
        # Labels come first, or after a margin.
        first = next((place for place, name in enumerate(header.cells) if name), 0)
        numeric = set(range(max(first, 1), len(places))) - {places.get(self.label or "")}
        return Columns(places, numeric or {0})


def _numbers_in(cells: list[str]) -> list[float]:
    words = (str(_TRUTHS.get(word := cell.strip().lower(), word)) for cell in cells)
    return [float(word.replace(",", ".")) for word in words if re.fullmatch(NUMBER, word)]


def _numbers_the_questions(row: list[str]) -> bool:
    """Tell whether a row is a header such as 1, 2, 3."""
    found = _numbers_in(row[1:])
    rising = found == sorted(set(found)) and all(number.is_integer() for number in found)
    return rising and len(found) > 1 and (found[-1] > 1 or not row[0].strip())


def _from_table(path: Path, layout: _MatrixLayout) -> Labelled:
    table = read_table("activation_file", path, layout)
    # A table need not start in a sheet's first column.
    margin = {name for name in layout.unnamed if (table.text(name) == "").all()}
    names = [name for name in table.cells.columns if name not in margin]
    if not names or table.cells.empty:
        raise InputError(f"{table.subject} has no rows of numbers.")
    check_size(table.subject, len(table.cells) * len(names), MAX_ENTRIES, "cells")
    index_names = {*_INDEX_NAMES, *layout.unnamed}
    index = next((name for name in (names[0], names[-1]) if name in index_names), None)
    label = layout.label or index
    written = [cell for cell in table.text(names[0]).head(1000) if cell]
    if label is None and len(_numbers_in(written)) < len(written) / 2:
        label = names[0]
    questions = [name for name in names if name not in (label, index)]
    reason = "is not a number from 0 to 1. Every column must be a question, or the name_column"
    strengths = table.numbers(questions, _TRUTHS, reason)
    table.refuse_summary(strengths)
    allowed = (strengths >= 0) & (strengths <= 1)
    for name in strengths.columns[~allowed.all()]:
        table.refuse(name, ~allowed[name], reason)
    labels = None if label is None else tuple(table.labels(label).tolist())
    return strengths.to_numpy(), labels, "" if label in index_names else label


# Matching rows with beliefs


def matched(table: BeliefTable, matrix: ActivationMatrix) -> ActivationMatrix:
    """Return the matrix with a row for each kept belief, in the table's order."""
    kept, dropped, (rows, columns) = len(table.value), table.origin.dropped, matrix.shape
    order = _by_label(table, matrix) if matrix.labels is not None else None
    if order is not None:
        return _take_rows(matrix, order)
    if rows in (kept, read := kept + len(dropped)):
        order = np.arange(rows) if rows == kept else np.delete(np.arange(rows), dropped)
        _check_numbering(table, matrix, order)
        return matrix if rows == kept else _take_rows(matrix, order)
    hint = " It may need transposing." if columns == read else ""
    raise InputError(
        f"activation_file has {rows} rows and {columns} columns, and must have one row "
        f"for each of the {read} beliefs in beliefs_file.{hint}"
    )


def _take_rows(matrix: ActivationMatrix, rows: NDArray[np.intp]) -> ActivationMatrix:
    return _packed(matrix.name, _as_sparse(matrix)[rows].sorted_indices())


def _check_numbering(table: BeliefTable, matrix: ActivationMatrix, order: NDArray[np.intp]) -> None:
    """Refuse a saved index of 0, 1, 2 … if it matters whether these are positions or names."""
    if table.names and matrix.label_column == "":
        named = _as_index(matrix.labels).get_indexer(_as_index(table.names))
        if (named >= 0).all() and (named != order).any():
            column = table.selection.name_column
            raise InputError(
                f"activation_file numbers its rows from 0, and the column {column!r} of "
                f"beliefs_file has those numbers in another order. Head the matrix's numbers "
                f"{column!r} to match rows by name, or save it without them to match by position."
            )


def _by_label(table: BeliefTable, matrix: ActivationMatrix) -> NDArray[np.intp] | None:
    """Return each belief's row in the matrix, or None if the two have no labels to go by."""
    theirs, origin = _as_index(matrix.labels), table.origin
    # Rows that are numbered from 0 may have no labels, but only positions.
    numbered = _is_numbering(theirs) and not matrix.label_column
    ways = []
    if table.names and not numbered:
        ways.append((_as_index(table.names), _as_index(origin.dropped_names)))
    if origin.index is not None:
        index = _as_index(origin.index)
        if index.equals(theirs) and not ways:
            return None
        if set(index) == set(theirs) or not (numbered or _is_numbering(index)):
            ways.append((index.delete(list(origin.dropped)), index[list(origin.dropped)]))
    if not ways and not numbered and matrix.label_column is not None:
        raise InputError(
            f"activation_file labels its rows, as in {theirs[0]!r:.60}. Say which "
            "column of beliefs_file has those labels, with --name-column (name_column)."
        )
    mismatches = [_mismatch(ours, left_out, theirs) for ours, left_out in ways]
    if None in mismatches:
        return np.asarray(theirs.get_indexer(ways[mismatches.index(None)][0]))
    if mismatches:
        raise InputError(
            f"The labels of activation_file and beliefs_file do not match: {mismatches[0]}. "
            "Make them the same, or remove the matrix's labels to match rows by position."
        )
    return None


def _mismatch(ours: pd.Index[str], left_out: pd.Index[str], theirs: pd.Index[str]) -> str | None:
    problems = (
        (ours[ours.duplicated()], "is repeated among the beliefs"),
        (theirs[theirs.duplicated()], "is repeated in the matrix"),
        (ours[~ours.isin(theirs)], "has no row in the matrix"),
        (theirs[~(theirs.isin(ours) | theirs.isin(left_out))], "is not among the beliefs"),
    )
    return next((f"{labels[0]!r:.60} {words}" for labels, words in problems if len(labels)), None)


def _as_index(labels: Any) -> pd.Index[str]:
    """Return labels as text in which an accented letter has one form, as it has one look."""
    composed = [normalize("NFC", str(label)) for label in labels]
    return pd.Index(as_labels(pa.array(composed, pa.large_string())))


def _is_numbering(labels: pd.Index[str]) -> bool:
    return all(label == str(number) for number, label in enumerate(labels))
