"""The commands that simulate."""

from os import PathLike
from typing import Any, Unpack

from evocore.api.keywords import Keywords, ScenarioKeywords
from evocore.api.signatures import documented
from evocore.experiment.design import Experiment
from evocore.experiment.resolve import Source, resolve
from evocore.files import folder_path
from evocore.jobs.executor import executor
from evocore.jobs.job import Job
from evocore.jobs.progress import Progress, reporter
from evocore.results.result import Result, finish_folder
from evocore.store.folder import holding
from evocore.store.pieces import Pieces


def execute(
    experiment: Experiment,
    *,
    threads: int | None = None,
    out: str | PathLike[str] | None = None,
    client: object = None,
    progress: Progress | bool | None = None,
) -> Result:
    """Run a planned experiment.

    threads: The most threads to use; by default, every core that this process may use.
    out: A folder for the result. Work that it already holds is not repeated.
    client: A Dask `Client`, or a scheduler's address, to do the work.
    progress: True for a bar, False for silence, or a `Progress`. By default only messages.
    """
    with reporter(progress) as watcher, executor(experiment, threads, client) as compute:
        for note in experiment.data_notes:
            watcher.say(note)

        def computed(experiment: Experiment, pieces: Pieces | None) -> Result:
            compute(job := Job(experiment, watcher, pieces))
            return Result(experiment, job.tables, job.seconds, job.missing)

        if out is None:
            return computed(experiment, None)
        with holding(folder_path(out), experiment, watcher.say) as folder:
            result = Result(folder.experiment, folder.tables)
            if not folder.tables:
                result = computed(folder.experiment, folder.pieces)
            finish_folder(folder, result)
            return result


def pop_options(keywords: dict[str, Any]) -> dict[str, Any]:
    """Take out the keywords that are for `execute`, and leave those that are for `plan`."""
    names = ("threads", "out", "client", "progress")
    return {name: keywords.pop(name) for name in names if name in keywords}


@documented()
def sweep(*sources: Source, **keywords: Unpack[ScenarioKeywords]) -> Result:
    """Run every combination of the parameters that are given as lists or ranges."""
    options = pop_options(settings := dict(keywords))
    return execute(resolve("sweep", sources, settings), **options)


@documented(trajectories=True)
def run(**keywords: Unpack[Keywords]) -> Result:
    """Run one setting, and keep its trajectories."""
    options = pop_options(settings := dict(keywords))
    return execute(resolve("run", (), settings), **options)
