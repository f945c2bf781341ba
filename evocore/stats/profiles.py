"""What each factor does to a metric, as far as the runs support saying so.

A factor's profile is the metric's mean at each of its levels, with the other factors averaged out
by one additive model. Whether it rises, turns or levels off is then read from differences within
the profile. Every difference that could have been chosen counts in a Bonferroni correction.
"""

from collections.abc import Iterable, Sequence
from math import sqrt
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evocore.experiment.factors import Factor, Indices
from evocore.stats.intervals import ALPHA, Floats, PointEstimate, Z
from evocore.stats.regression import CELLS_PER_TERM, LeastSquares, scale_of
from evocore.stats.summary import CellMeans

POINT = "point"
"""The name of the factor that stands for several whose effects cannot be told apart."""
MAX_LEVELS = 128
MAX_ENTRIES = 200_000
"""Levels × cells. A factor with more, or with more levels, is read at a few knots."""
MAX_KNOTS = 10
MIN_SEPARATION = 0.1
"""Of the smallest eigenvalue of the factors' correlations. For two, it means |r| ≤ 0.9."""
MIN_TWINS = 30
"""So many pairs of cells that differ in one factor alone can show that it changes nothing."""
SLIGHT = 0.1
"""A share of a whole change that is not worth mentioning."""
MAX_REST = 0.25
"""A profile is flat along a stretch that has clearly less than this share of its change."""

type Shape = Literal["changes", "turns", "unclear", "identical", "unknown"]


class Axis(NamedTuple):
    """A factor, and the levels at which its profile is read."""

    factor: Factor
    levels: tuple[Any, ...]
    """Amounts rise, and any that stands for "off" comes last."""
    basis: Floats
    """basis[cell, level] is 1 at a cell's own level, or is shared by the two on either side."""
    strata: Indices
    """Numbers the sets of cells that differ in this factor alone."""
    exact: bool
    """Whether each level is run at the same values of the others, and has a mean of its own."""

    @property
    def ordered(self) -> bool:
        return self.factor.scale != "named"


class Effect(NamedTuple):
    """A profile, and what can be said of it. The integers are positions among its levels."""

    axis: Axis
    means: Floats
    shape: Shape
    start: int
    end: int
    """The levels between which it changes. For names, the lowest mean and the highest."""
    turn: int | None = None
    flat_from: int | None = None
    flat_until: int | None = None
    bound: float = np.nan
    """If nothing is clear, the largest change that the 95% intervals allow."""
    size: float = 0.0
    """A clear change, in standard deviations of all the runs."""

    @property
    def clear(self) -> bool:
        return self.shape in ("changes", "turns")

    @property
    def quoted(self) -> list[int]:
        """The start, the end and any turn."""
        return [self.start, self.end, *([] if self.turn is None else [self.turn])]

    @property
    def change(self) -> float:
        return float(self.means[self.end] - self.means[self.start])


class Profiles:
    """The additive model of a table of cells, ready for one metric after another.

    Parameters
    ----------
    factors
        The columns that vary.
    repeated
        Whether each cell has runs enough to show its own noise.
    scenarios
        How many times the same points follow each other in the table.
    """

    def __init__(self, factors: Sequence[Factor], repeated: bool, scenarios: int = 1) -> None:
        self.axes: list[Axis] = []
        strata = _strata(factors)
        matched = [_is_matched(*pair) for pair in zip(factors, strata, strict=True)]
        self._scenarios = 1 if all(matched) else scenarios
        knots = int(np.clip(0.7 * sqrt(len(strata[0]) / len(factors)), 2, MAX_KNOTS))
        for factor, own, is_matched in zip(factors, strata, matched, strict=True):
            small = len(factor.levels) <= min(MAX_LEVELS, MAX_ENTRIES / len(own))
            exact = is_matched and repeated and (small or factor.scale == "named")
            self.axes.append(Axis(factor, *_basis(factor, None if exact else knots), own, exact))
        blocks = [axis.basis[:, 1:] for axis in self.axes]
        self._starts = np.cumsum([1, *(block.shape[1] for block in blocks)])
        self._whole = LeastSquares(np.column_stack([np.ones(len(strata[0])), *blocks]))

    def of(self, cells: CellMeans, alpha: float) -> Reading:
        """Read a metric. The chance of any false claim about it is at most `alpha`."""
        fit, known = self._whole, cells.counts > 0
        if not known.all():
            fit = LeastSquares(fit.matrix * known[:, None])
        # Each level's mean is the model's value there, with the other factors at their averages.
        average, rows = fit.matrix.sum(axis=0) / max(known.sum(), 1), []
        for axis, start, stop in zip(self.axes, self._starts, self._starts[1:], strict=False):
            own = np.tile(average, (len(axis.levels), 1))
            own[:, start:stop] = np.eye(len(axis.levels))[:, 1:]
            rows.append(own)
        return Reading(self.axes, rows, fit, cells, alpha, self._scenarios)


