"""Intervals, p-values, and their correction for many tests."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtr, stdtrit

Floats = NDArray[np.float64]

ALPHA = 0.05
Z = 1.959963984540054
"""Standard errors on each side of a normal 95% interval."""
ROUNDING = 1e-12
"""Differences below this share of a metric's size are floating-point error, and count as 0."""
RESOLUTION = 1e-6
"""So do those below this share of its SD. The engine's scorers differ by less, but consistently,
and enough paired runs would find that significant."""
MAX_CORRELATION = 1 - 1e-12
"""Metrics that correlate more closely than this differ only by rounding."""


def rounding(size: ArrayLike) -> Floats:
    """The floating-point error in numbers of this size.

    The engine adds a pool's mean last, so a large one brings only the error of that one addition.
    """
    size = np.abs(size)
    return np.asarray(np.maximum(np.minimum(ROUNDING * size, RESOLUTION), np.spacing(size)))


def critical(df: ArrayLike, alpha: float = ALPHA) -> Floats:
    """Standard errors on each side of an interval; missing without degrees of freedom."""
    distinct, places = np.unique(np.asarray(df, float), return_inverse=True)
    return np.asarray(stdtrit(distinct, 1 - alpha / 2)[places])


def wilson(share: Floats, count: ArrayLike) -> tuple[Floats, Floats]:
    """Wilson's 95% interval for a share of so many runs."""
    extra = Z**2 / np.maximum(count, 1)
    reach = np.sqrt(extra * share * (1 - share) + extra**2 / 4)
    low, high = ((share + extra / 2 + side * reach) / (1 + extra) for side in (-1, 1))
    return np.where(share == 0, 0, low), np.where(share == 1, 1, high)


def ratio_interval(value: Any, margin: Any, sd: Any, limits: Floats, correlation: Any) -> Floats:
    """The MOVER interval of value / sd, which holds 0 exactly when value ± margin does.

    Its two ends are on the last axis, where `margin` may differ between them.
    limits: The interval of `sd`, on the first axis.
    correlation: The correlation of the two estimates.
    """
    sides = np.array([-1, 1])
    inner = sides * (value + sides * margin) < 0
    reach = np.maximum(np.where(inner, limits[1] - sd, sd - limits[0]), 0)
    a, b = sd**2 - reach**2, value * sd - np.clip(correlation, -1, 1) * margin * reach
    root = np.sqrt(np.maximum(b**2 - a * (value**2 - margin**2), 0))
    with np.errstate(divide="ignore"):
        return np.asarray((b + sides * root) / a)


class PointEstimate(NamedTuple):
    """Estimates of any shape, with their standard errors and degrees of freedom."""

    value: Floats
    error: Floats
    df: Floats

    def interval(self) -> tuple[Floats, Floats]:
        """The ends of the 95% t interval."""
        margin = np.where(self.error == 0, 0, critical(self.df) * self.error)
        return self.value - margin, self.value + margin

    def p(self) -> Floats:
        """Two-sided, against 0. An exact estimate has p = 1 if it is 0, and p = 0 otherwise."""
        with np.errstate(divide="ignore", invalid="ignore"):
            tails: Floats = 2 * stdtr(self.df, -np.abs(self.value / self.error))
        return np.asarray(np.where(self.error == 0, self.value == 0, tails))

    def at(self, index: Any) -> PointEstimate:
        return PointEstimate(*(part[index] for part in self))


def benjamini_hochberg(p: ArrayLike) -> Floats:
    """Adjusted p-values. Missing ones stay missing, and do not count as tests."""
    # Importing scipy.stats for this would take longer than the rest of `compare`.
    adjusted = np.array(p, float)
    tests = np.count_nonzero(~np.isnan(adjusted))
    descending = np.argsort(adjusted, axis=None)[:tests][::-1]
    scaled = adjusted.flat[descending] * tests / np.arange(tests, 0, -1)
    adjusted.flat[descending] = np.minimum.accumulate(scaled)
    return adjusted


def adjust(p: Floats, metrics: Iterable[Floats]) -> tuple[Floats, NDArray[np.bool_]]:
    """Adjust p[metric, term], and say which count as tests. `metrics` has the runs of each."""
    firsts = _first_alike(metrics, p)
    counted = np.zeros(p.shape, bool)
    counted[firsts] = True
    return np.maximum(benjamini_hochberg(np.where(counted, p, np.nan))[firsts], p), counted


def _first_alike(metrics: Iterable[Floats], p: Floats) -> NDArray[np.intp]:
    """For each metric, the first of which it is a linear function in every run.

    Such metrics pose the same hypotheses: `utility` is K times `true_value` while K is fixed.
    Their p must agree too, since one wide axis can swamp all else in the correlation.
    """
    distinct: dict[int, tuple[NDArray[np.bool_], Floats]] = {}
    firsts = []
    for number, values in enumerate(metrics):
        known = ~np.isnan(values)
        centred = values[known] - values[known][:1]
        centred -= centred.sum() / max(len(centred), 1)
        unit = centred / (np.linalg.norm(centred) or 1)
        alike = (
            first
            for first, (other_known, other_unit) in distinct.items()
            if np.array_equal(known, other_known)
            and abs(unit @ other_unit) > MAX_CORRELATION
            and np.allclose(p[number], p[first], rtol=1e-6, atol=0, equal_nan=True)
        )
        firsts.append(next(alike, number))
        if firsts[-1] == number:
            distinct[number] = known, unit
    return np.array(firsts)
