"""How a metric depends on the factors: their scales, one linear model, and their ranking."""

from collections.abc import Callable, Sequence
from itertools import combinations, product
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evocore.errors import InputError
from evocore.experiment.experiment import Experiment
from evocore.experiment.factors import Factor, Indices, from_grid
from evocore.stats.intervals import Floats, PointEstimate
from evocore.stats.summary import CellMeans, sum_of_squares

MIN_GAP = 0.015
"""Points closer than this share of an axis overlap."""
MAX_ENTRIES = 60_000_000
"""Terms × cells. Interactions are left out where they would take more memory than this."""
CELLS_PER_TERM = 5
"""Unless the cells are crossed, interactions need this many cells for each term."""


class Scale(NamedTuple):
    """The scale on which a numeric factor is regressed, interpolated and drawn."""

    term: str
    """The name of its slope, such as `log10(beta)`."""
    positions: Floats
    """Where the levels lie on it."""
    forth: Callable[[Floats], Floats]
    """From values of the parameter to positions."""
    back: Callable[[Floats], Floats]
    """From positions to values of the parameter."""
    linear_within: float | None = None
    """For a logarithmic scale, up to which size it is linear so as to pass through 0."""


def scale_of(factor: Factor) -> Scale:
    """The scale of a factor's amounts, which are all its levels but one that means off."""
    values = factor.array[factor.on].astype(float)
    if factor.scale == "reciprocal":
        return Scale(f"1/{factor.name}", _reciprocal(values), _reciprocal, _reciprocal)
    if factor.scale == "log":
        return _logarithmic(factor.name, values)
    return Scale(factor.name, values, np.asarray, np.asarray)


def scale_of_levels(levels: Sequence[float]) -> Scale:
    """The scale that a factor with just these levels would have."""
    return scale_of(from_grid({"": levels})[""])


def curve_scale(levels: Sequence[float]) -> Scale:
    """The scale of a plot's axis. No estimate depends on it.

    It is that of a slope, unless levels such as 0, 0.001, 0.01, 0.1 would crowd together on it.
    """
    scale = scale_of_levels(levels)
    if scale.term or len(levels) < 3 or _smallest_gap(scale.positions) > MIN_GAP:
        return scale
    spread = _logarithmic("", scale.positions)
    return spread if _smallest_gap(spread.positions) > 3 * _smallest_gap(scale.positions) else scale


def _logarithmic(name: str, values: Floats) -> Scale:
    if values.min() > 0:
        return Scale(
            f"log10({name})", np.log10(values), np.log10, lambda positions: 10.0**positions, 0
        )
    # The step from 0 to the nearest level is as long as a decade.
    least = float(abs(values[values != 0]).min())

    def forth(given: Floats) -> Floats:
        beyond = np.log10(np.maximum(abs(given), least)) - np.log10(least)
        return np.asarray(given.clip(-least, least) / least + np.sign(given) * beyond)

    def back(positions: Floats) -> Floats:
        beyond = 10.0 ** (np.maximum(abs(positions) - 1, 0) + np.log10(least))
        return np.asarray(positions.clip(-1, 1) * beyond)

    term = f"log10({name}), and in {name} within {least:g} of 0"
    return Scale(term, forth(values), forth, back, least)


def _smallest_gap(positions: Floats) -> float:
    """The smallest gap, as a share of the whole range."""
    return float(np.diff(np.sort(positions)).min() / np.ptp(positions))


