"""Flags, which follow from a function's keywords and from the parameters' declarations."""

import inspect
import re
from collections.abc import Callable, Iterable
from typing import Annotated, Any

import typer

import evocore
from evocore.catalogue import descriptions
from evocore.metrics import METRICS
from evocore.parameters import PARAMETERS, PLUGIN_TOPIC, SAMPLING, Parameter, flag

WHAT, WHERE, OUTPUT = "Presets and files", "Where it runs", "Output"


def offer(words: Iterable[str]) -> Callable[[str], list[str]]:
    """Make a shell completion from a fixed list, which also works after a comma."""

    def complete(incomplete: str) -> list[str]:
        before, comma, last = incomplete.rpartition(",")
        return [before + comma + word for word in words if word.startswith(last)]

    return complete


def complete_preset(incomplete: str) -> list[str]:
    return offer(descriptions())(incomplete)


def option(kind: Any, spelling: str, text: str, topic: str | None = None, **more: Any) -> Any:
    """Declare a flag to Typer. `spelling` is as help shows it, such as "--out DIR"."""
    flags, _, metavar = spelling.partition(" ")
    declared = typer.Option(
        *flags.split(","),
        help=text,
        metavar=metavar or None,
        rich_help_panel=topic,
        show_default=False,
        **more,
    )
    return Annotated[kind | None, declared]


SHARED = {
    "metrics": option(
        str,
        "--metrics NAMES",
        "Metrics for the table, as a,b,c.",
        OUTPUT,
        autocompletion=offer(METRICS),
    ),
    "out": option(
        str, "--out DIR", "Folder for the result. Default: a new one in results/.", OUTPUT
    ),
    "plot": option(bool, "--no-plot", "Draw no figures and no report.", OUTPUT),
    "pdf": option(bool, "--pdf", "Also save each figure as a PDF.", OUTPUT),
    "json": option(bool, "--json", "Print JSON.", OUTPUT),
    "format": option(
        str,
        "--format NAME",
        "Print every row as csv, markdown or latex.",
        OUTPUT,
        autocompletion=offer(("csv", "markdown", "latex")),
    ),
    "export": option(str, "--export FILE", "Also write it to a .csv, .md or .tex file.", OUTPUT),
    "progress": option(bool, "--quiet,-q", "No progress bar and no messages.", OUTPUT),
    "threads": option(int, "--threads N", "Threads to use. Default: all cores.", WHERE),
    "client": option(str, "--scheduler ADDRESS", "Run on the Dask cluster at this address.", WHERE),
    "dry_run": option(bool, "--dry-run", "Count cells, runs and memory, and stop.", WHERE),
    "preset": option(
        str,
        "--preset NAME",
        "Start from a preset; see `evocore presets`.",
        WHAT,
        autocompletion=complete_preset,
    ),
    "config": option(
        str, "--config FILE", "A TOML file. It overrides the preset, and flags override it.", WHAT
    ),
    "keywords": option(
        list[str],
        "--set KEY=VALUE",
        "Set any key, such as a plug-in's or clusters.deceptive.mu_a=0.5:1. Repeatable.",
        WHAT,
    ),
    "only": option(
        list[str],
        "--only KEY=VALUES",
        "Keep part of a result, as in rho=0.5 or beta=1:10, in a new folder. Repeatable.",
        WHAT,
    ),
    "precision": option(
        str,
        "--precision METRIC=X",
        "In place of --runs: how narrow 95% intervals must be, as in true_value=0.01.",
        SAMPLING["runs"].topic,
    ),
    "debug_plugin": option(
        bool,
        "--debug-plugin",
        "Run its hooks as plain Python, for print and a debugger.",
        PLUGIN_TOPIC,
    ),
}
"""The flags that several commands have, by the keyword that each stands for."""
NEGATED = {"plot": "no_plot", "progress": "quiet"}
"""The flags that turn off what a command does by default, and a function does not."""


def parameter_flag(parameter: Parameter, default: Any) -> Any:
    """Declare a parameter's flag. Its value stays text, which evocore reads as in a file."""
    name, text = parameter.name, parameter.help
    if parameter.kind == "bool":
        return option(bool, f"{flag(name)}/{flag('no_' + name)}", text, parameter.topic)
    if parameter.choices:
        text += f" One of {', '.join(parameter.choices)}."
    metavar = {"int": "N", "float": "X", "zero": "X", "file": "FILE"}.get(parameter.kind, "NAME")
    return _value_flag(name, metavar, text, default, parameter.choices, parameter.topic)


