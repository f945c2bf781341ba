"""Any table as CSV, Markdown, LaTeX, HTML or plain text. Users' text stays text in all of them.

CSV keeps every column and digit. The other forms are for reading: they round, and put an estimate
in one cell with its 95% interval. Intervals are found by their columns' names:

- `X_mean`, `X_ci_low` and `X_ci_high`. An `X_reached` below 1 makes the mean a lower bound.
- `X`, `X_low` and `X_high`.
- Any column of numbers that is followed by `ci_low` and `ci_high`.
"""

import csv
import html
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import batched, islice, pairwise
from math import floor, inf, isnan, log10
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from numpy.typing import ArrayLike

from evocore.errors import InputError, check_choice
from evocore.figures.words import label
from evocore.metrics import METRICS, SHARE, metric

type TableLike = pd.DataFrame | Mapping[Any, Any]
"""A DataFrame, or columns by name."""
type Format = Literal["csv", "markdown", "latex"]

SUFFIXES: dict[str, Format] = {".csv": "csv", ".md": "markdown", ".tex": "latex"}
MISSING = "–"
ROWS_AT_ONCE = 500
"""Files are formatted in parts of this many rows, so that a long one takes little memory."""
MAX_HTML_ROWS = 200
MAX_TEXT_ROWS = 60
_INTERVAL = " (95% CI)"


# Numbers


def number(value: Any) -> str:
    """Round a number to four significant digits, but keep all of its whole part."""
    if pd.isna(value):
        return MISSING
    if isinstance(value, Integral):
        return str(value)
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:z.4g}"


def format_means(
    means: ArrayLike, lows: ArrayLike, highs: ArrayLike, reached: ArrayLike = 1.0
) -> Iterator[str]:
    """Format one metric's means and intervals, with the decimals that a typical interval needs.

    `reached` is the share of runs that got to a censored time. Below 1, the mean is a lower bound.
    """
    columns = np.broadcast_arrays(*(np.asarray(x, float) for x in (means, lows, highs, reached)))
    with np.errstate(invalid="ignore"):
        widths = columns[2] - columns[1]
    widths = widths[np.isfinite(widths) & (widths > 0)]
    decimals = _decimals(np.median(widths) / 2) if len(widths) else None

    def cell(mean: float, low: float, high: float, share: float) -> str:
        text = _estimate(mean, low, high, decimals)
        if share < 1 and not isnan(mean):
            return f"≥ {text}, {min(100 * share, 99.9):.3g}% reached"
        return text

    return map(cell, *(map(float, column) for column in columns), strict=True)


def _estimate(value: float, low: float, high: float, decimals: int | None = None) -> str:
    """Write `value ± margin` if both sides round to one margin, and else `value (low to high)`."""
    if isnan(low) and isnan(high):
        return number(value)
    if low == value == high:
        return f"{number(value)} ± 0"
    if not 0 < (margin := (high - low) / 2) < inf:
        return f"{number(value)} ({number(low)} to {number(high)})"
    # A narrow interval gets decimals of its own where the column's would round it away.
    if decimals is None or decimals < _decimals(margin) - 1:
        decimals = _decimals(margin)
    below, above = _rounded(value - low, decimals), _rounded(high - value, decimals)
    if below == above != MISSING:
        return f"{_rounded(value, decimals)} ± {above}"
    return "{} ({} to {})".format(*(_rounded(x, decimals) for x in (value, low, high)))


def _decimals(margin: float) -> int:
    """Count the decimals that give a margin two significant digits."""
    return 1 - floor(log10(margin))


def _rounded(value: float, decimals: int) -> str:
    if isnan(value):
        return MISSING
    if -6 < decimals < 7:
        return f"{value:z.{max(decimals, 0)}f}"
    return f"{round(value, decimals):z.12g}"


def _p_value(p: float) -> str:
    """Write three decimals, or four where rounding would hide that p is below 0.05."""
    if isnan(p):
        return MISSING
    if p < 0.001:
        return "< 0.001"
    return f"{floor(p * 1e4) / 1e4:.4f}" if 0.0495 <= p < 0.05 else f"{p:.3f}"


