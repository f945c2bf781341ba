"""Runs a job on this machine."""

import sys
from time import monotonic
from typing import TYPE_CHECKING

from evocore.execution.budget import Budget
from evocore.execution.job import BATCH_SECONDS, Job
from evocore.execution.task import WORK_PER_PAUSE, Alarm, Task, simulate
from evocore.kernels.cache import is_compiled

if TYPE_CHECKING:
    from evocore.engine.simulation import Simulation

CHECKPOINT_SECONDS = 3.0
DISK_SPEED = 500e6
"""Bytes a second, until a checkpoint has shown the disk to be slower."""


def compute(job: Job, budget: Budget) -> None:
    if job.left and _will_compile():
        job.progress.say("Compiling the kernels. This takes about half a minute, and happens once.")
    # Without a folder nothing is gained by stopping, so batches are as large as memory allows.
    seconds = BATCH_SECONDS if job.pieces else None
    while task := job.take(budget.batch, budget.threads, seconds):
        _perform(job, task, budget)


def _will_compile() -> bool:
    return "evocore.engine.simulation" not in sys.modules and not is_compiled()


def _perform(job: Job, task: Task, budget: Budget) -> None:
    start, alarm = monotonic(), Alarm(CHECKPOINT_SECONDS, DISK_SPEED)

    def carry_on(simulation: "Simulation") -> bool:
        nonlocal alarm
        job.advanced(task.batch, simulation.done)
        if job.pieces and alarm.rings(simulation):
            before = monotonic()
            job.checkpoint(task.batch, simulation.state())
            spacing = WORK_PER_PAUSE * (monotonic() - before)
            alarm = Alarm(max(CHECKPOINT_SECONDS, spacing), DISK_SPEED)
        return True

    simulation, _ = simulate(job.experiment, task, budget.threads, budget.workspaces, carry_on)
    job.timed(task, task.batch.size, monotonic() - start)
    job.finish(task.batch, simulation.output())
