"""Tables as CSV, Markdown and LaTeX files, which never replace an input or part of a result."""

import os
from pathlib import Path

from evocore.errors import InputError
from evocore.experiment.experiment import Experiment
from evocore.figures.tables import (
    SUFFIXES,
    Format,
    TableLike,
    check_format,
    number,
    parts,
    readable,
    render,
    stream,
)
from evocore.files import INPUTS, announce, replacing, user_path, writing
from evocore.store.manifest import MANIFEST, read_manifest

__all__ = [
    "check_format",
    "check_target",
    "export",
    "format_of",
    "number",
    "parts",
    "readable",
    "render",
    "stream",
]


def export(table: TableLike, path: str | os.PathLike[str], format: Format | None = None) -> Path:
    """Write a table to a file.

    Parameters
    ----------
    table
        A DataFrame.
    path
        The file. A result's own file is refused, and so is any that this process has read as an
        input. Any other is replaced, which is announced on stderr.
    format
        "csv", "markdown" or "latex". By default, the one that the file's suffix names.

    Returns
    -------
    Path
        The file that was written.

    Examples
    --------
    >>> evocore.export.export(evocore.run(runs=3).runs, "runs.csv").name
    'runs.csv'
    """
    texts, path = stream(table, format or format_of(path)), check_target(path)
    existed = path.exists()
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.writelines(text.encode() for text in texts)
    if existed:
        announce(f"Replaced {path}.")
    return path


def format_of(path: str | os.PathLike[str]) -> Format:
    """Find the format that a file's suffix names.

    Parameters
    ----------
    path
        A name that ends in .csv, .md or .tex.

    Returns
    -------
    str
        "csv", "markdown" or "latex".

    Examples
    --------
    >>> evocore.export.format_of("effects.tex")
    'latex'
    """
    if (suffix := Path(path).suffix.lower()) not in SUFFIXES:
        raise InputError(
            f"Cannot export to {path}: the name must end in {', '.join(SUFFIXES)}.", "export"
        )
    return SUFFIXES[suffix]


def check_target(
    given: str | os.PathLike[str],
    experiment: Experiment | None = None,
    out: str | os.PathLike[str] | None = None,
) -> Path:
    """Refuse a file that an export must not replace, such as an input or part of a result.

    Parameters
    ----------
    given
        The file to be written.
    experiment
        A stored experiment knows its inputs only by name, so any file of such a name is refused.
    out
        A folder that is about to hold a result.

    Returns
    -------
    Path
        The file, with `~` expanded.

    Examples
    --------
    >>> evocore.export.check_target("table.csv").name
    'table.csv'
    """
    path = user_path(given)
    real = Path(os.path.realpath(path))
    names = {data.name for _, data in experiment.data} if experiment else set()
    if out is not None and user_path(out).resolve().is_relative_to(real):
        reason = "the result's folder needs that name"
    elif _belongs_to_a_result(path) or _belongs_to_a_result(real):
        reason = "that name belongs to the result in its folder"
    elif not next(filter(Path.exists, real.parents), Path(real.anchor)).is_dir():
        reason = "its folder is a file"
    elif not real.exists():
        return path
    elif not real.is_file():
        reason = "it is not a file"
    elif names & {path.name, real.name} or any(
        read.exists() and real.samefile(read) for read in INPUTS.copy()
    ):
        reason = "it is an input of an experiment"
    elif not os.access(real, os.W_OK):
        reason = "it is read-only"
    else:
        return path
    raise InputError(f"Cannot export to {path}: {reason}. Choose another name.", "export")


def _belongs_to_a_result(path: Path) -> bool:
    """Say whether the folder's manifest lists this name, ignoring case as some systems do."""
    try:
        manifest = read_manifest(path.parent)
    except InputError:
        return False
    return path.name.lower() in map(str.lower, [MANIFEST, *manifest.files, *manifest.inputs])
