"""A result folder, from empty through incomplete to complete.

The manifest is written first, and again last. Rows are never removed before another file holds
them, so the process can die between any two steps.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from evocore.errors import InputError
from evocore.experiment.design import Batch, Experiment
from evocore.experiment.frames import labelled
from evocore.experiment.tables import REGULAR, Tables, take
from evocore.files import clear_partial
from evocore.store import parquet
from evocore.store.ledger import Ledger
from evocore.store.lock import Mismatch, look, reserve
from evocore.store.manifest import Manifest, read_manifest
from evocore.store.names import DATA, SUMMARY, smaller
from evocore.store.pieces import Pieces, Reuse, Say
from evocore.store.record import describe, mismatch, recorded
from evocore.store.replay import copy_data, write_config


def read_folder(path: Path) -> tuple[Experiment, Tables, Manifest]:
    """The complete result in a folder."""
    manifest = read_manifest(path)
    if manifest.command == "trace":
        raise InputError(
            f"{path} holds a trace, whose tables are plain files. It has no runs to load."
        )
    if not manifest.complete:
        raise InputError(
            f"The result in {path} is incomplete: its job was interrupted or is still running. "
            f"Run the same {manifest.command} command to finish its {manifest.runs:,} runs."
        )
    if "scenarios" not in manifest.experiment:
        parts = ", ".join(sorted(str(each) for each in path.glob(f"{DATA}/*")))
        raise InputError(f"{path} holds several results. Open one of them: {parts}.")
    experiment = recorded(manifest, path)
    try:
        return experiment, parquet.read_tables(path, experiment, manifest), manifest
    except parquet.Damaged as error:
        raise InputError(f"{error} The command that made it will compute it again.") from None


def inspect_folder(path: Path, experiment: Experiment) -> Manifest | None:
    """A folder's manifest, if it has one. One that could not take this experiment is refused."""
    return look(path, describe(experiment, None), _against(experiment))


def _against(experiment: Experiment) -> Mismatch:
    return lambda found: mismatch(recorded(found, None), experiment)


class HeldFolder:
    """A locked folder, on its way to holding one experiment."""

    def __init__(self, ledger: Ledger, experiment: Experiment, say: Say) -> None:
        self.ledger, self.experiment, self._say = ledger, experiment, say
        self.pieces = Pieces(ledger.folder / "pieces", experiment, say)
        self.tables: Tables = {}
        """All the rows, if none has to be computed."""

    def finish(self, tables: Tables, summary: Iterable[str]) -> None:
        """Store the rows and the text of their summary, unless they are there."""
        ledger = self.ledger
        stored = ledger.manifest.sha256 if ledger.manifest.complete else {}
        new = {name: it for name, it in tables.items() if name + parquet.SUFFIX not in stored}
        for name in tables.keys() - {*new, *REGULAR}:
            ours, theirs = (labelled(self.experiment, it[name]) for it in (tables, self.tables))
            if not ours.equals(theirs):
                raise InputError(
                    f"{ledger.folder} holds a different table {name!r}. Give yours another name, "
                    "or choose another folder."
                )
        if not (ledger.manifest.complete and (ledger.folder / SUMMARY).exists()):
            with ledger.file(SUMMARY) as file:
                file.writelines(text.encode() for text in summary)
        checksums = parquet.write_tables(ledger, self.experiment, new)
        ledger.commit(complete=True, sha256=stored | checksums)
        self.pieces.clear()

    def _reuse(self, found: Manifest) -> Tables:
        """A complete folder's rows, if they are enough. Fewer become a piece."""
        ledger, derived = self.ledger, found.files.keys() - found.sha256.keys()
        stored = self.experiment.with_sampling(runs=found.runs)
        try:
            tables = parquet.read_tables(ledger.folder, stored, found)
        except parquet.Damaged as error:
            aside = ledger.retire(derived, "damaged", also=found.sha256)
            moved = f" The old files are in {aside}." if aside else ""
            self._say(f"{error} Computing it again.{moved}")
            return {}
        if self.experiment.sampling.runs <= found.runs:
            return tables
        self.pieces.put_rows(Batch(range(stored.cell_count), range(found.runs)), tables)
        if aside := ledger.retire(derived, f"{found.runs}-runs"):
            self._say(Reuse(f"Moved the summary and figures of {found.runs:,} runs to {aside}."))
        return {}

    def _begin(self, wanted: Manifest) -> None:
        ledger, found = self.ledger, self.ledger.manifest
        earlier = [*found.earlier_versions, found.versions]
        for path in (ledger.folder, self.pieces.path):
            clear_partial(path)
        ledger.start(
            replace(wanted, earlier_versions=[each for each in earlier if each != wanted.versions])
        )
        ledger.discard(old := [name for name in ledger.files if name.endswith(parquet.SUFFIX)])
        ledger.files = {name: each for name, each in ledger.files.items() if name not in old}
        ledger.commit()


@contextmanager
def holding(
    path: Path, experiment: Experiment, say: Say = lambda _: None, origin: Manifest | None = None
) -> Iterator[HeldFolder]:
    """The folder for an experiment's rows, to `finish`. `origin` made rows that are not new."""
    wanted, runs = describe(experiment, origin), experiment.sampling.runs
    with reserve(path, wanted, _against(experiment)) as found:
        if found:
            # A folder goes on with the metrics that it was begun with.
            experiment = replace(experiment, metrics=tuple(found.metrics))
            wanted = replace(wanted, metrics=found.metrics)
        folder = HeldFolder(Ledger(path, found or wanted), experiment, say)
        if not (found and found.complete and (tables := folder._reuse(found))):
            folder._begin(wanted)
        elif runs == found.runs:
            count = experiment.run_count
            say(Reuse(f"{path} already holds {f'all {count:,} runs' if count > 1 else 'the run'}."))
            folder.tables = tables
        else:
            left = f"{path} holds {found.runs:,} runs and is left as it is."
            say(Reuse(f"{left} The first {runs:,} go to {smaller(path, runs)}."))
            with holding(smaller(path, runs), experiment, origin=found) as inner:
                firsts = {
                    name: take(each, each["replicate"] < runs) if "replicate" in each else each
                    for name, each in tables.items()
                }
                inner.tables = firsts | inner.tables
                yield inner
            return
        copy_data(experiment, folder.ledger)
        write_config(experiment, path)
        yield folder
