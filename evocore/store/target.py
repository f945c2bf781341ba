"""Which files an export may replace."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from evocore.errors import InputError
from evocore.experiment.design import Experiment
from evocore.inputs.reading import user_path
from evocore.store.copies import is_input
from evocore.store.first_release import DERIVED
from evocore.store.manifest import read_manifest

_STORED = re.compile(r"manifest\.json|experiment\.toml|.*\.parquet|activation-\w+\.npz")


def check_target(
    given: str | os.PathLike[str],
    experiment: Experiment | None = None,
    out: str | os.PathLike[str] | None = None,
    inputs: Iterable[str | os.PathLike[str]] = (),
) -> Path:
    """The path, unless it holds the experiment's data, one of the `inputs` or part of a result.

    `out` is a folder that is about to hold a result.
    """
    path = user_path(given)
    real = Path(os.path.realpath(path))
    sources = (each for each in map(user_path, inputs) if each.is_file())
    if _of_a_result(path, out) or _of_a_result(real, out):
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


def _of_a_result(path: Path, out: str | os.PathLike[str] | None) -> bool:
    # Some file systems ignore case.
    if not any(names.fullmatch(path.name.lower()) for names in (DERIVED, _STORED)):
        return False
    if out is not None and user_path(out).resolve() == path.parent.resolve():
        return True
    try:
        read_manifest(path.parent)
    except InputError:
        return False
    return True