def _cell(value: Any) -> str:
    """Write any value on one line, with the thousands of a large number set apart."""
    if isinstance(value, Real) and not isinstance(value, bool):
        return f"{value:,.0f}" if 1e4 <= abs(float(value)) < 1e15 else number(value)
    return MISSING if pd.isna(value) is True else " ".join(str(value).splitlines())


# Columns for reading


class _Column(NamedTuple):
    header: str
    cells: Iterable[str]
    """Formatted one at a time as they are read, which they can be once."""
    numeric: bool


def readable(table: TableLike) -> dict[str, list[str]]:
    """Format a table's cells for reading, as on a terminal.

    Parameters
    ----------
    table
        A DataFrame, or columns by name.

    Returns
    -------
    dict
        The cells under each header. An estimate shares its cell with its interval.

    Examples
    --------
    >>> readable({"slope": [0.5], "ci_low": [0.38], "ci_high": [0.62], "p": [1e-9]})
    {'slope (95% CI)': ['0.50 ± 0.12'], 'p': ['< 0.001']}
    """
    return {column.header: list(column.cells) for column in _columns(table)}


def _columns(table: TableLike, labels: bool = False) -> list[_Column]:
    """Lay a table out for reading. With `labels`, a table of estimates has words for names."""
    frame = pd.DataFrame(table, copy=False).rename(columns=str)
    intervals = _find_intervals(frame)
    labels = labels and bool(intervals)
    means = {name: name.removesuffix("_mean") for name in intervals if name.endswith("_mean")}
    merged = {end for ends in intervals.values() for end in ends}
    merged |= {f"{stem}_{part}" for stem in means.values() for part in ("sd", "reached")}
    columns = []
    for key, values in frame.items():
        if (name := str(key)) in merged:
            continue
        header = _header_label(name, means.values()) if labels else means.get(name, name)
        ends = [frame[end] for end in intervals.get(name, ())]
        cells: Iterable[str]
        if name in means:
            cells = format_means(values, ends[0], ends[1], frame.get(f"{means[name]}_reached", 1))
        elif ends:
            # Such estimates can differ in unit from row to row, so each has its own decimals.
            numbers = (part.astype(float) for part in (values, *ends))
            cells = map(_estimate, *numbers, strict=True)
        elif name in ("p", "p_adjusted") and values.dtype.kind == "f":
            cells = map(_p_value, values.astype(float))
        elif labels and name in _CELL_LABELS:
            cells = map(_CELL_LABELS[name], map(_cell, values))
        else:
            cells = map(_cell, values)
        header = _cell(header + _INTERVAL if ends else header)
        columns.append(_Column(header, cells, _is_numeric(values)))
    return columns


def _find_intervals(table: pd.DataFrame) -> dict[str, tuple[str, str]]:
    """Map each column of estimates to the columns of its interval's ends."""
    names = [str(name) for name, values in table.items() if _is_numeric(values)]
    found = {}
    for name, following in pairwise([*names, ""]):
        prefixes = [f"{name}_", f"{name.removesuffix('_mean')}_ci_"]
        if following == "ci_low":
            prefixes.append("ci_")
        for prefix in prefixes:
            if f"{prefix}low" in names and f"{prefix}high" in names:
                found[name] = f"{prefix}low", f"{prefix}high"
    return found


def _is_numeric(values: pd.Series[Any]) -> bool:
    return values.dtype.kind in "iuf"


def _header_label(name: str, metrics: Iterable[str]) -> str:
    """Put a column's name in words. `metrics` are those whose means the table has."""
    stem, _, part = name.rpartition("_")
    if stem in metrics:
        return _metric_label(stem) if part == "mean" else f"{_metric_label(stem)}: {part}"
    return _HEADER_LABELS.get(name) or _parameter_label(name)


def _metric_label(name: str) -> str:
    return metric(name).label if name in METRICS or name.startswith(SHARE) else name


def _parameter_label(name: str) -> str:
    try:
        return label(name)
    except InputError:
        return name


def _term_label(term: str) -> str:
    """Write a regression's `a:b` as `a × b`. Names of levels, in brackets, stay as they are."""
    return re.sub(r"\[.*?\]|(:)", lambda found: " × " if found[1] else found[0], term)


