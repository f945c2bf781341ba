"""Which plug-in each scenario has, and what that adds to an experiment."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from evocore.errors import InputError
from evocore.experiment.configuration import Layer, Named
from evocore.experiment.experiment import Experiment
from evocore.metrics import METRICS, SHARE, Metric
from evocore.parameters import plugin_parameters
from evocore.plugins.loading import load_plugin
from evocore.plugins.source import PluginSource, is_stored_copy


def load_plugins(config: Layer, scenarios: Mapping[str, Layer], flags: Layer) -> list[PluginSource]:
    """Load each scenario's plug-in into that scenario's layer, and remove it from the others.

    A TOML file can name a plug-in, but never makes it run: the user must also pass it. The plug-in
    that is passed goes to the scenarios that name one, or to all if none does.
    """
    debug = bool(flags.pop("debug_plugin", False))
    given, common = flags.pop("plugin", None), config.pop("plugin", None)
    wanted = {name: layer.pop("plugin", common) for name, layer in scenarios.items()}
    named = {own.path for own in wanted.values() if isinstance(own, Named)}
    if named and given is None:
        raise _untrusted(min(named))
    if len(named) > 1:
        raise InputError("The files name different plug-ins, and only one can be given.")
    source = None if given is None else load_plugin(given, debug)
    for name, own in wanted.items():
        if own is not None and not isinstance(own, Named):
            if source:
                raise InputError(f"plugin is given twice: by itself, and in {name}.")
            scenarios[name]["plugin"] = load_plugin(own, debug)
        elif source and (own or not named):
            if own and is_stored_copy(own.path) and own.path.name != source.copy_name:
                raise InputError(
                    f"This is not the plug-in that the experiment had, which is {own.path}. To run "
                    "its settings with another, take the line for plugin out of a copy of the file."
                )
            scenarios[name]["plugin"] = source
    sources = [layer["plugin"] for layer in scenarios.values() if "plugin" in layer]
    for name, layer in scenarios.items():
        known = layer["plugin"].defaults if "plugin" in layer else {}
        for key in layer.keys() & plugin_parameters(sources).keys() - known.keys():
            if not isinstance(layer[key], list):
                raise InputError(f"{key} has no effect in {name}, which lacks the plug-in.")
    if debug and not sources:
        raise InputError("debug_plugin has no effect here: it needs a plugin.")
    return sources


def _untrusted(path: Path | str) -> InputError:
    return InputError(
        "This experiment needs a plug-in, and evocore runs no code that a file only names. Read "
        f"{path}, and if you trust it, pass it as plugin= in Python, or add: "
        + shlex.join(["--plugin", str(path)])
    )


def metrics_of(sources: Iterable[PluginSource]) -> dict[str, Metric]:
    """Declare the metrics that these plug-ins add."""
    return {
        hook.name: Metric(
            hook.name,
            hook.name.replace("_", " ").capitalize(),
            hook.help or "The mean over models of the plug-in's function of this name.",
        )
        for source in sources
        for hook in source.of_kind("metric")
    }


def check_metrics(experiment: Experiment) -> None:
    """Refuse a hook that reads a metric which is not measured, or writes over a cluster's."""
    for scenario in experiment.scenarios:
        if not scenario.parameters.plugin:
            continue
        shares = [SHARE + cluster for cluster in scenario.cluster_names]
        for hook in scenario.parameters.plugin.hooks:
            if hook.kind == "metric" and hook.name in shares:
                raise InputError(f"The plug-in's metric {hook.name} is a cluster's too. Rename it.")
            for name in sorted(hook.reads & METRICS.keys()) if "metrics" in hook.reads else ():
                metric = METRICS[name]
                if metric.per_run:
                    raise InputError(
                        f"The hook {hook.name} reads {name}, which only a finished run has."
                    )
                if name not in experiment.metrics:
                    needs = metric.needs.hint if metric.needs else "diagnostics"
                    raise InputError(f"The hook {hook.name} reads {name}, which needs {needs}.")


def with_plugin(
    experiment: Experiment, given: object, folder: Path | None, debug: bool = False
) -> Experiment:
    """Make a stored experiment runnable, provided that `given` is the plug-in that it had."""
    if given is None:
        if untrusted := [stored for stored in experiment.plugins if stored.origins is None]:
            raise _untrusted(Path(folder or "", untrusted[0].copy_name))
        return experiment
    if (source := load_plugin(given, debug)) not in experiment.plugins:
        had = ", ".join(str(Path(folder or "", own.copy_name)) for own in experiment.plugins)
        raise InputError(f"This is not the plug-in of the result, which had {had or 'none'}.")
    scenarios = tuple(
        scenario.changing(plugin=source) if scenario.parameters.plugin == source else scenario
        for scenario in experiment.scenarios
    )
    return replace(experiment, scenarios=scenarios)
