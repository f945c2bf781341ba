"""Redraws any stored result, a reproduction of the paper included."""

from os import PathLike
from pathlib import Path

from evocore import reporting
from evocore.api import plan
from evocore.errors import InputError
from evocore.results.result import Result
from evocore.results.stored import read
from evocore.storage.claim import folder_path
from evocore.storage.ledger import REPORT, amending
from evocore.storage.manifest import NAME, Manifest, read_manifest


def report(folder: str | PathLike[str], *, pdf: bool = False) -> Path:
    """Redraw the figures and the self-contained report.html of a stored result.

    A comparison, effects or threshold table in the folder is included. `pdf` also saves each
    figure as a PDF. Nothing is simulated. Returns the path of the page.
    """
    folder = folder_path(folder)
    manifest = read_manifest(folder)
    if manifest.command == "reproduce" and manifest.complete:
        _redraw_paper(folder, manifest, pdf)
    else:
        reporting.write_report(read(folder), folder, pdf)
    return folder / REPORT


def _redraw_paper(folder: Path, manifest: Manifest, pdf: bool) -> None:
    """Draw each level whose experiments are all stored with this number of runs."""
    from evocore.paper.experiments import chosen_levels, plan_reproduction
    from evocore.paper.reproduction import Reproduction

    seed = manifest.experiment["seed"]
    levels: list[int] = []
    results: dict[str, Result] = {}
    for level in chosen_levels(None):
        wanted = plan_reproduction(manifest.runs, level, seed)
        parts = {name: folder / "data" / name for name in wanted}
        if all(_holds(parts[name], each.sampling.runs) for name, each in wanted.items()):
            levels.append(level)
            results |= {name: read(part) for name, part in parts.items()}
    if not levels:
        raise InputError(
            f"{folder / 'data'} does not hold the runs of this report. "
            "Run the same reproduce command to draw it again."
        )
    sampling = plan("run", runs=manifest.runs, seed=seed).sampling
    with amending(folder, manifest.runs) as ledger:
        Reproduction(results, tuple(levels), sampling)._write(ledger, pdf)


def _holds(part: Path, runs: int) -> bool:
    return (
        (part / NAME).is_file() and (found := read_manifest(part)).complete and found.runs == runs
    )
