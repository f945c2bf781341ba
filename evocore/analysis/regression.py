"""Slopes, main effects, interactions and Pearson correlations on a full grid."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np

from evocore.analysis.contrasts import CellMeans
from evocore.analysis.intervals import Estimate, Floats
from evocore.analysis.scales import is_numeric, scale_of

HIGHEST_ORDER = 3


class Coding(NamedTuple):
    """A factor's terms. Row 0 of `weights` averages over the factor, and row k is term k."""

    terms: list[str]
    weights: Floats
    slope: bool = False
    unit: float = 1.0
    """A slope is first taken per this much, so that no power of a weight leaves the floats."""


def coding(name: str, levels: Sequence[Any]) -> Coding:
    count = len(levels)
    average = np.full(count, 1 / count)
    if is_numeric(levels) and count > 2:
        scale = scale_of(name, levels)
        unit = abs(scale.positions).max()
        centred = scale.positions / unit - (scale.positions / unit).mean()
        weights = np.stack([average, centred / (centred @ centred)])
        return Coding([scale.term], weights, slope=True, unit=unit)
    indicators = np.eye(count)
    weights = indicators[1:] - indicators[0]
    if count == 2:
        descending = is_numeric(levels) and levels[1] < levels[0]
        return Coding([name], np.vstack([average, -weights if descending else weights]))
    return Coding([f"{name}[{level}]" for level in levels[1:]], np.vstack([average, weights]))


class Regression:
    """The terms of a grid, ready to be estimated for one metric after another."""

    def __init__(self, factors: Mapping[str, Sequence[Any]], paired: bool) -> None:
        self.paired = paired
        self.codings = [coding(name, levels) for name, levels in factors.items()]
        names, places = zip(*self._terms(), strict=True)
        self._places = tuple(np.array(places).T)
        self._slopes = [axis for axis, each in enumerate(self.codings) if each.slope]
        self._slope_rows = [names.index(self.codings[axis].terms[0]) for axis in self._slopes]
        self.terms: list[str] = [*names, *(f"pearson_r({names[row]})" for row in self._slope_rows)]

    def _terms(self) -> Iterator[tuple[str, list[int]]]:
        """Each term's name, and the row of weights that it takes from each factor."""
        axes = range(len(self.codings))
        for order in range(1, HIGHEST_ORDER + 1):
            for involved in combinations(axes, order):
                for terms in product(*(enumerate(self.codings[at].terms, 1) for at in involved)):
                    rows, names = zip(*terms, strict=True)
                    chosen = dict(zip(involved, rows, strict=True))
                    yield ":".join(names), [chosen.get(axis, 0) for axis in axes]

    def fit(self, values: Floats) -> Floats:
        """A row per term of estimate, interval ends and p, from values[*levels, replicate]."""
        cells = CellMeans(values, self.paired)
        estimate = cells.contrast([each.weights for each in self.codings]).at(self._places)
        table = np.column_stack([estimate.value, *estimate.interval(), estimate.p()])
        correlations = [
            # r is 0 exactly when the slope is, so the two share a test.
            [*self._pearson(values, cells, axis, table[row, 0]), table[row, 3]]
            for axis, row in zip(self._slopes, self._slope_rows, strict=True)
        ]
        for rows, each in zip(self._places, self.codings, strict=True):
            table[rows > 0, :3] /= each.unit
        return np.vstack([table, *correlations])

    def _pearson(self, values: Floats, cells: CellMeans, axis: int, slope: float) -> Floats:
        """r over all runs and its interval, by the delta method on Fisher's z."""
        if np.isnan(slope):
            return np.full(3, np.nan)
        centred = values - cells.means.mean()
        spread = np.sqrt(np.nanmean(centred**2, axis=-1).mean())
        if np.nanmax(values) == np.nanmin(values):
            return np.array([0, 0, 0] if cells.counts.min() > 1 else [0, np.nan, np.nan], float)
        weights = self.codings[axis].weights[1]
        x = np.expand_dims(weights / weights.std(), [at for at in range(values.ndim) if at != axis])
        y = centred / spread
        r = np.clip(slope / (len(weights) * weights.std() * spread), -1, 1)
        influence = CellMeans(y * (x - r / 2 * y), self.paired)
        _, error, df = influence.contrast([each.weights[0] for each in self.codings])
        inside = np.clip(r, -1 + 1e-15, 1 - 1e-15)
        z = Estimate(np.arctanh(inside), error / (1 - inside**2), df)
        return np.array([r, *np.tanh(z.interval())])
