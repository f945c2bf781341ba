"""Runs a job on this machine."""

import sys
from contextlib import suppress
from importlib import import_module
from time import monotonic
from typing import TYPE_CHECKING

from evocore.errors import JobError
from evocore.execution.budget import Budget
from evocore.execution.job import BATCH_SECONDS, Job
from evocore.execution.machine import format_bytes
from evocore.execution.progress import Progress
from evocore.execution.task import WORK_PER_PAUSE, Alarm, Task, simulate, state_bytes
from evocore.experiment.design import Batch
from evocore.kernels.cache import is_compiled

if TYPE_CHECKING:
    from evocore.engine.simulation import Simulation

_ENGINE = "evocore.engine.simulation"
CHECKPOINT_SECONDS = 3.0
DISK_SPEED = 500e6
"""Bytes a second, until a checkpoint has shown the disk to be slower."""


def load_kernels(progress: Progress) -> None:
    if _will_compile():
        progress.say("Compiling the kernels. This takes about half a minute, and happens once.")
    import_module(_ENGINE)


def _will_compile() -> bool:
    return _ENGINE not in sys.modules and not is_compiled()


def compute(job: Job, budget: Budget) -> None:
    # Without a folder nothing is gained by stopping, so batches are as large as memory allows.
    seconds = BATCH_SECONDS if job.pieces else None
    while task := job.take(budget.batch, budget.threads, seconds):
        _perform(job, task, budget)


def _perform(job: Job, task: Task, budget: Budget) -> None:
    start, watch = monotonic(), _Watch(job, task.batch)
    try:
        simulation, _ = simulate(job.experiment, task, budget.threads, budget.workspaces, watch)
    except (KeyboardInterrupt, SystemExit):
        # Python hears signals only between kernel calls, when every run is between generations.
        with suppress(JobError):
            watch.last_checkpoint()
        raise
    job.timed(task, task.batch.size, monotonic() - start)
    job.finish(task.batch, simulation.output())


class _Watch:
    """Reports on a batch whenever it pauses, and checkpoints it now and then."""

    def __init__(self, job: Job, batch: Batch) -> None:
        self._job, self._batch = job, batch
        self._alarm = Alarm(CHECKPOINT_SECONDS, DISK_SPEED)
        self._simulation: Simulation | None = None

    def __call__(self, simulation: "Simulation") -> bool:
        self._simulation = simulation
        self._job.advanced(self._batch, simulation.done)
        if self._job.pieces and self._alarm.rings(simulation):
            start = monotonic()
            self._job.checkpoint(self._batch, simulation.state())
            spacing = WORK_PER_PAUSE * (monotonic() - start)
            self._alarm = Alarm(max(CHECKPOINT_SECONDS, spacing), DISK_SPEED)
        return True

    def last_checkpoint(self) -> None:
        if self._job.pieces and self._simulation:
            if (size := state_bytes(self._simulation)) > DISK_SPEED / 2:
                self._job.progress.say(
                    f"Stopping after a checkpoint of {format_bytes(size)}. Ctrl-C skips it."
                )
            self._job.checkpoint(self._batch, self._simulation.state())
