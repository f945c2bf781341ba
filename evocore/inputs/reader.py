"""The one reader of users' tables, from a file in any format or from Python.

`read_table` returns the columns that a `Layout` chooses. In text files and workbooks it first has
to find the table, since people put titles above it, and empty rows and totals in it.
"""

import csv
import json
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial, reduce
from itertools import islice, zip_longest
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError
lazy import pyarrow.parquet as pq

from evocore.errors import InputError
from evocore.files import INPUTS, user_path
from evocore.inputs.headers import Columns, Header, Layout, Start
from evocore.inputs.summaries import ADVICE, FOOTER_ROWS, labelled_summary
from evocore.inputs.table import MISSING, Table, as_text, check_size
lazy from evocore.inputs.workbooks import fill_merged, visible_sheets

MAX_ROWS = 20_000_000
MAX_BYTES = 2**31
MAX_JSON_BYTES = 2**28
"""A JSON document must be parsed whole before its rows can be counted."""
HEADER_WITHIN = 100
CELLS_AT_ONCE = 2**20
INDEX = "__index_level_0__"
"""What pandas calls an unnamed index in Parquet. The keys of JSON rows get this name too."""
SEPARATORS = ",\t;|"

_FAULTS = (OSError, ValueError, OverflowError, zipfile.BadZipFile)
_RAGGED = "Name each column, and use semicolons with decimal commas."
_QUOTES = 'Put a cell that starts with " inside quotes, and double the quotes in it.'

type Chunk = list[Any]
"""Some consecutive rows, as an Arrow array for each column."""


def read_table(key: str, source: Any, layout: Layout) -> Table:
    """Read the table that the parameter `key` gives: a path, or what pandas takes for a table."""
    path, subject = identify(key, source)
    with reading(subject, pa.ArrowException, CalamineError, RecursionError):
        if not path:
            return _from_python(subject, source, layout)
        admit_file(subject, path, MAX_BYTES)
        match path.suffix.lower():
            case ".parquet" | ".parq" | ".pq":
                return _from_parquet(subject, path, layout)
            case ".json":
                return _from_json(subject, path, layout)
            case ".jsonl" | ".ndjson":
                return _from_json_lines(subject, path, layout)
            case ".xlsx" | ".xlsm" | ".xls" | ".ods":
                return _from_workbook(subject, path, layout)
            case ".npy" | ".npz" | ".gz" | ".zip":
                formats = "CSV, TSV, Parquet, Excel or JSON"
                raise InputError(f"{subject} is not a table. Save it as {formats}, unpacked.")
        return _from_text(subject, path, layout)


def identify(key: str, source: Any) -> tuple[Path | None, str]:
    """Return a source's path, if it is a file, and what messages call it."""
    if isinstance(source, str | PathLike):
        return user_path(source), f"{key} {user_path(source)}"
    return None, key


def admit_file(subject: str, path: Path, max_bytes: int) -> None:
    """Check the size of a file that is about to be read, and protect it from exports."""
    if path.exists() and not path.is_file():
        raise InputError(f"{subject} is not a file.")
    check_size(subject, path.stat().st_size, max_bytes, "bytes")
    if path.suffix.lower() in (".npz", ".xlsx", ".xlsm", ".xls", ".ods") and zipfile.is_zipfile(
        path
    ):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        check_size(subject, size, max_bytes, "bytes when unpacked")
    INPUTS.add(path.resolve())


@contextmanager
def reading(subject: str, *faults: type[Exception]) -> Iterator[None]:
    """Report a missing file, or a library's complaint about damaged data, as bad input."""
    expected: tuple[type[Exception], ...] = (*_FAULTS, *faults)
    try:
        yield
    except InputError:
        raise
    except expected as error:
        reason = str(getattr(error, "strerror", None) or error).strip().rstrip(".")
        raise InputError(f"Cannot read {subject}: {reason}.") from None


# Formats that name their columns


def _from_python(subject: str, source: Any, layout: Layout) -> Table:
    if isinstance(source, pd.DataFrame):
        return _from_frame(subject, source, layout, "row {number} (index {label})")
    is_records = isinstance(source, list) and all(isinstance(row, Mapping) for row in source)
    has_fields = getattr(getattr(source, "dtype", None), "names", None)
    if hasattr(source, "to_pandas"):
        source = source.to_pandas()
    elif not (isinstance(source, Mapping) or is_records or has_fields):
        given = f"an array of shape {source.shape}" if hasattr(source, "shape") else repr(source)
        raise InputError(
            f"{subject} must be a table's file, a dict of columns or a DataFrame, not {given:.60}. "
            "To name an array's columns, use pd.DataFrame(array, columns=[...])."
        )
    return _from_frame(subject, pd.DataFrame(source), layout, "row {number}")


