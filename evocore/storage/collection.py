"""A parent folder: several results, and files that are derived from them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from evocore.storage.claim import claim, first_difference, folder_path, smaller
from evocore.storage.ledger import Ledger
from evocore.storage.manifest import Manifest


class Collection(NamedTuple):
    ledger: Ledger
    """Of the folder where the derived files go."""
    data: Path

    def part(self, name: str) -> Path:
        """The folder for one of the results."""
        return self.data / name


@contextmanager
def collection(
    out: str | PathLike[str], command: str, settings: Mapping[str, int | float | str], runs: int
) -> Iterator[Collection]:
    """Hold a folder by the rules for one result. It is complete if the block ends normally."""
    path = folder_path(out)
    wanted = Manifest(command=command, runs=runs, experiment=dict(settings))
    with claim(
        path, wanted, lambda it: first_difference(it.experiment, wanted.experiment)
    ) as found:
        if found and found.complete and runs < found.runs:
            with collection(smaller(path, runs), command, settings, runs) as inner:
                yield Collection(inner.ledger, path / "data")
            return
        ledger = Ledger(path, found)
        if found and runs != found.runs:
            ledger.retire(ledger.files, f"{found.runs}-runs")
        replace(wanted, files=ledger.files).write(path)
        try:
            yield Collection(ledger, path / "data")
            wanted = replace(wanted, complete=True)
        finally:
            replace(wanted, files=ledger.files).write(path)
