"""What replays a result: experiment.toml, which its user may annotate, and copies of their data."""

import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from evocore.errors import InputError
from evocore.experiment.design import Experiment
from evocore.experiment.to_toml import experiment_toml
from evocore.files import atomic, replacing
from evocore.inputs import read_data, write_data
from evocore.inputs.data import Data
from evocore.store.ledger import Ledger
from evocore.store.names import CONFIG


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
        key = r"""(?m)^(\s*["']?runs["']?\s*=\s*)"""
        text = re.sub(key + r"[+\w]+", rf"\g<1>{runs}", theirs, count=1)
    with replacing(path) as file:
        file.write(text.encode())


def _within(part: Any, whole: Any) -> bool:
    """Equal, apart from parameters that were added since."""
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(_within(value, whole.get(key)) for key, value in part.items())
    return bool(part == whole)


def copy_data(experiment: Experiment, ledger: Ledger) -> None:
    """Store the data, unless sound copies are there."""
    for key, data in experiment.data:
        path = ledger.folder / data.copy_name
        if _readable(key, path, data.options) != data:
            if path.is_file():
                ledger.vacate(path.name)
            with atomic(path) as file:
                write_data(data, file)


def read_copy(key: str, entry: Mapping[str, Any], folder: Path) -> Data:
    """The data that an entry of the manifest refers to."""
    data = read_data(key, path := folder / Path(entry["copy"]).name, **entry.get("read_with", {}))
    if data.digest != entry["digest"]:
        raise InputError(f"{path} has changed since the result was stored.")
    return replace(data, name=entry["name"])


def _readable(key: str, path: Path, options: Mapping[str, Any]) -> Data | None:
    with suppress(InputError):
        return read_data(key, path, **options)
    return None