def _from_frame(subject: str, frame: pd.DataFrame, layout: Layout, row_name: str) -> Table:
    """Read a DataFrame. `row_name` is a template with a row's `number` and its index `label`."""
    check_size(subject, len(frame), MAX_ROWS, "rows")
    index = frame.index
    if any(name is not None and name not in frame for name in index.names):
        frame = frame.reset_index(allow_duplicates=True)
    places = layout.choose(Header(list(frame.columns)), subject).places
    cells = _frame({name: _arrow(frame.iloc[:, place]) for name, place in places.items()})
    return Table(subject, cells, lambda row: row_name.format(number=row + 1, label=index[row]))


def _frame(columns: dict[str, Any]) -> pd.DataFrame:
    arrays = {name: pd.arrays.ArrowExtensionArray(column) for name, column in columns.items()}
    return pd.DataFrame(arrays, copy=False)


def _arrow(column: pd.Series[Any]) -> Any:
    """Give a column one type: numbers if it holds nothing else, and otherwise text."""
    if column.dtype.kind in "Oc":
        kind = pd.api.types.infer_dtype(column)
        if kind in ("mixed", "mixed-integer"):
            column = column.map(_as_typed, na_action="ignore")
        column = column.astype(float if kind in ("floating", "mixed-integer-float") else "string")
    return pa.array(column)


def _as_typed(cell: object) -> str:
    """Return a cell as its author typed it. A workbook holds 7 as 7.0."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _from_parquet(subject: str, path: Path, layout: Layout) -> Table:
    with path.open("rb") as file:
        parquet = pq.ParquetFile(file)
        check_size(subject, parquet.metadata.num_rows, MAX_ROWS, "rows")
        names = parquet.schema_arrow.names
        places = layout.choose(Header(names), subject).places
        stored = parquet.read(list({names[place] for place in places.values()}))
    cells = _frame({name: stored[names[place]] for name, place in places.items()})
    return Table(subject, cells, lambda row: f"row {row + 1}")


def _from_json(subject: str, path: Path, layout: Layout) -> Table:
    check_size(subject, path.stat().st_size, MAX_JSON_BYTES, "bytes of JSON")
    match document := _parse_json(subject, path.read_text(encoding="utf-8-sig"), 1):
        case {"columns": list(header), "data": list(rows)}:
            frame = pd.DataFrame(rows, document.get("index"), header).rename_axis(INDEX)
        case list(records) | {"data": [dict(), *_] as records}:
            frame = _records(subject, dict(enumerate(records, 1)), "record")
        case dict() if _is_keyed_by_row(document, layout):
            frame = _records(subject, document, "record").rename_axis(INDEX)
        case dict() if any(isinstance(column, list | dict) for column in document.values()):
            frame = pd.DataFrame(document).rename_axis(INDEX)
        case _:
            raise InputError(f"{subject} must hold a list of records, or a list for each column.")
    return _from_frame(subject, frame, layout, "record {number}")


def _is_keyed_by_row(document: dict[str, Any], layout: Layout) -> bool:
    """Tell whether an object of objects has its columns' names inside, and not outside."""
    first = next(iter(document.values()), None)
    if not isinstance(first, dict):
        return False
    inside, outside = (Header(list(islice(names, 10_000))) for names in (first, document))
    return layout.fit(inside) > layout.fit(outside)


def _from_json_lines(subject: str, path: Path, layout: Layout) -> Table:
    _check_line_count(subject, path)
    with path.open(encoding="utf-8-sig") as file:
        lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
        records = {number: _parse_json(subject, line, number) for number, line in lines}
    return _from_frame(subject, _records(subject, records, "line"), layout, "line {label}")


def _parse_json(subject: str, document: str, first_line: int) -> Any:
    try:
        return json.loads(document)
    except json.JSONDecodeError as error:
        line = first_line + document.rstrip().count("\n", 0, error.pos)
        raise InputError(f"{subject}, line {line} is not valid JSON: {error.msg}.") from None


def _records(subject: str, records: dict[Any, Any], unit: str) -> pd.DataFrame:
    for key, record in records.items():
        if not isinstance(record, dict):
            raise InputError(f"{subject}, {unit} {key} must be an object of names and values.")
    return pd.DataFrame(list(records.values()), list(records), dtype=object)


# Workbooks


