"""Regressions and binned means over a list of points.

Points are taken as a sample of the region that they cover. An estimate's error then has two parts:
which points were drawn and, if runs are paired, which replicates. Both are estimated without
assuming equal variances or a straight line (two-way clustering, with HC3 residuals).
"""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evocore.errors import InputError
from evocore.experiment.design import Experiment
from evocore.stats.contrasts import CellMeans
from evocore.stats.intervals import Floats, PointEstimate
from evocore.stats.scales import is_numeric, sample_scale, switched_on

POINTS_PER_TERM = 5
"""Interactions are fitted only with this many points for each term."""
MOST_TERMS = 150
"""Nor are they beyond this many terms, which bounds the memory for 100,000 points."""
Indices = NDArray[np.integer]


class Term(NamedTuple):
    name: str
    factor: str
    column: Floats
    """Centred, and scaled so that its coefficient is the change over the whole range."""
    span: float = 1.0


def level_numbers(experiment: Experiment) -> dict[str, Indices]:
    """For each factor that varies, which level every cell has."""
    numbers = experiment.level_numbers(np.arange(experiment.cell_count))
    return {key: numbers[key] for key in experiment.varying}


def _terms(key: str, levels: tuple[Any, ...], numbers: Indices) -> list[Term]:
    """Named as on a grid."""

    def indicator(name: str, holds: NDArray[np.bool_]) -> Term:
        return Term(name, key, holds - holds.mean())

    if not is_numeric(levels):
        return [
            indicator(key if len(levels) == 2 else f"{key}[{level}]", numbers == at)
            for at, level in enumerate(levels[1:], 1)
        ]
    on = np.isin(numbers, amounts := switched_on(key, levels))
    if len(amounts) == 1:
        return [indicator(key, on)]
    values, column = np.array(levels)[numbers[on]], np.zeros(len(numbers))
    if len(amounts) == 2:
        name, positions = key, (values == values.max()).astype(float)
    else:
        name, positions, *_ = sample_scale(key, values)
    span = float(np.ptp(positions))
    column[on] = (positions - positions.mean()) / span
    return [Term(name, key, column, span), *[indicator(f"{key}[on]", on)] * (not on.all())]


def _errors(
    value: Floats, weights: Floats, residuals: Floats, cells: CellMeans, scenarios: int, df: Any
) -> PointEstimate:
    """For sums `weights @ means`. The scenarios at one point share its residual."""
    runs = cells.noise.shape[-1]
    scores = (weights * residuals).reshape(len(weights), scenarios, -1).sum(axis=1)
    variance = of_points = np.einsum("tp,tp->t", scores, scores)
    doubt = of_points**2 / np.maximum(df, 1)
    if cells.paired:
        # The residuals already hold the noise that the points do not share.
        of_runs = np.square(weights @ cells.noise).sum(axis=1)
        shared = np.maximum(of_runs - np.square(weights) @ cells.variances, 0)
        variance = of_points + shared if runs > 1 else np.full(len(value), np.nan)
        doubt += (shared > 0) * of_runs**2 / max(runs - 1, 1)
    df = np.divide(variance**2, doubt, out=np.ones_like(doubt), where=doubt > 0)
    slack, error = abs(weights) @ cells.rounding, np.sqrt(variance)
    value, error = (np.where(abs(each) <= slack, 0, each) for each in (value, error))
    return PointEstimate(value, error, np.maximum(df, 1))


