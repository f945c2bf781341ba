"""Where a metric's mean crosses a level."""

from itertools import product
from math import isclose, isfinite
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd

from evocore.analysis.crossings import crossings
from evocore.analysis.export import number
from evocore.analysis.scales import is_numeric, scale_of
from evocore.errors import InputError, suggest
from evocore.experiment.design import Experiment
from evocore.results.analysis import Analysis, check_metrics, design, grid_values
from evocore.results.overview import level_names
from evocore.results.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DIRECTIONS = {1: "rising", -1: "falling", 0: ""}
_MOST_SENTENCES = 12


class Search(NamedTuple):
    parameter: str
    metric: str
    level: float


def check_threshold(experiment: Experiment, where: str, along: str | None = None) -> Search:
    """What to search for, and along which axis. Raises `InputError` if that cannot be done."""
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
    (metric,) = check_metrics(experiment, [name.strip()])
    axes = {
        key: len(levels)
        for key, levels in experiment.axes.items()
        if len(levels) > 1 and is_numeric(levels)
    }
    if not axes:
        raise InputError("threshold needs a range of a numeric parameter, such as rho = 0:1.")
    if along is None:
        along = max(axes, key=axes.__getitem__)
    elif along not in axes and (along := along.replace("-", "_")) not in axes:
        raise InputError(
            f"along = {along!r} is not allowed: it must be a numeric parameter with a range. "
            + suggest(along, axes)
        )
    return Search(along, metric, level)


class Threshold(Analysis):
    """`table` has a row per crossing, for each combination of the other factors.

    `status` is "crosses"; "touches" if the means reach the level but are not clearly on both sides
    of it; "near" if only their intervals reach it; or "never".
    """

    name = "threshold"

    @classmethod
    def of(cls, result: Result, where: str, along: str | None = None) -> Self:
        """Search a sweep, with the errors that its design calls for."""
        experiment = result.experiment
        search = check_threshold(experiment, where, along)
        others = dict(experiment.factors)
        axis = list(others).index(search.parameter)
        levels = others.pop(search.parameter)
        scale = scale_of(search.parameter, levels)
        order = np.argsort(scale.positions)
        sign = 1 if levels[order[0]] < levels[order[-1]] else -1
        curves = np.moveaxis(grid_values(result, search.metric), axis, -2)[..., order, :]
        x, paired = scale.positions[order], not experiment.sampling.independent
        rows = []
        for cell, curve in zip(
            product(*others.values()), curves.reshape(-1, *curves.shape[-2:]), strict=True
        ):
            for status, rise, *places in crossings(x, curve, search.level, paired)[::sign]:
                estimate, *ends = scale.back(np.array(places))
                rows.append(
                    (*cell, *search, status, _DIRECTIONS[rise * sign], estimate, *ends[::sign])
                )
        columns = [*others, *search._fields, "status", "direction", "estimate", "ci_low", "ci_high"]
        return cls(result, pd.DataFrame(rows, columns=columns))

    @property
    def parameter(self) -> str:
        return str(self.table["parameter"].iloc[0])

    @property
    def metric(self) -> str:
        return str(self.table["metric"].iloc[0])

    @property
    def level(self) -> float:
        return float(self.table["level"].iloc[0])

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
        lines = [self._sentence(row) for row in self.table.head(_MOST_SENTENCES).to_dict("records")]
        if more := len(self.table) - len(lines):
            lines.append(f"The table has {more:,} more.")
        return "\n".join(lines)

    def _sentence(self, row: dict[Any, Any]) -> str:
        axis, level = self.parameter, number(self.level)
        levels = self.experiment.axes[axis]
        others = [
            f"{key} = {level_names(each)[each.index(row[key])]}"
            for key, each in self.experiment.factors.items()
            if key != axis
        ]
        subject = f"With {', '.join(others)}, mean" if others else "Mean"
        span = f"for {axis} from {number(min(levels))} to {number(max(levels))}"
        # An interval stops where the sweep does, and the data may not bound it there.
        low, high = row["ci_low"], row["ci_high"]
        below = " or less" * (low < high and isclose(low, min(levels)))
        above = " or more" * (low < high and isfinite(high) and isclose(high, max(levels)))
        interval = f"{number(low)}{below} to {number(high)}{above}"
        doubt = (
            "no interval from one run" if np.isnan(row["ci_low"]) else f"95% interval {interval}"
        )
        place = f"at {axis} = {number(row['estimate'])} ({doubt})"
        finding = {
            "crosses": f"crosses {level}, {row['direction']}, {place}",
            "touches": f"reaches {level} {place}, but is not clearly on both sides of it {span}",
            "near": f"never crosses {level} {span}, but is within noise of it from {interval}",
            "never": f"never crosses {level} {span}",
        }
        return f"{subject} {self.metric} {finding[row['status']]}."

    @property
    def method(self) -> str:
        term = scale_of(self.parameter, self.experiment.axes[self.parameter]).term
        return (
            f"Means of {design(self.experiment)}, interpolated linearly in {term}. The 95% "
            "interval holds the values at which a t-test cannot tell the mean from the level, and "
            "is widened for the curve's bend between grid points."
        )

    def plot(self, *, ax: Any = None) -> "Figure":
        """The curve of means, the level, and each crossing with its interval."""
        from evocore.figures.inference import threshold_plot

        summary = self.result.summary()
        return threshold_plot(summary, self.parameter, self.metric, self.level, self.table, ax)

    def __repr__(self) -> str:
        return f"{self.statement}\n\n{self.method}"
