"""Taking a folder for one job at a time, without disturbing anything else that it holds."""

import errno
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import zip_longest
from pathlib import Path

from filelock import FileLock, SoftFileLock, Timeout

from evocore.errors import InputError
from evocore.files import PARTIAL
from evocore.store.manifest import Manifest, read_manifest
from evocore.store.names import MANIFEST, PILOT

LOCK, MARKER = ".lock", ".in-use"
# 524 is Linux's ENOTSUPP, which has no name outside the kernel.
_NO_LOCKS = (errno.ENOLCK, errno.ENOTSUP, 524)
_IGNORED = (LOCK, f"{MARKER}*", PARTIAL, PILOT, ".DS_Store", "Thumbs.db", "desktop.ini")
_ELSEWHERE = "Choose another folder with --out."

Mismatch = Callable[[Manifest], str | None]
"""How a stored job's settings differ from the wanted ones, in words."""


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


@contextmanager
def reserve(path: Path, wanted: Manifest, mismatch: Mismatch) -> Iterator[Manifest | None]:
    """Lock a folder that is new or holds the same job, and give its manifest if it has one."""
    # Looking first keeps even the lock file out of a folder that is not ours.
    look(path, wanted, mismatch)
    with _using(path):
        path.mkdir(parents=True, exist_ok=True)
    with locked(path):
        yield _inspect(path, wanted, mismatch)


def look(path: Path, wanted: Manifest, mismatch: Mismatch) -> Manifest | None:
    """As `reserve`, without taking the folder or making it."""
    with _using(path):
        return _inspect(path, wanted, mismatch)


@contextmanager
def _using(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot use {path} for results: {error.strerror}.") from None


def _inspect(path: Path, wanted: Manifest, mismatch: Mismatch) -> Manifest | None:
    if not path.exists():
        return None
    names = sorted(each.name for each in path.iterdir() if not any(map(each.match, _IGNORED)))
    if not names:
        return None
    if MANIFEST not in names:
        raise InputError(f"{path} holds other files, such as {names[0]}. {_ELSEWHERE}")
    try:
        found = read_manifest(path)
    except InputError as error:
        raise InputError(f"{error} {_ELSEWHERE}") from None
    if found.command != wanted.command:
        raise InputError(
            f"{path} holds a different experiment: it was made by {found.command}, not "
            f"{wanted.command}. {_ELSEWHERE}"
        )
    maker = f"evocore {found.versions.get('evocore')}"
    if found.numbers != wanted.numbers:
        raise InputError(
            f"{path} was computed by {maker}, whose numbers differ from this engine's, so their "
            "rows cannot be mixed. Choose another folder with --out to compute them all anew, or "
            f"add runs with {maker}. Once complete, the folder opens as it is, with load, report, "
            "effects and threshold."
        )
    if words := mismatch(found):
        raise InputError(f"{path} holds a different experiment: {words}. {_ELSEWHERE}")
    if unknown := [name for name in found.metrics if name not in wanted.metrics]:
        raise InputError(
            f"{path} was computed by {maker} with the metric {unknown[0]}, which these runs "
            f"lack. {_ELSEWHERE}"
        )
    if added := [name for name in wanted.definitions if name not in found.metrics]:
        raise InputError(f"{path} holds these runs without the metric {added[0]}. {_ELSEWHERE}")
    return found


def first_mismatch(stored: dict[str, object], wanted: dict[str, object]) -> str | None:
    for key in stored | wanted:
        if stored.get(key) != wanted.get(key):
            texts = [f"{each.get(key)}" for each in (stored, wanted)]
            pairs = enumerate(zip_longest(*texts))
            parting = next((at for at, (a, b) in pairs if a != b), 0)
            there, here = (_around(text, parting) for text in texts)
            return f"{key} is {there} there, and {here} here"
    return None


def _around(text: str, at: int) -> str:
    start, stop = max(at - 30, 0), at + 30
    return "…" * (start > 0) + text[start:stop] + "…" * (stop < len(text))
