"""Runs a job on this machine."""

import sys
from contextlib import suppress
from importlib import import_module
from time import monotonic

from evocore.errors import JobError
from evocore.experiment.design import Batch
from evocore.files import format_bytes
from evocore.jobs.budget import Budget
from evocore.jobs.job import Job
from evocore.jobs.progress import Progress
from evocore.jobs.task import WORK_PER_PAUSE, Alarm, Task, simulate, state_bytes
from evocore.kernels.cache import is_compiled
lazy from evocore.engine.runner import Runner

_ENGINE = "evocore.engine.runner"
BATCH_SECONDS = 1.5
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
    if job.left:
        load_kernels(job.progress)
    with job.running():
        while task := job.take(budget.batch, budget.threads, seconds):
            _perform(job, task, budget)


def _perform(job: Job, task: Task, budget: Budget) -> None:
    watch = _Watch(job, task.batch)
    try:
        outcome = simulate(job.experiment, task, budget.threads, budget.workspaces, watch, job.tick)
    except KeyboardInterrupt, SystemExit:
        # Every run has been halted at a point from which it can go on.
        with suppress(JobError):
            watch.last_checkpoint()
        raise
    job.receive(task, outcome)


class _Watch:
    """Reports on a batch whenever it pauses, and checkpoints it now and then."""

    def __init__(self, job: Job, batch: Batch) -> None:
        self._job, self._batch = job, batch
        self._alarm = Alarm(CHECKPOINT_SECONDS, DISK_SPEED)
        self._runner: Runner | None = None

    def __call__(self, runner: Runner) -> bool:
        self._runner = runner
        self._job.advanced(self._batch, runner.done)
        if self._job.pieces and self._alarm.rings(runner):
            start = monotonic()
            self._job.checkpoint(self._batch, runner.state())
            spacing = WORK_PER_PAUSE * (monotonic() - start)
            self._alarm = Alarm(max(CHECKPOINT_SECONDS, spacing), DISK_SPEED)
        return True

    def last_checkpoint(self) -> None:
        if self._job.pieces and self._runner:
            if (size := state_bytes(self._runner)) > DISK_SPEED / 2:
                self._job.progress.say(
                    f"Stopping after a checkpoint of {format_bytes(size)}. Ctrl-C skips it."
                )
            self._job.checkpoint(self._batch, self._runner.state())
