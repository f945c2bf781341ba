"""An experiment as the manifest records it, and the copies of users' data that it refers to."""

from collections.abc import Iterable, Mapping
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
from evocore.storage.claim import first_difference
from evocore.storage.files import atomic
from evocore.storage.ledger import Ledger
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
    return with_metrics(experiment, manifest.metrics)


def with_metrics(experiment: Experiment, metrics: Iterable[str]) -> Experiment:
    """The experiment with a stored result's metrics, whichever it would have today."""
    copy = replace(experiment)
    vars(copy)["metrics"] = tuple(metrics)
    return copy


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


def difference(stored: Experiment, wanted: Experiment) -> str | None:
    """How two experiments differ apart from their runs, in words."""
    if stored.digest == wanted.digest:
        return None
    words = first_difference(_settings(stored), _settings(wanted))
    return words or "the order of its scenarios or clusters differs"


def _settings(experiment: Experiment) -> dict[str, object]:
    """What decides the rows, by the names that a user knows."""
    settings: dict[str, object] = {"scenarios": experiment.factors.get("scenario")}
    for scenario in experiment.scenarios:
        owner = f"{scenario.name}'s " if len(experiment.scenarios) > 1 else ""
        for key, value in {**scenario.values, **experiment.axes}.items():
            settings[owner + key] = value.digest if isinstance(value, Data) else value
    return settings | {key: value for key, value in experiment.sampling if key != "runs"}


def _read_copy(path: Path, beliefs: bool) -> Data:
    if beliefs:
        from evocore.inputs.beliefs import read_beliefs

        return read_beliefs(path)
    from evocore.inputs.activation import read_activation

    return read_activation(path)


def copy_data(experiment: Experiment, ledger: Ledger) -> None:
    """Store the users' data, unless sound copies are there."""
    for data in _used(experiment):
        path = ledger.folder / copy_name(data)
        if _read_as(data, path) != data:
            if path.is_file():
                ledger.vacate(path.name)
            with atomic(path) as file:
                _write_copy(data, file)


def is_input(path: Path, experiment: Experiment) -> bool:
    """Whether a file holds the experiment's data, or is that file after an edit."""
    pairs = ((data, _read_as(data, path)) for data in _used(experiment))
    return any(found and (found == data or found.name == data.name) for data, found in pairs)


def _used(experiment: Experiment) -> list[BeliefTable | ActivationMatrix]:
    used = (getattr(each.parameters, key) for each in experiment.scenarios for key in FILES)
    return list({data.digest: data for data in used if data}.values())


def _read_as(kind: Data, path: Path) -> Data | None:
    try:
        return _read_copy(path, isinstance(kind, BeliefTable))
    except InputError:
        return None


def _write_copy(data: BeliefTable | ActivationMatrix, file: BinaryIO) -> None:
    if isinstance(data, BeliefTable):
        from evocore.inputs.beliefs import write_beliefs

        write_beliefs(data, file)
    else:
        from evocore.inputs.activation import write_activation

        write_activation(data, file)
