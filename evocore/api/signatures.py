"""Shows `help()` and notebooks the keywords that a function takes through `**keywords`."""

import inspect
from collections.abc import Callable
from typing import Any

from evocore.parameters import Sampling, specs

GENERAL = {
    "preset": "A preset to start from; see `evocore.presets()`.",
    "config": "A TOML file. It overrides the preset, and keywords override it.",
    "precision": "In place of runs: how narrow 95% intervals must be, as in true_value=0.01.",
    "debug_plugin": "Run a plug-in's hooks as plain Python, for print and a debugger.",
    "threads": "The most threads to use. By default, all cores.",
    "out": "A folder for the result, which resumes what it holds. By default nothing is written.",
    "client": "A Dask `Client`, or a scheduler's address, to do the work.",
    "progress": "True for a bar, False for silence, or a `Progress`. By default only messages.",
}


def documented[Function: Callable[..., Any]](**defaults: Any) -> Callable[[Function], Function]:
    """Spell out a function's keywords in its signature and docstring. Calls go straight to it."""

    def document(function: Function) -> Function:
        declared = (specs(Sampling) | specs()).values()
        values = dict.fromkeys(GENERAL) | {spec.name: spec.default for spec in declared} | defaults
        signature = inspect.signature(function)
        *own, rest = signature.parameters.values()
        spelt = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=value)
            for name, value in values.items()
        ]
        # `rest` stays for keys such as "clusters.deceptive.mu_a".
        parameters = [*own, *spelt, rest.replace(annotation=rest.empty)]
        vars(function)["__signature__"] = signature.replace(parameters=parameters)
        topics = {"General": [f"{name}: {text}" for name, text in GENERAL.items()]}
        for spec in declared:
            topics.setdefault(spec.topic, []).append(
                f"{spec.name}: {spec.help} {spec.allowed[0].upper()}{spec.allowed[1:]}."
            )
        sections = ("\n    ".join([f"{topic}:", *lines]) for topic, lines in topics.items())
        function.__doc__ = "\n\n".join([inspect.getdoc(function) or "", *sections])
        return function

    return document
