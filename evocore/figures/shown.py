"""Which metrics tables and figures show, unless the user chooses."""

from evocore.experiment.experiment import Experiment
from evocore.experiment.tables import Tables
from evocore.metrics import CAUSES, HEADLINE

NEGLIGIBLE = 0.01
"""A hidden share. Most drawn tests miss a few beliefs by chance."""


def cause_columns(name: str) -> list[str]:
    """The four columns that `explain` gives a metric."""
    return [f"{name}_by_{cause}" for cause in CAUSES]


def leading_metrics(experiment: Experiment, tables: Tables) -> tuple[str, ...]:
    """For where there is room for a few. Those of a plug-in and assigned ones come last."""
    hidden = ["hidden_share"] * _hides_beliefs(experiment, tables)
    held_out = ["holdout_fitness"] * ("holdout_fitness" in experiment.metrics)
    return (*HEADLINE, *hidden, *held_out, *experiment.definitions)


def usual_metrics(experiment: Experiment) -> tuple[str, ...]:
    """For where there is room for many: all that say something in this setting.

    The causes are left out too, as they have their own figure.
    """
    causes = {column for name in HEADLINE for column in cause_columns(name)}
    return tuple(
        name
        for name in experiment.metrics
        if name not in causes and experiment.meets(experiment.metric(name).informative)
    )


def _hides_beliefs(experiment: Experiment, tables: Tables) -> bool:
    """Judged by each cell's mean at the end and, if it was recorded, at the start."""
    if "hidden_share" not in experiment.metrics:
        return False
    shares = [tables["runs"]["hidden_share"]]
    if over_time := tables.get("trajectories"):
        shares.append(over_time["hidden_share"][over_time["generation"] == 0])
    means = (each.reshape(experiment.cell_count, -1).mean(axis=1) for each in shares)
    return any(each.max() >= NEGLIGIBLE for each in means)
