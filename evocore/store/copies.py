"""A result's copies of its user's data."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from evocore.errors import InputError
from evocore.experiment.design import Experiment
from evocore.experiment.layers import FILES
from evocore.experiment.toml import copy_name
from evocore.inputs import read_data, write_data
from evocore.inputs.data import Data
from evocore.store.files import atomic
from evocore.store.ledger import Ledger


def copy_data(experiment: Experiment, ledger: Ledger) -> None:
    """Store the data, unless sound copies are there."""
    for key, data in _used(experiment):
        path = ledger.folder / copy_name(data)
        if _readable(key, path) != data:
            if path.is_file():
                ledger.vacate(path.name)
            with atomic(path) as file:
                write_data(data, file)


def read_copy(key: str, entry: Mapping[str, str], folder: Path) -> Data:
    """The data that an entry of the manifest refers to."""
    data = read_data(key, path := folder / Path(entry["copy"]).name)
    if data.digest != entry["digest"]:
        raise InputError(f"{path} has changed since the result was stored.")
    return replace(data, name=entry["name"])


def is_input(path: Path, experiment: Experiment) -> bool:
    """Whether a file holds the experiment's data, or is that file after an edit."""
    pairs = ((data, _readable(key, path)) for key, data in _used(experiment))
    return any(found and (found == data or found.name == data.name) for data, found in pairs)


def _used(experiment: Experiment) -> set[tuple[str, Data]]:
    scenarios = experiment.scenarios
    return {(key, data) for each in scenarios for key in FILES if (data := each.values[key])}


def _readable(key: str, path: Path) -> Data | None:
    with suppress(InputError):
        return read_data(key, path)
    return None
