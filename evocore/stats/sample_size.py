"""The runs that an interval of some width takes, judged from a pilot."""

from itertools import combinations
from math import ceil

import numpy as np

from evocore.stats.intervals import Floats, critical

FEWEST_RUNS = 20
"""With fewer, t intervals lose coverage on skewed metrics."""


def spreads(values: Floats) -> Floats:
    """For values[cell, replicate], SDs such that a mean of n runs has the error SD / √n.

    Each variance is raised by its own standard error, since a pilot may have been calm by chance.
    Runs without a value count as runs, and a cell with under two values has no SD.
    """
    known = np.ma.masked_invalid(values)
    counts, squares = known.count(axis=1), (known - known.mean(axis=1, keepdims=True)) ** 2
    variances = squares.sum(axis=1) / (counts - 1) + squares.std(axis=1) / np.sqrt(counts)
    return np.asarray(np.sqrt(np.ma.filled(variances * values.shape[1] / counts, np.nan)))


def pair_spreads(values: Floats, paired: bool, all_pairs: bool) -> dict[tuple[int, int], float]:
    """The same for the differences between two cells, of which one is the first unless all pair."""
    own = spreads(values)
    return {
        (a, b): float(spreads(values[[b]] - values[[a]])[0] if paired else np.hypot(own[a], own[b]))
        for a, b in combinations(range(len(values)), 2)
        if all_pairs or a == 0
    }


def runs_for(spread: float, margin: float) -> int:
    """The runs that give a 95% interval of ± `margin`, rounded up to two digits."""
    ratio = min(spread / margin, 1e100) ** 2
    normal = max(FEWEST_RUNS, float(critical(np.inf)) ** 2 * ratio)
    runs = max(FEWEST_RUNS, ceil(float(critical(normal - 1)) ** 2 * ratio))
    unit: int = 10 ** (len(str(runs)) - 2)
    return -(-runs // unit) * unit
