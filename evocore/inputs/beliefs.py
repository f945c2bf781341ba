"""A user's belief pool, from a file or from Python."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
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
from evocore.inputs import formats
from evocore.inputs.checks import check_size, reading
from evocore.inputs.data import BeliefTable, Origin
from evocore.inputs.headers import Header, Selection
from evocore.inputs.sheet import Sheet, labels, numbers, text

MOST_CLUSTERS = 1000
LARGEST_NUMBER = 1e12
_NOT_TEXT = "is not UTF-8 text. Save the file as CSV in UTF-8"


def read_beliefs(
    source: Any,
    *,
    value_column: str = "value",
    alignment_column: str | Sequence[str] = "alignment",
    cluster_column: str | None = None,
    name_column: str | None = None,
    drop_incomplete: bool = False,
) -> BeliefTable:
    """The pool in a table file, a DataFrame, a mapping of columns or a B × 2 array.

    The keywords are the parameters of those names. Scores stay on their own scales.
    """
    path = user_path(source) if isinstance(source, str | PathLike) else None
    subject = f"beliefs_file {path}" if path else "beliefs_file"
    judged = (
        str(alignment_column)
        if np.isscalar(alignment_column)
        else tuple(map(str, alignment_column))
    )
    asked = Selection(str(value_column), judged, cluster_column, name_column, drop_incomplete)
    wanted, index = _Columns(subject, asked), None
    with reading(subject, pa.ArrowException):
        if path:
            sheet = formats.read_file(subject, path, wanted)
        else:
            sheet = formats.from_frame(subject, frame := _frame(source), wanted)
            index = frame.index if frame is source else None
        table = _table(path.name if path else "table", sheet, wanted, index)
    if isinstance(source, BeliefTable):
        return replace(table, name=source.name, origin=source.origin)
    return table


def write_beliefs(table: BeliefTable, file: BinaryIO) -> None:
    """Save the pool as Parquet that its `selection` reads back to the same digest."""
    pq.write_table(_as_arrow(table), file)


def _as_arrow(table: BeliefTable) -> Any:
    chosen = table.selection
    columns = {chosen.value_column: table.value}
    columns |= dict(zip(table.judges, table.scores, strict=True))
    if table.cluster_names:
        clusters = pa.DictionaryArray.from_arrays(table.cluster, table.cluster_names)
        columns[chosen.cluster_column or "cluster"] = clusters
    if chosen.name_column:
        columns[chosen.name_column] = pa.array(table.names)
    return pa.table(columns)


class _Columns:
    """Finds the columns that were asked for."""

    def __init__(self, subject: str, selection: Selection) -> None:
        self.subject, self.selection = subject, selection
        self.judges: tuple[str, ...] = ()
        self.cluster = selection.cluster_column
        self.scores: list[int] = []
        self.categories = ["cluster"]

    def _asked(self, header: Header) -> list[tuple[str, str]]:
        levels = header.levels(self.selection.alignment_column)
        judges = (("alignment_column", each) for level in levels for each in header.members(level))
        return [("value_column", self.selection.value_column), *judges]

    def locate(self, rows: formats.Rows) -> tuple[float, int, bool]:
        """Without a row that has every column, the fit is negative and names the likeliest."""
        fits = [(-1e9, 0, True)]
        for number, row in enumerate(rows):
            header = Header(row)
            if all(found := [name in header for _, name in self._asked(header)]):
                return 1 + 1 / (1 + number), number, True
            filled = min(sum(map(bool, header.cells)), 3)
            fits.append((filled / 4 - found.count(False) - 1, number, True))
        return max(fits, key=lambda each: each[0])

    def choose(self, header: Header) -> dict[str, int]:
        asked, chosen = self._asked(header), self.selection
        places = {name: header.place(self.subject, key, name) for key, name in asked}
        self.scores, self.judges = [*places.values()], tuple(sorted({it for _, it in asked[1:]}))
        levels = header.levels(chosen.alignment_column)
        for level in levels:
            if len({places[it] for it in header.members(level)}) < len(header.members(level)):
                raise InputError(f"alignment_column = {level!r} names a judge twice.")
        if len(levels) > 1:
            self.selection = chosen._replace(alignment_column=levels)
        elif isinstance(chosen.alignment_column, str):
            self.selection = chosen._replace(alignment_column=levels[0])
        if not self.cluster and "cluster" in header:
            self.cluster = None if "cluster" in Header([*places, chosen.name_column]) else "cluster"
        for key, name in (("cluster_column", self.cluster), ("name_column", chosen.name_column)):
            if name and name in places:
                raise InputError(f"{key} = {name!r} is not allowed: that column has another use.")
            if name:
                places[name] = header.place(self.subject, key, name)
        return places


def _frame(source: Any) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    if isinstance(source, BeliefTable):
        source = _as_arrow(source)
    if isinstance(source, Mapping) or getattr(getattr(source, "dtype", None), "names", None):
        return pd.DataFrame(source)
    if hasattr(source, "to_pandas"):
        return pd.DataFrame(source.to_pandas())
    if isinstance(source, np.ndarray) and source.shape[1:] == (2,):
        return pd.DataFrame(source, columns=["value", "alignment"], copy=False)
    given = f"an array of shape {source.shape}" if hasattr(source, "shape") else f"{source!r:.60}"
    raise InputError(
        f"beliefs_file must be a file, a DataFrame, or a B × 2 array of value and alignment, "
        f"not {given}."
    )


def _table(name: str, sheet: Sheet, wanted: _Columns, index: Any) -> BeliefTable:
    chosen = wanted.selection
    if not len(sheet.columns[chosen.value_column]):
        raise InputError(f"{sheet.subject} has a header but no beliefs.")
    scores = numbers(sheet, [chosen.value_column, *wanted.judges])
    sheet.refuse_summary(scores.values())
    words = {key: text(sheet.columns[key]) for key in (wanted.cluster, chosen.name_column) if key}
    for key, column in scores.items():
        reason = f"is past the limit of ±{LARGEST_NUMBER:g}"
        sheet.refuse(key, abs(column) > LARGEST_NUMBER, reason)
    empty = {key: np.isnan(column) for key, column in scores.items()}
    empty |= {key: np.asarray(pc.equal(column, "")) for key, column in words.items()}
    kept = ~np.any(list(empty.values()), axis=0)
    for key, cells in empty.items() if not chosen.drop_incomplete else ():
        fix = f"Fill it, or leave out all such rows ({np.sum(~kept):,}) with --drop-incomplete"
        sheet.refuse(key, cells, f"makes the row incomplete. {fix} (drop_incomplete)")
    if not kept.any():
        raise InputError(f"{sheet.subject} has no row in which every used cell is filled.")
    clusters: tuple[NDArray[np.int32], tuple[str, ...]] = np.zeros(kept.sum(), np.int32), ()
    if wanted.cluster:
        clusters = _clusters(sheet, wanted.cluster, words[wanted.cluster], kept)
    names, left_out = [], []
    if column_name := chosen.name_column:
        cells = labels(sheet.columns[column_name])
        sheet.refuse(column_name, pc.match_substring(cells, "\ufffd"), _NOT_TEXT)
        advice = "Give each item one row, with a column for each judge"
        sheet.refuse_repeats(column_name, pc.if_else(empty[column_name], None, cells), advice)
        names, left_out = (cells.filter(rows).to_pylist() for rows in (kept, ~kept))
    # Adding zero gives -0 and 0 the same digest.
    value, *judged = (scores[key][kept] + 0.0 for key in (chosen.value_column, *wanted.judges))
    origin = Origin(tuple(np.flatnonzero(~kept).tolist()), tuple(left_out), index)
    return BeliefTable(
        name, value, np.array(judged), *clusters, wanted.judges, tuple(names), chosen, origin
    )


def _clusters(
    sheet: Sheet, column: str, cells: Any, kept: NDArray[np.bool_]
) -> tuple[NDArray[np.int32], tuple[str, ...]]:
    """Each kept row's cluster, and the names in the order in which they first appear."""
    spellings = pc.unique(used := cells.filter(kept))
    check_size(sheet.subject, len(spellings), MOST_CLUSTERS, "clusters")
    names: dict[str, str] = {}
    positions = []
    for spelling in spellings.to_pylist():
        name = normalize("NFC", spelling)
        first = names.setdefault(normalize("NFKC", name).casefold().rstrip("."), name)
        if reason := _fault(name, first):
            sheet.refuse(column, pc.equal(cells, spelling), reason)
        positions.append(list(names.values()).index(name))
    codes = np.array(positions, np.int32)[np.asarray(pc.index_in(used, spellings))]
    return codes, tuple(names.values())


def _fault(name: str, first_spelling: str) -> str | None:
    if "\ufffd" in name:
        return _NOT_TEXT
    if any(category(letter) == "Cc" for letter in name):
        return "holds a line break or another control character"
    if name != first_spelling:
        return f"is spelt {first_spelling!r} above. Use one spelling, or clearly different names"
    return None