def _from_workbook(subject: str, path: Path, layout: Layout) -> Table:
    found = {}
    for name, rows, merged in visible_sheets(path):
        head = [list(map(_as_typed, rows.get(row, []))) for row in range(HEADER_WITHIN)]
        found[name] = layout.locate(head), head, rows, merged
    if not found:
        raise InputError(f"{subject} has only hidden sheets. Unhide the one that you mean.")
    if len(fitting := [name for name, (start, *_) in found.items() if start.fit > 0]) > 1:
        raise InputError(
            f"{subject} has such a table on each of the sheets {', '.join(map(repr, fitting))}. "
            "Hide the others, or save the one that you mean in a file of its own."
        )
    start, head, rows, merged = max(found.values(), key=lambda sheet: sheet[0].fit)
    header, first = _header(head[start.row], start), start.row + start.has_header
    columns = layout.choose(header, subject)
    rows = {row: cells for row, cells in rows.items() if row >= first}
    fill_merged(rows, merged)
    body = (pd.Series(cells, dtype=object) for cells in zip_longest(*rows.values(), fillvalue=""))
    chunk = [_arrow(column.mask(column == "")) for column in body]
    chunks = [(np.array(list(rows)) + 1, chunk)] if rows else []
    return _from_chunks(subject, chunks, header, columns)


# Text with separators


