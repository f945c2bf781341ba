"""A folder for an experiment's runs, from empty through incomplete to complete.

The manifest is written first, and again last. Rows are never removed before another file holds
them, so the process can die between any two steps.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from evocore.errors import InputError
from evocore.experiment.experiment import Batch, Experiment
from evocore.experiment.tables import REGULAR, Tables, labelled, take
from evocore.files import clear_partial
from evocore.store.folder import Folder, open_folder
from evocore.store.manifest import MANIFEST, Manifest, describe, read_manifest, recorded
from evocore.store.shards import Reuse, Say, Shards
from evocore.store.tables import Damaged, read_tables, write_tables


@dataclass
class Store:
    """A locked folder that is to hold an experiment's rows. `open_store` gives one."""

    folder: Folder
    experiment: Experiment
    """With the metrics that the folder was begun with."""
    shards: Shards
    """Where a job finds and keeps its unfinished work."""
    tables: Tables
    """All the wanted rows if the folder has them, and otherwise empty."""

    @property
    def holds_more(self) -> bool:
        """Whether the folder has more runs than are wanted. Nothing may then be written to it."""
        return self.folder.manifest.runs > self.experiment.sampling.runs

    def finish(self, tables: Tables, files: Mapping[str, Iterable[bytes]]) -> None:
        """Store the tables and some files made from them, unless they are there already."""
        folder = self.folder
        for name in (tables.keys() & self.tables.keys()) - set(REGULAR):
            ours, theirs = tables[name], self.tables[name]
            if not labelled(self.experiment, ours).equals(labelled(self.experiment, theirs)):
                raise InputError(
                    f"{folder.path} holds a different table {name!r}. Give yours another name, "
                    "or choose another folder."
                )
        for name, chunks in files.items():
            if not (folder.manifest.complete and (folder.path / name).exists()):
                with folder.create(name) as file:
                    file.writelines(chunks)
        new = {name: columns for name, columns in tables.items() if name not in self.tables}
        checksums = write_tables(folder, self.experiment, new)
        folder.commit(complete=True, sha256=folder.manifest.sha256 | checksums)
        self.shards.clear()


@contextmanager
def open_store(
    path: Path, experiment: Experiment, say: Say, origin: Manifest | None = None
) -> Iterator[Store]:
    """Lock a folder for an experiment, and find the runs that it already holds.

    `say` receives messages for the user. For rows from another folder, `origin` is its manifest.
    """
    wanted = describe(experiment, origin)
    with open_folder(path, wanted) as folder:
        found = folder.manifest
        experiment = replace(experiment, metrics=tuple(found.metrics))
        store = Store(folder, experiment, Shards(path / "shards", experiment, say), {})
        tables = _sound_tables(folder, experiment, say) if found.complete else {}
        if tables and wanted.runs < found.runs:
            say(Reuse(f"Took the first {wanted.runs:,} of the {found.runs:,} runs in {path}."))
            store.tables = _first_runs(tables, wanted.runs)
        elif tables and wanted.runs == found.runs:
            count = experiment.run_count
            say(Reuse(f"{path} already holds {f'all {count:,} runs' if count > 1 else 'the run'}."))
            store.tables = tables
        else:
            clear_partial(store.shards.path)
            if tables:
                store.shards.put_rows(
                    Batch(range(experiment.cell_count), range(found.runs)), tables
                )
            folder.begin(replace(wanted, metrics=found.metrics))
        del tables  # A job may need their memory.
        if not store.holds_more:
            folder.write_inputs(experiment)
        yield store


def _sound_tables(folder: Folder, experiment: Experiment, say: Say) -> Tables:
    """A complete folder's tables. If any is damaged, all are moved aside and none is returned."""
    manifest = folder.manifest
    try:
        return read_tables(folder.path, experiment.with_sampling(runs=manifest.runs), manifest)
    except Damaged as error:
        say(f"{error} Computing it again.")
        for name in manifest.sha256:
            folder.move_aside(name)
        return {}


def _first_runs(tables: Tables, runs: int) -> Tables:
    return {
        name: take(columns, columns["replicate"] < runs) if "replicate" in columns else columns
        for name, columns in tables.items()
    }


def read_store(path: Path) -> tuple[Experiment, Tables, Manifest]:
    """Read the complete result in a folder."""
    manifest = read_manifest(path)
    if not manifest.complete:
        raise InputError(
            f"The result in {path} is incomplete: its job was interrupted or is still running. "
            f"Run the same {manifest.command} command to finish its {manifest.runs:,} runs."
        )
    if not manifest.sha256:
        inner = ", ".join(sorted(str(file.parent) for file in path.glob(f"*/*/{MANIFEST}")))
        advice = f" It holds several results. Open one of them: {inner}." if inner else ""
        raise InputError(f"{path} was made by {manifest.command}, and has no runs to load.{advice}")
    experiment = recorded(manifest, path)
    try:
        return experiment, read_tables(path, experiment, manifest), manifest
    except Damaged as error:
        raise InputError(f"{error} The command that made it will compute it again.") from None
