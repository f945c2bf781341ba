"""manifest.json: what a folder holds, what made it, and whether it is complete."""

import json
import platform
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, TypeAdapter

from evocore.engine import NUMBERS
from evocore.errors import InputError
from evocore.experiment.precision import Precision
from evocore.files import atomic
from evocore.store.first_release import completed
from evocore.store.names import MANIFEST
from evocore.version import __version__

FORMAT = 2
LIBRARIES = ("numba", "llvmlite", "numpy", "scipy", "pandas", "pyarrow")
FileName = Annotated[str, Field(pattern=r"^[^./\\:][^/\\:]*$")]
"""Of a file in the folder itself, so that no manifest can have another one moved."""


@cache
def installed() -> dict[str, str]:
    own = {"evocore": __version__, "python": platform.python_version()}
    return own | {name: version(name) for name in LIBRARIES}


@dataclass(frozen=True, kw_only=True)
class Manifest:
    format: int = FORMAT
    command: str
    complete: bool = False
    runs: int
    numbers: int = NUMBERS
    """Engines with the same `numbers` give the same rows."""
    versions: dict[str, str] = field(default_factory=installed)
    earlier_versions: list[dict[str, str]] = field(default_factory=list)
    """Other installations that computed some of the rows."""
    sha256: dict[FileName, str] = field(default_factory=dict)
    """The checksum of each table of rows, by its file's name."""
    files: dict[FileName, str] = field(default_factory=dict)
    """The checksum of each table, figure and page as it was written."""
    questions: dict[str, dict[str, Any]] = field(default_factory=dict)
    """What was last asked of the runs: the arguments of each analysis, by its name."""
    metrics: list[str] = field(default_factory=list)
    definitions: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The meaning of each metric that evocore itself does not declare."""
    precision: Precision | None = None
    """What chose the number of runs, if it was not given."""
    experiment: dict[str, Any]

    def write(self, folder: Path) -> None:
        with atomic(folder / MANIFEST) as file:
            file.write(
                json.dumps(vars(self), indent=2, allow_nan=False, default=vars).encode() + b"\n"
            )


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] <= FORMAT:
            return TypeAdapter(Manifest).validate_python(completed(fields, folder))
    except FileNotFoundError, NotADirectoryError:
        reason = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        reason = "it is a file, not a folder" if folder.is_file() else reason
        raise InputError(f"{folder} is not an evocore result: {reason}.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError, KeyError, TypeError:
        raise InputError(f"{path} is damaged, or was not written by evocore.") from None
    raise InputError(
        f"{folder} is in format {fields['format']}, and evocore {__version__} reads formats up to "
        f"{FORMAT}. Upgrade evocore."
    )
