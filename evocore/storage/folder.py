"""A result folder, from empty through incomplete to complete.

The manifest is written first, and again last. Rows are never removed before another file holds
them, so the process can die between any two steps.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from evocore.engine.output import Columns, Output
from evocore.errors import InputError
from evocore.experiment.design import Batch, Experiment
from evocore.experiment.toml import experiment_toml
from evocore.inputs.data import Data
from evocore.storage import tables
from evocore.storage.claim import DERIVED, claim, first_difference, set_aside, smaller
from evocore.storage.files import PARTIAL, write_text, writing
from evocore.storage.manifest import Manifest, read_manifest
from evocore.storage.pieces import Pieces
from evocore.storage.record import copy_data, describe, recorded

CONFIG = "experiment.toml"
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
        output = tables.read_tables(path, experiment, manifest.sha256)
    except tables.Damaged as error:
        raise InputError(f"{error} The command that made it will compute it again.") from None
    return Stored(path, manifest, experiment, output)


class Keeper(NamedTuple):
    """Brings folders to hold one experiment."""

    experiment: Experiment
    summarise: Callable[[Output, Path], None]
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
        pieces = Pieces(path / "pieces", self.experiment, self.say)
        with claim(path, wanted, self._difference) as found:
            if found and found.complete and (stored := self._reuse(path, found, pieces)):
                return stored
            manifest = _with_history(wanted, found)
            self._begin(path, manifest, pieces)
            output = compute(pieces)
            self.summarise(output, path / SUMMARY)
            checksums = tables.write_tables(path, self.experiment, output)
            manifest = replace(manifest, complete=True, sha256=checksums)
            manifest.write(path)
            pieces.clear()
            return Stored(path, manifest, self.experiment, output)

    def _difference(self, found: Manifest) -> str | None:
        stored = recorded(found, None)
        if stored.digest == self.experiment.digest:
            return None
        words = first_difference(_settings(stored), _settings(self.experiment))
        return words or "the order of its scenarios or clusters differs"

    def _reuse(self, path: Path, found: Manifest, pieces: Pieces) -> Stored | None:
        """The result, if a complete folder has enough runs. Otherwise its rows become a piece."""
        runs = self.experiment.sampling.runs
        sampling = self.experiment.sampling.model_copy(update={"runs": found.runs})
        try:
            output = tables.read_tables(
                path, replace(self.experiment, sampling=sampling), found.sha256
            )
        except tables.Damaged as error:
            aside = set_aside(path, (*DERIVED, *tables.NAMES), "damaged")
            moved = f" The old files are in {aside}." if aside else ""
            self.say(f"{error} Computing it again.{moved}")
            return None
        if runs > found.runs:
            pieces.put_rows(Batch(range(self.experiment.cell_count), range(found.runs)), output)
            if aside := set_aside(path, DERIVED, f"{found.runs}-runs"):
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
        copy_data(self.experiment, path)
        if not (path / CONFIG).exists():
            write_text(path / CONFIG, experiment_toml(self.experiment))
        if not (path / SUMMARY).exists():
            self.summarise(output, path / SUMMARY)
        pieces.clear()
        return Stored(path, found, self.experiment, output)

    def _begin(self, path: Path, manifest: Manifest, pieces: Pieces) -> None:
        with writing(path):
            for partial in path.glob(PARTIAL):
                partial.unlink()
            pieces.clear_partial()
            manifest.write(path)
            for name in (*tables.NAMES, SUMMARY):
                (path / name).unlink(missing_ok=True)
        copy_data(self.experiment, path)
        write_text(path / CONFIG, experiment_toml(self.experiment))


def _with_history(wanted: Manifest, found: Manifest | None) -> Manifest:
    if found is None:
        return wanted
    earlier = [*found.earlier_versions, found.versions]
    return replace(wanted, earlier_versions=[each for each in earlier if each != wanted.versions])


def _first(columns: Columns, runs: int) -> Columns:
    kept = columns["replicate"] < runs if columns else None
    return {name: column[kept] for name, column in columns.items()}


def _settings(experiment: Experiment) -> dict[str, object]:
    """What decides the rows, by the names that a user knows."""
    settings: dict[str, object] = {"scenarios": experiment.factors.get("scenario")}
    for scenario in experiment.scenarios:
        owner = f"{scenario.name}'s " if len(experiment.scenarios) > 1 else ""
        for key, value in {**scenario.values, **experiment.axes}.items():
            settings[owner + key] = value.digest if isinstance(value, Data) else value
    return settings | {key: value for key, value in experiment.sampling if key != "runs"}
