"""The engine's columns as DataFrames."""

from typing import Any

import pandas as pd

from evocore.engine.output import Columns
from evocore.experiment.design import Experiment


def labelled(experiment: Experiment, columns: Columns) -> pd.DataFrame:
    """The columns, with `cell` replaced by the levels of the experiment's factors."""
    factors: dict[str, Any] = {}
    for key, numbers in experiment.level_numbers(columns["cell"]).items():
        levels = experiment.levels[key]
        named = levels.dtype.kind == "U"
        factors[key] = _names(numbers, experiment.factors[key]) if named else levels[numbers]
    rest = {name: column for name, column in columns.items() if name != "cell"}
    return pd.DataFrame(factors | rest, copy=False)


def pool_table(experiment: Experiment, columns: Columns) -> pd.DataFrame:
    table = pd.DataFrame(columns, copy=False)
    if names := experiment.scenarios[0].cluster_names:
        return table.assign(cluster=_names(columns["cluster"], names))
    return table.drop(columns="cluster")


def _names(numbers: Any, names: tuple[str, ...]) -> pd.Categorical:
    return pd.Categorical.from_codes(numbers, pd.Index(names))
