"""The cells of a workbook's sheets, as their author sees them."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook, SheetVisibleEnum
lazy import openpyxl

MAX_EMPTY_CELLS = 2**17

type Rows = dict[int, list[Any]]
"""Each row's cells under its position. An empty cell is "", and empty rows may be left out."""
type Ranges = list[tuple[tuple[int, int], tuple[int, int]]]


def visible_sheets(path: Path) -> Iterator[tuple[str, Rows, Ranges]]:
    """Yield the name, the rows and the merged ranges of each sheet that is not hidden."""
    sparse, has_ranges = _sparse_sheets(path), path.suffix.lower() != ".ods"
    with CalamineWorkbook.from_path(path) as book:
        for about in book.sheets_metadata:
            if about.visible != SheetVisibleEnum.Visible:
                continue
            if about.name in sparse:
                yield about.name, sparse[about.name], []
                continue
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=has_ranges)
            rows = dict(enumerate(sheet.to_python(skip_empty_area=False)))
            yield about.name, rows, sheet.merged_cell_ranges if has_ranges else []


def fill_merged(rows: Rows, merged: Ranges) -> None:
    """Copy each merged value across its range, in the rows that hold something else too."""
    fills = []
    for (top, left), (bottom, right) in merged:
        if left >= len(rows.get(top, [])):
            continue
        for cells in (rows[row] for row in range(top, bottom + 1) if row in rows):
            if any(cell != "" for cell in cells[:left] + cells[right + 1 :]):
                fills.append((cells, slice(left, right + 1), rows[top][left]))
    for cells, span, value in fills:
        cells[span] = [value] * len(cells[span])


def _sparse_sheets(path: Path) -> dict[str, Rows]:
    """Read any sheet that a stray cell makes vast and almost empty.

    Calamine is fast, but takes memory for every cell up to the last. openpyxl streams the rows.
    """
    if not zipfile.is_zipfile(path):
        return {}
    with zipfile.ZipFile(path) as archive:
        parts = [part for part in archive.infolist() if part.filename.startswith("xl/worksheets/")]
        heads = b"".join(archive.open(part).read(4096) for part in parts)
    # A filled cell takes many bytes, so a sheet with more cells than bytes is mostly empty.
    limit = MAX_EMPTY_CELLS + sum(part.file_size for part in parts)
    corners = re.findall(rb'dimension ref="(?:\w+:)?([A-Z]+)(\d+)"', heads)
    if all(26 ** len(letters) * int(row) <= limit for letters, row in corners):
        return {}
    sheets = {}
    with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
        for sheet in book.worksheets:
            if (sheet.max_row or 0) * (sheet.max_column or 0) > limit:
                sheet.reset_dimensions()
                rows = {row: cells for row, cells in enumerate(map(_values, sheet.rows)) if cells}
                # The declared size also counts cells that are only formatted.
                if rows and (max(rows) + 1) * max(map(len, rows.values())) > limit:
                    sheets[sheet.title] = rows
    return sheets


def _values(row: Any) -> list[Any]:
    """Return a row from openpyxl as Calamine would, or no cells if all are empty."""
    cells = ["" if cell.value is None or cell.data_type == "e" else cell.value for cell in row]
    return cells if any(cell != "" for cell in cells) else []
