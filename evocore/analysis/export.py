"""A table as CSV, Markdown or LaTeX, in which text stays text and numbers stay numbers."""

import re
from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from pandas.api.types import is_numeric_dtype

from evocore.errors import InputError
from evocore.storage.files import write_text

Format = Literal["csv", "markdown", "latex"]
SUFFIXES: dict[str, Format] = {".csv": "csv", ".md": "markdown", ".tex": "latex"}
MISSING = "–"

_LATEX = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {mark: f"{{{mark}}}" for mark in "[]*`"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "β": r"$\beta$",
        "ρ": r"$\rho$",
        "×": r"$\times$",
        "−": "$-$",
    }
)


def render(table: pd.DataFrame, format: Format = "csv") -> str:
    """The table as text. CSV keeps every digit; Markdown and LaTeX round for reading."""
    writers = {"csv": _csv, "markdown": _markdown, "latex": _latex}
    if format not in writers:
        raise InputError(
            f"format = {format!r} is not allowed: it must be one of {', '.join(writers)}."
        )
    return writers[format](table)


def export(table: pd.DataFrame, path: str | PathLike[str], format: Format | None = None) -> Path:
    """Write the table to a file, by default in the format that its suffix names."""
    path = Path(path)
    write_text(path, render(table, format or format_of(path)))
    return path


def format_of(path: str | PathLike[str]) -> Format:
    """The format that a file's suffix names."""
    if (suffix := Path(path).suffix.lower()) not in SUFFIXES:
        raise InputError(f"Cannot export to {path}: the name must end in {', '.join(SUFFIXES)}.")
    return SUFFIXES[suffix]


def number(value: Any) -> str:
    """A number for reading: four significant digits, but never fewer than its whole part."""
    if pd.isna(value):
        return MISSING
    if isinstance(value, bool | int):
        return str(value)
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e15 else f"{value + 0.0:.4g}"


def _csv(table: pd.DataFrame) -> str:
    columns = [
        pa.array(column if is_numeric_dtype(column) else _inert_column(column), from_pandas=True)
        for _, column in table.items()
    ]
    header = pd.DataFrame(columns=[_inert(name) for name in table.columns])
    rows = pa.BufferOutputStream()
    # Arrow formats numbers ten times as fast as pandas, but would quote every name in the header.
    options = pyarrow.csv.WriteOptions(include_header=False)
    pyarrow.csv.write_csv(pa.table(columns, names=list(header.columns)), rows, options)
    return header.to_csv(index=False, lineterminator="\n") + str(rows.getvalue(), "utf-8")


def _inert_column(column: "pd.Series[Any]") -> "pd.Series[Any]":
    return column.map({text: _inert(text) for text in column.dropna().unique()}).astype("string")


def _inert(value: object) -> str:
    """Text that a spreadsheet will not run as a formula."""
    text = str(value)
    formula = isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", text)
    return "'" + text if formula else text


def _markdown(table: pd.DataFrame) -> str:
    def escape(text: str) -> str:
        # An underscore inside a word is never emphasis, and most column names have one.
        return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)

    header, *rows = _cells(table, escape, number)
    rule = ["---:" if is_numeric_dtype(kind) else ":---" for kind in table.dtypes]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def _latex(table: pd.DataFrame) -> str:
    def mathematics(value: Any) -> str:
        text = re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", number(value))
        return "--" if text == MISSING else "$" + text.replace("inf", r"\infty") + "$"

    cells = _cells(table, lambda text: text.translate(_LATEX), mathematics)
    header, *rows = (" & ".join(row) + r" \\" for row in cells)
    sides = "".join("r" if is_numeric_dtype(kind) else "l" for kind in table.dtypes)
    body = [r"\hline", header, r"\hline", *rows, r"\hline"]
    return "\n".join([rf"\begin{{tabular}}{{{sides}}}", *body, "\\end{tabular}\n"])


def _cells(
    table: pd.DataFrame, text: Callable[[str], str], numeral: Callable[[Any], str]
) -> Iterator[list[str]]:
    """The header and each row, as single lines of text."""
    for row in (tuple(table.columns), *table.itertuples(index=False)):
        yield [
            text(" ".join(cell.splitlines())) if isinstance(cell, str) else numeral(cell)
            for cell in row
        ]
