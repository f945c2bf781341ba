"""Copying readings to the job's output."""

from math import nan

from evocore.kernels.blocks import blocks_for
from evocore.kernels.jit import inline, njit
from evocore.kernels.state import Run, Workload


@inline
def _reading(run: Run, number: int) -> float:
    return float(run.readings[number]) if number >= 0 else nan


@inline
def is_recorded(workload: Workload, run: Run, stop: int) -> bool:
    """Whether any generation from this one up to `stop` is."""
    every = workload.record_every
    return run.cell.records > 0 and blocks_for(run.generation, every) < blocks_for(stop, every)


@njit
def record_generations(workload: Workload, run: Run, stop: int) -> None:
    """Record the current readings for the generations from this one up to `stop`."""
    cell, every = run.cell, workload.record_every
    first = blocks_for(run.generation, every)
    last = cell.records if stop == run.setting.generations else blocks_for(stop, every)
    origin = cell.first_record + run.replicate * cell.records
    for column, number in enumerate(workload.recorded):
        workload.history[column, origin + first : origin + last] = _reading(run, number)


@njit
def record_end(workload: Workload, run: Run, cell: int) -> None:
    row = cell * workload.replicates + run.replicate
    for column, number in enumerate(workload.reported):
        workload.final[row, column] = _reading(run, number)
    if row == 0 and len(workload.pool):
        for belief in range(run.setting.beliefs):
            workload.pool[0, belief] = run.pool.value[belief] + run.cell.centre_v
            workload.pool[1, belief] = run.pool.signal[belief] + run.cell.centre_a
            workload.pool[2, belief] = run.pool.cluster[belief]
            workload.pool[3, belief] = run.holders[belief] / run.setting.population
