"""A batch of an experiment as the kernels' `Job`, and the job's arrays as an `Output`."""

import hashlib
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evocore.engine.cells import sizes, work_out
from evocore.engine.memory import records
from evocore.engine.mixture import mixture_table
from evocore.engine.output import Columns, Output
from evocore.experiment.design import Batch, Cells, Experiment, changed
from evocore.kernels.constants import ACTIVATION, METRIC
from evocore.kernels.layout import Memory, Struct
from evocore.kernels.state import Cell, Job, Setting
from evocore.metrics import METRICS, SHARE, metric
from evocore.parameters import specs

# Parameters across which cells share all of a world, or all but its pool. One that is not listed
# is still safe: cells that differ in it share nothing.
_AFTER_FOUNDING = {"beta", "generations", "catastrophe_penalty", "catastrophe_chance"}
_POOL_ONLY = {"rho", "mu_v", "mu_a", "sigma_v", "sigma_a", "clusters", "deceptive_share"}


class BatchJob:
    def __init__(self, experiment: Experiment, batch: Batch) -> None:
        self._batch, self._sampling = batch, experiment.sampling
        self._metrics = experiment.metrics
        recorded = self._sampling.trajectories
        self._recorded = [name for name in self._metrics if recorded and not metric(name).per_run]
        count, replicates = len(batch.cells), len(batch.replicates)
        self._p = p = experiment.cells(batch.cells)
        derived = work_out(p)
        self.sizes = sizes(derived)

        self._records = np.full(
            count, recorded * records(p.generations, self._sampling.record_every)
        )
        ends = np.cumsum(self._records) * replicates
        derived |= _sharing(experiment, batch, derived)
        derived |= {"records": self._records, "first_record": ends - self._records * replicates}
        cells = _table(Cell, derived, count)
        frame, world = (cells[:, Cell.members[name].word] for name in ("frame", "world"))
        self.shares_worlds = (
            count > 1 and not self._sampling.independent and not self.sizes["varies"]
        )

        clusters = experiment.scenario_of(batch.cells.start).cluster_names
        readings = {SHARE + name: METRIC.shares + i for i, name in enumerate(clusters)}
        readings |= {name: number for number, name in enumerate(METRICS)}
        keeps_pool = experiment.command == "run" and batch.replicates.start == 0
        self.memory = job = Memory(Job, {}).share(
            {
                "settings": _table(Setting, _numbers(p), count),
                "cells": cells,
                "mixtures": mixture_table(p, count),
                "order": np.lexsort((world, frame)),
                "reported": [readings.get(name, -1) for name in self._metrics],
                "recorded": [readings.get(name, -1) for name in self._recorded],
                "final": np.zeros((batch.size, len(self._metrics))),
                "history": np.zeros((len(self._recorded), ends[-1])),
                "pool": np.zeros((4 * keeps_pool, self.sizes["beliefs"])),
            }
            | _given(p)
        )
        job["seed"], job["record_every"] = self._sampling.seed, self._sampling.record_every
        job["first_replicate"], job["replicates"] = batch.replicates.start, replicates
        job["diagnostics"] = self._sampling.diagnostics
        job["counts_strikes"] = "catastrophe_rate" in self._metrics
        job["measures_appeal"] = "adversary_objective" in self._metrics

    def output(self) -> Output:
        cells, replicates = (np.arange(each.start, each.stop) for each in self._batch)
        runs = {"cell": cells.repeat(len(replicates)), "replicate": np.tile(replicates, len(cells))}
        trajectories, pool = {}, {}
        if self._recorded:
            lengths = self._records.repeat(len(replicates))
            trajectories = {name: column.repeat(lengths) for name, column in runs.items()}
            trajectories["generation"] = self._generations(len(replicates))
            trajectories |= _columns(self._recorded, self.memory["history"])
        if len(self.memory["pool"]):
            names = ("value", "alignment", "cluster", "frequency")
            pool = dict(zip(names, self.memory["pool"], strict=True))
            pool["cluster"] = pool["cluster"].astype(np.int32)
        return Output(
            runs | _columns(self._metrics, self.memory["final"].T.copy()), trajectories, pool
        )

    def _generations(self, replicates: int) -> NDArray[np.int64]:
        every = self._sampling.record_every

        @cache
        def of_cell(generations: int) -> NDArray[np.int64]:
            kept = np.minimum(np.arange(records(generations, every)) * every, generations - 1)
            return np.tile(kept, replicates)

        parts = list(map(of_cell, np.full(len(self._records), self._p.generations).tolist()))
        return np.concatenate(parts) if len(parts) > 1 else parts[0]


def _columns(names: Any, rows: NDArray[np.float64]) -> Columns:
    return {
        name: row.astype(np.int64) if metric(name).whole else row
        for name, row in zip(names, rows, strict=True)
    }


_DTYPES = {
    struct: np.dtype([(name, member.type) for name, member in struct.members.items()])
    for struct in (Setting, Cell)
}


def _table(struct: type[Struct], values: Cells, count: int) -> NDArray[np.int64]:
    """A row of the struct's words for each cell."""
    columns = {name: values[name] for name in struct.members}
    table = np.empty(count, _DTYPES[struct])
    table[:] = tuple(0 if isinstance(value, np.ndarray) else value for value in columns.values())
    for name, value in columns.items():
        if isinstance(value, np.ndarray):
            table[name] = value
    return table.view(np.int64).reshape(count, -1)


def _numbers(p: Cells) -> Cells:
    """The parameters, with each choice as its number."""
    numbers = Cells(p)
    for name, spec in specs().items():
        if spec.choices:
            numbers[name] = sum(i * (p[name] == choice) for i, choice in enumerate(spec.choices))
    if p.activation_file:
        numbers["activation"] = ACTIVATION.given
    return numbers


def _given(p: Cells) -> dict[str, Any]:
    arrays: dict[str, Any] = {}
    if table := p.beliefs_file:
        arrays |= {"value": table.value, "signal": table.alignment, "cluster": table.cluster}
    if matrix := p.activation_file:
        arrays |= {
            "starts": matrix.starts,
            "question": matrix.question,
            "strength": matrix.strength,
        }
    return {f"given.{name}": array for name, array in arrays.items()}


def _sharing(experiment: Experiment, batch: Batch, derived: Cells) -> dict[str, Any]:
    """Which cells draw the same random numbers, and which of those share parts of a world."""
    numbers = experiment.level_numbers(np.arange(batch.cells.start, batch.cells.stop))
    frame: Any = 1 * derived.masked
    world: Any = 0
    for key, levels in experiment.axes.items():
        if key.partition(".")[0] in _POOL_ONLY:
            world = world * len(levels) + numbers[key]
        elif key not in _AFTER_FOUNDING:
            frame = frame * len(levels) + numbers[key]
    stream: Any = np.uint64(0)
    if experiment.sampling.independent:
        values = experiment.scenario_of(batch.cells.start).values
        stream = _fingerprint({key: values[key] for key in values if key not in experiment.axes})
        for key, levels in experiment.axes.items():
            used, positions = np.unique(numbers[key], return_inverse=True)
            stream = stream ^ np.array([_fingerprint({key: levels[i]}) for i in used])[positions]
    return {"frame": frame, "world": world, "stream": stream}


def _fingerprint(values: dict[str, Any]) -> np.uint64:
    """Depends on the values alone, so a cell has the same streams in any experiment."""
    combined = 0
    for pair in changed(values).items():
        combined ^= int.from_bytes(hashlib.blake2b(repr(pair).encode(), digest_size=8).digest())
    return np.uint64(combined)
