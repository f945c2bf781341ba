"""The flags that commands share. Those of parameters follow from their declarations."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_type_hints

import typer

import evocore
from evocore.catalogue import descriptions
from evocore.metrics import METRICS
from evocore.parameters import Sampling, Spec, specs

WHAT, WHERE, OUTPUT = "Presets and files", "Where it runs", "Output"


def offer(words: Iterable[str]) -> Callable[[str], list[str]]:
    """Shell completion from a fixed list, also after a comma."""

    def complete(incomplete: str) -> list[str]:
        before, comma, last = incomplete.rpartition(",")
        return [before + comma + word for word in words if word.startswith(last)]

    return complete


def option(topic: str, text: str, *flags: str, metavar: str | None = None, **more: Any) -> Any:
    return typer.Option(
        *flags, help=text, metavar=metavar, rich_help_panel=topic, show_default=False, **more
    )


def complete_preset(incomplete: str) -> list[str]:
    return offer(descriptions())(incomplete)


Metrics = Annotated[
    str | None,
    option(
        OUTPUT, "Metrics for the table, as a,b,c.", metavar="NAMES", autocompletion=offer(METRICS)
    ),
]
Out = Annotated[
    str | None,
    option(OUTPUT, "Folder for the result. Default: results/COMMAND-HASH.", metavar="DIR"),
]
Points = Annotated[
    str | None,
    option(WHAT, "A table of points, with a column for each parameter.", metavar="FILE"),
]
NoPlot = Annotated[bool, option(OUTPUT, "Draw no figures and no report.", "--no-plot")]
Pdf = Annotated[bool, option(OUTPUT, "Also save each figure as a PDF.", "--pdf")]
Json = Annotated[bool, option(OUTPUT, "Print JSON.", "--json")]
Quiet = Annotated[bool, option(OUTPUT, "No progress bar and no messages.", "--quiet", "-q")]
Threads = Annotated[int | None, option(WHERE, "Threads to use. Default: all cores.", metavar="N")]


@dataclass
class OutputFlags:
    """What a command prints and writes."""

    out: Out = None
    no_plot: NoPlot = False
    pdf: Pdf = False
    json: Json = False
    format: Annotated[
        str | None,
        option(
            OUTPUT,
            "Print every row as csv, markdown or latex.",
            "--format",
            metavar="NAME",
            autocompletion=offer(("csv", "markdown", "latex")),
        ),
    ] = None
    export: Annotated[
        str | None, option(OUTPUT, "Also write it to a .csv, .md or .tex file.", metavar="FILE")
    ] = None
    quiet: Quiet = False

    def __post_init__(self) -> None:
        if self.format is not None:
            evocore.export.check_format(self.format)
        if self.export is not None:
            evocore.export.format_of(self.export)
        if self.json and self.format:
            raise evocore.InputError("Give --json or --format, not both.")
        if self.pdf and self.no_plot:
            raise evocore.InputError("--pdf has no effect here: --no-plot draws no figures.")

    def check_export(self, experiment: evocore.Experiment | None, out: str | Path) -> None:
        """Refuse, before any work, an export that would replace an input or part of a result."""
        if self.export is not None:
            evocore.export.check_target(self.export, experiment, out)


@dataclass
class MachineFlags:
    """Where a command simulates, if it does."""

    threads: Threads = None
    scheduler: Annotated[
        str | None, option(WHERE, "Run on the Dask cluster at this address.", metavar="ADDRESS")
    ] = None
    dry_run: Annotated[
        bool, option(WHERE, "Count cells, runs and memory, and stop.", "--dry-run")
    ] = False


class ParameterFlags(dict[str, Any]):
    """The keywords of `evocore.plan` that the flags gave."""

    def __init__(self, set: list[str] | None, **flags: Any) -> None:
        super().__init__({key: value for key, value in flags.items() if value is not None})
        for pair in set or ():
            key, equals, value = pair.rpartition("=")
            if not key or not equals:
                raise evocore.InputError(
                    f"--set {pair} is not allowed: it must be KEY=VALUE, "
                    "as in clusters.deceptive.mu_a=0.5."
                )
            if key in self:
                raise evocore.InputError(f"{key} is given twice.")
            self[key] = value


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _declared(spec: Spec) -> Any:
    """A parameter's flag. Values stay text, which evocore reads as it would in a file."""
    if spec.kind == "bool":
        flags = f"{flag(spec.name)}/{flag('no_' + spec.name)}"
        return Annotated[bool | None, option(spec.topic, spec.help, flags)]
    choices = f" One of {', '.join(spec.choices)}." if spec.choices else ""
    default = "" if spec.default is None else f" Default: {spec.default}.".replace(".0.", ".")
    declared = option(
        spec.topic,
        spec.help + choices + default,
        flag(spec.name),
        metavar={"int": "N", "float": "X", "zero": "X", "file": "FILE"}.get(spec.kind, "NAME"),
        autocompletion=offer(spec.choices) if spec.choices else None,
    )
    return Annotated[str | None, declared]


def _settings() -> dict[str, Any]:
    preset = option(
        WHAT,
        "Start from a preset; see `evocore presets`.",
        metavar="NAME",
        autocompletion=complete_preset,
    )
    config = option(
        WHAT, "A TOML file. It overrides the preset, and flags override it.", metavar="FILE"
    )
    nested = option(
        WHAT,
        "Set any key, such as a plug-in's or clusters.deceptive.mu_a=0.5:1. Repeatable.",
        metavar="KEY=VALUE",
    )
    precision = option(
        specs(Sampling)["runs"].topic,
        "In place of --runs: how narrow 95% intervals must be, as in true_value=0.01.",
        metavar="METRIC=X",
    )
    debug = option(
        specs()["plugin"].topic,
        "Run its hooks as plain Python, for print and a debugger.",
        "--debug-plugin",
    )
    declared = (specs(Sampling) | specs()).values()
    return {
        "preset": Annotated[str | None, preset],
        "config": Annotated[str | None, config],
        "set": Annotated[list[str] | None, nested],
        "precision": Annotated[str | None, precision],
        **{spec.name: _declared(spec) for spec in declared if spec.kind != "table"},
        "debug_plugin": Annotated[bool | None, debug],
    }


_FLAGS: dict[type, dict[str, Any]] = {
    OutputFlags: get_type_hints(OutputFlags, include_extras=True),
    MachineFlags: get_type_hints(MachineFlags, include_extras=True),
    ParameterFlags: _settings(),
}


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer a flag for each field of the arguments that are groups of flags."""
    own = inspect.signature(command).parameters.values()
    groups = {each.name: each.annotation for each in own if each.annotation in _FLAGS}
    parameters = [each for each in own if each.name not in groups] + [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=getattr(group, name, None),
            annotation=hint,
        )
        for group in groups.values()
        for name, hint in _FLAGS[group].items()
    ]

    @wraps(command)
    def gather(**flags: Any) -> None:
        gathered = {
            argument: group(**{name: flags.pop(name) for name in _FLAGS[group]})
            for argument, group in groups.items()
        }
        command(**flags, **gathered)

    gather.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gather.__annotations__ = {each.name: each.annotation for each in parameters}
    return gather
