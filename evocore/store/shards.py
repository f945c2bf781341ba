"""An unfinished job on disk: the rows of its finished batches, and checkpoints of the others."""

import json
import re
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.lib.npyio import NpzFile

from evocore.engine import ENGINE_VERSION
from evocore.experiment.experiment import Batch, Experiment
from evocore.experiment.tables import State, Tables
from evocore.files import atomic, writing
from evocore.kernels.cache import fingerprint
from evocore.version import __version__

MAPPED_BYTES = 2**26
"""From this size an array is unpacked and mapped, so that resuming needs no memory for a copy."""

_NAME = re.compile(r"cells-(\d+)-(\d+)\.replicates-(\d+)-(\d+)\.(rows|checkpoint)")
# What zipfile raises depends on which bytes of an archive were hit.
_DAMAGE = (BadZipFile, EOFError, LookupError, OSError, RuntimeError, ValueError, zlib.error)
Say = Callable[[str], None]


class Reuse(str):
    """A message that only says which runs were found stored, so a caller may leave it out."""


class Shards:
    """A folder of .npz archives, one for each batch. Their CRCs reveal damage."""

    def __init__(self, path: Path, experiment: Experiment, say: Say) -> None:
        self.path, self.experiment, self._say = path, experiment, say

    def put_rows(self, batch: Batch, tables: Tables) -> None:
        self._write(batch, "rows", tables)
        with suppress(OSError):
            self.file(batch, "checkpoint").unlink()

    def put_checkpoint(self, batch: Batch, state: State) -> None:
        self._write(batch, "checkpoint", {"state": dict(state)})

    def rows(self) -> Iterator[tuple[Batch, Tables]]:
        """Each sound shard that has wanted runs."""
        for batch in self._batches("rows"):
            wanted = batch.replicates.start < self.experiment.sampling.runs
            if wanted and (tables := self._read(batch, "rows")):
                yield batch, tables

    def checkpointed(self) -> list[Batch]:
        return self._batches("checkpoint")

    def checkpoint(self, batch: Batch) -> State | None:
        return self._read(batch, "checkpoint").get("state")

    def clear(self) -> None:
        """Remove what the finished tables hold. Replicates beyond them are kept."""
        shutil.rmtree(self.path / "unpacked", ignore_errors=True)
        with suppress(OSError):
            for kind in ("rows", "checkpoint"):
                for batch in self._batches(kind):
                    if batch.replicates.stop <= self.experiment.sampling.runs:
                        self.file(batch, kind).unlink()
            self.path.rmdir()

    def _batches(self, kind: str) -> list[Batch]:
        names = filter(None, (_NAME.fullmatch(path.name) for path in self.path.glob(f"*.{kind}")))
        bounds = sorted([int(name[group]) for group in (3, 4, 1, 2)] for name in names)
        return [Batch(range(*ends[2:]), range(*ends[:2])) for ends in bounds]

    def file(self, batch: Batch, kind: str) -> Path:
        cells, replicates = (f"{side.start}-{side.stop}" for side in batch)
        return self.path / f"cells-{cells}.replicates-{replicates}.{kind}"

    def _label(self, batch: Batch, kind: str) -> str:
        """Tie a shard to its name and experiment, and a checkpoint to the engine's layout too."""
        layout = f"{__version__} {fingerprint()}" if kind == "checkpoint" else ""
        return f"{self.file(batch, kind).name} {self.experiment.digest} {ENGINE_VERSION} {layout}"

    def _write(self, batch: Batch, kind: str, tables: Tables) -> None:
        with writing(self.path):
            self.path.mkdir(exist_ok=True)
        # Members are numbered, as users' names may hold what no file name can.
        names = [(table, name) for table, columns in tables.items() for name in columns]
        with atomic(self.file(batch, kind)) as file:
            contents = json.dumps([self._label(batch, kind), names]).encode()
            np.savez(file, *(tables[table][name] for table, name in names), contents=contents)

    def _read(self, batch: Batch, kind: str) -> Tables:
        path, tables = self.file(batch, kind), Tables()
        if names := self._contents(batch, kind):
            with np.load(path) as archive:
                for number, (table, name) in enumerate(names):
                    tables.setdefault(table, {})[name] = self._array(archive, f"arr_{number}.npy")
        else:
            self._say(f"{path} is damaged or out of date, so its runs will be computed again.")
            with suppress(OSError):
                path.unlink()
        return tables

    def _contents(self, batch: Batch, kind: str) -> Any:
        """The table and the name of each array, if the shard is sound."""
        with (
            suppress(*_DAMAGE),
            self.file(batch, kind).open("rb") as file,
            NpzFile(file) as archive,
        ):
            if archive.zip and archive.zip.testzip() is None:
                label, names = json.loads(archive["contents"].item())
                if label == self._label(batch, kind) and len(archive) == len(names) + 1:
                    return names
        return None

    def _array(self, archive: Any, member: str) -> Any:
        if archive.zip.getinfo(member).file_size < MAPPED_BYTES:
            return archive[member]
        with writing(unpacked := self.path / "unpacked"):
            unpacked.mkdir(exist_ok=True)
            with TemporaryDirectory(dir=unpacked, ignore_cleanup_errors=True) as place:
                return np.asarray(np.load(archive.zip.extract(member, place), mmap_mode="r"))
