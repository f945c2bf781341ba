"""What the readers share: paths, limits, and messages for files that cannot be read."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evocore.errors import InputError

MOST_BELIEFS = 20_000_000


def user_path(given: str | os.PathLike[str]) -> Path:
    """With `~` as the home folder. `Path.expanduser` would fail on a name such as `~old.csv`."""
    return Path(os.path.expanduser(given))  # noqa: PTH111


def check_size(subject: str, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise InputError(f"{subject} has {size:,} {unit}, past the limit of {limit:,}.")


def check_file(subject: str, path: Path, most_bytes: int) -> None:
    if path.exists() and not path.is_file():
        raise InputError(f"{subject} is not a file.")
    check_size(subject, path.stat().st_size, most_bytes, "bytes")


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
