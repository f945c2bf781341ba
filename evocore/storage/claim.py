"""Taking a folder for one job, without disturbing anything else that it holds."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count, zip_longest
from pathlib import Path

from filelock import FileLock, Timeout

from evocore.errors import InputError
from evocore.inputs.files import user_path
from evocore.storage.files import PARTIAL, writing
from evocore.storage.manifest import NAME, Manifest, read_manifest

LOCK = ".lock"
DERIVED = (
    *("*.png", "*.pdf", "*.svg", "*.html"),
    *("summary.*", "comparison.*", "effects.*", "threshold.*"),
)
_LITTER = (LOCK, PARTIAL, ".DS_Store", "Thumbs.db", "desktop.ini")
_ELSEWHERE = "Choose another folder with --out."

Difference = Callable[[Manifest], str | None]
"""How a stored job's settings differ from the wanted ones, in words."""


def folder_path(given: str | os.PathLike[str]) -> Path:
    if not isinstance(given, str | os.PathLike) or not os.fspath(given):
        raise InputError(f"{given!r} is not allowed as a folder: it must be a path.")
    return user_path(given)


@contextmanager
def claim(path: Path, wanted: Manifest, difference: Difference) -> Iterator[Manifest | None]:
    """Lock a folder that is new or holds the same job, and give its manifest if it has one."""
    lock = FileLock(path / LOCK, timeout=1)
    try:
        # Looking first keeps even the lock file out of a folder that is not ours.
        _inspect(path, wanted, difference)
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(
            f"{path} is in use by another evocore job. Wait for it to end, or choose another "
            "folder with --out."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot use {path} for results: {error.strerror}.") from None
    try:
        yield _inspect(path, wanted, difference)
    finally:
        lock.release()


def _inspect(path: Path, wanted: Manifest, difference: Difference) -> Manifest | None:
    if not path.exists():
        return None
    names = sorted(each.name for each in path.iterdir() if not any(map(each.match, _LITTER)))
    if not names:
        return None
    if NAME not in names:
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
    if words := difference(found):
        raise InputError(f"{path} holds a different experiment: {words}. {_ELSEWHERE}")
    for part in ("numbers", "metrics"):
        if getattr(found, part) != getattr(wanted, part):
            raise InputError(
                f"{path} was computed by evocore {found.versions.get('evocore')}, whose {part} "
                f"differ from this engine's, so the two cannot be mixed. {_ELSEWHERE}"
            )
    return found


def first_difference(stored: dict[str, object], wanted: dict[str, object]) -> str | None:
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


def smaller(path: Path, runs: int) -> Path:
    """Where a result goes that has fewer runs than its folder."""
    return path / f"first-{runs}-runs"


def set_aside(path: Path, patterns: Iterable[str], name: str) -> Path | None:
    """Move files that no longer describe the folder's rows. Users may have edited them."""
    stale = [each for each in path.iterdir() if each.is_file() and any(map(each.match, patterns))]
    if not stale:
        return None
    names = (name if number == 1 else f"{name}-{number}" for number in count(1))
    target = next(place for each in names if not (place := path / "outdated" / each).exists())
    with writing(target):
        target.mkdir(parents=True)
        for each in stale:
            with suppress(FileNotFoundError):
                each.replace(target / each.name)
    return target
