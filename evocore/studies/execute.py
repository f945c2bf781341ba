"""Runs a planned experiment, in memory or into a folder."""

from functools import partial
from os import PathLike
from pathlib import Path

from evocore.errors import InputError
from evocore.execution.executor import executor
from evocore.execution.job import Job
from evocore.execution.progress import Progress, reporter
from evocore.experiment.experiment import Experiment
from evocore.files import folder_path
from evocore.result import Result, finish_store
from evocore.stats.sample_size import shortfall
from evocore.store.manifest import engine_notes, with_stored_pairing
from evocore.store.runs import open_store
from evocore.store.shards import Reuse, Shards
from evocore.studies.precision import with_chosen_runs


def execute(
    experiment: Experiment,
    *,
    threads: int | None = None,
    out: str | PathLike[str] | None = None,
    client: object = None,
    progress: Progress | bool | None = None,
) -> Result:
    """Run a planned experiment.

    Parameters
    ----------
    experiment
        From `plan`.
    threads
        The most threads to use. By default, every core that this process may use.
    out
        A folder for the result. Work that it already holds is not repeated. If it holds more
        runs, the first ones are returned, and the result's `folder` is None.
    client
        A Dask `Client`, or a scheduler's address, to do the work.
    progress
        True for a bar, False for silence, or a `Progress`. By default only messages.

    Returns
    -------
    Result
        The runs.

    Examples
    --------
    >>> evocore.execute(evocore.plan("sweep", beta=[1, 5], runs=3)).computed
    6
    """
    if experiment.derived:
        raise InputError(
            "Cannot simulate an experiment that assign, only or at has changed. Run the original."
        )
    with reporter(progress) as watcher:
        folder = None if out is None else folder_path(out)
        for note in (*experiment.data_notes, *engine_notes(experiment)):
            watcher.say(note)
        if folder:
            experiment = with_stored_pairing(experiment, folder)
        if experiment.precision and not experiment.precision.reason:
            pilot = partial(
                _simulate, threads=threads, client=client, watcher=_PilotProgress(watcher)
            )
            experiment = with_chosen_runs(experiment, folder, pilot)
        if experiment.precision:
            watcher.say(experiment.precision.reason)
        result = _simulate(experiment, folder, threads, client, watcher)
        if missed := shortfall(result.experiment, result.tables["runs"]):
            watcher.say(missed.strip())
        return result


class _PilotProgress:
    """Shows a pilot's progress, without the messages about its folder."""

    def __init__(self, watcher: Progress) -> None:
        self._watcher = watcher

    def update(self, done: float, total: int) -> None:
        self._watcher.update(done, total)

    def say(self, message: str) -> None:
        if not isinstance(message, Reuse):
            self._watcher.say(message)


def _simulate(
    experiment: Experiment, out: Path | None, threads: int | None, client: object, watcher: Progress
) -> Result:
    """Simulate the runs, or only those that the folder `out` lacks, and store them there."""
    with executor(experiment, threads, client, watcher) as compute:

        def computed(experiment: Experiment, shards: Shards | None) -> Result:
            compute(job := Job(experiment, watcher, shards))
            return Result(experiment, job.tables, job.seconds, job.missing)

        if out is None:
            return computed(experiment, None)
        with open_store(out, experiment, watcher.say) as store:
            result = Result(store.experiment, store.tables)
            if not store.tables:
                result = computed(store.experiment, store.shards)
            if store.holds_more:
                result.origin = store.folder.manifest
            else:
                finish_store(store, result)
            return result
