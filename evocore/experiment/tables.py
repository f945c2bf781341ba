"""The rows of an experiment, as plain columns that any executor or store can carry."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

Columns = dict[str, NDArray[Any]]
Tables = dict[str, Columns]
"""The tables that were recorded, by name. `runs` is always one of them.

A table that describes runs starts with the `KEYS` and is sorted by them. It has a row for each run
or, with `generation`, for each recorded generation. Any other, such as `pool`, comes whole from
one run. A column `cluster` holds positions in the scenario's `cluster_names`.
"""
KEYS = ("cell", "replicate", "generation")
State = Mapping[str, NDArray[Any]]
"""A simulation between two generations, from which it can go on."""


def take(columns: Columns, rows: Any) -> Columns:
    return {name: column[rows] for name, column in columns.items()}
