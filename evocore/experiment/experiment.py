"""An experiment: scenarios × a table of cells × replicates, and the metrics that it reports."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evocore.conditions import Condition
from evocore.experiment.configuration import cluster_names
from evocore.experiment.factors import SCENARIO, Factors, Indices, count_cells, is_crossed
from evocore.inputs.data import Data
from evocore.inputs.scales import describe
from evocore.metrics import METRICS, SHARE, Metric, metric
from evocore.parameters import (
    CLUSTER_FIELDS,
    PARAMETERS,
    UNSEEDED,
    Parameter,
    Sampling,
    built_in,
    plugin_parameters,
)
from evocore.plugins.source import PluginSource

type Values = Mapping[str, tuple[Any, ...]]
"""Several values of each of some parameters."""
_BLOCK_CELLS = 2**15
"""Cells whose parameters are worked on at once, which bounds the memory for a huge table."""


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

    def any(self, needs: Condition | None) -> bool:
        """Say whether any of these settings meets a condition. All meet None."""
        holds = needs is None or needs.holds(self)
        return holds if isinstance(holds, bool) else bool(np.any(holds))


@dataclass(frozen=True)
class Scenario:
    """A named setting."""

    name: str
    parameters: Cells = field(hash=False)
    """The value of every parameter, a plug-in's included. Swept ones have their first values."""
    preset: str | None = field(default=None, compare=False)

    @classmethod
    def of(cls, name: str, given: Mapping[str, Any], preset: str | None = None) -> Scenario:
        """Make a scenario with these values, and the defaults of all other parameters."""
        clusters = tuple(cluster_names(given))
        defaults = {key: spec.default for key, spec in PARAMETERS.items()} | {"clusters": clusters}
        defaults |= plugin.defaults if (plugin := given.get("plugin")) else {}
        for cluster in clusters:
            defaults |= {
                f"clusters.{cluster}.{key}": spec.default for key, spec in CLUSTER_FIELDS.items()
            }
        return cls(
            name, Cells({key: given.get(key, default) for key, default in defaults.items()}), preset
        )

    def changing(self, **values: Any) -> Scenario:
        """Return a copy with other values of some parameters."""
        return replace(self, parameters=Cells(self.parameters | values))

    def nested(self, swept: Mapping[str, Any] = {}) -> dict[str, Any]:
        """Return the parameters as files hold them, with a table for each cluster."""
        values = {**self.parameters, **swept}
        clusters = {
            name: {key: values[f"clusters.{name}.{key}"] for key in CLUSTER_FIELDS}
            for name in self.parameters.clusters
        }
        return {key: values[key] for key in values if "." not in key} | {"clusters": clusters}

    @property
    def cluster_names(self) -> tuple[str, ...]:
        """The names of the pool's clusters, from `beliefs_file` if there is one."""
        table = self.parameters.beliefs_file
        return table.cluster_names if table else tuple(self.parameters.clusters)


@dataclass(frozen=True)
class Precision:
    """How narrow the intervals must be. A pilot turns this into a number of runs."""

    margins: dict[str, float]
    """For each metric, the half-width that its 95% intervals should not exceed."""
    all_pairs: bool = False
    """In a comparison it applies to every pair of scenarios, and not only those with the first."""
    reason: str = ""
    """How many runs the pilot chose, and why. It is empty until then."""
    of_differences: bool = False
    """It applies to the differences between scenarios, and not to their means."""

    def __str__(self) -> str:
        return ",".join(f"{name}={margin:g}" for name, margin in self.margins.items())


class Sample(NamedTuple):
    """How a list of points was drawn, if it is for Sobol indices."""

    ranges: Mapping[str, str | tuple[Any, ...]]
    """Each parameter's span as it is typed, or its levels."""
    cells: tuple[int, ...]
    """The cell of each draw: samples A and B, then for each parameter A with B's values of it."""

    @property
    def size(self) -> int:
        """The number of draws in each of the samples."""
        return len(self.cells) // (len(self.ranges) + 2)


