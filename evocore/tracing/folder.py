"""A trace's folder. It takes only that trace, and keeps whatever its user has added or edited."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from evocore.experiment.design import Experiment
from evocore.figures.tables import as_csv
from evocore.files import clear_partial
from evocore.store.ledger import Ledger
from evocore.store.lock import Mismatch, first_mismatch, look, reserve
from evocore.store.manifest import Manifest
from evocore.store.record import describe, mismatch, recorded
from evocore.store.replay import copy_data, write_config

COMMAND = "trace"
_ROWS_AT_ONCE = 20_000


class Contents(NamedTuple):
    frequencies: pd.DataFrame
    tables: Mapping[str, pd.DataFrame]
    drawn: Mapping[str, bytes]


def _wanted(experiment: Experiment, replicate: int) -> tuple[Manifest, Mismatch]:
    def against(found: Manifest) -> str | None:
        replicates = ({"replicate": it} for it in (found.experiment.get("replicate"), replicate))
        stored = replace(recorded(found, None), command=experiment.command)
        return first_mismatch(*replicates) or mismatch(stored, experiment)

    manifest = describe(experiment, None)
    record = manifest.experiment | {"replicate": replicate}
    return replace(manifest, command=COMMAND, experiment=record), against


def check_folder(path: Path, experiment: Experiment, replicate: int) -> None:
    """Refuse a folder that holds anything else."""
    look(path, *_wanted(experiment, replicate))


def store(path: Path, experiment: Experiment, replicate: int, contents: Contents) -> None:
    wanted, against = _wanted(experiment, replicate)
    with reserve(path, wanted, against) as found:
        clear_partial(path)
        ledger = Ledger(path, found or wanted)
        ledger.start(wanted)
        try:
            copy_data(experiment, ledger)
            write_config(experiment, path)
            with ledger.file("frequencies.parquet") as file:
                contents.frequencies.to_parquet(file, index=False)
            for name, table in contents.tables.items():
                with ledger.file(f"{name}.csv") as file:
                    for start in range(0, len(table) or 1, _ROWS_AT_ONCE):
                        file.write(as_csv(table[start : start + _ROWS_AT_ONCE], not start).encode())
            ledger.put(contents.drawn)
            ledger.commit(complete=True)
        finally:
            ledger.commit()
