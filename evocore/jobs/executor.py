"""Checks a job's options and resources, and chooses between this machine and a Dask cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from evocore.errors import InputError
from evocore.experiment.design import Experiment
from evocore.jobs import local
from evocore.jobs.budget import Budget, Footprint, allot, usable_threads
from evocore.jobs.job import Job
from evocore.jobs.progress import Progress
from evocore.plugins.scenarios import metrics_of, with_plugin
lazy from evocore.jobs.dask.dispatcher import Dispatcher
lazy from evocore.jobs.dask.workers import connect
lazy from evocore.plugins.compiling import compile_hooks, is_plain


def check_runnable(
    experiment: Experiment, threads: int | None, progress: Progress, here: bool = True
) -> Budget:
    """Refuse a job that cannot be simulated, does not fit or does not compile."""
    with_plugin(experiment, None, None)
    if added := experiment.definitions.keys() - metrics_of(experiment.plugins).keys():
        raise InputError(
            f"Cannot simulate the metric {min(added)}: the engine does not measure it. Add it to "
            "the result's tables after the runs."
        )
    budget = allot(experiment, usable_threads(threads), here)
    for source in experiment.plugins:
        local.load_kernels(progress)
        if not is_plain(source):
            compile_hooks(source)
    return budget


@contextmanager
def executor(
    experiment: Experiment, threads: int | None, client: object, progress: Progress
) -> Iterator[Callable[[Job], None]]:
    """What does the job. All that can be refused is refused here, before a folder is touched."""
    budget = check_runnable(experiment, threads, progress, here=client is None)
    if client is None:
        yield partial(local.compute, budget=budget)
        return
    with connect(client, Footprint.of(experiment).on_worker) as workers:
        yield lambda job: Dispatcher(job, workers, budget, threads).compute()