@dataclass(frozen=True)
class Experiment:
    """Everything that decides a result's rows: a table of cells, and the runs of each cell.

    `evocore.plan` makes one, and a result keeps its own as `experiment`. A cell is one setting of
    all the parameters. Cells are numbered from 0, scenario by scenario, and every scenario has the
    same levels of the swept parameters.

    Attributes
    ----------
    scenarios
        Each scenario's `name`, and its `parameters` with every default filled in.
    axes
        The levels of each swept parameter.
    sampling
        `runs`, `seed`, and the options for recording.
    metrics
        The names of the metrics that the result has.
    cell_count, run_count
        The number of cells, and the number of runs in all cells together.
    data_notes
        A description of each belief table that was read.

    Examples
    --------
    >>> experiment = evocore.plan("sweep", ["level0", "level2"], beta=[1, 5], runs=10)
    >>> experiment.axes, experiment.cell_count, experiment.run_count
    ({'beta': (1.0, 5.0)}, 4, 40)
    >>> experiment.scenarios[1].parameters["questions"]
    75
    """

    command: str
    """The name of the study that planned it, which labels its folder."""
    scenarios: tuple[Scenario, ...]
    factors: Factors
    """The columns of the table of cells."""
    sampling: Sampling
    """The runs of each cell, the seed, and what is recorded."""
    metrics: tuple[str, ...] = field(default=(), compare=False)
    """The metric columns of the result. By default, those that its settings call for."""
    definitions: Mapping[str, Metric] = field(default_factory=dict, compare=False)
    """The declarations of the metrics that come from a plug-in or from `assign`."""
    precision: Precision | None = field(default=None, compare=False)
    """The precision that was given in place of runs. `sampling.runs` is at first the pilot's."""
    derived: Mapping[str, Any] = field(default_factory=dict)
    """What `assign`, `only` and `at` did to the simulated rows, as plain data."""
    stored_by: frozenset[int] = field(default=frozenset(), compare=False)
    """If it was read from a result's experiment.toml, the version of the engine that wrote that."""
    sample: Sample | None = None
    """How the cells were drawn, if they are a Sobol sample."""
    fixed_pairing: bool = field(default=True, compare=False)
    """False if `independent` was left to its default, which a stored result's value overrides."""

    def __post_init__(self) -> None:
        if not self.metrics:
            declared = [name for name in METRICS if self.meets(METRICS[name].needs)]
            clusters = [
                SHARE + name for scenario in self.scenarios for name in scenario.cluster_names
            ]
            metrics = dict.fromkeys([*declared, *clusters, *self.definitions])
            object.__setattr__(self, "metrics", tuple(metrics))

    def with_sampling(self, **changes: Any) -> Experiment:
        """Return a copy with other values of `runs`, `seed` or the options for recording."""
        return replace(self, sampling=replace(self.sampling, **changes))

    # The table of cells

    @cached_property
    def cell_count(self) -> int:
        """The number of cells, in all scenarios together."""
        return count_cells(self.factors)

    @property
    def cells_per_scenario(self) -> int:
        return self.cell_count // len(self.scenarios)

    @property
    def run_count(self) -> int:
        """The number of runs, in all cells together."""
        return self.cell_count * self.sampling.runs

    @cached_property
    def axes(self) -> Values:
        """The levels of each swept parameter."""
        return {name: factor.levels for name, factor in self.factors.items() if name != SCENARIO}

    @cached_property
    def varying(self) -> Values:
        """The levels of each factor that has more than one."""
        return {
            name: factor.levels for name, factor in self.factors.items() if len(factor.levels) > 1
        }

    @cached_property
    def crossed(self) -> bool:
        """Whether the cells are every combination of the levels, so that factors are orthogonal."""
        return is_crossed(self.factors)

    @cached_property
    def paired(self) -> bool:
        """Whether cells share random numbers, so that statistics must treat a replicate as a block.

        Even independent cells do if they differ only in `generations`, as one continues the other.
        """
        lengths = {tuple(map(scenario.parameters.get, UNSEEDED)) for scenario in self.scenarios}
        if not self.sampling.independent or len(lengths) > 1:
            return True
        if UNSEEDED.isdisjoint(self.varying):
            return False
        others = {
            name: factor.codes for name, factor in self.factors.items() if name not in UNSEEDED
        }
        return not others or bool(pd.DataFrame(others).duplicated().any())

    @cached_property
    def repeats(self) -> Indices:
        """For each cell, how many earlier ones have the very same setting."""
        if self.crossed:
            return np.zeros(self.cell_count, np.int32)
        codes = pd.DataFrame({name: factor.codes for name, factor in self.factors.items()})
        return codes.groupby(list(codes), sort=False).cumcount().to_numpy()

    def swept(self, cells: Indices | None = None) -> Factors:
        """Return the swept parameters' factors for one scenario's cells, or for some of them."""
        cells = np.arange(self.cells_per_scenario) if cells is None else cells
        return {name: self.factors[name].take(cells) for name in self.axes}

    def describe_cell(self, cell: int) -> dict[str, Any]:
        """Return the levels that tell this cell from the others."""
        return {
            name: levels[self.factors[name].codes[cell]] for name, levels in self.varying.items()
        }

    # The parameters of its cells

    def scenario_of(self, cell: int) -> Scenario:
        return self.scenarios[cell // self.cells_per_scenario]

    def cells(self, cells: range) -> Cells:
        """Return every parameter of some cells of one scenario. Swept ones are arrays."""
        rows = slice(cells.start, cells.stop)
        swept = {name: self.factors[name].values(rows) for name in self.axes}
        return Cells(self.scenario_of(cells.start).parameters | swept)

    def blocks(self, cells: range | None = None) -> Iterator[tuple[range, Cells]]:
        """Yield these cells, or all, a block at a time, with their parameters and sampling."""
        start, stop = (0, self.cell_count) if cells is None else (cells.start, cells.stop)
        width, sampling = self.cells_per_scenario, vars(self.sampling)
        while start < stop:
            block = range(start, min(stop, start + _BLOCK_CELLS, (start // width + 1) * width))
            yield block, Cells(self.cells(block) | sampling)
            start = block.stop

    def evaluate(self, formula: Callable[[Cells], Any], cells: range | None = None) -> NDArray[Any]:
        """Compute a formula of the parameters for each of these cells, or for all."""
        return np.concatenate([np.full(len(block), formula(p)) for block, p in self.blocks(cells)])

    def meets(self, needs: Condition | None) -> bool:
        """Say whether any cell meets a condition."""
        return needs is None or any(p.any(needs) for _, p in self._all_blocks)

    @cached_property
    def _all_blocks(self) -> list[tuple[range, Cells]]:
        return list(self.blocks())

    # What it measures and uses

    def metric(self, name: str) -> Metric:
        """Return the declaration of one of the `metrics`."""
        return self.definitions.get(name) or metric(name)

    @property
    def data(self) -> set[tuple[str, Data]]:
        """The user's own data, each with its parameter."""
        values = (pair for scenario in self.scenarios for pair in scenario.parameters.items())
        return {(key, value) for key, value in values if isinstance(value, Data)}

    @property
    def plugins(self) -> list[PluginSource]:
        """The distinct plug-ins of the scenarios."""
        return list(
            dict.fromkeys(filter(None, (scenario.parameters.plugin for scenario in self.scenarios)))
        )

    @property
    def declarations(self) -> dict[str, Parameter]:
        """The declaration of every parameter of the model, and of those of a plug-in."""
        return PARAMETERS | plugin_parameters(self.plugins)

    @property
    def data_notes(self) -> list[str]:
        """What was read from each belief table: rows, correlations and deceptive shares."""
        settings = (
            scenario.parameters for scenario in self.scenarios if scenario.parameters.beliefs_file
        )
        judges = self.axes.get("alignment_column")
        return list(dict.fromkeys(describe(p, judges or (p.alignment_column,)) for p in settings))

    @cached_property
    def digest(self) -> str:
        """A hash of the experiment without `runs`, which can be raised on a stored result."""
        scenarios = [changed(scenario.parameters) for scenario in self.scenarios]
        sampling = changed(
            {key: value for key, value in vars(self.sampling).items() if key != "runs"}
        )
        rest = (*(self.sample or ()), *sorted(self.derived.items()))
        digest = hashlib.sha256(repr((self.command, scenarios, sampling, *rest)).encode())
        for name, factor in self.factors.items():
            named = factor.scale == "named"
            values = factor.codes if named else factor.values()
            digest.update(repr((name, factor.levels if named else ())).encode())
            digest.update(values.astype("<f8").tobytes())
        return digest.hexdigest()


def changed(values: Mapping[str, Any]) -> dict[str, Any]:
    """Keep the values that differ from their defaults, so that a new parameter alters no hash."""
    return {
        key: value.digest if isinstance(value, Data) else value
        for key, value in values.items()
        if key != "clusters" and not ((spec := built_in(key)) and value == spec.default)
    }
