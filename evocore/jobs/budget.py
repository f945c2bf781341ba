"""What a job needs, set against what the machine has, before any work starts."""

from numbers import Integral
from typing import NamedTuple

from evocore.engine.memory import output_bytes, workspace_bytes
from evocore.errors import InputError
from evocore.experiment.design import Experiment
from evocore.files import format_bytes
from evocore.jobs import machine

BATCH_BYTES = 2**24
"""The most output of one batch, so that memory stays flat beside the final table."""
TRIVIAL_BYTES = 2**25
"""A job this small is not worth the millisecond that it takes to probe the machine."""
COPIES = 3
"""Of a batch's output at once: the engine's, its columns, and those waiting to be saved."""
USABLE = 0.9


class Estimate(NamedTuple):
    """The size of a job. Memory is in bytes, and comes on top of Python and its libraries."""

    cells: int
    runs: int
    threads: int
    memory: int
    available: int
    fits: bool


class Budget(NamedTuple):
    """What batches may use."""

    threads: int
    workspaces: int
    """Bytes for runs in flight."""
    batch: int
    """The most runs in a batch."""


class Footprint(NamedTuple):
    """The memory that a job takes, in bytes."""

    tables: int
    run: int
    """The output of one run."""
    workspace: int
    """One run in flight."""

    @classmethod
    def of(cls, experiment: Experiment, here: bool = True) -> Footprint:
        run = output_bytes(experiment)
        metrics = len(experiment.metrics)
        # Each row also gets its factors, and each cell four statistics of every metric.
        tables = experiment.run_count * (run + run * len(experiment.factors) // (metrics + 2))
        tables += experiment.cell_count * metrics * 32
        spaces = (workspace_bytes(experiment, each) for each in experiment.scenarios)
        return cls(tables, run, max(spaces) if here else 0)

    @property
    def least(self) -> int:
        return self.tables + self.run + self.workspace

    @property
    def on_worker(self) -> int:
        """A Dask worker's memory for one run, which may arrive as a checkpoint of its own size."""
        return 2 * (self.workspace + self.run)


def usable_threads(threads: object) -> int:
    """The threads that were asked for, or all. Any beyond the cores could only slow a job down."""
    cores = machine.cores()
    if threads is None:
        return cores
    if isinstance(threads, bool) or not isinstance(threads, Integral) or int(threads) < 1:
        raise InputError(f"threads = {threads!r} is not allowed: it must be a whole number ≥ 1.")
    return min(int(threads), cores)


def estimate(experiment: Experiment, threads: int | None = None) -> Estimate:
    """The cells, runs and memory of a planned experiment on this machine."""
    threads = usable_threads(threads)
    footprint, available = Footprint.of(experiment), machine.available_memory()
    usable, runs = int(available * USABLE), experiment.run_count
    batch = COPIES * max(footprint.run, min(BATCH_BYTES, footprint.run * runs))
    ample = footprint.tables + batch + footprint.workspace * min(threads, runs)
    memory = max(footprint.least, min(ample, usable))
    return Estimate(experiment.cell_count, runs, threads, memory, available, memory <= usable)


def allot(experiment: Experiment, threads: int, here: bool = True) -> Budget:
    """Share out the memory, or refuse the job. Runs need none of it unless they happen `here`."""
    footprint = Footprint.of(experiment, here)
    trivial = COPIES * footprint.tables + threads * footprint.workspace <= TRIVIAL_BYTES
    available = 4 * TRIVIAL_BYTES if trivial else machine.available_memory()
    spare = int(available * USABLE) - footprint.least
    if spare < 0:
        raise InputError(_refusal(experiment, footprint, available))
    output = min(BATCH_BYTES, spare // 4)
    workspaces = footprint.workspace + spare - COPIES * output
    return Budget(threads, workspaces, max(1, output // footprint.run))


def _refusal(experiment: Experiment, footprint: Footprint, available: int) -> str:
    if footprint.workspace > footprint.tables:
        cause = f"One run takes {format_bytes(footprint.workspace)}"
        remedy = "Lower population, beliefs_per_model, beliefs or questions."
    else:
        cause = f"The rows of {experiment.run_count:,} runs take {format_bytes(footprint.tables)}"
        thin = ", or raise record_every" if experiment.sampling.trajectories else ""
        remedy = f"Lower runs or the number of cells{thin}."
    return (
        f"This job needs about {format_bytes(footprint.least)} of memory, and may use "
        f"{USABLE:.0%} of the {format_bytes(available)} that is available. {cause}. {remedy}"
    )
