"""manifest.json: what a folder holds, what made it, and whether it is complete.

This is the only file that knows how an experiment is recorded: `describe` turns one into a
manifest, and `recorded` turns it back.
"""

import hashlib
import json
import platform
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import version
from itertools import zip_longest
from math import inf
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, TypeAdapter

from evocore.engine import ENGINE_VERSION
from evocore.errors import InputError
from evocore.experiment.experiment import Experiment, Precision, Sample, Scenario, Values
from evocore.experiment.factors import for_scenarios, from_grid, from_points
from evocore.files import atomic
from evocore.inputs import read_data
from evocore.inputs.data import Data
from evocore.metrics import METRICS, SHARE, Metric
from evocore.parameters import DATA_FILES, PARAMETERS, Sampling
from evocore.plugins.source import PluginSource
from evocore.version import __version__

FORMAT = 3
MANIFEST, CONFIG = "manifest.json", "experiment.toml"
LIBRARIES = ("numba", "llvmlite", "numpy", "scipy", "pandas", "pyarrow")
NO_CHECKSUM = ""
"""Format 1 kept no list of its files. Any may be evocore's, and none is known to be unchanged."""

_METRIC_FIELDS = ("label", "help", "signed", "whole", "per_run")
_PLAIN_NAME = r"^[^./\\:][^/\\:]*$"
FileName = Annotated[str, Field(pattern=_PLAIN_NAME)]
"""The name of a file in the folder itself, so that no manifest can have another one moved."""


@cache
def _installed() -> dict[str, str]:
    own = {"evocore": __version__, "python": platform.python_version()}
    return own | {name: version(name) for name in LIBRARIES}


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """The contents of manifest.json."""

    format: int = FORMAT
    command: str
    complete: bool = False
    runs: int
    numbers: int = ENGINE_VERSION
    """The engine's version. Engines of the same version give the same rows."""
    versions: dict[str, str] = field(default_factory=_installed)
    earlier_versions: list[dict[str, str]] = field(default_factory=list)
    """Other installations that computed some of the rows."""
    sha256: dict[FileName, str] = field(default_factory=dict)
    """The checksum of each table of rows, by its file's name."""
    files: dict[FileName, str] = field(default_factory=dict)
    """The checksum of every file, as evocore last wrote it."""
    questions: dict[str, dict[str, Any]] = field(default_factory=dict)
    """What was last asked of the runs: the arguments of each analysis, by its name."""
    metrics: list[str] = field(default_factory=list)
    definitions: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The meaning of each metric that evocore itself does not declare."""
    precision: Precision | None = None
    """What chose the number of runs, if it was not given."""
    experiment: dict[str, Any]

    def write(self, folder: Path) -> None:
        text = json.dumps(vars(self), indent=2, allow_nan=False, default=vars)
        with atomic(folder / MANIFEST) as file:
            file.write(text.encode() + b"\n")

    @property
    def digest(self) -> str:
        """A checksum of the recorded experiment. Tables carry it, so that an edit is noticed."""
        return hashlib.sha256(json.dumps([self.command, self.experiment]).encode()).hexdigest()

    @property
    def inputs(self) -> set[str]:
        """The files that replay the experiment: its settings, and copies of the user's data."""
        parameters = [scenario["parameters"] for scenario in self.experiment.get("scenarios", ())]
        entries = (values.get(key) for values in parameters for key in (*DATA_FILES, "plugin"))
        return {CONFIG, *(entry["copy"] for entry in entries if entry)}


