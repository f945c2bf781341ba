"""Tables of estimates as journals print them: readable headers, intervals and p-values."""

import re
from dataclasses import dataclass
from itertools import pairwise
from math import floor, isfinite, log10
from typing import Any

import numpy as np
import pandas as pd

from evocore.errors import InputError
from evocore.figures.words import label
from evocore.metrics import METRICS, SHARE, metric

MISSING = "–"
_HEADERS = {
    "p": "p",
    "p_adjusted": "Adjusted p",
    "effect_size": "Hedges' g",
    "first": "First-order index",
    "total": "Total index",
}
_NEARLY_EVEN = 0.1
"""Resampling alone makes the sides of an interval differ by up to this share of their length."""


@dataclass(frozen=True)
class Numerals:
    """A cell of numbers that is already rounded, such as `0.12 ± 0.03`."""

    text: str


def number(value: Any) -> str:
    """A number for reading: four significant digits, but never fewer than its whole part."""
    if isinstance(value, Numerals):
        return value.text
    if value is None or value != value:
        return MISSING
    if isinstance(value, bool | int):
        return str(value)
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e15 else f"{value + 0.0:.4g}"


def p_value(p: float) -> str:
    """With three decimals, or more where rounding would hide on which side of 0.05 it lies."""
    if not p >= 0.001:
        return MISSING if p != p else "< 0.001"
    return f"{floor(p * 1e4) / 1e4:.4f}" if 0.0495 <= p < 0.05 else f"{p:.3f}"


def rounding_for(margins: Any) -> str:
    """The format that gives a typical one of these margins two digits."""
    known = [each for each in margins if 0 < each < np.inf]
    decimals = 1 - floor(log10(np.median(known))) if known else 3
    return f"z.{max(decimals, 0)}f" if -6 < decimals < 7 else ".4g"


def with_interval(value: float, low: float, high: float, style: str, uneven: bool) -> str:
    """`value ± margin`, or with the ends of an `uneven` interval."""
    if not isfinite(high - low):
        return number(value)
    if not isfinite(value) or (low < high and uneven):
        shown = f"{value:{style}}" if isfinite(value) else MISSING
        return f"{shown} ({low:{style}} to {high:{style}})"
    return f"{value:{style}} ± {(high - low) / 2:{style}}"


def for_print(table: pd.DataFrame) -> pd.DataFrame:
    """A table that has intervals, with each in its estimate's cell. Any other stays as it is."""
    if not (intervals := _intervals(table)):
        return table
    means = {name.removesuffix("_mean") for name in intervals if name.endswith("_mean")}
    spare = {end for ends in intervals.values() for end in ends} | {f"{it}_sd" for it in means}
    headers, columns = [], []
    for name in (str(name) for name in table if name not in spare):
        header, cells = _header(name), table[name]
        if name in intervals:
            of_means = name.endswith("_mean")
            header = _metric(name.removesuffix("_mean")) if of_means else header
            header += " ± 95% CI"
            cells = _cells(table[[name, *intervals[name]]].to_numpy(float), of_means)
        elif name.endswith("_runs") and name.removesuffix("_runs") in means:
            header = f"{_metric(name.removesuffix('_runs'))}: runs"
        elif name in ("p", "p_adjusted") and cells.dtype.kind == "f":
            cells = pd.Series([Numerals(p_value(p)) for p in cells])
        elif words := {"metric": _metric, "parameter": _parameter, "term": _term}.get(name):
            cells = cells.astype(str).map(words)
        headers.append(header)
        columns.append(cells.reset_index(drop=True))
    return pd.concat(columns, axis=1).set_axis(headers, axis=1)


def _intervals(table: pd.DataFrame) -> dict[str, tuple[str, str]]:
    """Each column of estimates, with the columns of its interval's ends."""
    names = [name for name in table if isinstance(name, str) and table[name].dtype.kind in "iuf"]
    found = {}
    for before, low in pairwise(names):
        stem = low.removesuffix("low")
        if low.endswith("_low") and stem + "high" in names:
            name = before if stem == "ci_" else stem[:-1]
            name = name.removesuffix("_ci") + "_mean" if name.endswith("_ci") else name
            if name in names:
                found[name] = low, stem + "high"
    return found


def _cells(rows: Any, of_means: bool) -> pd.Series[Any]:
    """Means share their column's decimals. Other estimates differ in unit from row to row."""
    with np.errstate(invalid="ignore"):
        margins = (rows[:, 2] - rows[:, 1]) / 2
    shared, slack = rounding_for(margins), 1e-6 if of_means else _NEARLY_EVEN
    cells = []
    for (value, low, high), margin in zip(rows.tolist(), margins.tolist(), strict=True):
        style = shared if of_means else rounding_for([margin]) if margin else "z.4g"
        uneven = abs((high - value) - (value - low)) > slack * margin
        # A cell must not seem to exclude zero if its interval holds it, nor the reverse.
        uneven |= (abs(value) > margin) != (low > 0 or high < 0)
        cells.append(Numerals(with_interval(value, low, high, style, uneven)))
    return pd.Series(cells, dtype=object)


def _header(name: str) -> str:
    if name in _HEADERS:
        return _HEADERS[name]
    words = name.replace("_", " ")
    return _parameter(name) if _parameter(name) != name else words[:1].upper() + words[1:]


def _metric(name: str) -> str:
    return metric(name).label if name in METRICS or name.startswith(SHARE) else name


def _parameter(name: str) -> str:
    try:
        return label(name)
    except InputError:
        return name


def _term(term: str) -> str:
    """Level names, in brackets, stay as they are."""
    term = re.sub(r"^pearson_r\((.*)\)$", r"Pearson's r with \1", term)
    return re.sub(r"\[.*?\]|(:)", lambda found: " × " if found[1] else found[0], term)
