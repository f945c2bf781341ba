"""A parent folder: several results, and files that are derived from them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from evocore.store.ledger import Ledger
from evocore.store.manifest import Manifest
from evocore.store.reserve import first_difference, folder_path, reserve, smaller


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
    with reserve(
        path, wanted, lambda it: first_difference(it.experiment, wanted.experiment)
    ) as found:
        if found and found.complete and runs < found.runs:
            with collection(smaller(path, runs), command, settings, runs) as inner:
                yield Collection(inner.ledger, path / "data")
            return
        ledger = Ledger(path, found or wanted)
        if found and runs != found.runs:
            ledger.retire(ledger.files, f"{found.runs}-runs")
        ledger.start(wanted)
        try:
            yield Collection(ledger, path / "data")
            ledger.commit(complete=True)
        finally:
            ledger.commit()
