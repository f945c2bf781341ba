"""Which metrics tables and figures show, unless the user chooses."""

from collections.abc import Sequence
from operator import attrgetter

import numpy as np
import pandas as pd

from evocore.experiment.experiment import Experiment
from evocore.experiment.tables import Tables
from evocore.metrics import CAUSES, HEADLINE
from evocore.stats.profiles import Effect
from evocore.stats.survey import Survey

MAX_LIKENESS = 0.7
"""A metric that correlates more closely with one that is shown would only repeat it."""
NEGLIGIBLE = 0.01
"""A hidden share. Most drawn tests miss a few beliefs by chance."""


def cause_columns(name: str) -> list[str]:
    """The four columns that `explain` gives a metric."""
    return [f"{name}_by_{cause}" for cause in CAUSES]


def leading_metrics(
    experiment: Experiment, tables: Tables, survey: Survey | None = None
) -> tuple[str, ...]:
    """For where there is room for a few. Those of a plug-in and assigned ones come last.

    `survey` saves reading the same tables again.
    """
    standard = list(HEADLINE)
    if _hides_beliefs(experiment, tables):
        standard.append("hidden_share")
    if "holdout_fitness" in experiment.metrics:
        standard.append("holdout_fitness")
    own = experiment.definitions
    return (*standard, *_telling(survey or Survey(experiment, tables), [*standard, *own]), *own)


def _telling(survey: Survey, shown: Sequence[str]) -> list[str]:
    """One more metric, if a factor leaves those shown flat over most of its range and moves it."""
    if survey.experiment.cell_count == 1:
        return []
    effects = [survey.effects(name) for name in shown]
    largest = {
        key: max((own[key] for own in effects), key=attrgetter("size")) for key in effects[0]
    }
    quiet = [key for key, effect in largest.items() if _is_mostly_flat(effect)]
    if not quiet:
        return []
    others = [name for name in usual_metrics(survey.experiment) if name not in shown]
    runs = pd.DataFrame({name: survey.means(name).values.ravel() for name in (*shown, *others)})
    likeness = runs.corr().abs().loc[others, list(shown)].max(axis=1)
    sizes = {
        name: max(_spread(survey.effects(name)[key]) for key in quiet)
        for name in others
        if likeness[name] < MAX_LIKENESS
    }
    return [name for name in sorted(sizes, key=lambda name: -sizes[name])[:1] if sizes[name]]


def _spread(effect: Effect) -> float:
    """The SD of a clear profile, in SDs of the runs. A change at one level alone counts little."""
    return float(effect.size * effect.means.std() / np.ptp(effect.means)) if effect.clear else 0


def _is_mostly_flat(effect: Effect) -> bool:
    return not effect.clear or effect.flat_from is not None or effect.flat_until is not None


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