_CELL_LABELS = {"metric": _metric_label, "parameter": _parameter_label, "term": _term_label}
_HEADER_LABELS = {
    "p": "p",
    "p_adjusted": "Adjusted p",
    "r": "Pearson's r",
    "effect_size": "Hedges' g",
    "first": "First-order index",
    "total": "Total index",
}


# Screens

PHONE_WIDTH = 46
"""About how many characters of a table fit across a phone."""


def as_text(table: pd.DataFrame) -> str:
    """Write a table's first rows in aligned columns of plain text."""
    text = pd.DataFrame(readable(table.head(MAX_TEXT_ROWS))).to_string(index=False)
    if len(table) > MAX_TEXT_ROWS:
        text += f"\nThe first {MAX_TEXT_ROWS} of {len(table):,} rows."
    return text


def as_html(table: TableLike) -> str:
    """Write a table's first rows as an HTML element.

    Cells of numbers have the class `number`. A table that does not fit a phone has the class
    `wide`, and each cell has its column's name in `data-column`, so that a page can stack it.
    """
    frame = pd.DataFrame(table, copy=False)
    columns = [
        column._replace(cells=list(islice(column.cells, MAX_HTML_ROWS)))
        for column in _columns(frame)
    ]
    width = sum(2 + max(map(len, [column.header, *column.cells])) for column in columns)

    def row(tag: str, cells: Iterable[str]) -> str:
        elements = (
            f'<{tag} class="{"number" if column.numeric else "text"}" '
            f'data-column="{html.escape(column.header)}">{html.escape(cell)}</{tag}>'
            for column, cell in zip(columns, cells, strict=True)
        )
        return f"<tr>{''.join(elements)}</tr>\n"

    head = row("th", (column.header for column in columns))
    rows = zip(*(column.cells for column in columns), strict=True)
    body = "".join(row("td", cells) for cells in rows)
    caption = ""
    if len(frame) > MAX_HTML_ROWS:
        caption = f"<caption>The first {MAX_HTML_ROWS} of {len(frame):,} rows.</caption>"
    fit = "wide" if width > PHONE_WIDTH else "narrow"
    return f'<table class="{fit}">{caption}<thead>{head}</thead><tbody>\n{body}</tbody></table>'


def for_notebook(lead: str, table: TableLike, note: str, points: Sequence[str] = ()) -> str:
    """Write a table as HTML, after the bold lines of `lead` and some points, and before a note."""
    lines = "".join(f"<p><b>{html.escape(line)}</b></p>" for line in lead.splitlines())
    lines += "".join(f"<p>• {html.escape(point)}</p>" for point in points)
    content = f"{lines}{as_html(table)}<p>{html.escape(note)}</p>"
    # Notebooks typeset whatever stands between dollar signs, unless told not to.
    return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'


# Files


def render(table: TableLike, format: Format = "csv") -> str:
    """Write a table as the text of a file.

    Parameters
    ----------
    table
        A DataFrame, or columns by name.
    format
        "csv" keeps every digit. "markdown" and "latex" are set for print.

    Returns
    -------
    str
        The whole file. `stream` gives it in parts.

    Examples
    --------
    >>> render({"beta": [1, 5]}).split()
    ['beta', '1', '5']
    """
    return "".join(stream(table, format))


def stream(table: TableLike, format: Format = "csv") -> Iterator[str]:
    """Give the text of `render` a few rows at a time."""
    if check_format(format) == "csv":
        return (as_csv(part, index == 0) for index, part in enumerate(parts(table)))
    write = _markdown if format == "markdown" else _latex
    return write(_columns(table, labels=True))


def check_format(format: str) -> str:
    """Return the name of a format, or raise `InputError` if there is no such format."""
    return check_choice("format", format, SUFFIXES.values())


def parts(table: TableLike, rows: int | None = None) -> Iterator[pd.DataFrame]:
    """Split a table into parts of a few rows. A table without rows has one part."""
    frame, rows = pd.DataFrame(table, copy=False), rows or ROWS_AT_ONCE
    for start in range(0, len(frame) or 1, rows):
        yield frame.iloc[start : start + rows]


