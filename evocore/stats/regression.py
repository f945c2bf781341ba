"""Slopes, main effects, interactions and Pearson correlations on a full grid."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np

from evocore.stats.contrasts import CellMeans
from evocore.stats.intervals import Floats, PointEstimate, critical, ratio_interval
from evocore.stats.scales import is_numeric, scale_of, switched_on

HIGHEST_ORDER = 3


class Coding(NamedTuple):
    """A factor's terms. Row 0 of `weights` averages over the factor, and row k is term k."""

    terms: list[str]
    weights: Floats
    slope: tuple[int, ...] = ()
    """If the first term is a slope, the levels that it is taken over."""
    span: float = 1.0
    """The range of those levels. The weights give the change over all of it, which unlike the
    slope has the size of the metric however large or small the levels are."""

    def spans(self) -> Floats:
        """For each row of weights, what its sum is divided by to give the term."""
        return np.where(np.arange(len(self.weights)) == 1, self.span, 1.0)


def coding(name: str, levels: Sequence[Any]) -> Coding:
    count, on = len(levels), switched_on(name, levels)
    average = np.full(count, 1 / count)
    if len(on) < count:
        switch = np.full(count, -1.0)
        switch[on] = 1 / len(on)
        if len(on) == 1:
            return Coding([name], np.stack([average, switch]))
        among = coding(name, [levels[place] for place in on])
        weights = np.stack([average, np.zeros(count), switch])
        weights[1, on] = among.weights[1]
        slope = tuple(on) if among.slope else ()
        return Coding([*among.terms, f"{name}[on]"], weights, slope, among.span)
    if is_numeric(levels) and count > 2:
        scale = scale_of(name, levels)
        span = float(np.ptp(scale.positions))
        shares = (scale.positions - scale.positions.min()) / span
        centred = shares - shares.mean()
        weights = np.stack([average, centred / (centred @ centred)])
        return Coding([scale.term], weights, tuple(on), span)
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
        self.tests = [*range(len(names)), *self._slope_rows]
        """For each term, the one whose test it has: r is 0 exactly when the slope is."""

    def _terms(self) -> Iterator[tuple[str, list[int]]]:
        """Each term's name, and the row of weights that it takes from each factor."""
        axes = range(len(self.codings))
        for order in range(1, HIGHEST_ORDER + 1):
            for involved in combinations(axes, order):
                for terms in product(*(enumerate(self.codings[at].terms, 1) for at in involved)):
                    rows, names = zip(*terms, strict=True)
                    chosen = dict(zip(involved, rows, strict=True))
                    yield ":".join(names), [chosen.get(axis, 0) for axis in axes]

    def changes(self, values: Floats, width: float = np.inf) -> Floats:
        """A row per term of estimate, interval ends and p, from values[*levels, replicate].

        A slope is given as the change over its axis's range. `width` is how far apart two values
        of the metric can be.
        """
        cells = CellMeans(values, self.paired)
        estimate = cells.contrast([each.weights for each in self.codings]).at(self._places)
        sizes = [abs(each.weights).sum(axis=1) for each in self.codings]
        most = np.prod([own[rows] for own, rows in zip(sizes, self._places, strict=True)], axis=0)
        ends = np.clip(estimate.interval(), -most * width / 2, most * width / 2)
        table = np.column_stack([estimate.value, *ends, estimate.p()])
        correlations = [
            [*self._pearson(values, axis, estimate.at(row)), table[row, 3]]
            for axis, row in zip(self._slopes, self._slope_rows, strict=True)
        ]
        return np.vstack([table, *correlations])

    def per_unit(self, changes: Floats) -> Floats:
        """The rows of `changes`, with each slope per unit of its axis."""
        table = changes.copy()
        with np.errstate(over="ignore"):
            for rows, each in zip(self._places, self.codings, strict=True):
                table[: len(rows), :3] /= each.spans()[rows, None]
        return table

    def _pearson(self, values: Floats, axis: int, change: PointEstimate) -> Floats:
        """r over all runs at the slope's levels, and its interval."""
        if np.isnan(change.value):
            return np.full(3, np.nan)
        levels = list(self.codings[axis].slope)
        values, weights = values.take(levels, axis), self.codings[axis].weights[1, levels]
        if np.nanmax(values) == np.nanmin(values):
            return np.array([0, *change.interval()], float)
        centred = values - CellMeans(values, self.paired).means.mean()
        spread = np.sqrt(np.nanmean(centred**2, axis=-1).mean())
        x = np.expand_dims(weights / weights.std(), tuple(set(range(values.ndim)) - {axis}))
        y, unit = centred / spread, len(weights) * weights.std() * spread
        r = float(np.clip(change.value / unit, -1, 1))
        if np.isnan(change.error) or abs(r) == 1:
            return np.array([r, *np.clip(np.divide(change.interval(), unit), -1, 1)])
        # r is the sine of the angle whose tangent is the slope over the SD about the line.
        averages = [np.full(count, 1 / count) for count in values.shape[:-1]]
        sd = np.sqrt(1 - r**2)
        on_slope, on_sd = x * y, (y - r * x) ** 2 / (2 * sd)
        first, second, both, of_mean = (
            float(CellMeans(influence, self.paired).contrast(averages).error)
            for influence in (on_slope, on_sd, on_slope + on_sd, y)
        )
        link = (both**2 - first**2 - second**2) / (2 * first * second) if first * second else 0
        t, error = float(critical(change.df)), float(change.error / unit)
        # Fitting the line took the noise of its mean and its slope out of the residuals.
        unbiased = np.linalg.norm([sd, of_mean, error])
        # A few runs often miss the tails, so never claim less error than normal data have.
        doubt = max(second, np.sqrt(values.shape[-1] / 2) * of_mean**2 / sd)
        limits = unbiased * np.exp(np.array([-t, t]) * doubt / sd)
        ends = ratio_interval(r, t * error, sd, limits, link and link * second / doubt)
        return np.array([r, *np.sin(np.arctan(ends))])
