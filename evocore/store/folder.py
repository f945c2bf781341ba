"""Locks a folder for one job, and writes files into it.

One rule protects the user: a file that is not evocore's own and unchanged is moved aside, never
replaced or removed. The manifest has the checksum of each file as evocore wrote it.
"""

import errno
import hashlib
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock, SoftFileLock, Timeout

from evocore.errors import InputError
from evocore.experiment.experiment import Experiment
from evocore.experiment.to_toml import experiment_toml
from evocore.files import PARTIAL, announce, atomic, checksum, clear_partial, writing
from evocore.inputs import read_data, write_data
from evocore.store.manifest import (
    CONFIG,
    MANIFEST,
    NO_CHECKSUM,
    Manifest,
    difference,
    read_manifest,
)

ASIDE, SCRATCH, LOCK, MARKER = "outdated", ".pilot", ".lock", ".in-use"
# 524 is Linux's ENOTSUPP, which has no name outside the kernel.
_NO_LOCKS = (errno.ENOLCK, errno.ENOTSUP, 524)
_IGNORED = (LOCK, f"{MARKER}*", PARTIAL, SCRATCH, ".DS_Store", "Thumbs.db", "desktop.ini")
_ELSEWHERE = "Choose another folder with --out."


class Folder:
    """A locked folder. `open_folder` and `reopen_folder` give one."""

    def __init__(self, path: Path, manifest: Manifest) -> None:
        self.path, self.manifest = path, manifest
        self.checksums = dict(manifest.files)
        """Of the files as they were written. `commit` puts them into the manifest."""

    def begin(self, wanted: Manifest) -> None:
        """Mark the folder incomplete, and remove the files that its new runs will outdate.

        Its questions stay, so that they can be answered again.
        """
        old = self.manifest
        clear_partial(self.path)
        if old.runs != wanted.runs:
            written = {name for name, digest in old.files.items() if digest != NO_CHECKSUM}
            self.remove(written - old.inputs - old.sha256.keys())
        earlier = [*old.earlier_versions, old.versions]
        self.manifest = replace(
            wanted,
            files=dict(self.checksums),
            questions=old.questions,
            earlier_versions=[versions for versions in earlier if versions != wanted.versions],
        )
        self.manifest.write(self.path)
        # Only now, so that a manifest that says "complete" never lacks its tables.
        self.remove(old.sha256)

    def commit(self, **changes: Any) -> None:
        """Write the manifest, if these fields or any checksums have changed."""
        manifest = replace(self.manifest, files=dict(self.checksums), **changes)
        if manifest != self.manifest:
            manifest.write(self.path)
            self.manifest = manifest

    def close(self) -> None:
        """Record the files that were written, even if the job has failed."""
        self.commit()

    def publish(
        self,
        files: Mapping[str, bytes],
        questions: Mapping[str, dict[str, Any]] | None = None,
        shown_in: Iterable[str] = (),
    ) -> None:
        """Write files that were made from the tables, and record the questions that they answer.

        `shown_in` names other files that show their contents, such as a figure or a report. Those
        are removed if the contents change.
        """
        if any(self._changes(name, data) for name, data in files.items()):
            self.remove(set(shown_in) - files.keys())
        for name, data in files.items():
            with self.create(name) as file:
                file.write(data)
        self.commit(questions={**self.manifest.questions, **(questions or {})})

    def write_inputs(self, experiment: Experiment) -> None:
        """Write what replays the experiment: copies of the user's data, and experiment.toml."""
        for key, data in experiment.data:
            with suppress(InputError):
                if read_data(key, self.path / data.copy_name, **data.options) == data:
                    continue
            with self.create(data.copy_name) as file:
                write_data(data, file)
        if not (self.manifest.complete and (self.path / CONFIG).exists()):
            with self.create(CONFIG) as file:
                file.write(experiment_toml(experiment, self.manifest.numbers).encode())
        self.commit()

    def create(self, name: str) -> AbstractContextManager[BinaryIO]:
        """Open a new file, which takes this name once all of it is written."""
        path = self.path / name

        def make_way(new: Path) -> bool:
            digest = checksum(new)
            is_new = not (path.is_file() and checksum(path) == digest)
            if is_new and not self._is_own(name):
                self.move_aside(name)
            self.checksums[name] = digest
            return is_new

        return atomic(path, make_way)

    def remove(self, names: Iterable[str]) -> None:
        """Delete those of these files that are evocore's own and unchanged. Move others aside."""
        for name in sorted(names):
            if self._is_own(name):
                with writing(self.path / name):
                    (self.path / name).unlink()
            else:
                self.move_aside(name)

    def move_aside(self, name: str) -> None:
        """Move a file, if there is one, to the first numbered folder in outdated/ that lacks it."""
        path = self.path / name
        if not path.exists(follow_symlinks=False):
            return
        places = (self.path / ASIDE / str(number) / name for number in count(1))
        place = next(place for place in places if not place.exists(follow_symlinks=False))
        with writing(place):
            place.parent.mkdir(parents=True, exist_ok=True)
            path.rename(place)
        announce(f"{path} is out of date and may hold your work, so it is now {place}.")

    def _is_own(self, name: str) -> bool:
        path = self.path / name
        return path.is_file() and checksum(path) == self.checksums.get(name)

    def _changes(self, name: str, data: bytes) -> bool:
        """Whether evocore wrote something else under this name before."""
        path, before = self.path / name, self.checksums.get(name)
        if before == NO_CHECKSUM and path.is_file():
            before = checksum(path)
        return before not in (None, hashlib.sha256(data).hexdigest())


