"""The points of `design`, from a table as SALib, Optuna or a spreadsheet gives it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from math import inf
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import is_numeric_dtype

from evocore.errors import InputError
from evocore.experiment import configuration, ranges
from evocore.experiment.decimals import Written, all_meant
from evocore.experiment.experiment import Cells, Values
from evocore.inputs.headers import NOT_UTF8, Columns, Header, Layout, plain
from evocore.inputs.reader import read_table, reading
from evocore.inputs.table import Table
from evocore.parameters import CLUSTER_FIELDS, declared, parameter

_ASIDE = re.compile(
    r"index|index level \d+|unnamed: \d+|id|no\.?|number|row|point|sample|trial|run|name|label"
    r"|notes?|comments?|remarks?|description"
    r"|values?( .*)?|datetime \w+|duration|state|(user|system) attrs .*"
)
"""Columns that number or describe the points, Optuna's among them. These are skipped, unless they
name a parameter. Any other unknown column is refused, since it may be misspelt."""
_OPTUNA_PREFIX = re.compile(r"(?i)^params[_ ]")


def read_points(source: Any) -> Values:
    """Return each parameter's value at each point, from a file, a DataFrame or a mapping."""
    exact = False
    if isinstance(source, Mapping):
        lengths = {len(column) if np.ndim(column) == 1 else 0 for column in source.values()}
        if len(lengths) != 1 or 0 in lengths:
            raise InputError(
                "design must have a column for each swept parameter, all equally long."
            )
        # Every digit in a TOML file is meant, so that a stored experiment replays exactly.
        exact = any(isinstance(next(iter(column)), Written) for column in source.values())
        source = {key: pd.Series(column).array for key, column in source.items()}
    table = read_table("design", source, layout := _PointsLayout())
    if table.cells.empty:
        raise InputError(f"{table.subject} has a header but no points.")
    ranges.check_grid({"points": len(table.cells)})
    with reading(table.subject, pa.ArrowException):
        for name in table.cells.columns.difference(list(layout.keys)):
            table.refuse(name, table.text(name) != "", "has no parameter's name above it")
        numeric = {name: key for name, key in layout.keys.items() if parameter(key).is_number}
        points = {
            key: _words(table, name, key)
            for name, key in layout.keys.items()
            if name not in numeric
        }
        points |= _numbers(table, numeric, exact, points)
    return {key: points[key] for key in layout.keys.values()}


def _key(cell: str) -> str:
    """Return the parameter that a header would name. Optuna puts `params_` before it."""
    name = _OPTUNA_PREFIX.sub("", cell.strip(" \t\ufeff\u200b\"'#"))
    return next(iter(configuration.tidy({name if "." in name else plain(name): None})))


class _PointsLayout(Layout):
    """Takes the columns that hold parameters."""

    def __init__(self) -> None:
        self.keys: dict[str, str] = {}
        """The parameter under each header."""

    def fit(self, header: Header) -> float:
        """Count the parameters that a row names. Without any, a wide row is the likeliest."""
        known = declared() | CLUSTER_FIELDS
        count = sum(_key(cell).rpartition(".")[2] in known for cell in header.cells)
        return count or -1 / (1 + sum(map(bool, header.cells)))

    def choose(self, header: Header, subject: str) -> Columns:
        places: dict[str, int] = {}
        # In Optuna's table, a column without the prefix is never a parameter.
        known = {} if any(map(_OPTUNA_PREFIX.match, header.cells)) else declared()
        for place, cell in enumerate(header.cells):
            if not plain(cell) and places:
                places[f"number {place + 1}"] = place
            elif plain(cell) and (_key(cell) in known or not _ASIDE.fullmatch(plain(cell))):
                self.keys[cell], places[cell] = self._parameter(cell, subject), place
        if not self.keys:
            raise InputError(f"{subject} needs a header that names parameters, such as rho.")
        numeric = {places[name] for name, key in self.keys.items() if parameter(key).is_number}
        return Columns(places, numeric, {places[name] for name in self.keys} - numeric)

    def _parameter(self, cell: str, subject: str) -> str:
        where, key = f"{subject}, column {cell!r:.60}", _key(cell)
        if re.match(r"[-+]?\.?\d", cell):
            raise InputError(f"{where} is a number. Add a header that names the parameters.")
        if NOT_UTF8.search(cell):
            raise InputError(f"{subject} is not UTF-8 text. Save it as CSV in UTF-8.")
        try:
            spec = parameter(key)
        except InputError as error:
            raise InputError(f"{where}: {str(error).strip()} Rename or remove it.") from None
        if key in self.keys.values():
            raise InputError(f"{where}: {key} is given twice. Keep one column.")
        if not spec.sweepable or spec.kind in ("file", "table"):
            raise InputError(
                f"{where}: {key} cannot differ between points. Give it by itself.", key
            )
        return key


