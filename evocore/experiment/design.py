"""An experiment: scenarios × a table of cells × replicates, and the metrics that it reports."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evocore.errors import InputError
from evocore.experiment.precision import Precision
from evocore.inputs.data import Data
from evocore.inputs.scales import describe
from evocore.metrics import METRICS, SHARE, Metric, metric
from evocore.needs import Needs
from evocore.parameters import Cluster, Parameters, Sampling, Spec, own_specs, specs, standard_spec
from evocore.plugins.source import PluginSource

Command = Literal["sweep", "run", "compare", "sensitivity"]
Values = Mapping[str, tuple[Any, ...]]
Indices = NDArray[np.integer]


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
        holds = needs is None or needs.holds(self)
        return holds if isinstance(holds, bool) else bool(np.any(holds))


@dataclass(frozen=True)
class Scenario:
    """A named setting. Its swept parameters hold their first values."""

    name: str
    parameters: Parameters
    preset: str | None = field(default=None, compare=False)
    own: Mapping[str, float] = field(default_factory=dict, hash=False)
    """The parameters of its plug-in."""

    @cached_property
    def values(self) -> Cells:
        clusters = self.parameters.clusters
        values = Cells(vars(self.parameters), clusters=tuple(clusters), **self.own)
        for name, cluster in clusters.items():
            values |= {f"clusters.{name}.{key}": getattr(cluster, key) for key in specs(Cluster)}
        return values

    def starting_at(self, axes: Values) -> Scenario:
        """With the first of these levels as its values."""
        values = self.values | {key: levels[0] for key, levels in axes.items()}
        clusters = {
            name: it.model_copy(update={key: values[f"clusters.{name}.{key}"] for key, _ in it})
            for name, it in self.parameters.clusters.items()
        }
        update = {key: values[key] for key, _ in self.parameters} | {"clusters": clusters}
        own = {key: values[key] for key in self.own}
        return replace(self, parameters=self.parameters.model_copy(update=update), own=own)

    @property
    def cluster_names(self) -> tuple[str, ...]:
        table = self.parameters.beliefs_file
        return table.cluster_names if table else tuple(self.parameters.clusters)


class Sample(NamedTuple):
    """How a list of points was drawn, if it is for Sobol indices."""

    ranges: Mapping[str, str | tuple[Any, ...]]
    """Each parameter's span as it is typed, or its levels."""
    cells: tuple[int, ...]
    """The cell of each draw: samples A and B, then for each parameter A with B's values of it."""

    @property
    def size(self) -> int:
        return len(self.cells) // (len(self.ranges) + 2)


@dataclass(frozen=True)
class Design:
    """The swept parameters of each cell: a grid, or a list of points.

    The cells fill an array of some `shape`, to which each parameter broadcasts. So a grid of
    millions is checked and sized without listing its rows.
    """

    values: Values
    """A grid's levels, of which the last parameter's change fastest, or a value for each point."""
    is_grid: bool = True
    sample: Sample | None = None

    @cached_property
    def axes(self) -> Values:
        """Each parameter's distinct values, its levels."""
        return {key: tuple(dict.fromkeys(each)) for key, each in self.values.items()}

    @property
    def shape(self) -> tuple[int, ...]:
        lengths = tuple(map(len, self.values.values()))
        return lengths if self.is_grid else lengths[:1]

    def level_numbers(self, places: Sequence[Indices]) -> dict[str, Indices]:
        """For each parameter, which of its levels the cells at these indices of `shape` have."""
        if self.is_grid:
            return dict(zip(self.values, places, strict=True))
        return {key: column[places[0]] for key, column in self._numbers.items()}

    @cached_property
    def _numbers(self) -> dict[str, Indices]:
        numbers: dict[str, Indices] = {}
        for key, column in self.values.items():
            places = {level: place for place, level in enumerate(self.axes[key])}
            numbers[key] = np.fromiter(map(places.__getitem__, column), np.intp, len(column))
        return numbers


