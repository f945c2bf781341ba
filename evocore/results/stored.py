"""Results into folders, and back."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import BinaryIO

from evocore.analysis.export import render
from evocore.engine.output import Columns, Output
from evocore.experiment.design import Experiment
from evocore.results.result import Result
from evocore.storage.claim import folder_path
from evocore.storage.folder import Keeper, Stored, read_folder
from evocore.storage.pieces import Pieces

ROWS_AT_ONCE = 50_000


def read(folder: str | PathLike[str]) -> Result:
    """The rows in a complete folder, whichever command made it."""
    return _result(read_folder(folder_path(folder)))


def save(result: Result, folder: str | PathLike[str]) -> Path:
    """Store a finished result, and return the folder that holds it."""
    keeper = Keeper(result.experiment, _write_summary, lambda _: None)
    stored = keeper.keep(folder_path(folder), lambda _: result.output, result.manifest)
    result.folder = stored.folder
    return stored.folder


def complete(
    experiment: Experiment,
    folder: str | PathLike[str],
    compute: Callable[[Pieces], Output],
    say: Callable[[str], None],
) -> Result:
    """The result in the folder, once `compute` has added whatever was missing."""
    return _result(Keeper(experiment, _write_summary, say).keep(folder_path(folder), compute))


def _result(stored: Stored) -> Result:
    return Result(stored.experiment, stored.output, folder=stored.folder, manifest=stored.manifest)


def _write_summary(experiment: Experiment, output: Output, file: BinaryIO) -> None:
    """A few cells at a time, because a large grid's summary is larger than its runs."""

    def summary(rows: Columns) -> Columns:
        return Result(experiment, Output(rows, {}, {})).summary_columns()

    # A metric with gaps anywhere gets its own count of runs, and then its minimum is a gap too.
    layout = summary({name: column.min(keepdims=True) for name, column in output.runs.items()})
    header = render({name: column[:0] for name, column in layout.items()})
    step = experiment.sampling.runs * max(1, ROWS_AT_ONCE // experiment.sampling.runs)
    file.write(header.encode())
    for start in range(0, experiment.run_count, step):
        part = summary({name: each[start : start + step] for name, each in output.runs.items()})
        text = render({name: part.get(name, part["runs"]) for name in layout})
        file.write(text.removeprefix(header).encode())
