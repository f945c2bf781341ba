"""Checks a job's options and resources, and chooses between this machine and a Dask cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from evocore.errors import InputError
from evocore.experiment.design import Experiment
from evocore.jobs import local
from evocore.jobs.budget import Footprint, allot, usable_threads
from evocore.jobs.job import Job


@contextmanager
def executor(
    experiment: Experiment, threads: int | None, client: object
) -> Iterator[Callable[[Job], None]]:
    """What does the job. All that can be refused is refused here, before a folder is touched."""
    if experiment.definitions:
        raise InputError(
            f"Cannot simulate the metric {min(experiment.definitions)}: the engine does not "
            "measure it. Add it to the result's tables after the runs."
        )
    budget = allot(experiment, usable_threads(threads), here=client is None)
    if client is None:
        yield partial(local.compute, budget=budget)
        return
    from evocore.jobs.dask.dispatcher import Dispatcher
    from evocore.jobs.dask.workers import connect

    with connect(client, Footprint.of(experiment).on_worker) as workers:
        yield lambda job: Dispatcher(job, workers, budget, threads).compute()