@contextmanager
def open_folder(path: Path, wanted: Manifest) -> Iterator[Folder]:
    """Lock a folder that is new, or that holds the wanted job with any number of runs.

    A new folder's `manifest` is the wanted one, which is not on the disk until `begin`.
    """
    # Checking first keeps even the lock file out of a folder that is not evocore's.
    check_folder(path, wanted)
    with _using(path):
        path.mkdir(parents=True, exist_ok=True)
    with _locked(path), closing(Folder(path, check_folder(path, wanted) or wanted)) as folder:
        yield folder


@contextmanager
def reopen_folder(path: Path, runs: int) -> Iterator[Folder]:
    """Lock a complete folder, to publish what was made from its `runs` runs."""
    with _locked(path), closing(Folder(path, read_manifest(path))) as folder:
        if not folder.manifest.complete or folder.manifest.runs != runs:
            raise InputError(f"Another job has changed the runs in {path}. Try again.")
        yield folder


@contextmanager
def scratch_folder(path: Path, wanted: Manifest) -> Iterator[Path]:
    """Lock a job's folder, and give a folder inside it for a pilot's runs.

    They are kept only if the pilot is interrupted. A job that is refused leaves no new folder.
    """
    new = [folder for folder in (path, *path.parents) if not folder.exists()]
    with open_folder(path, wanted):
        try:
            yield path / SCRATCH / wanted.digest[:12]
        except InputError:
            shutil.rmtree(path / SCRATCH, ignore_errors=True)
            with suppress(OSError):
                for folder in new:
                    (folder / LOCK).unlink(missing_ok=True)
                    folder.rmdir()
            raise
        shutil.rmtree(path / SCRATCH, ignore_errors=True)


def check_folder(path: Path, wanted: Manifest) -> Manifest | None:
    """Refuse a folder that holds anything but the wanted job. Return its manifest, if any."""
    with _using(path):
        entries = list(path.iterdir()) if path.exists() else []
    names = sorted(entry.name for entry in entries if not any(map(entry.match, _IGNORED)))
    if not names:
        return None
    if MANIFEST not in names:
        raise InputError(f"{path} holds other files, such as {names[0]}. {_ELSEWHERE}")
    try:
        found = read_manifest(path)
    except InputError as error:
        raise InputError(f"{error} {_ELSEWHERE}") from None
    maker = f"evocore {found.versions.get('evocore')}"
    if found.command == wanted.command and found.numbers != wanted.numbers:
        raise InputError(
            f"{path} was computed by {maker}, whose numbers differ from this engine's, so their "
            "rows cannot be mixed. Choose another folder with --out to compute them all anew, or "
            f"add runs with {maker}. Once complete, the folder can still be opened and analysed."
        )
    if words := difference(found, wanted):
        raise InputError(f"{path} holds a different experiment: {words}. {_ELSEWHERE}")
    if unknown := [name for name in found.metrics if name not in wanted.metrics]:
        raise InputError(
            f"{path} was computed by {maker} with the metric {unknown[0]}, which these runs "
            f"lack. {_ELSEWHERE}"
        )
    if added := [name for name in wanted.definitions if name not in found.metrics]:
        raise InputError(f"{path} holds these runs without the metric {added[0]}. {_ELSEWHERE}")
    return found


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Keep other jobs out, with a marker file where the file system has no locks."""
    with ExitStack() as stack:
        advice = ""
        with _using(path):
            try:
                try:
                    stack.enter_context(FileLock(path / LOCK, timeout=1))
                except OSError as error:
                    if error.errno not in _NO_LOCKS:
                        raise
                    advice = f" If that job was killed, delete {path / MARKER}."
                    stack.enter_context(SoftFileLock(path / MARKER, timeout=1))
            except Timeout:
                raise InputError(
                    f"{path} is in use by another evocore job. Wait for it to end, or choose "
                    f"another folder with --out.{advice}"
                ) from None
        yield


@contextmanager
def _using(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot use {path} for results: {error.strerror}.") from None
