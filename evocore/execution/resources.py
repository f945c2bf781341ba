"""The cores and memory that this process may use, and how a job shares them out."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from math import ceil
from numbers import Integral
from pathlib import Path
from typing import NamedTuple
lazy import resource

import psutil

from evocore.engine.workspace import largest_workspace_bytes, output_bytes
from evocore.errors import InputError
from evocore.experiment.experiment import Experiment
from evocore.files import format_bytes

BATCH_BYTES = 2**24
"""The most output of one batch, so that memory stays flat beside the final table."""
TRIVIAL_BYTES = 2**25
"""A job this small is not worth the millisecond that it takes to probe the machine."""
COPIES = 3
"""Copies of a batch's output that exist at once: the engine's, its columns, and the unsaved."""
USABLE = 0.9
"""The share of the available memory that a job may take."""
# Only Linux has control groups. Elsewhere these paths are missing, and set no limit.
MEMBERSHIP = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")


class Estimate(NamedTuple):
    """The size of a job, as `estimate` returns it.

    Attributes
    ----------
    cells, runs
        The number of cells, and the number of runs in all cells together.
    threads
        The threads that it would use.
    memory, available
        The bytes that it would take, on top of Python and its libraries, and those that are free.
    fits
        Whether this machine has the memory for it.
    """

    cells: int
    runs: int
    threads: int
    memory: int
    available: int
    fits: bool


class Budget(NamedTuple):
    """The threads and memory that a job's batches may use."""

    threads: int
    workspaces: int
    """Bytes for runs in flight."""
    batch: int
    """The most runs in a batch."""


class Footprint(NamedTuple):
    """The memory that a job takes, in bytes."""

    tables: int
    """The final tables."""
    run: int
    """The output of one run."""
    workspace: int
    """One run in flight."""

    @classmethod
    def of(cls, experiment: Experiment, local: bool = True) -> Footprint:
        """Measure an experiment. It needs no workspace unless its runs are `local`."""
        run = output_bytes(experiment)
        metrics = len(experiment.metrics)
        # Each row also gets its factors, and each cell four statistics of every metric.
        tables = experiment.run_count * (run + run * len(experiment.factors) // (metrics + 2))
        tables += experiment.cell_count * metrics * 32
        return cls(tables, run, largest_workspace_bytes(experiment) if local else 0)

    @property
    def minimum(self) -> int:
        """The memory that the job needs if it simulates one run at a time."""
        return self.tables + self.run + self.workspace

    @property
    def on_worker(self) -> int:
        """A Dask worker's memory for one run, which may arrive as a checkpoint of its own size."""
        return 2 * (self.workspace + self.run)


def usable_threads(threads: object) -> int:
    """The threads that were asked for, or all. Any beyond the cores could only slow a job down."""
    if threads is None:
        return cores()
    if isinstance(threads, bool) or not isinstance(threads, Integral) or int(threads) < 1:
        raise InputError(f"threads = {threads!r} is not allowed: it must be a whole number ≥ 1.")
    return min(int(threads), cores())


def estimate(experiment: Experiment, threads: int | None = None) -> Estimate:
    """Work out the size of a job on this machine, without running it.

    Parameters
    ----------
    experiment
        An experiment from `plan`.
    threads
        The most threads to use. By default, all cores.

    Returns
    -------
    Estimate
        Its cells, runs, threads and memory in bytes, and whether it fits.

    Examples
    --------
    >>> evocore.estimate(evocore.plan("sweep", beta=[1, 10], runs=20)).runs
    40
    """
    threads = usable_threads(threads)
    footprint, available = Footprint.of(experiment), available_memory()
    usable, runs = int(available * USABLE), experiment.run_count
    batch = COPIES * max(footprint.run, min(BATCH_BYTES, footprint.run * runs))
    ample = footprint.tables + batch + footprint.workspace * min(threads, runs)
    memory = max(footprint.minimum, min(ample, usable))
    return Estimate(experiment.cell_count, runs, threads, memory, available, memory <= usable)


def allot(experiment: Experiment, threads: int, local: bool = True) -> Budget:
    """Share out the memory between runs in flight and their output, or refuse the job."""
    footprint = Footprint.of(experiment, local)
    trivial = COPIES * footprint.tables + threads * footprint.workspace <= TRIVIAL_BYTES
    available = 4 * TRIVIAL_BYTES if trivial else available_memory()
    spare = int(available * USABLE) - footprint.minimum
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
        f"This job needs about {format_bytes(footprint.minimum)} of memory, and may use "
        f"{USABLE:.0%} of the {format_bytes(available)} that is available. {cause}. {remedy}"
    )


def cores() -> int:
    """The cores that this process may use, within the quota of a container or a batch system.

    joblib and psutil would miss a quota on any control group but the root.
    """
    return min((os.process_cpu_count() or 1, *_cpu_quotas()))


@cache
def _cpu_quotas() -> tuple[int, ...]:
    quotas = []
    for group in _groups("cpu"):
        with suppress(ValueError):
            words = _words(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
            quota, period = map(int, words)
            quotas += [ceil(quota / period)] if quota > 0 else []
    return tuple(quotas)


def available_memory() -> int:
    """Bytes that this process can still take without swapping or being killed."""
    room = [psutil.virtual_memory().available, *_cgroup_room()]
    if sys.platform == "linux":
        process = psutil.Process()
        limit, _ = process.rlimit(psutil.RLIMIT_AS)
        room += [limit - process.memory_info().vms] if limit != psutil.RLIM_INFINITY else []
    return max(0, min(room))


def _cgroup_room() -> Iterator[int]:
    """The bytes left under each control group's memory limit."""
    for group in _groups("memory"):
        with suppress(ValueError):
            (limit,) = map(int, _words(group, "memory.max", "memory.limit_in_bytes"))
            (used,) = map(int, _words(group, "memory.current", "memory.usage_in_bytes"))
            words = _words(group, "memory.stat")
            counts = dict(zip(words[::2], map(int, words[1::2]), strict=True))
            # Cached files count as used, but give way.
            kinds = ("active_file", "inactive_file")
            cached = sum(counts.get(f"total_{kind}", counts.get(kind, 0)) for kind in kinds)
            yield limit - used + cached


def _groups(controller: str) -> Iterator[Path]:
    """This process's control groups, of either version, and all those above them."""
    with suppress(OSError):
        for line in MEMBERSHIP.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                own = Path(name.lstrip("/"))
                yield from (CGROUPS / controllers / group for group in (own, *own.parents))


def _words(group: Path, *names: str) -> list[str]:
    """The words in those of a control group's files that exist."""
    words = []
    for name in names:
        with suppress(OSError):
            words += (group / name).read_text(encoding="latin-1").split()
    return words


def peak_memory() -> int:
    """Measure the most memory that this process has held so far.

    Returns
    -------
    int
        Bytes.

    Examples
    --------
    >>> evocore.peak_memory() > 10**6
    True
    """
    if sys.platform == "win32":
        return int(psutil.Process().memory_info().peak_wset)
    # On Linux, getrusage also counts what the parent held when it started this process.
    if "VmHWM:" in (status := _words(Path("/proc/self"), "status")):
        return int(status[status.index("VmHWM:") + 1]) * 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024
