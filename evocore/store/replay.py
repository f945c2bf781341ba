"""experiment.toml, which replays a result and which its user may annotate."""

import tomllib
from pathlib import Path
from typing import Any

from evocore.experiment.design import Experiment
from evocore.experiment.toml import experiment_toml
from evocore.store.files import replacing

CONFIG = "experiment.toml"


def write_config(experiment: Experiment, folder: Path) -> None:
    """Write the file. In one that is there, only `runs` changes, and only if it still replays."""
    path, text = folder / CONFIG, experiment_toml(experiment)
    if path.exists():
        try:
            theirs = path.read_bytes().decode("utf-8-sig")
            values = tomllib.loads(theirs)
        except ValueError:
            return
        runs = experiment.sampling.runs
        if values.pop("runs", runs) == runs or not _within(values, tomllib.loads(text)):
            return
        import tomlkit

        document = tomlkit.parse(theirs)
        document["runs"] = runs
        text = document.as_string()
    with replacing(path) as file:
        file.write(text.encode())


def _within(part: Any, whole: Any) -> bool:
    """Equal, apart from parameters that were added since."""
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(_within(value, whole.get(key)) for key, value in part.items())
    return bool(part == whole)
