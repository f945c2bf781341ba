"""Sobol indices of a metric's expected value, from noisy runs.

SciPy's estimators are quadratic, so noise in the cells' means adds to them on average just what
they find in that noise alone. A contrast between a cell's runs is such noise, and is subtracted.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from scipy.stats import f, sobol_indices

from evocore.stats.intervals import ALPHA, Floats, rounding

RESAMPLES = 400
DETECTION = 0.001
"""The p below which the cells differ by more than their noise."""
_AT_ONCE = 2**20


class SobolIndices(NamedTuple):
    """Each as [first or total, parameter]."""

    value: Floats
    low: Floats
    high: Floats
    noise: float
    """The share of a single run's variance that no parameter explains."""


def sobol(values: Floats, cells: NDArray[np.integer], seed: int) -> SobolIndices:
    """From independent values[cell, replicate], and cells[A, B or A with one of B's, sample]."""
    runs, (blocks, count) = values.shape[1], cells.shape
    means, variances = values.mean(axis=1), values.var(axis=1, ddof=1)
    nothing = np.zeros((2, blocks - 2))
    if np.isnan(means).any():
        return SobolIndices(nothing + np.nan, nothing + np.nan, nothing + np.nan, np.nan)
    noise = variances[cells].mean()
    share = float(noise / (noise + max(means[cells].var() - noise / runs, 0))) if noise else 0.0
    if not _differ(means, variances, runs):
        return SobolIndices(nothing, nothing, nothing + 1, share)
    half = runs // 2
    gaps = values[:, :half].sum(axis=1) - values[:, half : 2 * half].sum(axis=1)
    both = np.stack([means, gaps / np.sqrt(2 * half * runs)])
    (value,) = _indices(both[:, None, cells])

    # Resampling the samples does not shake the noise of a cell that many of them share.
    sharing = np.bincount(np.unique(cells * count + np.arange(count)) // count)
    shake = np.sqrt(variances / runs * (1 - 1 / sharing))
    generator, step, resampled = np.random.default_rng(seed), max(1, _AT_ONCE // cells.size), []
    for start in range(0, RESAMPLES, step):
        size = min(step, RESAMPLES - start)
        shaken = both[:, None] + shake * generator.standard_normal((2, size, len(means)))
        picked = cells[:, generator.integers(count, size=(size, count))].swapaxes(0, 1)
        resampled.append(_indices(shaken[:, np.arange(size)[:, None, None], picked]))
    ends = np.quantile(
        np.concatenate(resampled), [ALPHA / 2, 1 - ALPHA / 2], axis=0, method="weibull"
    )
    found = np.clip([value, np.minimum(ends[0], value), np.maximum(ends[1], value)], 0, 1)
    # No first index exceeds its total, which for a minor parameter is much the sharper estimate.
    found[:, 0] = found.min(axis=1)
    value, low, high = found
    return SobolIndices(value, low, high, share)


def _differ(means: Floats, variances: Floats, runs: int) -> bool:
    """By a one-way analysis of variance. If not, every index would be noise over noise."""
    limit = f.isf(DETECTION, len(means) - 1, len(means) * (runs - 1)) * variances.mean() / runs
    return bool(means.var(ddof=1) > np.maximum(limit, rounding(abs(means).max()) ** 2))


def _indices(both: Floats) -> Floats:
    """From both[means or noise, resample, block, sample], as [resample, order, parameter]."""
    *_, blocks, count = both.shape
    a, b, *mixed = both.reshape(-1, blocks, count).swapaxes(0, 1)
    found = sobol_indices(func={"f_A": a, "f_B": b, "f_AB": np.array(mixed)}, n=count)
    variance = both[:, :, :2].var(axis=(2, 3))[..., None, None]
    shares = [each.reshape(2, -1, blocks - 2) for each in (found.first_order, found.total_order)]
    parts = np.stack(shares, axis=2) * variance
    # Over the variance of the two blocks that an index compares, much of its error cancels.
    means, spreads = both.mean(axis=-1), both.var(axis=-1)
    own, partners = np.s_[..., None, 2:], np.s_[..., [1, 0], None]
    pooled = (spreads[own] + spreads[partners]) / 2 + (means[own] - means[partners]) ** 2 / 4
    explained = pooled[0] - pooled[1]
    return np.asarray((parts[0] - parts[1]) / np.where(explained > 0, explained, np.inf))
