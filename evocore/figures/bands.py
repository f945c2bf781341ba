"""The means and bands that plots show, and the words that say what they are."""

from collections.abc import Collection, Mapping, Sequence
from math import prod
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evocore.experiment.experiment import Experiment
from evocore.experiment.tables import Columns
from evocore.figures.canvas import COLOURS, label, level
from evocore.stats.summary import outcome

Spread = Literal["ci", "sd"]
MOST_SERIES = len(COLOURS)


class Band(NamedTuple):
    mean: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]

    def at(self, index: Any) -> Band:
        return Band(*(part[index] for part in self))


def band_of(summary: Columns, metric: str, spread: Spread) -> Band:
    """From a summary's columns for a metric, or without one from `Outcome.summary`."""
    parts = ("mean", "sd", "ci_low", "ci_high")
    mean, sd, low, high = (summary[f"{metric}_{part}" if metric else part] for part in parts)
    if spread == "sd":
        return Band(mean, mean - sd, mean + sd)
    return Band(mean, low, high)


def final_band(
    experiment: Experiment,
    metric: str,
    values: NDArray[Any],
    shown: Mapping[str, Sequence[int]],
    spread: Spread,
) -> Band:
    """A metric at the chosen levels of some factors, with a dimension for each of them.

    Other factors are averaged within each replicate first. Replicates are independent under both
    designs, so the interval stays valid.
    """
    shape, factors = tuple(map(len, shown.values())), experiment.factors
    grid = np.arange(experiment.cell_count).reshape([len(own.levels) for own in factors.values()])
    grid = np.moveaxis(grid, [*map(list(factors).index, shown)], range(len(shown)))
    groups = grid[np.ix_(*shown.values())].reshape(prod(shape), -1)
    band = band_of(outcome(experiment, metric, values).averaged(groups).summary(), "", spread)
    return Band(*(part.reshape(shape) for part in band))


def meaning(runs: int, spread: Spread, marks: str = "Bands:") -> str:
    """Says what the means and their bands are."""
    if runs == 1:
        return "One run, so there is no interval."
    what = "± 1 standard deviation" if spread == "sd" else "95% confidence interval of the mean"
    return f"Mean of {runs:,} runs. {marks} {what}."


def setting(levels: Mapping[str, Any]) -> str:
    """A name for one combination of levels, such as `beta = 5, rho = 0.2`."""
    return ", ".join(
        value if key == "scenario" else f"{key} = {level(value, key)}"
        for key, value in levels.items()
    )


def series_name(levels: Mapping[str, Any]) -> str:
    """A curve's entry in a legend. One factor alone is named by `series_title`."""
    return level(*levels.values(), *levels) if len(levels) == 1 else setting(levels)


def series_title(factors: Collection[str]) -> str | None:
    return label(*factors) if len(factors) == 1 else None
