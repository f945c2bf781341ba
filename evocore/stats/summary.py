"""The means of cells: their SDs and intervals, and weighted sums of them.

Every difference, slope and interaction is such a sum, and its standard error follows the design.
Each cell keeps a variance of its own. Rare events and censored times are handled here, for all.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evocore.experiment.design import Experiment
from evocore.experiment.tables import Columns
from evocore.stats.intervals import RESOLUTION, Floats, PointEstimate, Z, rounding, wilson


def rare_event_error(values: Floats, step: ArrayLike, tolerance: ArrayLike = 0) -> Floats:
    """The standard error that the mean of values[..., replicate] has beyond what their SD shows.

    When most runs have the same value, the others are rare events. A sample with few or none of
    them has far too small an SD. Like Agresti and Coull, we allow for z² further events. They are
    as large as those that were seen, and at least one `step`. The allowance fades to nothing as
    the events approach half of the runs. Values within `tolerance` count as the same.
    """
    error = np.zeros(values.shape[:-1])
    step, tolerance = (np.broadcast_to(bound, error.shape) for bound in (step, tolerance))
    # A majority needs two equal neighbours or a gap, so most samples are spared the median.
    tied = ~(abs(values - np.roll(values, 1, axis=-1)) > tolerance[..., None]).all(axis=-1)
    tied &= ~np.isnan(values).all(axis=-1)
    if not tied.any():
        return error
    rows = np.sort(values[tied], axis=-1)
    counts = np.count_nonzero(~np.isnan(rows), axis=-1)
    usual = rows[np.arange(len(rows)), counts // 2]
    gaps = np.nan_to_num(abs(rows - usual[:, None]))
    events = np.count_nonzero(gaps > tolerance[tied][:, None], axis=-1)
    least = np.where(np.isnan(step[tied]), usual == usual.round(), step[tied])
    size = np.maximum(least, np.sqrt(sum_of_squares(gaps) / np.maximum(events, 1)))
    error[tied] = Z * size * np.sqrt(np.maximum(1 - 2 * events / counts, 0)) / counts
    return error


class CellMeans:
    """The means of values[cell, ..., replicate], leaving out missing values.

    `step` is the metric's in each cell, or NaN where it declares none. See `Metric.step`.
    """

    def __init__(self, values: Floats, paired: bool, step: ArrayLike = 0) -> None:
        self.values, self.paired = values, paired
        missing = np.isnan(values)
        self.counts = values.shape[-1] - missing.sum(axis=-1)
        # Measuring from a member of the cell keeps a constant's mean exact and its variance 0.
        origin = np.nan_to_num(np.fmax.reduce(values, axis=-1))
        residuals = values - origin[..., None]
        residuals[missing] = 0
        shift = residuals.sum(axis=-1) / np.maximum(self.counts, 1)
        residuals -= shift[..., None]
        residuals[missing] = 0
        self.means: Floats = origin + shift
        self.spare = np.maximum(self.counts - 1, 1)
        residuals /= np.sqrt(np.maximum(self.counts, 1) * self.spare)[..., None]
        self.noise: Floats = residuals
        """Each run's part in its cell's standard error: the squares sum to the error's square."""
        self.variances = sum_of_squares(self.noise)
        """Of the means."""
        self.sds: Floats = np.sqrt(self.variances * self.counts)
        self.rounding = rounding(self.means) + RESOLUTION * self.sds
        self._step = np.broadcast_to(step, self.means.shape)
        self.steps: Floats = np.where(np.isnan(self._step), origin == origin.round(), self._step)

    @cached_property
    def rare(self) -> Floats:
        """Each cell's `rare_event_error`."""
        return rare_event_error(self.values, self._step)

    def estimate(self) -> PointEstimate:
        """Each cell's own mean."""
        error = np.where(self.counts > 1, np.sqrt(self.variances + self.rare**2), np.nan)
        return PointEstimate(np.where(self.counts > 0, self.means, np.nan), error, self.spare)

    def contrast(self, weights: Floats, scatter: PointEstimate | None = None) -> PointEstimate:
        """The sum of the means under each row of weights[sum, cell].

        A sum is missing if it draws on an empty cell, and its error if on a cell with one value.
        If the cells are themselves a sample, `scatter` gives the error and degrees of freedom
        that their residuals show. That takes the place of the noise which cells do not share.
        """
        sizes, runs = abs(weights), self.values.shape[-1]
        origin = np.take_along_axis(self.means, self.counts.argmax(axis=0)[None], axis=0)
        value = _weigh(weights, self.means - origin)
        value += _weigh(weights.sum(axis=1, keepdims=True).round(9), origin)
        slack, fewest = _weigh(sizes, self.rounding), self._fewest(sizes)
        own = _weigh(weights**2, self.variances)
        if self.paired:
            # Weighting within each replicate first is what respects the blocks.
            parts = _weigh(weights, self.noise)
            variance = sum_of_squares(parts)
            doubt = variance**2 / np.maximum(fewest - 1, 1)
            # In a replicate that parts from the rest, cells can differ as much as any two runs.
            jumps = np.maximum(self.steps, self.sds)
            jump = np.maximum(_weigh(weights.clip(0), jumps), _weigh((-weights).clip(0), jumps))
            rare = rare_event_error(parts * np.sqrt(runs * max(runs - 1, 1)), jump, 2 * slack)
        else:
            variance, doubt = own, _weigh(weights**4, self.variances**2 / self.spare)
            rare = np.array([(row * self.rare.T).max(axis=-1).T for row in sizes])
        unknown = fewest < 2
        if scatter is not None:
            shared = np.maximum(variance - own, 0)
            variance = scatter.error**2 + shared
            doubt = scatter.error**4 / scatter.df + (shared > 0) * doubt
            unknown = np.isnan(scatter.error) | (self.paired and runs == 1)
        # Many runs can bring a real error below the slack, so judge it by that of a single run.
        variance = np.where(variance * runs <= slack**2, 0, variance) + rare**2
        df = np.divide(variance**2, doubt, out=np.full_like(doubt, np.inf), where=doubt > 0)
        value = np.where(fewest < 1, np.nan, np.where(abs(value) <= slack, 0, value))
        error = np.where((value == 0) & (variance <= slack**2), 0, np.sqrt(variance))
        return PointEstimate(value, np.where(unknown, np.nan, error), np.maximum(df, 1))

    def _fewest(self, sizes: Floats) -> Floats:
        """The fewest values in any cell that each sum draws on."""
        runs = self.values.shape[-1]
        return np.array([self.counts[row > 0].min(axis=0, initial=runs) for row in sizes], float)


def _weigh(weights: Floats, array: Floats) -> Floats:
    return np.tensordot(weights, array, 1)


def sum_of_squares(array: Floats) -> Floats:
    """Along the last axis."""
    return np.asarray(np.einsum("...r,...r->...", array, array))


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