def _numbers(table: Table, keys: dict[str, str], exact: bool, words: Values) -> Values:
    """Check the columns of numbers. `keys` gives their parameters, and `words` the others."""
    rewritten = {}
    for name, key in keys.items():
        spec = parameter(key)
        if spec.takes_off and spec.default is not None and not is_numeric_dtype(table.cells[name]):
            text = table.text(name).str.lower()
            rewritten[name] = text.replace(list(ranges.OFF_WORDS), str(spec.default))
        elif table.cells[name].dtype == "float[pyarrow]":
            # A column of 32-bit numbers means the decimals that it prints.
            rewritten[name] = table.text(name)
    found = replace(table, cells=table.cells.assign(**rewritten)).numbers(keys, {"inf": inf})
    table.refuse_summary(found, may_end_in_centre=True)
    points, wholes = {}, {name: 0 for name, key in keys.items() if parameter(key).kind == "int"}
    rounding = f"Round sampled values first: in pandas, design = frame.round({wholes})"
    for name, key in keys.items():
        column = found[name].to_numpy()
        if (empty := np.isnan(column)).any() and (default := parameter(key).default) is not None:
            idle = _has_no_effect(key, {**words, **{keys[other]: found[other] for other in keys}})
            column = np.where(empty & idle, default, column)
        column = (column if exact else all_meant(column)) + 0.0
        table.refuse(name, np.isnan(column), _complaint(key))
        if name in wholes:
            table.refuse(name, column != column.round(), f"{_complaint(key)}. {rounding}")
        # Every parameter allows one interval, so its extremes vouch for the rest.
        for extreme in (column.min(), column.max()):
            if not parameter(key).allows(float(extreme)):
                table.refuse(name, column == extreme, _complaint(key))
        points[key] = tuple((column.astype(np.int64) if name in wholes else column).tolist())
    return points


def _has_no_effect(key: str, columns: Mapping[str, Any]) -> Any:
    """Mark the rows in which the table alone shows that a parameter has no effect."""
    arrays = {name: np.asarray(column) for name, column in columns.items() if name != key}
    points, needs = Cells(activation_file=None, **arrays), parameter(key).needs
    idle = np.False_
    for need in needs.terms if needs else ():
        # A need that reads a parameter from outside the table settles nothing.
        with suppress(AttributeError, TypeError):
            idle = idle | np.logical_not(need.swept or need.holds(points))
    return idle


def _words(table: Table, name: str, key: str) -> tuple[Any, ...]:
    """Check a column of words, such as a choice or a judge."""
    cells, values = table.labels(name), {}
    for word in cells.unique():
        try:
            values[word] = ranges.single(key, word)
        except InputError:
            table.refuse(name, cells == word, _complaint(key))
    return tuple(map(values.__getitem__, cells.tolist()))


def _complaint(key: str) -> str:
    return f"is not allowed: {key} must be {parameter(key).allowed}"
