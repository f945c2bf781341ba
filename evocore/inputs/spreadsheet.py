"""Columns of a table in the forms that people and spreadsheets write them."""

import csv
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evocore.errors import InputError
from evocore.inputs.checks import MOST_BELIEFS, check_size

NUMERIC = ("value", "alignment")
COLUMNS = (*NUMERIC, "cluster")
SEPARATORS = ",;\t|"
HEADER_WITHIN = 100
ROWS_AT_ONCE = 65_536

_NUMBER = r"^[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?$"
_THOUSANDS_OR_DECIMALS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|mean|average):?", re.IGNORECASE)


@dataclass(frozen=True)
class Sheet:
    """The wanted columns as Arrow arrays, and how to tell the user where a cell is."""

    subject: str
    columns: dict[str, Any]
    row: Callable[[int], str]
    points_are_decimal: bool = True
    """False for files whose separator is also used where 1.234 means 1234."""

    def refuse(self, name: str, faulty: Any, reason: str) -> None:
        """Raise for the first faulty cell of a column, if there is one."""
        if (position := pc.index(faulty, True).as_py()) >= 0:
            cell = self.columns[name][position].as_py()
            problem = "the cell is empty" if cell in (None, "") else f"{cell!r:.60} {reason}"
            raise InputError(f"{self.subject}, {self.row(position)}, column {name!r}: {problem}.")


def find_columns(subject: str, header: Iterable[object]) -> dict[str, int]:
    """The position of each wanted column that the header has, whatever its case and spacing."""
    names = [str(cell).strip(" \t\xa0\ufeff\u200b\"'#").casefold() for cell in header]
    found = {name: names.index(name) for name in COLUMNS if name in names}
    for name in found:
        if names.count(name) > 1:
            raise InputError(f"{subject} has more than one column {name!r}. Keep one.")
    return found


def missing_columns(subject: str, header: Sequence[object], advice: str = "") -> InputError:
    absent = [repr(name) for name in NUMERIC if name not in find_columns(subject, header)]
    present = ", ".join(f"{str(cell)!r:.40}" for cell in header[:12]) or "nothing"
    return InputError(
        f"{subject} has no column {' or '.join(absent)}; its header has {present}. It needs "
        f"'value', 'alignment' and optionally 'cluster'.{advice}"
    )


def read_csv(subject: str, path: Path) -> Sheet:
    # Stray bytes in a title or an unused column do no harm. In a used cell they are refused.
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        separator, skipped, header = _find_header(subject, list(islice(file, HEADER_WITHIN)))
        file.seek(0)
        # Strict, because an unclosed quote would otherwise swallow the rows after it.
        lines = islice(file, skipped, None)
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        places = find_columns(subject, header)
        body = _body(subject, rows, skipped, len(header), 0 not in places.values())
        wanted = itemgetter(*places.values())
        row_numbers = array("q")
        parts: dict[str, list[Any]] = {name: [] for name in places}
        while True:
            # One flat list, since a list per row keeps the garbage collector busy.
            flat: list[str] = []
            for number, cells in islice(body, ROWS_AT_ONCE):
                row_numbers.append(number)
                flat += wanted(cells)
            if not flat:
                break
            check_size(subject, len(row_numbers), MOST_BELIEFS, "or more rows")
            for offset, part in enumerate(parts.values()):
                part.append(pa.array(flat[offset :: len(parts)], pa.string()))
    columns = {name: pa.chunked_array(part, pa.string()) for name, part in parts.items()}
    return Sheet(subject, columns, lambda at: f"row {row_numbers[at]}", separator == ",")


def _find_header(subject: str, lines: list[str]) -> tuple[str, int, list[str]]:
    """The separator, the header's line number and its cells."""
    nearest: list[str] = []
    best = (0, 1)
    for number, line in enumerate(lines, 1):
        for separator in SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            found = find_columns(subject, cells)
            if all(name in found for name in NUMERIC):
                while not cells[-1].strip():
                    cells.pop()
                return separator, number, cells
            if (len(found), min(len(cells), 2)) > best:
                best, nearest = (len(found), min(len(cells), 2)), cells
    advice = " Save it as CSV in UTF-8, separated by commas, semicolons or tabs."
    raise missing_columns(subject, nearest or [line.strip() for line in lines[:1]], advice)


def _body(
    subject: str, rows: Iterable[list[str]], start: int, width: int, labelled: bool
) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, each as wide as the header.

    With `labelled`, the first column is an unused one, where a row of totals has its label.
    """
    last, label = 0, ""
    number = start
    try:
        for number, cells in enumerate(rows, start + 1):
            if not "".join(cells).strip():
                continue
            if len(cells) != width:
                if "".join(cells[width:]).strip():
                    raise InputError(
                        f"{subject}, row {number}, column {len(cells)}: the header has only "
                        f"{width} columns. Name each, and use semicolons with decimal commas."
                    )
                cells += [""] * (width - len(cells))
            last, label = number, cells[0]
            yield number, cells
    except csv.Error as error:
        raise InputError(f"{subject}, row {number + 1}: check its quotes ({error}).") from None
    if labelled and _SUMMARY.fullmatch(label.strip()):
        raise InputError(
            f"{subject}, row {last}, column 1: {label!r} looks like a summary, not a belief. "
            "Delete the row, or move it up if it is a belief."
        )


def text(column: Any) -> Any:
    return pc.utf8_trim_whitespace(pc.fill_null(column.cast(pa.large_string()), ""))


def numbers(sheet: Sheet) -> dict[str, NDArray[np.float64]]:
    """The numeric columns, whether they hold numbers or text."""
    columns = {name: sheet.columns[name] for name in NUMERIC}
    written = {
        name: _ungrouped(pc.replace_substring(text(column), "−", "-"))
        for name, column in columns.items()
        if not (pa.types.is_floating(column.type) or pa.types.is_integer(column.type))
    }
    for name, cells in written.items():
        malformed = pc.invert(pc.match_substring_regex(cells, _NUMBER))
        sheet.refuse(name, malformed, "is not a plain, finite number such as -0.25")
    _check_decimal_marks(sheet, written)
    columns |= {name: pc.replace_substring(cells, ",", ".") for name, cells in written.items()}
    return {
        name: np.asarray(column.cast(pa.float64(), safe=False)) for name, column in columns.items()
    }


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
        counts = {mark: pc.sum(marked[mark]).as_py() for mark in marked}
        rare, usual = sorted(counts, key=counts.__getitem__)
        reason = f"has {rare!r} where other numbers have {usual!r}. Use one decimal mark"
        sheet.refuse(name, marked[rare], reason)
        unclear = pc.match_substring_regex(cells, _THOUSANDS_OR_DECIMALS)
        if pc.sum(unclear).as_py() < counts[usual]:
            shown.add(usual)
        else:
            doubtful.append((name, usual, unclear))
    for name, mark, unclear in doubtful:
        if mark not in shown:
            reason = "may have decimals or a thousands separator, and no other cell settles it"
            sheet.refuse(name, unclear, reason + ". Add a fourth decimal, or remove the separator")
