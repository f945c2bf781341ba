"""Users' paths, and writes that leave the whole file or none of it."""

import hashlib
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from evocore.errors import InputError, JobError

PARTIAL = f".{'[0-9a-f]' * 16}.partial"
INPUTS: set[Path] = set()
"""The files that this process has read as data or settings, which no export may replace."""


def user_path(given: str | os.PathLike[str]) -> Path:
    """Expand `~` to the home folder. `Path.expanduser` would fail on a name like `~old.csv`."""
    return Path(os.path.expanduser(given))  # noqa: PTH111


def folder_path(given: str | os.PathLike[str]) -> Path:
    """Return a folder's path, or refuse what is no path."""
    if not isinstance(given, str | os.PathLike) or not os.fspath(given):
        raise InputError(f"{given!r} is not allowed as a folder: it must be a path.")
    return user_path(given)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write `path` into a `JobError` that explains it."""
    try:
        yield
    except OSError as error:
        raise JobError(
            f"Cannot write {path}: {error.strerror or error}. What is already stored is safe. "
            "Put this right, and the same command will carry on."
        ) from error


@contextmanager
def atomic(path: Path, admit: Callable[[Path], bool] = lambda _: True) -> Iterator[BinaryIO]:
    """Open a temporary file, and rename it to `path` once all of it is on the disk.

    `admit` sees the finished temporary file first, and can return False to discard it.
    """
    partial = path.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        with writing(path):
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if admit(partial):
                partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()
    _sync_folder(path.parent)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a user's file as `atomic` does, keeping its mode and any symbolic link to it."""
    real = Path(os.path.realpath(path))
    with atomic(real) as file:
        if real.exists():
            shutil.copymode(real, file.name)
        yield file


def announce(message: str) -> None:
    """Say on stderr what happened to a user's file, even if the job is quiet."""
    print(message, file=sys.stderr, flush=True)


def checksum(path: Path) -> str:
    """Return the SHA-256 of a file's contents."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def clear_partial(folder: Path) -> None:
    """Remove the unfinished files of a job that was killed."""
    with writing(folder):
        for path in folder.glob(PARTIAL):
            path.unlink()


def _sync_folder(folder: Path) -> None:
    # Windows and some network file systems cannot sync a folder.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def format_bytes(size: float) -> str:
    """Write an amount of memory for reading.

    Parameters
    ----------
    size
        A number of bytes.

    Returns
    -------
    str
        The size to three digits, in decimal units.

    Examples
    --------
    >>> evocore.format_bytes(1_500_000_000)
    '1.5 GB'
    """
    for unit in ("bytes", "kB", "MB", "GB", "TB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.3g} PB"
