"""Numbers measured from runs, which carry their sampling error through arithmetic."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from evocore.results.result import Result
from evocore.stats.intervals import Floats, PointEstimate
from evocore.stats.summary import CellMeans, outcome

UNLIMITED = (-np.inf, np.inf)


class NoiseSource(NamedTuple):
    block: Hashable
    """Cells of one block share their random numbers."""
    cell: int


@dataclass(frozen=True)
class Quantity:
    """A value, and each run's part in its standard error (the delta method)."""

    value: float
    noise: dict[NoiseSource, Floats]
    limits: tuple[float, float] = UNLIMITED
    """What the true value cannot lie outside."""

    def interval(self) -> tuple[float, float]:
        """The 95% interval, which stops at the limits."""
        low, high = np.clip(self.estimate.interval(), *self.limits)
        return float(low), float(high)

    @property
    def estimate(self) -> PointEstimate:
        blocks: dict[Hashable, Floats] = {}
        for source, parts in self.noise.items():
            blocks[source.block] = blocks.get(source.block, 0) + parts
        variances = np.array([each @ each for each in blocks.values()])
        spare = np.array([len(each) - 1 for each in blocks.values()])
        if not spare.all():
            return PointEstimate(*np.array([self.value, np.nan, np.nan]))
        total = variances.sum()
        df = total**2 / (variances**2 / spare).sum() if total else spare.sum()
        return PointEstimate(*np.array([self.value, np.sqrt(total), df]))

    @property
    def unpaired_error(self) -> float:
        """The standard error under the paper's design, in which all cells are independent."""
        return float(np.sqrt(sum(each @ each for each in self.noise.values())))

    def __add__(self, other: Quantity | float) -> Quantity:
        if isinstance(other, Quantity):
            return _combined(self.value + other.value, [(1, self), (1, other)])
        return Quantity(
            self.value + other, self.noise, (self.limits[0] + other, self.limits[1] + other)
        )

    def __sub__(self, other: Quantity | float) -> Quantity:
        return self + other * -1

    def __mul__(self, factor: float) -> Quantity:
        return _combined(self.value * factor, [(factor, self)])

    def __truediv__(self, other: Quantity) -> Quantity:
        inverse = 1 / other.value
        ratio = self.value * inverse
        return replace(
            _combined(ratio, [(inverse, self), (-ratio * inverse, other)]), limits=UNLIMITED
        )

    def __abs__(self) -> Quantity:
        return self * (-1 if self.value < 0 else 1)


def _combined(value: float, slopes: Iterable[tuple[float, Quantity]]) -> Quantity:
    """The limits are those of the weighted sum."""
    noise: dict[NoiseSource, Floats] = {}
    least = most = 0.0
    for slope, quantity in slopes:
        low, high = sorted(slope * each for each in quantity.limits)
        least, most = least + low, most + high
        for source, parts in quantity.noise.items():
            noise[source] = noise.get(source, 0) + slope * parts
    return Quantity(value, noise, (least, most))


def average(quantities: Sequence[Quantity]) -> Quantity:
    value = float(np.mean([each.value for each in quantities]))
    return _combined(value, [(1 / len(quantities), each) for each in quantities])


def weakest(quantities: Iterable[Quantity]) -> Quantity:
    """The one that is least clearly positive: if it is positive, all are."""
    return min(quantities, key=lambda each: np.fmin(each.estimate.interval()[0], each.value))


def extreme(means: Sequence[Quantity], sign: int, coarser: float) -> Quantity:
    """The highest (sign 1) or lowest (-1) mean, as seen with errors `coarser` times as large.

    The highest of several noisy means lies above the highest true one, so a published range can
    only be set against means that are as noisy.
    """
    values, errors = np.array([each.estimate[:2] for each in means]).T
    extra = np.nan_to_num(errors) * np.sqrt(max(coarser**2 - 1, 0))
    draws = sign * values + extra * np.random.default_rng(0).normal(size=(10_000, len(means)))
    return replace(means[int(np.argmax(sign * values))], value=sign * draws.max(axis=1).mean())


@dataclass(frozen=True)
class Readout:
    """Quantities of one result. Keywords pick a level, or a tuple of levels, of each factor."""

    result: Result

    def mean(self, metric: str, **levels: Any) -> Quantity:
        """The final mean, averaged over the cells that the levels leave."""
        found = self.result.outcome(metric)
        return self._mean(found.values, levels, (found.low.min(), found.high.max()))

    def means(self, metric: str, factor: str) -> list[Quantity]:
        """The final mean at each level of a factor."""
        levels = self.result.experiment.factors[factor].levels
        return [self.mean(metric, **{factor: level}) for level in levels]

    def change(self, metric: str, factor: str, start: Any, end: Any, **levels: Any) -> Quantity:
        """The final mean at one level of a factor, minus that at another."""
        before, after = (self.mean(metric, **levels, **{factor: each}) for each in (start, end))
        return after - before

    def sd(self, metric: str, **levels: Any) -> Quantity:
        """The standard deviation between the runs of one cell."""
        values = self.result.outcome(metric).values
        runs = values.shape[-1]
        squares = (values - values.mean(axis=-1, keepdims=True)) ** 2
        variance = self._mean(squares, levels, (0, np.inf)) * (
            runs / (runs - 1) if runs > 1 else np.nan
        )
        sd = float(np.sqrt(variance.value))
        if not sd > 0:
            return Quantity(sd, variance.noise)
        # A few dozen runs often miss the tails, so never claim less error than normal data have.
        error = variance.estimate.error / (2 * sd)
        widening = max(1, sd / np.sqrt(2 * (runs - 1)) / error) if error else 1
        return _combined(sd, [(float(widening) / (2 * sd), variance)])

    def start(self, metric: str, **levels: Any) -> Quantity:
        """The mean in generation 0."""
        columns = self.result.tables["trajectories"]
        found = outcome(self.result.experiment, metric, columns[metric][columns["generation"] == 0])
        return self._mean(found.values, levels, (found.low.min(), found.high.max()))

    def wait(self, **levels: Any) -> Quantity:
        """Generations with more than one lineage: all of them, for a run that never fixes."""
        return self.mean("fixation_generation", **levels)

    def _mean(
        self, values: Floats, levels: dict[str, Any], limits: tuple[float, float]
    ) -> Quantity:
        experiment = self.result.experiment
        cells = np.arange(experiment.cell_count).reshape(
            [len(own.levels) for own in experiment.factors.values()]
        )
        for factor, chosen in levels.items():
            wanted = chosen if isinstance(chosen, tuple) else (chosen,)
            places = [experiment.factors[factor].levels.index(level) for level in wanted]
            cells = cells.take(places, list(experiment.factors).index(factor))
        paired = experiment.paired
        found = CellMeans(values.reshape(-1, values.shape[-1])[cells.ravel()], paired)
        return average(
            [
                Quantity(
                    mean,
                    {NoiseSource((experiment.digest, None if paired else cell), cell): noise},
                    limits,
                )
                for cell, mean, noise in zip(
                    cells.ravel().tolist(), found.means, found.noise, strict=True
                )
            ]
        )
