"""A table in any format as a `Sheet`. The extension picks the library that parses it."""

import csv
import json
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from evocore.errors import InputError
from evocore.inputs.checks import MOST_BELIEFS, admit_file, check_size, check_unpacked, reading
from evocore.inputs.headers import Header
from evocore.inputs.sheet import DELETE_SUMMARY, SCORE, Sheet, text
from evocore.inputs.summaries import FOOTER_ROWS, labelled_summary

MOST_BYTES = 2**31
MOST_JSON_BYTES = 2**28
"""A JSON document must be parsed whole before its rows can be counted."""
HEADER_WITHIN = 100
CELLS_AT_ONCE = 2**20
INDEX = "__index_level_0__"
"""What pandas calls an unnamed index in Parquet. The keys of JSON rows get this name too."""
SEPARATORS = ",\t;|"

_RAGGED = "Name each column, and use semicolons with decimal commas."
_QUOTES = 'Put a cell that starts with " inside quotes, and double the quotes in it.'

Rows = list[list[str]]


class Wanted(Protocol):
    """What a reader looks for in a table."""

    scores: list[int]
    """After `choose`, the positions of the columns that hold numbers."""
    categories: list[str]
    """And the names of those in which "mean" or "total" may be an ordinary entry."""

    def locate(self, rows: Rows) -> tuple[float, int, bool]:
        """How well these first rows fit, where the table starts, and whether with a header."""

    def choose(self, header: Header) -> dict[str, int]:
        """The position of each column to read."""


def read_file(subject: str, path: Path, wanted: Wanted) -> Sheet:
    suffix = path.suffix.lower()
    with reading(subject, pa.ArrowException, CalamineError, zipfile.BadZipFile, RecursionError):
        admit_file(subject, path, MOST_BYTES)
        if suffix in (".npy", ".npz", ".gz", ".zip"):
            raise InputError(
                f"{subject} is not a table. Save it as CSV, TSV, Parquet, Excel or JSON, unpacked."
            )
        return _READERS.get(suffix, _delimited)(subject, path, wanted)


def from_frame(subject: str, frame: pd.DataFrame, wanted: Wanted, row: str = "") -> Sheet:
    """`row` names a row by its `number` and its `label`."""
    check_size(subject, len(frame), MOST_BELIEFS, "rows")
    if any(name is not None and name not in frame for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True).set_axis(frame.index)
    places = wanted.choose(Header(list(frame.columns)))
    columns = {name: _arrow(frame.iloc[:, place]) for name, place in places.items()}
    row = row or "row {number} (index {label})"
    return Sheet(subject, columns, lambda at: row.format(number=at + 1, label=frame.index[at]))


def _arrow(column: pd.Series[Any]) -> Any:
    if column.dtype.kind in "Oc":
        kind = pd.api.types.infer_dtype(column)
        column = column.astype(float if kind in ("floating", "mixed-integer-float") else "string")
    return pa.array(column)


def _parquet(subject: str, path: Path, wanted: Wanted) -> Sheet:
    with path.open("rb") as file:
        stored = pq.ParquetFile(file)
        check_size(subject, stored.metadata.num_rows, MOST_BELIEFS, "rows")
        header = stored.schema_arrow.names
        names = {name: header[at] for name, at in wanted.choose(Header(header)).items()}
        table = stored.read(list(dict.fromkeys(names.values())))
    columns = {name: table[own] for name, own in names.items()}
    return Sheet(subject, columns, lambda at: f"row {at + 1}")


def _json(subject: str, path: Path, wanted: Wanted) -> Sheet:
    check_size(subject, path.stat().st_size, MOST_JSON_BYTES, "bytes of JSON")
    match document := _parsed(subject, path.read_text(encoding="utf-8-sig"), 1):
        case {"columns": list(header), "data": list(rows)}:
            frame = pd.DataFrame(rows, document.get("index"), header).rename_axis(INDEX)
        case list() | {"data": [dict(), *_]}:
            records = document if isinstance(document, list) else document["data"]
            frame = _records(subject, dict(enumerate(records, 1)), "record")
        case dict() if any(isinstance(each, list | dict) for each in document.values()):
            frame = pd.DataFrame(document).rename_axis(INDEX)
        case _:
            raise InputError(f"{subject} must hold a list of records, or a list for each column.")
    return from_frame(subject, frame, wanted, "record {number}")


def _json_lines(subject: str, path: Path, wanted: Wanted) -> Sheet:
    _check_lines(subject, path)
    with path.open(encoding="utf-8-sig") as file:
        records = {at: _parsed(subject, it, at) for at, it in enumerate(file, 1) if it.strip()}
    return from_frame(subject, _records(subject, records, "line"), wanted, "line {label}")


