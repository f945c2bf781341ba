"""What a plug-in may be called, and what its hooks may assign."""

import re
from collections.abc import Collection

from evocore.errors import InputError, suggest
from evocore.metrics import METRICS
from evocore.parameters import PARAMETERS, SAMPLING
from evocore.plugins.source import PluginSource

RATES = tuple(name for name in PARAMETERS if PARAMETERS[name].editable)
"""The parameters that a hook can change during a run."""
ARRAYS = ("signal", "value", "state")
_KEYWORDS = (
    *("preset", "config", "scenarios", "design", "precision", "debug_plugin", "only"),
    *("plot", "pdf", "export", "dry_run", "threads", "out", "client", "progress"),
    *("metric", "metrics", "samples", "pairs", "baseline"),
    *("scenario", "cell", "replicate", "generation"),
)


def check_name(what: str, name: str, own: Collection[str]) -> None:
    """Refuse a name for a plug-in's parameter or metric that is malformed or taken."""
    if not re.fullmatch("[a-z][a-z0-9_]*", name):
        raise InputError(
            f"The plug-in's {what} {name!r} needs a name of lower-case letters, digits and _."
        )
    taken: dict[str, Collection[str]] = {
        "one of evocore's parameters": PARAMETERS | SAMPLING,
        "one of evocore's metrics": METRICS,
        "one of evocore's keywords or columns": _KEYWORDS,
        "one of the plug-in's parameters": own,
        "one of the world's arrays": (*ARRAYS, "frequency") if what == "parameter" else (),
    }
    for owner, names in taken.items():
        if name in names:
            raise InputError(f"The plug-in's {what} {name} has the name of {owner}. Rename it.")


def check_hooks(source: PluginSource) -> None:
    """Refuse a plug-in without hooks, or one whose hooks set what they may not."""
    if not source.hooks:
        raise InputError(
            "The plug-in has no hooks. Mark a function with @plugin.each_generation, "
            "@plugin.fitness or @plugin.metric."
        )
    if len(names := [hook.name for hook in source.of_kind("fitness")]) > 1:
        raise InputError(f"A plug-in can have one fitness hook, and this has {', '.join(names)}.")
    rates = [
        *RATES,
        *(key for key, default in source.defaults.items() if isinstance(default, float)),
    ]
    for hook in source.hooks:
        for name, where in hook.sets.items():
            if hook.kind != "each_generation":
                reason = "only an each_generation hook can change anything."
            elif name in (*rates, *ARRAYS):
                continue
            elif name in source.defaults:
                reason = f"it is a whole number. Declare it as {name}={source.defaults[name]}.0."
            else:
                reason = f"a hook can change {', '.join([*ARRAYS, *rates])}."
                reason += "" if name in PARAMETERS else f" {suggest(name, rates)}"
            raise InputError(
                f"The hook {hook.name} cannot set {name} ({source.place(*where)}): {reason}".strip()
            )


def set_rates(source: PluginSource | None, level: float) -> dict[str, float]:
    """Give this level to every rate of variation that a plug-in's hooks may set."""
    assigned = {name for hook in (source.hooks if source else ()) for name in hook.sets}
    return {name: level for name in RATES if name in assigned and PARAMETERS[name].adds_variation}
