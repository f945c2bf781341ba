"""What the readers share: paths, limits, and messages for files that cannot be read."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from evocore.errors import InputError

MOST_BELIEFS = 20_000_000
Reader = TypeVar("Reader")


def user_path(given: str | os.PathLike[str]) -> Path:
    """With `~` as the home folder. `Path.expanduser` would fail on a name such as `~old.csv`."""
    return Path(os.path.expanduser(given))  # noqa: PTH111


def check_size(subject: str, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise InputError(f"{subject} has {size:,} {unit}, past the limit of {limit:,}.")


def reader_of(subject: str, path: Path, readers: Mapping[str, Reader], most_bytes: int) -> Reader:
    """The reader for a file's extension, once the file's size is known to be allowed."""
    if path.exists() and not path.is_file():
        raise InputError(f"{subject} is not a file.")
    check_size(subject, path.stat().st_size, most_bytes, "bytes")
    if path.suffix.lower() not in readers:
        raise InputError(
            f"{subject} is not allowed: its name must end in one of {', '.join(readers)}. "
            "Save it in such a format, or rename it."
        )
    return readers[path.suffix.lower()]


@contextmanager
def reading(subject: str, *faults: type[Exception]) -> Iterator[None]:
    """Report a missing file, or a library's complaint about damaged data, as bad input."""
    expected: tuple[type[Exception], ...] = (OSError, ValueError, *faults)
    try:
        yield
    except InputError:
        raise
    except expected as error:
        reason = str(getattr(error, "strerror", None) or error).strip().rstrip(".")
        raise InputError(f"Cannot read {subject}: {reason}.") from None