def _parsed(subject: str, document: str, first_line: int) -> Any:
    try:
        return json.loads(document)
    except json.JSONDecodeError as error:
        line = first_line + document.rstrip().count("\n", 0, error.pos)
        raise InputError(f"{subject}, line {line} is not valid JSON: {error.msg}.") from None


def _records(subject: str, records: dict[int, Any], unit: str) -> pd.DataFrame:
    for number, record in records.items():
        if not isinstance(record, dict):
            raise InputError(f"{subject}, {unit} {number} must be an object of names and values.")
    return pd.DataFrame(list(records.values()), list(records), dtype=object)


def _workbook(subject: str, path: Path, wanted: Wanted) -> Sheet:
    if zipfile.is_zipfile(path):
        check_unpacked(subject, path, MOST_BYTES)
    with CalamineWorkbook.from_path(path) as book:
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for name, about in zip(book.sheet_names, book.sheets_metadata, strict=True)
            if about.visible == SheetVisibleEnum.Visible
        }
    if not sheets:
        raise InputError(f"{subject} has only hidden sheets. Unhide the one that you mean.")
    found = {
        name: wanted.locate([list(map(_typed, row)) for row in rows[:HEADER_WITHIN]])
        for name, rows in sheets.items()
    }
    name = max(found, key=lambda name: found[name][0])
    rows, (fit, start, headed) = sheets[name], found[name]
    if fit > 0 and len(others := [it for it in found if found[it][0] > 0]) > 1:
        raise InputError(
            f"{subject} has such a table on each of the sheets {', '.join(map(repr, others))}. "
            "Save the one that you mean in a file of its own."
        )
    header = _header(list(map(_typed, rows[start])) if rows else [], headed)
    places, body = wanted.choose(header), pd.DataFrame(rows[start + headed :], dtype=object)
    part = [_arrow(column.mask(column == "")) for _, column in body.items()]
    return _gathered(subject, [part] if part else [], start + headed + 1, header, places, wanted)


