"""Where a metric's mean crosses a level."""

from dataclasses import dataclass, replace
from itertools import product
from math import inf, isfinite
from typing import Any, NamedTuple, Self, Unpack

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from evocore.errors import InputError, suggest
from evocore.experiment.design import Experiment
from evocore.figures.look import Look, styled
from evocore.figures.tables import level_names, number
from evocore.figures.words import missing_values
from evocore.metrics import chosen_metrics
from evocore.parameters import off_value
from evocore.results.analysis import Analysis, runs_in_words
from evocore.results.result import Result
from evocore.stats.crossings import crossings, stretches
from evocore.stats.intervals import Floats
from evocore.stats.regression import Scale, scale_of
from evocore.stats.summary import CellMeans, Outcome
lazy from evocore.figures.answers import threshold_plot

_DIRECTIONS = {1: "rising", -1: "falling", 0: ""}
_MOST_SENTENCES = 12


class Search(NamedTuple):
    parameter: str
    metric: str
    level: float


def check_threshold(experiment: Experiment, where: str, along: str | None = None) -> Search:
    """What to search for, and along which axis. Raises `InputError` if that cannot be done."""
    if not experiment.crossed:
        raise InputError("threshold needs a full grid, and the experiment is a list of points.")
    name, _, typed = str(where).rpartition("=")
    try:
        level = float(typed)
    except ValueError:
        level = np.nan
    if not name or not isfinite(level):
        raise InputError(
            f"where = {where!r} is not allowed: it must be a metric and a finite number, "
            "as in deceptive_ratio=0.1."
        )
    (metric,) = chosen_metrics(experiment.metrics, [name.strip()])
    counts = {
        key: int(factor.on.sum())
        for key, factor in experiment.factors.items()
        if factor.scale != "named"
    }
    axes = {key: count for key, count in counts.items() if count > 1}
    off = "".join(
        f" {key} = {off_value(key)} means off, so it takes two other values to make a range."
        for key, count in counts.items()
        if count < min(2, len(experiment.axes[key]))
    )
    if not axes:
        raise InputError(f"threshold needs a range of a numeric parameter, such as rho = 0:1.{off}")
    if along is None:
        along = max(axes, key=axes.__getitem__)
    elif along not in axes and (along := along.replace("-", "_")) not in axes:
        raise InputError(
            f"along = {along!r} is not allowed: it must be a numeric parameter with a range.{off} "
            + suggest(along, axes)
        )
    return Search(along, metric, level)


def _along(result: Result, search: Search) -> tuple[Scale, list[Any], Outcome]:
    """The searched levels in their scale's order, and the runs as [*other levels, level]."""
    factors = result.experiment.factors
    factor, scale = factors[search.parameter], scale_of(factors[search.parameter])
    order = np.argsort(scale.positions)
    on = np.flatnonzero(factor.on)[order]
    grid = np.arange(len(factor.codes)).reshape([len(own.levels) for own in factors.values()])
    cells = np.moveaxis(grid, list(factors).index(factor.name), -1)[..., on]
    runs = result.outcome(search.metric, common_length=True).take(cells)
    return scale._replace(positions=scale.positions[order]), factor.array[on].tolist(), runs


