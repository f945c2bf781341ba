"""Batches, in any order, placed straight into the final tables."""

import numpy as np
from numpy.typing import NDArray

from evocore.engine.memory import records
from evocore.experiment.design import Batch, Experiment
from evocore.experiment.tables import REGULAR, Columns, Tables, take

Counts = NDArray[np.int64]


class Assembly:
    def __init__(self, experiment: Experiment) -> None:
        self._experiment, self._runs = experiment, experiment.sampling.runs
        self._starts: dict[str, Counts] = {}
        """For each table, the row at which each cell starts, and then its length."""
        self.tables: Tables = {}

    def place(self, batch: Batch, tables: Tables) -> None:
        """Add a batch's tables. Replicates beyond the experiment's are left out."""
        whole = batch == (range(self._experiment.cell_count), range(self._runs))
        for name, part in tables.items():
            if whole or not part.keys() >= {"cell", "replicate"}:
                # Only what is mapped from a piece's file is copied.
                self.tables[name] = {key: np.require(it, None, "W") for key, it in part.items()}
            elif name in REGULAR:
                self._scatter(name, part, batch)
            else:
                self._merge(name, take(part, part["replicate"] < self._runs))

    def _merge(self, name: str, part: Columns) -> None:
        if earlier := self.tables.get(name):
            part = {key: np.concatenate([earlier[key], it]) for key, it in part.items()}
        self.tables[name] = take(part, np.lexsort((part["replicate"], part["cell"])))

    def _row_starts(self, part: Columns) -> Counts:
        cells, every = (
            np.arange(self._experiment.cell_count),
            self._experiment.sampling.record_every,
        )
        rows = np.ones_like(cells)
        if "generation" in part:
            rows = self._experiment.evaluate(lambda p: records(p.generations, every), cells)
        return np.concatenate([[0], np.cumsum(rows * self._runs)])

    def _scatter(self, name: str, part: Columns, batch: Batch) -> None:
        if name not in self.tables:
            self._starts[name] = starts = self._row_starts(part)
            self.tables[name] = {key: np.empty(starts[-1], it.dtype) for key, it in part.items()}
        bounds = self._starts[name][batch.cells.start : batch.cells.stop + 1]
        lengths = np.diff(bounds) // self._runs
        height = len(batch.replicates)
        kept = min(height, self._runs - batch.replicates.start)
        source = _spans((np.cumsum(lengths) - lengths) * height, lengths * kept)
        target = _spans(bounds[:-1] + lengths * batch.replicates.start, lengths * kept)
        for key, column in self.tables[name].items():
            if len(part[key]) != lengths.sum() * height:
                raise RuntimeError(f"The column {key} of {batch} has {len(part[key]):,} rows.")
            column[target] = part[key][source]


def _spans(starts: Counts, lengths: Counts) -> slice | Counts:
    """An index of `lengths[i]` rows from each `starts[i]`."""
    stops = starts + lengths
    if np.array_equal(starts[1:], stops[:-1]):
        return slice(starts[0], stops[-1])
    index: Counts = np.repeat(stops - np.cumsum(lengths), lengths) + np.arange(lengths.sum())
    return index
