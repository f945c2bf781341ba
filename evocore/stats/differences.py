"""Scenarios against a baseline. Each difference has its interval and its p from one test."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evocore.stats.contrasts import CellMeans, rare_event_error
from evocore.stats.intervals import Floats, critical, ratio_interval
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
    runs: NDArray[np.integer]
    """The runs that each difference uses, on the side that has fewer."""


@np.errstate(divide="ignore", invalid="ignore")
def effect_sizes(values: Floats, paired: bool, pairs: Pairs, found: Differences) -> Floats:
    """Hedges' g and the ends of its interval, which holds 0 exactly when the difference's does.

    g is a difference over the root mean square of its two scenarios' SDs. It is the same under both
    designs, so it can be set beside that of any other study.
    """
    cells, sides = CellMeans(values, paired), np.transpose(pairs)
    sd = np.sqrt((cells.variances * cells.counts)[sides].mean(axis=0))
    df = cells.counts[sides].sum(axis=0) - 2
    centred = (values - cells.means[..., None])[sides]
    on_gap = np.stack([-centred[0], centred[1]])
    on_sd = centred**2 / (4 * np.where(sd > 0, sd, 1)[..., None])
    of_gap, of_sd, of_both = (
        CellMeans(influence, paired).contrast(np.ones((1, 2))).error[0]
        for influence in (on_gap, on_sd, on_gap + on_sd)
    )
    # A few runs often miss the tails, so never claim less error than normal data have.
    doubt = np.maximum(of_sd, sd / np.sqrt(2 * df))
    link = np.where(of_gap > 0, (of_both**2 - of_gap**2 - of_sd**2) / (2 * of_gap * doubt), 0)
    # A correlation that would narrow the interval comes from skew, where it is too narrow already.
    link[link * found.value > 0] = 0
    limits = sd * np.exp(np.multiply.outer([-1, 1], critical(df / 2) * doubt / sd))
    margins = np.stack([found.value - found.low, found.high - found.value], axis=-1)
    value, scale, limits, link = (each[..., None] for each in (found.value, sd, limits, link))
    low, high = np.moveaxis(ratio_interval(value, margins, scale, limits, link), -1, 0)
    g = found.value / sd * (1 - 3 / (4 * df - 1))
    sizes = np.array([g, np.minimum(low, g), np.maximum(high, g)])
    sizes[0, found.value == 0] = 0
    sizes[:, (found.low == 0) & (found.high == 0)] = 0
    return np.where(np.isfinite(sizes) & (cells.counts[sides].min(axis=0) > 1), sizes, np.nan)


def differences(
    values: Floats, paired: bool, seed: int, pairs: Pairs | None = None, step: ArrayLike = 0
) -> Differences:
    """Differences from values[scenario, metric, replicate]: by default, each minus the first."""
    sides = np.transpose(pairs or [(0, at) for at in range(1, len(values))])
    samples, steps = values[sides], np.broadcast_to(step, values.shape[:-1])[sides]
    if paired:
        samples[:, np.isnan(samples).any(axis=0)] = np.nan
    cells = CellMeans(samples, paired, steps)
    counts, rare = cells.counts, cells.rare.any(axis=0)
    if paired:
        gaps = samples[1] - samples[0]
        gaps[abs(gaps) <= cells.rounding.sum(axis=0)[..., None]] = 0
        jump = np.maximum(cells.steps, cells.sds).max(axis=0)
        samples, rare = gaps[None], rare_event_error(gaps, jump, 2 * cells.rounding.sum(axis=0)) > 0
    estimate = cells.contrast(np.array([[-1.0, 1.0]])).at(0)
    found = np.stack([*estimate.interval(), estimate.p()])
    found[2, counts.min(axis=0) == 1] = 1
    # Permuting samples of unequal sizes mistakes a difference in spread for one in the mean, and
    # no resample has an event that the runs did not.
    by_t = rare | (counts[0] != counts[1]) | (counts[0] < (FEWEST_PAIRS if paired else FEWEST_RUNS))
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
    return Differences(estimate.value, low, high, p, by_t & ~np.isnan(low), counts.min(axis=0))
