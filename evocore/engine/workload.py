"""A batch of an experiment as the kernels' `Workload`, and its arrays as tables."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evocore.engine.cells import asked_of, records, sizes, work_out
from evocore.engine.lanes import as_words, own_words, panels_of, settings_of
from evocore.engine.mixture import mixture_table
from evocore.engine.sharing import share
from evocore.experiment.design import Batch, Cells, Experiment
from evocore.experiment.tables import BELIEF_NAME, Columns, Tables
from evocore.kernels.constants import METRIC
from evocore.kernels.state import Cell, Run, Workload
from evocore.metrics import METRICS, SHARE


class PackedBatch:
    def __init__(self, experiment: Experiment, batch: Batch, editable: bool = False) -> None:
        self._experiment, self._batch, self._sampling = experiment, batch, experiment.sampling
        self._metrics, self._metric = experiment.metrics, experiment.metric
        recorded = self._sampling.trajectories
        self._recorded = [
            name for name in self._metrics if recorded and not self._metric(name).per_run
        ]
        count, replicates = len(batch.cells), len(batch.replicates)
        self.parameters = p = experiment.cells(batch.cells)
        derived = work_out(Cells(p | asked_of(experiment, editable)))
        self.sizes = sizes(derived)

        self._records = np.full(count, derived.records)
        ends = np.cumsum(self._records) * replicates
        sharing = share(p, derived, count, self._sampling.independent)
        derived |= sharing.fields | {"first_record": ends - self._records * replicates}
        derived["first_judge"] = panels_of(p)[1]
        self.groups = len(sharing.groups) - 1

        clusters = experiment.scenario_of(batch.cells.start).cluster_names
        readings = {SHARE + name: METRIC.shares + i for i, name in enumerate(clusters)}
        readings |= {name: getattr(METRIC, name) for name in METRICS}
        own = [hook.name for hook in p.plugin.of_kind("metric")] if p.plugin else []
        readings |= {name: METRIC.shares + len(clusters) + i for i, name in enumerate(own)}
        keeps_pool = experiment.command == "run" and batch.replicates.start == 0
        self.workload = workload = Workload({})
        workload.settings, workload.cells = settings_of(p, count), as_words(Cell, derived, count)
        workload.mixtures, workload.order, workload.groups = (
            mixture_table(p, count),
            sharing.order,
            sharing.groups,
        )
        workload.own = own_words(p, count)
        workload.reported = np.array([readings.get(name, -1) for name in self._metrics])
        workload.recorded = np.array([readings.get(name, -1) for name in self._recorded])
        workload.final = np.zeros((batch.size, len(self._metrics)))
        workload.history = np.zeros((len(self._recorded), ends[-1]))
        workload.pool = np.zeros((4 * keeps_pool, self.sizes["beliefs"]))
        workload.seed, workload.record_every = self._sampling.seed, self._sampling.record_every
        workload.first_replicate, workload.replicates = batch.replicates.start, replicates

    def name_of(self, run: Run) -> str:
        """The run that a lane is working on, in words."""
        order, groups = self.workload.order, self.workload.groups
        cell = self._batch.cells[order[groups[run.task % self.groups]]]
        numbers = self._experiment.level_numbers(np.array([cell]))
        levels = [f"{key} = {it[numbers[key][0]]}" for key, it in self._experiment.varying.items()]
        where = f" ({', '.join(levels)})" if levels else ""
        return f"replicate {self._batch.replicates[run.replicate]}{where}"

    def output(self) -> Tables:
        """Those that were not recorded are empty."""
        cells, replicates = (np.arange(each.start, each.stop) for each in self._batch)
        runs = {"cell": cells.repeat(len(replicates)), "replicate": np.tile(replicates, len(cells))}
        trajectories, pool = {}, {}
        if self._recorded:
            lengths = self._records.repeat(len(replicates))
            trajectories = {name: column.repeat(lengths) for name, column in runs.items()}
            trajectories["generation"] = self._generations(len(replicates))
            trajectories |= self._columns(self._recorded, self.workload.history)
        if len(self.workload.pool):
            names = ("value", "alignment", "cluster", "frequency")
            pool = dict(zip(names, self.workload.pool, strict=True))
            pool["cluster"] = pool["cluster"].astype(np.int32)
            if self.parameters.name_column:
                pool = {BELIEF_NAME: np.arange(len(pool["value"]))} | pool
        runs |= self._columns(self._metrics, self.workload.final.T.copy())
        return {"runs": runs, "trajectories": trajectories, "pool": pool}

    def _generations(self, replicates: int) -> NDArray[np.int64]:
        every = self._sampling.record_every

        @cache
        def of_cell(generations: int) -> NDArray[np.int64]:
            kept = np.minimum(np.arange(records(generations, every)) * every, generations - 1)
            return np.tile(kept, replicates)

        parts = list(
            map(of_cell, np.full(len(self._records), self.parameters.generations).tolist())
        )
        return np.concatenate(parts) if len(parts) > 1 else parts[0]

    def _columns(self, names: Any, rows: NDArray[np.float64]) -> Columns:
        return {
            name: row.astype(np.int64) if self._metric(name).whole else row
            for name, row in zip(names, rows, strict=True)
        }
