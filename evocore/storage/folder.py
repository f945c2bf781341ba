"""A result folder, from empty through incomplete to complete.

The manifest is written first, and again last. Rows are never removed before another file holds
them, so the process can die between any two steps.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

from evocore.engine.output import Columns, Output
from evocore.errors import InputError
from evocore.experiment.design import Batch, Experiment
from evocore.storage import tables
from evocore.storage.claim import claim, smaller
from evocore.storage.files import PARTIAL, writing
from evocore.storage.ledger import Ledger
from evocore.storage.manifest import Manifest, read_manifest
from evocore.storage.pieces import Pieces
from evocore.storage.record import copy_data, describe, difference, recorded, with_metrics
from evocore.storage.replay import CONFIG, write_config

SUMMARY = "summary.csv"


class Stored(NamedTuple):
    folder: Path
    manifest: Manifest
    experiment: Experiment
    output: Output


def read_folder(path: Path) -> Stored:
    """The complete result in a folder."""
    manifest = read_manifest(path)
    if not manifest.complete:
        raise InputError(
            f"The result in {path} is incomplete: its job was interrupted or is still running. "
            f"Run the same {manifest.command} command to finish its {manifest.runs:,} runs."
        )
    if "scenarios" not in manifest.experiment:
        parts = ", ".join(sorted(str(each) for each in path.glob("data/*")))
        raise InputError(f"{path} holds several results. Open one of them: {parts}.")
    experiment = recorded(manifest, path)
    try:
        output = tables.read_tables(path, experiment, manifest)
    except tables.Damaged as error:
        raise InputError(f"{error} The command that made it will compute it again.") from None
    return Stored(path, manifest, experiment, output)


class Keeper(NamedTuple):
    """Brings folders to hold one experiment."""

    experiment: Experiment
    summarise: Callable[[Experiment, Output, BinaryIO], None]
    say: Callable[[str], None]

    def keep(
        self, path: Path, compute: Callable[[Pieces], Output], origin: Manifest | None = None
    ) -> Stored:
        """Complete the folder, computing only if it must. `origin` made rows that are not new."""
        wanted = describe(self.experiment)
        if origin:
            wanted = replace(
                wanted,
                numbers=origin.numbers,
                versions=origin.versions,
                earlier_versions=origin.earlier_versions,
            )
        with claim(path, wanted, self._difference) as found:
            keeper = self
            if found and found.metrics != wanted.metrics:
                keeper = self._replace(experiment=with_metrics(self.experiment, found.metrics))
                wanted = replace(wanted, metrics=found.metrics)
            ledger, pieces = (
                Ledger(path, found),
                Pieces(path / "pieces", keeper.experiment, self.say),
            )
            if found and found.complete and (stored := keeper._reuse(ledger, found, pieces)):
                return stored
            manifest = _with_history(wanted, found)
            keeper._begin(ledger, manifest, pieces)
            added = set(self.experiment.metrics) - set(manifest.metrics)
            return keeper._finish(ledger, manifest, _without(added, compute(pieces)), pieces)

    def _difference(self, found: Manifest) -> str | None:
        return difference(recorded(found, None), self.experiment)

    def _reuse(self, ledger: Ledger, found: Manifest, pieces: Pieces) -> Stored | None:
        """The result, if a complete folder has enough runs. Otherwise its rows become a piece."""
        path, runs = ledger.folder, self.experiment.sampling.runs
        derived = ledger.files.keys() - set(tables.NAMES)
        sampling = self.experiment.sampling.model_copy(update={"runs": found.runs})
        try:
            output = tables.read_tables(path, replace(self.experiment, sampling=sampling), found)
        except tables.Damaged as error:
            stored = (name for name in tables.NAMES if name in found.sha256)
            aside = ledger.retire(derived, "damaged", also=stored)
            moved = f" The old files are in {aside}." if aside else ""
            self.say(f"{error} Computing it again.{moved}")
            return None
        if runs > found.runs:
            pieces.put_rows(Batch(range(self.experiment.cell_count), range(found.runs)), output)
            if aside := ledger.retire(derived, f"{found.runs}-runs"):
                self.say(f"Moved the summary and figures of {found.runs:,} runs to {aside}.")
            return None
        if runs < found.runs:
            self.say(
                f"{path} holds {found.runs:,} runs and is left as it is. "
                f"The first {runs:,} go to {smaller(path, runs)}."
            )
            first = Output(
                _first(output.runs, runs), _first(output.trajectories, runs), output.pool
            )
            return self._replace(say=lambda _: None).keep(
                smaller(path, runs), lambda _: first, found
            )
        count = self.experiment.run_count
        self.say(f"{path} already holds {f'all {count:,} runs' if count > 1 else 'the run'}.")
        copy_data(self.experiment, ledger)
        if not (path / CONFIG).exists():
            write_config(self.experiment, path)
        if not (path / SUMMARY).exists():
            self._summarise(ledger, output)
            found = replace(found, files=ledger.files)
            found.write(path)
        pieces.clear()
        return Stored(path, found, self.experiment, output)

    def _begin(self, ledger: Ledger, manifest: Manifest, pieces: Pieces) -> None:
        path = ledger.folder
        with writing(path):
            for partial in path.glob(PARTIAL):
                partial.unlink()
            pieces.clear_partial()
        replace(manifest, files=ledger.files).write(path)
        if old := ledger.files.keys() & tables.NAMES:
            ledger.discard(old)
            ledger.files = {name: each for name, each in ledger.files.items() if name not in old}
            replace(manifest, files=ledger.files).write(path)
        copy_data(self.experiment, ledger)
        write_config(self.experiment, path)

    def _finish(self, ledger: Ledger, manifest: Manifest, output: Output, pieces: Pieces) -> Stored:
        self._summarise(ledger, output)
        checksums = tables.write_tables(ledger, self.experiment, output)
        manifest = replace(manifest, complete=True, sha256=checksums, files=ledger.files)
        manifest.write(ledger.folder)
        pieces.clear()
        return Stored(ledger.folder, manifest, self.experiment, output)

    def _summarise(self, ledger: Ledger, output: Output) -> None:
        with ledger.file(SUMMARY) as file:
            self.summarise(self.experiment, output, file)


def _with_history(wanted: Manifest, found: Manifest | None) -> Manifest:
    if found is None:
        return wanted
    earlier = [*found.earlier_versions, found.versions]
    return replace(wanted, earlier_versions=[each for each in earlier if each != wanted.versions])


def _first(columns: Columns, runs: int) -> Columns:
    kept = columns["replicate"] < runs if columns else None
    return {name: column[kept] for name, column in columns.items()}


def _without(metrics: set[str], output: Output) -> Output:
    return Output(*({key: it[key] for key in it if key not in metrics} for it in output))
