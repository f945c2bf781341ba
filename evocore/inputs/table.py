"""A table that has been read, and the checks that turn its cells into numbers or labels."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evocore.errors import InputError
from evocore.inputs.summaries import ADVICE, computed_summary

NUMBER = r"[+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?"
MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none")
"""The ways to write that a cell has no number."""

_THOUSANDS_OR_DECIMALS = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
_GROUPINGS = {",": r"\.[0-9]+", r"\.": r",[0-9]+", "[ \xa0\u2009\u202f'’]": r"(?:[.,][0-9]+)?"}
"""Each thousands separator, and the ending that shows that it is not a decimal mark."""


@dataclass(frozen=True)
class Table:
    """The chosen columns of a user's table, and how to tell the user where a cell is."""

    subject: str
    """What messages call the table."""
    cells: pd.DataFrame
    """The cells as they were written, without empty rows."""
    row_name: Callable[[int], str]
    """Says where the user finds the row at a position, as in "row 7"."""
    points_are_decimal: bool = True
    """False for files whose separator is also used where 1.234 means 1234."""
    footer: pd.DataFrame | None = None
    """The labels of the last rows, if the format is one in which people add totals."""

    def text(self, name: str) -> pd.Series[str]:
        """Return a column as trimmed text, which is empty for an empty cell."""
        return _series(as_text(self._arrow(name)))

    def labels(self, name: str) -> pd.Series[str]:
        """Return a column of names."""
        return as_labels(self._arrow(name))

    def numbers(
        self,
        names: Iterable[str],
        words: Mapping[str, float] = {},
        reason: str = "is not a plain, finite number such as -0.25",
    ) -> pd.DataFrame:
        """Return columns as floats, with NaN where a cell is empty, and refuse any other text.

        `words` gives the numbers for which words such as "true" stand.
        """
        columns = {name: self._plain_numbers(name) for name in names}
        if written := [name for name, column in columns.items() if column is None]:
            columns.update(zip(written, self._written_numbers(written, words, reason), strict=True))
        return pd.DataFrame(columns, self.cells.index)

    def refuse(self, name: str, faulty: Any, reason: str) -> None:
        """Raise for the first faulty cell of a column, if there is one."""
        if len(positions := np.flatnonzero(np.asarray(faulty))):
            cell = self.cells[name].iloc[position := int(positions[0])]
            shown = "the empty cell" if pd.isna(cell) or cell == "" else f"{cell!r:.60}"
            where = f"{self.subject}, {self.row_name(position)}, column {name!r}"
            raise InputError(f"{where}: {shown} {reason}.")

    def refuse_summary(self, numbers: pd.DataFrame, may_end_in_centre: bool = False) -> None:
        """Raise if a closing row is the sum, mean or median of the rows above."""
        if self.footer is None or numbers.empty:
            return
        if found := computed_summary(list(numbers.to_numpy().T), self.footer, may_end_in_centre):
            position, statistic = found
            raise InputError(
                f"{self.subject}, {self.row_name(position)} holds the {statistic} of the rows "
                f"above, so it looks like a summary. {ADVICE}"
            )

    def _arrow(self, name: str) -> Any:
        column = pa.array(self.cells[name])
        return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])

    def _plain_numbers(self, name: str) -> Any:
        """Convert a column that needs no closer look, as most do not. Return None for others."""
        column = self._arrow(name)
        if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
            return _floats(column)
        if self.points_are_decimal:
            with suppress(pa.ArrowInvalid):
                cells = as_text(column)
                return _floats(pc.if_else(pc.equal(cells, ""), None, cells))
        return None

    def _written_numbers(self, names: list[str], words: Mapping[str, float], reason: str) -> Any:
        """Convert columns of numbers in any of the forms that people write, to a row each.

        The columns are joined end to end, since a matrix may have thousands.
        """
        texts = (as_text(self._arrow(name)) for name in names)
        cells = (
            _series(pa.concat_arrays([*text.chunks for text in texts]))
            .str.lower()
            .str.replace("−", "-")
        )

        def by_column(values: Any) -> Any:
            return np.asarray(values).reshape(len(names), -1)

        def refuse(faulty: Any, reason: str) -> None:
            column = int(faulty.any(axis=1).argmax())
            self.refuse(names[column], faulty[column], reason)

        for word, number in {**dict.fromkeys(MISSING, np.nan), **words}.items():
            if (is_word := cells == word).any():
                cells = cells.mask(is_word, f"{number:g}")
        pattern = "|".join([NUMBER, "nan", *(f"{number:g}" for number in words.values())])
        if not cells.str.fullmatch(f"(?:{pattern})").all():
            cells = _ungrouped(cells)
            refuse(~by_column(cells.str.fullmatch(f"(?:{pattern})")), reason)
        commas, points = (by_column(cells.str.contains(mark, regex=False)) for mark in ",.")
        uses_commas = commas.sum(axis=1, keepdims=True) > points.sum(axis=1, keepdims=True)
        mixed = "does not have the decimal mark of the other numbers. Use one decimal mark"
        refuse(np.where(uses_commas, points, commas), mixed)
        # 1,234 counts only if some other cell shows that its mark is the decimal one.
        unclear = by_column(cells.str.fullmatch(_THOUSANDS_OR_DECIMALS))
        for marked, is_settled in ((commas, False), (points, self.points_are_decimal)):
            if not (is_settled or (marked & ~unclear).any()):
                doubt = "may have decimals or a thousands separator, and no other cell settles it"
                refuse(marked, f"{doubt}. Add a fourth decimal, or remove the separator")
        return by_column(_floats(pa.array(cells.str.replace(",", "."))))


def check_size(subject: str, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise InputError(f"{subject} has {size:,} {unit}, past the limit of {limit:,}.")


def as_text(column: Any) -> Any:
    """Return an Arrow array of any type as trimmed text."""
    return pc.utf8_trim_whitespace(pc.fill_null(column.cast(pa.large_string()), ""))


def as_labels(column: Any) -> pd.Series[str]:
    """Return an Arrow array as text with one kind of space, and all digits of whole numbers."""
    if pa.types.is_floating(column.type):
        with suppress(pa.ArrowInvalid):
            column = column.cast(pa.int64())
    return _series(as_text(column)).str.replace("[\xa0\u202f]", " ", regex=True)


def _series(text: Any) -> pd.Series[str]:
    return pd.Series(text, dtype="str")


def _floats(column: Any) -> Any:
    return np.asarray(pc.fill_null(column.cast(pa.float64(), safe=False), np.nan))


def _ungrouped(cells: pd.Series[str]) -> pd.Series[str]:
    """Drop the thousands separators that cannot be decimal marks, as in 1,234.5 and 1 234."""
    for separator, ending in _GROUPINGS.items():
        grouped = cells.str.fullmatch(rf"[+-]?[1-9][0-9]{{0,2}}(?:{separator}[0-9]{{3}})+{ending}")
        cells = cells.mask(grouped, cells.str.replace(separator, "", regex=True))
    return cells