@dataclass(frozen=True)
class Experiment:
    """Everything that decides a result's rows.

    Every scenario has the cells of the `design`. They are numbered from 0, scenario by scenario.
    """

    command: Command
    scenarios: tuple[Scenario, ...]
    design: Design
    sampling: Sampling
    metrics: tuple[str, ...] = field(default=(), compare=False)
    """The metric columns of the result. By default, those that its settings call for."""
    definitions: Mapping[str, Metric] = field(default_factory=dict, compare=False)
    """Those of the metrics that evocore itself does not declare."""
    precision: Precision | None = field(default=None, compare=False)
    """What chooses the runs, if they were not given. Until it has, they are those of its pilot."""
    derived: Mapping[str, Any] = field(default_factory=dict)
    """What `assign`, `only` and `at` did to the simulated rows, as plain data."""
    stored_by: frozenset[int] = field(default=frozenset(), compare=False)
    """The versions of the engines that wrote any stored experiment.toml that it was read from."""

    def __post_init__(self) -> None:
        if not self.metrics:
            object.__setattr__(self, "metrics", (*self._declared_metrics(), *self.definitions))

    def with_sampling(self, **changes: Any) -> Experiment:
        return replace(self, sampling=self.sampling.model_copy(update=changes))

    def _declared_metrics(self) -> list[str]:
        cells = [Cells(self.cells_of(each) | vars(self.sampling)) for each in self.scenarios]
        reported = [
            name
            for name, each in METRICS.items()
            if (self.sampling.diagnostics or not each.diagnostic)
            and any(it.any(each.needs) for it in cells)
        ]
        clusters = (name for scenario in self.scenarios for name in scenario.cluster_names)
        return [*reported, *dict.fromkeys(SHARE + name for name in clusters)]

    def metric(self, name: str) -> Metric:
        """What one of its metrics means."""
        return self.definitions.get(name) or metric(name)

    def limits(self, name: str, cells: Indices | None = None) -> tuple[float, Any]:
        """The least and the most that a metric can be, in each of these cells or else in any."""
        (low, high), ceiling = self.metric(name).bounds, self.metric(name).ceiling
        if ceiling is None:
            return low, high
        if cells is None:
            return low, max(np.max(ceiling(self.cells_of(each))) for each in self.scenarios)
        return low, self.evaluate(ceiling, cells)

    @property
    def axes(self) -> Values:
        """The swept parameters, with their levels."""
        return self.design.axes

    @cached_property
    def factors(self) -> dict[str, tuple[Any, ...]]:
        """The columns that tell cells apart, with their levels."""
        names = tuple(scenario.name for scenario in self.scenarios)
        return ({"scenario": names} if len(names) > 1 else {}) | dict(self.axes)

    @cached_property
    def varying(self) -> dict[str, tuple[Any, ...]]:
        """The factors that have more than one level."""
        return {key: levels for key, levels in self.factors.items() if len(levels) > 1}

    @property
    def data(self) -> set[tuple[str, Data]]:
        """The user's own data, each with its parameter."""
        values = (pair for each in self.scenarios for pair in each.values.items())
        return {(key, value) for key, value in values if isinstance(value, Data)}

    @property
    def plugins(self) -> list[PluginSource]:
        return list(dict.fromkeys(filter(None, (it.parameters.plugin for it in self.scenarios))))

    @property
    def specs(self) -> dict[str, Spec]:
        """The declaration of every parameter of the model, and of those of a plug-in."""
        return specs() | own_specs(self.plugins)

    @property
    def data_notes(self) -> list[str]:
        """What was read from each belief table: rows, correlations and deceptive shares."""
        settings = (each.parameters for each in self.scenarios if each.parameters.beliefs_file)
        judges = self.axes.get("alignment_column")
        return list(dict.fromkeys(describe(p, judges or (p.alignment_column,)) for p in settings))

    @property
    def cells_per_scenario(self) -> int:
        return prod(self.design.shape)

    @property
    def cell_count(self) -> int:
        return len(self.scenarios) * self.cells_per_scenario

    @property
    def run_count(self) -> int:
        return self.cell_count * self.sampling.runs

    @cached_property
    def levels(self) -> dict[str, NDArray[Any]]:
        """`factors`, as arrays."""
        return {key: np.array(levels) for key, levels in self.factors.items()}

    def level_numbers(self, cells: Indices) -> dict[str, Indices]:
        """For each factor, which of its levels each of these cells has."""
        scenario, *places = np.unravel_index(cells, (len(self.scenarios), *self.design.shape))
        numbers = self.design.level_numbers(places)
        return {"scenario": scenario, **numbers} if len(self.scenarios) > 1 else numbers

    def scenario_of(self, cell: int) -> Scenario:
        return self.scenarios[cell // self.cells_per_scenario]

    def cells_of(self, scenario: Scenario) -> Cells:
        """All cells of a scenario, with swept parameters that broadcast to the design's shape."""
        return self._at(
            scenario, self.design.level_numbers(np.indices(self.design.shape, sparse=True))
        )

    def cells(self, cells: range) -> Cells:
        """Some cells of one scenario, with each axis as a column."""
        numbers = self.level_numbers(np.arange(cells.start, cells.stop))
        return self._at(self.scenario_of(cells.start), numbers)

    def _at(self, scenario: Scenario, numbers: Mapping[str, Any]) -> Cells:
        return Cells(scenario.values | {key: self.levels[key][numbers[key]] for key in self.axes})

    def evaluate(self, formula: Callable[[Cells], Any], cells: Indices) -> NDArray[Any]:
        """A formula of the parameters in each of these cells, of any scenarios."""
        values = [
            np.array(formula(self.cells_of(each)), ndmin=len(self.design.shape))
            for each in self.scenarios
        ]
        shape = (len(values), *self.design.shape)
        return np.broadcast_to(np.stack(np.broadcast_arrays(*values)), shape).flat[cells]

    def on_grid(self, column: NDArray[Any]) -> NDArray[Any]:
        """A column of `runs` as [*levels of each factor, replicate]. Only a grid has this form."""
        if not self.design.is_grid:
            raise InputError("This needs a full grid, and the experiment is a list of points.")
        return column.reshape(*map(len, self.factors.values()), -1)

    @cached_property
    def digest(self) -> str:
        """Identifies the experiment apart from `runs`, which can be raised on a stored result."""
        scenarios = [
            (scenario.name if len(self.scenarios) > 1 else "", changed(scenario.values))
            for scenario in self.scenarios
        ]
        sampling = changed({key: value for key, value in self.sampling if key != "runs"})
        design = dict(self.axes) if self.design.is_grid else list(self.design.values.items())
        rest = (*(self.design.sample or ()), *sorted(self.derived.items()))
        identity = (self.command, scenarios, design, sampling, *rest)
        return hashlib.sha256(repr(identity).encode()).hexdigest()


def changed(values: Mapping[str, Any]) -> dict[str, Any]:
    """The values that differ from their defaults, so that new parameters alter no identity."""
    return {
        key: value.digest if isinstance(value, Data) else value
        for key, value in values.items()
        if key != "clusters" and not ((spec := standard_spec(key)) and value == spec.default)
    }
