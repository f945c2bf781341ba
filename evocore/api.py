"""The commands that simulate."""

from time import perf_counter
from typing import Any, overload

from evocore import catalogue
from evocore.experiment.design import Command, Experiment
from evocore.experiment.resolve import Source, Sources, resolve
from evocore.experiment.toml import preset_toml
from evocore.results.result import Result

EXECUTION = ("threads", "out", "client", "progress")


def plan(command: Command = "sweep", scenarios: Sources = (), /, **keywords: Any) -> Experiment:
    """Validate the arguments of a command and return its experiment, without running it."""
    return resolve(command, scenarios, keywords)


def execute(experiment: Experiment, **options: Any) -> Result:
    """Run a planned experiment."""
    from evocore.execution.local import compute

    start = perf_counter()
    output = compute(experiment, options.get("threads"))
    return Result(experiment, output, perf_counter() - start)


def _perform(command: Command, scenarios: Sources, keywords: dict[str, Any]) -> Result:
    options = {key: keywords.pop(key) for key in EXECUTION if key in keywords}
    return execute(resolve(command, scenarios, keywords), **options)


def sweep(*scenarios: Source, **keywords: Any) -> Result:
    """Run every combination of the parameters that are given as lists or ranges."""
    return _perform("sweep", scenarios, keywords)


def run(**keywords: Any) -> Result:
    """Run one setting, and keep its trajectories."""
    return _perform("run", (), keywords)


@overload
def presets() -> dict[str, str]: ...
@overload
def presets(name: str) -> str: ...
def presets(name: str | None = None) -> dict[str, str] | str:
    """The presets' descriptions by name, or one preset as commented TOML."""
    return catalogue.descriptions() if name is None else preset_toml(name)
