"""Copying readings to the job's output."""

from math import nan

from evocore.kernels.blocks import blocks_for
from evocore.kernels.jit import inline, kernel
from evocore.kernels.readings import read_end
from evocore.kernels.state import Job, Run


@inline
def _reading(run: Run, number: int) -> float:
    return float(run.readings[number]) if number >= 0 else nan


@kernel
def record_generations(job: Job, run: Run, stop: int) -> None:
    """Record the current readings for the generations from this one up to `stop`."""
    cell = run.cell
    first = blocks_for(run.generation, job.record_every)
    last = cell.records if stop == run.setting.generations else blocks_for(stop, job.record_every)
    origin = cell.first_record + run.replicate * cell.records
    for column in range(len(job.recorded)):
        rows = job.history[column][origin + first : origin + last]
        reading = _reading(run, job.recorded[column])
        for row in range(len(rows)):
            rows[row] = reading


@kernel
def record_end(job: Job, run: Run) -> None:
    row = run.number * job.replicates + run.replicate
    keeps_pool = row == 0 and len(job.pool) > 0
    read_end(run, keeps_pool)
    for column in range(len(job.reported)):
        job.final[row, column] = _reading(run, job.reported[column])
    if keeps_pool:
        for belief in range(run.setting.beliefs):
            job.pool[0, belief] = run.pool.value[belief] + run.cell.centre_v
            job.pool[1, belief] = run.pool.signal[belief] + run.cell.centre_a
            job.pool[2, belief] = run.pool.cluster[belief]
            job.pool[3, belief] = run.holders[belief] / run.setting.population