@dataclass(eq=False, repr=False)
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
    def checked(cls, experiment: Experiment, **question: Any) -> dict[str, Any]:
        along, metric, level = check_threshold(experiment, **question)
        return {"where": f"{metric}={level}", "along": along}

    @classmethod
    def of(cls, result: Result, where: str, along: str | None = None) -> Self:
        """Search a sweep, with the errors that its design calls for."""
        experiment = result.experiment
        search = check_threshold(experiment, where, along)
        others = {
            key: own.levels for key, own in experiment.factors.items() if key != search.parameter
        }
        scale, levels, curves = _along(result, search)
        sign, paired = 1 if levels[0] < levels[-1] else -1, experiment.paired
        exact = dict(zip(scale.positions, levels, strict=True))
        rows = []
        places_of_curves = np.ndindex(curves.step.shape[:-1])
        for cell, place in zip(product(*others.values()), places_of_curves, strict=True):
            curve = curves.take(place)
            found = crossings(scale.positions, curve.values, search.level, paired, curve.step)[
                ::sign
            ]
            for status, rise, *places in sorted(found, key=lambda each: each.status == "missing"):
                near = zip(places, scale.back(np.array(places)), strict=True)
                estimate, *ends = (float(exact.get(place, value)) for place, value in near)
                rows.append(
                    (*cell, *search, status, _DIRECTIONS[rise * sign], estimate, *ends[::sign])
                )
        columns = [*others, *search._fields, "status", "direction", "estimate", "ci_low", "ci_high"]
        question = cls.checked(experiment, where=where, along=along)
        return cls(result, pd.DataFrame(rows, columns=columns), question, *search)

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

    @property
    def statement(self) -> str:
        """The answer in plain words, a line for each row."""
        _, levels, curves = _along(self.result, Search(self.parameter, self.metric, self.level))
        rows = self.table.head(_MOST_SENTENCES).to_dict("records")
        lines = [self._sentence(row, levels, curves.values) for row in rows]
        if more := len(self.table) - len(lines):
            lines.append(f"The table has {more:,} more.")
        return "\n".join(lines)

    def _sentence(self, row: dict[Any, Any], levels: list[Any], curves: Floats) -> str:
        axis, level = self.parameter, number(self.level)
        factors = {key: own.levels for key, own in self.experiment.factors.items() if key != axis}
        cell = tuple(each.index(row[key]) for key, each in factors.items())
        others = ", ".join(
            f"{key} = {level_names(each)[at]}"
            for (key, each), at in zip(factors.items(), cell, strict=True)
        )
        low, high, curve = row["ci_low"], row["ci_high"], curves[cell]
        if row["status"] == "missing":
            start = f"With {others}, no" if others else "No"
            return f"{start} run has a {self.metric} for {axis} {_range(low, high)}."
        known = stretches(curve, known=True)
        ranges = sorted(sorted((levels[each[0]], levels[each[-1]])) for each in known)
        span = f"for {axis} " + " or ".join(_range(*each) for each in ranges)
        # An interval stops where the data does, which may not bound it there.
        below = " or less" * (low < high and any(low == each[0] for each in ranges))
        above = " or more" * (low < high < inf and any(high == each[1] for each in ranges))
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
        among = f" That is among the {count:,} of {curve.size:,} runs that have a value."
        cells = CellMeans(curve, paired=False)
        flat = cells.counts.all() and np.ptp(cells.means) <= cells.rounding.max()
        same = f" It is {number(cells.means[0])} at every {axis}." * bool(flat)
        notes = same + among * (count < curve.size)
        if self.experiment.metric(self.metric).censored:
            subject += " (restricted to the runs' length)"
        return f"{subject} {self.metric} {finding[row['status']]}.{notes}"

    @property
    def method(self) -> str:
        factor = self.experiment.factors[self.parameter]
        term, off = scale_of(factor).term, ""
        if not factor.on.all():
            off = f" {factor.name} = {factor.off} means off, and is not searched."
        return (
            f"Means of {runs_in_words(self.experiment)}, interpolated linearly in {term}. The 95% "
            "interval holds the values at which a t-test cannot tell the mean from the level, and "
            f"is widened for the curve's bend between grid points.{off}"
        ) + self._notes([self.metric])

    def plot(self, *, ax: Any = None, **look: Unpack[Look]) -> Figure:
        """The curve of means, the level, and each crossing with its interval."""
        experiment, runs = self.experiment, self.result.tables["runs"]
        metric, found = experiment.metric(self.metric), self.result.outcome(self.metric, True)
        columns = {f"{metric.name}_{part}": own for part, own in found.summary().items()}
        summary = self.result.summary(self.metric).assign(**columns)
        remark = missing_values(experiment, runs, [self.metric], common_length=True)
        if metric.censored and remark:
            metric = replace(metric, label=f"{metric.label}, at least")
        figure = threshold_plot(
            self.experiment, summary, self.parameter, metric, self.level, self.table, remark, ax
        )
        return styled(figure, ax, **look)

    def __repr__(self) -> str:
        return f"{self.statement}\n\n{self.method}"


def _range(low: float, high: float) -> str:
    return f"= {number(low)}" if low == high else f"from {number(low)} to {number(high)}"