def read_manifest(folder: Path) -> Manifest:
    """Read a folder's manifest. Raises `InputError` if it has none that this release can read."""
    path = folder / MANIFEST
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] <= FORMAT:
            if "files" not in fields:
                names = (file.name for file in folder.iterdir() if file.is_file())
                unlisted = {name: NO_CHECKSUM for name in names if re.match(_PLAIN_NAME, name)}
                fields["files"] = dict(sorted(unlisted.items())) | fields.get("sha256", {})
            return TypeAdapter(Manifest).validate_python(fields)
    except FileNotFoundError, NotADirectoryError:
        reason = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        reason = "it is a file, not a folder" if folder.is_file() else reason
        raise InputError(f"{folder} is not an evocore result: {reason}.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError, KeyError, TypeError:
        raise InputError(f"{path} is damaged, or was not written by evocore.") from None
    raise InputError(
        f"{folder} is in format {fields['format']}, and evocore {__version__} reads formats up to "
        f"{FORMAT}. Upgrade evocore."
    )


def describe(experiment: Experiment, origin: Manifest | None = None) -> Manifest:
    """Make the manifest of a folder that is to hold this experiment.

    If its rows were read from another folder, `origin` says what computed them.
    """
    crossed, swept = experiment.crossed, experiment.swept()
    values = {
        key: factor.levels if crossed else factor.values().tolist() for key, factor in swept.items()
    }
    record: dict[str, Any] = {
        "sampling": {
            key: value for key, value in vars(experiment.sampling).items() if key != "runs"
        },
        "scenarios": [_write_scenario(scenario) for scenario in experiment.scenarios],
        "axes" if crossed else "points": _write_levels(values),
        "scales": {key: factor.scale for key, factor in swept.items()},
    }
    if sample := experiment.sample:
        record["sample"] = {"ranges": _write_levels(sample.ranges), "cells": list(sample.cells)}
    if experiment.derived:
        record["derived"] = dict(experiment.derived)
    makers = ("numbers", "versions", "earlier_versions") if origin else ()
    return Manifest(
        command=experiment.command,
        runs=experiment.sampling.runs,
        metrics=list(experiment.metrics),
        definitions={
            name: _write_metric(metric) for name, metric in experiment.definitions.items()
        },
        precision=experiment.precision,
        experiment=record,
        **{key: getattr(origin, key) for key in makers},
    )


def recorded(manifest: Manifest, folder: Path | None) -> Experiment:
    """The experiment in a manifest, with its data from `folder`, or else only their digests.

    Today's presets, bounds and metrics play no part, so they cannot lock out an older result.
    Parameters that were added since get their defaults.
    """
    record = manifest.experiment
    try:
        scenarios = tuple(_read_scenario(entry, folder) for entry in record["scenarios"])
        drawn = record.get("sample")
        sample = Sample(_read_levels(drawn["ranges"]), tuple(drawn["cells"])) if drawn else None
        build, key = (from_points, "points") if "points" in record else (from_grid, "axes")
        swept = build(_read_levels(record[key]), record.get("scales", {}))
        factors = for_scenarios([scenario.name for scenario in scenarios], swept)
        sampling = Sampling(runs=manifest.runs, **record["sampling"])
        definitions = {
            name: _read_metric(name, **manifest.definitions.get(name, {}))
            for name in manifest.metrics
            if name in manifest.definitions or not (name in METRICS or name.startswith(SHARE))
        }
    except InputError:
        raise
    except KeyError, TypeError, AttributeError, ValueError:
        raise InputError(f"The experiment in {MANIFEST} is damaged.") from None
    metrics, derived = tuple(manifest.metrics), record.get("derived", {})
    return Experiment(
        manifest.command,
        scenarios,
        factors,
        sampling,
        metrics,
        definitions,
        manifest.precision,
        derived,
        sample=sample,
    )


def _write_scenario(scenario: Scenario) -> dict[str, Any]:
    parameters = scenario.parameters
    values = {key: _write_value(value) for key, value in scenario.nested().items()}
    own = {key: values.pop(key) for key in list(values) if key not in PARAMETERS}
    for key in DATA_FILES:
        if data := values[key]:
            values[key] = {"name": data.name, "copy": data.copy_name, "digest": data.digest}
    if plugin := parameters.plugin:
        values["plugin"] = {"name": plugin.name, "copy": plugin.copy_name, "source": plugin.text}
    if table := parameters.beliefs_file:
        left_out = len(table.origin.dropped)
        values["beliefs_file"] |= {"read_with": table.options, "left_out": left_out}
    entry = {"name": scenario.name, "preset": scenario.preset, "parameters": values}
    return entry | ({"own": own} if own else {})


def _read_scenario(entry: Mapping[str, Any], folder: Path | None) -> Scenario:
    values = {key: _read_value(key, value) for key, value in entry["parameters"].items()}
    for name, fields in values.pop("clusters").items():
        values |= {f"clusters.{name}.{key}": value for key, value in fields.items()}
    for key in filter(values.get, DATA_FILES):
        values[key] = _read_copy(key, values[key], folder) if folder else values[key]["digest"]
    if plugin := values.get("plugin"):
        values["plugin"] = PluginSource(plugin["name"], plugin["source"])
    return Scenario.of(entry["name"], values | entry.get("own", {}), entry["preset"])


def _read_copy(key: str, entry: Mapping[str, Any], folder: Path) -> Data:
    path = folder / Path(entry["copy"]).name
    data = read_data(key, path, **entry.get("read_with", {}))
    if data.digest != entry["digest"]:
        raise InputError(f"{path} has changed since the result was stored.")
    return replace(data, name=entry["name"])


def _write_metric(metric: Metric) -> dict[str, Any]:
    if metric.ceiling:
        raise InputError(
            f"The metric {metric.name} cannot be stored: its ceiling is a function. Use bounds."
        )
    fields = {key: getattr(metric, key) for key in _METRIC_FIELDS}
    return fields | {"bounds": list(map(str, metric.bounds))}


def _read_metric(name: str, bounds: Any = (-inf, inf), **fields: Any) -> Metric:
    low, high = map(float, bounds)
    known = {key: fields[key] for key in _METRIC_FIELDS if key in fields}
    return replace(Metric(name, name, ""), bounds=(low, high), **known)


def _write_levels(values: Mapping[str, Any]) -> dict[str, Any]:
    """Each parameter's levels as a list. A range that is kept as it was typed stays text."""
    return {
        key: levels if isinstance(levels, str) else list(map(_write_value, levels))
        for key, levels in values.items()
    }


def _read_levels(record: Mapping[str, Any]) -> Values:
    values = dict(record)
    for key, levels in record.items():
        if not isinstance(levels, str):
            values[key] = tuple(_read_value(key, level) for level in levels)
    return values


def _write_value(value: Any) -> Any:
    """Write infinity as text, since JSON has none."""
    return "inf" if value == inf else value


def _read_value(key: str, value: Any) -> Any:
    is_text = key in PARAMETERS and PARAMETERS[key].kind == "text"
    return inf if value == "inf" and not is_text else value


def difference(stored: Manifest, wanted: Manifest) -> str | None:
    """Say how two manifests' experiments differ, apart from their runs. None if they do not."""
    if stored.digest == wanted.digest:
        return None
    if stored.command != wanted.command:
        return f"it was made by {stored.command}, not {wanted.command}"
    if stored.experiment.get("derived") != wanted.experiment.get("derived"):
        return "assign, only or at has changed the rows of one of them in another way"
    if words := _first_difference(_plain_values(stored), _plain_values(wanted)):
        return words
    if "scenarios" not in wanted.experiment:
        return None
    there, here = recorded(stored, None), recorded(wanted, None)
    if there.digest == here.digest:
        return None
    words = _first_difference(_settings(there), _settings(here))
    return words or "the order of its scenarios, clusters or cells differs"


def _plain_values(manifest: Manifest) -> dict[str, object]:
    """Return the plain numbers and words in a manifest's record, such as a trace's replicate."""
    record = manifest.experiment
    return {key: value for key, value in record.items() if not isinstance(value, dict | list)}


def _settings(experiment: Experiment) -> dict[str, object]:
    """List all that decides an experiment's rows, under the names that a user knows."""
    settings: dict[str, object] = {"scenarios": experiment.varying.get("scenario")}
    axes: Mapping[str, Any] = experiment.axes
    if sample := experiment.sample:
        axes, settings["samples"] = sample.ranges, sample.size
    for scenario in experiment.scenarios:
        owner = f"{scenario.name}'s " if len(experiment.scenarios) > 1 else ""
        for key, value in {**scenario.parameters, **axes}.items():
            settings[owner + key] = value.digest if isinstance(value, Data) else value
    return settings | {
        key: value for key, value in vars(experiment.sampling).items() if key != "runs"
    }


def _first_difference(stored: dict[str, object], wanted: dict[str, object]) -> str | None:
    for key in stored | wanted:
        if stored.get(key) != wanted.get(key):
            there, here = str(stored.get(key)), str(wanted.get(key))
            parting = next((at for at, (a, b) in enumerate(zip_longest(there, here)) if a != b), 0)
            return f"{key} is {_around(there, parting)} there, and {_around(here, parting)} here"
    return None


def _around(text: str, position: int) -> str:
    start, stop = max(position - 30, 0), position + 30
    return ("…" if start else "") + text[start:stop] + ("…" if stop < len(text) else "")


def with_stored_pairing(experiment: Experiment, folder: Path) -> Experiment:
    """Take `independent` from the runs in the folder, unless the user has given it.

    Its default depends on the number of runs, which can be raised.
    """
    with suppress(InputError, KeyError):
        if not experiment.fixed_pairing:
            stored = read_manifest(folder).experiment["sampling"]["independent"]
            return experiment.with_sampling(independent=stored)
    return experiment


def engine_notes(experiment: Experiment) -> list[str]:
    """A message for each other engine whose stored experiment.toml this experiment replays."""
    return [
        f"These settings were stored by engine version {engine}, and this evocore has version "
        f"{ENGINE_VERSION}, so the rows will differ from the stored ones. For the same rows, use "
        f"the release that the result's {MANIFEST} names."
        for engine in sorted(experiment.stored_by - {ENGINE_VERSION})
    ]
