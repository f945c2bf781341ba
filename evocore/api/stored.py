"""The commands that open a folder."""

from os import PathLike
from pathlib import Path

from evocore.files import folder_path
from evocore.results.comparison import Comparison
from evocore.results.result import REPORT, Result
from evocore.results.sensitivity import Sensitivity
from evocore.store.manifest import read_manifest
lazy from evocore.paper.reproduction import redraw
lazy from evocore.results.report import prepare, write_report


def load(folder: str | PathLike[str]) -> Result | Comparison | Sensitivity:
    """Open a stored result, which for `compare` and `sensitivity` is what they return."""
    result = Result.read(folder)
    if result.experiment.sample:
        return Sensitivity.as_asked(result)
    return Comparison.as_asked(result) if result.experiment.command == "compare" else result


def report(folder: str | PathLike[str], *, pdf: bool = False) -> Path:
    """Redraw the figures and the self-contained report.html of a stored result.

    The questions that were last asked of it are answered there too. `pdf`
    also saves each figure as a PDF. Nothing is simulated. Returns the path of the page.
    """
    folder = folder_path(folder)
    manifest = read_manifest(folder)
    if manifest.command == "reproduce" and manifest.complete:
        redraw(folder, manifest, pdf)
    else:
        write_report(Result.read(folder), folder, pdf)
    return folder / REPORT


def prepare_report() -> None:
    """Load the modules, fonts and template that the first report would otherwise wait for."""
    prepare()
