"""A user's belief pool: which columns to read, and the checks on them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, BinaryIO
from unicodedata import category, normalize

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
lazy import pyarrow.parquet as pq

from evocore.errors import InputError
from evocore.inputs.data import BeliefTable, Origin
from evocore.inputs.headers import Columns, Header, Layout, Selection
from evocore.inputs.reader import identify, read_table, reading
from evocore.inputs.table import Table, check_size

MAX_CLUSTERS = 1000
MAX_SCORE = 1e12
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
    """Read and check a belief pool once, for use as `beliefs_file` in many calls.

    Parameters
    ----------
    source
        A table's file, a DataFrame, a mapping of columns, or a B × 2 array of value and alignment.
    value_column, alignment_column, cluster_column, name_column, drop_incomplete
        The parameters of those names. `-errors` reverses the column `errors`.

    Returns
    -------
    BeliefTable
        A read-only copy, whose scores are still on their own scales.

    Examples
    --------
    >>> read_beliefs({"value": [1, -1], "errors": [0, 3]}, alignment_column="-errors")
    <BeliefTable 'table': 2 beliefs>
    """
    judges = (
        str(alignment_column)
        if np.isscalar(alignment_column)
        else tuple(map(str, alignment_column))
    )
    asked = Selection(str(value_column), judges, cluster_column, name_column, drop_incomplete)
    if isinstance(source, BeliefTable):
        again = read_beliefs(_as_arrow(source), **asked._asdict())
        return replace(again, name=source.name, origin=source.origin)
    index = source.index if isinstance(source, pd.DataFrame) else None
    if isinstance(source, np.ndarray) and source.shape[1:] == (2,):
        source = pd.DataFrame(source, columns=["value", "alignment"], copy=False)
    path, subject = identify("beliefs_file", source)
    table = read_table("beliefs_file", source, layout := _BeliefLayout(asked))
    with reading(subject, pa.ArrowException):
        return _pool(path.name if path else "table", table, layout, index)


def write_beliefs(table: BeliefTable, file: BinaryIO) -> None:
    """Save the pool as Parquet that its `selection` reads back to the same digest."""
    pq.write_table(_as_arrow(table), file)


def _as_arrow(table: BeliefTable) -> Any:
    chosen = table.selection
    scores = zip((chosen.value_column, *table.judges), (table.value, *table.scores), strict=True)
    columns = {name[1:] if name in table.reversed else name: column for name, column in scores}
    if table.cluster_names:
        clusters = pa.DictionaryArray.from_arrays(table.cluster, table.cluster_names)
        columns[chosen.cluster_column or "cluster"] = clusters
    if chosen.name_column:
        columns[chosen.name_column] = pa.array(table.names)
    return pa.table(columns)


class _BeliefLayout(Layout):
    """Takes the columns that a selection names, and remembers how its names were understood."""

    def __init__(self, selection: Selection) -> None:
        self.selection, self.cluster = selection, selection.cluster_column
        self.judges: tuple[str, ...] = ()
        self.headers: dict[str, str] = {}
        """The column of each name for scores, which is `errors` for `-errors`."""

    def _score_names(self, header: Header) -> list[str]:
        levels = header.levels(self.selection.alignment_column)
        return [self.selection.value_column, *(*header.members(level) for level in levels)]

    def fit(self, header: Header) -> float:
        missing = sum(header.unsigned(name) not in header for name in self._score_names(header))
        # Of the rows that lack a column, one with several cells is likelier than a title.
        return min(sum(map(bool, header.cells)), 3) / 4 - missing - 1 if missing else 1

    def choose(self, header: Header, subject: str) -> Columns:
        chosen, names = self.selection, self._score_names(header)
        self.judges = tuple(sorted(set(names[1:])))
        self.headers = {name: header.unsigned(name) for name in names}
        places = {}
        for name, column in self.headers.items():
            key = "value_column" if name == chosen.value_column else "alignment_column"
            places[column] = header.place(key, column, subject)
        numeric = set(places.values())
        levels = header.levels(chosen.alignment_column)
        for level in levels:
            members = header.members(level)
            if len({places[self.headers[name]] for name in members}) < len(members):
                raise InputError(f"alignment_column = {level!r} names a judge twice.")
        if len(levels) > 1:
            self.selection = chosen._replace(alignment_column=levels)
        elif isinstance(chosen.alignment_column, str):
            self.selection = chosen._replace(alignment_column=levels[0])
        if "cluster" in header and "cluster" not in Header([*places, chosen.name_column]):
            self.cluster = self.cluster or "cluster"
        for key, label in (("cluster_column", self.cluster), ("name_column", chosen.name_column)):
            if label in places:
                raise InputError(f"{key} = {label!r} is not allowed: that column has another use.")
            if label:
                places[label] = header.place(key, label, subject)
        return Columns(places, numeric, [places[self.cluster]] if self.cluster else [])


def _pool(name: str, table: Table, layout: _BeliefLayout, index: Any) -> BeliefTable:
    """Check the cells, and make the pool from the complete rows."""
    chosen, headers = layout.selection, layout.headers
    if table.cells.empty:
        raise InputError(f"{table.subject} has a header but no beliefs.")
    scores = table.numbers(dict.fromkeys(headers.values()))
    for column in scores.columns:
        table.refuse(
            column, abs(scores[column]) > MAX_SCORE, f"is past the limit of ±{MAX_SCORE:g}"
        )
    table.refuse_summary(scores)
    labelling = [column for column in (layout.cluster, chosen.name_column) if column]
    empty = scores.isna()
    for column in labelling:
        empty[column] = table.text(column) == ""
        table.refuse(column, table.text(column).str.contains("\ufffd", regex=False), _NOT_TEXT)
    kept = ~empty.to_numpy().any(axis=1)
    if not chosen.drop_incomplete:
        fix = f"Fill it, or leave out all such rows ({np.sum(~kept):,}) with --drop-incomplete"
        for column in empty.columns:
            table.refuse(
                column, empty[column], f"makes the row incomplete. {fix} (drop_incomplete)"
            )
    if not kept.any():
        raise InputError(f"{table.subject} has no row in which every used cell is filled.")
    names, left_out = _names(table, chosen.name_column, kept)
    # Adding zero gives -0 and 0 the same digest.
    value, *judged = (
        scores[headers[name]].to_numpy()[kept] + 0.0
        for name in (chosen.value_column, *layout.judges)
    )
    return BeliefTable(
        name,
        value,
        np.array(judged),
        *_clusters(table, layout.cluster, kept),
        judges=layout.judges,
        names=names,
        selection=chosen,
        origin=Origin(tuple(np.flatnonzero(~kept).tolist()), left_out, index),
        reversed=tuple(sorted(name for name, column in headers.items() if name != column)),
    )


def _names(
    table: Table, column: str | None, kept: NDArray[np.bool_]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the names of the rows that are kept, and of those that are left out."""
    if not column:
        return (), ()
    names = table.labels(column)
    if (repeated := names.duplicated() & (names != "")).any():
        first = table.row_name(int((names == names[repeated].iloc[0]).argmax()))
        advice = "Give each item one row, with a column for each judge"
        table.refuse(column, repeated, f"is also in {first}. {advice}")
    return tuple(names[kept].tolist()), tuple(names[~kept].tolist())


def _clusters(
    table: Table, column: str | None, kept: NDArray[np.bool_]
) -> tuple[NDArray[np.int32], tuple[str, ...]]:
    """Return each kept row's cluster, and the names in the order in which they first appear."""
    if not column:
        return np.zeros(kept.sum(), np.int32), ()
    cells = table.text(column)
    codes, spellings = cells[kept].factorize()
    check_size(table.subject, len(spellings), MAX_CLUSTERS, "clusters")
    names: dict[str, str] = {}
    positions = []
    for spelling in spellings:
        name = normalize("NFC", spelling)
        first = names.setdefault(normalize("NFKC", name).casefold().rstrip("."), name)
        if any(category(letter) == "Cc" for letter in name):
            table.refuse(
                column, cells == spelling, "holds a line break or another control character"
            )
        if name != first:
            advice = "Use one spelling, or clearly different names"
            table.refuse(column, cells == spelling, f"is spelt {first!r} above. {advice}")
        positions.append(list(names.values()).index(name))
    return np.array(positions, np.int32)[codes], tuple(names.values())
