"""The commands that work on a stored result."""

from typing import Annotated

import typer

import evocore
from evocore_cli.options import Json, Metrics, OutputFlags, Pdf, with_flags
from evocore_cli.present import present_analysis
from evocore_cli.terminal import show, show_json

Folder = Annotated[str, typer.Argument(metavar="DIR", help="The folder of a finished result.")]


@with_flags
def effects(folder: Folder, *, metrics: Metrics = None, output: OutputFlags) -> None:
    """Estimate the effects in a finished sweep.

    Gives slopes, Pearson r, main effects and interactions, with intervals, and adds them to the
    sweep's folder. With --out, they go there with a copy of the sweep.
    """
    answer = evocore.effects(folder, metrics=metrics)
    keep(answer, output.out or folder, output, chosen=metrics is not None)


def report(folder: Folder, pdf: Pdf = False, json: Json = False) -> None:
    """Redraw the figures and the HTML page of a stored result.

    Prints the path of the page, which is self-contained.
    """
    page = evocore.report(folder, pdf=pdf)
    if json:
        show_json({"command": "report", "folder": page.parent, "report": page})
    else:
        show(str(page))


def keep(answer: "evocore.Analysis", out: str, output: OutputFlags, chosen: bool) -> None:
    """Store, draw and print statistics on a result that was already finished."""
    output.check_export(answer.experiment, out)
    folder = answer.save(out, plot=False)
    if not output.no_plot:
        evocore.report(folder, pdf=output.pdf)
    present_analysis(answer, folder, output, chosen)
