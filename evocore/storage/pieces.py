"""Work on its way to a result: the rows of finished batches, and checkpoints of others."""

import json
import os
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib.format import read_array, read_array_header_1_0, read_magic, write_array
from numpy.typing import NDArray

from evocore.engine import NUMBERS
from evocore.engine.output import Output
from evocore.experiment.design import Batch, Experiment
from evocore.kernels.cache import fingerprint
from evocore.storage import Arrays
from evocore.storage.files import PARTIAL, atomic, writing
from evocore.version import __version__

MAPPED_BYTES = 2**26
"""From this size, a checkpoint's array is copied into its run straight from the file."""
_NAME = re.compile(r"cells-(\d+)-(\d+)\.replicates-(\d+)-(\d+)\.(rows|checkpoint)")
# What zipfile raises depends on which bytes of an archive were hit.
_DAMAGE = (BadZipFile, EOFError, KeyError, NotImplementedError, OSError, RuntimeError, ValueError)


class Pieces:
    """A folder of zip archives, one for each batch. Their CRCs reveal damage."""

    def __init__(self, path: Path, experiment: Experiment, say: Callable[[str], None]) -> None:
        self.path, self.experiment, self._say = path, experiment, say

    def put_rows(self, batch: Batch, output: Output) -> None:
        self._write(batch, "rows", output)
        with suppress(OSError):
            self.file(batch, "checkpoint").unlink()

    def put_checkpoint(self, batch: Batch, state: Arrays) -> None:
        self._write(batch, "checkpoint", (state,))

    def rows(self) -> Iterator[tuple[Batch, list[Arrays]]]:
        """Each sound piece that has wanted runs, with its tables in the order of `Output`."""
        for batch in self._batches("rows"):
            wanted = batch.replicates.start < self.experiment.sampling.runs
            if wanted and (tables := self._read(batch, "rows")):
                yield batch, tables

    def checkpointed(self) -> list[Batch]:
        return self._batches("checkpoint")

    def checkpoint(self, batch: Batch) -> Arrays | None:
        tables = self._read(batch, "checkpoint")
        return tables[0] if tables else None

    def clear(self) -> None:
        """Remove what the finished tables hold. Replicates beyond them are kept."""
        with suppress(OSError):
            for kind in ("rows", "checkpoint"):
                for batch in self._batches(kind):
                    if batch.replicates.stop <= self.experiment.sampling.runs:
                        self.file(batch, kind).unlink()
            self.clear_partial()
            self.path.rmdir()

    def clear_partial(self) -> None:
        for path in self.path.glob(PARTIAL):
            path.unlink()

    def _batches(self, kind: str) -> list[Batch]:
        names = filter(None, (_NAME.fullmatch(path.name) for path in self.path.glob(f"*.{kind}")))
        bounds = sorted([int(name[group]) for group in (3, 4, 1, 2)] for name in names)
        return [Batch(range(*each[2:]), range(*each[:2])) for each in bounds]

    def file(self, batch: Batch, kind: str) -> Path:
        cells, replicates = (f"{side.start}-{side.stop}" for side in batch)
        return self.path / f"cells-{cells}.replicates-{replicates}.{kind}"

    def _label(self, batch: Batch, kind: str) -> str:
        """Ties a piece to its name and experiment, and a checkpoint to the engine's layout too."""
        layout = f"{__version__} {fingerprint()}" if kind == "checkpoint" else ""
        return f"{self.file(batch, kind).name} {self.experiment.digest} {NUMBERS} {layout}"

    def _write(self, batch: Batch, kind: str, tables: tuple[Arrays, ...]) -> None:
        with writing(self.path):
            self.path.mkdir(exist_ok=True)
        contents = {"label": self._label(batch, kind), "tables": [list(each) for each in tables]}
        with atomic(self.file(batch, kind)) as file, ZipFile(file, "w") as archive:
            archive.writestr("contents.json", json.dumps(contents))
            for table, arrays in enumerate(tables):
                for number, array in enumerate(arrays.values()):
                    with archive.open(_member(table, number), "w", force_zip64=True) as member:
                        write_array(member, array, allow_pickle=False)

    def _read(self, batch: Batch, kind: str) -> list[Arrays] | None:
        path = self.file(batch, kind)
        with suppress(*_DAMAGE), ZipFile(path) as archive:
            contents = json.loads(archive.read("contents.json"))
            members = [
                {name: _member(table, number) for number, name in enumerate(names)}
                for table, names in enumerate(contents["tables"])
            ]
            listed = {name for each in members for name in each.values()}
            whole = listed <= set(archive.namelist()) and archive.testzip() is None
            if whole and contents["label"] == self._label(batch, kind):
                return [_Archived(path, each) for each in members]
        self._say(f"{path} is damaged or out of date, so its runs will be computed again.")
        with suppress(OSError):
            path.unlink()
        return None


def _member(table: int, number: int) -> str:
    return f"{table}/{number}.npy"


def _mapped(path: Path, offset: int) -> NDArray[Any]:
    with path.open("rb") as file:
        # A member's header ends with the lengths of the two fields that precede its bytes.
        file.seek(offset + 26)
        file.seek(sum(struct.unpack("<HH", file.read(4))), os.SEEK_CUR)
        read_magic(file)
        shape, fortran, dtype = read_array_header_1_0(file)
        return np.memmap(path, dtype, "r", file.tell(), shape, "F" if fortran else "C")


class _Archived(Arrays):
    """Arrays that are read one at a time, so that resuming needs no room for a second copy."""

    def __init__(self, path: Path, members: dict[str, str]) -> None:
        self._path, self._members = path, members

    def __getitem__(self, name: str) -> NDArray[Any]:
        with ZipFile(self._path) as archive, archive.open(self._members[name]) as member:
            entry = archive.getinfo(self._members[name])
            if self._path.suffix == ".checkpoint" and entry.file_size >= MAPPED_BYTES:
                return _mapped(self._path, entry.header_offset)
            return read_array(member, allow_pickle=False)

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)
