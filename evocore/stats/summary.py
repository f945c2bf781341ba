"""The means of cells: their SDs and intervals, and weighted sums of them.

Every difference, slope and interaction is such a sum, and its standard error follows the design.
Each cell keeps a variance of its own. Rare events and censored times are handled here, for all.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evocore.experiment.experiment import Experiment
from evocore.experiment.tables import Columns
from evocore.stats.intervals import RESOLUTION, Floats, PointEstimate, Z, rounding, wilson

MAX_INSPECTED = 200_000
"""The step of a user's metric is judged from at most so many of its values."""


def rare_event_error(values: Floats, step: ArrayLike, tolerance: ArrayLike) -> Floats:
    """The standard error that the mean of values[..., replicate] has beyond what their SD shows.

    When most runs lie within `tolerance` of their median, the others are rare events. A sample
    with few or none of them has far too small an SD. Like Agresti and Coull, we allow for z²
    further events. They are as large as those that were seen, and at least one `step`. The
    allowance fades to nothing as the events approach half of the runs.
    """
    error = np.zeros(values.shape[:-1])
    step, tolerance = (np.broadcast_to(bound, error.shape) for bound in (step, tolerance))
    # A majority needs two close neighbours or a missing value, so most samples need no sorting.
    tied = ~(abs(values - np.roll(values, 1, axis=-1)) > 2 * tolerance[..., None]).all(axis=-1)
    tied &= ~np.isnan(values).all(axis=-1)
    if not tied.any():
        return error
    rows = np.sort(values[tied], axis=-1)
    counts = np.count_nonzero(~np.isnan(rows), axis=-1)
    usual = rows[np.arange(len(rows)), counts // 2]
    gaps = np.nan_to_num(abs(rows - usual[:, None]))
    gaps[gaps <= tolerance[tied][:, None]] = 0
    events = np.count_nonzero(gaps, axis=-1)
    size = np.maximum(step[tied], np.sqrt(sum_of_squares(gaps) / np.maximum(events, 1)))
    error[tied] = Z * size * np.sqrt(np.maximum(1 - 2 * events / counts, 0)) / counts
    return error


class CellMeans:
    """The means of values[cell, ..., replicate], leaving out missing values.

    Attributes
    ----------
    counts, means, sds, df
        Of each cell's values. An empty cell has the mean 0.
    variances
        The squared standard errors of the means.
    noise
        Each run's part in its cell's standard error: the squares sum to `variances`.
    rounding
        The size below which a difference from a cell's mean is floating-point error.
    steps
        The least size of a rare event in each cell. See `Metric.step`.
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
        self.df = np.maximum(self.counts - 1, 1)
        residuals /= np.sqrt(np.maximum(self.counts, 1) * self.df)[..., None]
        self.noise: Floats = residuals
        self.variances = sum_of_squares(self.noise)
        self.sds: Floats = np.sqrt(self.variances * self.counts)
        self.rounding = rounding(self.means) + RESOLUTION * self.sds
        self.steps: Floats = np.broadcast_to(np.asarray(step, float), self.means.shape)

    @cached_property
    def rare(self) -> Floats:
        """Each cell's `rare_event_error`. Anything less than half a step is no event."""
        return rare_event_error(self.values, self.steps, self.steps / 2)

    def estimate(self) -> PointEstimate:
        """Each cell's own mean."""
        error = np.where(self.counts > 1, np.sqrt(self.variances + self.rare**2), np.nan)
        return PointEstimate(np.where(self.counts > 0, self.means, np.nan), error, self.df)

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
        slack = _weigh(sizes, self.rounding)
        fewest = np.array([self.counts[row > 0].min(axis=0, initial=runs) for row in sizes], float)
        unshared = _weigh(weights**2, self.variances)
        # `instability` is the denominator of Satterthwaite's degrees of freedom.
        if self.paired:
            # Weighting within each replicate first is what respects the blocks.
            variance = sum_of_squares(_weigh(weights, self.noise))
            instability = variance**2 / np.maximum(fewest - 1, 1)
            rare = self.rare_in_replicates(weights)
        else:
            variance, instability = unshared, _weigh(weights**4, self.variances**2 / self.df)
            # Unseen events are taken to lie in the cell where they matter most.
            rare = _largest_term(sizes, self.rare) if scatter is None else self._rare_pooled(sizes)
        unknown = fewest < 2
        if scatter is not None:
            shared = np.maximum(variance - unshared, 0)
            variance = scatter.error**2 + shared
            instability = scatter.error**4 / scatter.df + np.where(shared > 0, instability, 0)
            unknown = np.isnan(scatter.error) | (self.paired and runs == 1)
        # Many runs can bring a real error below the slack, so judge it by that of a single run.
        variance = np.where(variance * runs <= slack**2, 0, variance)
        df = np.full_like(variance, np.inf)
        np.divide(variance**2, instability, out=df, where=variance * instability > 0)
        variance += rare**2
        value = np.where(fewest < 1, np.nan, np.where(abs(value) <= slack, 0, value))
        error = np.where((value == 0) & (variance <= slack**2), 0, np.sqrt(variance))
        return PointEstimate(value, np.where(unknown, np.nan, error), np.maximum(df, 1))

    def rare_in_replicates(self, weights: Floats) -> Floats:
        """For paired cells, a rare event is a replicate whose weighted sum is unusual."""
        missing, tolerance = np.isnan(self.values), 2 * _weigh(abs(weights), self.rounding)
        sums = _weigh(weights, np.where(missing, self.means[..., None], self.values))
        sums[_weigh(abs(weights), ~missing) == 0] = np.nan
        step, jump = (
            np.maximum(_weigh(weights.clip(0), sizes), _weigh((-weights).clip(0), sizes))
            for sizes in (self.steps, np.maximum(self.steps, self.sds))
        )
        # Where cells that mostly coincide part ways, they can differ as much as any two runs.
        distances, limit = abs(sums), tolerance[..., None]
        coincide = (distances <= limit).sum(axis=-1) > (distances > limit).sum(axis=-1)
        half_step = _largest_term(weights, self.steps) / 2
        return rare_event_error(sums, np.where(coincide, jump, step), tolerance + half_step)

    def _rare_pooled(self, sizes: Floats) -> Floats:
        """Sampled cells may have one run each, so events are counted over all a sum's cells."""
        errors = np.zeros(len(sizes))
        for number, row in enumerate(sizes):
            if (used := (row > 0) & (self.counts > 0)).any():
                step = self.steps[used].max()
                pooled = rare_event_error(self.values[used].reshape(1, -1), step, step / 2)
                heaviest_run = (row[used] / self.counts[used]).max()
                errors[number] = pooled[0] * self.counts[used].sum() * heaviest_run
        return errors


def _weigh(weights: Floats, array: NDArray[Any]) -> Floats:
    return np.tensordot(weights, array, 1)


def _largest_term(weights: Floats, array: Floats) -> Floats:
    """As `_weigh`, with the size of the largest term in place of the sum."""
    return np.array([abs(row * array.T).max(axis=-1).T for row in weights])


def sum_of_squares(array: Floats) -> Floats:
    """Sum the squares along the last axis."""
    return np.asarray(np.einsum("...r,...r->...", array, array))


class Outcome(NamedTuple):
    """One metric's values[cell, replicate], and what is known of their distribution."""

    values: Floats
    step: Floats
    """For each cell, the least size of a rare event. See `Metric.step`."""
    low: Floats
    high: Floats
    """For each cell, the bounds of the metric."""
    binary: bool
    """Whether every value is a yes or a no."""

    @property
    def width(self) -> float:
        """How far apart two values can be."""
        return float(self.high.max() - self.low.min())

    def take(self, cells: Any) -> Outcome:
        """Keep only these cells."""
        values, step, low, high = (part[cells] for part in self[:4])
        return Outcome(values, step, low, high, self.binary)

    def averaged(self, groups: NDArray[np.integer]) -> Outcome:
        """Average the cells in each row of groups[group, member], within each replicate."""
        values, step, low, high, binary = self.take(groups)
        with np.errstate(invalid="ignore"):
            means = np.nansum(values, axis=1) / np.count_nonzero(~np.isnan(values), axis=1)
        binary = binary and groups.shape[1] == 1
        return Outcome(means, step.mean(axis=1), low.min(axis=1), high.max(axis=1), binary)

    def means(self, paired: bool) -> CellMeans:
        """The cells' means, from which differences and slopes are taken."""
        return CellMeans(self.values, paired, self.step)

    def summary(self) -> Columns:
        """Each cell's mean, SD, interval, and number of runs with a value."""
        cells = self.means(paired=False)
        estimate, several = cells.estimate(), cells.counts > 1
        ends = wilson(estimate.value, cells.counts) if self.binary else estimate.interval()
        low, high = np.where(several, ends, np.nan)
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
    """Prepare a metric for the statistics, from its column in the table of runs.

    A time that was not reached is censored: it counts as the run's length, so that means are
    restricted means. Those of runs of different lengths cannot be compared, so `common_length`
    restricts them all to the shortest.
    """
    rows = np.arange(len(column)).reshape(experiment.cell_count, -1)
    cells = range(experiment.cell_count)
    return _outcome(experiment, name, column, rows, cells, slice(None), common_length)


def outcome_in(
    experiment: Experiment, name: str, column: NDArray[Any], cells: NDArray[np.integer]
) -> Outcome:
    """As `outcome` with a common length, but for these cells only."""
    runs = experiment.sampling.runs
    rows = cells[:, None] * runs + np.arange(runs)
    return _outcome(experiment, name, column, rows, range(experiment.cell_count), cells, True)


def summarise(
    experiment: Experiment, table: Columns, metrics: Iterable[str], cells: range | None = None
) -> Columns:
    """Summarise `runs` by cell, or `trajectories` by cell and generation, for these cells or all.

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
    experiment: Experiment,
    name: str,
    column: NDArray[Any],
    rows: NDArray[np.integer],
    cells: range,
    owner: Any,
    common_length: bool = False,
) -> Outcome:
    """Read column[rows[group, replicate]]. `owner` picks each group's cell out of `cells`."""
    metric, values = experiment.metric(name), column[rows].astype(float, copy=False)
    binary = name in experiment.definitions and _is_binary(values) and _is_binary(column)
    low, high = (np.full(len(values), float(end)) for end in ((0, 1) if binary else metric.bounds))
    if metric.ceiling:
        high[:] = experiment.evaluate(metric.ceiling, cells)[owner]
    if metric.censored:
        if common_length:
            high[:] = high.min()
        values = np.fmin(values, high[:, None])
        # Waits have a long tail, so others may be as long as the longest that was seen. Where
        # nearly all are censored, an unusual one is earlier by a good part of the run.
        means = values.mean(axis=1)
        step = np.maximum(values.max(axis=1) - means, means / 4).clip(1)
    elif metric.step:
        step = experiment.evaluate(metric.step, cells)[owner].astype(float)
    else:
        step = np.full(len(values), 1.0 if binary or metric.whole else _observed_step(column))
    return Outcome(values, step, low, high, binary)


def _is_binary(values: NDArray[Any]) -> bool:
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def _observed_step(column: NDArray[Any]) -> float:
    """The step of a metric that declares none, in its own unit.

    It is the typical distance from the median among the values that are not on it. If there are
    none, a whole number is taken for a count, and any other for a constant.
    """
    values = column[:: len(column) // MAX_INSPECTED + 1]
    if not len(values := values[~np.isnan(values)]):
        return 0.0
    gaps = abs(values - np.quantile(values, 0.5, method="higher"))
    return float(np.median(gaps[gaps > 0]) if gaps.any() else values[0] == round(values[0]))
