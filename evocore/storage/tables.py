"""The finished rows, as Parquet files that any tool can read."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from evocore.engine.output import Columns, Output
from evocore.errors import InputError
from evocore.experiment.design import Experiment
from evocore.storage import arrow
from evocore.storage.files import atomic

NAMES = tuple(f"{table}.parquet" for table in Output._fields)
ROWS_AT_ONCE = 2**17


class Damaged(InputError):
    """A table that is not the one that was stored."""


def write_tables(folder: Path, experiment: Experiment, output: Output) -> dict[str, str]:
    """Write the tables that were recorded, and return their checksums."""
    checksums = {}
    for name, columns in zip(NAMES, output, strict=True):
        if columns:
            _write(folder / name, experiment, columns)
            checksums[name] = _checksum(folder / name)
    return checksums


def _write(path: Path, experiment: Experiment, columns: Columns) -> None:
    def rows(start: int, stop: int) -> pa.Table:
        return _labelled(experiment, {name: each[start:stop] for name, each in columns.items()})

    schema = rows(0, 0).schema
    # Building a dictionary for measurements would take longer than writing them.
    repeating = [name for name in schema.names if name not in experiment.metrics]
    with atomic(path) as file, pq.ParquetWriter(file, schema, use_dictionary=repeating) as writer:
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


def read_tables(folder: Path, experiment: Experiment, checksums: Mapping[str, str]) -> Output:
    """The stored rows, with whatever columns they were stored with."""
    for name in (name for name in NAMES if name in checksums or name == NAMES[0]):
        if not (folder / name).is_file():
            raise Damaged(f"{folder / name} is missing.")
        if _checksum(folder / name) != checksums.get(name):
            raise Damaged(f"{folder / name} is damaged, or was changed after it was stored.")
    runs, trajectories, pool = (
        _read(folder / name, experiment) if name in checksums else {} for name in NAMES
    )
    if len(runs["replicate"]) != experiment.run_count:
        raise Damaged(f"{folder / NAMES[0]} does not have the rows that the manifest describes.")
    if pool and "cluster" not in pool:
        pool["cluster"] = np.zeros(len(pool["value"]), np.int32)
    return Output(_with_cells(runs, experiment), _with_cells(trajectories, experiment), pool)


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


def _checksum(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
