"""The table of cells. Each of its columns is a factor: a swept parameter, or the scenario.

A grid, a file of points, a Sobol sample and a list of scenarios are four ways to make this table.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evocore.parameters import label_of, off_value

SCENARIO = "scenario"
_FEW_LEVELS = 6
"""A column with at most this many distinct values is taken as chosen by hand, and not sampled."""

type Indices = NDArray[np.integer]
type ScaleName = Literal["named", "linear", "log", "reciprocal"]
type Factors = Mapping[str, Factor]


@dataclass(frozen=True, eq=False)
class Factor:
    """One column of the table of cells."""

    name: str
    levels: tuple[Any, ...]
    """Its distinct values, in the order in which they were given."""
    codes: Indices
    """For each cell, the position of its value among the levels."""
    scale: ScaleName
    """The scale on which it is regressed and interpolated."""

    @cached_property
    def array(self) -> NDArray[Any]:
        """The levels as an array."""
        return np.array(self.levels)

    @property
    def label(self) -> str:
        """Its label on an axis."""
        return label_of(self.name)

    @property
    def off(self) -> int | None:
        """The value that stands for "off", and so has no place on the scale."""
        return off_value(self.name)

    @cached_property
    def on(self) -> NDArray[np.bool_]:
        """Which levels are amounts, and not "off"."""
        return np.full(len(self.levels), True) if self.off is None else self.array != self.off

    def values(self, cells: Any = slice(None)) -> NDArray[Any]:
        """Return its value in each of these cells."""
        return np.asarray(self.array[self.codes[cells]])

    def column(self, cells: Any = slice(None)) -> Any:
        """Return `values` as a DataFrame's column, in which names are categories."""
        if self.scale == "named":
            return pd.Categorical.from_codes(self.codes[cells].astype(int), pd.Index(self.levels))
        return self.values(cells)

    def take(self, cells: Indices) -> Factor:
        """Return the factor of a table that has only these cells."""
        codes, kept = pd.factorize(self.codes[cells])
        return replace(self, levels=tuple(self.levels[code] for code in kept), codes=codes)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Factor)
            and (self.name, self.levels) == (other.name, other.levels)
            and np.array_equal(self.codes, other.codes)
        )


def from_grid(axes: Mapping[str, Sequence[Any]], scales: Mapping[str, ScaleName] = {}) -> Factors:
    """Make a cell for every combination of the levels, with the last factor changing fastest."""
    codes = _grid_codes([len(levels) for levels in axes.values()])
    return {
        name: Factor(name, tuple(levels), column, scales.get(name) or guess_scale(name, levels))
        for (name, levels), column in zip(axes.items(), codes, strict=True)
    }


def from_points(columns: Mapping[str, Any], scales: Mapping[str, ScaleName] = {}) -> Factors:
    """Make a cell for each row of these columns."""
    factors = {}
    for name, column in columns.items():
        codes, distinct = pd.factorize(np.asarray(column))
        levels = tuple(distinct.tolist())
        scale = scales.get(name) or guess_scale(name, levels, sampled=True)
        factors[name] = Factor(name, levels, codes, scale)
    return factors


def for_scenarios(names: Sequence[str], factors: Factors) -> Factors:
    """Repeat the cells under each scenario in turn. A lone scenario gets no column."""
    if len(names) == 1:
        return factors
    codes = np.arange(len(names), dtype=np.int32).repeat(count_cells(factors))
    return {SCENARIO: Factor(SCENARIO, tuple(names), codes, "named")} | {
        name: replace(factor, codes=np.tile(factor.codes, len(names)))
        for name, factor in factors.items()
    }


def count_cells(factors: Factors) -> int:
    return next((len(factor.codes) for factor in factors.values()), 1)


def is_crossed(factors: Factors) -> bool:
    """Say whether the cells are every combination of the levels, in `from_grid`'s order."""
    shape = [len(factor.levels) for factor in factors.values()]
    return prod(shape) == count_cells(factors) and all(
        np.array_equal(factor.codes, codes)
        for factor, codes in zip(factors.values(), _grid_codes(shape), strict=True)
    )


def _grid_codes(shape: Sequence[int]) -> NDArray[np.int32]:
    return np.indices(shape, np.int32).reshape(len(shape), prod(shape))


def is_numeric(levels: Sequence[Any]) -> bool:
    return not isinstance(levels[0], str)


def level_names(levels: Sequence[object]) -> list[str]:
    """Name a factor's levels with six digits, or with more if six do not tell them apart."""
    for style in (".6g", ".12g"):
        names = [format(level, style if isinstance(level, float) else "") for level in levels]
        if len(set(names)) == len(set(levels)):
            break
    return names


def guess_scale(name: str, levels: Sequence[Any], sampled: bool = False) -> ScaleName:
    """Guess the scale of levels that came as a list. A range names its own scale.

    `sampled` levels may have been drawn at random, and so need not be evenly spaced.
    """
    if not is_numeric(levels):
        return "named"
    values = np.sort(np.array(levels, float))
    values = values[values != off_value(name)]
    if np.isinf(values).any():
        return "reciprocal"
    if len(values) < 3 or values[0] <= 0:
        return "linear"
    if sampled and len(values) > _FEW_LEVELS:
        return "log" if _is_log_uniform(values) else "linear"
    return "log" if _is_log_spaced(values, whole=isinstance(levels[0], int)) else "linear"


def _is_log_uniform(values: NDArray[np.float64]) -> bool:
    """Whether these sorted values are clearly likelier to be uniform in the logarithm."""
    low, high = values[0], values[-1]
    return bool(high >= 4 * low and np.log((high - low) / np.log(high / low) / values).sum() > 1)


def _is_log_spaced(values: NDArray[np.float64], whole: bool) -> bool:
    """True for 1, 10, 100, and also for 1, 3, 10, 30 or for a log range rounded to integers."""
    ratios, steps = np.diff(np.log(values)), np.diff(values)
    if whole and steps[-1] > 2 * steps[0]:
        # Rounding distorts the ratios of small integers, so judge by those where it cannot.
        clear = ratios[steps > 5]
        ratios = clear if len(clear) > 1 else ratios
    return bool(_unevenness(ratios) < min(1.5, _unevenness(steps) ** 0.5))


def _unevenness(steps: NDArray[np.float64]) -> float:
    return float(steps.max()) / float(steps.min()) if steps.min() > 0 else np.inf
