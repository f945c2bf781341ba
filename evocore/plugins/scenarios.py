"""Which plug-in each scenario has, and what that adds to an experiment."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from evocore.errors import InputError
from evocore.experiment.design import Experiment
from evocore.experiment.layers import Layer, Named
from evocore.metrics import METRICS, SHARE, Metric
from evocore.parameters import own_specs
from evocore.plugins.loading import load_plugin
from evocore.plugins.source import PluginSource

_COPY = re.compile(r"plugin-[0-9a-f]{12}\.py")


def load_plugins(config: Layer, scenarios: Mapping[str, Layer], flags: Layer) -> list[PluginSource]:
    """Leave each scenario's plug-in, loaded, in its own layer and in no other.

    A file only names a plug-in. If any does, the one that was given is for its scenarios alone.
    """
    debug, given, common = (
        flags.pop("debug_plugin", False),
        flags.pop("plugin", None),
        config.pop("plugin", None),
    )
    wanted = {name: own.pop("plugin", common) for name, own in scenarios.items()}
    named = {each.path for each in wanted.values() if isinstance(each, Named)}
    if named and given is None:
        raise _not_run(min(named))
    if len(named) > 1:
        raise InputError("The files name different plug-ins, and only one can be given.")
    source = None if given is None else load_plugin(given, bool(debug))
    for name, own in wanted.items():
        if own is not None and not isinstance(own, Named):
            if source:
                raise InputError(f"plugin is given twice: by itself, and in {name}.")
            scenarios[name]["plugin"] = load_plugin(own, bool(debug))
        elif source and (own or not named):
            if own and _COPY.fullmatch(own.path.name) and own.path.name != source.copy_name:
                raise InputError(
                    f"This is not the plug-in that the experiment had, which is {own.path}. To run "
                    "its settings with another, take the line for plugin out of a copy of the file."
                )
            scenarios[name]["plugin"] = source
    sources = [own["plugin"] for own in scenarios.values() if "plugin" in own]
    for name, own in scenarios.items():
        known = own["plugin"].defaults if "plugin" in own else {}
        for key in own.keys() & own_specs(sources).keys() - known.keys():
            if not isinstance(own[key], list):
                raise InputError(f"{key} has no effect in {name}, which lacks the plug-in.")
    if debug and not sources:
        raise InputError("debug_plugin has no effect here: it needs a plugin.")
    return sources


def _not_run(path: Path | str) -> InputError:
    return InputError(
        f"This experiment needs a plug-in, and evocore runs no code that a file only names. Read "
        f"{path}, and if you trust it, add: --plugin {path} (in Python, plugin=...)."
    )


def metrics_of(sources: Iterable[PluginSource]) -> dict[str, Metric]:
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
        for hook in scenario.parameters.plugin.hooks if scenario.parameters.plugin else ():
            if hook.kind == "metric" and hook.name in [SHARE + it for it in scenario.cluster_names]:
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
    """A stored experiment that can run again, if `given` is the plug-in that it had."""
    if given is None:
        if untrusted := [each for each in experiment.plugins if each.origins is None]:
            raise _not_run(Path(folder or "", untrusted[0].copy_name))
        return experiment
    if (source := load_plugin(given, debug)) not in experiment.plugins:
        had = ", ".join(str(Path(folder or "", each.copy_name)) for each in experiment.plugins)
        raise InputError(f"This is not the plug-in of the result, which had {had or 'none'}.")
    scenarios = tuple(
        replace(each, parameters=each.parameters.model_copy(update={"plugin": source}))
        if each.parameters.plugin == source
        else each
        for each in experiment.scenarios
    )
    return replace(experiment, scenarios=scenarios)
