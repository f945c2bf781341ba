"""Which files an export may replace."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from evocore.errors import InputError
from evocore.experiment.design import Experiment
from evocore.inputs.reading import user_path
from evocore.store.copies import is_input
from evocore.store.first_release import is_derived
from evocore.store.manifest import read_manifest
from evocore.store.reserve import smaller

_STORED = re.compile(r"manifest\.json|experiment\.toml|.*\.parquet|activation-\w+\.npz")


def check_target(
    given: str | os.PathLike[str],
    experiment: Experiment | None = None,
    out: str | os.PathLike[str] | None = None,
    inputs: Iterable[str | os.PathLike[str]] = (),
) -> Path:
    """The path, unless it holds the experiment's data, one of the `inputs` or part of a result.

    `out` is a folder that is about to hold the experiment's result, or without one the paper's.
    """
    path = user_path(given)
    real = Path(os.path.realpath(path))
    sources = (each for each in map(user_path, inputs) if each.is_file())
    coming: dict[Path, str] = {}
    if out is not None:
        coming[folder := user_path(out).resolve()] = (
            experiment.command if experiment else "reproduce"
        )
        if experiment:
            coming[smaller(folder, experiment.sampling.runs)] = experiment.command
    if any(each.is_relative_to(real) for each in coming):
        reason = "the result's folder needs that name"
    elif _of_a_result(path, coming) or _of_a_result(real, coming):
        reason = "that name belongs to the result in its folder"
    elif not next(each for each in real.parents if each.exists() or each == each.parent).is_dir():
        reason = "its folder is a file"
    elif not real.exists():
        return path
    elif not real.is_file():
        reason = "it is not a file"
    elif any(map(real.samefile, sources)) or (experiment and is_input(real, experiment)):
        reason = "it is an input of this experiment"
    elif not os.access(real, os.W_OK):
        reason = "it is read-only"
    else:
        return path
    raise InputError(f"Cannot export to {path}: {reason}. Choose another name.")


def _of_a_result(path: Path, coming: dict[Path, str]) -> bool:
    """`coming` has the command whose result a folder is about to hold."""
    try:
        command = coming.get(path.parent.resolve()) or read_manifest(path.parent).command
    except InputError:
        return False
    # Some file systems ignore case.
    name = path.name.lower()
    return is_derived(name, command) or bool(_STORED.fullmatch(name))