def _from_text(subject: str, path: Path, layout: Layout) -> Table:
    _check_line_count(subject, path)
    # Stray bytes in a title or an unused column do no harm. In a used cell they are refused.
    open_text = partial(path.open, encoding="utf-8-sig", errors="replace")
    with open_text() as file:
        lines = [file.readline() for _ in range(HEADER_WITHIN)]
    heads = {mark: list(_row_from_each_line(lines, mark)) for mark in SEPARATORS}
    starts = {mark: layout.locate(rows) for mark, rows in heads.items()}
    mark = max(starts, key=lambda mark: (starts[mark].fit, -starts[mark].row))
    start, head = starts[mark], heads[mark][starts[mark].row :]
    columns = layout.choose(header := _header(head[0], start), subject)
    if not header.cells:
        raise InputError(f"{subject} is empty.")
    # Rows may end in empty cells. One column more shows those that are longer than the header.
    named = len(header.cells)
    width = 1 + max(len(row) for row in head if not "".join(row[named:]).strip())
    with open_text() as file:
        quotes_are_text = mark == "\t" and _has_bare_quotes(islice(file, start.row, None))

    def chunks() -> Iterator[tuple[Any, Chunk]]:
        with open_text() as file:
            list(islice(file, start.row))
            for frame in pd.read_csv(
                file,
                sep=mark,
                names=range(width),
                dtype=object,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                quoting=csv.QUOTE_NONE if quotes_are_text else csv.QUOTE_MINIMAL,
                chunksize=max(2, CELLS_AT_ONCE // width),
            ):
                numbers = start.row + 1 + np.arange(len(frame)) + frame.index[0]
                chunk = [pa.array(cells, pa.large_string()) for cells in frame.to_numpy().T]
                if quotes_are_text:
                    chunk = list(map(_unquoted, chunk))
                _check_swallowed_rows(subject, numbers, chunk[:named], mark, columns)
                skip = int(start.has_header and frame.index[0] == 0)
                yield numbers[skip:], [column[skip:] for column in chunk]

    try:
        table = _from_chunks(subject, chunks(), header, columns)
    except pd.errors.ParserError as error:
        raise _explain_parser_error(subject, error, start.row) from None
    return replace(table, points_are_decimal=mark == ",")


def _check_line_count(subject: str, path: Path) -> None:
    """Count the lines, which takes a moment where parsing too many would take minutes."""
    with path.open(encoding="latin-1") as file:
        lines = sum(block.count("\n") for block in iter(partial(file.read, 2**20), ""))
    if lines > MAX_ROWS + HEADER_WITHIN:
        check_size(subject, lines, MAX_ROWS, "lines")


def _row_from_each_line(lines: list[str], mark: str) -> Iterator[list[str]]:
    """Yield the row that would start on each line, whatever quotes a title leaves open."""
    for start in range(len(lines)):
        cells: list[str] = []
        with suppress(csv.Error):
            cells = next(csv.reader(lines[start:], delimiter=mark, skipinitialspace=True))
        yield cells


def _has_bare_quotes(lines: Iterable[str]) -> bool:
    """Tell whether a TSV leaves a quote open, although its tabs show that each line is a row."""
    shapes = {(line.count("\t"), line.count('"') % 2) for line in lines if not line.isspace()}
    return len({tabs for tabs, _ in shapes}) == 1 and any(is_open for _, is_open in shapes)


def _unquoted(column: Any) -> Any:
    inside = pc.replace_substring(pc.utf8_slice_codeunits(column, 1, -1), '""', '"')
    return pc.if_else(pc.match_substring_regex(column, '^"([^"]|"")*"$'), inside, column)


def _explain_parser_error(subject: str, error: Exception, skipped: int) -> Exception:
    if long := re.search(r"in line (\d+), saw (\d+)", str(error)):
        where = f"row {skipped + int(long[1])}, column {long[2]}"
        return InputError(f"{subject}, {where}: the header has fewer columns. {_RAGGED}")
    if unclosed := re.search(r"starting at row (\d+)", str(error)):
        where = f"row {skipped + int(unclosed[1]) + 1}"
        return InputError(f"{subject}, {where}: check its quotes. One is never closed. {_QUOTES}")
    return error


def _check_swallowed_rows(
    subject: str, numbers: Any, chunk: Chunk, mark: str, columns: Columns
) -> None:
    """Refuse a cell whose lines look like rows, as when two stray quotes enclose them."""
    has_lines = reduce(pc.or_, (pc.match_substring(column, "\n") for column in chunk))
    if not len(rows := np.flatnonzero(has_lines)):
        return
    gap, point = re.escape(mark), "." if mark == "," else ".,"
    number = rf" *(?:[+−-]?[{point}]?\d[\d{point}]*(?:e[+−-]?\d+)?|{'|'.join(MISSING)}) *"
    places = range(max(columns.numeric, default=0) + 1)
    pattern = gap.join(number if place in columns.numeric else f"[^{gap}\n]*" for place in places)
    like_row = re.compile(rf"(?i)(?=.*\d){pattern}({gap}|$)")
    for row, *cells in zip(rows, *(column.take(rows).to_pylist() for column in chunk), strict=True):
        # Rows may stop at their last filled cell.
        gaps = max(place for place, cell in enumerate(cells) if cell)
        lines = (line for line in mark.join(cells).split("\n") if line.count(mark) >= gaps)
        if sum(bool(like_row.match(line)) for line in lines) > 1:
            raise InputError(
                f"{subject}, row {numbers[row]}: check its quotes. One opens here and takes in "
                f"the rows below. {_QUOTES} If the lines are one cell, use Parquet or JSON."
            )


# What text and workbooks share


def _header(cells: list[str], start: Start) -> Header:
    width = max((number for number, cell in enumerate(cells, 1) if cell.strip()), default=0)
    return Header(cells[:width] if start.has_header else range(1, width + 1))


def _from_chunks(
    subject: str, chunks: Iterable[tuple[Any, Chunk]], header: Header, columns: Columns
) -> Table:
    """Gather the chosen columns of the rows that hold anything, given with their numbers."""
    width = len(header.cells)
    # Before the first named column there may be a margin, or an index.
    first_named = next((place for place, name in enumerate(header.cells) if name), 0)
    leading = [place for place in range(first_named + 1) if place not in columns.categorical]
    labelling = [place for place in range(width) if place not in columns.numeric]
    parts: dict[str, list[Any]] = {name: [] for name in columns.places}
    row_numbers, footers, is_note = [np.zeros(0, int)], [], []
    for numbers, chunk in chunks:
        chunk += [pa.nulls(len(numbers))] * (width - len(chunk))
        filled = np.array([_is_filled(column) for column in chunk])
        for row, beyond in np.argwhere(filled[width:].T)[:1]:
            where = f"row {numbers[row]}, column {width + beyond + 1}"
            raise InputError(f"{subject}, {where}: the header has only {width} columns. {_RAGGED}")
        rows = np.flatnonzero(filled.any(axis=0))
        for name, place in columns.places.items():
            parts[name].append(chunk[place].take(rows))
        row_numbers.append(numbers[rows])
        last = rows[-FOOTER_ROWS:]
        labels = {at: as_text(chunk[at].take(last)).to_pylist() for at in {*leading, *labelling}}
        footers.append(pd.DataFrame(labels, numbers[last], dtype=object))
        is_note += list(filled[:, last].sum(axis=0) == 1)
    number = np.concatenate(row_numbers)
    if not len(number):
        return Table(subject, pd.DataFrame(columns=list(parts)), str)
    check_size(subject, len(number), MAX_ROWS, "rows")
    footer = pd.concat(footers).tail(FOOTER_ROWS)
    if found := labelled_summary(footer[leading], is_note[-FOOTER_ROWS:]):
        where = f"row {found[0]}, column {found[1] + 1}: {footer.loc[found]!r}"
        raise InputError(f"{subject}, {where} looks like a summary of the rows above. {ADVICE}")
    cells = _frame({name: pa.chunked_array(arrays) for name, arrays in parts.items()})
    return Table(subject, cells, lambda row: f"row {number[row]}", footer=footer[labelling])


def _is_filled(column: Any) -> Any:
    is_numeric = pa.types.is_floating(column.type)
    return np.asarray(column.is_valid() if is_numeric else pc.not_equal(as_text(column), ""))
