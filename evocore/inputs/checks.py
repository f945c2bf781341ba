"""What the readers share: limits, and messages for files that cannot be read."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evocore.errors import InputError
from evocore.files import INPUTS

MOST_BELIEFS = 20_000_000
MOST_QUESTIONS = 1_000_000
MOST_ENTRIES = 250_000_000


def check_size(subject: str, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise InputError(f"{subject} has {size:,} {unit}, past the limit of {limit:,}.")


def check_unpacked(subject: str, path: Path, most_bytes: int) -> list[str]:
    """Check the size that a ZIP archive declares, and return its members' names."""
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        check_size(subject, size, most_bytes, "bytes when unpacked")
        return archive.namelist()


def admit_file(subject: str, path: Path, most_bytes: int) -> None:
    """Check a file that is about to be read, and protect it from exports."""
    if path.exists() and not path.is_file():
        raise InputError(f"{subject} is not a file.")
    check_size(subject, path.stat().st_size, most_bytes, "bytes")
    INPUTS.add(path.resolve())


@contextmanager
def reading(subject: str, *faults: type[Exception]) -> Iterator[None]:
    """Report a missing file, or a library's complaint about damaged data, as bad input."""
    expected: tuple[type[Exception], ...] = (OSError, ValueError, OverflowError, *faults)
    try:
        yield
    except InputError:
        raise
    except expected as error:
        reason = str(getattr(error, "strerror", None) or error).strip().rstrip(".")
        raise InputError(f"Cannot read {subject}: {reason}.") from None
