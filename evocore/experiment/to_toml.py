"""Experiments and presets as TOML that `--config` reads back."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any, overload

import tomli_w

from evocore import catalogue
from evocore.experiment import ranges
from evocore.experiment.configuration import ENGINE
from evocore.experiment.experiment import Experiment, Scenario
from evocore.experiment.factors import Factor, guess_scale
from evocore.experiment.planning import in_declared_order, plan_run
from evocore.inputs.data import Data
from evocore.parameters import PARAMETERS, declaring

_MAX_MERGED_LEVELS = 100


def experiment_toml(experiment: Experiment, engine: int) -> str:
    """Write out every value of an experiment, so that it replays whatever the defaults become.

    `engine` is the version of the engine that computed its rows.
    """
    axes: Mapping[str, Any] = experiment.axes
    listed: dict[str, Any] = {}
    if sample := experiment.sample:
        axes, listed = sample.ranges, {"samples": sample.size}
    elif not experiment.crossed or list(axes) != in_declared_order(axes, experiment.declarations):
        points = {name: factor.values().tolist() for name, factor in experiment.swept().items()}
        axes, listed = {}, {"design": points}
    else:
        with declaring(experiment.plugins):
            axes = {name: _spell_levels(experiment.factors[name]) for name in axes}
    tables = {scenario.name: _table(scenario, axes) for scenario in experiment.scenarios}
    body = {"scenarios": tables} if len(tables) > 1 else next(iter(tables.values()))
    text = tomli_w.dumps({ENGINE: engine} | vars(experiment.sampling) | body | listed)
    if experiment.derived:
        return (
            "# These settings simulate new runs, without the steps of assign, only or at.\n" + text
        )
    return text


def _spell_levels(factor: Factor) -> Any:
    """Return an axis's levels, or its `log:` range if a list of them would be read as linear."""
    name, levels = factor.name, factor.levels
    if factor.scale == "log" and guess_scale(name, levels) != "log" and len(levels) > 1:
        # Rounding to whole numbers may have merged some of the range's values.
        for count in range(len(levels), len(levels) + _MAX_MERGED_LEVELS):
            if ranges.parse(name, text := f"log:{levels[0]}:{levels[-1]}:{count}") == levels:
                return text
    return levels


def _table(scenario: Scenario, axes: Mapping[str, Any]) -> dict[str, Any]:
    table: dict[str, Any] = {"preset": scenario.preset} | scenario.nested(axes)
    table["clusters"] = {name: _present(fields) for name, fields in table["clusters"].items()}
    return _present(table)


def _present(table: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out unset values, which TOML cannot hold, and name data by its stored copy."""
    return {
        key: value.copy_name if isinstance(value, Data) else value
        for key, value in table.items()
        if value is not None
    }


@overload
def presets() -> dict[str, str]: ...
@overload
def presets(name: str) -> str: ...
def presets(name: str | None = None) -> dict[str, str] | str:
    """List the presets, or print one as TOML to edit.

    Parameters
    ----------
    name
        A preset to print.

    Returns
    -------
    dict or str
        Each preset's description by its name, or the one preset as commented TOML.

    Examples
    --------
    >>> "level4" in evocore.presets()
    True
    """
    return catalogue.descriptions() if name is None else _preset_toml(name)


def _preset_toml(name: str) -> str:
    """Write out a preset with each parameter explained, and with defaults commented out."""
    scenario = plan_run((), {"preset": name}).scenarios[0]
    table = _table(scenario, {})
    lines = [f"# {scenario.name}: {catalogue.descriptions()[scenario.name]}"]
    plain = (spec for spec in PARAMETERS.values() if spec.kind != "table" and spec.name != "plugin")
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
