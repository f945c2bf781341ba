"""The command that follows one run."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

import evocore
from evocore_cli.options import (
    WHERE,
    Json,
    NoPlot,
    Out,
    OutputFlags,
    ParameterFlags,
    Pdf,
    Quiet,
    Threads,
    option,
    with_flags,
)
from evocore_cli.present import present
from evocore_cli.simulate import is_folder, scenario_argument
from evocore_cli.stored import opened
from evocore_cli.terminal import show, show_json

_FIXED = ("runs", "precision", "trajectories")
"""A trace is one run, and always keeps its trajectories."""


def _without_fixed_flags(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def narrowed(**flags: Any) -> None:
        command(**flags, **dict.fromkeys(_FIXED))

    flags = inspect.signature(command).parameters.values()
    offered = [flag for flag in flags if flag.name not in _FIXED]
    vars(narrowed)["__signature__"] = inspect.Signature(offered)
    return narrowed


@_without_fixed_flags
@with_flags
def trace(
    scenario: Annotated[
        str | None, scenario_argument("A preset, a TOML file, or the folder of a finished result.")
    ] = None,
    *,
    replicate: Annotated[
        int, typer.Option(metavar="N", help="The run to follow. Default: 0.", show_default=False)
    ] = 0,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="The result's setting, as in beta=10. Repeatable."),
    ] = None,
    out: Out = None,
    no_plot: NoPlot = False,
    pdf: Pdf = False,
    json: Json = False,
    quiet: Quiet = False,
    threads: Threads = None,
    dry_run: Annotated[bool, option(WHERE, "Estimate the memory, and stop.", "--dry-run")] = False,
    settings: ParameterFlags,
) -> None:
    """Follow one run: who descends from whom, and which beliefs won.

    Writes its phylogeny, line of descent, belief frequencies and Muller plot. A run of a finished
    result is replayed, and checked against its stored row.

    \b
    Example:  evocore trace --mutation-rate 0.01 --replicate 3
    """
    output = OutputFlags(out=out, no_plot=no_plot, pdf=pdf, json=json, quiet=quiet)
    source: str | evocore.Result | None = scenario
    if only:
        if not (scenario and is_folder(scenario)):
            raise evocore.InputError("--only needs the folder of a finished result.")
        # The part keeps the folder, so that messages can say where its plug-in is.
        source = replace(opened(scenario, only)[0], folder=Path(scenario))
    plan = evocore.TracePlan(source, replicate=replicate, **settings)
    if out is None:
        out = f"{evocore.default_folder(plan.experiment, 'trace')}-{replicate}"
    facts = {"command": "trace", "folder": out, "replicate": replicate}
    if dry_run:
        if json:
            show_json(facts | {"memory_bytes": plan.memory})
        else:
            show(f"One run, in about {evocore.format_bytes(plan.memory)} of memory, for {out}.")
        return
    done = plan.execute(
        out=out,
        threads=threads,
        progress=not quiet,
        plot=not no_plot,
        pdf=pdf,
    )
    facts |= {"story": done.story, "check": done.check, "metrics": done.metrics}
    present(output, facts, lambda _: done.deceptive, lambda: show(repr(done)))