class PointRegression:
    """Least squares on the points' means, with the same members as a grid's `Regression`."""

    def __init__(self, experiment: Experiment) -> None:
        self.paired, self.scenarios = not experiment.sampling.independent, len(experiment.scenarios)
        count = experiment.cell_count
        terms = [
            term
            for key, numbers in level_numbers(experiment).items()
            for term in _terms(key, experiment.varying[key], numbers)
        ]
        if count <= len(terms):
            raise InputError(
                f"effects needs more points than terms, and has {count:,} for {len(terms):,}. "
                "Add points, or vary fewer parameters."
            )
        self._matrix = _matrix(terms)
        if (tied := ~_estimable(self._matrix)[1:]).any():
            names = ", ".join(term.name for term, it in zip(terms, tied, strict=True) if it)
            raise InputError(f"effects cannot tell {names} apart: they change together.")
        pairs = [(a, b) for a, b in combinations(terms, 2) if a.factor != b.factor]
        self.interactions = bool(pairs) and len(terms) + len(pairs) <= min(
            MOST_TERMS, experiment.cells_per_scenario / POINTS_PER_TERM
        )
        if self.interactions:
            products = [
                Term(f"{a.name}:{b.name}", "", a.column * b.column, a.span * b.span)
                for a, b in pairs
            ]
            matrix = _matrix(terms + products)
            if _estimable(matrix).all():
                terms, self._matrix = terms + products, matrix
        self.interactions = any(not term.factor for term in terms)
        self.terms = [term.name for term in terms]
        self.tests = list(range(len(terms)))
        self._spans = np.array([term.span for term in terms])
        self._complete = _solved(self._matrix)

    def changes(self, values: Floats, width: float = np.inf) -> Floats:
        """A row per term of estimate, interval ends and p, from values[cell, replicate].

        Points without a value are left out. A line through scattered points can rise by more than
        the metric's `width`, so that limits nothing.
        """
        cells = CellMeans(values, self.paired)
        known = cells.counts > 0
        if not known.any():
            return np.full((len(self.terms), 4), np.nan)
        matrix = self._matrix if known.all() else self._matrix * known[:, None]
        weights, leverage, df, estimable = self._complete if known.all() else _solved(matrix)
        means = (cells.means - cells.means[known][0]) * known
        fitted = weights @ means
        # The fit passes through a point that alone decides a term, so only its runs show an error.
        alone = leverage > 1 - 1e-9
        residuals = (means - matrix @ fitted) / np.where(alone, 1, 1 - leverage)
        residuals[alone] = np.sqrt(cells.variances[alone])
        counts = np.where(abs(weights[:, alone]) > 1e-9, cells.counts[alone], np.inf)
        fewest = counts.min(axis=1, initial=np.inf)
        df = np.where(np.isfinite(fewest), fewest - 1, df)
        estimate = _errors(fitted, weights, residuals, cells, self.scenarios, df)
        estimate.error[fewest < 2] = np.nan
        table = np.column_stack([estimate.value, *estimate.interval(), estimate.p()])
        table[~estimable] = np.nan
        return table[1:]

    def per_unit(self, changes: Floats) -> Floats:
        """The rows of `changes`, with each slope per unit of its axis."""
        return np.column_stack([changes[:, :3] / self._spans[:, None], changes[:, 3]])


def _matrix(terms: list[Term]) -> Floats:
    return np.column_stack([np.ones_like(terms[0].column), *(term.column for term in terms)])


def _inverse(matrix: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """Of the normal equations, and which coefficients they determine."""
    square = matrix.T @ matrix
    inverse = np.linalg.pinv(square, rcond=1e-11, hermitian=True)
    return np.asarray(inverse, float), np.diag(inverse @ square) > 1 - 1e-4


def _estimable(matrix: Floats) -> NDArray[np.bool_]:
    return _inverse(matrix)[1]


def _solved(matrix: Floats) -> tuple[Floats, Floats, Floats, NDArray[np.bool_]]:
    """Each coefficient's weights, each point's leverage, and degrees of freedom."""
    inverse, estimable = _inverse(matrix)
    weights = inverse @ matrix.T
    squares = np.square(weights)
    # A term that rests on a few points, such as a rare choice, has few degrees of freedom.
    effective = squares.sum(axis=1) ** 2 / np.maximum(np.square(squares).sum(axis=1), 1e-300)
    df = np.minimum(effective, np.count_nonzero(matrix[:, 0]) - len(inverse))
    return weights, np.einsum("pt,tp->p", matrix, weights), df, estimable


def bins(key: str, levels: NDArray[Any], numbers: Indices, most: int) -> Indices:
    """Each cell's bin: its level if they are few or named, else one of equally full ranges.

    Bins rise with the level. Off and infinity each have their own.
    """
    if levels.dtype.kind == "U":
        return numbers
    values = levels[numbers].astype(float)
    if len(levels) > most:
        plain = np.isin(numbers, switched_on(key, levels.tolist())) & np.isfinite(values)
        edges = np.quantile(values[plain], np.arange(most) / most, method="lower")
        values[plain] = edges[np.searchsorted(edges, values[plain], "right") - 1]
    return np.unique(values, return_inverse=True)[1]


def binned(cells: CellMeans, groups: Indices) -> PointEstimate:
    """The mean of the points in each bin."""
    weights = ((groups == np.arange(groups.max() + 1)[:, None]) & (cells.counts > 0)).astype(float)
    counts = weights.sum(axis=1)
    weights /= np.maximum(counts, 1)[:, None]
    means = weights @ cells.means
    own = counts[groups]
    residuals = (cells.means - means[groups]) * np.sqrt(own / np.maximum(own - 1, 1))
    estimate = _errors(means, weights, residuals, cells, 1, counts - 1)
    estimate.value[counts < 1] = estimate.error[counts < 2] = np.nan
    return estimate
