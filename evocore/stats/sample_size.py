"""The runs that an interval of some width takes, judged from a pilot."""

from itertools import combinations
from math import ceil

import numpy as np
from numpy.typing import ArrayLike

from evocore.experiment.experiment import Experiment
from evocore.experiment.tables import Columns
from evocore.stats.differences import Pairs, differences
from evocore.stats.intervals import Floats, critical
from evocore.stats.summary import CellMeans, Outcome, outcome

MIN_RUNS = 20
"""With fewer, t intervals lose coverage on skewed metrics."""
ONE_SIDED_Z = 1.645
"""Standard errors up to a one-sided 95% limit."""


def pilot_sds(values: Floats, step: ArrayLike) -> Floats:
    """The SD of each cell of values[cell, replicate]: a row as seen, and a row to plan with.

    A pilot may have been calm by chance, so for planning each variance is raised to its upper
    95% limit, and by the rare events that the pilot may have missed. Runs without a value raise
    both rows, so that a mean of n runs has the error SD / √n. Fewer than two values give no SD.
    """
    cells = CellMeans(values, paired=False, step=step)
    return _planning_sds(cells, cells.rare)


def _planning_sds(cells: CellMeans, rare: Floats) -> Floats:
    squares = CellMeans((cells.values - cells.means[:, None]) ** 2, paired=False)
    counts = np.where(cells.counts > 1, cells.counts, np.nan)
    by_chance = ONE_SIDED_Z * np.sqrt(squares.variances)
    missed = rare**2 * counts
    variances = np.stack([cells.sds**2, cells.sds**2 + by_chance + missed])
    return np.asarray(np.sqrt(variances * cells.values.shape[1] / counts))


def runs_for(sd: float, margin: float) -> int:
    """The runs that give a 95% interval of ± `margin`, rounded up to two digits."""
    ratio = min(sd / margin, 1e100) ** 2
    normal = max(MIN_RUNS, float(critical(np.inf)) ** 2 * ratio)
    runs = max(MIN_RUNS, ceil(float(critical(normal - 1)) ** 2 * ratio))
    unit: int = 10 ** (len(str(runs)) - 2)
    return -(-runs // unit) * unit


def compared_pairs(experiment: Experiment) -> Pairs:
    """The differences between scenarios that the experiment's precision applies to."""
    all_pairs = experiment.precision and experiment.precision.all_pairs
    pairs = combinations(range(len(experiment.scenarios)), 2)
    return [pair for pair in pairs if all_pairs or pair[0] == 0]


def pair_sds(runs: Outcome, pairs: Pairs, paired: bool) -> Floats:
    """As `pilot_sds`, for the differences between these pairs of cells."""
    first, second = np.transpose(pairs)
    if not paired:
        sds = pilot_sds(runs.values, runs.step)
        return np.asarray(np.hypot(sds[:, first], sds[:, second]))
    sides = np.stack([first, second])
    cells = runs.take(sides).means(paired)
    gaps = CellMeans(runs.values[second] - runs.values[first], paired=False)
    return _planning_sds(gaps, cells.rare_in_replicates(np.array([[-1.0, 1.0]]))[0])


def shortfall(experiment: Experiment, runs: Columns) -> str:
    """A sentence, after a space, for each metric whose intervals missed the precision asked for."""
    if not (asked := experiment.precision):
        return ""
    sentences = ""
    for name, margin in asked.margins.items():
        found = outcome(experiment, name, runs[name], asked.of_differences)
        if asked.of_differences:
            design = experiment.paired, experiment.sampling.seed, compared_pairs(experiment)
            _, low, high, *_ = differences(found.values[:, None], *design, found.step[:, None])
        else:
            summary = found.summary()
            low, high = summary["ci_low"], summary["ci_high"]
        if missed := np.count_nonzero((margins := (high - low) / 2) > margin):
            sentences += (
                f" The precision {name} ± {margin:g} was missed in {missed:,} of {margins.size:,} "
                f"intervals, of which the widest is ± {np.nanmax(margins):.3g}. Add runs."
            )
    return sentences
