"""An activation matrix that comes as a table: a column for each question, and perhaps labels."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evocore.errors import InputError
from evocore.inputs import formats
from evocore.inputs.checks import MOST_ENTRIES, MOST_QUESTIONS, check_size
from evocore.inputs.headers import Header
from evocore.inputs.sheet import NUMBER, labels, numbers, text

_TRUTHS = {"true": "1", "false": "0"}
_INDEX = (formats.INDEX, "Unnamed: 0")
"""What pandas calls a column that holds an unnamed index."""


def read_matrix(
    subject: str, path: Path, name_column: str | None
) -> tuple[NDArray[np.float64], tuple[str, ...] | None, str | None]:
    """The strengths, the rows' labels, and the header of those, which is empty for an index."""
    wanted = _Questions(subject, name_column)
    sheet = formats.read_file(subject, path, wanted)
    # A table need not start in a sheet's first column.
    margin = [name for name in wanted.unnamed if not any(text(sheet.columns[name]).to_pylist())]
    names = [name for name in sheet.columns if name not in margin]
    if not names or not len(first := sheet.columns[names[0]]):
        raise InputError(f"{subject} has no rows of numbers.")
    index = (it for it in (names[0], names[-1]) if it in _INDEX or it in wanted.unnamed)
    label = wanted.label or next(index, None)
    check_size(subject, len(first) * len(names), MOST_ENTRIES, "cells")
    if label is None and _mostly_words(first):
        label = names[0]
    questions = {name: _as_digits(sheet.columns[name]) for name in names if name != label}
    for name in filter(lambda name: _mostly_words(questions[name]), questions):
        raise InputError(
            f"{subject}, column {name!r}: it holds text. Delete it, since every column but the "
            "labels must be a question."
        )
    strengths = numbers(replace(sheet, columns=questions), questions)
    sheet.refuse_summary(strengths.values())
    for name, column in strengths.items():
        fix = ". If the column holds labels, give its name as name_column" * (name == names[0])
        sheet.refuse(name, ~((column >= 0) & (column <= 1)), f"is not a number from 0 to 1{fix}")
    own = None if label is None else tuple(labels(sheet.columns[label]).to_pylist())
    return (
        np.array(list(strengths.values())).T,
        own,
        "" if label in (*_INDEX, *wanted.unnamed) else label,
    )


class _Questions:
    """Takes every column. The header is optional."""

    def __init__(self, subject: str, name_column: str | None) -> None:
        self.subject, self.name_column = subject, name_column
        self.label: str | None = None
        self.scores: list[int] = []
        self.categories: list[str] = []
        self.unnamed: list[str] = []

    def locate(self, rows: formats.Rows) -> tuple[float, int, bool]:
        filled = [at for at, row in enumerate(rows) if "".join(row).strip()]
        counts = {at: len(_numbers_in(rows[at])) for at in filled}
        if not (numeric := [at for at in filled if counts[at]]):
            return -1e9, 0, True
        others = sum(bool(cell.strip()) for at in numeric for cell in rows[at][1:])
        fit = 3 * sum(counts.values()) - 2 * others
        if self._numbers_questions(row := rows[first := numeric[0]]):
            return fit, first, True
        if above := filled[: filled.index(first)]:
            return fit, above[-1], True
        if [cell.strip() for cell in row] == ["0", "1"]:
            raise InputError(
                f"{self.subject} starts with 0 and 1, which may be a header or a belief's row. "
                "Give it a header of names, such as q1 and q2."
            )
        return fit, first, False

    def _numbers_questions(self, row: list[str]) -> bool:
        """Whether a row with numbers is a header all the same."""
        found = _numbers_in(row[1:])
        named = self.name_column is not None and self.name_column in Header(row)
        rising = found == sorted(set(found)) and all(each.is_integer() for each in found)
        return named or (rising and len(found) > 1 and (found[-1] > 1 or not row[0].strip()))

    def choose(self, header: Header) -> dict[str, int]:
        check_size(self.subject, len(header.cells) - 1, MOST_QUESTIONS, "or more questions")
        places: dict[str, int] = {}
        for place, name in enumerate(header.cells):
            places[f"{name} ({place + 1})" if name in places else name] = place
        names = list(places)
        self.unnamed = [name for name, at in places.items() if not header.cells[at]]
        if self.name_column and self.name_column in header:
            self.label = names[header.place(self.subject, "name_column", self.name_column)]
        self.scores = list(range(1, len(names))) or [0]
        return places


def _as_digits(column: Any) -> Any:
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return column
    cells = text(column)
    for word, digit in _TRUTHS.items():
        cells = pc.if_else(pc.equal(pc.utf8_lower(cells), word), digit, cells)
    return cells


def _mostly_words(column: Any) -> bool:
    strengths = pc.match_substring_regex(text(_as_digits(column[:1000])), f"^(?:{NUMBER}|)$")
    return bool(np.asarray(strengths).mean() < 0.5)


def _numbers_in(cells: list[str]) -> list[float]:
    words = (_TRUTHS.get(word := cell.strip().lower(), word) for cell in cells)
    return [float(word.replace(",", ".")) for word in words if re.fullmatch(NUMBER, word)]
