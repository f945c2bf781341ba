"""One job at a time in a folder."""

import errno
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, SoftFileLock, Timeout

from evocore.errors import InputError

LOCK, MARKER = ".lock", ".in-use"
# 524 is Linux's ENOTSUPP, which has no name outside the kernel.
_NO_LOCKS = (errno.ENOLCK, errno.ENOTSUP, 524)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the folder, with a marker file where the file system has no locks."""
    with ExitStack() as stack:
        advice = ""
        try:
            try:
                stack.enter_context(FileLock(folder / LOCK, timeout=1))
            except OSError as error:
                if error.errno not in _NO_LOCKS:
                    raise
                advice = f" If that job was killed, delete {folder / MARKER}."
                stack.enter_context(SoftFileLock(folder / MARKER, timeout=1))
        except Timeout:
            raise InputError(
                f"{folder} is in use by another evocore job. Wait for it to end, or choose "
                f"another folder with --out.{advice}"
            ) from None
        except OSError as error:
            raise InputError(f"Cannot use {folder} for results: {error.strerror}.") from None
        yield
