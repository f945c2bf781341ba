"""Batches, in any order, placed straight into the final tables."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from evocore.engine.memory import records
from evocore.engine.output import Columns, Output
from evocore.experiment.design import Batch, Experiment
from evocore.storage import Arrays

Counts = NDArray[np.int64]


class Assembly:
    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self.output = Output({}, {}, {})

    def place(self, batch: Batch, tables: Sequence[Arrays]) -> None:
        """Add a batch's tables. Replicates beyond the experiment's are left out."""
        experiment = self._experiment
        whole = batch.size == experiment.run_count and batch.replicates == range(self._runs)
        if whole:
            self.output = Output(*map(dict, tables))
            return
        runs, trajectories, pool = tables
        self._scatter(self.output.runs, runs, batch, self._run_starts)
        if trajectories:
            self._scatter(self.output.trajectories, trajectories, batch, self._trajectory_starts)
        self.output.pool.update(pool)

    @property
    def _runs(self) -> int:
        return self._experiment.sampling.runs

    @cached_property
    def _run_starts(self) -> Counts:
        """The row at which each cell starts, and then the length of the table."""
        return np.arange(self._experiment.cell_count + 1) * self._runs

    @cached_property
    def _trajectory_starts(self) -> Counts:
        experiment = self._experiment
        shape = tuple(map(len, experiment.axes.values()))
        grids = (experiment.grid(scenario) for scenario in experiment.scenarios)
        counts = (records(grid.generations, experiment.sampling.record_every) for grid in grids)
        recorded = np.concatenate([np.broadcast_to(each, shape).ravel() for each in counts])
        return np.concatenate([[0], np.cumsum(recorded * self._runs)])

    def _scatter(self, table: Columns, part: Arrays, batch: Batch, starts: Counts) -> None:
        bounds = starts[batch.cells.start : batch.cells.stop + 1]
        lengths = np.diff(bounds) // self._runs
        height = len(batch.replicates)
        kept = min(height, self._runs - batch.replicates.start)
        source = _spans((np.cumsum(lengths) - lengths) * height, lengths * kept)
        target = _spans(bounds[:-1] + lengths * batch.replicates.start, lengths * kept)
        for name, column in part.items():
            if len(column) != lengths.sum() * height:
                raise RuntimeError(f"The column {name} of {batch} has {len(column):,} rows.")
            if name not in table:
                table[name] = np.empty(starts[-1], column.dtype)
            table[name][target] = column[source]


def _spans(starts: Counts, lengths: Counts) -> slice | Counts:
    """An index of `lengths[i]` rows from each `starts[i]`."""
    stops = starts + lengths
    if np.array_equal(starts[1:], stops[:-1]):
        return slice(starts[0], stops[-1])
    index: Counts = np.repeat(stops - np.cumsum(lengths), lengths) + np.arange(lengths.sum())
    return index