def _reciprocal(values: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return 1 / values


class Term(NamedTuple):
    """One column of the linear model."""

    name: str
    column: Floats
    """Centred, and scaled so that its coefficient is the change over the whole range."""
    span: float = 1.0
    """That range. The coefficient over the span is the estimate per unit."""
    slope_cells: NDArray[np.bool_] | None = None
    """For a slope, the cells that it is taken over."""
    order: int = 1
    """The number of factors that it involves."""


def main_terms(factor: Factor) -> list[Term]:
    """A slope, or a difference between levels. A level that means off gets a term of its own."""
    name, amounts = factor.name, factor.array[factor.on]

    def difference(term: str, holds: NDArray[np.bool_]) -> Term:
        return Term(term, holds - holds.mean())

    if factor.scale == "named":
        return [
            difference(name if len(amounts) == 2 else f"{name}[{level}]", factor.codes == code)
            for code, level in enumerate(factor.levels[1:], 1)
        ]
    on = factor.on[factor.codes]
    if len(amounts) == 1:
        return [difference(name, on)]
    scale, is_slope = scale_of(factor), len(amounts) > 2
    values = factor.values(on).astype(float)
    positions = scale.forth(values) if is_slope else (values == values.max()).astype(float)
    span, column = float(np.ptp(positions)), np.zeros(len(on))
    shares = (positions - positions.min()) / span
    column[on] = shares - shares.mean()
    term = Term(scale.term, column, span, on) if is_slope else Term(name, column)
    return [term] if on.all() else [term, difference(f"{name}[on]", on)]


def _interactions(factors: Sequence[list[Term]], order: int) -> list[Term]:
    return [
        Term(
            ":".join(term.name for term in terms),
            np.prod([term.column for term in terms], axis=0),
            prod(term.span for term in terms),
            order=order,
        )
        for group in combinations(factors, order)
        for terms in product(*group)
    ]


class LeastSquares:
    """The solution for one model matrix[cell, term], whose first column is the intercept."""

    def __init__(self, matrix: Floats) -> None:
        self.matrix, square = matrix, matrix.T @ matrix
        inverse = np.linalg.pinv(square, rcond=1e-11, hermitian=True)
        self.estimable = np.diag(inverse @ square) > 1 - 1e-4
        self.weights: Floats = inverse @ matrix.T
        """Each coefficient as a weighted sum of the cells' means."""
        for row in self.weights:
            row[abs(row) < 1e-10 * abs(row).max()] = 0

    def scatter(self, cells: CellMeans, scenarios: int, weights: Floats) -> PointEstimate:
        """The error of weights[sum, cell] that the scatter about the fit shows, by HC3."""
        known = self.matrix[:, 0] > 0
        means = (cells.means - cells.means[known.argmax()]) * known
        leverage = np.einsum("ct,tc->c", self.matrix, self.weights)
        # The fit passes through a cell that alone decides a term, so only its runs show an error.
        alone = leverage > 1 - 1e-9
        residuals = (means - self.matrix @ (self.weights @ means)) / np.where(
            alone, 1, 1 - leverage
        )
        residuals[alone] = np.sqrt(cells.variances[alone])
        # The scenarios at one point share its residual, unless their runs are independent.
        scores = (weights * residuals).reshape(len(weights), scenarios, -1).sum(axis=1)
        # A term that rests on a few cells, such as a rare choice, has few degrees of freedom.
        effective = sum_of_squares(weights) ** 2 / np.maximum(sum_of_squares(weights**2), 1e-300)
        df = np.minimum(effective, known.sum() - len(self.weights))
        counts = np.where(weights[:, alone] != 0, cells.counts[alone], np.inf)
        fewest = counts.min(axis=1, initial=np.inf)
        error = np.where(fewest < 2, np.nan, np.sqrt(sum_of_squares(scores)))
        df = np.where(np.isfinite(fewest), fewest - 1, df)
        return PointEstimate(weights @ means, error, np.maximum(df, 1))


class Regression:
    """The terms of an experiment, ready to be estimated for one metric after another.

    Among crossed cells, a term is a fixed sum of means, and only the runs' noise makes it
    uncertain. Other cells are a sample of the region that they cover, so their scatter about the
    fit counts too. That scatter is also all that one run of each cell can show.
    """

    def __init__(self, experiment: Experiment, interactions: bool = True) -> None:
        self._crossed, count = experiment.crossed, experiment.cell_count
        self.uses_scatter = not self._crossed or experiment.sampling.runs == 1
        self._scenarios = 1 if self._crossed else len(experiment.scenarios)
        room = MAX_ENTRIES // count
        named = (factor for factor in experiment.factors.values() if factor.scale == "named")
        if (levels := sum(len(factor.levels) for factor in named)) > max(room, 20):
            raise InputError(
                f"effects cannot fit {levels:,} named levels over {count:,} cells. "
                "Keep a part of the result with only."
            )
        factors = [main_terms(experiment.factors[name]) for name in experiment.varying]
        self.terms = [*terms for terms in factors]
        if count <= len(self.terms):
            raise InputError(
                f"effects needs more points than terms, and has {count:,} for "
                f"{len(self.terms):,}. Add points, or vary fewer parameters."
            )
        self._fit = LeastSquares(_model_matrix(self.terms))
        if tied := [self.terms[at].name for at in np.flatnonzero(~self._fit.estimable[1:])]:
            raise InputError(f"effects cannot tell {', '.join(tied)} apart: they change together.")
        if not interactions:
            return
        if not self._crossed:
            room = min(room, experiment.cells_per_scenario // CELLS_PER_TERM)
        for order in (2, 3) if self._crossed else (2,):
            added = sum(prod(map(len, group)) for group in combinations(factors, order))
            if not added or len(self.terms) + added > room:
                break
            terms = self.terms + _interactions(factors, order)
            if (fit := LeastSquares(_model_matrix(terms))).estimable.all():
                self.terms, self._fit = terms, fit

    def changes(self, cells: CellMeans, width: float = np.inf) -> Floats:
        """A row per term of its change over the range, the ends of the interval, and p.

        `width` is how far apart two values of the metric can be, which limits the intervals.
        """
        fit, known = self._fit, cells.counts > 0
        if not (self._crossed or known.all()):
            fit = LeastSquares(fit.matrix * known[:, None])
        scatter = fit.scatter(cells, self._scenarios, fit.weights) if self.uses_scatter else None
        estimate = cells.contrast(fit.weights, scatter)
        with np.errstate(invalid="ignore"):
            limit = abs(fit.weights).sum(axis=1) * width / 2
        ends = np.clip(estimate.interval(), -limit, limit)
        table = np.column_stack([estimate.value, *ends, estimate.p()])
        table[~fit.estimable] = np.nan
        return table[1:]

    def correlations(self, cells: CellMeans) -> Floats:
        """For each slope, Pearson's r over all the runs at its levels. NaN for other terms."""
        return np.array([_pearson(term, cells) for term in self.terms])


def _model_matrix(terms: Sequence[Term]) -> Floats:
    return np.column_stack([np.ones_like(terms[0].column), *(term.column for term in terms)])


def _pearson(term: Term, cells: CellMeans) -> float:
    if term.slope_cells is None or not (counts := cells.counts * term.slope_cells).any():
        return np.nan
    x, y = (side - np.average(side, weights=counts) for side in (term.column, cells.means))
    within = (cells.variances * cells.df) @ counts
    spread = np.sqrt((x**2 @ counts) * (y**2 @ counts + within))
    return float(np.clip(x * y @ counts / spread, -1, 1)) if spread else 0.0


def bins(factor: Factor, max_bins: int) -> Indices:
    """Each cell's bin: its level if they are few or named, else one of equally full ranges.

    Bins rise with the level. Off and infinity each have their own.
    """
    if factor.scale == "named":
        return factor.codes
    values = factor.values().astype(float)
    if len(factor.levels) > max_bins:
        plain = factor.on[factor.codes] & np.isfinite(values)
        edges = np.quantile(values[plain], np.arange(max_bins) / max_bins, method="lower")
        values[plain] = edges[np.searchsorted(edges, values[plain], "right") - 1]
    return np.unique(values, return_inverse=True)[1]


def group_means(cells: CellMeans, groups: Indices) -> PointEstimate:
    """The mean of the cells in each group, taken as a sample of the region that they cover."""
    members: Any = (groups == np.arange(groups.max() + 1)[:, None]) & (cells.counts > 0)
    sizes = members.sum(axis=1)
    weights = members / np.maximum(sizes, 1)[:, None]
    means = weights @ cells.means
    squares = members @ (cells.means - means[groups]) ** 2
    error = np.sqrt(squares / np.where(sizes > 1, sizes * (sizes - 1), np.nan))
    estimate = cells.contrast(weights, PointEstimate(means, error, np.maximum(sizes - 1, 1)))
    return estimate._replace(value=np.where(sizes > 0, estimate.value, np.nan))


def shares(experiment: Experiment, column: NDArray[Any]) -> dict[str, float]:
    """Each factor's share of the variance of the cells' means.

    On a grid that includes its interactions, and among points it does not.
    """
    cells = CellMeans(column.astype(float).reshape(experiment.cell_count, -1), paired=False)
    known = cells.counts > 0
    if not known.any() or np.ptp(cells.means[known]) <= cells.rounding.max():
        return dict.fromkeys(experiment.varying, 0.0)
    means = np.where(known, cells.means - cells.means[known].mean(), 0)
    if experiment.crossed:
        grid = means.reshape(*map(len, experiment.varying.values()))
        return {
            key: float(grid.var(axis=axis).mean() / grid.var())
            for axis, key in enumerate(experiment.varying)
        }
    max_bins = int(np.clip(np.sqrt(known.sum()) / 2, 2, 12))
    return {
        key: _explained(means[known], bins(experiment.factors[key], max_bins)[known])
        for key in experiment.varying
    }


def _explained(centred: Floats, groups: Indices) -> float:
    """Adjusted R² of the groups' means, so that many groups do not win by chance."""
    counts = np.bincount(groups)
    between = (np.bincount(groups, centred) ** 2 / np.maximum(counts, 1)).sum()
    df = len(centred) - np.count_nonzero(counts)
    within = 1 - between / (centred @ centred)
    return float(1 - within * (len(centred) - 1) / df) if df else 0.0
