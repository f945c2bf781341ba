"""Writes that leave the whole file or none of it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from evocore.errors import JobError

PARTIAL = ".*.partial"


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Explain a failure to change `path`."""
    try:
        yield
    except OSError as error:
        raise JobError(
            f"Cannot write {path}: {error.strerror or error}. What is already stored is safe. "
            "Put this right, and the same command will carry on."
        ) from error


@contextmanager
def atomic(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the name `path` only when all of it is on the disk."""
    partial = path.with_name(PARTIAL.replace("*", os.urandom(8).hex()))
    try:
        with writing(path):
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()
    _sync_names(path.parent)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as file:
        file.write(text.encode())


def _sync_names(folder: Path) -> None:
    # Windows and some network file systems cannot sync a folder.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
