"""A table as CSV, Markdown or LaTeX, in which text stays text and numbers stay numbers."""

import csv
import html
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from evocore.errors import check_choice
from evocore.figures.latex import escape
from evocore.figures.printing import MISSING as MISSING
from evocore.figures.printing import Numerals, for_print
from evocore.figures.printing import number as number

TableLike = pd.DataFrame | Mapping[Any, Any]
"""A DataFrame, or columns by name."""
Format = Literal["csv", "markdown", "latex"]
SUFFIXES: dict[str, Format] = {".csv": "csv", ".md": "markdown", ".tex": "latex"}
ROWS_AT_ONCE = 500
"""Keeps memory flat. It is also the longest LaTeX tabular, as TeX holds each one in its memory."""


def render(table: TableLike, format: Format = "csv") -> str:
    """The table as text. CSV keeps every digit; Markdown and LaTeX are set for print."""
    return "".join(stream(table, format))


def stream(table: TableLike, format: Format = "csv") -> Iterator[str]:
    """`render`, a few rows at a time."""
    writers = {"csv": as_csv, "markdown": _markdown, "latex": _latex}
    write = writers[check_format(format)]
    return (write(part, not number) for number, part in enumerate(parts(table)))


def parts(table: TableLike, rows: int = ROWS_AT_ONCE) -> Iterator[pd.DataFrame]:
    """The table, a few rows at a time. One without rows has one part."""
    frame = pd.DataFrame(table, copy=False)
    for start in range(0, len(frame) or 1, rows):
        yield frame.iloc[start : start + rows]


def check_format(format: str) -> str:
    """The name of a format, if there is such a one."""
    return check_choice("format", format, SUFFIXES.values())


def level_names(levels: Sequence[object]) -> list[str]:
    """Levels for reading, with six digits unless more are needed to tell them apart."""
    for style in (".6g", ".12g"):
        names = [format(each, style if isinstance(each, float) else "") for each in levels]
        if len(set(names)) == len(set(levels)):
            break
    return names


def readable(
    table: pd.DataFrame, text: Callable[[str], str] = str, numeral: Callable[[Any], str] = number
) -> pd.DataFrame:
    """The header and every cell as one line of text."""

    def cell(value: Any) -> str:
        worded = isinstance(value, str | bool)
        return text(" ".join(str(value).splitlines())) if worded else numeral(value)

    return table.astype(object).map(cell).rename(columns=lambda name: cell(str(name)))


def numeric(table: pd.DataFrame) -> list[bool]:
    """Which columns hold numbers."""
    return [
        column.dtype.kind in "iuf" or any(isinstance(each, Numerals) for each in column.iloc[:1])
        for _, column in table.items()
    ]


def as_csv(table: pd.DataFrame, first: bool) -> str:
    """Rows of any number, with the header if they are the `first`."""
    header, rows = io.StringIO(), pa.BufferOutputStream()
    csv.writer(header).writerow(map(_inert, map(str, table)))
    # Arrow formats numbers far faster than pandas, but would quote every name in the header.
    columns = {
        str(name): pa.array(column if is_number else map(_inert, column))
        for (name, column), is_number in zip(table.items(), numeric(table), strict=True)
    }
    pyarrow.csv.write_csv(pa.table(columns), rows, pyarrow.csv.WriteOptions(include_header=False))
    return (header.getvalue().removesuffix("\r\n") + "\n") * first + str(rows.getvalue(), "utf-8")


def _inert(value: object) -> str:
    """Text that a spreadsheet will not run as a formula."""
    text = "" if value is None or value != value else str(value)
    formula = isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", text)
    return "'" + text if formula else text


def _markdown(table: pd.DataFrame, first: bool) -> str:
    def plain(text: str) -> str:
        # An underscore inside a word is never emphasis, and most column names have one.
        return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)

    table = for_print(table)
    sides = ["right" if each else "left" for each in numeric(table)]
    text = readable(table, plain).to_markdown(index=False, disable_numparse=True, colalign=sides)
    return text.split("\n", 0 if first else 2)[-1] + "\n"


def _latex(table: pd.DataFrame, first: bool) -> str:
    def mathematics(value: Any) -> str:
        text = re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", number(value))
        text = text.replace("inf", r"\infty").replace("±", r"\pm")
        text = text.replace(" (", "$ ($").replace(" to ", "$ to $")
        return f"${text}$".replace(")$", "$)").replace(f"${MISSING}$", "--")

    table = for_print(table)
    # `to_latex` takes ten times as long, and more memory than a job's estimate allows.
    cells = readable(table, escape, mathematics)
    cells = cells.rename(columns={"p": "$p$", "Adjusted p": "Adjusted $p$"})
    # A header on one line would be twice as wide as its cells.
    cells = cells.rename(
        columns=lambda name: re.sub(
            r"(.*) (\$\\pm\$ 95\\% CI)$", r"\\shortstack[r]{\1\\\\\2}", name
        )
    )
    header, *rows = (" & ".join(row) + r" \\" for row in (cells.columns, *cells.to_numpy()))
    sides = "".join("r" if each else "l" for each in numeric(table))
    body = "\n".join([r"\hline", header, r"\hline", *rows, r"\hline"])
    return "\n" * (not first) + f"\\begin{{tabular}}{{{sides}}}\n{body}\n\\end{{tabular}}\n"


def for_notebook(lead: str, table: pd.DataFrame, note: str) -> str:
    """A table as HTML, between bold lines and a note."""
    lines = "".join(f"<p><b>{html.escape(line)}</b></p>" for line in lead.splitlines())
    rows = table.to_html(index=False, float_format=number, na_rep=MISSING, max_rows=200)
    # Notebooks typeset whatever stands between dollar signs, unless told not to.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore">{lines}{rows}<p>{html.escape(note)}</p></div>'
    )
