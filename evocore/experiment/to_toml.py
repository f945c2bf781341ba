"""Experiments and presets as TOML that `--config` reads back."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

import tomli_w

from evocore import catalogue
from evocore.experiment.design import Experiment, Scenario
from evocore.experiment.layers import ENGINE
from evocore.experiment.resolve import in_declared_order, resolve
from evocore.inputs.data import Data
from evocore.parameters import Cluster, specs


def experiment_toml(experiment: Experiment, engine: int) -> str:
    """Every value of the experiment, so that it replays whatever the defaults become.

    `engine` is the version of the engine that computed its rows.
    """
    axes: Mapping[str, Any] = experiment.axes
    listed: dict[str, Any] = {}
    if sample := experiment.sample:
        axes, listed = sample.ranges, {"samples": sample.size}
    elif not experiment.crossed or list(axes) != in_declared_order(axes, experiment.specs):
        points = {name: factor.values().tolist() for name, factor in experiment.swept().items()}
        axes, listed = {}, {"design": points}
    tables = {each.name: _table(each, axes) for each in experiment.scenarios}
    body = {"scenarios": tables} if len(tables) > 1 else next(iter(tables.values()))
    text = tomli_w.dumps({ENGINE: engine} | dict(experiment.sampling) | body | listed)
    if experiment.derived:
        return (
            "# These settings simulate new runs, without the steps of assign, only or at.\n" + text
        )
    return text


def _table(scenario: Scenario, axes: Mapping[str, Any]) -> dict[str, Any]:
    values = scenario.values | dict(axes)
    table = {"preset": scenario.preset} | {key: values[key] for key in values if "." not in key}
    table["clusters"] = {
        name: _present({key: values[f"clusters.{name}.{key}"] for key in specs(Cluster)})
        for name in scenario.parameters.clusters
    }
    return _present(table)


def _present(table: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: value.copy_name if isinstance(value, Data) else value
        for key, value in table.items()
        if value is not None
    }


def preset_toml(name: str) -> str:
    """A preset with each parameter explained. Those at their defaults are commented out."""
    scenario = resolve("run", (), {"preset": name}).scenarios[0]
    table = _table(scenario, {})
    lines = [f"# {scenario.name}: {catalogue.descriptions()[scenario.name]}"]
    plain = (spec for spec in specs().values() if spec.kind != "table" and spec.name != "plugin")
    for topic, group in groupby(plain, lambda spec: spec.topic):
        lines += ["", f"# --- {topic} ---"]
        for spec in group:
            needs = f" Needs {spec.needs.hint}." if spec.needs else ""
            value = table.get(spec.name)
            line = f"{spec.name} =" if value is None else tomli_w.dumps({spec.name: value}).strip()
            lines += ["", f"# {spec.help}{needs}", f"# Allowed: {spec.allowed}."]
            lines.append(f"# {line}" if value == spec.default else line)
    if table["clusters"]:
        lines += ["", tomli_w.dumps({"clusters": table["clusters"]}).strip()]
    return "\n".join(lines) + "\n"
