"""An experiment as the manifest records it, and the copies of users' data that it refers to."""

from collections.abc import Mapping
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import Any, BinaryIO, cast

from evocore.errors import InputError
from evocore.experiment.design import Command, Experiment, Scenario
from evocore.experiment.layers import FILES
from evocore.experiment.toml import copy_name
from evocore.inputs.data import ActivationMatrix, BeliefTable, Data
from evocore.parameters import Cluster, Parameters, Sampling
from evocore.storage.files import atomic
from evocore.storage.manifest import NAME, Manifest


def describe(experiment: Experiment) -> Manifest:
    """The manifest of a folder that is to hold this experiment."""
    scenarios = [
        {"name": each.name, "preset": each.preset, "parameters": _plain(each.parameters)}
        for each in experiment.scenarios
    ]
    return Manifest(
        command=experiment.command,
        runs=experiment.sampling.runs,
        metrics=list(experiment.metrics),
        experiment={
            "sampling": {key: value for key, value in experiment.sampling if key != "runs"},
            "axes": {key: [*map(_to_json, levels)] for key, levels in experiment.axes.items()},
            "scenarios": scenarios,
        },
    )


def _plain(parameters: Parameters) -> dict[str, Any]:
    values = {key: _to_json(value) for key, value in parameters}
    values["clusters"] = {name: dict(cluster) for name, cluster in parameters.clusters.items()}
    for key in FILES:
        if data := values[key]:
            values[key] = {"name": data.name, "copy": copy_name(data), "digest": data.digest}
    return values


def _to_json(value: Any) -> Any:
    return "inf" if value == inf else value


def _from_json(value: Any) -> Any:
    return inf if value == "inf" else value


def recorded(manifest: Manifest, folder: Path | None) -> Experiment:
    """The experiment in a manifest, with its data from `folder`, or only their digests.

    Today's presets, bounds and metrics play no part, so they cannot lock out an older result.
    Parameters that were added since get their defaults.
    """
    record = manifest.experiment
    try:
        scenarios = tuple(
            Scenario(each["name"], _parameters(each["parameters"], folder), each["preset"])
            for each in record["scenarios"]
        )
        axes = {key: tuple(map(_from_json, levels)) for key, levels in record["axes"].items()}
        sampling = Sampling.model_construct(runs=manifest.runs, **record["sampling"])
    except (KeyError, TypeError, AttributeError):
        raise InputError(f"The experiment in {NAME} is damaged.") from None
    experiment = Experiment(cast(Command, manifest.command), scenarios, axes, sampling)
    vars(experiment)["metrics"] = tuple(manifest.metrics)
    return experiment


def _parameters(values: Mapping[str, Any], folder: Path | None) -> Parameters:
    own = {key: _from_json(value) for key, value in values.items()}
    own["clusters"] = {
        name: Cluster.model_construct(**each) for name, each in own["clusters"].items()
    }
    own |= {key: _data(key, own[key], folder) for key in FILES if own.get(key)}
    return Parameters.model_construct(**own)


def _data(key: str, entry: Mapping[str, str], folder: Path | None) -> Data | str:
    if folder is None:
        return entry["digest"]
    path = folder / Path(entry["copy"]).name
    data = _read_copy(path, key == "beliefs_file")
    if data.digest != entry["digest"]:
        raise InputError(f"{path} has changed since the result was stored.")
    return replace(data, name=entry["name"])


def _read_copy(path: Path, beliefs: bool) -> Data:
    if beliefs:
        from evocore.inputs.beliefs import read_beliefs

        return read_beliefs(path)
    from evocore.inputs.activation import read_activation

    return read_activation(path)


def copy_data(experiment: Experiment, folder: Path) -> None:
    """Store the users' data, unless sound copies are there."""
    used = (getattr(each.parameters, key) for each in experiment.scenarios for key in FILES)
    for data in {data.digest: data for data in used if data}.values():
        path = folder / copy_name(data)
        if not _holds(path, data):
            with atomic(path) as file:
                _write_copy(data, file)


def _holds(path: Path, data: Data) -> bool:
    try:
        return _read_copy(path, isinstance(data, BeliefTable)).digest == data.digest
    except InputError:
        return False


def _write_copy(data: BeliefTable | ActivationMatrix, file: BinaryIO) -> None:
    if isinstance(data, BeliefTable):
        from evocore.inputs.beliefs import write_beliefs

        write_beliefs(data, file)
    else:
        from evocore.inputs.activation import write_activation

        write_activation(data, file)
