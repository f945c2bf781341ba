"""Numbers measured from runs, which keep their sampling error through arithmetic."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evocore.engine.sharing import streams
from evocore.errors import InputError, check_choice
from evocore.experiment.deriving import restricted
from evocore.experiment.experiment import Experiment
from evocore.experiment.factors import Indices
from evocore.experiment.tables import Tables
from evocore.stats.intervals import Floats, PointEstimate
from evocore.stats.summary import CellMeans, Outcome, outcome, sum_of_squares

type Levels = Mapping[str, Any]

UNLIMITED = (-np.inf, np.inf)


class _Sample(NamedTuple):
    """One metric's values in the runs of one cell. Equal samples cancel in a difference."""

    stream: tuple[int, int | None]
    """Samples of one stream share their random numbers, replicate by replicate."""
    setting: int
    metric: str
    values: bytes
    step: float


@dataclass(frozen=True, eq=False, repr=False)
class Quantity:
    """An estimate with its sampling error, from `Result.mean` or `Result.sd`.

    Quantities and numbers combine with `+`, `-`, `*`, `/`, `abs` and `sum`, across results too.
    The error respects which runs share random numbers, and allows for rare events as
    `Result.summary` does. That of a product or a ratio comes from the delta method. A ratio has no
    interval if its divisor could be 0.

    Attributes
    ----------
    value
        The estimate. See also `error`, `df` and `interval`.

    Examples
    --------
    >>> result = evocore.sweep(rho=[0, 1], runs=20)
    >>> gain = result.mean("true_value", rho=1) - result.mean("true_value", rho=0)
    >>> low, high = (gain / result.mean("fitness")).interval()
    >>> low > 0
    True
    """

    value: float
    _weights: dict[_Sample, float]
    """How far the quantity moves with the mean of each sample."""
    _limits: tuple[float, float] = UNLIMITED

    @property
    def error(self) -> float:
        """The standard error. It is NaN with fewer than two runs."""
        return float(self._estimate.error)

    @property
    def df(self) -> float:
        """The degrees of freedom of `error`."""
        return float(self._estimate.df)

    @property
    def unpaired_error(self) -> float:
        """The standard error that the runs' spread would give if no cells shared random numbers."""
        noise = self._summed_noise((sample.stream, sample.setting) for sample in self._weights)
        return float(np.sqrt(sum_of_squares(noise).sum()))

    def interval(self) -> tuple[float, float]:
        """Return the ends of the 95% interval, which stops at values that are impossible."""
        low, high = np.clip(self._estimate.interval(), *self._limits)
        return float(low), float(high)

    @cached_property
    def _samples(self) -> CellMeans:
        """A row for each sample. Those with fewer runs than others end in missing values."""
        rows = [np.frombuffer(sample.values) for sample in self._weights]
        values = np.full((len(rows), max(map(len, rows))), np.nan)
        for padded, row in zip(values, rows, strict=True):
            padded[: len(row)] = row
        return CellMeans(values, True, [sample.step for sample in self._weights])

    @cached_property
    def _estimate(self) -> PointEstimate:
        samples, weights = self._samples, np.array(list(self._weights.values()))
        if samples.counts.min() < 2 or not np.isfinite(weights).all():
            return PointEstimate(*np.array([self.value, np.nan, np.nan]))
        if len(weights) == 1:
            _, error, df = samples.estimate().at(0)
            return PointEstimate(np.array(self.value), abs(weights[0]) * error, df)
        keys = [sample.stream for sample in self._weights]
        if len(set(keys)) > 1:
            # Each stream's samples are summed within replicates. Those sums are independent.
            present = _sum_by(keys, ~np.isnan(samples.values)) > 0
            counts = present.sum(axis=1, keepdims=True)
            deviations = self._summed_noise(keys) * np.sqrt(counts * (counts - 1))
            steps = [_sum_by(keys, (sign * weights).clip(0) * samples.steps) for sign in (1, -1)]
            samples = CellMeans(np.where(present, deviations, np.nan), False, np.maximum(*steps))
            weights = np.ones(len(counts))
        return samples.contrast(weights[None]).at(0)._replace(value=np.array(self.value))

    def _summed_noise(self, keys: Iterable[object]) -> Floats:
        """Each replicate's part in the error, for each group of samples with the same key."""
        return _sum_by(keys, np.array(list(self._weights.values()))[:, None] * self._samples.noise)

    def __add__(self, other: Quantity | float) -> Quantity:
        if isinstance(other, Quantity):
            return _linear(self.value + other.value, (1, self), (1, other))
        low, high = self._limits
        return replace(self, value=self.value + other, _limits=(low + other, high + other))

    def __mul__(self, other: Quantity | float) -> Quantity:
        if isinstance(other, Quantity):
            product = _linear(self.value * other.value, (other.value, self), (self.value, other))
            return replace(product, _limits=UNLIMITED)
        return _linear(self.value * other, (other, self))

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Quantity:
        return self * -1

    def __sub__(self, other: Quantity | float) -> Quantity:
        return self + -other

    def __rsub__(self, other: float) -> Quantity:
        return -self + other

    def __truediv__(self, other: Quantity | float) -> Quantity:
        return self * (1 / other)

    def __rtruediv__(self, other: float) -> Quantity:
        ratio = other / self.value if self.value else np.nan
        low, high = self.interval()
        slope = np.nan if low <= 0 <= high else -ratio / (self.value or np.nan)
        return replace(_linear(ratio, (slope, self)), _limits=UNLIMITED)

    def __abs__(self) -> Quantity:
        return -self if self.value < 0 else self

    def __repr__(self) -> str:
        low, high = self.interval()
        return f"{self.value:.4g} (95% interval {low:.4g} to {high:.4g})"


