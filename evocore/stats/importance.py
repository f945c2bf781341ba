"""Which factors matter most, for figures that cannot show them all."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evocore.experiment.design import Experiment
from evocore.experiment.factors import Indices
from evocore.stats.contrasts import CellMeans
from evocore.stats.intervals import Floats
from evocore.stats.regression import bins


def ranked_factors(experiment: Experiment, columns: Iterable[NDArray[Any]]) -> list[str]:
    """The factors that vary, by the share of these metrics' variance that goes with each."""
    totals = dict.fromkeys(experiment.varying, 0.0)
    for column in columns:
        for key, share in shares(experiment, column).items():
            totals[key] += share
    return sorted(totals, key=lambda key: -totals[key])


def shares(experiment: Experiment, column: NDArray[Any]) -> dict[str, float]:
    """Of the variance of the cells' means: on a grid with interactions, for points without."""
    cells = CellMeans(column.astype(float).reshape(experiment.cell_count, -1), paired=False)
    known = cells.counts > 0
    if not known.any() or np.ptp(cells.means[known]) <= cells.rounding.max():
        return dict.fromkeys(experiment.varying, 0.0)
    means = np.where(known, cells.means - cells.means[known].mean(), 0)
    if experiment.crossed:
        grid = means.reshape(*map(len, experiment.varying.values()))
        return {
            key: float(grid.var(axis=axis).mean() / grid.var())
            for axis, key in enumerate(experiment.varying)
        }
    most = int(np.clip(np.sqrt(known.sum()) / 2, 2, 12))
    return {
        key: _explained(means[known], bins(experiment.factors[key], most)[known])
        for key in experiment.varying
    }


def _explained(centred: Floats, groups: Indices) -> float:
    """Adjusted R² of the groups' means, so that many groups do not win by chance."""
    counts = np.bincount(groups)
    between = (np.bincount(groups, centred) ** 2 / np.maximum(counts, 1)).sum()
    spare = len(centred) - np.count_nonzero(counts)
    within = 1 - between / (centred @ centred)
    return float(1 - within * (len(centred) - 1) / spare) if spare else 0.0
