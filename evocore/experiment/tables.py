"""The rows of an experiment, as plain columns that any executor or store can carry."""

from collections.abc import Mapping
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
    """Keep these rows of every column."""
    return {name: column[rows] for name, column in columns.items()}


def evenly(count: int, most: int) -> list[int]:
    """Pick at most `most` of `count` positions, evenly spread and with both ends."""
    return [round(place) for place in np.linspace(0, count - 1, min(count, most))]


def labelled(experiment: Experiment, columns: Columns, copy: bool = False) -> pd.DataFrame:
    """Make a table's DataFrame, with levels in place of `cell` and names in place of numbers."""
    frame: dict[str, Any] = {}
    for name, column in columns.items():
        if name == "cell":
            frame |= {key: factor.column(column) for key, factor in experiment.factors.items()}
        elif name == "cluster":
            clusters = pd.Index(experiment.scenarios[0].cluster_names)
            frame[name] = pd.Categorical.from_codes(column, clusters)
        elif name == BELIEF_NAME:
            names = experiment.scenarios[0].parameters.beliefs_file.names
            frame["name"] = [names[row] for row in column.tolist()]
        else:
            frame[name] = column
    return pd.DataFrame(frame, copy=copy)
