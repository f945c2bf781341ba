"""An experiment as the manifest records it."""

from collections.abc import Mapping
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import Any, cast

from evocore.errors import InputError
from evocore.experiment.design import Command, Design, Experiment, Sample, Scenario, Values
from evocore.experiment.layers import FILES
from evocore.inputs.data import Data
from evocore.metrics import METRICS, SHARE, Metric
from evocore.parameters import Cluster, Parameters, Sampling
from evocore.plugins.source import PluginSource
from evocore.store.lock import first_mismatch
from evocore.store.manifest import Manifest
from evocore.store.names import MANIFEST
from evocore.store.replay import read_copy


def describe(experiment: Experiment, origin: Manifest | None) -> Manifest:
    """The manifest of a folder that is to hold this experiment, with rows from `origin` if any."""
    design = experiment.design
    values = {key: _listed(each) for key, each in design.values.items()}
    cells: dict[str, Any] = {"axes" if design.is_grid else "points": values}
    if sample := design.sample:
        ranges = {key: _listed(each) for key, each in sample.ranges.items()}
        cells["sample"] = {"ranges": ranges, "cells": list(sample.cells)}
    if experiment.derived:
        cells["derived"] = dict(experiment.derived)
    manifest = Manifest(
        command=experiment.command,
        runs=experiment.sampling.runs,
        metrics=list(experiment.metrics),
        definitions={name: _definition(each) for name, each in experiment.definitions.items()},
        precision=experiment.precision,
        experiment=settings(experiment) | cells,
    )
    makers = ("numbers", "versions", "earlier_versions") if origin else ()
    return replace(manifest, **{key: getattr(origin, key) for key in makers})


def settings(experiment: Experiment) -> dict[str, Any]:
    """All that the cells have in common."""
    return {
        "sampling": {key: value for key, value in experiment.sampling if key != "runs"},
        "scenarios": [
            {"name": each.name, "preset": each.preset, "parameters": _plain(each.parameters)}
            | ({"own": dict(each.own)} if each.own else {})
            for each in experiment.scenarios
        ],
    }


def _definition(metric: Metric) -> dict[str, Any]:
    if metric.ceiling:
        raise InputError(
            f"The metric {metric.name} cannot be stored: its ceiling is a function. Use bounds."
        )
    keys = ("label", "help", "signed", "whole", "per_run", "diagnostic", "optional")
    fields = {key: getattr(metric, key) for key in keys}
    return fields | {"bounds": list(map(str, metric.bounds))}


def _plain(parameters: Parameters) -> dict[str, Any]:
    values = {key: _to_json(value) for key, value in parameters}
    values["clusters"] = {name: dict(cluster) for name, cluster in parameters.clusters.items()}
    for key in FILES:
        if data := values[key]:
            values[key] = {"name": data.name, "copy": data.copy_name, "digest": data.digest}
    if plugin := parameters.plugin:
        values["plugin"] = {"name": plugin.name, "copy": plugin.copy_name, "source": plugin.text}
    if table := parameters.beliefs_file:
        values["beliefs_file"] |= {
            "read_with": table.options,
            "left_out": len(table.origin.dropped),
        }
    return values


def _to_json(value: Any) -> Any:
    return "inf" if value == inf else value


def _listed(levels: Any) -> Any:
    if isinstance(levels, str):
        return levels
    return list(map(_to_json, levels) if inf in levels else levels)


def _from_json(key: str, value: Any) -> Any:
    return inf if value == "inf" and not key.endswith("_column") else value


def recorded(manifest: Manifest, folder: Path | None) -> Experiment:
    """The experiment in a manifest, with its data from `folder`, or only their digests.

    Today's presets, bounds and metrics play no part, so they cannot lock out an older result.
    Parameters that were added since get their defaults.
    """
    record = manifest.experiment
    try:
        scenarios = tuple(
            Scenario(
                each["name"],
                _parameters(each["parameters"], folder),
                each["preset"],
                each.get("own", {}),
            )
            for each in record["scenarios"]
        )
        is_grid = "points" not in record
        drawn = record.get("sample")
        sample = Sample(_values(drawn["ranges"]), tuple(drawn["cells"])) if drawn else None
        design = Design(_values(record["axes" if is_grid else "points"]), is_grid, sample)
        sampling = Sampling.model_construct(runs=manifest.runs, **record["sampling"])
        definitions = {
            name: _metric(name, **manifest.definitions.get(name, {}))
            for name in manifest.metrics
            if name in manifest.definitions or not (name in METRICS or name.startswith(SHARE))
        }
    except InputError:
        raise
    except KeyError, TypeError, AttributeError, ValueError:
        raise InputError(f"The experiment in {MANIFEST} is damaged.") from None
    command = cast(Command, manifest.command)
    metrics, derived = tuple(manifest.metrics), record.get("derived", {})
    return Experiment(
        command, scenarios, design, sampling, metrics, definitions, manifest.precision, derived
    )


def _values(record: Mapping[str, Any]) -> Values:
    values = dict(record)
    for key, each in record.items():
        if not isinstance(each, str):
            values[key] = tuple((_from_json(key, it) for it in each) if "inf" in each else each)
    return values


def _metric(name: str, bounds: Any = (-inf, inf), **fields: Any) -> Metric:
    low, high = map(float, bounds)
    return replace(Metric(name, name, ""), bounds=(low, high), **fields)


def _parameters(values: Mapping[str, Any], folder: Path | None) -> Parameters:
    own = {key: _from_json(key, value) for key, value in values.items()}
    own["clusters"] = {
        name: Cluster.model_construct(**each) for name, each in own["clusters"].items()
    }
    for key in filter(own.get, FILES):
        own[key] = read_copy(key, own[key], folder) if folder else own[key]["digest"]
    if plugin := own.get("plugin"):
        own["plugin"] = PluginSource(plugin["name"], plugin["source"])
    return Parameters.model_construct(**own)


def mismatch(stored: Experiment, wanted: Experiment) -> str | None:
    """How two experiments differ apart from their runs, in words."""
    if stored.digest == wanted.digest:
        return None
    if stored.derived != wanted.derived:
        return "assign, only or at has changed the rows of one of them in another way"
    words = first_mismatch(_by_name(stored), _by_name(wanted))
    return words or "the order of its scenarios, clusters or cells differs"


def _by_name(experiment: Experiment) -> dict[str, object]:
    """What decides the rows, by the names that a user knows."""
    settings: dict[str, object] = {"scenarios": experiment.factors.get("scenario")}
    axes: Mapping[str, Any] = experiment.axes
    if sample := experiment.design.sample:
        axes, settings["samples"] = sample.ranges, sample.size
    for scenario in experiment.scenarios:
        owner = f"{scenario.name}'s " if len(experiment.scenarios) > 1 else ""
        for key, value in {**scenario.values, **axes}.items():
            settings[owner + key] = value.digest if isinstance(value, Data) else value
    return settings | {key: value for key, value in experiment.sampling if key != "runs"}