def _linear(value: float, *terms: tuple[float, Quantity]) -> Quantity:
    """Make a quantity that has the error and the limits of a sum of slope × quantity."""
    weights: dict[_Sample, float] = defaultdict(float)
    least = most = 0.0
    for slope, quantity in terms:
        low, high = sorted(slope * limit if slope else 0 for limit in quantity._limits)
        least, most = least + low, most + high
        for sample, weight in quantity._weights.items():
            weights[sample] += slope * weight
    return Quantity(float(value), dict(weights), (least, most))


def _sum_by(keys: Iterable[object], rows: NDArray[Any]) -> Floats:
    """Add up the rows that have the same key."""
    numbers: dict[object, int] = {}
    groups = [numbers.setdefault(key, len(numbers)) for key in keys]
    sums = np.zeros((len(numbers), *rows.shape[1:]))
    np.add.at(sums, groups, rows)
    return sums


def mean_of(experiment: Experiment, tables: Tables, metric: str, levels: Levels) -> Quantity:
    """Average a metric's means over the cells that have these levels."""
    return _mean(experiment, metric, *_select(experiment, tables, metric, levels))


def sd_of(experiment: Experiment, tables: Tables, metric: str, levels: Levels) -> Quantity:
    """Estimate a metric's standard deviation between the runs of the cell with these levels."""
    cells, runs = _select(experiment, tables, metric, levels)
    if len(cells) > 1:
        raise InputError(f"sd needs one cell: give one level of {', '.join(experiment.varying)}.")
    means = runs.means(paired=False)
    count, squares = int(means.counts[0]), (runs.values - means.means[0]) ** 2
    spread = Outcome(squares, runs.step**2, np.zeros(1), np.full(1, np.inf), binary=False)
    variance = _mean(experiment, f"{metric}²", cells, spread)
    variance *= count / (count - 1) if count > 1 else np.nan
    if not variance.value > 0:
        # Without any spread the delta method fails, but the variance's own error has a root.
        return variance / (np.sqrt(variance.error) or 1)
    sd = np.sqrt(variance.value)
    # A few dozen runs often miss the tails, so never claim less error than normal data have.
    normal_error = sd / np.sqrt(2 * (count - 1))
    return _linear(sd, (max(1 / (2 * sd), normal_error / (variance.error or np.inf)), variance))


def _select(
    experiment: Experiment, tables: Tables, metric: str, levels: Levels
) -> tuple[Indices, Outcome]:
    """Find the cells that have these levels, and the metric's values in them."""
    column = tables["runs"][check_choice("metric", metric, experiment.metrics)]
    cells = np.arange(experiment.cell_count)
    if levels:
        _, kept = restricted(experiment, {"cells": {"cell": cells, "number": cells}}, levels)
        cells = kept["cells"]["number"]
    return cells, outcome(experiment, metric, column, common_length=True).take(cells)


def _mean(experiment: Experiment, metric: str, cells: Indices, runs: Outcome) -> Quantity:
    span = range(cells.min(), cells.max() + 1)
    settings = experiment.evaluate(streams, span)[cells - span.start]
    settings += experiment.repeats[cells].astype(np.uint64)
    weights: dict[_Sample, float] = defaultdict(float)
    for setting, values, step in zip(settings.tolist(), runs.values, runs.step, strict=True):
        stream = experiment.sampling.seed, None if experiment.paired else setting
        weights[_Sample(stream, setting, metric, values.tobytes(), step)] += 1 / len(cells)
    value = runs.means(paired=False).estimate().value.mean()
    return Quantity(float(value), dict(weights), (float(runs.low.mean()), float(runs.high.mean())))
