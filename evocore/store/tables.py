"""The finished rows, as Parquet files that any tool can read."""

import json
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from evocore.errors import InputError
from evocore.experiment.experiment import Experiment
from evocore.experiment.tables import BELIEF_NAME, REGULAR, Columns, Tables, labelled, take
from evocore.files import checksum
from evocore.store.folder import Folder
from evocore.store.manifest import MANIFEST, Manifest

SUFFIX = ".parquet"
RUNS = f"runs{SUFFIX}"
ROWS_AT_ONCE = 2**17
_NAMES = pa.dictionary(pa.int32(), pa.string())
_METADATA = b"evocore"
"""The key of the JSON object that ties a table to its manifest."""


class Damaged(InputError):
    """Raised for a table that differs from the one that was stored."""


def write_tables(folder: Folder, experiment: Experiment, tables: Tables) -> dict[str, str]:
    """Write each table under its name, and return the files' checksums."""
    metadata = {_METADATA: json.dumps({"digest": folder.manifest.digest})}
    for name, columns in tables.items():
        numbered = "cell" in columns and name not in REGULAR
        with folder.create(name + SUFFIX) as file:
            _write(file, experiment, columns, numbered, metadata)
    return {name + SUFFIX: folder.checksums[name + SUFFIX] for name in tables}


def _write(
    file: BinaryIO,
    experiment: Experiment,
    columns: Columns,
    numbered: bool,
    metadata: dict[bytes, str],
) -> None:
    """Write one table. If it is `numbered`, `cell` is stored too, as positions do not give it."""

    def rows(start: int, stop: int) -> pa.Table:
        part = take(columns, slice(start, stop))
        arrays = {"cell": part["cell"]} if numbered else {}
        for name, column in labelled(experiment, part).items():
            arrays[str(name)] = pa.array(column, _NAMES if column.dtype == "category" else None)
        return pa.table(arrays)

    schema = rows(0, 1).schema.with_metadata(metadata)
    # Building a dictionary for measurements would take longer than writing them.
    repeating = [name for name in schema.names if name not in experiment.metrics]
    with pq.ParquetWriter(file, schema, use_dictionary=repeating) as writer:
        for start in range(0, len(next(iter(columns.values()))), ROWS_AT_ONCE):
            writer.write_table(rows(start, start + ROWS_AT_ONCE))


def read_tables(folder: Path, experiment: Experiment, manifest: Manifest) -> Tables:
    """The stored tables, with whatever columns they were stored with."""
    paths = [folder / name for name in dict.fromkeys([RUNS, *manifest.sha256])]
    for path in paths:
        if not path.is_file():
            raise Damaged(f"{path} is missing.")
        if checksum(path) != manifest.sha256.get(path.name):
            raise Damaged(f"{path} is damaged, or was changed after it was stored.")
    with (folder / RUNS).open("rb") as file:
        words = _contradiction(pq.ParquetFile(file), experiment, manifest)
    if words:
        raise InputError(
            f"{folder / MANIFEST} was changed after it was stored, and contradicts {RUNS}: "
            f"{words}. Undo the change, or compute the result again in another folder."
        )
    return {path.stem: _read(path, experiment) for path in paths}


def _contradiction(runs: pq.ParquetFile, experiment: Experiment, manifest: Manifest) -> str | None:
    """Say where the manifest would put other labels on the rows than they were stored with."""
    if runs.metadata.num_rows != experiment.run_count:
        return "the table does not have the rows that the manifest describes"
    described = {*experiment.factors, "replicate", *manifest.metrics}
    if names := described.symmetric_difference(runs.schema_arrow.names):
        return f"only one of them has {min(names)}"
    for key, factor in experiment.factors.items():
        firsts = runs.read([key], use_threads=False)[key][:: manifest.runs]
        if not np.array_equal(firsts.to_numpy(), factor.values()):
            return f"the values of {key} differ"
    # Format 3 has a digest, format 2 the settings themselves, and format 1 neither.
    stored = json.loads((runs.schema_arrow.metadata or {}).get(_METADATA, "{}"))
    claimed = manifest.experiment | {"digest": manifest.digest, "command": manifest.command}
    for key in stored.keys() & {"digest", "command", "sampling", "scenarios"}:
        if stored[key] != claimed[key]:
            return "the table was computed with other settings"
    return None


def _read(path: Path, experiment: Experiment) -> Columns:
    columns = {}
    with path.open("rb") as file:
        stored = pq.ParquetFile(file)
        names = stored.schema_arrow.names
        labels = experiment.factors if path.stem in REGULAR or "cell" in names else ()
        for name in (name for name in names if name not in labels):
            if (path.stem, name) == ("pool", "name") and experiment.scenarios[
                0
            ].parameters.beliefs_file:
                columns[BELIEF_NAME] = np.arange(stored.metadata.num_rows)
                continue
            column = stored.read([name], use_threads=False)[name]
            if name == "cluster":
                column = pc.index_in(column, pa.array(experiment.scenarios[0].cluster_names))
            values = column.to_numpy()
            columns[name] = values.astype(str) if values.dtype == object else values
    if path.stem not in REGULAR:
        return columns
    # Rows are in order, so their positions give their cells.
    replicate = columns["replicate"]
    first = columns["generation"] == 0 if "generation" in columns else np.ones(len(replicate), bool)
    return {"cell": (np.cumsum(first) - 1) // experiment.sampling.runs} | columns
