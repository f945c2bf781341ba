"""A user's belief pool, from a file or from Python."""

import csv
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO
from unicodedata import category, normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from evocore.errors import InputError
from evocore.files import user_path
from evocore.inputs import spreadsheet
from evocore.inputs.checks import MOST_BELIEFS, admit_file, check_size, reading
from evocore.inputs.data import BeliefTable
from evocore.inputs.spreadsheet import NUMERIC, Sheet

MOST_BYTES = 2**31
MOST_CLUSTERS = 1000
LARGEST_NUMBER = 1e12


def read_beliefs(source: Any) -> BeliefTable:
    """The pool in a CSV or Parquet file, a DataFrame, a mapping of columns or a B × 2 array."""
    path = user_path(source) if isinstance(source, str | PathLike) else None
    subject = f"beliefs_file {path}" if path else "beliefs_file"
    with reading(subject, csv.Error, pa.ArrowException):
        sheet = _from_file(subject, path) if path else _from_frame(subject, _frame(source))
        if not len(sheet.columns["value"]):
            raise InputError(f"{subject} has a header but no beliefs.")
        numbers = spreadsheet.numbers(sheet)
        for name, column in numbers.items():
            sheet.refuse(name, pa.array(~np.isfinite(column)), "is not a finite number")
            too_large = pa.array(abs(column) > LARGEST_NUMBER)
            sheet.refuse(name, too_large, f"is past the limit of ±{LARGEST_NUMBER:g}")
        # Adding zero gives -0 and 0 the same digest.
        value, alignment = (numbers[name] + 0.0 for name in NUMERIC)
        return BeliefTable(path.name if path else "table", value, alignment, *_clusters(sheet))


def write_beliefs(table: BeliefTable, file: BinaryIO) -> None:
    """Save the pool as Parquet that reads back to the same digest."""
    columns = {"value": table.value, "alignment": table.alignment}
    if table.cluster_names:
        columns["cluster"] = pa.DictionaryArray.from_arrays(table.cluster, table.cluster_names)
    pq.write_table(pa.table(columns), file)


def _from_file(subject: str, path: Path) -> Sheet:
    admit_file(subject, path, MOST_BYTES)
    if (suffix := path.suffix.lower()) in (".xlsx", ".xls", ".ods", ".npy", ".npz", ".gz", ".zip"):
        raise InputError(f"{subject} is neither CSV nor Parquet. Save it as CSV in UTF-8.")
    read = _from_parquet if suffix in (".parquet", ".parq", ".pq") else spreadsheet.read_csv
    return read(subject, path)


def _from_parquet(subject: str, path: Path) -> Sheet:
    with path.open("rb") as file:
        stored = pq.ParquetFile(file)
        check_size(subject, stored.metadata.num_rows, MOST_BELIEFS, "rows")
        header = stored.schema_arrow.names
        names = {name: header[place] for name, place in _places(subject, header).items()}
        table = stored.read(list(names.values()))
    return Sheet(
        subject, {name: table[own] for name, own in names.items()}, lambda at: f"row {at + 1}"
    )


def _frame(source: Any) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    if isinstance(source, Mapping) or getattr(getattr(source, "dtype", None), "names", None):
        return pd.DataFrame(source)
    if hasattr(source, "to_pandas"):
        return pd.DataFrame(source.to_pandas())
    if isinstance(source, np.ndarray) and source.shape[1:] == (2,):
        return pd.DataFrame(source, columns=NUMERIC, copy=False)
    given = f"an array of shape {source.shape}" if hasattr(source, "shape") else f"{source!r:.60}"
    raise InputError(
        f"beliefs_file must be a file, a DataFrame, or a B × 2 array of value and alignment, "
        f"not {given}."
    )


def _from_frame(subject: str, frame: pd.DataFrame) -> Sheet:
    check_size(subject, len(frame), MOST_BELIEFS, "rows")
    places = _places(subject, list(frame.columns))
    columns = {name: frame.iloc[:, place] for name, place in places.items()}
    arrays = {
        name: pa.array(column.astype("string") if column.dtype.kind in "Oc" else column)
        for name, column in columns.items()
    }
    return Sheet(subject, arrays, lambda at: f"row {at + 1} (index {frame.index[at]})")


def _places(subject: str, header: list[Any]) -> dict[str, int]:
    places = spreadsheet.find_columns(subject, header)
    if not all(name in places for name in NUMERIC):
        raise spreadsheet.missing_columns(subject, header)
    return places


def _clusters(sheet: Sheet) -> tuple[NDArray[np.int32], tuple[str, ...]]:
    """Each row's cluster, and the names in the order in which they first appear."""
    if "cluster" not in sheet.columns:
        return np.zeros(len(sheet.columns["value"]), np.int32), ()
    cells = spreadsheet.text(sheet.columns["cluster"])
    spellings = pc.unique(cells)
    check_size(sheet.subject, len(spellings), MOST_CLUSTERS, "clusters")
    names: dict[str, str] = {}
    positions = []
    for spelling in spellings.to_pylist():
        name = normalize("NFC", spelling)
        first = names.setdefault(normalize("NFKC", name).casefold().rstrip("."), name)
        if reason := _fault(name, first):
            sheet.refuse("cluster", pc.equal(cells, spelling), reason)
        positions.append(list(names.values()).index(name))
    codes = np.array(positions, np.int32)[np.asarray(pc.index_in(cells, spellings))]
    return codes, tuple(names.values())


def _fault(name: str, first_spelling: str) -> str | None:
    if not name:
        return "names no cluster"
    if "\ufffd" in name:
        return "is not UTF-8 text. Save the file as CSV in UTF-8"
    if any(category(letter) == "Cc" for letter in name):
        return "holds a line break or another control character"
    if name != first_spelling:
        return f"is spelt {first_spelling!r} above. Use one spelling, or clearly different names"
    return None
