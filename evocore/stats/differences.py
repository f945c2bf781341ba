"""Scenarios against a baseline. Each difference has its interval and its p from one test."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evocore.stats.contrasts import CellMeans
from evocore.stats.intervals import Floats
from evocore.stats.resampling import permutation, sign_flip

FEWEST_PAIRS, FEWEST_RUNS = 6, 4
"""With fewer, a resampling test has too few arrangements to reject anything."""
_AT_ONCE = 32
Pairs = list[tuple[int, int]]
"""The positions of a baseline and of the scenario that is compared with it."""


class Differences(NamedTuple):
    value: Floats
    low: Floats
    high: Floats
    p: Floats
    by_t: NDArray[np.bool_]
    """Where a t-test stands in for the resampling test."""


def effect_sizes(values: Floats, pairs: Pairs, difference: Floats) -> Floats:
    """Hedges' g: each difference over the root mean square of its two scenarios' SDs.

    It is the same under both designs, so it can be set beside that of any other study.
    """
    cells, sides = CellMeans(values, paired=False), np.transpose(pairs)
    sd = np.sqrt((cells.variances * cells.counts)[sides].mean(axis=0))
    df = cells.counts[sides].sum(axis=0) - 2
    with np.errstate(divide="ignore", invalid="ignore"):
        g = np.where(difference == 0, 0, difference / sd * (1 - 3 / (4 * df - 1)))
    return np.where(np.isfinite(g) & (cells.counts[sides].min(axis=0) > 1), g, np.nan)


def differences(values: Floats, paired: bool, seed: int, pairs: Pairs | None = None) -> Differences:
    """Differences from values[scenario, metric, replicate]: by default, each minus the first."""
    first, second = np.transpose(pairs or [(0, at) for at in range(1, len(values))])
    baseline, others = values[first], values[second]
    if paired:
        gaps, rounding = others - baseline, CellMeans(values, paired).rounding
        gaps[abs(gaps) <= (rounding[first] + rounding[second])[..., None]] = 0
        samples, weights = gaps[None], np.ones(1)
    else:
        samples, weights = np.stack([baseline, others]), np.array([-1.0, 1.0])
    cells = CellMeans(samples, paired)
    estimate, counts = cells.contrast([weights]), cells.counts
    found = np.stack([*estimate.interval(), estimate.p()])
    found[2, counts.min(axis=0) == 1] = 1
    # Permuting samples of unequal sizes mistakes a difference in spread for one in the mean.
    by_t = (counts[0] != counts[-1]) | (counts[0] < (FEWEST_PAIRS if paired else FEWEST_RUNS))
    alike = defaultdict(list)
    for at in np.argwhere(~by_t & ((estimate.value != 0) | (estimate.error != 0))):
        alike[counts[0][*at]].append(at)
    for size, places in alike.items():
        for start in range(0, len(places), _AT_ONCE):
            scenario, metric = np.transpose(places[start : start + _AT_ONCE])
            runs = [it[~np.isnan(it)].reshape(-1, size).T for it in samples[:, scenario, metric]]
            found[:, scenario, metric] = (
                sign_flip(runs[0], seed) if paired else permutation(runs[0], runs[1], seed)
            )
    low, high, p = found
    return Differences(estimate.value, low, high, p, by_t & ~np.isnan(low))
