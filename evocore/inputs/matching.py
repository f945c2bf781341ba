"""Which row of an activation matrix belongs to which belief."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from evocore.errors import InputError
from evocore.inputs import sheet
from evocore.inputs.activation import take_rows
from evocore.inputs.data import ActivationMatrix, BeliefTable


def matched(table: BeliefTable, matrix: ActivationMatrix) -> ActivationMatrix:
    """The matrix with a row for each kept belief, in the table's order."""
    kept, dropped, (rows, columns) = len(table.value), table.origin.dropped, matrix.shape
    order = _by_label(table, matrix) if matrix.labels is not None else None
    if order is not None:
        return take_rows(matrix, order)
    if rows in (kept, read := kept + len(dropped)):
        order = np.arange(rows) if rows == kept else np.delete(np.arange(rows), dropped)
        _check_numbering(table, matrix, order)
        return matrix if rows == kept else take_rows(matrix, order)
    hint = " It may need transposing." if columns == read else ""
    raise InputError(
        f"activation_file has {rows} rows and {columns} columns, and must have one row "
        f"for each of the {read} beliefs in beliefs_file.{hint}"
    )


def _check_numbering(table: BeliefTable, matrix: ActivationMatrix, order: NDArray[np.intp]) -> None:
    """A saved index of 0, 1, 2 … may be positions or names. It must not matter which."""
    if table.names and matrix.label_column == "":
        named = _words(matrix.labels).get_indexer(_words(table.names))
        if (named >= 0).all() and (named != order).any():
            column = table.selection.name_column
            raise InputError(
                f"activation_file numbers its rows from 0, and the column {column!r} of "
                f"beliefs_file has those numbers in another order. Head the matrix's numbers "
                f"{column!r} to match rows by name, or save it without them to match by position."
            )


def _by_label(table: BeliefTable, matrix: ActivationMatrix) -> NDArray[np.intp] | None:
    """None if the two have no labels to go by. Rows numbered from 0 may only be positions."""
    theirs, origin = _words(matrix.labels), table.origin
    numbered = _is_numbering(theirs) and not matrix.label_column
    ways = []
    if table.names and not numbered:
        ways.append((_words(table.names), _words(origin.dropped_names)))
    if origin.index is not None:
        index = _words(origin.index)
        if index.equals(theirs) and not ways:
            return None
        if set(index) == set(theirs) or not (numbered or _is_numbering(index)):
            ways.append((index.delete(list(origin.dropped)), index[list(origin.dropped)]))
    if not ways and not numbered and matrix.label_column is not None:
        raise InputError(
            f"activation_file labels its rows, as in {theirs[0]!r:.60}. Say which "
            "column of beliefs_file has those labels, with --name-column (name_column)."
        )
    faults = [_fault(ours, left_out, theirs) for ours, left_out in ways]
    if None in faults:
        return np.asarray(theirs.get_indexer(ways[faults.index(None)][0]))
    if faults:
        raise InputError(
            f"The labels of activation_file and beliefs_file do not match: {faults[0]}. "
            "Make them the same, or remove the matrix's labels to match rows by position."
        )
    return None


def _fault(ours: pd.Index[str], left_out: pd.Index[str], theirs: pd.Index[str]) -> str | None:
    problems = (
        (ours[ours.duplicated()], "is repeated among the beliefs"),
        (theirs[theirs.duplicated()], "is repeated in the matrix"),
        (ours[~ours.isin(theirs)], "has no row in the matrix"),
        (theirs[~(theirs.isin(ours) | theirs.isin(left_out))], "is not among the beliefs"),
    )
    return next((f"{labels[0]!r:.60} {words}" for labels, words in problems if len(labels)), None)


def _words(labels: Any) -> pd.Index[str]:
    cells = pa.array(list(map(str, labels)), pa.large_string())
    words: list[str] = sheet.labels(cells).to_pylist()
    return pd.Index(words)


def _is_numbering(labels: pd.Index[str]) -> bool:
    return all(label == str(number) for number, label in enumerate(labels))
