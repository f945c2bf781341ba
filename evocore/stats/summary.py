"""The mean, SD and 95% interval of each metric in each cell."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evocore.experiment.tables import KEYS, Columns
from evocore.stats.intervals import Floats, critical

Integers = NDArray[np.intp]
Limits = Callable[[str, Integers], tuple[Any, Any]]
"""The least and the most that a metric can be in each of some cells."""


def summarise(columns: Columns, limits: Limits = lambda *_: (-np.inf, np.inf)) -> Columns:
    """One row per cell, or per cell and generation, from a table of runs or trajectories.

    Missing values are left out, and `<metric>_runs` says how many runs had one.
    """
    # Replicate 0 of a cell has one row for each of the cell's groups, in order.
    first = columns["replicate"] == columns["replicate"][0]
    generation = columns.get("generation", 0)
    keys = columns["cell"] * (np.max(generation) + 1) + generation
    groups = np.searchsorted(keys[first], keys)
    summary: Columns = {
        key: columns[key][first] for key in ("cell", "generation") if key in columns
    }
    summary["runs"] = runs = np.bincount(groups)
    for name in (name for name in columns if name not in KEYS):
        counts, mean, sd = _moments(columns[name], groups, runs)
        with np.errstate(divide="ignore", invalid="ignore"):
            margin = critical(counts - 1) * sd / np.sqrt(counts)
        least, most = limits(name, summary["cell"])
        summary |= {
            f"{name}_mean": mean,
            f"{name}_sd": sd,
            f"{name}_ci_low": np.maximum(mean - margin, least),
            f"{name}_ci_high": np.minimum(mean + margin, most),
            f"{name}_runs": counts,
        }
    return summary


def _moments(
    values: NDArray[Any], groups: Integers, counts: Integers
) -> tuple[Integers, Floats, Floats]:
    size = len(counts)
    if (missing := np.isnan(values)).any():
        values, groups = values[~missing], groups[~missing]
        counts = np.bincount(groups, minlength=size)
    # Measuring from a member of the group keeps a constant's mean exact and its SD 0.
    origin = np.full(size, np.nan)
    origin[groups] = values
    offsets = values - origin[groups]
    with np.errstate(divide="ignore", invalid="ignore"):
        shift = np.bincount(groups, offsets, size) / counts
        squares = np.bincount(groups, offsets * offsets, size) - counts * shift**2
        return counts, origin + shift, np.sqrt(np.maximum(squares, 0) / (counts - 1))
