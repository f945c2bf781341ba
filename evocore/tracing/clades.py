"""The bands of a Muller plot: the genotypes that are common enough to be seen."""

import numpy as np

from evocore.experiment.tables import evenly
from evocore.figures.clades import Clades
from evocore.tracing.pedigree import NOBODY, Census, Pedigree

LEAST_AREA = 1 / 3000
"""Of the plot. A rarer genotype counts towards its parent's band."""
MOST_GENERATIONS = 600


def clades(pedigree: Pedigree) -> Clades:
    genotypes, censuses = pedigree.genotypes, _eventful(pedigree)
    parents, area = genotypes["parent"], np.zeros(len(genotypes) + 1)
    for census in censuses:
        area[census.rows] += census.counts
    least, shown = LEAST_AREA * area.sum(), np.zeros(len(area), bool)
    cohorts = np.split(np.arange(len(parents)), np.flatnonzero(np.diff(genotypes["origin"])) + 1)
    # The last place stands for NOBODY.
    leads = np.zeros(len(area), bool)
    for rows in reversed(cohorts):
        shown[rows] = (area[rows] >= least) | (leads[rows] & (parents[rows] == NOBODY))
        np.add.at(area, parents[rows], area[rows] * ~shown[rows])
        leads[parents[rows[shown[rows] | leads[rows]]]] = True
    chosen, band = np.flatnonzero(shown), np.full(len(area), NOBODY)
    band[chosen] = np.arange(len(chosen))
    for rows in cohorts:
        band[rows] = np.where(shown[rows], band[rows], band[parents[rows]])
    counts = [np.bincount(band[it.rows] + 1, it.counts, len(chosen) + 1) for it in censuses]
    return Clades(
        generations=np.array([census.generation for census in censuses]),
        parents=band[parents[chosen]],
        shares=np.column_stack(counts)[1:] / censuses[0].counts.sum(),
        true_value=genotypes["utility"][chosen] / genotypes["size"][chosen],
        band=band[:-1],
        last=pedigree.censuses[-1].generation,
    )


def _eventful(pedigree: Pedigree) -> list[Census]:
    """Some censuses, which stop soon after one genotype has taken over for good."""
    censuses, final = pedigree.censuses, pedigree.censuses[-1].rows[:1]
    changing = (at for at, it in enumerate(censuses) if not np.array_equal(it.rows, final))
    censuses = censuses[: int(1.15 * max(changing, default=0)) + 3]
    return [censuses[at] for at in evenly(len(censuses), MOST_GENERATIONS)]
