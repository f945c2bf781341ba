"""The used columns of a table, and its cells as numbers or text in the forms that people write."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evocore.errors import InputError
from evocore.inputs.summaries import computed_summary

DELETE_SUMMARY = "Delete the row and any below it, or move it up if it is an ordinary row."
NUMBER = r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?"
_THOUSANDS_OR_DECIMALS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_NO_NUMBER = ("", "na", "n/a", "#n/a", "nan", "null", "none")
SCORE = rf"(?:[+−-]?[.,]?\d[\d.,]*(?:[eE][+−-]?\d+)?|(?i:{'|'.join(_NO_NUMBER)}))"
"""Roughly what a cell of scores may hold, gaps included."""


@dataclass(frozen=True)
class Sheet:
    """The wanted columns as Arrow arrays, and how to tell the user where a cell is."""

    subject: str
    columns: dict[str, Any]
    row: Callable[[int], str]
    points_are_decimal: bool = True
    """False for files whose separator is also used where 1.234 means 1234."""
    footer: Any = None
    """The labels of the last rows, if the format is one in which people add totals."""

    def refuse_summary(self, columns: Iterable[Any], may_end_in_centre: bool = False) -> None:
        """Raise if a closing row is the sum, mean or median of these columns."""
        if self.footer is None or not (columns := list(columns)):
            return
        if found := computed_summary(columns, self.footer, may_end_in_centre):
            raise InputError(
                f"{self.subject}, {self.row(found[0])} holds the {found[1]} of the rows above, so "
                f"it looks like a summary. {DELETE_SUMMARY}"
            )

    def refuse(self, name: str, faulty: Any, reason: str) -> None:
        """Raise for the first faulty cell of a column, if there is one."""
        if len(places := np.flatnonzero(np.asarray(faulty))):
            cell = self.columns[name][position := int(places[0])].as_py()
            shown = "the empty cell" if cell in (None, "") else f"{cell!r:.60}"
            where = f"{self.subject}, {self.row(position)}, column {name!r}"
            raise InputError(f"{where}: {shown} {reason}.")

    def refuse_repeats(self, name: str, names: Any, advice: str) -> None:
        """Raise for the first label that an earlier row has too. Nulls are not labels."""
        if pc.count_distinct(names).as_py() < len(names) - names.null_count:
            repeated = names.to_pandas().duplicated().to_numpy() & np.asarray(names.is_valid())
            first = pc.index(names, names[int(repeated.argmax())]).as_py()
            self.refuse(name, repeated, f"is also in {self.row(first)}. {advice}")


def text(column: Any) -> Any:
    return pc.utf8_trim_whitespace(pc.fill_null(column.cast(pa.large_string()), ""))


def labels(column: Any) -> Any:
    """Text in which spaces that look alike are alike, and whole numbers have all their digits."""
    if pa.types.is_floating(column.type):
        with suppress(pa.ArrowInvalid):
            column = column.cast(pa.int64())
    return pc.replace_substring_regex(text(column), r"[\x{a0}\x{202f}]", " ")


def numbers(sheet: Sheet, names: Iterable[str]) -> dict[str, NDArray[np.float64]]:
    """These columns, whether they hold numbers or text, with NaN where a cell has none."""
    columns, written = {name: sheet.columns[name] for name in names}, {}
    for name, column in columns.items():
        if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
            continue
        cells = text(column)
        if sheet.points_are_decimal:
            # Most columns are plain, and need none of the searches below.
            with suppress(pa.ArrowInvalid):
                columns[name] = pc.if_else(pc.equal(cells, ""), None, cells).cast(pa.float64())
                continue
        absent = pc.is_in(pc.utf8_lower(cells), pa.array(_NO_NUMBER))
        cells = pc.if_else(absent, "nan", pc.replace_substring(cells, "−", "-"))
        if not pc.all(sound := _well_formed(cells)).as_py():
            sound = _well_formed(cells := _ungrouped(cells))
        sheet.refuse(name, pc.invert(sound), "is not a plain, finite number such as -0.25")
        written[name] = cells
    _check_decimal_marks(sheet, written)
    columns |= {name: pc.replace_substring(cells, ",", ".") for name, cells in written.items()}
    return {
        name: np.asarray(pc.fill_null(column.cast(pa.float64(), safe=False), np.nan))
        for name, column in columns.items()
    }


def _well_formed(cells: Any) -> Any:
    return pc.match_substring_regex(cells, f"^(?:{NUMBER}|nan)$")


def _ungrouped(cells: Any) -> Any:
    """Drop the thousands separators that cannot be decimal marks, as in 1,234.5 and 1 234."""
    for separator, decimals in ((",", r"\.\d+"), (r"\.", r",\d+"), (r"[\pZ'’]", r"([.,]\d+)?")):
        pattern = rf"^[+-]?[1-9]\d{{0,2}}({separator}\d{{3}})+{decimals}$"
        if pc.any(grouped := pc.match_substring_regex(cells, pattern)).as_py():
            cells = pc.if_else(grouped, pc.replace_substring_regex(cells, separator, ""), cells)
    return cells


def _check_decimal_marks(sheet: Sheet, written: dict[str, Any]) -> None:
    """A column has one decimal mark, and 1,234 counts only if some cell shows which that is."""
    shown = {"."} if sheet.points_are_decimal else set()
    doubtful = []
    for name, cells in written.items():
        marked = {mark: pc.match_substring(cells, mark) for mark in ",."}
        counts = {mark: pc.sum(marked[mark], min_count=0).as_py() for mark in marked}
        rare, usual = sorted(counts, key=counts.__getitem__)
        reason = f"has {rare!r} where other numbers have {usual!r}. Use one decimal mark"
        sheet.refuse(name, marked[rare], reason)
        unclear = pc.match_substring_regex(cells, _THOUSANDS_OR_DECIMALS)
        if pc.sum(unclear, min_count=0).as_py() < counts[usual]:
            shown.add(usual)
        else:
            doubtful.append((name, usual, unclear))
    for name, mark, unclear in doubtful:
        if mark not in shown:
            reason = "may have decimals or a thousands separator, and no other cell settles it"
            sheet.refuse(name, unclear, reason + ". Add a fourth decimal, or remove the separator")
