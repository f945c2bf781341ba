"""Where a curve of cell means crosses a level."""

from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

from evocore.stats.intervals import ALPHA, Floats, critical, rounding
from evocore.stats.summary import CellMeans


class Crossing(NamedTuple):
    """One place at which a curve meets the level, with its 95% interval."""

    status: str
    """`crosses`: clearly on one side, then clearly on the other. `touches`: the means reach the
    level, but not clearly both sides of it. `near`: only their intervals do. Otherwise `never`.
    `missing`: no run has a value from `low` to `high`."""
    rise: int = 0
    """1 for a rising curve and -1 for a falling one."""
    estimate: float = np.nan
    low: float = np.nan
    high: float = np.nan


def stretches(values: Floats, known: bool) -> list[list[int]]:
    """Neighbouring points of values[point, replicate] that have a value, or that have none."""
    groups = groupby(range(len(values)), lambda at: not np.isnan(values[at]).all())
    return [list(points) for kind, points in groups if kind == known]


def crossings(
    x: Floats, values: Floats, level: float, paired: bool, step: Any = 0
) -> list[Crossing]:
    """The crossings of values[point, replicate] along ascending x; one `never` if it has none.

    No line is drawn through a point without a value. Such stretches come last, as `missing`.
    """
    known = stretches(values, known=True)
    alpha = ALPHA / max(sum(map(len, known)), 1)
    steps = np.broadcast_to(step, len(x))
    curves = (_Curve(x[at], CellMeans(values[at], paired, steps[at]), level, alpha) for at in known)
    found = [*curve.crossings() for curve in curves]
    # A curve is always near the level beside a crossing, so that is reported only without one.
    found = [crossing for crossing in found if crossing.status != "near"] or found
    if known and not found:
        found = [Crossing("never")]
    gaps = [Crossing("missing", 0, np.nan, x[at[0]], x[at[-1]]) for at in stretches(values, False)]
    return found + gaps


class _Curve:
    """Cell means minus the level, joined by straight lines."""

    def __init__(self, x: Floats, cells: CellMeans, level: float, alpha: float) -> None:
        self.x, self.gap = x, cells.means - level
        self.gap[abs(self.gap) <= rounding(level)] = 0
        self.known = cells.counts > 1
        rare = np.where(self.known, cells.rare, 0)
        self.variance = cells.variances + rare**2
        self.covariance = np.zeros(len(x) - 1)
        if cells.paired:
            # Paired neighbours share their noise, and the rare events that they have not met.
            self.covariance = np.vecdot(cells.noise[:-1], cells.noise[1:]) + rare[:-1] * rare[1:]
        self.critical = critical(cells.df)
        # Corrected for the number of points, or noise would split a crossing on a fine grid.
        margin = critical(cells.df, alpha) * np.sqrt(self.variance)
        # A lone value shows no variance, so it is never clearly on a side.
        self.side = np.sign(self.gap) * (self.known & (abs(self.gap) > margin))

    def crossings(self) -> Iterator[Crossing]:
        """Yield at most one crossing between any two points that are clearly off the level."""
        last = len(self.x) - 1
        if not last and not self.gap[0]:
            yield Crossing("touches", 0, self.x[0])
        for start, stop in pairwise([0, *np.flatnonzero(self.side[1:last]) + 1, last]):
            sides = self.side[start] * self.side[stop]
            if stop == start + 1 and sides > 0:
                continue
            bounds = [end for at in range(start, stop) for end in self._plausible(at)]
            roots = [root for at in range(start, stop) for root in self._root(at)]
            # A curve that lies on the level all along reaches it at no one place.
            if not (roots and self.gap.any()):
                if bounds:
                    yield Crossing("near", 0, np.nan, min(bounds), max(bounds))
                continue
            at, estimate = roots[(len(roots) - 1) // 2]
            low, high = self._widened(at, estimate, min(estimate, *bounds), max(estimate, *bounds))
            if not self.known[start : stop + 1].all():
                low = high = np.nan
            rise = 0 if sides > 0 else int(np.sign(self.gap[stop] - self.gap[start]))
            yield Crossing("crosses" if sides < 0 else "touches", rise, estimate, low, high)

    def _root(self, at: int) -> Iterator[tuple[int, float]]:
        """Yield segment `at` and the x at which it meets the level, if it does."""
        left, right = self.gap[at : at + 2]
        if np.sign(left) * np.sign(right) <= 0:
            yield at, self._along(at, left / (left - right) if left else 0)

    def _along(self, at: int, share: float) -> float:
        return float(self.x[at] * (1 - share) + self.x[at + 1] * share)

    def _plausible(self, at: int) -> list[float]:
        """Ends of the parts of a segment where a t-test cannot tell it from the level (Fieller)."""
        (left, right), (first, second) = self.gap[at : at + 2], self.variance[at : at + 2]
        limit, both = self.critical[at : at + 2].max() ** 2, self.covariance[at]
        # gap(s)² − limit × variance(s) is a·s² + 2b·s + c along the segment.
        a = (right - left) ** 2 - limit * (first - 2 * both + second)
        b = left * (right - left) - limit * (both - first)
        c = left**2 - limit * first
        shares = [
            end for end, excess in ((0.0, c), (1.0, right**2 - limit * second)) if excess <= 0
        ]
        if a and (discriminant := b * b - a * c) >= 0:
            shares += [(-b + sign * np.sqrt(discriminant)) / a for sign in (-1, 1)]
        shares += [left / (left - right)] if left * right < 0 else []
        return [self._along(at, share) for share in shares if 0 <= share <= 1]

    def _widened(self, at: int, root: float, low: float, high: float) -> tuple[float, float]:
        """Allow for the curve's bend: a parabola through either neighbour would cross elsewhere."""
        left, right = self.x[at : at + 2]
        if root in (left, right):
            return low, high
        around, width = slice(max(at - 1, 0), at + 3), right - left
        with np.errstate(over="ignore"):
            steps = np.diff(self.x[around]) / width
            bends = np.diff(np.diff(self.gap[around]) / steps) / (steps[1:] + steps[:-1])
        lever = (root - left) / width * (right - root) / (self.gap[at + 1] - self.gap[at])
        # Two points say nothing of the bend, and leave the whole segment possible.
        shifts = bends * lever if len(bends) else [-np.inf, np.inf]
        back, forth = np.clip([min(0, *shifts), max(0, *shifts)], left - root, right - root)
        return max(low + float(back), self.x[0]), min(high + float(forth), self.x[-1])