def as_csv(table: pd.DataFrame, header: bool) -> str:
    """Write one part of a CSV file. The first part has the `header`."""
    names, rows = io.StringIO(), pa.BufferOutputStream()
    if header:
        csv.writer(names, lineterminator="\n").writerow(_inert(str(name)) for name in table)
    # Arrow formats numbers far faster than pandas, but would quote every name in the header.
    arrays = [
        pa.array(values if _is_numeric(values) else map(_inert, values))
        for _, values in table.items()
    ]
    options = pyarrow.csv.WriteOptions(include_header=False)
    pyarrow.csv.write_csv(pa.table(arrays, names=list(map(str, table))), rows, options)
    return names.getvalue() + str(rows.getvalue(), "utf-8")


def _inert(value: Any) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    return "" if pd.isna(value) is True else str(value)


_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
# An underscore inside a word is never emphasis, and most column names have one.
_MARKUP = re.compile(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])")


def _lines(line: Callable[[Iterable[str]], str], columns: Iterable[Iterable[str]]) -> Iterator[str]:
    """Make a `line` of each row of the columns, and give the lines in parts."""
    return map("".join, batched(map(line, zip(*columns, strict=True)), ROWS_AT_ONCE, strict=False))


def _markdown(columns: Sequence[_Column]) -> Iterator[str]:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |\n"

    def escape(text: str) -> str:
        return _MARKUP.sub(r"\\\g<0>", text)

    yield line(escape(column.header) for column in columns)
    yield line("---:" if column.numeric else ":---" for column in columns)
    cells = (column.cells if column.numeric else map(escape, column.cells) for column in columns)
    yield from _lines(line, cells)


def _latex(columns: Sequence[_Column]) -> Iterator[str]:
    """Write one `tabular` that needs no package."""

    def line(cells: Iterable[str]) -> str:
        return " & ".join(cells) + " \\\\\n"

    def header(text: str) -> str:
        name = _latex_text(text.removesuffix(_INTERVAL))
        # On one line, such a header would be twice as wide as its cells.
        return rf"\shortstack[r]{{{name}\\(95\% CI)}}" if text.endswith(_INTERVAL) else name

    sides = "".join("r" if column.numeric else "l" for column in columns)
    yield f"\\begin{{tabular}}{{{sides}}}\n\\hline\n"
    yield line(header(column.header) for column in columns) + "\\hline\n"
    cells = (
        map(_latex_numbers if column.numeric else _latex_text, column.cells) for column in columns
    )
    yield from _lines(line, cells)
    yield "\\hline\n\\end{tabular}\n"


def _latex_numbers(cell: str) -> str:
    """Set each number in a cell as mathematics."""

    def mathematics(found: re.Match[str]) -> str:
        text = re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", found[0])
        return f"${text.replace('inf', r'\infty').replace(',', '{,}')}$"

    return re.sub(r"-?(inf|\d+([.,]\d+)*(e[-+]\d+)?)", mathematics, cell.translate(_LATEX))


def _latex_text(text: str) -> str:
    """Escape text. Scripts besides Latin and Greek are left to XeTeX or LuaTeX."""
    text = re.sub("-(?=-)", "-{}", unicodedata.normalize("NFC", text).translate(_LATEX))
    return _NO_GLYPH.sub(lambda found: f"{{[U+{ord(found[0]):04X}]}}", text)


def _commands(form: str, signs: str, names: str) -> dict[str, str]:
    return {sign: form % name for sign, name in zip(signs, names.split(), strict=True)}


_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*`"}
    | {'"': r"\texttt{\char34}", "\t": " ", "−": "$-$"}
    | _commands(r"\text%s{}", "\\~^<>|", "backslash asciitilde asciicircum less greater bar")
    | _commands(r"$\%s$", "×±≈≠≤≥∞", "times pm approx neq leq geq infty")
    | _commands(
        r"$\%s$",
        "αβγδεζηθικλμνξπρςστυφχψωΓΔΘΛΞΠΣΥΦΨΩ",
        "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho "
        "varsigma sigma tau upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma "
        "Upsilon Phi Psi Omega",
    )
    | dict(zip("οΑΒΕΖΗΙΚΜΝΟΡΤΧ", "oABEZHIKMNOPTX", strict=True))
)
_NO_GLYPH = re.compile("[\0-\x1f\x7f-\x9f«»ÐÞðþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲųſ\u0180-\u03ff\u1e00-\u1fff]")
"""Controls, and the Latin and Greek letters that pdflatex cannot set without a package."""
