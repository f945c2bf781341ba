"""The engine's columns as tables. pandas is slow to import, so it loads with the first one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from evocore.engine.output import Columns
from evocore.experiment.design import Experiment

if TYPE_CHECKING:
    import pandas as pd


def with_levels(experiment: Experiment, columns: Columns) -> Columns:
    """The columns, with `cell` replaced by the levels of the experiment's factors."""
    numbers = experiment.level_numbers(columns["cell"])
    return {key: experiment.levels[key][numbers[key]] for key in numbers} | _rest(columns)


def labelled(experiment: Experiment, columns: Columns) -> pd.DataFrame:
    """As `with_levels`, with named levels as categories. Editing it leaves the columns alone."""
    import pandas as pd

    factors: dict[str, Any] = {}
    for key, numbers in experiment.level_numbers(columns["cell"]).items():
        levels = experiment.levels[key]
        named = levels.dtype.kind == "U"
        factors[key] = _names(numbers, experiment.factors[key]) if named else levels[numbers]
    copies = {name: column.copy() for name, column in _rest(columns).items()}
    return pd.DataFrame(factors | copies, copy=False)


def pool_table(experiment: Experiment, columns: Columns) -> pd.DataFrame:
    import pandas as pd

    table = pd.DataFrame(columns, copy=True)
    if names := experiment.scenarios[0].cluster_names:
        return table.assign(cluster=_names(columns["cluster"], names))
    return table.drop(columns="cluster")


def _rest(columns: Columns) -> Columns:
    return {name: column for name, column in columns.items() if name != "cell"}


def _names(numbers: Any, names: tuple[str, ...]) -> Any:
    import pandas as pd

    return pd.Categorical.from_codes(numbers, pd.Index(names))