def _typed(cell: object) -> str:
    """A workbook holds 7 as 7.0."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _delimited(subject: str, path: Path, wanted: Wanted) -> Sheet:
    _check_lines(subject, path)
    # Stray bytes in a title or an unused column do no harm. In a used cell they are refused.
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = [file.readline() for _ in range(HEADER_WITHIN)]
        heads = {mark: list(_from_each_line(lines, mark)) for mark in SEPARATORS}
        found = {mark: wanted.locate(rows) for mark, rows in heads.items()}
        mark = max(found, key=lambda mark: found[mark][0])
        _, start, headed = found[mark]
        places = wanted.choose(header := _header(heads[mark][start], headed))
        file.seek(0)
        for _ in range(start):
            file.readline()
        # Rows may end in empty cells. One column more shows those that are longer than the header.
        named = len(header.cells)
        width = 1 + max(len(row) for row in heads[mark][start:] if not "".join(row[named:]).strip())

        def parts() -> Iterator[list[Any]]:
            first = start + 1
            for chunk in pd.read_csv(
                file,
                sep=mark,
                names=range(width),
                dtype=object,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                chunksize=max(2, CELLS_AT_ONCE // width),
            ):
                part = [pa.array(column, pa.large_string()) for _, column in chunk.items()]
                _check_swallowed(subject, part[:named], first, mark, wanted.scores)
                yield [column[int(headed and first == start + 1) :] for column in part]
                first += len(chunk)

        try:
            sheet = _gathered(subject, parts(), start + headed + 1, header, places, wanted)
        except pd.errors.ParserError as error:
            raise _explained(subject, error, start) from None
    return replace(sheet, points_are_decimal=mark == ",")


def _check_lines(subject: str, path: Path) -> None:
    """Counting lines takes a moment, where parsing too many would take minutes."""
    with path.open(encoding="latin-1") as file:
        lines = sum(block.count("\n") for block in iter(partial(file.read, 2**20), ""))
    if lines > MOST_BELIEFS + HEADER_WITHIN:
        check_size(subject, lines, MOST_BELIEFS, "lines")


def _from_each_line(lines: list[str], mark: str) -> Iterator[list[str]]:
    """The cells of a row that would start on each line, whatever quotes a title leaves open."""
    for start in range(len(lines)):
        cells: list[str] = []
        with suppress(csv.Error):
            cells = next(csv.reader(lines[start:], delimiter=mark, skipinitialspace=True))
        yield cells


def _header(cells: list[str], headed: bool) -> Header:
    width = max((at for at, cell in enumerate(cells, 1) if cell.strip()), default=0)
    return Header(cells[:width] if headed else range(1, width + 1))


def _explained(subject: str, error: Exception, skipped: int) -> Exception:
    if long := re.search(r"in line (\d+), saw (\d+)", str(error)):
        where = f"row {skipped + int(long[1])}, column {long[2]}"
        return InputError(f"{subject}, {where}: the header has fewer columns. {_RAGGED}")
    if unclosed := re.search(r"starting at row (\d+)", str(error)):
        where = f"row {skipped + int(unclosed[1]) + 1}"
        return InputError(f"{subject}, {where}: check its quotes. One is never closed. {_QUOTES}")
    return error


def _check_swallowed(
    subject: str, part: list[Any], first: int, mark: str, scores: Sequence[int]
) -> None:
    """Between two stray quotes, whole rows become one cell. Its lines then look like rows."""
    broken = reduce(pc.or_, (pc.match_substring(column, "\n") for column in part))
    if not len(rows := np.flatnonzero(broken)):
        return
    gap, other = re.escape(mark), f"[^{re.escape(mark)}\n]*"
    score = SCORE.replace(",", "") if mark == "," else SCORE
    cells = (f" *{score} *" if at in scores else other for at in range(max(scores, default=0) + 1))
    line = re.compile(rf"(?=.*\d){gap.join(cells)}({gap}|$)")
    for row, *own in zip(rows, *(it.take(rows).to_pylist() for it in part), strict=True):
        # Rows may stop at their last filled cell.
        gaps = max(at for at, cell in enumerate(own) if cell)
        lines = (each for each in mark.join(own).split("\n") if each.count(mark) >= gaps)
        if sum(bool(line.match(each)) for each in lines) > 1:
            raise InputError(
                f"{subject}, row {first + row}: check its quotes. One opens here and takes in "
                f"the rows below. {_QUOTES} If the lines are one cell, use Parquet or JSON."
            )


def _gathered(
    subject: str,
    parts: Iterable[list[Any]],
    first: int,
    header: Header,
    places: dict[str, int],
    wanted: Wanted,
) -> Sheet:
    """The chosen columns of the rows that hold anything. `first` is the first row's number."""
    columns: dict[str, list[Any]] = {name: [] for name in places}
    numbers, width = [np.zeros(0, np.intp)], len(header.cells)
    # Before the first named column there may be a margin, or an index.
    named = next((at for at, name in enumerate(header.cells) if name), 0)
    scores = set(wanted.scores)
    others = [at for at in range(width) if at <= named or at not in scores]
    foot: dict[int, list[str]] = {}
    is_note = []
    for part in parts:
        filled = np.array([_filled(column) for column in part])
        for row, column in np.argwhere(filled[width:].T)[:1]:
            raise InputError(
                f"{subject}, row {first + row}, column {width + column + 1}: the header has only "
                f"{width} columns. {_RAGGED}"
            )
        rows = np.flatnonzero(filled.any(axis=0))
        last = rows[-FOOTER_ROWS:]
        cells = zip(*(text(part[at].take(last)).to_pylist() for at in others), strict=True)
        foot |= dict(zip(first + last, map(list, cells), strict=True))
        is_note += list(filled[:, last].sum(axis=0) == 1)
        for name, place in places.items():
            columns[name].append(part[place].take(rows))
        numbers.append(first + rows)
        first += len(part[0])
    number = np.concatenate(numbers)
    check_size(subject, len(number), MOST_BELIEFS, "rows")
    footer = pd.DataFrame(list(foot.values()), list(foot), others)[-FOOTER_ROWS:]
    exempt = [places.get(name) for name in wanted.categories]
    leading = [at for at in others if at <= named and at not in exempt]
    if found := labelled_summary(footer[leading], is_note[-FOOTER_ROWS:]):
        raise InputError(
            f"{subject}, row {found[0]}, column {found[1] + 1}: {footer.loc[found]!r} looks like "
            f"a summary of the rows above. {DELETE_SUMMARY}"
        )
    footer = footer[[at for at in others if at not in scores]]
    whole = {name: pa.chunked_array(each or [pa.nulls(0)]) for name, each in columns.items()}
    return Sheet(subject, whole, lambda at: f"row {number[at]}", footer=footer)


def _filled(column: Any) -> Any:
    numeric = pa.types.is_floating(column.type)
    return np.asarray(column.is_valid() if numeric else pc.not_equal(text(column), ""))


_READERS = {
    **dict.fromkeys((".parquet", ".parq", ".pq"), _parquet),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), _workbook),
    **dict.fromkeys((".jsonl", ".ndjson"), _json_lines),
    ".json": _json,
}
