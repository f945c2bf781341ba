"""The files that evocore wrote into a folder. Any other file, or an edited one, is the user's."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

from evocore.errors import InputError
from evocore.files import announce, atomic, checksum, writing
from evocore.store.first_release import UNKNOWN
from evocore.store.lock import locked
from evocore.store.manifest import Manifest, read_manifest


class Ledger:
    """Changes a folder whose lock is held. The manifest learns of it on `commit`."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder, self.manifest, self.files = folder, manifest, dict(manifest.files)

    def start(self, manifest: Manifest) -> None:
        """Put a new manifest in place."""
        self.manifest = replace(manifest, files=dict(self.files))
        self.manifest.write(self.folder)

    def commit(self, **changes: Any) -> None:
        """Bring the manifest up to date, if it is not."""
        if (manifest := replace(self.manifest, files=self.files, **changes)) != self.manifest:
            self.start(manifest)

    def file(self, name: str) -> AbstractContextManager[BinaryIO]:
        """A file to write. The user's edit of it stays, until there is something new to write."""
        return atomic(self.folder / name, partial(self._admit, name))

    def put(self, files: Mapping[str, bytes], showing: Iterable[str] = ()) -> None:
        """Write files. If that changes any, the files `showing` their old contents go first."""
        if any(self._changes(name, data) for name, data in files.items()):
            self.discard(name for name in showing if name not in files)
        for name, data in files.items():
            with self.file(name) as file:
                file.write(data)

    def discard(self, names: Iterable[str]) -> None:
        """Remove what is out of date."""
        for name in self._own(names):
            if self.files[name] == UNKNOWN:
                self.vacate(name)
            else:
                with writing(self.folder / name):
                    (self.folder / name).unlink()

    def retire(self, names: Iterable[str], label: str, also: Iterable[str] = ()) -> Path | None:
        """Move what is out of date, and `also` these files even if changed, to outdated/."""
        moving = [*self._own(names), *(name for name in also if (self.folder / name).is_file())]
        for name in moving:
            self.files.pop(name, None)
        return self._move(moving, label) if moving else None

    def vacate(self, name: str) -> None:
        """Free a name that evocore needs, and keep the file."""
        path, place = self.folder / name, self._move([name], "kept")
        announce(f"{path} is out of date and may hold your work, so it is now {place / name}.")

    def _admit(self, name: str, new: Path) -> bool:
        path, before = self.folder / name, self.files.get(name)
        self.files[name] = checksum(new)
        if path.is_file():
            present = checksum(path)
            if self.files[name] in (before, present):
                return False
            if present != before:
                self.vacate(name)
        return True

    def _changes(self, name: str, data: bytes) -> bool:
        path, before = self.folder / name, self.files.get(name)
        if before == UNKNOWN and path.is_file():
            before = checksum(path)
        return before not in (None, hashlib.sha256(data).hexdigest())

    def _own(self, names: Iterable[str]) -> list[str]:
        """Those of these outdated files that evocore may touch."""
        own = []
        for name in sorted(self.files.keys() & names):
            path = self.folder / name
            if path.is_file() and self.files[name] in (UNKNOWN, checksum(path)):
                own.append(name)
            elif path.exists():
                announce(f"{path} is out of date. It has your edits, so it is kept.")
        return own

    def _move(self, names: list[str], label: str) -> Path:
        labels = (label if number == 1 else f"{label}-{number}" for number in count(1))
        places = (self.folder / "outdated" / each for each in labels)
        place = next(it for it in places if not any((it / name).exists() for name in names))
        with writing(place):
            place.mkdir(parents=True, exist_ok=True)
            for name in names:
                (self.folder / name).replace(place / name)
        return place


@contextmanager
def amending(folder: Path, runs: int) -> Iterator[Ledger]:
    """Add what was made from a complete folder's runs."""
    with locked(folder):
        found = read_manifest(folder)
        if not found.complete or found.runs != runs:
            raise InputError(f"Another job has changed the runs in {folder}. Try again.")
        ledger = Ledger(folder, found)
        try:
            yield ledger
        finally:
            ledger.commit()
