"""The profiles of a result's metrics: along its factors or, for one setting, over time."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from evocore.experiment.experiment import Experiment
from evocore.experiment.factors import Factor, Indices, from_grid
from evocore.experiment.tables import Tables, evenly
from evocore.stats.dependence import Dependence, dependences
from evocore.stats.intervals import ALPHA
from evocore.stats.profiles import MAX_LEVELS, Effect, Profiles, Reading, separable
from evocore.stats.summary import CellMeans, outcome, outcome_in

GENERATION = "generation"
MAX_CELLS = 5000
MAX_RUNS = 1_000_000
"""Of a larger result, a random sample of the cells is read."""


class Survey:
    """Reads each metric once, when it is first asked for.

    Attributes
    ----------
    alpha
        Each metric's share of the chance that noise gives any claim. One share is left over, for
        a claim of another kind.
    """

    def __init__(self, experiment: Experiment, tables: Tables) -> None:
        self.experiment, self.tables = experiment, tables
        self.alpha = ALPHA / (len(experiment.metrics) + 1)
        self._readings: dict[str, Reading | None] = {}

    @cached_property
    def cells(self) -> Indices:
        """The cells that are read: all, or the same sample of points in each scenario."""
        experiment = self.experiment
        scenarios, width = len(experiment.scenarios), experiment.cells_per_scenario
        room = np.clip(MAX_RUNS // experiment.sampling.runs, 1000, MAX_CELLS) // scenarios
        points = np.arange(width)
        if width > room:
            points = np.sort(np.random.default_rng(0).choice(width, max(room, 1), replace=False))
        if self._too_many_names(points):
            points = points[evenly(len(points), MAX_LEVELS)]
        return (np.arange(scenarios)[:, None] * width + points).ravel()

    def _too_many_names(self, points: Indices) -> bool:
        """Whether these points could only be compared one by one, and are too many for that."""
        if len(points) <= MAX_LEVELS:
            return False
        factors, _ = separable(self._varying(points))
        return any(own.scale == "named" and len(own.levels) > MAX_LEVELS for own in factors)

    def _varying(self, cells: Indices) -> list[Factor]:
        factors = (own.take(cells) for own in self.experiment.factors.values())
        return [own for own in factors if len(own.levels) > 1]

    @cached_property
    def _factors(self) -> tuple[list[Factor], list[Factor]]:
        if factors := self._varying(self.cells):
            return separable(factors)
        if len(self._generations) < 2:
            return [], []
        return [*from_grid({GENERATION: self._generations}, {GENERATION: "linear"}).values()], []

    @property
    def tied(self) -> list[Factor]:
        """The parameters whose effects cannot be told apart. Their rows are those of `cells`."""
        return self._factors[1]

    @cached_property
    def _generations(self) -> list[int]:
        """The recorded generations of a single setting. Of many, more of the early ones."""
        if self.experiment.cell_count > 1 or "trajectories" not in self.tables:
            return []
        column = self.tables["trajectories"][GENERATION]
        recorded = column[: len(column) // self.experiment.sampling.runs]
        if len(recorded) > MAX_LEVELS:
            places = np.linspace(0, 1, MAX_LEVELS) ** 2 * (len(recorded) - 1)
            recorded = recorded[np.unique(places.round().astype(int))]
        return list(recorded.tolist())

    @cached_property
    def _profiles(self) -> Profiles:
        experiment = self.experiment
        # A run's generations are no sample, so even a single run is read at each of them.
        exact = experiment.sampling.runs > 1 or bool(self._generations)
        return Profiles(self._factors[0], exact, len(experiment.scenarios))

    def means(self, metric: str) -> CellMeans:
        """The final means of a metric in `cells`."""
        column = self.tables["runs"][metric]
        return outcome_in(self.experiment, metric, column, self.cells).means(self.experiment.paired)

    def _means_over_time(self, metric: str) -> CellMeans:
        table = self.tables["trajectories"]
        column = table[metric][np.isin(table[GENERATION], self._generations)]
        found = outcome(self.experiment, metric, column)
        return CellMeans(found.values.reshape(-1, len(self._generations)).T, True, found.step)

    @cached_property
    def _lengths(self) -> NDArray[np.integer]:
        return self.experiment.evaluate(lambda p: p.generations)

    @property
    def horizon(self) -> int:
        """The length of the shortest runs. Times are compared up to this generation."""
        return int(self._lengths.min())

    def cut_short(self, metric: str) -> NDArray[np.floating]:
        """For each of `cells`, the share of its runs whose time lies beyond the `horizon`."""
        if not self.experiment.metric(metric).censored:
            return np.zeros(len(self.cells))
        times = self.tables["runs"][metric].reshape(self.experiment.cell_count, -1)[self.cells]
        return np.asarray(1 - (times <= self.horizon).mean(axis=1))

    def _unless_cut(self, metric: str, effect: Effect) -> Effect:
        """Times that were cut short are alike for that reason, so they rule no effect out."""
        cut, basis = self.cut_short(metric), effect.axis.basis
        mostly = (cut @ basis > basis.sum(axis=0) / 2).any()
        shortened = cut[self._lengths[self.cells] > self.horizon].any()
        if not effect.clear and (mostly or shortened):
            return effect._replace(shape="unknown", bound=np.nan)
        return effect

    def reading(self, metric: str) -> Reading | None:
        """What can be said of a metric; None if there is nothing along which to follow it."""
        if metric not in self._readings:
            self._readings[metric] = None
            if self._factors[0] and not self._generations:
                reading = self._profiles.of(self.means(metric), self.alpha)
                if self.experiment.metric(metric).censored:
                    reading.effects = [self._unless_cut(metric, own) for own in reading.effects]
                self._readings[metric] = reading
            elif self._factors[0] and metric in self.tables["trajectories"]:
                means = self._means_over_time(metric)
                self._readings[metric] = self._profiles.of(means, self.alpha)
        return self._readings[metric]

    def effects(self, metric: str) -> dict[str, Effect]:
        """The effect of each factor on a metric."""
        reading = self.reading(metric)
        return {own.axis.factor.name: own for own in reading.effects} if reading else {}

    def dependences(self, metric: str) -> dict[str, Dependence]:
        """For each factor whose average effect on a metric misleads, what the effect depends on."""
        reading = self.reading(metric)
        return dependences(reading) if reading else {}
