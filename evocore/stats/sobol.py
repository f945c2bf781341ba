"""Sobol indices of a metric's expected value, from noisy runs.

SciPy's estimators are quadratic, so noise in the cells' means adds to them on average just what
they find in that noise alone. A contrast between a cell's runs is such noise, and is subtracted.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evocore.stats.intervals import Floats, critical, rounding

RESAMPLES = 200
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
    if not _differ(means, variances, runs):
        return SobolIndices(nothing, nothing, nothing + 1, 1.0)
    half = runs // 2
    gaps = values[:, :half].sum(axis=1) - values[:, half : 2 * half].sum(axis=1)
    both = np.stack([means, gaps / np.sqrt(2 * half * runs)])
    (value,), (explained,) = _indices(both[:, None, cells])

    # Resampling the samples does not shake the noise of a cell that many of them share.
    sharing = np.bincount(np.unique(cells * count + np.arange(count)) // count)
    shake = np.sqrt(variances / runs * (1 - 1 / sharing))
    generator, step, resampled = np.random.default_rng(seed), max(1, _AT_ONCE // cells.size), []
    for start in range(0, RESAMPLES, step):
        size = min(step, RESAMPLES - start)
        shaken = both[:, None] + shake * generator.standard_normal((2, size, len(means)))
        picked = cells[:, generator.integers(count, size=(size, count))].swapaxes(0, 1)
        resampled.append(_indices(shaken[:, np.arange(size)[:, None, None], picked])[0])
    margin = critical(count - 1) * np.concatenate(resampled).std(axis=0, ddof=1)
    noise = variances[cells[:2]].mean()
    found = np.clip([value, value - margin, value + margin], 0, 1)
    # No first index exceeds its total, which for a minor parameter is much the sharper estimate.
    found[:, 0] = found.min(axis=1)
    value, low, high = found
    return SobolIndices(value, low, high, float(noise / (noise + explained)) if noise else 0.0)


def _differ(means: Floats, variances: Floats, runs: int) -> bool:
    """By a one-way analysis of variance. If not, every index would be noise over noise."""
    from scipy.stats import f

    limit = f.isf(DETECTION, len(means) - 1, len(means) * (runs - 1)) * variances.mean() / runs
    return bool(means.var(ddof=1) > max(limit, rounding(abs(means).max()) ** 2))


def _indices(both: Floats) -> tuple[Floats, Floats]:
    """The indices and their variance, from both[means or noise, resample, block, sample]."""
    from scipy.stats import sobol_indices

    *_, blocks, count = both.shape
    a, b, *mixed = both.reshape(-1, blocks, count).swapaxes(0, 1)
    found = sobol_indices(func={"f_A": a, "f_B": b, "f_AB": np.array(mixed)}, n=count)
    variance = both[:, :, :2].var(axis=(2, 3))[..., None, None]
    shares = [each.reshape(2, -1, blocks - 2) for each in (found.first_order, found.total_order)]
    parts = np.stack(shares, axis=2) * variance
    explained = np.maximum(variance[0] - variance[1], 0)
    indices = (parts[0] - parts[1]) / np.where(explained > 0, explained, np.inf)
    return indices, explained.ravel()
