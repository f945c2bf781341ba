"""The commands that simulate."""

import hashlib
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, overload

from evocore import catalogue
from evocore.engine import NUMBERS
from evocore.execution.progress import Progress
from evocore.experiment.design import Command, Experiment
from evocore.experiment.resolve import Source, Sources, resolve
from evocore.experiment.toml import preset_toml
from evocore.keywords import Keywords, ScenarioKeywords
from evocore.results.result import Result
from evocore.signatures import documented

if TYPE_CHECKING:
    from evocore.results.comparison import Comparison


def plan(command: Command = "sweep", scenarios: Sources = (), /, **keywords: Any) -> Experiment:
    """Validate the arguments of a command and return its experiment, without running it."""
    return resolve(command, scenarios, keywords)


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
    from evocore.execution.launch import Launch

    with ExitStack() as stack:
        launch = Launch(stack, experiment, threads, client, progress)
        if out is None:
            result = Result(experiment, launch.compute())
        else:
            from evocore.results.stored import complete

            result = complete(experiment, out, launch.compute, launch.progress.say)
    result.seconds, result.computed = launch.seconds, launch.computed
    return result


def load(folder: str | PathLike[str]) -> "Result | Comparison":
    """Open a stored result, which for `compare` is a `Comparison`."""
    from evocore.results.stored import read

    result = read(folder)
    if result.experiment.command != "compare":
        return result
    from evocore.results.comparison import Comparison

    return Comparison.stored(result)


def default_folder(experiment: Experiment, command: str | None = None) -> Path:
    """Where a command stores this experiment, whatever its number of runs.

    An engine that gives other rows has other folders. `command` is by default the experiment's.
    """
    identity = hashlib.sha256(f"{experiment.digest} {NUMBERS}".encode()).hexdigest()
    return Path("results", f"{command or experiment.command}-{identity[:8]}")


def pop_options(keywords: dict[str, Any]) -> dict[str, Any]:
    """Take out the keywords that are for `execute`, and leave those that are for `plan`."""
    names = ("threads", "out", "client", "progress")
    return {name: keywords.pop(name) for name in names if name in keywords}


def _perform(command: Command, scenarios: Sources, keywords: dict[str, Any]) -> Result:
    options = pop_options(keywords)
    return execute(resolve(command, scenarios, keywords), **options)


@documented()
def sweep(*sources: Source, **keywords: Unpack[ScenarioKeywords]) -> Result:
    """Run every combination of the parameters that are given as lists or ranges."""
    return _perform("sweep", sources, dict(keywords))


@documented(trajectories=True)
def run(**keywords: Unpack[Keywords]) -> Result:
    """Run one setting, and keep its trajectories."""
    return _perform("run", (), dict(keywords))


@overload
def presets() -> dict[str, str]: ...
@overload
def presets(name: str) -> str: ...
def presets(name: str | None = None) -> dict[str, str] | str:
    """The presets' descriptions by name, or one preset as commented TOML."""
    return catalogue.descriptions() if name is None else preset_toml(name)
