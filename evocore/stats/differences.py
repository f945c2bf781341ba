"""Scenarios against a baseline: differences, intervals and resampling p-values."""

from collections import defaultdict

import numpy as np
from scipy.special import stdtrit

from evocore.stats.contrasts import CellMeans
from evocore.stats.intervals import ALPHA, Floats, PointEstimate, critical
from evocore.stats.resampling import permutation_p, sign_flip_p


def differences(values: Floats, paired: bool, seed: int) -> tuple[PointEstimate, Floats]:
    """Each later scenario minus the first, with p, from values[scenario, metric, replicate]."""
    baseline, others = np.broadcast_to(values[0], values[1:].shape), values[1:]
    if paired:
        gaps, rounding = others - baseline, CellMeans(values, paired).rounding
        gaps[abs(gaps) <= (rounding[0] + rounding[1:])[..., None]] = 0
        estimate = CellMeans(gaps, paired).contrast([])
    else:
        estimate = CellMeans(np.stack([baseline, others]), paired).contrast([np.array([-1.0, 1.0])])
    p = np.where(np.isnan(estimate.value), np.nan, 1.0)
    tested = abs(estimate.value) > 0
    if tested.any() and paired:
        p[tested] = sign_flip_p(np.nan_to_num(gaps[tested]).T, seed)
    elif tested.any():
        p[tested] = _permuted(baseline[tested], others[tested], seed)
    return estimate, p


def agreeing_interval(estimate: PointEstimate, p: Floats) -> tuple[Floats, Floats]:
    """The t interval, which leaves out 0 exactly if the resampling test rejects it.

    Where the two would disagree, the end towards 0 takes the standard error that p implies.
    """
    low, high = estimate.interval()
    significant = p < ALPHA
    wrong = (((low > 0) | (high < 0)) != significant) & ~np.isnan(low)
    with np.errstate(divide="ignore", invalid="ignore"):
        kept = 1 - critical(estimate.df) / abs(stdtrit(estimate.df, 1 - p / 2))
        end = estimate.value * np.where(significant, kept, np.minimum(kept, 0))
    rises = estimate.value > 0
    return np.where(wrong & rises, end, low), np.where(wrong & ~rises, end, high)


def _permuted(firsts: Floats, seconds: Floats, seed: int) -> Floats:
    """p for each pair of rows. Pairs with as many values as each other share their resamples."""
    pairs = [[row[~np.isnan(row)] for row in pair] for pair in zip(firsts, seconds, strict=True)]
    alike = defaultdict(list)
    for place, (first, second) in enumerate(pairs):
        alike[len(first), len(second)].append(place)
    p = np.empty(len(pairs))
    for places in alike.values():
        first, second = (np.column_stack([pairs[at][side] for at in places]) for side in (0, 1))
        p[places] = permutation_p(first, second, seed)
    return p
