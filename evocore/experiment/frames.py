"""Columns as the DataFrames that users see, in Python and in files."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from evocore.experiment.design import Experiment
from evocore.experiment.tables import BELIEF_NAME, Columns


def labelled(experiment: Experiment, columns: Columns, copy: bool = False) -> pd.DataFrame:
    """With the factors' levels for `cell`, and names for `cluster`."""
    frame: dict[str, Any] = {}
    for name, column in columns.items():
        if name == "cell":
            frame |= {key: factor.column(column) for key, factor in experiment.factors.items()}
        elif name == "cluster":
            frame[name] = _names(column, experiment.scenarios[0].cluster_names)
        elif name == BELIEF_NAME:
            names = experiment.scenarios[0].values.beliefs_file.names
            frame["name"] = [names[each] for each in column.tolist()]
        else:
            frame[name] = column
    return pd.DataFrame(frame, copy=copy)


def _names(numbers: Any, names: Sequence[str]) -> Any:
    return pd.Categorical.from_codes(numbers, pd.Index(names))
