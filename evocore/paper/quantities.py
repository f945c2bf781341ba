"""Numbers measured from runs, which carry their sampling error through arithmetic."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from evocore.result import Result
from evocore.stats.intervals import Floats, PointEstimate
from evocore.stats.summary import CellMeans, Outcome, outcome, rare_event_error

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
    steps: dict[NoiseSource, float] = field(default_factory=dict)
    """How far a rare event in one run of each cell would move the quantity, times the runs."""

    def interval(self) -> tuple[float, float]:
        """The 95% interval, which stops at the limits."""
        low, high = np.clip(self.estimate.interval(), *self.limits)
        return float(low), float(high)

    @property
    def estimate(self) -> PointEstimate:
        """The value with its standard error, which allows for rare events as a summary's does."""
        blocks: dict[Hashable, list[NoiseSource]] = {}
        for source in self.noise:
            blocks.setdefault(source.block, []).append(source)
        noises = [np.sum([self.noise[cell] for cell in cells], axis=0) for cells in blocks.values()]
        variances = np.array([noise @ noise for noise in noises])
        dfs = np.array([len(noise) - 1 for noise in noises])
        if not dfs.all():
            return PointEstimate(*np.array([self.value, np.nan, np.nan]))
        rare = max(map(self._rare_error, blocks.values(), noises, strict=True))
        total = variances.sum()
        df = total**2 / (variances**2 / dfs).sum() if total else dfs.sum()
        return PointEstimate(*np.array([self.value, np.hypot(np.sqrt(total), rare), df]))

    def _rare_error(self, cells: list[NoiseSource], noise: Floats) -> float:
        """The `rare_event_error` of one block, from the summed noise of its cells."""
        steps = np.array([self.steps.get(cell, 0) for cell in cells])
        step = max(steps.clip(0).sum(), (-steps).clip(0).sum())
        deviations = noise * np.sqrt(len(noise) * (len(noise) - 1))
        return float(rare_event_error(deviations[None], step, abs(steps).max() / 2)[0])

    @property
    def unpaired_error(self) -> float:
        """The standard error under the paper's design, in which all cells are independent."""
        return float(np.sqrt(sum(each @ each for each in self.noise.values())))

    def __add__(self, other: Quantity | float) -> Quantity:
        if isinstance(other, Quantity):
            return _combined(self.value + other.value, [(1, self), (1, other)])
        low, high = self.limits
        return replace(self, value=self.value + other, limits=(low + other, high + other))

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
    steps: dict[NoiseSource, float] = {}
    least = most = 0.0
    for slope, quantity in slopes:
        low, high = sorted(slope * each for each in quantity.limits)
        least, most = least + low, most + high
        for source, parts in quantity.noise.items():
            noise[source] = noise.get(source, 0) + slope * parts
            steps[source] = steps.get(source, 0) + slope * quantity.steps.get(source, 0)
    return Quantity(value, noise, (least, most), steps)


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
        return self._mean(self.result.outcome(metric), levels)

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
        values, step, *_ = self.result.outcome(metric)
        runs = values.shape[-1]
        squares = (values - values.mean(axis=-1, keepdims=True)) ** 2
        found = Outcome(squares, step**2, np.zeros(1), np.full(1, np.inf), binary=False)
        variance = self._mean(found, levels) * (runs / (runs - 1) if runs > 1 else np.nan)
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
        return self._mean(found, levels)

    def wait(self, **levels: Any) -> Quantity:
        """Generations with more than one lineage: all of them, for a run that never fixes."""
        return self.mean("fixation_generation", **levels)

    def _mean(self, found: Outcome, levels: dict[str, Any]) -> Quantity:
        experiment = self.result.experiment
        cells = np.arange(experiment.cell_count).reshape(
            [len(own.levels) for own in experiment.factors.values()]
        )
        for factor, chosen in levels.items():
            wanted = chosen if isinstance(chosen, tuple) else (chosen,)
            places = [experiment.factors[factor].levels.index(level) for level in wanted]
            cells = cells.take(places, list(experiment.factors).index(factor))
        paired, limits = experiment.paired, (found.low.min(), found.high.max())
        means = CellMeans(found.values[cells.ravel()], paired, found.step[cells.ravel()])
        quantities = []
        for row, cell in enumerate(cells.ravel().tolist()):
            source = NoiseSource((experiment.digest, None if paired else cell), cell)
            noise, step = {source: means.noise[row]}, {source: means.steps[row]}
            quantities.append(Quantity(means.means[row], noise, limits, step))
        return average(quantities)