class Reading:
    """One metric's `effects`, and the fit from which they were read.

    Attributes
    ----------
    rows
        For each effect, rows[level, term] gives its means from the model's coefficients.
    residuals
        What the model leaves of each cell's mean.
    alpha
        Each factor's share of the chance of a false claim. Dependences have one share more.
    """

    def __init__(
        self,
        axes: Sequence[Axis],
        rows: Sequence[Floats],
        fit: LeastSquares,
        cells: CellMeans,
        alpha: float,
        scenarios: int,
    ) -> None:
        self.fit, self.cells, self._scenarios = fit, cells, scenarios
        self._known = cells.counts > 0
        self.alpha = alpha / (len(axes) + (len(axes) > 1))
        self._sd = float(np.nanstd(cells.values)) if self._known.any() else 0.0
        self._coefficients = fit.weights @ cells.means
        self.residuals: Floats = cells.means - fit.matrix @ self._coefficients
        self.rows: list[Floats] = []
        self.effects: list[Effect] = []
        projection = fit.weights @ fit.matrix
        for axis, own in zip(axes, rows, strict=True):
            # A level at which the metric is missing drops out.
            kept = np.flatnonzero(abs(own @ projection - own).max(axis=1) < 1e-6)
            if len(kept) < len(own):
                levels = tuple(axis.levels[at] for at in kept)
                axis = axis._replace(levels=levels, basis=axis.basis[:, kept])
            self.rows.append(own[kept])
            self.effects.append(self._effect(axis, own[kept]))

    def _effect(self, axis: Axis, rows: Floats) -> Effect:
        """Read a profile. rows[level, term] gives its means from the coefficients."""
        means = rows @ self._coefficients
        if len(means) < 2:
            return Effect(axis, means, "unknown", 0, 0)
        if self._changes_nothing(axis):
            return Effect(axis, means, "identical", 0, len(means) - 1, bound=0)
        read = self._along_amounts if axis.ordered else self._among_names
        effect, differences = read(axis, rows, means)
        if effect.clear:
            return effect._replace(size=np.ptp(means[effect.quoted]) / self._sd)
        bound = float(np.abs(differences.interval()).max())
        return effect._replace(shape="unknown" if np.isnan(bound) else "unclear", bound=bound)

    def _among_names(self, axis: Axis, rows: Floats, means: Floats) -> tuple[Effect, PointEstimate]:
        low, high, count = int(means.argmin()), int(means.argmax()), len(means)
        gap = self._combine(rows[[high]] - rows[low], axis.exact)
        clear = gap.p()[0] < self.alpha / (count * (count - 1) / 2)
        return Effect(axis, means, "changes" if clear else "unclear", low, high), gap

    def _along_amounts(
        self, axis: Axis, rows: Floats, means: Floats
    ) -> tuple[Effect, PointEstimate]:
        last, peak, dip = len(means) - 1, int(means.argmax()), int(means.argmin())
        pairs = [(0, last), (0, peak), (peak, last), (0, dip), (dip, last)]
        gaps = [rows[end] - rows[start] for start, end in pairs]
        # The trend weighs each level by its cells and by its distance from the middle one.
        mass = self._known @ axis.basis
        middles = mass.cumsum() - mass / 2
        trend = (mass * (middles / mass.sum() - 0.5) / mass.sum()) @ rows
        found = self._combine(np.array([*gaps, trend]), axis.exact)
        # The ends, the trend and the levels between them each have a third of the chance.
        inner = 2 * max(last - 1, 1)
        clear = found.p() < self.alpha / 3 / np.array([1, inner, inner, inner, inner, 1])
        notable = abs(found.value[:-1]) >= SLIGHT * np.ptp(means)
        clear, trending = clear[:-1] & notable, clear[-1]
        if trending and not clear.any():
            # A clear trend gives the direction, and the levels that are quoted must differ in it.
            clear = notable & ((found.value * found.value[-1] > 0) & (found.p() < ALPHA))[:-1]
        effect, sizes = Effect(axis, means, "changes", 0, last), abs(found.value[:-1])
        turns = {
            level: sizes[legs].min()
            for level, legs in ((peak, slice(1, 3)), (dip, slice(3, 5)))
            if clear[legs].all()
        }
        if turns:
            effect = effect._replace(shape="turns", turn=max(turns, key=turns.__getitem__))
        elif clear[0]:
            effect = self._with_flat_stretch(effect, rows)
        elif clear.any():
            start, end = pairs[int((sizes * clear).argmax())]
            effect = effect._replace(start=start, end=end)
        else:
            effect = effect._replace(shape="unclear")
        return effect, found.at(slice(len(pairs)))

    def _with_flat_stretch(self, effect: Effect, rows: Floats) -> Effect:
        """Note whether a change is all but over by the middle of the range, or has not begun."""
        levels = np.array(effect.axis.levels, float)
        amounts = np.isfinite(levels) & (levels != effect.axis.factor.off)
        if amounts.sum() < 3:
            return effect
        middle = (levels[0] + levels[amounts].max()) / 2
        done = (effect.means - effect.means[0]) / effect.change
        knee = int((done >= 1 - SLIGHT).argmax())
        onset = int(np.flatnonzero(done <= SLIGHT)[-1])
        if amounts[knee] and levels[knee] <= middle:
            rest, flat = rows[-1] - rows[knee], effect._replace(flat_from=knee)
        elif levels[onset] >= middle:
            rest, flat = rows[onset] - rows[0], effect._replace(flat_until=onset)
        else:
            return effect
        margin = np.sign(effect.change) * (MAX_REST * (rows[-1] - rows[0]) - rest)
        # This only qualifies a change that is clear, so it needs no share of the chance.
        below, _ = self._combine(margin[None], effect.axis.exact).interval()
        return flat if below[0] > 0 else effect

    def _combine(self, rows: Floats, exact: bool) -> PointEstimate:
        """Weighted sums of the coefficients."""
        return self.estimate(rows @ self.fit.weights, exact)

    def estimate(self, weights: Floats, exact: bool) -> PointEstimate:
        """Weighted sums of the means. Unless they are exact, the cells' scatter counts too."""
        weights[abs(weights) < 1e-10 * abs(weights).max(axis=1, keepdims=True)] = 0
        scatter = None
        if not (exact and self._known.all()):
            scatter = self.fit.scatter(self.cells, self._scenarios, weights)
        found = self.cells.contrast(weights, scatter)
        # A few runs can agree by chance, and an unseen one may then differ by as much as the sum.
        # Paired runs differ by a constant through no chance if the metric itself never repeats.
        if self.cells.variances.all() and not self.cells.steps.any():
            return found
        unseen = np.isinf(found.df) * Z * abs(found.value) / self.cells.values.shape[1]
        return found._replace(error=np.maximum(found.error, unseen))

    def _changes_nothing(self, axis: Axis) -> bool:
        """Whether cells that differ in this factor alone have the very same runs."""
        cells, twins = self.cells, np.unique(axis.strata, return_index=True)[1][axis.strata]
        differing = np.count_nonzero(axis.factor.codes != axis.factor.codes[twins])
        if not (axis.exact or differing >= min(MIN_TWINS, len(twins) // 2)) or not differing:
            return False
        tolerance = cells.rounding.max()
        return bool(abs(cells.means - cells.means[twins]).max() <= tolerance) and np.allclose(
            cells.values, cells.values[twins], rtol=0, atol=tolerance, equal_nan=True
        )


def fullest_axis(effects: Iterable[Effect]) -> Axis:
    """Of one factor's effects, the axis of that which lacks values at the fewest levels."""
    return max((effect.axis for effect in effects), key=lambda axis: len(axis.levels))


def separable(factors: Sequence[Factor]) -> tuple[list[Factor], list[Factor]]:
    """Return factors whose effects can be told apart, and the parameters that are tied in them.

    Of parameters that change together, the first stands for the others. If there are too few points
    to fit a model, the factor `POINT` stands for all. Its levels are the cells where each begins.
    """
    strata = _strata(factors)
    loose = [own for own, its in zip(factors, strata, strict=True) if not _is_matched(own, its)]
    if len(loose) < 2:
        return list(factors), []
    codes, _ = pd.factorize(_keys(loose).sum(axis=0))
    terms = 1 + sum(len(own.levels) - 1 if own.scale == "named" else 1 for own in loose)
    if codes.max() + 1 < CELLS_PER_TERM * terms:
        firsts = tuple(np.unique(codes, return_index=True)[1].tolist())
        others = [own for own in factors if own not in loose]
        return [*others, Factor(POINT, firsts, codes, "named")], loose
    ranks = np.array([own.array.argsort().argsort()[own.codes] for own in loose])
    correlations = np.asarray(np.corrcoef(ranks))
    kept, tied = [0], set()
    for place in range(1, len(loose)):
        trial = [*kept, place]
        if np.linalg.eigvalsh(correlations[np.ix_(trial, trial)])[0] >= MIN_SEPARATION:
            kept = trial
        else:
            likeness = abs(correlations[place, kept])
            tied |= {place, *np.compress(likeness >= likeness.max() / 2, kept)}
    dropped = [own for place, own in enumerate(loose) if place not in kept]
    return [own for own in factors if own not in dropped], [loose[at] for at in sorted(tied)]


def _keys(factors: Iterable[Factor]) -> NDArray[np.uint64]:
    """A hash of each factor's level in each cell. Sums of them identify combinations of levels."""
    generator = np.random.default_rng(0)
    return np.array([generator.bit_generator.random_raw(len(f.levels))[f.codes] for f in factors])


def _strata(factors: Sequence[Factor]) -> list[Indices]:
    keys = _keys(factors)
    return [pd.factorize(others)[0] for others in keys.sum(axis=0) - keys]


def _is_matched(factor: Factor, strata: Indices) -> bool:
    """Whether every level is run equally often with each combination of the other factors."""
    count = int(strata.max()) + 1
    if count == 1 or count * len(factor.levels) > len(strata):
        return count == 1
    combinations = count * len(factor.levels)
    runs = np.bincount(strata * len(factor.levels) + factor.codes, minlength=combinations)
    return bool(np.ptp(runs) == 0)


def _basis(factor: Factor, max_knots: int | None) -> tuple[tuple[Any, ...], Floats]:
    """Return the levels at which to read a profile, and each cell's weights on them."""
    if factor.scale == "named":
        return factor.levels, np.eye(len(factor.levels))[factor.codes]
    on, values = factor.on[factor.codes], factor.values()
    knots = np.unique(values[on])
    if max_knots and len(knots) > max_knots:
        shares = np.linspace(0, 1, max_knots)
        # Over a wide range of magnitudes, most of the change lies among the small ones.
        if factor.scale == "linear" and 10 <= 10 * knots[0] < knots[-1] and max_knots > 3:
            shares[1:] = np.geomspace(len(values) ** -0.5, 1, max_knots - 1)
        knots = knots[np.unique((shares * (len(knots) - 1)).round().astype(int))]
    forth, sign = scale_of(factor).forth, -1 if factor.scale == "reciprocal" else 1
    places, at = (sign * forth(own.astype(float)) for own in (values[on], knots))
    basis = np.zeros((len(values), len(knots) + (not on.all())))
    basis[on, : len(knots)] = np.transpose([np.interp(places, at, y) for y in np.eye(len(knots))])
    basis[~on, -1] = 1
    return (*knots.tolist(), *([] if on.all() else [factor.off])), basis
