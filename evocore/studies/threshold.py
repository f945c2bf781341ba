"""Where a metric's mean crosses a level."""

from itertools import product
from math import inf, isfinite, nan
from typing import Any, Unpack

lazy import numpy as np
lazy import pandas as pd
lazy from matplotlib.figure import Figure

from evocore.errors import InputError, not_allowed, suggest
from evocore.metrics import chosen_metrics
from evocore.studies.analysis import Analysis
from evocore.studies.keywords import Keywords
from evocore.studies.study import conduct, study
from evocore.studies.sweep import plan_sweep
lazy from evocore.experiment.experiment import Experiment
lazy from evocore.experiment.factors import level_names
lazy from evocore.experiment.planning import Source
lazy from evocore.figures.answers import threshold_curves
lazy from evocore.figures.canvas import Look, facets
lazy from evocore.figures.summary import Summariser
lazy from evocore.figures.tables import number
lazy from evocore.result import Result
lazy from evocore.stats.crossings import crossings, stretches
lazy from evocore.stats.intervals import Floats
lazy from evocore.stats.regression import Scale, scale_of
lazy from evocore.stats.summary import CellMeans, Outcome

MAX_SENTENCES = 12
_DIRECTIONS = {1: "rising", -1: "falling", 0: ""}
_COLUMNS = ("parameter", "metric", "level", "status", "direction", "estimate", "ci_low", "ci_high")


def _read_where(where: str, experiment: Experiment) -> tuple[str, float]:
    """Split a condition such as `deceptive_ratio=0.1` into its metric and its level."""
    name, _, typed = str(where).rpartition("=")
    try:
        level = float(typed)
    except ValueError:
        level = nan
    if not name or not isfinite(level):
        raise not_allowed(
            "where", where, "it must be a metric and a finite number, as in deceptive_ratio=0.1."
        )
    return chosen_metrics(experiment.metrics, [name.strip()])[0], level


def _choose_axis(along: str | None, experiment: Experiment) -> str:
    """Check the axis to search along, or choose the one with most values."""
    numeric = [factor for factor in experiment.factors.values() if factor.scale != "named"]
    axes = {factor.name: int(factor.on.sum()) for factor in numeric if factor.on.sum() > 1}
    off = "".join(
        f" {factor.name} = {factor.off} means off, so it takes two other values to make a range."
        for factor in numeric
        if factor.name not in axes and not factor.on.all()
    )
    if not axes:
        raise InputError(f"threshold needs a range of a numeric parameter, such as rho = 0:1.{off}")
    if along is None:
        return max(axes, key=axes.__getitem__)
    if along not in axes and (along := along.replace("-", "_")) not in axes:
        raise not_allowed(
            "along",
            along,
            f"it must be a numeric parameter with a range.{off} {suggest(along, axes)}",
        )
    return along


def _along(result: Result, parameter: str, metric: str) -> tuple[Scale, list[Any], Outcome]:
    """The searched levels in their scale's order, and the runs as [*other levels, level]."""
    factors = result.experiment.factors
    factor, scale = factors[parameter], scale_of(factors[parameter])
    order = np.argsort(scale.positions)
    on = np.flatnonzero(factor.on)[order]
    grid = np.arange(len(factor.codes)).reshape([len(own.levels) for own in factors.values()])
    cells = np.moveaxis(grid, list(factors).index(factor.name), -1)[..., on]
    runs = result.outcome(metric, common_length=True).take(cells)
    return scale._replace(positions=scale.positions[order]), factor.array[on].tolist(), runs


