"""A trace's folder, which takes only that trace."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from evocore.experiment.experiment import Experiment
from evocore.figures.tables import as_csv
from evocore.store.folder import open_folder
from evocore.store.manifest import Manifest, describe

COMMAND = "trace"
_ROWS_AT_ONCE = 20_000


class Contents(NamedTuple):
    frequencies: pd.DataFrame
    tables: Mapping[str, pd.DataFrame]
    drawn: Mapping[str, bytes]


def describe_trace(experiment: Experiment, replicate: int) -> Manifest:
    """The manifest of a folder that is to hold the trace of this run."""
    manifest = describe(experiment)
    record = manifest.experiment | {"replicate": replicate}
    return replace(manifest, command=COMMAND, experiment=record)


def store(path: Path, experiment: Experiment, replicate: int, contents: Contents) -> None:
    """Write a trace's tables and figures."""
    wanted = describe_trace(experiment, replicate)
    with open_folder(path, wanted) as folder:
        folder.begin(wanted)
        folder.write_inputs(experiment)
        with folder.create("frequencies.parquet") as file:
            contents.frequencies.to_parquet(file, index=False)
        for name, table in contents.tables.items():
            with folder.create(f"{name}.csv") as file:
                for start in range(0, len(table) or 1, _ROWS_AT_ONCE):
                    file.write(as_csv(table[start : start + _ROWS_AT_ONCE], not start).encode())
        folder.publish(contents.drawn)
        folder.commit(complete=True)
