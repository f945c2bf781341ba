"""Taking a folder for one job, without disturbing anything else that it holds."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path

from evocore.errors import InputError
from evocore.inputs.reading import user_path
from evocore.store.files import PARTIAL
from evocore.store.lock import LOCK, MARKER, locked
from evocore.store.manifest import NAME, Manifest, read_manifest

_IGNORED = (LOCK, f"{MARKER}*", PARTIAL, ".DS_Store", "Thumbs.db", "desktop.ini")
_ELSEWHERE = "Choose another folder with --out."

Difference = Callable[[Manifest], str | None]
"""How a stored job's settings differ from the wanted ones, in words."""


def folder_path(given: str | os.PathLike[str]) -> Path:
    if not isinstance(given, str | os.PathLike) or not os.fspath(given):
        raise InputError(f"{given!r} is not allowed as a folder: it must be a path.")
    return user_path(given)


@contextmanager
def reserve(path: Path, wanted: Manifest, difference: Difference) -> Iterator[Manifest | None]:
    """Lock a folder that is new or holds the same job, and give its manifest if it has one."""
    try:
        # Looking first keeps even the lock file out of a folder that is not ours.
        _inspect(path, wanted, difference)
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot use {path} for results: {error.strerror}.") from None
    with locked(path):
        yield _inspect(path, wanted, difference)


def _inspect(path: Path, wanted: Manifest, difference: Difference) -> Manifest | None:
    if not path.exists():
        return None
    names = sorted(each.name for each in path.iterdir() if not any(map(each.match, _IGNORED)))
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
    maker = f"evocore {found.versions.get('evocore')}"
    if found.numbers != wanted.numbers:
        raise InputError(
            f"{path} was computed by {maker}, whose numbers differ from this engine's, so their "
            "rows cannot be mixed. Choose another folder with --out to compute them all anew, or "
            f"add runs with {maker}. Once complete, the folder opens as it is, with load, report, "
            "effects and threshold."
        )
    if words := difference(found):
        raise InputError(f"{path} holds a different experiment: {words}. {_ELSEWHERE}")
    if unknown := [name for name in found.metrics if name not in wanted.metrics]:
        raise InputError(
            f"{path} was computed by {maker} with the metric {unknown[0]}, which these runs "
            f"lack. {_ELSEWHERE}"
        )
    if added := [name for name in wanted.definitions if name not in found.metrics]:
        raise InputError(f"{path} holds these runs without the metric {added[0]}. {_ELSEWHERE}")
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
