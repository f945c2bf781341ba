"""The finished rows, as Parquet files that any tool can read."""

import json
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from evocore.engine.output import Columns, Output
from evocore.errors import InputError
from evocore.experiment.design import Experiment
from evocore.storage import arrow
from evocore.storage.files import checksum
from evocore.storage.ledger import Ledger
from evocore.storage.manifest import NAME, Manifest
from evocore.storage.record import describe, difference, recorded

NAMES = tuple(f"{table}.parquet" for table in Output._fields)
ROWS_AT_ONCE = 2**17
_SETTINGS = b"evocore"
"""The key under which a table has the settings that are not among its columns."""


class Damaged(InputError):
    """A table that is not the one that was stored."""


def write_tables(ledger: Ledger, experiment: Experiment, output: Output) -> dict[str, str]:
    """Write the tables that were recorded, and return their checksums."""
    checksums = {}
    for name, columns in zip(NAMES, output, strict=True):
        if columns:
            with ledger.file(name) as file:
                _write(file, experiment, columns)
            checksums[name] = ledger.files[name]
    return checksums


def _write(file: BinaryIO, experiment: Experiment, columns: Columns) -> None:
    def rows(start: int, stop: int) -> pa.Table:
        return _labelled(experiment, {name: each[start:stop] for name, each in columns.items()})

    settings: dict[str, object] = describe(experiment).experiment | {"axes": {}}
    schema = rows(0, 0).schema.with_metadata({_SETTINGS: json.dumps(settings)})
    # Building a dictionary for measurements would take longer than writing them.
    repeating = [name for name in schema.names if name not in experiment.metrics]
    with pq.ParquetWriter(file, schema, use_dictionary=repeating) as writer:
        for start in range(0, len(next(iter(columns.values()))), ROWS_AT_ONCE):
            writer.write_table(rows(start, start + ROWS_AT_ONCE))


def _labelled(experiment: Experiment, columns: Columns) -> pa.Table:
    """With the factors' levels for `cell`, and the clusters' names for `cluster`."""
    arrays = {}
    for name, column in columns.items():
        if name == "cell":
            for key, positions in experiment.level_numbers(column).items():
                levels = experiment.levels[key]
                arrays[key] = (
                    arrow.categories(positions, experiment.factors[key])
                    if levels.dtype.kind == "U"
                    else arrow.numbers(levels[positions])
                )
        elif name != "cluster":
            arrays[name] = arrow.numbers(column)
        elif clusters := experiment.scenarios[0].cluster_names:
            arrays[name] = arrow.categories(column, clusters)
    return pa.Table.from_arrays(list(arrays.values()), list(arrays))


def read_tables(folder: Path, experiment: Experiment, manifest: Manifest) -> Output:
    """The stored rows, with whatever columns they were stored with."""
    checksums = manifest.sha256
    for name in (name for name in NAMES if name in checksums or name == NAMES[0]):
        if not (folder / name).is_file():
            raise Damaged(f"{folder / name} is missing.")
        if checksum(folder / name) != checksums.get(name):
            raise Damaged(f"{folder / name} is damaged, or was changed after it was stored.")
    with (folder / NAMES[0]).open("rb") as file:
        words = _contradiction(pq.ParquetFile(file), experiment, manifest)
    if words:
        raise InputError(
            f"{folder / NAME} was changed after it was stored, and contradicts {NAMES[0]}: "
            f"{words}. Undo the change, or compute the result again in another folder."
        )
    runs, trajectories, pool = (
        _read(folder / name, experiment) if name in checksums else {} for name in NAMES
    )
    if pool and "cluster" not in pool:
        pool["cluster"] = np.zeros(len(pool["value"]), np.int32)
    return Output(_with_cells(runs, experiment), _with_cells(trajectories, experiment), pool)


def _contradiction(runs: pq.ParquetFile, experiment: Experiment, manifest: Manifest) -> str | None:
    """Where the manifest would put other labels on the rows than they were stored with."""
    if runs.metadata.num_rows != experiment.run_count:
        return "the table does not have the rows that the manifest describes"
    described = {*experiment.factors, "replicate", *manifest.metrics}
    if names := described.symmetric_difference(runs.schema_arrow.names):
        return f"only one of them has {min(names)}"
    for key, positions in experiment.level_numbers(np.arange(experiment.cell_count)).items():
        column, levels = runs.read([key], use_threads=False)[key], experiment.levels[key]
        firsts = column.take(arrow.numbers(np.arange(0, len(column), manifest.runs)))
        named = levels.dtype.kind == "U"
        stored = np.array(firsts.to_pylist()) if named else arrow.to_numpy(firsts)
        if not np.array_equal(stored, levels[positions]):
            return f"the values of {key} differ"
    if settings := (runs.schema_arrow.metadata or {}).get(_SETTINGS):
        record = json.loads(settings) | {"axes": manifest.experiment["axes"]}
        original = recorded(replace(manifest, experiment=record), None)
        return difference(original, recorded(manifest, None))
    return None


def _read(path: Path, experiment: Experiment) -> Columns:
    columns, clusters = {}, experiment.scenarios[0].cluster_names
    with path.open("rb") as file:
        stored = pq.ParquetFile(file)
        for name in (name for name in stored.schema_arrow.names if name not in experiment.factors):
            column = stored.read([name], use_threads=False)[name]
            named = name == "cluster"
            columns[name] = (
                arrow.to_positions(column, clusters) if named else arrow.to_numpy(column)
            )
    return columns


def _with_cells(columns: Columns, experiment: Experiment) -> Columns:
    """Rows are in order, so their positions give their cells."""
    if not columns:
        return columns
    replicate = columns["replicate"]
    first = columns["generation"] == 0 if "generation" in columns else np.ones(len(replicate), bool)
    cell = (np.cumsum(first) - 1) // experiment.sampling.runs
    return {"cell": cell.astype(replicate.dtype)} | columns
