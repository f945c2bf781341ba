"""The means and bands that plots show, and the words that say what they are."""

from collections.abc import Collection, Mapping, Sequence
from math import prod
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evocore.experiment.design import Experiment
from evocore.experiment.tables import Columns
from evocore.figures.canvas import COLOURS, label, level
from evocore.stats.summary import summarise

Spread = Literal["ci", "sd"]
MOST_SERIES = len(COLOURS)


class Band(NamedTuple):
    mean: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]

    def at(self, index: Any) -> Band:
        return Band(*(part[index] for part in self))


def band_of(summary: Columns, metric: str, spread: Spread) -> Band:
    mean, sd = summary[f"{metric}_mean"], summary[f"{metric}_sd"]
    if spread == "sd":
        return Band(mean, mean - sd, mean + sd)
    return Band(mean, summary[f"{metric}_ci_low"], summary[f"{metric}_ci_high"])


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
    factors, runs = list(experiment.factors), experiment.sampling.runs
    shape = tuple(map(len, shown.values()))

    def arranged(column: NDArray[Any]) -> NDArray[Any]:
        grid = np.moveaxis(
            experiment.on_grid(column), [*map(factors.index, shown)], range(len(shown))
        )
        return grid[np.ix_(*shown.values())].reshape(prod(shape), -1, grid.shape[-1])

    def limits(name: str, _: object) -> tuple[float, Any]:
        cells = arranged(np.arange(experiment.cell_count))
        least, most = experiment.limits(name, cells)
        return least, np.broadcast_to(most, cells.shape).max(axis=(1, 2))

    grid = arranged(values)
    with np.errstate(invalid="ignore"):
        means = np.nansum(grid, axis=1, dtype=float) / np.sum(~np.isnan(grid), axis=1)
    cell, replicate = np.divmod(np.arange(means.size), runs)
    summary = summarise({"cell": cell, "replicate": replicate, metric: means.ravel()}, limits)
    return Band(*(part.reshape(shape) for part in band_of(summary, metric, spread)))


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
