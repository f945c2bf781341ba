"""Slopes, main effects and interactions: one linear model for any table of cells."""

from collections.abc import Sequence
from itertools import combinations, product
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evocore.errors import InputError
from evocore.experiment.design import Experiment
from evocore.experiment.factors import Factor, Indices
from evocore.stats.contrasts import CellMeans, sum_of_squares
from evocore.stats.intervals import Floats, PointEstimate
from evocore.stats.scales import scale_of

MAX_ENTRIES = 60_000_000
"""Terms × cells. Interactions are left out where they would take more memory than this."""
CELLS_PER_TERM = 5
"""Unless the cells are crossed, interactions need this many cells for each term."""


class Term(NamedTuple):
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


class _LeastSquares:
    """The solution for one model matrix[cell, term], whose first column is the intercept."""

    def __init__(self, matrix: Floats) -> None:
        self.matrix, square = matrix, matrix.T @ matrix
        inverse = np.linalg.pinv(square, rcond=1e-11, hermitian=True)
        self.estimable = np.diag(inverse @ square) > 1 - 1e-4
        self.weights: Floats = inverse @ matrix.T
        """Each coefficient as a weighted sum of the cells' means."""
        for row in self.weights:
            row[abs(row) < 1e-10 * abs(row).max()] = 0

    def scatter(self, cells: CellMeans, scenarios: int) -> PointEstimate:
        """The error that the cells' scatter about the fit shows, from HC3 residuals."""
        known, weights = self.matrix[:, 0] > 0, self.weights
        means = (cells.means - cells.means[known.argmax()]) * known
        leverage = np.einsum("ct,tc->c", self.matrix, weights)
        # The fit passes through a cell that alone decides a term, so only its runs show an error.
        alone = leverage > 1 - 1e-9
        residuals = (means - self.matrix @ (weights @ means)) / np.where(alone, 1, 1 - leverage)
        residuals[alone] = np.sqrt(cells.variances[alone])
        # The scenarios at one point share its residual, unless their runs are independent.
        scores = (weights * residuals).reshape(len(weights), scenarios, -1).sum(axis=1)
        # A term that rests on a few cells, such as a rare choice, has few degrees of freedom.
        effective = sum_of_squares(weights) ** 2 / np.maximum(sum_of_squares(weights**2), 1e-300)
        df = np.minimum(effective, known.sum() - len(weights))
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

    def __init__(self, experiment: Experiment) -> None:
        self._crossed, count = experiment.crossed, experiment.cell_count
        self.uses_scatter = not self._crossed or experiment.sampling.runs == 1
        self._scenarios = 1 if self._crossed else len(experiment.scenarios)
        room = MAX_ENTRIES // count
        named = (own for own in experiment.factors.values() if own.scale == "named")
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
        self._fit = _LeastSquares(_model_matrix(self.terms))
        if tied := [self.terms[at].name for at in np.flatnonzero(~self._fit.estimable[1:])]:
            raise InputError(f"effects cannot tell {', '.join(tied)} apart: they change together.")
        if not self._crossed:
            room = min(room, experiment.cells_per_scenario // CELLS_PER_TERM)
        for order in (2, 3) if self._crossed else (2,):
            added = sum(prod(map(len, group)) for group in combinations(factors, order))
            if not added or len(self.terms) + added > room:
                break
            terms = self.terms + _interactions(factors, order)
            if (fit := _LeastSquares(_model_matrix(terms))).estimable.all():
                self.terms, self._fit = terms, fit

    def changes(self, cells: CellMeans, width: float = np.inf) -> Floats:
        """A row per term of its change over the range, the ends of the interval, and p.

        `width` is how far apart two values of the metric can be, which limits the intervals.
        """
        fit, known = self._fit, cells.counts > 0
        if not (self._crossed or known.all()):
            fit = _LeastSquares(fit.matrix * known[:, None])
        scatter = fit.scatter(cells, self._scenarios) if self.uses_scatter else None
        estimate = cells.contrast(fit.weights, scatter)
        with np.errstate(invalid="ignore"):
            most = abs(fit.weights).sum(axis=1) * width / 2
        ends = np.clip(estimate.interval(), -most, most)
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
    x, y = (own - np.average(own, weights=counts) for own in (term.column, cells.means))
    within = (cells.variances * cells.spare) @ counts
    spread = np.sqrt((x**2 @ counts) * (y**2 @ counts + within))
    return float(np.clip(x * y @ counts / spread, -1, 1)) if spread else 0.0


def bins(factor: Factor, most: int) -> Indices:
    """Each cell's bin: its level if they are few or named, else one of equally full ranges.

    Bins rise with the level. Off and infinity each have their own.
    """
    if factor.scale == "named":
        return factor.codes
    values = factor.values().astype(float)
    if len(factor.levels) > most:
        plain = factor.on[factor.codes] & np.isfinite(values)
        edges = np.quantile(values[plain], np.arange(most) / most, method="lower")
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
