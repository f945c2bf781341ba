"""The points of `design`, from a table as SALib, Optuna or a spreadsheet gives it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from math import inf
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evocore.errors import InputError
from evocore.experiment import layers, ranges
from evocore.experiment.decimals import Written, all_meant
from evocore.experiment.design import Cells, Values
from evocore.experiment.own_data import ONE_VALUE
from evocore.files import user_path
from evocore.inputs import formats
from evocore.inputs.checks import reading
from evocore.inputs.headers import Header, plain
from evocore.inputs.sheet import Sheet, labels, numbers, text
from evocore.parameters import (
    Cluster,
    Parameters,
    Sampling,
    allows_own,
    declared,
    explained,
    spec_of,
    specs,
)

_ASIDE = re.compile(
    r"index|index level \d+|unnamed: \d+|id|no\.?|number|row|point|sample|trial|run|name|label"
    r"|notes?|comments?|remarks?|description"
    r"|values?( .*)?|datetime \w+|duration|state|(user|system) attrs .*"
)
"""Columns that number or describe the points, Optuna's among them. Others may be misspelt."""
_NUMERIC = ("int", "float")


def read_points(source: Any) -> Values:
    """Each parameter's value at each point, from a file, a DataFrame or a mapping of columns."""
    path = user_path(source) if isinstance(source, str | PathLike) else None
    wanted = _Columns(subject := f"design {path}" if path else "design")
    with reading(subject, pa.ArrowException):
        if path:
            sheet = formats.read_file(subject, path, wanted)
        else:
            row = "" if isinstance(source, pd.DataFrame) else "row {number}"
            sheet = formats.from_frame(subject, _frame(source), wanted, row)
        if not (count := len(next(iter(sheet.columns.values())))):
            raise InputError(f"{subject} has a header but no points.")
        ranges.check_grid({"points": count})
        for name in sheet.columns.keys() - wanted.keys.keys():
            filled = pc.not_equal(text(sheet.columns[name]), "")
            sheet.refuse(name, filled, "has no parameter's name above it")
        # Every digit in a TOML file is meant, so that a stored experiment replays exactly.
        exact = isinstance(source, Mapping) and any(
            isinstance(next(iter(column)), Written) for column in source.values()
        )
        numeric = {name: key for name, key in wanted.keys.items() if name not in wanted.categories}
        words = {wanted.keys[it]: _words(sheet, it, wanted.keys[it]) for it in wanted.categories}
        found = _numbers(sheet, numeric, exact, words)
        return {
            key: found[name] if name in found else words[key] for name, key in wanted.keys.items()
        }


def _frame(source: Any) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    if hasattr(source, "to_pandas"):
        return pd.DataFrame(source.to_pandas())
    if isinstance(source, list) and all(isinstance(each, Mapping) for each in source):
        return pd.DataFrame(source)
    if isinstance(source, Mapping):
        lengths = {len(each) if np.ndim(each) == 1 else 0 for each in source.values()}
        if len(lengths) == 1 and 0 not in lengths:
            return pd.DataFrame({key: pd.Series(each).array for key, each in source.items()})
    raise InputError(
        "design must have a column for each swept parameter, all equally long: a table's file, "
        "a dict, or a DataFrame such as pd.DataFrame(array, columns=['rho', 'beta'])."
    )


def _key(cell: str) -> str:
    """The parameter that a header would name. Optuna puts `params_` before it."""
    name = re.sub(r"(?i)^params[_ ]", "", cell.strip(" \t\ufeff\u200b\"'#"))
    return next(iter(layers.tidy({name if "." in name else plain(name): None})))