class Threshold(Analysis):
    """`table` has a row per crossing, for each combination of the other factors.

    `status` is "crosses"; "touches" if the means reach the level but are not clearly on both sides
    of it; "near" if only their intervals reach it; or "never". After those, a row that is
    "missing" gives the ends of each stretch in which no run has a value.
    """

    name = "threshold"
    parameter: str
    metric: str
    level: float

    @classmethod
    def check(cls, experiment: Experiment, where: str, along: str | None = None) -> dict[str, Any]:  # type: ignore[override]
        if not experiment.crossed:
            raise InputError(
                "threshold needs a full grid, and these points lack some combinations."
            )
        metric, level = _read_where(where, experiment)
        return {"where": f"{metric}={level}", "along": _choose_axis(along, experiment)}

    def analyse(self, where: str, along: str) -> None:
        experiment, self.parameter = self.experiment, along
        self.metric, self.level = _read_where(where, experiment)
        others = {key: own.levels for key, own in experiment.factors.items() if key != along}
        scale, levels, curves = _along(self.result, along, self.metric)
        # A reciprocal scale runs against its parameter.
        sign = 1 if levels[0] < levels[-1] else -1
        exact, rows = dict(zip(scale.positions, levels, strict=True)), []
        for cell, index in zip(
            product(*others.values()), np.ndindex(curves.step.shape[:-1]), strict=True
        ):
            curve = curves.take(index)
            found = crossings(
                scale.positions, curve.values, self.level, experiment.paired, curve.step
            )
            for status, rise, *places in sorted(
                found[::sign], key=lambda row: row.status == "missing"
            ):
                near = zip(places, scale.back(np.array(places)), strict=True)
                estimate, *ends = (float(exact.get(place, value)) for place, value in near)
                direction = _DIRECTIONS[rise * sign]
                rows.append(
                    (
                        *cell,
                        along,
                        self.metric,
                        self.level,
                        status,
                        direction,
                        estimate,
                        *ends[::sign],
                    )
                )
        self.table = pd.DataFrame(rows, columns=[*others, *_COLUMNS])

        first = self.table.head(MAX_SENTENCES).to_dict("records")
        lines = [self._sentence(row, levels, curves.values) for row in first]
        if more := len(self.table) - len(lines):
            lines.append(f"The table has {more:,} more.")
        self.statement = "\n".join(lines)
        self.method = (
            f"Means of {self.runs_in_words()}, interpolated linearly in {scale.term}. The 95% "
            "interval holds the values at which a t-test cannot tell the mean from the level, and "
            "is widened for the curve's bend between grid points."
        )
        if not (factor := experiment.factors[along]).on.all():
            self.method += f" {along} = {factor.off} means off, and is not searched."
        self.method += self.notes([self.metric])

    @property
    def estimate(self) -> float:
        """The first row's crossing; NaN if it has none."""
        return float(self.table["estimate"].iloc[0])

    @property
    def ci_low(self) -> float:
        return float(self.table["ci_low"].iloc[0])

    @property
    def ci_high(self) -> float:
        return float(self.table["ci_high"].iloc[0])

    def _shown_rows(self) -> pd.DataFrame:
        """None, since the statement says it all."""
        return self.table.head(0)

    def _sentence(self, row: dict[Any, Any], levels: list[Any], curves: Floats) -> str:
        axis, level = self.parameter, number(self.level)
        factors = {key: own.levels for key, own in self.experiment.factors.items() if key != axis}
        cell = tuple(values.index(row[key]) for key, values in factors.items())
        others = ", ".join(
            f"{key} = {level_names(values)[position]}"
            for (key, values), position in zip(factors.items(), cell, strict=True)
        )
        low, high, curve = row["ci_low"], row["ci_high"], curves[cell]
        if row["status"] == "missing":
            start = f"With {others}, no" if others else "No"
            return f"{start} run has a {self.metric} for {axis} {_range(low, high)}."
        known = stretches(curve, known=True)
        ranges = sorted(sorted((levels[part[0]], levels[part[-1]])) for part in known)
        span = f"for {axis} " + " or ".join(_range(*ends) for ends in ranges)
        # An interval stops where the data does, which may not bound it there.
        below = " or less" if low < high and any(low == start for start, _ in ranges) else ""
        above = " or more" if low < high < inf and any(high == stop for _, stop in ranges) else ""
        interval = f"{number(low)}{below} to {number(high)}{above}"
        doubt = "no interval from one run" if np.isnan(low) else f"95% interval {interval}"
        place = f"at {axis} = {number(row['estimate'])} ({doubt})"
        finding = {
            "crosses": f"crosses {level}, {row['direction']}, {place}",
            "touches": f"reaches {level} {place}, but is not clearly on both sides of it {span}",
            "near": f"never crosses {level} {span}, but is within noise of it from {interval}",
            "never": f"never crosses {level} {span}",
        }
        subject = f"With {others}, mean" if others else "Mean"
        count = int(np.count_nonzero(~np.isnan(curve)))
        cells = CellMeans(curve, paired=False)
        flat = cells.counts.all() and np.ptp(cells.means) <= cells.rounding.max()
        notes = f" It is {number(cells.means[0])} at every {axis}." if flat else ""
        if count < curve.size:
            notes += f" That is among the {count:,} of {curve.size:,} runs that have a value."
        if self.experiment.metric(self.metric).censored:
            subject += " (restricted to the runs' length)"
        return f"{subject} {self.metric} {finding[row['status']]}.{notes}"

    def plot(self, *, ax: Any = None, **look: Unpack[Look]) -> Figure:
        """The curve of means, the level, and each crossing with its interval."""
        source = Summariser(self.experiment, self.result.tables, common_length=True)
        drawing = threshold_curves(source, self.metric, self.parameter, self.level, self.table)
        return facets(drawing, ax, **look)


def _range(low: float, high: float) -> str:
    return f"= {number(low)}" if low == high else f"from {number(low)} to {number(high)}"


@study(plan_sweep, Threshold)
def threshold(
    *sources: Source | Result | Analysis,
    where: str,
    along: str | None = None,
    **keywords: Unpack[Keywords],
) -> Threshold:
    """Find where a metric's mean crosses a level.

    Gives each crossing with an interval, or says that there is none. The search is repeated for
    each level of the other axes.

    Parameters
    ----------
    *sources
        A finished sweep or its folder, or else presets or TOML files to sweep.
    where : METRIC=X
        The metric and its level.
    along : NAME
        The axis to search, by default that with most values.

    Returns
    -------
    Threshold
        The table of crossings, and a `statement` of them in words.

    Examples
    --------
    $ evocore threshold --rho 0:1 --where deceptive_ratio=0.1

    >>> evocore.threshold(rho="0:1", where="deceptive_ratio=0.1").table.status.tolist()
    ['crosses']
    """
    answer: Threshold = conduct(threshold, sources, keywords, where=where, along=along)
    return answer
