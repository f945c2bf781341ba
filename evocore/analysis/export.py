"""A table as CSV, Markdown or LaTeX, in which text stays text and numbers stay numbers."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from evocore.analysis.latex import escape
from evocore.engine.output import Columns
from evocore.errors import InputError
from evocore.storage import arrow
from evocore.storage.files import announce, replacing, writing
from evocore.storage.target import check_target as check_target

if TYPE_CHECKING:
    import pandas as pd

Table: TypeAlias = "pd.DataFrame | Mapping[str, Any]"
"""A DataFrame, or columns by name, which spare a command the time to import pandas."""
Format = Literal["csv", "markdown", "latex"]
SUFFIXES: dict[str, Format] = {".csv": "csv", ".md": "markdown", ".tex": "latex"}
MISSING = "–"
ROWS_AT_ONCE = 500
"""Keeps memory flat. It is also the longest LaTeX tabular, as TeX holds each one in its memory."""


def render(table: Table, format: Format = "csv") -> str:
    """The table as text. CSV keeps every digit; Markdown and LaTeX round for reading."""
    return "".join(stream(table, format))


def stream(table: Table, format: Format = "csv") -> Iterator[str]:
    """`render`, a few rows at a time."""
    writers = {"csv": _csv, "markdown": _markdown, "latex": _latex}
    if format not in writers:
        raise InputError(
            f"format = {format!r} is not allowed: it must be one of {', '.join(writers)}."
        )
    return (writers[format](part, not number) for number, part in enumerate(parts(table)))


def parts(table: Table) -> Iterator[Columns]:
    """The table's columns, a few rows at a time. One without rows has one part."""
    columns = {str(name): np.asarray(column) for name, column in table.items()}
    for start in range(0, max([1, *map(len, columns.values())]), ROWS_AT_ONCE):
        yield {name: column[start : start + ROWS_AT_ONCE] for name, column in columns.items()}


def export(table: Table, path: str | PathLike[str], format: Format | None = None) -> Path:
    """Write the table to a file, by default in the format that its suffix names.

    A result's own file is refused. Replacing any other is announced on stderr.
    """
    texts, path = stream(table, format or format_of(path)), check_target(path)
    existed = path.exists()
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.writelines(text.encode() for text in texts)
    if existed:
        announce(f"Replaced {path}.")
    return path


def format_of(path: str | PathLike[str]) -> Format:
    """The format that a file's suffix names."""
    if (suffix := Path(path).suffix.lower()) not in SUFFIXES:
        raise InputError(f"Cannot export to {path}: the name must end in {', '.join(SUFFIXES)}.")
    return SUFFIXES[suffix]


def number(value: Any) -> str:
    """A number for reading: four significant digits, but never fewer than its whole part."""
    if value is None or value != value:
        return MISSING
    if isinstance(value, bool | int):
        return str(value)
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e15 else f"{value + 0.0:.4g}"


def _numeric(column: NDArray[Any]) -> bool:
    return column.dtype.kind in "iuf"


def _csv(table: Columns, first: bool) -> str:
    header, rows = io.StringIO(), pa.BufferOutputStream()
    csv.writer(header).writerow(map(_inert, table))
    # Arrow formats numbers far faster than Python, but would quote every name in the header.
    columns = pa.Table.from_arrays([_arrow(column) for column in table.values()], list(table))
    pyarrow.csv.write_csv(columns, rows, pyarrow.csv.WriteOptions(include_header=False))
    return (header.getvalue().removesuffix("\r\n") + "\n") * first + str(rows.getvalue(), "utf-8")


def _arrow(column: NDArray[Any]) -> Any:
    if _numeric(column):
        return arrow.numbers(column)
    cells = column.tolist()
    texts = {cell: _inert(cell) for cell in set(cells)}
    return arrow.texts([texts[cell] for cell in cells])


def _inert(value: object) -> str:
    """Text that a spreadsheet will not run as a formula."""
    text = "" if value is None or value != value else str(value)
    formula = isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", text)
    return "'" + text if formula else text


def _markdown(table: Columns, first: bool) -> str:
    def plain(text: str) -> str:
        # An underscore inside a word is never emphasis, and most column names have one.
        return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)

    header, *rows = _cells(table, plain, number)
    rule = ["---:" if _numeric(column) else ":---" for column in table.values()]
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, rule] * first + rows)


def _latex(table: Columns, first: bool) -> str:
    def mathematics(value: Any) -> str:
        text = re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", number(value))
        return "--" if text == MISSING else "$" + text.replace("inf", r"\infty") + "$"

    cells = _cells(table, escape, mathematics)
    header, *rows = (" & ".join(row) + r" \\" for row in cells)
    sides = "".join("r" if _numeric(column) else "l" for column in table.values())
    body = [r"\hline", header, r"\hline", *rows, r"\hline"]
    return "\n" * (not first) + "\n".join(
        [rf"\begin{{tabular}}{{{sides}}}", *body, "\\end{tabular}\n"]
    )


def _cells(
    table: Columns, text: Callable[[str], str], numeral: Callable[[Any], str]
) -> Iterator[list[str]]:
    """The header and each row, as single lines of text."""
    for row in (tuple(table), *zip(*(column.tolist() for column in table.values()), strict=True)):
        yield [
            text(" ".join(str(cell).splitlines()))
            if isinstance(cell, str | bool)
            else numeral(cell)
            for cell in row
        ]
