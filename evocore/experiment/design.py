"""An experiment: scenarios × a grid of swept parameters × replicates."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evocore.inputs.data import Data
from evocore.metrics import METRICS, SHARE
from evocore.parameters import Cluster, Needs, Parameters, Sampling, spec_of, specs

Command = Literal["sweep", "run", "compare"]


class Batch(NamedTuple):
    """A rectangle of runs. Its cells all belong to one scenario."""

    cells: range
    replicates: range

    @property
    def size(self) -> int:
        return len(self.cells) * len(self.replicates)


class Cells(dict[str, Any]):
    """Many settings at once, by key or attribute. Swept parameters are arrays.

    Cluster fields have keys such as `clusters.benign.mu_a`, and `clusters` holds the names.
    """

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]

    def any(self, needs: Needs | None) -> bool:
        return needs is None or bool(np.any(needs.holds(self)))


@dataclass(frozen=True)
class Scenario:
    """A named setting. Its swept parameters hold their first values."""

    name: str
    parameters: Parameters
    preset: str | None = field(default=None, compare=False)

    @cached_property
    def values(self) -> Cells:
        clusters = self.parameters.clusters
        values = Cells(vars(self.parameters), clusters=tuple(clusters))
        for name, cluster in clusters.items():
            values |= {f"clusters.{name}.{key}": getattr(cluster, key) for key in specs(Cluster)}
        return values

    @property
    def cluster_names(self) -> tuple[str, ...]:
        table = self.parameters.beliefs_file
        return table.cluster_names if table else tuple(self.parameters.clusters)


@dataclass(frozen=True)
class Experiment:
    """Everything that decides a result's rows.

    Cells are numbered through the product of `factors`, the last of which changes fastest.
    """

    command: Command
    scenarios: tuple[Scenario, ...]
    axes: Mapping[str, tuple[Any, ...]]
    sampling: Sampling

    @cached_property
    def factors(self) -> dict[str, tuple[Any, ...]]:
        """The columns that tell cells apart, with their levels."""
        names = tuple(scenario.name for scenario in self.scenarios)
        return ({"scenario": names} if len(names) > 1 else {}) | dict(self.axes)

    @property
    def cells_per_scenario(self) -> int:
        return prod(map(len, self.axes.values()))

    @property
    def cell_count(self) -> int:
        return len(self.scenarios) * self.cells_per_scenario

    @property
    def run_count(self) -> int:
        return self.cell_count * self.sampling.runs

    @cached_property
    def metrics(self) -> tuple[str, ...]:
        """The metric columns of the result."""
        grids = [self.grid(scenario) for scenario in self.scenarios]
        reported = [
            name
            for name, metric in METRICS.items()
            if (self.sampling.diagnostics or not metric.diagnostic)
            and any(grid.any(metric.needs) for grid in grids)
        ]
        clusters = (name for scenario in self.scenarios for name in scenario.cluster_names)
        return (*reported, *dict.fromkeys(SHARE + name for name in clusters))

    @cached_property
    def levels(self) -> dict[str, NDArray[Any]]:
        """`factors`, as arrays."""
        return {key: np.array(levels) for key, levels in self.factors.items()}

    def level_numbers(self, cells: NDArray[np.integer]) -> dict[str, NDArray[np.integer]]:
        """For each factor, which of its levels each of these cells has."""
        shape = tuple(map(len, self.factors.values()))
        return dict(zip(self.factors, np.unravel_index(cells, shape) if shape else (), strict=True))

    def scenario_of(self, cell: int) -> Scenario:
        return self.scenarios[cell // self.cells_per_scenario]

    def grid(self, scenario: Scenario) -> Cells:
        """All cells of a scenario, with each axis along a dimension of its own."""
        spread = np.ix_(*(self.levels[key] for key in self.axes))
        return Cells(scenario.values | dict(zip(self.axes, spread, strict=True)))

    def cells(self, cells: range) -> Cells:
        """Some cells of one scenario, with each axis as a column."""
        numbers = self.level_numbers(np.arange(cells.start, cells.stop))
        columns = {key: self.levels[key][numbers[key]] for key in self.axes}
        return Cells(self.scenario_of(cells.start).values | columns)

    @cached_property
    def digest(self) -> str:
        """Identifies the experiment apart from `runs`, which can be raised on a stored result."""
        scenarios = [
            (scenario.name if len(self.scenarios) > 1 else "", changed(scenario.values))
            for scenario in self.scenarios
        ]
        sampling = changed({key: value for key, value in self.sampling if key != "runs"})
        identity = (self.command, scenarios, dict(self.axes), sampling)
        return hashlib.sha256(repr(identity).encode()).hexdigest()


def changed(values: Mapping[str, Any]) -> dict[str, Any]:
    """The values that differ from their defaults, so that new parameters alter no identity."""
    return {
        key: value.digest if isinstance(value, Data) else value
        for key, value in values.items()
        if key != "clusters" and value != spec_of(key).default
    }
