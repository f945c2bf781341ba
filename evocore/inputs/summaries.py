"""Finding the row of totals or averages with which people close a table.

English labels such as "Total" give such a row away. In any other language, or without a label, its
numbers do: they are the sum, mean or median of the rows above. An ordinary row can be that by
chance, so the match must also be unlikely, or the row's label must be unlike all the others.
"""

import re
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

type Column = NDArray[np.float64]

FOOTER_ROWS = 100
"""How many of a table's last rows are searched, and compared for their labels."""
MAX_STATISTICS = 6
"""How many rows of numbers a footer in another language may have."""
MAX_CHANCE = 0.002
"""A closing row that is less likely than this to match by chance is a summary."""

ADVICE = "Delete the row and any below it, or move it up if it is an ordinary row."

_SUMMARY = re.compile(r"(?i)(grand |sub)?(totals?|sum|mean|median|average|avg|overall)[.:]?")
_STATISTIC = re.compile(
    r"(?i)(s[de]m?|std?\.? ?(dev)?|standard \w+|min(imum)?|max(imum)?|count|n)[.:]?"
)


def labelled_summary(labels: pd.DataFrame, is_note: Sequence[bool]) -> tuple[int, int] | None:
    """Return the place of a label such as "Total" that only statistics and notes follow."""
    for (row, *cells), note in zip(labels[::-1].itertuples(), reversed(is_note), strict=True):
        for column, cell in zip(labels, cells, strict=True):
            if _SUMMARY.fullmatch(cell):
                return row, int(str(column))
        if not (note or any(map(_STATISTIC.fullmatch, cells))):
            break
    return None


def computed_summary(
    columns: Sequence[Column], labels: pd.DataFrame, may_end_in_centre: bool
) -> tuple[int, str] | None:
    """Return the position of a closing row that summarises those above, and its statistic.

    `labels` holds the text of the other columns in the last rows. With `may_end_in_centre`, a row
    in the middle of every column's range is ordinary, as the centre point of a design is.
    """
    first = len(columns[0]) - len(labels)
    footer = np.array([column[first:] for column in columns]).T
    complete = np.flatnonzero(np.isfinite(footer).all(axis=1)).tolist()
    for row in complete[-MAX_STATISTICS:]:
        pairs = [(column[: first + row], float(column[first + row])) for column in columns]
        if first + row < 2 or not footer[row].any() or not (statistic := _statistic(pairs)):
            continue
        pairs = [(above[np.isfinite(above)], cell) for above, cell in pairs]
        if all(_is_centre(*pair) and (may_end_in_centre or not np.ptp(pair[0])) for pair in pairs):
            continue
        # Several rows are tried, so one that is not the last needs stronger evidence.
        limit = MAX_CHANCE if row == complete[-1] else MAX_CHANCE**2
        if _labels_stand_out(labels, row) or np.prod([_chance(*pair) for pair in pairs]) < limit:
            return first + row, statistic
    return None


def _statistic(pairs: list[tuple[Column, float]]) -> str | None:
    """Name the statistic that gives each cell from the column above it, but for rounding."""
    names = ["sum", "mean", "median"]
    for column, cell in pairs:
        if not names or not len(above := column[np.isfinite(column)]):
            return None
        slack = min(_last_digit(cell) / 2, np.ptp(above) / 20) + 1e-9 * abs(cell)
        # Sorting a long column for its median is slow, and counting rules most cells out.
        if max(np.mean(above < cell - slack), np.mean(above > cell + slack)) > 0.5:
            names = [name for name in names if name != "median"]
        names = [name for name in names if abs(getattr(np, name)(above) - cell) <= slack]
    return names[0] if names else None


def _last_digit(number: float) -> float:
    """Return the place of a number's last digit: 0.01 for 0.67, and 100 for 300."""
    return 10.0 ** int(Decimal(repr(number)).normalize().as_tuple().exponent)


def _is_centre(above: Column, cell: float) -> bool:
    return bool(np.isclose(cell, (above.min() + above.max()) / 2))


def _chance(above: Column, cell: float) -> float:
    """Estimate how likely an ordinary row is to hold this very number."""
    levels = np.unique(np.append(above, cell))
    gaps = np.diff(levels)
    if len(above) < 3 or _is_centre(above, cell) or np.allclose(gaps, gaps[:1], atol=0):
        return 1.0
    digit = _last_digit(cell)
    # Cells crowd around their mean, so they are taken to fill 2.5 SDs and not their whole range.
    width = 2.5 * np.append(above, cell).std()
    chance = max(np.mean(abs(above - cell) <= digit / 2), digit / width)
    is_finest = all(digit < _last_digit(other) for other in above[-FOOTER_ROWS:].tolist())
    if is_finest or not above.min() <= cell <= above.max():
        chance /= len(above) + 1
    return min(1.0, float(chance))


def _labels_stand_out(labels: pd.DataFrame, row: int) -> bool:
    """Whether the labels from this row on are missing, or break a pattern such as b1, b2, b3."""
    for _, column in labels.items():
        shapes = [
            re.sub(r"\b[a-zA-Z]\b", "a", re.sub(r"[-+.,\d]*\d", "0", cell)) for cell in column
        ]
        above, below = set(shapes[:row]), set(shapes[row:])
        if row > 1 and "" not in above and not above & below and (len(above) == 1 or below == {""}):
            return True
    return False