def _own_flag(name: str, metavar: str, text: str, default: Any) -> Any:
    """Declare the flag of a study's own argument."""
    if metavar == "bool":
        return option(bool, flag(name), text)
    kind, metavar = {"int": (int, "N"), "float": (float, "X")}.get(metavar, (str, metavar))
    choices = metavar.split("|") if "|" in metavar else ()
    return _value_flag(name, metavar, text, default, choices, kind=kind)


def _value_flag(
    name: str,
    metavar: str,
    text: str,
    default: Any,
    choices: Iterable[str],
    topic: str | None = None,
    kind: type = str,
) -> Any:
    if default not in (None, inspect.Parameter.empty):
        text += f" Default: {str(default).removesuffix('.0')}."
    return option(
        kind,
        f"{flag(name)} {metavar}",
        text,
        topic,
        autocompletion=offer(choices) if choices else None,
    )


def flags_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """Give each argument of a study's function its flag, as parameters for Typer.

    The flag of one of the study's own arguments comes from its entry in the docstring: the first
    sentence is the help, and what follows the colon is its type, or stands for its text.
    """
    section = (
        (inspect.getdoc(function) or "").partition("\nParameters\n")[2].partition("\nReturns\n")[0]
    )
    entries = re.findall(r"(?m)^\*?(\w+)(?: : (.*))?\n((?:    .*\n)+)", section)
    own = {
        name: (metavar, re.split(r"(?<=\.) (?=[A-Z`])", " ".join(text.split()))[0])
        for name, metavar, text in entries
    }
    flags = []
    for name, argument in inspect.signature(function).parameters.items():
        metavar, text = own.get(name, ("", ""))
        if name in SHARED:
            hint = SHARED[name]
        elif argument.kind is not argument.KEYWORD_ONLY:
            kind = list[str] if argument.kind is argument.VAR_POSITIONAL else str
            declared = typer.Argument(metavar="SCENARIO", help=text, autocompletion=complete_preset)
            name, hint = "sources", Annotated[kind | None, declared]
        elif name in own or name not in SAMPLING | PARAMETERS:
            hint = _own_flag(name, metavar or "X", text, argument.default)
        elif (parameter := (SAMPLING | PARAMETERS)[name]).kind != "table":
            hint = parameter_flag(parameter, argument.default)
        else:
            continue
        required = argument.kind is argument.KEYWORD_ONLY and argument.default is argument.empty
        flags.append(as_parameter(NEGATED.get(name, name), hint, required))
    return flags


def as_parameter(name: str, hint: Any, required: bool = False) -> inspect.Parameter:
    default = inspect.Parameter.empty if required else None
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=hint)


def with_flags(
    command: Callable[..., None], flags: Iterable[inspect.Parameter]
) -> Callable[..., None]:
    """Show Typer these flags for a function that takes them as `**keywords`."""
    flags = list(flags)
    vars(command)["__signature__"] = inspect.Signature(flags)
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in flags}
    return command


def keywords_of(flags: dict[str, Any]) -> dict[str, Any]:
    """Turn the flags that were given into keywords, with the pairs of `--set` and `--only`."""
    keywords = {name: value for name, value in flags.items() if value is not None}
    for pair in keywords.pop("keywords", ()):
        key, equals, value = pair.rpartition("=")
        if not key or not equals:
            raise evocore.InputError(
                f"--set {pair} is not allowed: write KEY=VALUE, as in clusters.benign.mu_a=0.5."
            )
        if key in keywords:
            raise evocore.InputError(f"{key} is given twice.", key)
        if key in SHARED.keys() - {"preset", "config", "precision"}:
            raise evocore.InputError(f"--set cannot give {key}, which is no parameter.", key)
        keywords[key] = value
    if "only" in keywords:
        keywords["only"] = _levels(keywords["only"])
    return keywords


def _levels(texts: Iterable[str]) -> dict[str, str]:
    levels = {}
    # A comma also separates a parameter's values, so it starts a pair only before KEY=.
    for pair in (*re.split(r",\s*(?=[\w.-]+=)", text) for text in texts):
        key, equals, values = (part.strip() for part in pair.partition("="))
        if not (key and equals and values):
            raise evocore.InputError(
                f"--only {pair} is not allowed: it must be KEY=VALUES, as in rho=0.5."
            )
        if key in levels:
            raise evocore.InputError(f"--only has {key} twice. List its values, as in rho=0,0.5.")
        levels[key] = values
    return levels
