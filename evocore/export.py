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

__all__ = ["check_format", "export", "number", "parts", "readable", "render", "stream"]
__all__ += ["check_target", "format_of"]


def export(table: TableLike, path: str | os.PathLike[str], format: Format | None = None) -> Path:
    """Write the table to a file, by default in the format that its suffix names.

    A result's own file is refused, and so is any that this process has read as an input.
    Replacing another is announced on stderr.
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
    """The format that a file's suffix names."""
    if (suffix := Path(path).suffix.lower()) not in SUFFIXES:
        raise InputError(f"Cannot export to {path}: the name must end in {', '.join(SUFFIXES)}.")
    return SUFFIXES[suffix]


def check_target(
    given: str | os.PathLike[str],
    experiment: Experiment | None = None,
    out: str | os.PathLike[str] | None = None,
) -> Path:
    """The path, unless it is an input or part of a result.

    A stored `experiment` knows its inputs only by name, so any file of such a name is refused.
    `out` is a folder that is about to hold a result.
    """
    path = user_path(given)
    real = Path(os.path.realpath(path))
    names = {data.name for _, data in experiment.data} if experiment else set()
    if out is not None and user_path(out).resolve().is_relative_to(real):
        reason = "the result's folder needs that name"
    elif _belongs_to_a_result(path) or _belongs_to_a_result(real):
        reason = "that name belongs to the result in its folder"
    elif not next(each for each in real.parents if each.exists() or each == each.parent).is_dir():
        reason = "its folder is a file"
    elif not real.exists():
        return path
    elif not real.is_file():
        reason = "it is not a file"
    elif names & {path.name, real.name} or any(
        it.exists() and real.samefile(it) for it in [*INPUTS]
    ):
        reason = "it is an input of an experiment"
    elif not os.access(real, os.W_OK):
        reason = "it is read-only"
    else:
        return path
    raise InputError(f"Cannot export to {path}: {reason}. Choose another name.")


def _belongs_to_a_result(path: Path) -> bool:
    """Whether its folder's manifest lists this name, on a file system that ignores case too."""
    try:
        manifest = read_manifest(path.parent)
    except InputError:
        return False
    return path.name.lower() in map(str.lower, [MANIFEST, *manifest.files, *manifest.inputs])