class _Columns:
    """Finds the columns that hold parameters."""

    def __init__(self, subject: str) -> None:
        self.subject = subject
        self.keys: dict[str, str] = {}
        """The parameter under each header."""
        self.scores: list[int] = []
        self.categories: list[str] = []

    def locate(self, rows: formats.Rows) -> tuple[float, int, bool]:
        """The header is the first of the rows that name most parameters."""
        known = declared() | specs(Cluster)
        counts = [sum(_key(cell).rpartition(".")[2] in known for cell in row) for row in rows]
        if not any(counts):
            widths = [sum(bool(cell.strip()) for cell in row) for row in rows] or [0]
            return -1 / (1 + max(widths)), widths.index(max(widths)), True
        return max(counts), counts.index(max(counts)), True

    def choose(self, header: Header) -> dict[str, int]:
        places: dict[str, int] = {}
        for place, cell in enumerate(header.cells):
            if not plain(cell) and places:
                places[f"number {place + 1}"] = place
            elif plain(cell) and not _ASIDE.fullmatch(plain(cell)):
                self.keys[cell], places[cell] = self._parameter(cell), place
        if not self.keys:
            raise InputError(f"{self.subject} needs a header that names parameters, such as rho.")
        kinds = {name: spec_of(key).kind for name, key in self.keys.items()}
        self.scores = [places[name] for name in kinds if kinds[name] in _NUMERIC]
        self.categories = [name for name in kinds if kinds[name] not in _NUMERIC]
        return places

    def _parameter(self, cell: str) -> str:
        where, key = f"{self.subject}, column {cell!r:.60}", _key(cell)
        if re.match(r"[-+]?\.?\d", cell):
            raise InputError(f"{where} is a number. Add a header that names the parameters.")
        if re.search("[\0-\b\ufffd]", cell):
            raise InputError(f"{self.subject} is not UTF-8 text. Save it as CSV in UTF-8.")
        try:
            spec = spec_of(key)
        except InputError as error:
            raise InputError(f"{where}: {str(error).strip()} Rename or remove it.") from None
        if key in self.keys.values():
            raise InputError(f"{where}: {key} is given twice. Keep one column.")
        if key in ONE_VALUE:
            raise InputError(f"{key} takes one value. Give it by itself, not in design.")
        if key in specs(Sampling) or spec.kind in ("file", "table"):
            raise InputError(f"{where}: {key} cannot differ between points. Give it by itself.")
        return key


def _numbers(sheet: Sheet, keys: dict[str, str], exact: bool, words: Values) -> Values:
    cells, off = dict(sheet.columns), {}
    for name, key in keys.items():
        if spec_of(key).default == inf:
            typed = pc.utf8_lower(text(cells[name]))
            off[name] = pc.is_in(typed, pa.array(["off", "none", "inf"]))
            cells[name] = pc.if_else(off[name], "0", typed)
        elif cells[name].type == pa.float32():
            cells[name] = text(cells[name])
    found = numbers(Sheet(sheet.subject, cells, sheet.row, sheet.points_are_decimal), keys)
    sheet.refuse_summary(found.values(), may_end_in_centre=True)
    points, wholes = {}, {name: 0 for name, key in keys.items() if spec_of(key).kind == "int"}
    rounding = f"Round sampled values first: in pandas, design = frame.round({wholes})"
    for name, key in keys.items():
        column = np.where(off.get(name, False), inf, found[name])
        if (empty := np.isnan(column)).any() and (default := spec_of(key).default) is not None:
            idle = _idle(key, {**words, **{keys[it]: found[it] for it in keys}})
            column = np.where(empty & idle, default, column)
        column = (column if exact else all_meant(column)) + 0.0
        sheet.refuse(name, np.isnan(column), _needs(key))
        if whole := name in wholes:
            sheet.refuse(name, column != column.round(), f"{_needs(key)}. {rounding}")
        # Every parameter allows one interval, so its extremes vouch for the rest.
        for extreme in (column.min(), column.max()):
            if not _allows(key, float(extreme)):
                sheet.refuse(name, column == extreme, _needs(key))
        points[name] = tuple((column.astype(np.int64) if whole else column).tolist())
    return points


def _idle(key: str, columns: Mapping[str, Any]) -> Any:
    """Where the table alone shows that a parameter has no effect, so that its cell may be empty."""
    arrays = {name: np.asarray(column) for name, column in columns.items() if name != key}
    points, needs = Cells(activation_file=None, **arrays), spec_of(key).needs
    idle = np.False_
    for need in (needs.parts or [needs]) if needs else ():
        # A need that reads a parameter from outside the table settles nothing.
        with suppress(AttributeError, TypeError):
            idle = idle | np.logical_not(need.swept or need.holds(points))
    return idle


def _words(sheet: Sheet, name: str, key: str) -> tuple[Any, ...]:
    cells, values = labels(sheet.columns[name]), {}
    for word in pc.unique(cells).to_pylist():
        try:
            values[word] = ranges.single(key, word)
        except InputError:
            sheet.refuse(name, pc.equal(cells, word), _needs(key))
    return tuple(map(values.__getitem__, cells.to_pylist()))


def _allows(key: str, value: float) -> bool:
    if key in declared().keys() - specs().keys():
        return allows_own(value)
    try:
        with explained():
            if key.startswith("clusters."):
                Cluster.model_validate({"share": 1, key.rpartition(".")[2]: value})
            else:
                Parameters.model_validate({key: value})
    except InputError:
        return False
    return True


def _needs(key: str) -> str:
    return f"is not allowed: {key} must be {spec_of(key).allowed}"
