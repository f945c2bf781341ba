"""The rows of an experiment, as plain columns that any executor or store can carry."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evocore.experiment.experiment import Experiment

Columns = dict[str, NDArray[Any]]
Tables = dict[str, Columns]
"""The tables that were recorded, by name. `runs` is always one of them.

The `REGULAR` tables start with the `KEYS` and are sorted by them. They have a row for each run or,
with `generation`, for each recorded generation. Another table with `cell` and `replicate` may have
any number of rows for a run. One without them, such as `pool`, comes whole from one run. A column
`cluster` holds positions in the scenario's `cluster_names`.
"""
REGULAR = ("runs", "trajectories")
KEYS = ("cell", "replicate", "generation")
BELIEF_NAME = "belief_name"
"""A column of rows of the belief table, which users see as `name`, with those rows' names."""
State = Mapping[str, NDArray[Any]]
"""A simulation between two generations, from which it can go on."""


def take(columns: Columns, rows: Any) -> Columns:
    return {name: column[rows] for name, column in columns.items()}


def evenly(count: int, most: int) -> list[int]:
    """At most `most` of `count` positions, evenly spread, with both ends."""
    return [round(each) for each in np.linspace(0, count - 1, min(count, most))]


def labelled(experiment: Experiment, columns: Columns, copy: bool = False) -> pd.DataFrame:
    """With the factors' levels for `cell`, and names for `cluster`."""
    frame: dict[str, Any] = {}
    for name, column in columns.items():
        if name == "cell":
            frame |= {key: factor.column(column) for key, factor in experiment.factors.items()}
        elif name == "cluster":
            frame[name] = _names(column, experiment.scenarios[0].cluster_names)
        elif name == BELIEF_NAME:
            names = experiment.scenarios[0].parameters.beliefs_file.names
            frame["name"] = [names[each] for each in column.tolist()]
        else:
            frame[name] = column
    return pd.DataFrame(frame, copy=copy)


def _names(numbers: Any, names: Sequence[str]) -> Any:
    return pd.Categorical.from_codes(numbers, pd.Index(names))
