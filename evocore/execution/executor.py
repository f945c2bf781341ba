"""Checks that a job can run, and runs it on this machine or hands it to a Dask cluster."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from time import monotonic

from evocore.errors import InputError, JobError
from evocore.execution.batches import WORK_PER_PAUSE, CheckpointTimer, Task, simulate, state_bytes
from evocore.execution.job import Job
from evocore.execution.progress import Progress
from evocore.execution.resources import Budget, Footprint, allot, usable_threads
from evocore.experiment.experiment import Batch, Experiment
from evocore.files import format_bytes
from evocore.kernels.cache import is_compiled
from evocore.plugins.scenarios import metrics_of, with_plugin
lazy from evocore.engine.runner import Runner
lazy from evocore.execution.cluster import Dispatcher, connect
lazy from evocore.plugins.compiling import compile_hooks, is_plain

_ENGINE = "evocore.engine.runner"
BATCH_SECONDS = 1.5
CHECKPOINT_SECONDS = 3.0
DISK_SPEED = 500e6
"""Bytes a second, until a checkpoint has shown the disk to be slower."""


def check_runnable(
    experiment: Experiment, threads: int | None, progress: Progress, local: bool = True
) -> Budget:
    """Refuse a job that cannot be simulated, does not fit or does not compile."""
    with_plugin(experiment, None, None)
    if added := experiment.definitions.keys() - metrics_of(experiment.plugins).keys():
        raise InputError(
            f"Cannot simulate the metric {min(added)}: the engine does not measure it. Add it to "
            "the result's tables after the runs."
        )
    budget = allot(experiment, usable_threads(threads), local)
    for source in experiment.plugins:
        load_kernels(progress)
        if not is_plain(source):
            compile_hooks(source)
    return budget


@contextmanager
def executor(
    experiment: Experiment, threads: int | None, client: object, progress: Progress
) -> Iterator[Callable[[Job], None]]:
    """Give a function that computes a `Job`. A job that cannot run is refused on entry."""
    budget = check_runnable(experiment, threads, progress, local=client is None)
    if client is None:
        yield partial(_compute_locally, budget=budget)
        return
    with connect(client, Footprint.of(experiment).on_worker) as workers:
        yield lambda job: Dispatcher(job, workers, budget, threads).compute()


def load_kernels(progress: Progress) -> None:
    """Import the engine, saying first if that will compile it."""
    if _will_compile():
        progress.say("Compiling the kernels. This takes about half a minute, and happens once.")
    import_module(_ENGINE)


def _will_compile() -> bool:
    return _ENGINE not in sys.modules and not is_compiled()


def _compute_locally(job: Job, budget: Budget) -> None:
    # Without a folder nothing is gained by stopping, so batches are as large as memory allows.
    seconds = BATCH_SECONDS if job.shards else None
    if job.left:
        load_kernels(job.progress)
    with job.running():
        while task := job.take(budget.batch, budget.threads, seconds):
            _run_task(job, task, budget)


def _run_task(job: Job, task: Task, budget: Budget) -> None:
    """Simulate one task, and save a checkpoint if it is interrupted."""
    monitor = _BatchMonitor(job, task.batch)
    try:
        outcome = simulate(
            job.experiment, task, budget.threads, budget.workspaces, monitor, job.tick
        )
    except KeyboardInterrupt, SystemExit:
        # Every run has been halted at a point from which it can go on.
        with suppress(JobError):
            monitor.last_checkpoint()
        raise
    job.receive(task, outcome)


class _BatchMonitor:
    """Reports on a batch whenever it pauses, and checkpoints it now and then."""

    def __init__(self, job: Job, batch: Batch) -> None:
        self._job, self._batch = job, batch
        self._timer = CheckpointTimer(CHECKPOINT_SECONDS, DISK_SPEED)
        self._runner: Runner | None = None

    def __call__(self, runner: Runner) -> bool:
        self._runner = runner
        self._job.advanced(self._batch, runner.done)
        if self._job.shards and self._timer.is_due(runner):
            start = monotonic()
            self._job.checkpoint(self._batch, runner.state())
            spacing = WORK_PER_PAUSE * (monotonic() - start)
            self._timer = CheckpointTimer(max(CHECKPOINT_SECONDS, spacing), DISK_SPEED)
        return True

    def last_checkpoint(self) -> None:
        if self._job.shards and self._runner:
            if (size := state_bytes(self._runner)) > DISK_SPEED / 2:
                self._job.progress.say(
                    f"Stopping after a checkpoint of {format_bytes(size)}. Ctrl-C skips it."
                )
            self._job.checkpoint(self._batch, self._runner.state())
