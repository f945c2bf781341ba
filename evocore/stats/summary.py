"""A metric's values as the statistics take them, and their mean, SD and 95% interval by cell."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evocore.experiment.design import Experiment
from evocore.experiment.tables import Columns
from evocore.stats.contrasts import CellMeans
from evocore.stats.intervals import Floats, wilson


class Outcome(NamedTuple):
    """One metric's values[cell, replicate], and what is known of their distribution."""

    values: Floats
    step: Floats
    """For each cell, as in `Metric.step`; NaN if the metric declares none."""
    low: Floats
    high: Floats
    """For each cell, what no mean can lie outside."""
    binary: bool
    """Whether every value is a yes or a no."""

    @property
    def width(self) -> float:
        """How far apart two values can be."""
        return float(self.high.max() - self.low.min())

    def take(self, cells: Any) -> Outcome:
        values, step, low, high = (part[cells] for part in self[:4])
        return Outcome(values, step, low, high, self.binary)

    def averaged(self, groups: NDArray[np.integer]) -> Outcome:
        """With the cells in each row of groups[group, member] averaged within each replicate."""
        values, step, low, high, _ = members = self.take(groups)
        with np.errstate(invalid="ignore"):
            means = np.nansum(values, axis=1) / np.count_nonzero(~np.isnan(values), axis=1)
        binary = members.binary and groups.shape[1] == 1
        return Outcome(means, step.mean(axis=1), low.min(axis=1), high.max(axis=1), binary)

    def means(self, paired: bool) -> CellMeans:
        return CellMeans(self.values, paired, self.step)

    def summary(self) -> Columns:
        """Each cell's mean, SD, interval, and number of runs with a value."""
        cells = self.means(paired=False)
        estimate, several = cells.estimate(), cells.counts > 1
        low, high = wilson(estimate.value, cells.counts) if self.binary else estimate.interval()
        return {
            "mean": estimate.value,
            "sd": np.where(several, cells.sds, np.nan),
            "ci_low": np.maximum(low, self.low),
            "ci_high": np.minimum(high, self.high),
            "runs": cells.counts,
        }


def outcome(
    experiment: Experiment, name: str, column: NDArray[Any], common_length: bool = False
) -> Outcome:
    """A metric from its column in the table of runs.

    A time that was not reached is censored: it counts as the run's length, so that means are
    restricted means. Those of runs of different lengths cannot be compared, so `common_length`
    restricts them all to the shortest.
    """
    rows = np.arange(len(column)).reshape(experiment.cell_count, -1)
    found = _outcome(experiment, name, column, rows, range(experiment.cell_count), slice(None))
    if common_length and experiment.metric(name).censored:
        shortest = np.full_like(found.high, found.high.min())
        return found._replace(values=np.minimum(found.values, shortest[0]), high=shortest)
    return found


def summarise(
    experiment: Experiment, table: Columns, metrics: Iterable[str], cells: range | None = None
) -> Columns:
    """A row for each of these cells, or each cell and generation, of `runs` or `trajectories`.

    `<metric>_runs` counts the runs that have a value. For a censored time, `<metric>_reached` is
    their share, and the other columns describe all the runs.
    """
    cells, runs = cells or range(experiment.cell_count), experiment.sampling.runs
    starts = np.searchsorted(table["cell"], np.arange(cells.start, cells.stop + 1))
    # A cell has one row for each of its groups in replicate 0, then in replicate 1, and so on.
    lengths = np.diff(starts) // runs
    owner = np.arange(len(cells)).repeat(lengths)
    first = starts[owner] + np.arange(len(owner)) - (lengths.cumsum() - lengths)[owner]
    rows = first[:, None] + lengths[owner, None] * np.arange(runs)
    summary: Columns = {key: table[key][first] for key in ("cell", "generation") if key in table}
    summary["runs"] = np.full(len(first), runs)
    for name in metrics:
        parts = _outcome(experiment, name, table[name], rows, cells, owner).summary()
        if experiment.metric(name).censored:
            parts["runs"] = np.count_nonzero(~np.isnan(table[name][rows]), axis=1)
            parts["reached"] = parts["runs"] / runs
        summary |= {f"{name}_{part}": column for part, column in parts.items()}
    return summary


def _outcome(
    experiment: Experiment, name: str, column: NDArray[Any], rows: Any, cells: range, owner: Any
) -> Outcome:
    """From column[rows[group, replicate]]. `owner` picks each group's cell out of `cells`."""
    metric, values = experiment.metric(name), column[rows].astype(float, copy=False)
    binary = name in experiment.definitions and _is_binary(values) and _is_binary(column)
    low, high = (np.full(len(values), float(end)) for end in ((0, 1) if binary else metric.bounds))
    step = np.full(len(values), 1.0 if binary else np.nan)
    if metric.step:
        step[:] = experiment.evaluate(metric.step, cells)[owner]
    if metric.ceiling:
        high[:] = experiment.evaluate(metric.ceiling, cells)[owner]
    if metric.censored:
        values = np.where(np.isnan(values), high[:, None], values)
        # Times scatter in proportion to their size, so a run that parts from the rest parts far.
        step = np.maximum(values.mean(axis=1) / 4, 1)
    return Outcome(values, step, low, high, binary)


def _is_binary(values: NDArray[Any]) -> bool:
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())
