"""What a Dask worker is asked to do."""

from importlib.metadata import version
from typing import Any

lazy from distributed import get_worker

from evocore.engine import NUMBERS
from evocore.errors import JobError
from evocore.experiment.design import Experiment
from evocore.jobs import machine
from evocore.jobs.budget import USABLE, usable_threads
from evocore.jobs.task import Alarm, Outcome, Task, simulate
from evocore.kernels.cache import fingerprint, is_compiled
from evocore.version import __version__
lazy from evocore.engine.runner import Runner

NETWORK_SPEED = 100e6
"""Bytes a second for a checkpoint's journey to the client and back."""
BELOW_SPILLING = 0.7
"""Of a worker's memory limit. By default Dask spills at this share, and pauses at 0.8."""


def versions() -> dict[str, str]:
    """What must be the same on the client and on every worker."""
    return {
        "evocore": __version__,
        "numba": version("numba"),
        "engine": f"{NUMBERS}-{fingerprint()}",
    }


def introduce(dask_worker: Any) -> dict[str, Any]:
    """The worker's name and versions, and the memory that it has for runs."""
    memory = machine.available_memory() * USABLE
    if limit := dask_worker.memory_manager.memory_limit:
        memory = min(memory, limit * BELOW_SPILLING - dask_worker.monitor.get_process_memory())
    return {
        "name": str(dask_worker.name),
        "versions": versions(),
        "memory": max(0, int(memory)),
        "compiled": is_compiled(),
    }


def work(experiment: Experiment, task: Task, threads: int, memory: int, seconds: float) -> Outcome:
    """Simulate for about `seconds`, so that a lost worker costs little."""
    worker, alarm = get_worker(), Alarm(seconds, NETWORK_SPEED)
    key = worker.get_current_task()

    def check_wanted() -> None:
        # Dask cannot stop a running task, and only marks one that is no longer wanted.
        if worker.state.tasks[key].state == "cancelled":
            raise JobError("The task was cancelled.")

    def carry_on(runner: Runner) -> bool:
        check_wanted()
        return not alarm.rings(runner)

    return simulate(experiment, task, usable_threads(threads), memory, carry_on, check_wanted)
