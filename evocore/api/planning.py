"""What can be known about a job before it runs."""

import hashlib
from pathlib import Path
from typing import Any, overload

from evocore import catalogue
from evocore.engine import ENGINE_VERSION
from evocore.experiment.design import Command, Experiment
from evocore.experiment.resolve import Sources, resolve
from evocore.experiment.to_toml import preset_toml


def plan(command: Command = "sweep", scenarios: Sources = (), /, **keywords: Any) -> Experiment:
    """Validate the arguments of a command and return its experiment, without running it."""
    return resolve(command, scenarios, keywords)


def default_folder(experiment: Experiment, command: str | None = None) -> Path:
    """Where a command stores this experiment, whatever its number of runs.

    An engine that gives other rows has other folders. `command` is by default the experiment's.
    """
    identity = hashlib.sha256(f"{experiment.digest} {ENGINE_VERSION}".encode()).hexdigest()
    return Path("results", f"{command or experiment.command}-{identity[:8]}")


@overload
def presets() -> dict[str, str]: ...
@overload
def presets(name: str) -> str: ...
def presets(name: str | None = None) -> dict[str, str] | str:
    """The presets' descriptions by name, or one preset as commented TOML."""
    return catalogue.descriptions() if name is None else preset_toml(name)
