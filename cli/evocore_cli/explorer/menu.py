"""All that the command line decides: the parameters on offer, and the settings to start from."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import evocore
from evocore.metrics import HEADLINE, Metric
from evocore.parameters import SAMPLING, Parameter, parameter

ALWAYS = {"explain": True}
"""The causes of change are always measured."""
OWN = "Your setting"


@dataclass(frozen=True)
class Start:
    """A setting that a page can start from."""

    description: str
    values: dict[str, Any]
    """The value of every parameter that has a control."""
    fixed: dict[str, Any]
    """Keywords that no page can change: the preset, and whatever names a file."""
    implied: dict[str, Any]
    """The values that need no keyword of their own."""


@dataclass(frozen=True)
class Menu:
    specs: dict[str, Parameter]
    """The parameters that a page may set. No other key from a browser reaches evocore."""
    starts: dict[str, Start]
    panels: dict[str, Metric]
    """The metrics that always have a plot, by its name in the page."""
    plugin: object
    """The plug-in, if any, as it was read at the start. Its file is not run again."""
    threads: int | None


def read_menu(scenario: str | None, keywords: Mapping[str, Any], threads: int | None) -> Menu:
    """Build the menu, whose starts are the user's own setting, if any, and the presets."""
    sources, presets = [scenario] if scenario else [], evocore.presets()
    keywords = {**keywords, **ALWAYS, "trajectories": True}
    experiment = evocore.plan("sweep", sources, **keywords)
    if len(experiment.scenarios) > 1:
        raise evocore.InputError("explore starts from one scenario, with one file of each kind.")
    for key, levels in experiment.varying.items():
        raise evocore.InputError(
            f"{key} has {len(levels)} values, and explore starts from one. Give a single value."
        )
    if experiment.precision:
        raise evocore.InputError("precision has no effect here: the page sets runs. Give runs.")
    # Planning a sweep allowed the messages above, but the page starts from the defaults of `run`.
    plugin = experiment.scenarios[0].parameters.plugin
    experiment = evocore.plan("run", sources, **{**keywords, "plugin": plugin})
    evocore.estimate(experiment, threads)  # Refuses a bad --threads now, and not in the page.

    declared = experiment.declarations | SAMPLING
    fixed: dict[str, Any] = {}
    if experiment.plugins:
        fixed = {"plugin": str(_path(keywords["plugin"]).absolute())}
        fixed |= {"debug_plugin": True} if keywords.get("debug_plugin") else {}

    starts = {name: _preset(name, text, declared, fixed) for name, text in presets.items()}
    preset = experiment.scenarios[0].preset or next(iter(starts))
    configs = [keywords.get("config"), *(source for source in sources if source not in presets)]
    files = _files(experiment, [_path(config) for config in configs if config], keywords)
    own = _own(experiment, starts[preset], declared, fixed | files)
    if files or own.values != starts[preset].values:
        starts = {OWN: own} | starts
    else:
        starts = {preset: starts[preset]} | starts
    keys = dict.fromkeys(key for start in starts.values() for key in start.values)
    offered = {key: declared.get(key) or _of_cluster(key) for key in keys}
    # A plug-in's metric may have the name of any other part of the page.
    panels = {name: experiment.metric(name) for name in HEADLINE}
    panels |= {
        f"own-{number}": metric for number, metric in enumerate(experiment.definitions.values())
    }
    return Menu(offered, starts, panels, plugin, threads)


def _values(experiment: evocore.Experiment, declared: Mapping[str, Parameter]) -> dict[str, Any]:
    """Return the value of each parameter that gets a control. Data files fix some sizes."""
    found = experiment.scenarios[0].parameters | vars(experiment.sampling)
    hidden = {*ALWAYS, "trajectories"}
    if found["activation_file"]:
        hidden |= {"beliefs", "questions"}
    if found["beliefs_file"]:
        hidden |= {"beliefs"}
    else:
        table = declared["value_column"].needs
        hidden |= {key for key, spec in declared.items() if spec.needs is table}
    return {
        key: found.get(key, spec.default)
        for key, spec in declared.items()
        if spec.kind not in ("file", "table") and key not in hidden
    } | {key: value for key, value in found.items() if key.startswith("clusters.")}


def _preset(
    name: str, text: str, declared: Mapping[str, Parameter], fixed: dict[str, Any]
) -> Start:
    values = _values(evocore.plan("run", preset=name), declared)
    return Start(text, values, {"preset": name} | fixed, values)


def _own(
    experiment: evocore.Experiment,
    preset: Start,
    declared: Mapping[str, Parameter],
    fixed: dict[str, Any],
) -> Start:
    """Make the start for the setting that the command line gave."""
    values = _values(experiment, declared)
    defaults = {key: (declared.get(key) or parameter(key)).default for key in values}
    text = " ".join(experiment.data_notes) or "As given on the command line."
    ours, theirs = (
        [key for key in keys if key not in declared] for keys in (values, preset.values)
    )
    # A preset's clusters would come back beside a mixture that had replaced them.
    if experiment.scenarios[0].preset and (ours == theirs or "beliefs_file" in fixed):
        return Start(text, values, preset.fixed | fixed, defaults | preset.values)
    return Start(text, values, fixed, defaults)


def _files(
    experiment: evocore.Experiment, configs: list[Path], keywords: Mapping[str, Any]
) -> dict[str, str]:
    """Find the paths of the user's data, of which an experiment keeps only the names."""
    found: dict[str, Path] = {}
    for config in configs:
        entries = list(tomllib.loads(config.read_text(encoding="utf-8-sig")).items())
        for key, name in entries:
            if isinstance(name, dict):  # The table of a scenario.
                entries += name.items()
            found[re.sub("[- ]", "_", key.strip().lower())] = config.parent / _path(name)
    found |= {key: _path(name) for key, name in keywords.items()}
    return {
        key: str(found[key].absolute()) for key, _ in sorted(experiment.data) if key != "plugin"
    }


def _path(name: Any) -> Path:
    name = name[0] if isinstance(name, list) and name else name
    return Path(os.path.expanduser(str(name)))  # noqa: PTH111 (Path raises for an unknown user)


def _of_cluster(key: str) -> Parameter:
    cluster = key.removeprefix("clusters.").rpartition(".")[0]
    return replace(parameter(key), name=key, topic=f"Cluster: {cluster}")
