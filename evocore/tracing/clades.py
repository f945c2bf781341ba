"""The bands of a Muller plot: the genotypes that are common enough to be seen."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evocore.experiment.tables import evenly
from evocore.figures.clades import Clades, Floats
from evocore.tracing.pedigree import NOBODY, Census, Integers, Pedigree

LEAST_ROOT, LEAST_CHILD = 1 / 4000, 1 / 160
"""Shares of the plot's area. A rarer genotype counts towards its parent's band, if it has one."""
MOST_GENERATIONS = 400


def clades(pedigree: Pedigree, notable: Integers) -> Clades:
    """The genotypes in the rows `notable` get a band, however rare they are."""
    genotypes, censuses = pedigree.genotypes, _eventful(pedigree)
    # Arrays by genotype have a last place for NOBODY.
    parents, area = genotypes["parent"], np.zeros(len(genotypes) + 1)
    for census in censuses:
        area[census.rows] += census.counts
    cohorts = np.split(np.arange(len(parents)), np.flatnonzero(np.diff(genotypes["origin"])) + 1)
    shown = _shown(parents, area / area.sum(), cohorts, notable)
    chosen, band = np.flatnonzero(shown), np.full(len(area), NOBODY)
    band[chosen] = np.arange(len(chosen))
    for rows in cohorts:
        band[rows] = np.where(shown[rows], band[rows], band[parents[rows]])

    def by_band(rows: Any, weights: Any) -> Any:
        return np.bincount(band[rows] + 1, weights, len(chosen) + 1)[1:]

    counts = np.column_stack([by_band(census.rows, census.counts) for census in censuses])
    values, everyone = genotypes["utility"] / genotypes["size"], slice(-1)
    totals, models = by_band(everyone, area[:-1] * values), counts.sum(axis=1)
    return Clades(
        generations=np.array([census.generation for census in censuses]),
        parents=band[parents[chosen]],
        shares=counts / censuses[0].counts.sum(),
        true_value=np.divide(totals, models, out=values[chosen], where=models > 0),
        notable=band[notable],
        last=pedigree.censuses[-1].generation,
    )


def _shown(
    parents: Integers, area: Floats, cohorts: list[Integers], notable: Integers
) -> NDArray[np.bool_]:
    """From the youngest back, each genotype gets a band or hands its area to its parent."""
    shown, leads = np.zeros((2, len(area)), bool)
    shown[notable] = True
    for rows in reversed(cohorts):
        root = (area[rows] >= LEAST_ROOT) | leads[rows]
        shown[rows] |= np.where(parents[rows] == NOBODY, root, area[rows] >= LEAST_CHILD)
        np.add.at(area, parents[rows], area[rows] * ~shown[rows])
        leads[parents[rows[shown[rows] | leads[rows]]]] = True
    return np.asarray(shown)


def _eventful(pedigree: Pedigree) -> list[Census]:
    """Some censuses, which stop soon after one genotype has taken over for good."""
    censuses, final = pedigree.censuses, pedigree.censuses[-1].rows[:1]
    changing = (at for at, it in enumerate(censuses) if not np.array_equal(it.rows, final))
    censuses = censuses[: int(1.15 * max(changing, default=0)) + 3]
    return [censuses[at] for at in evenly(len(censuses), MOST_GENERATIONS)]
