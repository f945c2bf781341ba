"""The commands that work on a stored result."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import evocore
from evocore_cli.options import Json, Metrics, Out, OutputFlags, Pdf, with_flags
from evocore_cli.present import present_analysis
from evocore_cli.terminal import say, show, show_json

Folder = Annotated[str, typer.Argument(metavar="DIR", help="The folder of a finished result.")]
Only = Annotated[
    list[str] | None,
    typer.Option(
        metavar="KEY=VALUES",
        help="Keep part of the result, as in rho=0.5 or beta=1:10, in a new folder. Repeatable.",
        show_default=False,
    ),
]


def opened(folder: str, only: list[str] | None) -> tuple[evocore.Result, str | Path]:
    """A folder's result or a part of it, and the folder in which its answers belong."""
    result = evocore.Result.read(folder)
    if not only:
        return result, folder
    levels = {}
    # A comma also separates a parameter's values, so it starts a pair only before KEY=.
    for pair in (it for text in only for it in re.split(r",\s*(?=[\w.-]+=)", text)):
        key, equals, values = (part.strip() for part in pair.partition("="))
        if not (key and equals and values):
            raise evocore.InputError(
                f"--only {pair} is not allowed: it must be KEY=VALUES, as in rho=0.5."
            )
        if key in levels:
            raise evocore.InputError(f"--only has {key} twice. List its values, as in rho=0,0.5.")
        levels[key] = values
    part = result.only(**levels)
    return part, evocore.default_folder(part.experiment)


@with_flags
def effects(
    folder: Folder, *, metrics: Metrics = None, only: Only = None, output: OutputFlags
) -> None:
    """Estimate the effects in a finished sweep.

    Gives slopes, Pearson r, main effects and interactions, with intervals, and adds them to the
    sweep's folder. With --out, they go there with a copy of the sweep.
    """
    result, home = opened(folder, only)
    answer = evocore.effects(result, metrics=metrics)
    keep(answer, output.out or home, output, chosen=metrics is not None)


def report(
    folder: Folder, only: Only = None, out: Out = None, pdf: Pdf = False, json: Json = False
) -> None:
    """Redraw the figures and the HTML page of a stored result.

    Prints the path of the page, which is self-contained. With --only or --out, it is of a copy.
    """
    page = evocore.report(_copy(folder, only, out) if only or out else folder, pdf=pdf)
    if json:
        show_json({"command": "report", "folder": page.parent, "report": page})
    else:
        show(str(page))


def _copy(folder: str, only: list[str] | None, out: str | None) -> Path:
    """Store a part of a result, with the questions that the whole was asked and it can answer."""
    part, home = opened(folder, only)
    whole = part.origin or part.manifest
    if (place := part.save(out or home)) is None:
        raise evocore.InputError("The report needs a folder. Choose another with --out.")
    for kind in (evocore.Comparison, evocore.Sensitivity, evocore.Effects, evocore.Threshold):
        if whole and kind.name in whole.questions:
            try:
                kind.as_asked(replace(part, manifest=whole)).save(place, plot=False)
            except evocore.InputError as error:
                say(f"The {kind.name} is left out: {error}")
    return place


def keep(answer: evocore.Analysis, out: str | Path, output: OutputFlags, chosen: bool) -> None:
    """Store, draw and print statistics on a result that was already finished."""
    output.check_export(answer.experiment, out)
    folder = answer.save(out, plot=False)
    if folder and not output.no_plot:
        evocore.report(folder, pdf=output.pdf)
    present_analysis(answer, folder, output, chosen)
